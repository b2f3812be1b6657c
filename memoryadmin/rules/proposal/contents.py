"""What rows hold: their kind, where their text is, and how a profile names its person."""

from collections import Counter
from collections.abc import Iterable, Sequence

from memoryadmin.rules.config import Kind
from memoryadmin.rules.facts import TEXT_FIELDS
from memoryadmin.rules.proposal.fields import fields_of, is_nameable, spread, unwrap
from memoryadmin.rules.proposal.sample import SampledRow
from memoryadmin.rules.proposal.words import is_contact_field, kind_named, name_fields_among
from memoryadmin.rules.values import Json

_USUAL_TEXT = frozenset(TEXT_FIELDS)
_DOCUMENT_FIELDS = frozenset({"page_content", "chunk", "chunk_index", "chunk_id", "filename", "file_name", "mime_type"})
_EPISODE_FIELDS = frozenset({"observation", "thoughts", "action", "result", "situation", "outcome"})
_NOT_TEXT = frozenset({"source", "reason", "context", "author", "name", "address"})
_MAX_CONTACT_FIELDS = 8


def holds_documents(rows: Sequence[SampledRow]) -> bool:
    return _kind_by_values(rows) is Kind.DOCUMENTS


def kind_by_labels(labels: Sequence[str]) -> Kind | None:
    return next(filter(None, map(kind_named, reversed(labels))), None)


def kind_of(labels: Sequence[str], rows: Sequence[SampledRow], *, expiry_tells: bool) -> Kind:
    """`expiry_tells` is false in a store that gives everything an expiry."""
    if kind := kind_by_labels(labels) or _kind_by_values(rows):
        return kind
    return Kind.NOTES if expiry_tells and rows and all(row.expires for row in rows) else Kind.FACTS


def text_field(kind: Kind, rows: Sequence[SampledRow]) -> str | None:
    """The one field that holds prose, where it has an unusual name."""
    if kind is Kind.PROFILE:
        return None
    documents = [row.value for row in spread(rows) if isinstance(row.value, dict)]
    prose: Counter[str] = Counter()
    usual = 0
    for document in documents:
        if any(name in _USUAL_TEXT for name in document):
            usual += 1
        else:
            prose.update(
                path
                for path, item in fields_of(document)
                if isinstance(item, str) and len(item.split()) > 1 and item[0].isalpha() and path not in _NOT_TEXT
            )
    common = [path for path, count in prose.items() if 2 * count > len(documents)]
    # Choosing one of several would hide the others.
    return common[0] if len(common) == 1 and not usual else None


def profile_fields(rows: Iterable[SampledRow]) -> tuple[list[str], list[str]]:
    """The name fields and the contact fields of these profile rows."""
    fields = sorted({field for row in rows for field in _profile_fields(row)})
    return name_fields_among(fields), list(filter(is_contact_field, fields))[:_MAX_CONTACT_FIELDS]


def _profile_fields(row: SampledRow) -> list[str]:
    if isinstance(row.value, dict) and "value" not in row.value:
        return [path for path, item in fields_of(unwrap(row.value)) if isinstance(item, str | list)]
    return [row.key] if is_nameable(row.key) and "." not in row.key else []


def _kind_by_values(rows: Sequence[SampledRow]) -> Kind | None:
    examples = spread(rows, 50)
    if not examples:
        return None
    if name_fields_among([row.key for row in examples if _is_one_field(row.value)]):
        return Kind.PROFILE
    kind, count = Counter(_kind_of_value(row.value) for row in examples).most_common(1)[0]
    return kind if 3 * count > 2 * len(examples) else None


def _is_one_field(value: Json) -> bool:
    return isinstance(value, dict) and "value" in value


def _kind_of_value(value: Json) -> Kind | None:
    document = unwrap(value)
    if not isinstance(document, dict):
        return None
    if document is not value and isinstance(value.get("kind"), str) and (kind := kind_named(value["kind"])):
        return kind
    if not _DOCUMENT_FIELDS.isdisjoint(document) or {"title", "url"} <= document.keys():
        return Kind.DOCUMENTS
    if len(_EPISODE_FIELDS.intersection(document)) > 1:
        return Kind.EPISODES
    fields = [path for path, _item in fields_of(document)]
    if _USUAL_TEXT.isdisjoint(document) and (name_fields_among(fields) or any(map(is_contact_field, fields))):
        return Kind.PROFILE
    return None
