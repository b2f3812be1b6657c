"""Work that is put off until it is needed, and then done once."""

import gc
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")

LONGEST_WORD = 64


class attribute(Generic[T]):
    """`functools.cached_property` without the lock, which in Python 3.11 costs more than most of what we keep."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


def in_stages(items: Sequence[object], *names: str) -> None:
    """Works out one attribute of all, then the next. That is quicker, as its code stays in the processor's cache."""
    for name in names:
        deque(map(attrgetter(name), items), maxlen=0)


@contextmanager
def collecting_afterwards() -> Iterator[None]:
    """For a function that works on one batch. Its objects go when it returns, and searching them for cycles is slow."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled on first use. Most commands need none of the detectors' expressions, and most texts few of them."""
    return cast(re.Pattern[str], _Regex(pattern, flags))


def per_word(size: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """A cache for a function of one word or name. Unlike `lru_cache` it keeps no long one, so its memory is bounded."""
    return lambda compute: _Words(compute, size).__getitem__


class _Regex:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found


class _Words(dict[str, T]):
    def __init__(self, compute: Callable[[str], T], size: int) -> None:
        self._compute = compute
        self._size = size

    def __missing__(self, word: str) -> T:
        found = self._compute(word)
        if len(word) <= LONGEST_WORD:
            # The common words are back within a few texts, which is cheaper than tracking which they are.
            if len(self) >= self._size:
                self.clear()
            self[word] = found
        return found
