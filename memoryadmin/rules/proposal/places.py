"""Where in a shape is the person: in a label, in the key, in a field of the value, or nowhere?

Each place earns points: LIKELY for being spelt like an id, SURE with a label such as `memories` beside it, and
CERTAIN only when something calls it a person, such as `users` before it or the conversations' metadata.
"""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from enum import Enum, auto
from statistics import fmean

from memoryadmin.rules.config import Kind
from memoryadmin.rules.patterns import PERSON, bind
from memoryadmin.rules.proposal.contents import holds_documents
from memoryadmin.rules.proposal.evidence import Evidence, templates
from memoryadmin.rules.proposal.fields import ids_by_field, spread
from memoryadmin.rules.proposal.shapes import FEW, Shape, Slot
from memoryadmin.rules.proposal.spelling import IDS, OPAQUE, Spelling, is_noun, overlap, spelling_of
from memoryadmin.rules.proposal.words import PLACEHOLDERS, ROLES, Role, kind_named, names_person, tokens, vocabulary

LIKELY = 2
SURE = 3.5
CERTAIN = 5.5
CLEAR_LEAD = 1.5

_FOR_SPELLING = {
    Spelling.CONTACT: 5,
    Spelling.PERSON_ID: 5,
    Spelling.NAME: 4,
    **dict.fromkeys(OPAQUE, LIKELY),
    Spelling.TOPIC: -3,
    Spelling.THING_ID: -4,
}
_AFTER = {Role.PERSON: 4, Role.THING: -5, Role.SHARED: -2, Role.EITHER: -1}
# Somebody who wrote or handled a row is not whom it is about.
_STAFF = vocabulary("author by editor reviewer approver assignee manager operator source")
_ONE_ROW_EACH = vocabulary("preference pref setting info state")


class Where(Enum):
    LABEL = auto()
    KEY = auto()
    FIELD = auto()


@dataclass(frozen=True)
class Place:
    where: Where
    ids: Set[str]
    points: float  # that it holds people at all
    rank: float  # against the other places of its shape
    confirmed: bool  # something besides spelling and position calls these ids people's
    index: int = 0
    template: str = PERSON
    field: str = ""


@dataclass(frozen=True, eq=False)
class Verdict:
    shape: Shape
    place: Place | None
    rival: Place | None  # the next best, or the best where none was good enough

    @property
    def contested(self) -> bool:
        place, rival = self.place, self.rival
        if not (place and rival):
            return False
        # An organisation's id is spelt like a person's, and only its members outnumber it.
        outnumbered = place.points < CERTAIN and len(rival.ids) > len(place.ids)
        return outnumbered or place.rank - rival.rank < CLEAR_LEAD

    @property
    def has_ids(self) -> bool:
        """Whether a label that was not taken for a person is spelt like an id all the same."""
        rival = self.rival
        if rival is None or rival.where is not Where.LABEL:
            return False
        return any(spelling_of(text) in IDS for text in spread(sorted(rival.ids), 20))

    @property
    def sure(self) -> bool:
        return self.place is not None and self.place.points >= SURE and not self.contested


@dataclass(frozen=True)
class _Elsewhere:
    """What the shapes that are clear by themselves say about the ids in the others."""

    people: Set[str] = frozenset()
    things: Set[str] = frozenset()
    spellings: Set[Spelling] = frozenset()


def decide(shapes: Sequence[Shape], evidence: Evidence) -> list[Verdict]:
    first = [_judge(shape, evidence, _Elsewhere()) for shape in shapes]
    people: set[str] = set()
    things: set[str] = set()
    for verdict in first:
        if verdict.place and verdict.sure:
            people |= verdict.place.ids
            for index, label in enumerate(verdict.shape.labels):
                if isinstance(label, Slot) and (verdict.place.where, verdict.place.index) != (Where.LABEL, index):
                    things |= verdict.shape.values(index) - verdict.place.ids
    spellings = set(map(spelling_of, spread(sorted(people | evidence.people))))
    elsewhere = _Elsewhere(people, things, spellings)
    # A shape may be sure and still wrong: (org, settings) looks like (person, settings) until (org, users, P) is seen.
    return [
        verdict
        if verdict.sure and verdict.place and not verdict.place.ids & things
        else _judge(verdict.shape, evidence, _without(elsewhere, verdict))
        for verdict in first
    ]


def _without(elsewhere: _Elsewhere, verdict: Verdict) -> _Elsewhere:
    """A shape is no witness for itself."""
    if not (verdict.sure and verdict.place):
        return elsewhere
    return _Elsewhere(elsewhere.people - verdict.place.ids, elsewhere.things, elsewhere.spellings)


def _judge(shape: Shape, evidence: Evidence, elsewhere: _Elsewhere) -> Verdict:
    labels = list(_labels(shape, evidence, elsewhere))
    places = labels.copy()
    # Under a confirmed person, other people in keys and values are that person's contacts.
    if not any(place.confirmed and place.points >= SURE for place in labels):
        others = [*_key(shape, evidence, elsewhere, labels), *_fields(shape, evidence, elsewhere)]
        for place in others:
            if not any(seen.points >= LIKELY and _same(place.ids, seen.ids, evidence.dots) for seen in places):
                places.append(place)
    ranked = sorted(places, key=lambda place: (place.points >= LIKELY, place.rank, place.index), reverse=True)
    if ranked and ranked[0].points >= LIKELY:
        return Verdict(shape, ranked[0], next((place for place in ranked[1:] if place.points >= LIKELY), None))
    return Verdict(shape, None, ranked[0] if ranked else None)


def _same(ids: Set[str], others: Set[str], dots: str | None) -> bool:
    return all(text in others or text.replace(".", dots or ".") in others for text in ids)


def _known(ids: Set[str], evidence: Evidence, elsewhere: _Elsewhere) -> float:
    """From -1, for ids that are known as something else's, to 1, for known people."""
    people = max(overlap(ids, evidence.people), 0.7 * overlap(ids, elsewhere.people))
    return people - max(overlap(ids, evidence.things), 0.7 * overlap(ids, elsewhere.things))


def _labels(shape: Shape, evidence: Evidence, elsewhere: _Elsewhere) -> Iterator[Place]:
    slots = {index: label for index, label in enumerate(shape.labels) if isinstance(label, Slot)}
    found = {index: {bind(slots[index].template, text) or text for text in shape.values(index)} for index in slots}
    most = max(slots, key=lambda index: (len(found[index]), index), default=None)
    documents = holds_documents(shape.rows)
    for index, ids in found.items():
        examples = spread(sorted(ids - PLACEHOLDERS))
        spellings = Counter(map(spelling_of, examples))
        known = _known(ids, evidence, elsewhere)
        before = shape.roles[index - 1] if index else None
        points = 7 * known + _for_spelling(examples, spellings) + (_AFTER.get(before, 0) if before else 0)
        points += 2 * overlap(ids, evidence.in_thread_ids) + 3 * (slots[index].template != PERSON)
        points -= 2 * (Role.SHARED in shape.roles) + documents
        if elsewhere.spellings and not _like(spellings.keys(), elsewhere.spellings):
            points -= 1
        # Namespaces mostly narrow down to the person, unless the narrower label is a conversation.
        rank = points + (index == most) - 2 * (Spelling.UUID in spellings) * overlap(ids, evidence.thread_ids)
        points += _for_setting(shape, index, len(ids), spellings[Spelling.WORD])
        yield Place(Where.LABEL, ids, points, rank, known >= 0.4, index, slots[index].template)


def _for_spelling(examples: Sequence[str], spellings: Counter[Spelling]) -> float:
    if not examples:
        return 0
    points = sum(_FOR_SPELLING.get(spelling, 0) * count for spelling, count in spellings.items()) / len(examples)
    words = spellings[Spelling.WORD] / len(examples)
    # Unknown words are whatever the recognised ones beside them are.
    if words < 1:
        points /= max(1 - words, 0.5)
    return points - 2 * words * (fmean(map(is_noun, examples)) >= 0.5)


def _like(spellings: Set[Spelling], others: Set[Spelling]) -> bool:
    logins = {Spelling.NAME, Spelling.WORD}
    return bool(spellings & others or (spellings & logins and others & logins))


def _for_setting(shape: Shape, index: int, count: int, words: int) -> float:
    """Signs that somebody owns the tree, which do not say which of its labels that is."""
    about_somebody = Role.MEMORY in shape.roles or Role.PERSON in shape.roles[:index]
    leads = index == 0 and count > 1
    return 2 * (about_somebody or leads) + 2 * (count > FEW and words > FEW / 2)


def _key(shape: Shape, evidence: Evidence, elsewhere: _Elsewhere, labels: Sequence[Place]) -> Iterator[Place]:
    keys = {row.key for row in shape.rows}
    wrapped = Counter(templates(set(spread(sorted(keys))), evidence.people or elsewhere.people).values())
    template = next((name for name, count in wrapped.items() if 2 * count > min(len(keys), 100)), PERSON)
    ids = {person for key in keys if (person := bind(template, key))}
    spellings = [spelling_of(text) for text in spread(sorted(ids))]
    if not spellings or 2 * spellings.count(Spelling.STRUCTURE) >= len(spellings):
        return
    known = _known(ids, evidence, elsewhere)
    last = "".join(tokens(shape.pattern[-1])[-1:])
    alone = not any(place.points >= LIKELY for place in labels)
    # Most keys are random, so being spelt like an id earns a key nothing.
    points = (
        7 * known - 1 + 3 * (template != PERSON) - 3 * (Role.SHARED in shape.roles or Role.THING in shape.roles[-1:])
    )
    if ROLES.get(last) is Role.PERSON and last != "people" and (alone or last.endswith("s")):
        points += 5 if any(spelling in IDS for spelling in spellings) or last.endswith("s") else 0
    elif alone and kind_named(last) is Kind.PROFILE:
        points += 4 * (2 * sum(spelling in IDS for spelling in spellings) > len(spellings) or last.endswith("s"))
    elif alone and last in _ONE_ROW_EACH:
        points += 1.5
    if alone:
        points += 4 * fmean(spelling in IDS - OPAQUE for spelling in spellings)
    yield Place(Where.KEY, ids, points, points, known >= 0.4, template=template)


def _fields(shape: Shape, evidence: Evidence, elsewhere: _Elsewhere) -> Iterator[Place]:
    values = [row.value for row in spread(shape.rows) if row.value is not None]
    for field, found in ids_by_field(values).items():
        words = tokens(field)
        if 2 * len(found) < len(values) or not _STAFF.isdisjoint(words):
            continue
        ids = set(found)
        known = max(overlap(ids, evidence.recorded), 0.7 * overlap(ids, elsewhere.people))
        if names_person(field):
            points = 3 + 1.5 * (words[-1] in ("id", "userid", "uid")) + 0.1 * ("user" in words) + 4 * known
        else:
            points = 6 * known - 1.5
        points -= 4 * (Role.SHARED in shape.roles) + 7 * overlap(ids, evidence.things) * (not names_person(field))
        yield Place(Where.FIELD, ids, points, points, known >= 0.4, field=field)
