"""Which conversation a fact probably came from, when its source names none."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from memoryadmin.rules import mentions, search
from memoryadmin.rules.dialogue import Message, Transcript, formats

# A message gets its time when its step ends, which is after a write made during that step.
STEP = timedelta(minutes=2)
SKEW = timedelta(seconds=5)
# Agents often extract memories in the background, once the conversation has gone quiet.
SHORTLY = timedelta(hours=1)
JUST_ENDED = timedelta(minutes=10)
# A shorter text or key turns up in calls by chance, so it counts only around the time of the write.
DISTINCT_LENGTH = 12
MIN_SHARED_WORDS = 0.34
# Words are compared by their beginnings, which is enough for English and Russian endings.
STEM_LENGTH = 5
NEVER = timedelta.max

_WORD = re.compile(r"[^\W_]+")
_FILLERS = re.compile(
    "the|and|for|with|that|this|has|have|had|was|were|are|not|but|from|you|your|her|his|she|they|their|our|its|will"
    "|would|can|please|about|very|also|user|customer|client|person"
    "|для|что|это|как|или|при|его|она|они|мне|меня|мой|моя|есть|очень|пожалуйста|клиент.?.?|пользовател.."
)


@dataclass(frozen=True)
class Guess:
    thread_id: str
    # The message's number.
    message: int
    # tool_call, words or timing
    basis: str


@dataclass(frozen=True)
class _Turn:
    thread_id: str
    # For a message of a subgraph, the number of the conversation's own message that led to it.
    number: int
    message: Message


def infer(text: str, key: str, written_at: Sequence[datetime], transcripts: Mapping[str, Transcript]) -> Guess | None:
    """`written_at` are the moments at which the memory is known to have been written."""
    turns = [turn for thread_id in sorted(transcripts) for turn in _turns(thread_id, transcripts[thread_id])]
    return _by_call(text, key, written_at, turns) or _by_words(text, written_at, turns) or _by_time(written_at, turns)


def holds(transcript: Transcript, text: str) -> list[int]:
    """The numbers of the messages that hold a text, in their words or their calls, ignoring case and spacing."""
    sought = _squeezed(text)
    if not sought:
        return []
    return [
        message.number
        for message in transcript.messages
        if any(sought in _squeezed(held) for held in (*_wordings(message), *_arguments(message)))
    ]


def _by_call(text: str, key: str, written_at: Sequence[datetime], turns: list[_Turn]) -> Guess | None:
    sought = [(_plain(text), len(text) >= DISTINCT_LENGTH), (_plain(key), search.is_generated(key))]
    found = []
    for order, turn in enumerate(turns):
        message = turn.message
        held = [_plain(one) for one in (_wordings(message) if message.role == "tool" else _arguments(message))]
        gap = _gap(message, written_at, before=NEVER)
        # A call made after every write only read or repeated the fact.
        if gap is None and message.at and written_at:
            continue
        near = gap is not None and gap <= JUST_ENDED
        for rank, (wanted, distinct) in enumerate(sought):
            if wanted.strip() and (distinct or near) and any(wanted in one for one in held):
                # A result may be that of a search, so a call's own arguments come first.
                found.append((message.role == "tool", rank, NEVER if gap is None else gap, order))
    return _guess(turns[min(found)[-1]], "tool_call") if found else None


def _by_words(text: str, written_at: Sequence[datetime], turns: list[_Turn]) -> Guess | None:
    wanted = _stems(text)
    found = []
    for order, turn in enumerate(turns):
        gap = _gap(turn.message, written_at, before=SHORTLY)
        if turn.message.role != "person" or gap is None:
            continue
        shared = len(wanted & _stems(turn.message.text))
        if shared and (shared >= MIN_SHARED_WORDS * len(wanted) or shared >= 3 or gap <= STEP):
            found.append((-shared, gap, order))
    return _guess(turns[min(found)[-1]], "words") if found else None


def _by_time(written_at: Sequence[datetime], turns: list[_Turn]) -> Guess | None:
    for moment in sorted(written_at):
        # The last thing said before the write in each conversation, by the person if they spoke.
        active: dict[str, _Turn] = {}
        spoke: dict[str, _Turn] = {}
        for turn in turns:
            if turn.message.at and turn.message.at <= moment:
                if moment - turn.message.at <= JUST_ENDED:
                    active[turn.thread_id] = turn
                if turn.message.role == "person":
                    spoke[turn.thread_id] = turn
        ranked = sorted((moment - (turn.message.at or moment), thread_id) for thread_id, turn in active.items())
        # Between two conversations that were both going on, time alone cannot decide.
        if ranked and all(second[0] - first[0] > STEP for first, second in pairwise(ranked[:2])):
            thread_id = ranked[0][1]
            return _guess(spoke.get(thread_id, active[thread_id]), "timing")
    return None


def _turns(thread_id: str, transcript: Transcript) -> Iterator[_Turn]:
    yield from (_Turn(thread_id, message.number, message) for message in transcript.messages)
    dated = sorted((message.at, message.number) for message in transcript.messages if message.at)
    for _name, subgraph in transcript.subgraphs:
        for message in (message for part in subgraph.walk() for message in part.messages):
            earlier = bisect_right(dated, message.at, key=lambda held: held[0]) if message.at else 0
            if transcript.messages and (message.calls or message.role == "tool"):
                yield _Turn(thread_id, dated[earlier - 1][1] if earlier else len(transcript.messages), message)


def _gap(message: Message, written_at: Sequence[datetime], *, before: timedelta) -> timedelta | None:
    """How far the message is from the nearest write that it can have led to."""
    if message.at is None:
        return None
    # A person's message is saved before the agent acts on it, so only the clocks can disagree.
    after = SKEW if message.role == "person" else STEP
    gaps = (moment - message.at for moment in written_at)
    return min((abs(gap) for gap in gaps if -after <= gap <= before), default=None)


def _guess(turn: _Turn, basis: str) -> Guess:
    return Guess(turn.thread_id, turn.number, basis)


def _wordings(message: Message) -> Iterator[str]:
    yield message.text
    if (data := formats.from_json(message.text)) is not message.text:
        yield from mentions.texts_of(data)


def _arguments(message: Message) -> Iterator[str]:
    for call in message.calls:
        yield from mentions.texts_of(call.arguments)


def _squeezed(text: str) -> str:
    return "".join(search.fold(text).split())


def _plain(text: str) -> str:
    """With a space around each word, so that only whole words match."""
    return f" {' '.join(_WORD.findall(search.fold(text)))} "


def _stems(text: str) -> set[str]:
    words = (word for word in _WORD.findall(search.fold(text)) if not _FILLERS.fullmatch(word))
    return {word.removesuffix("s")[:STEM_LENGTH] for word in words if len(word) > 2 or word.isdigit()}
