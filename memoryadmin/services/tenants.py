"""Conditions on a person, about the namespaces in which their rows are.

Indexes hold the people under the first label or two of a namespace, and under its second or third alone, in the order
of their ids. A tenant's ids often sort together, so going through everybody's may read most of the catalog before
meeting one.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

from memoryadmin.models import CatalogEntry
from memoryadmin.models.catalog import HEAD_LABEL
from memoryadmin.models.predicates import Predicate
from memoryadmin.store import database

ANY = "*"
# How many first labels one index holds together, and the last place whose label another holds alone.
DEPTH, LAST_ALONE = 2, 3

# First labels, as `head_of` gives them, each with the condition that a namespace under them must pass.
Heads = Mapping[tuple[str, ...], Predicate]

# Looked up for each person, and never made a join. Said twice, or the planner may expect a table scan to meet one soon.
HAS_A_ROW = """EXISTS (SELECT FROM {table} theirs
    WHERE theirs.person = {{0}} AND theirs.person = ANY(ARRAY[{{0}}]) AND {condition} OFFSET 0)"""
IS_UNDER = "EXISTS (SELECT FROM memoryadmin_catalogentry theirs WHERE {condition} AND theirs.person = {{0}} OFFSET 0)"
LABEL_IS = "left(split_part(theirs.prefix, '.', {place}), {length}) COLLATE \"C\" = left(%s, {length})"
LONE_LABEL_IS = "hashtext(split_part(theirs.prefix, '.', {place})) = hashtext(%s)"
# One entry is read for each person, however many memories they have.
PEOPLE = """ARRAY(
    WITH RECURSIVE met(person) AS (
        SELECT ''::text UNION ALL
        SELECT (SELECT theirs.person FROM memoryadmin_catalogentry theirs
                WHERE {condition} AND theirs.person > met.person ORDER BY theirs.person LIMIT 1)
        FROM met WHERE met.person IS NOT NULL)
    SELECT person FROM met WHERE person > '' LIMIT {first})"""


def head_of(labels: Sequence[str]) -> tuple[str, ...]:
    """The first labels of a limit's namespace, as far as an index holds them. Empty if none does."""
    if labels[0] != ANY:
        return tuple(takewhile(lambda label: label != ANY, labels[:DEPTH]))
    named = (place for place, label in enumerate(labels[:LAST_ALONE], 1) if label != ANY)
    return tuple(labels[: next(named, 0)])


def has_rows(models: Iterable[Any], inside: Predicate, *, outside: bool) -> Predicate:
    """Only the index of people is of help, so the namespaces are hidden from theirs."""
    is_inside = inside.sql.format("theirs.prefix")
    # A conversation that was set aside has an empty namespace.
    condition = f"({is_inside} OR theirs.prefix = '') IS FALSE" if outside else f"{is_inside} IS TRUE"
    probes = (HAS_A_ROW.format(table=model._meta.db_table, condition=condition) for model in models)
    return Predicate.joined("OR", [Predicate(probe, inside.params) for probe in probes])


def has_memories(heads: Heads, inside: Predicate) -> Predicate:
    """Under a single head, the index alone rules somebody out. Asking it for several costs more than their rows."""
    if len(heads) != 1:
        return has_rows([CatalogEntry], inside, outside=False)
    [entries] = _entries(heads)
    return Predicate(IS_UNDER.format(condition=entries.sql), entries.params)


def among_people(heads: Heads, *, first: int | None) -> Predicate:
    """`has_memories`, worked out for all at once. With `first`, only so many need pass, by the order of their ids."""
    conditions = _entries(heads)
    arrays = (PEOPLE.format(condition=one.sql, first="ALL" if first is None else int(first)) for one in conditions)
    return Predicate(f"{{0}} = ANY({' || '.join(arrays)})", tuple(param for one in conditions for param in one.params))


def _entries(heads: Heads) -> list[Predicate]:
    """Labels are indexed by their beginnings or hashes, so the condition is checked even where it says no more."""
    found = []
    for head, inside in heads.items():
        label_is = LONE_LABEL_IS if head[0] == ANY else LABEL_IS
        named = ((place, label) for place, label in enumerate(head, 1) if label != ANY)
        labels = [Predicate(label_is.format(place=place, length=HEAD_LABEL), (label,)) for place, label in named]
        checked = Predicate(database.seldom_failing(inside.sql.format("theirs.prefix")), inside.params)
        found.append(Predicate.joined("AND", [*labels, checked]))
    return found
