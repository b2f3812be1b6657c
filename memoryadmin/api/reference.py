"""The interactive reference: the Swagger UI that Ninja bundles, under our Content Security Policy."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import Swagger

# Swagger UI draws these icons with `data:` images, which the policy blocks.
STYLE = """
.swagger-ui select { appearance: auto; background-image: none; padding-right: 10px; }
.swagger-ui .copy-to-clipboard button { background-image: none; padding: 0 6px; color: white; }
.swagger-ui .copy-to-clipboard button::before { content: "❐"; }
.swagger-ui .model-toggle::after { background-image: none; content: "▸"; }
"""


class Reference(Swagger):
    template = "tokens/reference.html"
    default_settings = {**Swagger.default_settings, "validatorUrl": None, "defaultModelsExpandDepth": -1}


@csrf_exempt
@require_safe
def style(request: HttpRequest) -> HttpResponse:
    return HttpResponse(STYLE, content_type="text/css; charset=utf-8")
