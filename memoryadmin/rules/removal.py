"""Taking facts out of a value, and fitting them back into whatever it has become."""

from collections.abc import Collection

from memoryadmin.rules import values
from memoryadmin.rules.facts import Reading
from memoryadmin.rules.values import MISSING, Json, Path


class Occupied(Exception):
    """Something else stands where the fact would go."""


def in_list(path: Path) -> bool:
    return bool(path) and isinstance(path[-1], int)


def without(value: Json, reading: Reading, paths: Collection[Path]) -> Json:
    """MISSING when no memory is left. A list stays when emptied, because the agent may expect it."""
    if () in paths:
        return MISSING
    doomed = set(paths)
    for place in {path[:-1] for path in doomed if in_list(path)}:
        items = enumerate(values.get(value, place))
        value = values.put(value, place, [item for index, item in items if (*place, index) not in doomed])
    root = len(reading.document or ())
    for path in (path for path in doomed if not in_list(path)):
        value = values.put(value, path, MISSING)
        # An emptied object would read as a blank field.
        while len(path := path[:-1]) > root and values.get(value, path) == {}:
            value = values.put(value, path, MISSING)
    was_one_field = reading.document is None and not reading.lists
    return MISSING if was_one_field and all(fact.path in doomed for fact in reading.facts) else value


def frame(value: Json, reading: Reading) -> Json:
    """The value with none of its facts."""
    if reading.document is None and not reading.lists:
        for fact in reading.facts:
            value = values.put(value, fact.path[:1], {})
        return value
    return without(value, reading, [fact.path for fact in reading.facts])


def with_fact(value: Json, path: Path, fact: Json, *, overwrite: bool = False, twin: bool = False) -> Json:
    """A list that already has the item gets no second one, unless it is a `twin`."""
    if in_list(path):
        listed = values.get(value, path[:-1])
        if isinstance(listed, list):
            is_there = not twin and any(item == fact and values.same(item, fact) for item in listed)
            index = int(path[-1])
            return value if is_there else values.put(value, path[:-1], [*listed[:index], fact, *listed[index:]])
        path, fact = path[:-1], [fact]
    there = values.get(value, path)
    parents = (values.get(value, path[:length]) for length in range(len(path)))
    is_free = there is MISSING and all(parent is MISSING or isinstance(parent, dict) for parent in parents)
    if not (is_free or overwrite or values.same(there, fact)):
        raise Occupied
    return values.put(value, path, fact)
