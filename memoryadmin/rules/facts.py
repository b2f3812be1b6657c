"""Reading a stored value as facts, whatever shape the agent gave it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from memoryadmin.rules import lazy, profile_schema, provenance, values
from memoryadmin.rules.config import Kind, Layout
from memoryadmin.rules.detectors import sensitive
from memoryadmin.rules.profile_schema import Schema
from memoryadmin.rules.provenance import Provenance
from memoryadmin.rules.values import MISSING, Json, Path

TEXT_FIELDS = (
    *("text", "content", "memory", "data", "value", "fact", "note", "summary"),
    *("instruction", "instructions", "body", "message", "description"),
)
LIST_FIELDS = frozenset({"facts", "memories", "notes", "items", "lines", "entries", "preferences", "rules", "episodes"})
PERSON_FIELDS = frozenset({"user_id", "userId", "customer_id", "person_id"})
BOOKKEEPING_FIELDS = PERSON_FIELDS | {"id", "kind", "type", "version"}
# jsonb sorts keys by length, which reads badly. These come first, in this order: a person, then LangMem's episode.
LEADING_FIELDS = ("name", "first_name", "last_name", "email", "phone", "observation", "thoughts", "action", "result")
# In a profile these describe the person, not where the profile came from.
PERSONAL_NAMES = frozenset({"origin", "date", "дата", "created", "confirmed"})
# Beside `value`, these only repeat which field the row holds.
FIELD_NAMING = frozenset({"value", "field", "key", "attribute", "label"})
TRIPLE = ("subject", "predicate", "object")

_SCALARS = frozenset({str, int, float, Decimal, bool, type(None)})
_LEADING = frozenset(LEADING_FIELDS)
_WORD_GAP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|_")

Detail = tuple[str, str]


@dataclass(frozen=True)
class Fact:
    """A whole row, one item of a list, or one profile field."""

    path: Path
    value: Json
    text: str
    provenance: Provenance
    # Where the editable parts are, inside `value`. The first is the text, if the fact has one.
    parts: tuple[Path, ...] = ((),)
    details: tuple[Detail, ...] = ()
    # A profile field's name. For a row-per-field profile it begins with the row's key.
    field: Path = ()
    # What the profile's schema calls the field.
    title: str = ""

    @property
    def label(self) -> str:
        return self.title or label(self.field)

    @property
    def details_line(self) -> str:
        return "; ".join(f"{name}: {text}" for name, text in self.details)

    @property
    def words(self) -> str:
        """All that it says, in one line."""
        text = self.text or self.details_line
        return f"{self.label}: {text}" if self.field else text

    @property
    def sensitivities(self) -> set[str]:
        """An empty field says nothing, whatever its name."""
        return sensitive.categories(self.words) if self.text or self.details else set()

    @lazy.attribute
    def fingerprint(self) -> str:
        return values.digest([self.field, self.value] if self.field else self.value)


@dataclass(frozen=True)
class Reading:
    facts: tuple[Fact, ...]
    provenance: Provenance
    # The lists that hold the facts, and what the row says besides them.
    lists: tuple[Path, ...] = ()
    details: tuple[Detail, ...] = ()
    # Where a one-document profile's fields begin. None for every other shape.
    document: Path | None = None

    def find(self, path: Path, fingerprint: str) -> Fact | None:
        """The fact that somebody saw at `path`, which may have moved within its list since."""
        unchanged = [fact for fact in self.facts if fact.fingerprint == fingerprint and fact.path[:-1] == path[:-1]]
        return next((fact for fact in unchanged if fact.path == path), unchanged[0] if unchanged else None)

    def at(self, path: Path) -> Fact | None:
        return next((fact for fact in self.facts if fact.path == path), None)


def read(key: str, value: Json, layout: Layout | None, kind: Kind) -> Reading:
    located = provenance.locate(value, layout)
    if kind is Kind.PROFILE and isinstance(value, dict) and "value" not in value:
        unsure = {
            role
            for role, path in located.items()
            if path[-1] in PERSONAL_NAMES and not getattr(layout, f"{role}_field", None)
        }
        located = {role: path for role, path in located.items() if role not in unsure}
    origin = provenance.read(value, located, provenance.UNKNOWN)
    if kind is Kind.PROFILE:
        return _read_profile(key, value, layout, origin, located.values())
    is_flat = isinstance(value, dict) and _SCALARS.issuperset(map(type, value.values()))
    lists = () if is_flat else _lists(value, layout, located.values())
    if not lists:
        return Reading((_fact((), value, layout, located, origin),), origin)
    items = [((*path, index), item) for path in lists for index, item in enumerate(values.get(value, path))]
    facts = tuple(_item(path, item, layout, origin) for path, item in items)
    return Reading(facts, origin, lists, _details(_remaining(value, [*lists, *located.values()])))


def profile_of(value: Json, reading: Reading) -> Json:
    """The fields that a profile's row holds, as one document."""
    if reading.document is not None:
        return values.get(value, reading.document)
    document: Json = {}
    for fact in reading.facts:
        document = values.put(document, fact.field, values.get(fact.value, fact.parts[0]))
    return document


def text_path(value: Json, layout: Layout | None) -> Path:
    """Where the text is, or the object or list that stands in for it. Empty when that is the value itself."""
    path: Path = ()
    if layout and layout.text_field:
        configured = values.field_path(layout.text_field)
        if isinstance(held := values.get(value, configured), str):
            return configured
        path = () if held is MISSING else configured
    while isinstance(inner := values.get(value, path), dict) and not is_triple(inner):
        present = [name for name in TEXT_FIELDS if inner.get(name) is not None]
        if not present:
            break
        path = (*path, next((name for name in present if inner[name] != ""), present[0]))
    return path


def fields(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """The fields of nested objects. A list is one field."""
    if isinstance(value, dict) and value:
        leading = () if _LEADING.isdisjoint(value) else [name for name in LEADING_FIELDS if name in value]
        for name in dict.fromkeys([*leading, *value]) if leading else value:
            if isinstance(item := value[name], dict):
                yield from fields(item, (*path, name))
            else:
                yield (*path, name), item
    else:
        yield path, value


def label(path: Path) -> str:
    """`delivery.postCode` as a person would write it."""
    text = " › ".join(map(_in_words, map(str, path)))
    return text[:1].upper() + text[1:]


def readable(value: Json) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(readable, value))
    if isinstance(value, dict):
        return "; ".join(f"{label(path)}: {readable(item)}" for path, item in fields(value) if path)
    return "" if value is None else values.as_text(value)


@lazy.per_word(4096)
def _in_words(name: str) -> str:
    return _WORD_GAP.sub(" ", name).strip().lower()


def _item(path: Path, value: Json, layout: Layout | None, inherited: Provenance) -> Fact:
    located = provenance.locate(value, layout)
    return _fact(path, value, layout, located, provenance.read(value, located, inherited))


def _fact(path: Path, value: Json, layout: Layout | None, located: dict[str, Path], origin: Provenance) -> Fact:
    body_path = text_path(value, layout)
    body = values.get(value, body_path)
    if not isinstance(body, dict):
        said, text = [body_path], readable(body)
    elif is_triple(body):
        said = [(*body_path, name) for name in TRIPLE]
        text = " ".join([readable(body["subject"]), label((body["predicate"],)).lower(), readable(body["object"])])
    else:
        said, text = [], ""
    hidden = [*said, *located.values()]
    if isinstance(value, dict) and set(hidden).issuperset(zip(value)):
        return Fact(path, value, text, origin, tuple(said))
    # Beside a plain text, other fields are the agent's own business; inside an object, they are the fact.
    scope = body_path if isinstance(body, dict) else body_path[:-1] or body_path
    remaining = _remaining(value, hidden)
    others = [inner for inner, _item in remaining if inner[: len(scope)] == scope]
    return Fact(path, value, text, origin, (*said, *others), _details(remaining))


def _lists(value: Json, layout: Layout | None, located: Iterable[Path]) -> tuple[Path, ...]:
    body_path = text_path(value, layout)
    body = values.get(value, body_path)
    if isinstance(body, list):
        return (body_path,)
    remaining = _remaining(value, list(located))
    found = []
    for path, item in remaining:
        if isinstance(item, list) and all(isinstance(entry, str | dict) for entry in item):
            texts = bool(item) and all(text_path(entry, layout) for entry in item)
            if path[-1] in LIST_FIELDS or (isinstance(body, dict) and (texts or len(remaining) == 1)):
                found.append(path)
    # Beside a text, a list of plain words is tags, and an empty list is nothing.
    if not isinstance(body, dict):
        found = [path for path in found if any(text_path(entry, layout) for entry in values.get(value, path))]
    return tuple(found)


def _read_profile(key: str, value: Json, layout: Layout | None, origin: Provenance, located: Iterable[Path]) -> Reading:
    hidden = list(located)
    names = {path[0] for path, _item in _remaining(value, hidden)}
    schema = layout.json_schema if layout else None
    declared = schema["properties"] if schema else {}
    wrapper = text_path(value, layout)[:1]
    if not isinstance(value, dict):
        wrapper = ()
    elif (
        "value" in value
        and "value" not in declared
        and all(name in FIELD_NAMING or value[name] == key for name in names)
    ):
        wrapper = ("value",)
    elif names != set(wrapper) or not wrapper or wrapper[0] in declared:
        return _read_document(value, (), origin, [path for path in hidden if path[0] not in declared], schema)
    elif isinstance(value[wrapper[0]], dict):
        return _read_document(value, wrapper, origin, hidden, schema)
    held = values.get(value, wrapper)
    if isinstance(held, dict) and held:
        facts = [
            Fact((*wrapper, *path), item, readable(item), origin, field=(key, *path)) for path, item in fields(held)
        ]
        return Reading(tuple(facts), origin)
    return Reading((Fact((), value, readable(held), origin, parts=(wrapper,), field=(key,)),), origin)


def _read_document(value: Json, root: Path, origin: Provenance, hidden: list[Path], schema: Schema | None) -> Reading:
    declared = profile_schema.declared_fields(schema) if schema else {}
    facts = [
        Fact((*root, *path), item, readable(item), origin, field=path, title=declared.get(path, {}).get("title", ""))
        for path, item in fields(values.get(value, root))
        if path and (*root, *path) not in hidden
    ]
    order = {field: place for place, field in enumerate(declared)}
    facts.sort(key=lambda fact: order.get(fact.field, len(order)))
    return Reading(tuple(facts), origin, document=root)


def _remaining(value: Json, hidden: list[Path]) -> list[tuple[Path, Json]]:
    return [
        (path, item)
        for path, item in fields(value)
        if path
        and not (len(path) == 1 and path[0] in BOOKKEEPING_FIELDS)
        and not (hidden and any(path[: len(start)] == start for start in hidden))
    ]


def _details(remaining: list[tuple[Path, Json]]) -> tuple[Detail, ...]:
    shown = ((short_name(path), readable(item)) for path, item in remaining)
    return tuple((label(path), text) for path, text in shown if text)


def short_name(path: Path) -> Path:
    """A field's path without the wrapper that LangMem and others put around everything."""
    return path[1:] if len(path) > 1 and path[0] in TEXT_FIELDS else path


def is_triple(value: Json) -> bool:
    return isinstance(value, dict) and "predicate" in value and all(isinstance(value.get(name), str) for name in TRIPLE)
