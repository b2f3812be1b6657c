"""The language and time zone of a request."""

import zoneinfo
from functools import cache

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone, translation

from memoryadmin.models import Account

# Set by zone.js.
ZONE_COOKIE = "zone"
AREAS = ("Africa", "America", "Antarctica", "Arctic", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")


def activate(request: HttpRequest, account: Account) -> None:
    """Without a choice, the language stays as LocaleMiddleware found it."""
    if account.language in dict(settings.LANGUAGES):
        translation.activate(account.language)
    timezone.activate(account.time_zone if account.time_zone in _known_zones() else browser_zone(request))


def browser_zone(request: HttpRequest) -> str:
    zone = request.COOKIES.get(ZONE_COOKIE, "")
    return zone if zone in _known_zones() else "UTC"


def zones() -> list[str]:
    return ["UTC", *sorted(zone for zone in _known_zones() if zone.partition("/")[0] in AREAS)]


@cache
def _known_zones() -> set[str]:
    return zoneinfo.available_timezones()
