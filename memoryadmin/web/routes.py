"""Who may open a route. One that is added without `route` is closed to everyone."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from django.http import HttpRequest
from django.urls import URLPattern, path

from memoryadmin.services.access import Permission


class Open(Enum):
    TO_EVERYONE = auto()
    TO_ANY_ACCOUNT = auto()


RULES: dict[str, Permission | Open] = {}


def route(pattern: str, view: Callable[..., Any], name: str, rule: Permission | Open) -> URLPattern:
    RULES[name] = rule
    return path(pattern, view, name=name)


def name_of(request: HttpRequest) -> str:
    return (request.resolver_match and request.resolver_match.url_name) or ""
