"""Import and export of memories."""

from collections.abc import Callable
from typing import Any

from memoryadmin.services.access import Permission

ROUTES: list[tuple[str, Callable[..., Any], str, Permission]] = []
