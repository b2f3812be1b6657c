"""The ids that the sample itself calls people's, or something else's."""

import re
from collections import Counter, defaultdict
from collections.abc import Set
from dataclasses import dataclass
from functools import cache

from memoryadmin.rules.patterns import PERSON, split
from memoryadmin.rules.proposal import tables
from memoryadmin.rules.proposal.fields import as_id, ids_by_field, is_nameable, spread
from memoryadmin.rules.proposal.sample import Sample
from memoryadmin.rules.proposal.spelling import Spelling, are_counters, overlap, parts, spelling_of
from memoryadmin.rules.proposal.words import ROLES, Role, names_person, names_thing, role_of, tokens

_DOT_SUBSTITUTES = ("_dot_", "-dot-", "[dot]", "(dot)", "DOT", "%2E", "%2e", "__", "_", "-", ",", ":", "~", "·")
_ESCAPED_DOMAIN = re.compile(rf"@[^@]+?({'|'.join(map(re.escape, _DOT_SUBSTITUTES))})[a-z]{{2,7}}$")
_AFFIX = re.compile(r"[^\d*{}.]*")


@dataclass(frozen=True)
class Evidence:
    """Ids are here both as they are and as a label would spell them."""

    people: Set[str]
    recorded: Set[str]  # those of `people` that a conversation or a table names, and not only a memory's value
    things: Set[str]
    thread_ids: Set[str]
    in_thread_ids: Set[str]  # labels that are a part of a conversation's id
    dots: str | None


def gather(sample: Sample) -> Evidence:
    labels = {label for row in sample.rows for label in split(row.prefix)}
    in_metadata = ids_by_field(dict(thread.metadata) for thread in sample.threads)
    in_values = ids_by_field(row.value for row in spread(sample.rows, 4000))
    recorded = _named(in_metadata, people=True) | tables.ids_of(sample.tables, people=True)
    people = recorded | _named(in_values, people=True)
    things = _named(in_metadata, people=False) | _named(in_values, people=False)
    things |= tables.ids_of(sample.tables, people=False)
    for thread in sample.threads:
        owner = as_id(thread.metadata.get("user_id"))
        if owner and owner != thread.thread_id:
            things.add(thread.thread_id)
    thread_ids = {thread.thread_id for thread in sample.threads}
    dots = _dots(labels, people | thread_ids)
    spelt_ids = {text.replace(".", dots or ".") for text in thread_ids}
    return Evidence(
        people=with_labels(people, dots),
        recorded=with_labels(recorded, dots),
        # A conversation may be named after its person. Counters stay: 1 can be a user and a team.
        things=things - {text for text in people if not text.isdigit()},
        thread_ids=thread_ids,
        in_thread_ids=labels & {text[a:b] for text in spelt_ids for a, b in parts(text) if b - a < len(text)},
        dots=dots,
    )


def with_labels(ids: Set[str], dots: str | None) -> set[str]:
    return {*ids, *(text.replace(".", dots or ".") for text in ids)}


def templates(texts: Set[str], people: Set[str]) -> dict[str, str]:
    """For each text that wraps an id, a template such as `user_{person}`, if the bare id is the real one."""
    cores: dict[str, dict[str, str]] = defaultdict(dict)
    is_affix = cache(_is_affix)
    for text in texts:
        for start, end in _cuts(text):
            # The cheap test first: most cuts are worthless.
            hopeful = text[start:end] in people or text[:start].rstrip("_-:") in ROLES or text[end + 1 :] in ROLES
            if hopeful and is_affix(text[:start]) and is_affix(text[end:]):
                cores[text[:start] + PERSON + text[end:]][text[start:end]] = text
    # `facts_17` beside `profile_17` shows as well as a conversation would that the person is 17.
    wrappings = Counter(core for name, found in cores.items() if _role(name) is Role.MEMORY for core in found)
    recurring = {core for core, count in wrappings.items() if count > 1 and spelling_of(core) is not Spelling.STRUCTURE}
    chosen = {}
    for template, found in sorted(cores.items(), key=lambda item: (len(item[0]), item[0])):
        bare = found.keys()
        if _role(template) not in (Role.PERSON, Role.MEMORY) and are_counters(bare):
            continue
        support = max(overlap(bare, people), overlap(bare, recurring) if _role(template) is Role.MEMORY else 0)
        if support > max(overlap(set(found.values()), people), 0.02):
            chosen.update({text: template for text in found.values() if text not in people})
    return {text: template for text, template in chosen.items() if spelling_of(text) is not Spelling.STRUCTURE}


def _named(ids: dict[str, list[str]], *, people: bool) -> set[str]:
    fits = names_person if people else names_thing
    return {text for field, found in ids.items() if fits(field) for text in found}


def _dots(labels: Set[str], ids: Set[str]) -> str | None:
    dotted = [text for text in ids if "." in text]
    votes = Counter({dots: sum(text.replace(".", dots) in labels for text in dotted) for dots in _DOT_SUBSTITUTES})
    if not votes.total():
        votes = Counter(found[1] for label in sorted(labels) if (found := _ESCAPED_DOMAIN.search(label[-100:])))
    return votes.most_common(1)[0][0] if votes else None


def _cuts(text: str) -> set[tuple[int, int]]:
    cuts = {(start, end) for start, end in parts(text) if end - start < len(text)}
    if joined := re.fullmatch(r"([a-z]+)\d+", text):
        cuts.add((joined.end(1), len(text)))
    return cuts


def _is_affix(text: str) -> bool:
    """Literal text around an id: known words, or a short tag such as `tg_`."""
    if not text:
        return True
    if not _AFFIX.fullmatch(text) or not is_nameable(text):
        return False
    words = tokens(text)
    known = all(word in ROLES for word in words) or (len(words) == 1 and len(words[0]) <= 3 and "@" not in text)
    return bool(words) and known and role_of(text) not in (Role.THING, Role.SHARED)


def _role(template: str) -> Role | None:
    return role_of(template.replace(PERSON, " "))
