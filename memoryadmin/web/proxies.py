"""Believing the forwarding headers of the proxies in MEMORYADMIN_PROXIES, and nobody else's."""

import ipaddress
import re
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Handler = Callable[[HttpRequest], HttpResponse]

# Probes and scrapers call these at whatever address the machine has. Their answers never use the host's name.
PROBED = ("/healthz", "/metrics")
SCHEME = "HTTP_X_FORWARDED_PROTO"
UNTRUSTED = "This request came through a proxy at {}, which MEMORYADMIN_PROXIES does not name.\n"


def behind_proxy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path in PROBED:
            request.META["HTTP_HOST"] = "localhost"
        if settings.PROXIES:
            peer = _address(request.META.get("REMOTE_ADDR", ""))
            if peer and _is_proxy(peer):
                request.META["REMOTE_ADDR"] = str(_client(peer, request.META.get("HTTP_X_FORWARDED_FOR", "")))
            elif SCHEME in request.META and request.path not in PROBED:
                # A redirect to HTTPS would come straight back here.
                return HttpResponse(UNTRUSTED.format(peer), status=400, content_type="text/plain")
        return get_response(request)

    return middleware


def _client(peer: Address, forwarded_for: str) -> Address:
    """Each proxy appends its caller. What stands before the first caller that is no proxy of ours may be invented."""
    for hop in map(_address, reversed(forwarded_for.split(","))):
        if hop is None or not _is_proxy(peer):
            break
        peer = hop
    return peer


def _is_proxy(address: Address) -> bool:
    return any(address in network for network in settings.PROXIES)


def _address(text: str) -> Address | None:
    """Some load balancers add the port."""
    with_port = re.fullmatch(r"\[(.*)\](?::\d+)?|([\d.]+):\d+", text.strip())
    try:
        address = ipaddress.ip_address((with_port[1] or with_port[2] or "") if with_port else text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
