"""Conditions on a person, about the namespaces in which their rows are.

Two indexes hold the people under the first label or two of a namespace, in the order of their ids. A tenant's ids often
sort together, so going through everybody's may read most of the catalog before meeting one.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from memoryadmin.models import CatalogEntry
from memoryadmin.models.catalog import HEAD_LABEL
from memoryadmin.models.predicates import Predicate

# The labels that the indexes hold.
DEPTH = 2

# First labels, each with the condition that a namespace under them must pass.
Heads = Mapping[tuple[str, ...], Predicate]

# Looked up for each person, and never made a join. Said twice, or the planner may expect a table scan to meet one soon.
HAS_A_ROW = """EXISTS (SELECT FROM {table} theirs
    WHERE theirs.person = {{0}} AND theirs.person = ANY(ARRAY[{{0}}]) AND {condition} OFFSET 0)"""
IS_UNDER = "EXISTS (SELECT FROM memoryadmin_catalogentry theirs WHERE {condition} AND theirs.person = {{0}} OFFSET 0)"
LABEL_IS = "left(split_part(theirs.prefix, '.', {place}), {length}) COLLATE \"C\" = left(%s, {length})"
# One entry is read for each person, however many memories they have.
PEOPLE = """ARRAY(
    WITH RECURSIVE met(person) AS (
        SELECT ''::text UNION ALL
        SELECT (SELECT theirs.person FROM memoryadmin_catalogentry theirs
                WHERE {condition} AND theirs.person > met.person ORDER BY theirs.person LIMIT 1)
        FROM met WHERE met.person IS NOT NULL)
    SELECT person FROM met WHERE person > '' LIMIT {first})"""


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
    """Long labels are indexed by their beginnings, so the condition is checked even where it says no more than they."""
    found = []
    for head, inside in heads.items():
        labels = [Predicate(LABEL_IS.format(place=at, length=HEAD_LABEL), (one,)) for at, one in enumerate(head, 1)]
        checked = Predicate(f"{inside.sql.format('theirs.prefix')} IS TRUE", inside.params)
        found.append(Predicate.joined("AND", [*labels, checked]))
    return found
