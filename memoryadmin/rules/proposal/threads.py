"""How a conversation names its person: in its metadata, or in its id."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set

from memoryadmin.rules.config import Config
from memoryadmin.rules.patterns import PERSON, thread_id_readings
from memoryadmin.rules.proposal.fields import as_id, is_nameable, spread
from memoryadmin.rules.proposal.sample import SampledThread
from memoryadmin.rules.proposal.spelling import Spelling, are_counters, overlap, parts, spelling_of
from memoryadmin.rules.proposal.words import Role, names_person, names_thing, role_of

_MAX_PATTERNS = 8
_SEPARATOR = r"[\W_]+"
# From the first word that holds a digit to the last.
_VARYING = re.compile(r"[^\W_]*\d(.*\d)?[^\W_]*", re.DOTALL)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def metadata_keys(threads: Sequence[SampledThread], people: Set[str]) -> tuple[str, ...]:
    named: dict[str, dict[str, str]] = defaultdict(dict)
    for thread in threads:
        for key, item in thread.metadata.items():
            if is_nameable(key) and (person := as_id(item)):
                named[key][thread.thread_id] = person
    keys = list(Config(layouts=()).threads.metadata_keys)
    owners = {thread: person for key in keys for thread, person in named[key].items()}
    match = {key: overlap(set(found.values()), people) for key, found in named.items()}
    for key in sorted(named.keys() - keys, key=lambda key: (-match[key], not names_person(key), key)):
        shown = match[key] > 0 if names_person(key) else match[key] > 0.5 and not names_thing(key)
        # A key that disagrees with an earlier one would make conversations ambiguous.
        differing = sum(owners.get(thread, person) != person for thread, person in named[key].items())
        if shown and 10 * differing <= len(named[key]):
            keys.append(key)
            owners |= named[key]
    return tuple(keys)


def id_patterns(threads: Sequence[SampledThread], people: Set[str], keys: Sequence[str]) -> tuple[str, ...]:
    owners = {thread.thread_id: "" for thread in threads if len(thread.thread_id) <= 300}
    for thread in threads:
        for key in keys:
            if thread.thread_id in owners and (person := as_id(thread.metadata.get(key))):
                owners[thread.thread_id] = person
    examples = dict(spread(sorted(owners.items()), 1500))
    votes = Counter(filter(None, (_pattern_of(thread_id, people) for thread_id in examples)))
    chosen = []
    # The most literal first, as `Ownership` reads them: each then answers only for the ids that are left.
    for pattern in sorted(_widen(votes), key=lambda pattern: (-len(pattern.replace("*", "")), pattern)):
        readings = {text: found for text in examples if (found := thread_id_readings(pattern, text))}
        if _holds(pattern, readings, examples, people):
            chosen.append(pattern)
            examples = {text: owner for text, owner in examples.items() if text not in readings}
    return tuple(chosen)


def _pattern_of(thread_id: str, people: Set[str]) -> str | None:
    if thread_id in people:
        return PERSON
    found = [(start, end) for start, end in parts(thread_id) if thread_id[start:end] in people]
    if not found or re.search(r"[*{}]", thread_id):
        return None
    start, end = max(found, key=lambda span: span[1] - span[0])
    before, after = (_VARYING.sub("*", _UUID.sub("0", text)) for text in (thread_id[:start], thread_id[end:]))
    pattern = before + PERSON + after
    return pattern if is_nameable(pattern) and f"*{PERSON}" not in pattern and f"{PERSON}*" not in pattern else None


def _widen(votes: Counter[str]) -> list[str]:
    """Many endings after one separator are free text: `{person}:billing` and its like become `{person}:*`."""
    families = defaultdict(list)
    for pattern in votes:
        before, _person, after = pattern.partition(PERSON)
        separator = re.match(_SEPARATOR, after.replace("*", "0"))
        families[before + PERSON + (separator.group() + "*" if separator else after)].append(pattern)
    widened: Counter[str] = Counter()
    for wide, members in families.items():
        for pattern in members:
            widened[wide if len(members) > 2 or wide in members else pattern] += votes[pattern]
    return [pattern for pattern, _count in widened.most_common(_MAX_PATTERNS)]


def _holds(pattern: str, readings: dict[str, set[str]], owners: dict[str, str], people: Set[str]) -> bool:
    """Whether the pattern finds people, contradicts no record, and invents nobody."""
    hits = {person for found in readings.values() for person in found & people}
    owned = [(owners[text], found) for text, found in readings.items() if owners[text]]
    checked = [owner in found for owner, found in owned if owner in found or found & people]
    if not hits or 10 * checked.count(False) > len(checked):
        return False
    # Conversation 1 need not be user 1's.
    says_so = "*" in pattern or role_of(pattern.partition(PERSON)[0]) is Role.PERSON
    if are_counters(hits) and not says_so and len(checked) < 3:
        return False
    # Not everybody has memories in the sample, so an id spelt like the others passes. Any random id is a UUID.
    spellings = set(map(spelling_of, hits))
    if len(people) < 1000 and pattern == PERSON:
        spellings -= {Spelling.UUID}
    if Spelling.NAME in spellings:
        spellings.add(Spelling.WORD)
    unowned = [found for text, found in readings.items() if not owners[text]]
    plausible = sum(bool(found & people) or spelling_of(min(found, key=len)) in spellings for found in unowned)
    return 3 * plausible >= 2 * len(unowned) and (bool(unowned) or len(checked) * 2 > len(readings))
