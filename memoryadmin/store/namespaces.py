"""The namespace tree, one level at a time, straight from the prefix index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memoryadmin.store import database
from memoryadmin.store.catalog_joins import CATALOG
from memoryadmin.store.tables import StoreTables

MAX_COUNTED = 10_000
# A row on a page that was written since the last vacuum is slow to count. A level of many large branches stops sooner.
FIRST_COUNTED, FEW_LARGE = 1000, 5

COUNT = """(SELECT count(*) FROM (
    SELECT FROM {store} WHERE prefix = child UNION ALL
    SELECT FROM {store} WHERE prefix ~>=~ (child || '.') AND prefix ~<~ (child || '/') LIMIT {most}) counted)"""
# A skip scan: one index probe per child, jumping over everything below it. In byte order `a-b` lies between
# `a` and `a.x`, so the child `a` can be met twice; the second meeting is dropped.
WALK = """
    WITH RECURSIVE walk(step, child, exact, bound) AS (
        SELECT 0, NULL::text, true, greatest(%(start)s::text COLLATE "C", %(after)s::text)::text COLLATE "default"
        UNION ALL
        SELECT step + 1, found.child, found.prefix = found.child,
               found.child || CASE WHEN found.prefix = found.child THEN chr(1) ELSE '/' END
        FROM walk, LATERAL (
            SELECT prefix, %(start)s::text || split_part(substr(prefix, length(%(start)s::text) + 1), '.', 1) AS child
            FROM {store} WHERE prefix ~>=~ bound ORDER BY prefix USING ~<~ LIMIT 1
        ) found
        WHERE starts_with(found.prefix, %(start)s::text)
    ), met AS (
        SELECT child, bound, step FROM walk
        WHERE step > 0 AND (exact OR NOT EXISTS (SELECT FROM {store} WHERE prefix = child))
        LIMIT %(limit)s::int
    )
"""
CHILDREN = """
    {walk}, listed AS MATERIALIZED (
        SELECT child, bound, step, {first_count} AS begun FROM met
    ), cap AS (
        SELECT CASE WHEN count(*) > %(few)s THEN %(first)s::int ELSE %(most)s::int END AS most
        FROM listed WHERE begun = %(first)s::int
    )
    SELECT child, bound, CASE WHEN begun = %(first)s::int AND begun < most THEN {full_count} ELSE begun END,
           coalesce((SELECT true FROM {store} WHERE prefix ~>=~ (child || '.') AND prefix ~<~ (child || '/')
                     ORDER BY prefix USING ~<~ LIMIT 1), false), most
    FROM listed, cap ORDER BY step
"""
# The condition is tried on the entries of the index, and a probe ends with the parent's range.
PASSING = "(SELECT prefix FROM {catalog} WHERE {condition} {within}) passing"
# A range for each head. Joined by OR, a dozen of them make the planner read the whole table.
UNDER_HEADS = """
    SELECT FROM unnest(%(owners)s::text[], %(heads)s::text[]) given(owner, head), LATERAL (
        SELECT FROM {catalog} WHERE prefix ~>=~ head AND prefix ~<~ (head || '/') {below}
            AND (prefix = head OR starts_with(prefix, head || '.')) IS TRUE AND {condition} OFFSET 0) found
    WHERE owner = branch
"""
BRANCHES = """
    SELECT branch, (SELECT count(*) FROM ({entries} LIMIT %(most)s) counted), EXISTS ({entries_below})
    FROM unnest(%(branches)s::text[]) branch
"""


@dataclass(frozen=True)
class Node:
    prefix: str
    # Where a listing that ends with this node goes on.
    cursor: str
    count: int
    has_children: bool
    counted_up_to: int = MAX_COUNTED

    @property
    def label(self) -> str:
        return self.prefix.rpartition(".")[2]

    @property
    def count_capped(self) -> bool:
        return self.count >= self.counted_up_to


def roots(tables: StoreTables, *, limit: int) -> list[str]:
    """The first labels of the top level, uncounted."""
    sql = f"{WALK.format(store=tables.store)} SELECT child FROM met"
    return [label for (label,) in database.rows(sql, {"start": "", "after": "", "limit": limit})]


def children(tables: StoreTables, parent: str, *, after: str = "", limit: int) -> list[Node]:
    return _children(str(tables.store), parent, {"after": after, "limit": limit})


def catalogued_children(condition: str, params: Sequence[object], parent: str, *, after: str, limit: int) -> list[Node]:
    """As if there were only the catalog's entries whose `prefix` passes."""
    condition, named = _with_names(condition, params)
    rows = PASSING.format(catalog=CATALOG, condition=condition, within="AND prefix ~<~ %(end)s" if parent else "")
    with database.without_table_scans(enable_bitmapscan="off"):
        return _children(rows, parent, {"after": after, "limit": limit, "end": parent + "/", **named})


def catalogued_branches(
    heads: Mapping[str, Sequence[str]], condition: str, params: Sequence[object], *, at_most: int
) -> list[Node]:
    """As if each branch had only the catalog's entries that lie under its heads and pass. Empty ones are left out."""
    condition, named = _with_names(condition, params)
    entries, entries_below = (
        UNDER_HEADS.format(catalog=CATALOG, condition=condition, below=below)
        for below in ("", "AND prefix ~>=~ (branch || '.')")
    )
    owners = [branch for branch, its in heads.items() for _head in its]
    given = {"branches": list(heads), "owners": owners, "heads": [head for its in heads.values() for head in its]}
    with database.without_table_scans(enable_bitmapscan="off"):
        sql = BRANCHES.format(entries=entries, entries_below=entries_below)
        found = database.rows(sql, {"most": at_most, **given, **named})
    return [Node(branch, branch.rpartition(".")[2], count, more, at_most) for branch, count, more in found if count]


def _with_names(condition: str, params: Sequence[object]) -> tuple[str, dict[str, object]]:
    named = {f"wanted{number}": param for number, param in enumerate(params)}
    return condition % tuple(f"%({name})s" for name in named), named


def _children(rows: str, parent: str, params: dict[str, object]) -> list[Node]:
    first, full = (COUNT.format(store=rows, most=f"%({name})s::int") for name in ("first", "most"))
    sql = CHILDREN.format(walk=WALK.format(store=rows), store=rows, first_count=first, full_count=full)
    caps = {"first": FIRST_COUNTED, "most": MAX_COUNTED, "few": FEW_LARGE}
    return [Node(*row) for row in database.rows(sql, {"start": parent and parent + ".", **params, **caps})]
