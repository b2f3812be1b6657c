"""Turn verdicts into layouts that are as wide as they can be without taking anybody else's rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from memoryadmin.rules.config import MAX_LAYOUTS, Config, Kind, Layout
from memoryadmin.rules.ownership import Ownership, Status
from memoryadmin.rules.patterns import ANY_LABEL, ANY_TAIL, Namespace, bind, split
from memoryadmin.rules.proposal import contents
from memoryadmin.rules.proposal.fields import spread
from memoryadmin.rules.proposal.places import Place, Verdict, Where
from memoryadmin.rules.proposal.sample import SampledRow
from memoryadmin.rules.proposal.shapes import FEW, Shape, can_be_literal
from memoryadmin.rules.proposal.spelling import Spelling, spelling_of
from memoryadmin.rules.proposal.words import Role, kind_named

# Leaves room under the configuration's limit for a first label spelt out and for `.**`.
_MAX_NAMESPACE = 390


@dataclass(frozen=True)
class Draft:
    layout: Layout
    verdict: Verdict
    fallback: bool = False  # shared for want of anything better


@dataclass(frozen=True)
class Plan:
    drafts: list[Draft]
    misread: list[Verdict]  # shapes to which the layouts give another owner than the verdict does


def plan(verdicts: Sequence[Verdict]) -> Plan:
    verdicts = [verdict for verdict in verdicts if _fits(verdict)]
    expiry_tells = not all(row.expires for verdict in verdicts for row in verdict.shape.rows)
    # By the labels up to the person. A person in a key or a field has no such root, and gets no catch-all.
    by_root: dict[Namespace, list[Draft]] = defaultdict(list)
    for verdict in verdicts:
        if place := verdict.place:
            root = _pattern(verdict)[: place.index + 1] if place.where is Where.LABEL else ()
            by_root[root] += _exact(verdict, expiry_tells)
    catch_alls = {root: _catch_all(root, own) for root, own in by_root.items() if root}
    nobodys = [verdict for verdict in verdicts if not verdict.place]
    shared = [draft for verdict in nobodys if _looks_shared(verdict) for draft in _shared(verdict, verdicts)]

    def assemble() -> list[Draft]:
        drafts = [*catch_alls.values(), *shared]
        for root, own in by_root.items():
            drafts += _beyond(catch_alls[root].layout, own) if root in catch_alls else own
        unique: dict[tuple[str, str | None], Draft] = {}
        for draft in drafts:
            unique.setdefault((draft.layout.namespace, draft.layout.key), draft)
        return sorted(list(unique.values())[:MAX_LAYOUTS], key=_reading_order)

    for verdict in _misread(assemble(), verdicts):
        for root, draft in list(catch_alls.items()):
            swallows = draft.layout.pattern.match(verdict.shape.namespaces[0]) is not None
            if swallows and all(own.verdict is not verdict for own in by_root[root]):
                del catch_alls[root]
    # What even the narrow layouts take for a person's can be kept from them only by a layout of its own.
    unclaimed = nobodys if not assemble() else [v for v in _misread(assemble(), verdicts) if not v.place]
    shared += [draft for verdict in unclaimed for draft in _shared(verdict, verdicts, fallback=True)]
    return Plan(assemble(), _misread(assemble(), verdicts))


def _fits(verdict: Verdict) -> bool:
    return len(".".join(_pattern(verdict))) <= _MAX_NAMESPACE


def _pattern(verdict: Verdict) -> Namespace:
    labels = list(verdict.shape.pattern)
    if verdict.place and verdict.place.where is Where.LABEL:
        labels[verdict.place.index] = verdict.place.template
    return tuple(labels)


def _exact(verdict: Verdict, expiry_tells: bool) -> Iterator[Draft]:
    """The layouts for just this shape."""
    place, shape, pattern = verdict.place, verdict.shape, _pattern(verdict)
    assert place
    # A few unknown words after the person are sections, each with contents of its own.
    after = range(place.index + 1, len(pattern)) if place.where is Where.LABEL else ()
    sections = {index for index in after if _are_sections(shape.values(index))}
    groups: dict[Namespace, list[SampledRow]] = defaultdict(list)
    for row in shape.rows:
        numbered = enumerate(split(row.prefix))
        groups[tuple(label if index in sections else pattern[index] for index, label in numbered)].append(row)
    if len(groups) > FEW or any(len(".".join(labels)) > _MAX_NAMESPACE for labels in groups):
        groups = {pattern: list(shape.rows)}
    for labels, rows in groups.items():
        yield from (Draft(layout, verdict) for layout in _by_key(labels, place, rows, expiry_tells))


def _are_sections(labels: Set[str]) -> bool:
    return len(labels) <= FEW and all(can_be_literal(text) and not any(map(str.isdigit, text)) for text in labels)


def _by_key(labels: Namespace, place: Place, rows: Sequence[SampledRow], expiry_tells: bool) -> Iterator[Layout]:
    """A layout for each key such as "profile" that holds another kind, and one for the rest."""
    named = {}
    # In a profile, a key such as "notes" is a field.
    if place.where is not Where.KEY and contents.kind_by_labels(labels) is not Kind.PROFILE:
        for key, _count in Counter(row.key for row in rows).most_common(10 * FEW):
            if (kind := kind_named(key)) and spelling_of(key) is Spelling.STRUCTURE and can_be_literal(key):
                named[key] = kind
    rest = [row for row in rows if row.key not in named]
    usual = contents.kind_of(labels, rest, expiry_tells=expiry_tells)
    for key, kind in list(named.items())[:FEW]:
        if kind is not usual:
            text = contents.text_field(kind, [row for row in rows if row.key == key])
            yield _layout(labels, kind, text, key, place.field)
    text = contents.text_field(usual, rest or rows)
    yield _layout(labels, usual, text, place.template if place.where is Where.KEY else None, place.field)


def _layout(labels: Namespace, kind: Kind, text: str | None, key: str | None = None, person: str = "") -> Layout:
    return Layout.model_validate(
        {"namespace": ".".join(labels), "key": key, "kind": kind, "person_field": person or None, "text_field": text}
    )


def _catch_all(root: Namespace, own: Sequence[Draft]) -> Draft:
    texts = {draft.layout.text_field for draft in own if draft.layout.key is None}
    kind = contents.kind_by_labels(root[:-1]) or Kind.FACTS
    return Draft(_layout((*root, ANY_TAIL), kind, texts.pop() if len(texts) == 1 else None), own[0].verdict)


def _beyond(catch_all: Layout, own: Sequence[Draft]) -> list[Draft]:
    """The narrow layouts that say something which the catch-all does not."""
    usual = (catch_all.kind, catch_all.text_field)
    others = [draft.layout for draft in own if (draft.layout.kind, draft.layout.text_field) != usual]
    # `{person}.*` outranks the catch-all, so it would take over the sections that were left to that.
    wide = [layout.pattern for layout in others if layout.key is None]
    return [
        draft
        for draft in own
        if draft.layout.key or any(pattern.match(draft.layout.pattern.labels) is not None for pattern in wide)
    ]


def _looks_shared(verdict: Verdict) -> bool:
    shape = verdict.shape
    if Role.SHARED in shape.roles:
        return True
    # Documents under an unexplained id may well be that id's own.
    by_name = contents.kind_by_labels(shape.pattern) is Kind.DOCUMENTS or "knowledge" in shape.pattern[0].lower()
    return (by_name or contents.holds_documents(shape.rows)) and not verdict.has_ids


def _shared(verdict: Verdict, verdicts: Sequence[Verdict], *, fallback: bool = False) -> Iterator[Draft]:
    """The widest layouts over a shape that leave out every person's rows."""
    shape = verdict.shape
    people = [other.shape.pattern for other in verdicts if other.place]
    kind = contents.kind_by_labels(shape.pattern) or (Kind.FACTS if fallback else Kind.DOCUMENTS)
    text = contents.text_field(kind, shape.rows)
    for labels in _spelt_out(shape):
        start = shape.roles.index(Role.SHARED) + 1 if Role.SHARED in shape.roles else 1
        heads = (labels[:length] for length in range(start, len(labels) + 1))
        head = next((head for head in heads if all(other[: len(head)] != head for other in people)), None)
        yield Draft(_layout((*head, ANY_TAIL) if head else labels, kind, text), verdict, fallback)


def _spelt_out(shape: Shape) -> list[Namespace]:
    """A shared pattern needs a literal of its own, or it would cover people who are not in the sample."""
    if shape.pattern[0] != ANY_LABEL or Role.SHARED in shape.roles:
        return [shape.pattern]
    roots = sorted(filter(can_be_literal, shape.values(0)))
    return [(root, *shape.pattern[1:]) for root in roots] if len(roots) <= FEW else []


def _reading_order(draft: Draft) -> tuple[bool, str, bool, str]:
    layout = draft.layout
    return layout.shared, split(layout.namespace)[0], layout.pattern.open_ended, layout.namespace


def _misread(drafts: Sequence[Draft], verdicts: Sequence[Verdict]) -> list[Verdict]:
    ownership = Ownership(Config(layouts=tuple(draft.layout for draft in drafts)))
    return [
        verdict
        for verdict in verdicts
        if not all(_reads_right(ownership, verdict.place, row) for row in spread(verdict.shape.rows, 3))
    ]


def _reads_right(ownership: Ownership, place: Place | None, row: SampledRow) -> bool:
    # Without its fields, a row that is owned through one of them must come out as nobody's.
    owner = ownership.of_memory(row.prefix, row.key, {})
    if place is None:
        return not owner.candidates
    if place.where is Where.FIELD:
        return owner.status is Status.UNASSIGNED and owner.layout is not None
    text = row.key if place.where is Where.KEY else split(row.prefix)[place.index]
    return owner.person == (bind(place.template, text) or "")
