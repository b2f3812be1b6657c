"""Every string, number and field name of a memory, each with the names that say what it is."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from memoryadmin.rules import lazy, search, values
from memoryadmin.rules.facts import LIST_FIELDS, TEXT_FIELDS
from memoryadmin.rules.values import Json, Path

# The number that stands for a memory's key among its texts.
KEY = -1
WRAPPERS = frozenset({*TEXT_FIELDS, *LIST_FIELDS, "object"})
# Beside a value, these say what it is: {"field": "pin", "value": "1234"}.
NAMING = ("predicate", "field", "key", "attribute", "label", "name", "type")
MAX_NAME_LENGTH = 60
UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]{0,20}")
_VERB = re.compile(r"^(?:has|uses|set|verify|check|enter|submit|save|confirm|имеет)[ _]+|[ _]is$", re.IGNORECASE)
_GENERATED = re.compile(rf"{UUID.pattern}|(?=\d*[a-f])[0-9a-f]{{32}}")


class Text(NamedTuple):
    path: Path
    text: str
    # The names of its field; for a plain `text` or `value`, whatever else names it.
    context: str = ""
    is_name: bool = False

    @property
    def is_inert(self) -> bool:
        """A timestamp, or a generated id that no name gives a meaning. Most memories have both."""
        _path, text, context, _is_name = self
        if text[4:5] == "-":
            return bool(_MOMENT.fullmatch(text))
        return not context and 32 <= len(text) <= 36 and bool(_GENERATED.fullmatch(text))


# Half the cost of calling the class, and every memory has several texts.
_text: Callable[[tuple[Path, str, str, bool]], Text] = partial(tuple.__new__, Text)


def of(key: str, value: Json) -> list[Text]:
    """In an order that depends only on the value, so that a text can be known by its number."""
    found: list[Text] = []
    _collect(value, (), (), "" if is_generated(key) else key[-MAX_NAME_LENGTH:], found)
    return found


def is_generated(key: str) -> bool:
    """`search.is_generated`, with a short cut for the commonest keys."""
    return bool(UUID.match(key)) or search.is_generated(key)


def within(texts: Iterable[Text], path: Path) -> list[Text]:
    return [text for text in texts if text.path[: len(path)] == path]


@lazy.per_word(1024)
def bare_name(name: str) -> str:
    """`password` for a predicate such as `has_password`, or a tool such as `set_password`."""
    return _VERB.sub("", name)


def replaced(value: Json, new: Mapping[Text, str]) -> Json:
    """A copy in which these texts read differently. The rest keeps its type."""
    by_place = {(text.path, text.is_name): changed for text, changed in new.items() if changed != text.text}

    def rebuilt(item: Json, path: Path) -> Json:
        if isinstance(item, list):
            return [rebuilt(inner, (*path, index)) for index, inner in enumerate(item)]
        if not isinstance(item, dict):
            return by_place.get((path, False), item)
        copy: dict[str, Json] = {}
        for name, inner in item.items():
            renamed: str = by_place.get(((*path, name), True)) or name
            while renamed in copy or (renamed != name and renamed in item):
                renamed += "'"
            copy[renamed] = rebuilt(inner, (*path, name))
        return copy

    return rebuilt(value, ()) if by_place else value


def _collect(item: Json, path: Path, names: tuple[str, ...], otherwise: str, found: list[Text]) -> None:
    if isinstance(item, dict):
        wrapped = names if item.keys().isdisjoint(NAMING) else (*names, *_naming(item))[-2:]
        for name in sorted(item):
            inner, inner_path = item[name], (*path, name)
            inner_names = wrapped if name in WRAPPERS else (names[-1], name) if names else (name,)
            found.append(_text((inner_path, name, "", True)))
            if isinstance(inner, str):
                found.append(_text((inner_path, inner, ".".join(inner_names) or otherwise, False)))
            else:
                _collect(inner, inner_path, inner_names, otherwise, found)
    elif isinstance(item, list):
        for index, inner in enumerate(item):
            _collect(inner, (*path, index), names, otherwise, found)
    elif item is not None and not isinstance(item, bool):
        found.append(Text(path, values.as_text(item), ".".join(names) or otherwise))


def _naming(item: dict[str, Json]) -> tuple[str, ...]:
    """What an object calls the value that it wraps, if anything."""
    for field in NAMING:
        if isinstance(name := item.get(field), str) and len(name) <= MAX_NAME_LENGTH:
            return (bare,) if (bare := bare_name(name)) else ()
    return ()
