"""What is stored, signed or read by programs is the same whoever caused it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils import translation


@contextmanager
def in_english() -> Iterator[None]:
    """Also a decorator. Django's own `override` is one too, but shares its state between threads."""
    with translation.override("en"):
        yield
