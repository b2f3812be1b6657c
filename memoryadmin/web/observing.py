"""Counting, timing and logging each request, by its route's name."""

import logging
import os
import time

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from memoryadmin import logs
from memoryadmin.web.proxies import PROBED, Handler

BUCKETS = (0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30)

logger = logging.getLogger("memoryadmin.requests")
_own = CollectorRegistry()
_requests = Counter("memoryadmin_http_requests", "Requests answered.", ["method", "route", "status"], registry=_own)
_seconds = Histogram("memoryadmin_http_request_seconds", "Time to answer.", ["route"], buckets=BUCKETS, registry=_own)


def observe(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        seconds, status = time.perf_counter() - started, response.status_code
        if settings.METRICS_TOKEN:
            method, route = logs.name_of(request)
            _requests.labels(method, route, status).inc()
            _seconds.labels(route).observe(seconds)
        if status != 200 or request.path not in PROBED:
            logger.info("answered", extra={"request": request, "status_code": status, "seconds": seconds})
        return response

    return middleware


def counts() -> bytes:
    """Of all the web processes under one `serve`."""
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_own)
    MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
    return generate_latest(registry)
