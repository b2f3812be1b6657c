from collections.abc import Iterator

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from memoryadmin.errors import SetupError
from memoryadmin.services import audit, gauges
from memoryadmin.web import observing
from memoryadmin.web.routes import Open, route

PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"


class Gauges(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        for gauge, value in gauges.read():
            yield GaugeMetricFamily(f"memoryadmin_{gauge.name}", gauge.meaning, value)


def health(request: HttpRequest) -> HttpResponse:
    try:
        usable = audit.has_our_keys()
    except (Error, SetupError):
        return _plain("no database", 503)
    return _plain("ok", 200) if usable else _plain("other keys", 503)


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return _plain("metrics are off", 404)
    scheme, _space, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.METRICS_TOKEN):
        return _plain("send the metrics token", 401, {"WWW-Authenticate": "Bearer"})
    return HttpResponse(observing.counts() + generate_latest(Gauges()), content_type=PROMETHEUS_TEXT)


def _plain(text: str, status: int, headers: dict[str, str] | None = None) -> HttpResponse:
    return HttpResponse(f"{text}\n", status=status, content_type="text/plain", headers=headers)


urlpatterns = [
    route("healthz", health, "health", Open.TO_EVERYONE),
    route("metrics", metrics, "metrics", Open.TO_EVERYONE),
]
