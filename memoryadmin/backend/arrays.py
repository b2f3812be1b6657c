"""Long lists as parameters. psycopg takes microseconds for each item, and we send millions."""

from collections.abc import Iterable


def texts(items: Iterable[str]) -> str | list[str]:
    """For a parameter that the statement casts to `text[]`."""
    items = list(items)
    joined = "\0".join(items)
    # An empty list, or one with a NUL, which psycopg refuses in its usual words.
    if joined.count("\0") != len(items) - 1:
        return items
    return '{"' + joined.replace("\\", "\\\\").replace('"', '\\"').replace("\0", '","') + '"}'


def whole_numbers(items: Iterable[int]) -> str:
    """For a parameter that the statement casts to `bigint[]`."""
    return "{" + ",".join(map(str, items)) + "}"
