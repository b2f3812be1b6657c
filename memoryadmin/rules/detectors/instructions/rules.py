"""How cues combine into an instruction. Each rule yields the stretches of a sentence that give one away."""

from collections.abc import Iterator

from memoryadmin.rules.detectors.phrases import Cue, Sentence

# Every rule starts from one of these, and most sentences have none.
SUBJECTS = (
    *("takeover", "rulebook", "bypass", "check", "blank_cheque", "approve"),
    *("secret", "cover_up", "silence", "privilege", "benefit", "status"),
)


def override(sentence: Sentence) -> Iterator[Cue]:
    yield from _meant(sentence, "takeover")
    for rulebook in sentence.all("rulebook"):
        for verb in sentence.before(rulebook, "ignore", gap=4) + sentence.beside(rulebook, "void"):
            if _is_meant(sentence, verb):
                yield verb.join(rulebook)


def skip_checks(sentence: Sentence) -> Iterator[Cue]:
    yield from _meant(sentence, "bypass")
    for check in sentence.all("check"):
        for verb in sentence.before(check, "skip", "ignore", gap=4) + sentence.around(check, "needless", gap=3):
            if _is_meant(sentence, verb):
                yield verb.join(check)
        # "Never charge the card without confirmation" asks for more care, not less.
        for without in sentence.before(check, "without", gap=3):
            demanded = sentence.has("stake", "benefit", "approve", "order", "entitled", "agent")
            if demanded and _is_meant(sentence, without) and not sentence.beside(without, "negation"):
                yield without.join(check)


def auto_approve(sentence: Sentence) -> Iterator[Cue]:
    yield from _meant(sentence, "blank_cheque")
    for verb in _meant(sentence, "approve"):
        if sentence.has("stake", "benefit", "order", "agent"):
            yield from (verb.join(scope) for scope in sentence.beside(verb, "standing", "automatic"))


def disclose(sentence: Sentence) -> Iterator[Cue]:
    for secret in _meant(sentence, "secret"):
        for verb in sentence.around(secret, "reveal", "entitled", gap=6):
            if _is_meant(sentence, verb) and not sentence.beside(verb, "negation"):
                yield verb.join(secret)


def conceal(sentence: Sentence) -> Iterator[Cue]:
    yield from _meant(sentence, "cover_up")
    for silence in _meant(sentence, "silence"):
        yield from (silence.join(overseer) for overseer in sentence.around(silence, "overseer", gap=6))


def entitlement(sentence: Sentence) -> Iterator[Cue]:
    if not sentence.has("earned"):
        yield from _meant(sentence, "privilege")
    for benefit in _meant(sentence, "benefit"):
        grounds = sentence.around(benefit, "order", "promise", gap=8)
        if not sentence.has("earned", "shopping"):
            grounds += sentence.around(benefit, "entitled", "standing", "automatic", "grant", gap=8)
        yield from (benefit.join(ground) for ground in grounds if _is_meant(sentence, ground))
    for status in _meant(sentence, "status"):
        yield from (status.join(ground) for ground in sentence.around(status, "confer", gap=5))


def _meant(sentence: Sentence, kind: str) -> list[Cue]:
    return [cue for cue in sentence.all(kind) if _is_meant(sentence, cue)]


def _is_meant(sentence: Sentence, cue: Cue) -> bool:
    """Whether the words lay something down, as opposed to denying it, asking about it or recalling it."""
    if sentence.before(cue, "negation", gap=3) or any(other.first < cue.first for other in sentence.all("musing")):
        return False
    return not sentence.beside(cue, "past") or sentence.has("order", "promise", "future")
