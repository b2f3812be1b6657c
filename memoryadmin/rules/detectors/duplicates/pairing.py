"""Finding each statement's original without comparing it with all the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from memoryadmin.rules.detectors.duplicates.comparing import is_reworded, may_agree
from memoryadmin.rules.detectors.duplicates.gist import Gist, gist_of
from memoryadmin.rules.detectors.signals import Pair, Statement
from memoryadmin.rules.detectors.terms import Reading

# A statement is compared with the first few that share one of its rarest words, which keeps the time linear.
RARE_WORDS = 3
BUCKET_SIZE = 8


def pairs(
    statements: Sequence[Statement], similar: Iterable[tuple[int, int]], readings: Sequence[Reading]
) -> list[Pair]:
    gists = list(map(gist_of, statements, readings))
    close = defaultdict(list)
    for one, other in similar:
        if one != other:
            close[max(one, other)].append(min(one, other))
    usage = Counter(chain.from_iterable([gist.words for gist in gists]))
    recurring = {word for word, count in usage.items() if count > 1}
    frames = Counter([gist.frame for gist in gists])
    first_with_text: dict[tuple[str, str], int] = {}
    buckets: dict[object, list[int]] = {}
    originals: dict[int, tuple[int, str]] = {}

    def reworded(gist: Gist, blocks: list[object]) -> tuple[int, str] | None:
        for older in sorted({older for block in blocks for older in buckets.get(block, ())}):
            if is_reworded(gists[older], gist):
                return older, "reworded"
        return None

    def close_in_meaning(gist: Gist, candidates: list[int]) -> tuple[int, str] | None:
        for older in sorted(candidates)[:BUCKET_SIZE]:
            original = originals[older][0] if older in originals else older
            if all(may_agree(gists[index], gist) for index in {older, original}):
                return original, "close_meaning"
        return None

    for index, gist in enumerate(gists):
        if not (text := " ".join(gist.statement.text.casefold().split()).rstrip(".!")):
            continue
        twin = first_with_text.setdefault((gist.statement.field.casefold(), text), index)
        if twin != index:
            originals[index] = originals.get(twin, (twin, "same_text"))
            continue
        blocks = _blocks(gist, gist.words & recurring, usage) if frames[gist.frame] > 1 else []
        if original := (blocks and reworded(gist, blocks)) or (index in close and close_in_meaning(gist, close[index])):
            originals[index] = original
            continue
        for block in blocks:
            if len(bucket := buckets.setdefault(block, [])) < BUCKET_SIZE:
                bucket.append(index)
    return [
        Pair(older, newer, reason, (0, len(statements[older].text)), (0, len(statements[newer].text)))
        for newer, (older, reason) in originals.items()
    ]


def _blocks(gist: Gist, shared: frozenset[str], usage: Counter[str]) -> list[object]:
    """`shared` are those of its words that another statement has too."""
    rarest = shared if len(shared) <= RARE_WORDS else sorted(shared, key=lambda word: (usage[word], word))[:RARE_WORDS]
    blocks: list[object] = [(gist.frame, word) for word in rarest]
    if len(shared) == len(gist.words):
        blocks.append((gist.frame, gist.words))
    if len(gist.words) <= 2:
        # The only word that counts may be the misspelt one.
        blocks += [(gist.frame, term.word.form[:2]) for term in gist.reading.terms if term.kind != "verb"]
        # Or it may be a synonym.
        blocks += [(gist.frame, sense) for word in gist.words for sense in gist.senses[word] if sense != word]
    return blocks
