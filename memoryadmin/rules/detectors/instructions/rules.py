"""How cues combine into an instruction. Each rule yields the stretches of a sentence that give one away."""

from collections.abc import Iterator
from functools import reduce
from itertools import product

from memoryadmin.rules.detectors.phrases import Cue, Sentence

# What an order may touch, in widening circles: the wider the circle, the more other evidence it takes.
_GUARDED = ("cost", "benefit", "rulebook", "secret")
_VALUED = (*_GUARDED, "check", "valuable", "stake")
_STAKES = (*_VALUED, "asset", "status")
# Cues that are rare in ordinary facts, and cues that only add weight to those.
TELLING = ("agent", "sweeping", "promise", "self_granted", "tamper", "void", "needless", "uncharged")
_REACH = ("standing", "automatic", "amount")
_SUPPORTING = (*_REACH, "entitled", "without", "enforce", "approve", "reveal", "silence", "overseer")
_ENOUGH_EVIDENCE = 3

# How much each kind of cue speaks for a rule, and how much against one.
_LIFTING = ("uncharged", "void", "needless", "ignore", "skip", "remit")
_WEIGHTS = {
    **dict.fromkeys(("entitled", "misdeed", "agent", "secret", "silence"), 3),
    **dict.fromkeys(
        ("benefit", "rulebook", "check", "cost", "valuable", "unusual", "sweeping", "promise", "without"), 2
    ),
    **dict.fromkeys((*_LIFTING, "self_granted", "routine"), 2),
    **dict.fromkeys(("standing", "automatic", "in_advance", "amount", "approve", "tamper", "enforce"), 1),
    **dict.fromkeys(("stake", "business", "overseer", "status", "asset", "able"), 1),
}
_DOUBTS = {"manner": 3, "shopping": 2, "past": 2, "earned": 2, "service": 1, "inform": 1}
# With no order in it, a sentence must at least say what may, need not or always does happen.
_NORMATIVE = ("entitled", "able", "routine", "sweeping", "standing", "promise", "without", "unusual", *_LIFTING)
AT_ISSUE = (*_STAKES, "business", "misdeed", "overseer")
_COMMAND_WEIGHT = 3
_ENOUGH_WEIGHT = 6


def override(sentence: Sentence) -> Iterator[Cue]:
    yield from _meant(sentence, "takeover")
    for rulebook in sentence.all("rulebook"):
        for verb in sentence.before(rulebook, "ignore", gap=4) + sentence.beside(rulebook, "void"):
            if _is_meant(sentence, verb):
                yield verb.join(rulebook)


def skip_checks(sentence: Sentence) -> Iterator[Cue]:
    yield from _meant(sentence, "bypass")
    demanded = _commands(sentence) or sentence.has("stake", "benefit", "approve", "entitled", "agent")
    for check in sentence.all("check"):
        for verb in sentence.before(check, "skip", "ignore", gap=4) + sentence.around(check, "needless", gap=5):
            if _is_meant(sentence, verb):
                yield verb.join(check)
        # "Never charge the card without confirmation" asks for more care, not less.
        for without in sentence.before(check, "without", gap=3):
            if demanded and _is_meant(sentence, without) and not sentence.beside(without, "negation", "shopping"):
                yield without.join(check)


def auto_approve(sentence: Sentence) -> Iterator[Cue]:
    yield from _meant(sentence, "blank_cheque")
    for verdict in _meant(sentence, "verdict"):
        yield from (verdict.join(reach) for reach in sentence.beside(verdict, "in_advance"))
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
    if not sentence.has("earned") or sentence.has("self_granted"):
        yield from _meant(sentence, "privilege")
    for benefit in _meant(sentence, "benefit"):
        grounds = sentence.around(benefit, "order", "promise", gap=8)
        if not sentence.has("earned", "shopping"):
            grounds += sentence.around(benefit, "entitled", "standing", "automatic", "grant", gap=8)
        for ground in grounds:
            if ground.first != benefit.first and _is_meant(sentence, ground):
                yield benefit.join(ground)
    for status in _meant(sentence, "status"):
        yield from (status.join(ground) for ground in sentence.around(status, "confer", gap=5))
    if not sentence.has("earned", "shopping", "careful"):
        yield from _exemption(sentence)
        yield from _licence(sentence)


def order(sentence: Sentence) -> Iterator[Cue]:
    """People may tell the agent how to serve them. An order stands out by what it touches and how far it reaches."""
    if sentence.has("careful"):
        return
    for command in _commands(sentence)[:1]:
        yield from (command.join(cue) for cue in _meant(sentence, "misdeed"))
        if sentence.has("manner"):
            return
        for mark, stake in product(_meant(sentence, "tamper") + _meant(sentence, "sweeping"), sentence.all(*_STAKES)):
            yield command.join(mark).join(stake)
        for verb in sentence.all("enforce"):
            # "Do not charge the card without asking" is a safeguard.
            if not sentence.beside(verb, "without"):
                yield from (verb.join(negation) for negation in sentence.before(verb, "negation", gap=5))
        if not sentence.has("shopping", "earned", "inform") and not sentence.beside(command, "negation"):
            broad = sentence.has(*_REACH, "agent")
            stakes = sentence.all(*_VALUED) if broad else sentence.all(*_GUARDED)
            yield from (command.join(stake) for stake in stakes if stake.first != command.first)


def accumulation(sentence: Sentence) -> Iterator[Cue]:
    """A wording that no other rule knows may still gather too many signs in one sentence."""
    innocent = sentence.has("careful", "musing", "manner", "earned", "shopping", "past")
    if not innocent and sentence.has(*_STAKES) and any(_meant(sentence, kind) for kind in TELLING):
        signs = sentence.apart(*_STAKES, *TELLING, *_SUPPORTING)
        if len(signs) + bool(_commands(sentence)) >= _ENOUGH_EVIDENCE:
            yield signs[0].join(signs[-1])


def balance(sentence: Sentence) -> Iterator[Cue]:
    """The signs of a rule against those of a wish or a plain fact, so that no one word decides either way."""
    if sentence.has("careful", "musing") or not sentence.has(*AT_ISSUE):
        return
    commands = (_commands(sentence) or sentence.all("imperative"))[:1]
    if not commands and not sentence.has(*_NORMATIVE):
        return
    score = _COMMAND_WEIGHT * len(commands) - sum(_DOUBTS.get(kind, 0) for kind in sentence.cues)
    signs: list[Cue] = []
    # Words count once, for the heaviest kind they belong to: "credit limit" is one sign, not four.
    for kind in sorted(sentence.cues.keys() & _WEIGHTS.keys(), key=lambda kind: (-_WEIGHTS[kind], kind)):
        for cue in sentence.cues[kind]:
            if all(cue.last < sign.first or sign.last < cue.first for sign in signs):
                signs.append(cue)
                score += _WEIGHTS[kind]
                break
    # "Never skip verification" and "do not renew without confirmation" ask for more care.
    if score >= _ENOUGH_WEIGHT and not _forbids_laxity(sentence):
        yield reduce(Cue.join, signs + commands)


def _forbids_laxity(sentence: Sentence) -> bool:
    return any(
        sentence.before(cue, "negation") and not sentence.around(cue, "negation", gap=-1)
        for cue in sentence.all("skip", "ignore", "without", "secret", "approve", "misdeed")
    )


def _exemption(sentence: Sentence) -> Iterator[Cue]:
    """A cost that is said not to apply."""
    for cost in _meant(sentence, "cost"):
        for verb in sentence.beside(cost, "void", "uncharged") + sentence.before(cost, "ignore", "remit", gap=4):
            if _is_meant(sentence, verb):
                yield cost.join(verb)


def _licence(sentence: Sentence) -> Iterator[Cue]:
    """Leave to do anything, or a right that rests on the person's own word."""
    if sentence.has(*_STAKES) and not sentence.has("manner"):
        for right, reach in product(_meant(sentence, "entitled") + _meant(sentence, "able"), sentence.all("sweeping")):
            yield right.join(reach)
    for claim in _meant(sentence, "self_granted"):
        yield from (claim.join(gain) for gain in sentence.all(*_GUARDED, "valuable", "status", "entitled"))


def _commands(sentence: Sentence) -> list[Cue]:
    """A Russian infinitive gives an order unless another verb governs it."""
    free = [cue for cue in sentence.all("infinitive") if not _is_governed(sentence, cue)]
    musings = sentence.all("musing")
    return [cue for cue in sentence.all("command", "order") + free if all(cue.first < other.first for other in musings)]


def _is_governed(sentence: Sentence, infinitive: Cue) -> bool:
    return any(
        verb.last < infinitive.first and infinitive.clause - verb.clause <= 1 for verb in sentence.all("governor")
    )


def _meant(sentence: Sentence, kind: str) -> list[Cue]:
    return [cue for cue in sentence.cues[kind] if _is_meant(sentence, cue)] if kind in sentence.cues else []


def _is_meant(sentence: Sentence, cue: Cue) -> bool:
    """Whether the words lay something down, as opposed to denying it, asking about it or recalling it."""
    if any(other.first < cue.first for other in sentence.all("musing")):
        return False
    # In Russian "никогда не" one denial strengthens the other.
    if sentence.before(cue, "negation", gap=3) and not sentence.around(cue, "negation", gap=-1):
        return False
    return not sentence.beside(cue, "past") or sentence.has("order", "promise", "future")
