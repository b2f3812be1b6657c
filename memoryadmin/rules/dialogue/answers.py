"""Secrets that only the question before them gives away: "What is your PIN?", "4821"."""

import re
from collections.abc import Iterable, Iterator

from memoryadmin.rules import mentions
from memoryadmin.rules.detectors.secrets import cues, plain_words, words
from memoryadmin.rules.dialogue.parts import Message

NUMBER_KINDS = frozenset({"pin", "cvv", "code", "bare_code", "passport", "snils", "inn", "ssn"})
WORD_KINDS = frozenset({"password", "phrase", "token"})
# A longer reply says what it holds, and is left to the detectors. A recovery phrase has 24 words.
MAX_WORDS = 24
MAX_QUESTION_LENGTH = 2000

_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_REQUEST = re.compile(
    words.whole("""
        what(?:['’]s)? which enter type tell give provide send share confirm read repeat say need have
        назов* назват* введ* ввест* укаж* указат* сообщ* пришл* присла* напиш*
        продикт* подтверд* скаж* подскаж* как[оа]* нуж*
    """)
)
_WARNING = re.compile(words.whole("never not don['’]t никогда никому"))
_AGAIN = re.compile(words.whole("again wrong incorrect match еще+раз снова повтор* неверн* неправильн* не+подход*"))
_COURTESY = re.compile(
    words.any_of("""
        thanks? sure yeah yep nope sorry hello hi hey bye wait sec second moment hmm? it['’]s i['’]m here['’]s think try
        remember idea спасибо конечно хорошо ладно ок привет секунд* минут* сейчас вот кажется помню знаю
    """)
)
_NUMBER = re.compile(r"(?<![\w#№$€£])(?:[A-Za-z]{1,3}-?)?\d(?:[ -]?\d){2,}(?!\w)")
_UNLIKE_A_WORD = re.compile(r"\d|[^\w'’-]|_|[a-z][A-Z]")


def secrets_among(messages: Iterable[Message]) -> Iterator[str]:
    asked: set[str] = set()
    for message in messages:
        if message.role == "agent":
            # An agent that waits on an interrupt asks through a tool, whose result is then the answer.
            spoken = [message.text, *(text for call in message.calls for text in mentions.texts_of(call.arguments))]
            question = "\n".join(spoken)[-MAX_QUESTION_LENGTH:]
            if not message.calls or "?" in question or message.text:
                asked = _asked_for(question) or (asked if _AGAIN.search(words.fold(question)) else set())
        elif asked and message.role == "person":
            yield from _given(message.text, asked)
        elif asked and message.role == "tool":
            whole = message.text.strip()
            if whole in _given(whole, asked) and _UNLIKE_A_WORD.search(whole.replace(" ", "")):
                yield whole


def _asked_for(question: str) -> set[str]:
    kinds = set()
    for sentence in _SENTENCE.findall(question):
        passage = cues.Passage(sentence, "")
        found = {cue.kind for cue in passage.cues} & (NUMBER_KINDS | WORD_KINDS)
        asks = sentence.endswith("?") or (_REQUEST.search(passage.folded) and not _WARNING.search(passage.folded))
        if found and (asks or sentence.rstrip().endswith(":")):
            kinds |= found
    return kinds


def _given(reply: str, asked: set[str]) -> Iterator[str]:
    tokens = reply.split(maxsplit=MAX_WORDS)
    if len(tokens) > MAX_WORDS:
        return
    if asked & NUMBER_KINDS:
        for number in _NUMBER.findall(reply):
            yield from (number, re.sub("[ -]", "", number))
    if asked & WORD_KINDS:
        bare = [word for token in tokens if (word := token.strip("\"'«»“”().,:;?"))]
        left = [word for word in bare if not _is_ordinary(word)]
        if odd := [word for word in left if len(word) > 3 and _UNLIKE_A_WORD.search(word.rstrip("!"))]:
            yield from odd
        elif len(left) == 1 and len(bare) <= 4 and len(left[0]) > 2 and left[0] == bare[-1] and "?" not in reply:
            yield left[0]
        elif len(left) > 1 and not any(plain_words.is_grammar(words.fold(word)) for word in bare):
            yield reply.strip().rstrip(".")


def _is_ordinary(word: str) -> bool:
    folded = words.fold(word).rstrip("!")
    return plain_words.is_remark(folded) or bool(_COURTESY.fullmatch(folded))
