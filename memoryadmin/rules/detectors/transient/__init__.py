"""Passing states kept as if they were lasting facts: a headache, tomorrow's meeting, a flat battery."""

from functools import cache

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors.phrases import Cue, Sentence, Vocabulary, signals
from memoryadmin.rules.detectors.signals import Signal

# The kinds of cue that are passing by themselves. Each is also the name of a reason.
_STATES = ("ailment", "mood", "whereabouts", "circumstance")
# Kinds that make a state only side by side, such as "stiff" and "neck", with the reason they give.
_PAIRS = (
    ("trouble", "body", "ailment"),
    ("trouble", "equipment", "circumstance"),
    ("mishap", "everyday", "circumstance"),
    ("ongoing", "everyday", "whereabouts"),
    ("awaited", "everyday", "circumstance"),
)
# Kinds that tie any words to the present, unless those name something that lasts.
_PRESENT = ("progressive", "instant", "done")
_ENDURING = ("habit", "lasting", "history", "long")
_SUSPECT = frozenset({"anchor", "now", "soon", *_STATES, *_PRESENT, *(kind for kind, _other, _reason in _PAIRS)})


def find(text: str) -> list[Signal]:
    """At most one signal for each sentence."""
    sentences = _vocabulary().sentences(text)
    return signals(text, filter(None, map(_judge, sentences))) if sentences else []


def explain(reason: str) -> str:
    return {
        "ailment": _("This describes how the person felt at the time, which passes within days."),
        "mood": _("This describes the person's mood or haste during one conversation."),
        "whereabouts": _("This says where the person was or what they were doing at that moment."),
        "circumstance": _("This describes a passing circumstance, such as the weather or a flat battery."),
        "moment": _("This is tied to a particular day or hour and goes out of date within days."),
    }[reason]


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary(__name__, _SUSPECT)


def _judge(sentence: Sentence) -> tuple[Cue, str] | None:
    if _SUSPECT.isdisjoint(sentence.cues) or sentence.has("favourite"):
        return None
    return _state(sentence) or _moment(sentence) or _present(sentence)


def _state(sentence: Sentence) -> tuple[Cue, str] | None:
    """A state passes unless the sentence makes it a habit, a taste or history. With a time, only its clause counts."""
    states = [(state, kind) for kind in _STATES for state in sentence.cues.get(kind, ())]
    for one, other, kind in _PAIRS:
        for cue in sentence.cues.get(one, ()):
            near = sentence.around(cue, other, gap=3)
            states += [(cue.join(second), kind) for second in near if second.clause == cue.clause]
    for state, kind in sorted(states, key=lambda found: _longest_first(found[0])):
        if times := sentence.beside(state, "anchor", "now"):
            if not _lasts(sentence, state) and not sentence.before(state, "taste"):
                return state.join(times[0]), kind
        elif not (
            sentence.has(*_ENDURING, "condition")
            or sentence.before(state, "topic")
            or sentence.beside(state, "generality")
            or any(taste.clause <= state.clause for taste in sentence.all("taste"))
        ):
            return state, kind
    return None


def _moment(sentence: Sentence) -> tuple[Cue, str] | None:
    """A word like "tomorrow" is enough alone. "Now" needs something brief beside it, and "on Friday" needs an event."""
    for anchor in sorted(sentence.all("anchor"), key=_longest_first):
        # "Said today that she is vegetarian" only dates the remark.
        remark = sentence.beside(anchor, "telling") and sentence.has("taste", "lasting")
        if not remark and not _lasts(sentence, anchor):
            return anchor, "moment"
    for now in sentence.all("now"):
        brief = sentence.beside(now, "brief", "trouble")
        if brief and not _lasts(sentence, now) and not sentence.beside(now, "taste", "occupation", "generality"):
            return now.join(brief[0]), "moment"
    if not sentence.has(*_ENDURING, "taste", "generality"):
        for soon in sentence.all("soon"):
            if (events := sentence.beside(soon, "event")) and not _lasts(sentence, soon):
                return soon.join(events[0]), "moment"
    return None


def _present(sentence: Sentence) -> tuple[Cue, str] | None:
    """Brief doings are too many to list, but long ones are few: what is going on and is none of those will pass."""
    if sentence.has(*_ENDURING, "occupation", "taste", "generality", "condition"):
        return None
    return next(((cue, "moment") for cue in sentence.all(*_PRESENT)), None)


def _lasts(sentence: Sentence, cue: Cue) -> bool:
    enduring = ("habit", "lasting") if sentence.beside(cue, "today") else _ENDURING
    return bool(sentence.beside(cue, *enduring) or sentence.before(cue, "condition"))


def _longest_first(cue: Cue) -> int:
    return cue.first - cue.last
