"""The fields of sampled values, and the ids in them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import TypeVar

from memoryadmin.rules.ownership import ids_in
from memoryadmin.rules.values import Json, is_number

T = TypeVar("T")

_MAX_DEPTH = 3
_MAX_FIELDS = 50
_MAX_NAME = 100


def spread(items: Sequence[T], limit: int = 200) -> Sequence[T]:
    """At most `limit` items, taken evenly, because a sample may arrive sorted."""
    return items[:: len(items) // limit + 1] if len(items) > limit else items


def is_nameable(name: object) -> bool:
    """Whether the configuration can hold this name."""
    return isinstance(name, str) and bool(name.strip()) and len(name) <= _MAX_NAME and name.isprintable()


def fields_of(value: Json, path: str = "", depth: int = 1) -> Iterator[tuple[str, Json]]:
    """Each field that is not itself an object, by its dotted path."""
    if isinstance(value, dict):
        for name, item in islice(value.items(), _MAX_FIELDS):
            if not is_nameable(name) or "." in name:
                continue
            if not isinstance(item, dict):
                yield path + name, item
            elif depth < _MAX_DEPTH:
                yield from fields_of(item, f"{path}{name}.", depth + 1)


def unwrap(value: Json) -> Json:
    """The document inside LangMem's wrapper, or the value itself."""
    return value["content"] if isinstance(value, dict) and isinstance(value.get("content"), dict) else value


def as_id(value: Json) -> str | None:
    """A value as an id, unless it is prose or a list."""
    if isinstance(value, str):
        return value if 0 < len(value) <= 200 and value.split() == [value] else None
    if is_number(value) and (number := Decimal(value)).is_finite() and abs(number.adjusted()) < 40:
        return ids_in(value).pop()
    return None


def ids_by_field(documents: Iterable[Json]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for document in documents:
        for path, item in fields_of(document):
            if text := as_id(item):
                found[path].append(text)
    return found
