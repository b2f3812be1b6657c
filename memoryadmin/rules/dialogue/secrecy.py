"""Masking a conversation. A secret that is recognised once is hidden wherever it recurs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from memoryadmin.rules import masking, mentions, texts
from memoryadmin.rules.dialogue import answers, formats
from memoryadmin.rules.dialogue.parts import Message, ToolCall, Transcript
from memoryadmin.rules.texts import Text


def masked(transcript: Transcript, known: Iterable[str] = ()) -> Transcript:
    """`known` are secrets found elsewhere, such as in the person's memories."""
    parts = list(transcript.walk())
    held = dict.fromkeys(text._replace(path=()) for part in parts for text in _texts(part))
    answered = (secret for part in parts for secret in answers.secrets_among(part.messages))
    found = [*known, *masking.Masker.among(held).secrets, *answered]
    secrets = list(dict.fromkeys(filter(str.strip, found)))
    if not secrets:
        return transcript
    size = masking.MAX_LITERALS
    maskers = [masking.Masker(secrets[start : start + size]) for start in range(0, len(secrets), size)]

    @cache
    def hide(text: str) -> str:
        spans = [span for masker in maskers for span in masker.spans(text)]
        return masking.overwrite(text, spans, lambda secret: masking.MASK)

    return _rewritten(transcript, hide)


def _texts(transcript: Transcript) -> Iterator[Text]:
    for message in transcript.messages:
        yield Text((), message.text)
        yield Text((), message.name)
        if (data := formats.from_json(message.text)) is not message.text:
            yield from texts.of("", data)
        for call in message.calls:
            yield from texts.of(texts.bare_name(call.name), call.arguments)
    yield from texts.of("", [transcript.state, *transcript.interrupts])


def _rewritten(transcript: Transcript, hide: Callable[[str], str]) -> Transcript:
    def message(shown: Message) -> Message:
        calls = tuple(ToolCall(hide(call.name), mentions.rewrite(call.arguments, hide)) for call in shown.calls)
        return replace(shown, text=hide(shown.text), name=hide(shown.name), calls=calls)

    return Transcript(
        messages=tuple(map(message, transcript.messages)),
        state=mentions.rewrite(transcript.state, hide),
        unreadable=tuple((hide(channel), encoding) for channel, encoding in transcript.unreadable),
        interrupts=tuple(mentions.rewrite(one, hide) for one in transcript.interrupts),
        subgraphs=tuple((hide(name), _rewritten(inner, hide)) for name, inner in transcript.subgraphs),
    )
