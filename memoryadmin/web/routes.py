"""Who may open a route. One that is added without `route` is closed to everyone."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from django.urls import URLPattern, path

from memoryadmin.services.access import Permission


class Open(Enum):
    TO_EVERYONE = auto()
    TO_ANY_ACCOUNT = auto()


RULES: dict[str, Permission | Open] = {}


def route(pattern: str, view: Callable[..., Any], name: str, rule: Permission | Open) -> URLPattern:
    RULES[name] = rule
    return path(pattern, view, name=name)
