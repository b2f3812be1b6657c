"""The interactive reference: the Swagger UI that Ninja bundles, under our Content Security Policy."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import Swagger

# Swagger UI draws these icons with `data:` images, which the policy blocks.
ICONS = """
.swagger-ui select { appearance: auto; background-image: none; padding-right: 10px; }
.swagger-ui .copy-to-clipboard button { background-image: none; padding: 0 6px; color: white; }
.swagger-ui .copy-to-clipboard button::before { content: "❐"; }
.swagger-ui .model-toggle::after { background-image: none; content: "▸"; }
"""
# Its own colours are too pale to read.
CONTRAST = """
.swagger-ui .opblock.opblock-get .opblock-summary-method { background: #1d5fb0; }
.swagger-ui .opblock.opblock-post .opblock-summary-method { background: #15703f; }
.swagger-ui .opblock.opblock-put .opblock-summary-method { background: #8f5200; }
.swagger-ui .opblock.opblock-delete .opblock-summary-method { background: #b42318; }
.swagger-ui .info .title small, .swagger-ui .info .title small.version-stamp { background: #4b5563; }
.swagger-ui .info a, .swagger-ui .info .link { color: #1d5fb0; }
.swagger-ui .btn.authorize { border-color: #15703f; color: #15703f; }
.swagger-ui .btn.authorize svg { fill: #15703f; }
.swagger-ui .parameter__in, .swagger-ui .parameter__name.required::after { color: #4b5563; }
"""
STYLE = ICONS + CONTRAST


class Reference(Swagger):
    template = "tokens/reference.html"
    default_settings = {
        **Swagger.default_settings,
        "validatorUrl": None,
        "defaultModelsExpandDepth": -1,
        # It would put a link inside each operation's button, which screen readers cannot reach.
        "deepLinking": False,
    }


@csrf_exempt
@require_safe
def style(request: HttpRequest) -> HttpResponse:
    return HttpResponse(STYLE, content_type="text/css; charset=utf-8")
