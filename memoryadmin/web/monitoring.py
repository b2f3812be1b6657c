from django.db import Error, connection
from django.http import HttpRequest, HttpResponse

from memoryadmin.web.routes import Open, route


def health(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return HttpResponse("no database\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")


urlpatterns = [route("healthz", health, "health", Open.TO_EVERYONE)]
