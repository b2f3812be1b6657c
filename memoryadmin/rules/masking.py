"""Keeping secrets off the screen, putting them back into what was typed, and redacting them for good."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

import simplejson

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import lazy, texts, values
from memoryadmin.rules.detectors import secrets
from memoryadmin.rules.detectors.signals import Signal, Span
from memoryadmin.rules.facts import Detail, Fact, Reading
from memoryadmin.rules.texts import Text
from memoryadmin.rules.values import Json

MASK = "••••••"
PLACEHOLDER = "[redacted]"
# A shorter secret, such as a CVV, turns up elsewhere by chance.
DISTINCT_LENGTH = 6
UNMISTAKABLE_LENGTH = 8
# Past this many in one memory, the rest are masked where the detector finds them, and not wherever they recur.
MAX_LITERALS = 200
# Texts this short, such as field names and sources, recur from memory to memory.
RECURRING_LENGTH = 19

_ANY_MASK = re.compile(r"•{3}(?:\d{1,6})?•{3}")
_REMNANT = re.compile(r"•{2,}|•\d+•")


def secrets_in(text: Text) -> Sequence[Signal]:
    _path, said, context, _is_name = text
    if len(said) > RECURRING_LENGTH:
        return () if text.is_inert else secrets.find(said, context)
    if not context:
        return _in_name(said)
    return _in_short_text(said, context) if len(context) <= lazy.LONGEST_WORD else secrets.find(said, context)


def secret_spans(text: Text) -> list[Span]:
    return [(signal.start, signal.end) for signal in secrets_in(text)]


def overwrite(text: str, spans: Iterable[Span], cover: Callable[[str], str]) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= position:
            pieces += [text[position:start], cover(text[start:end])]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def masked(text: str) -> str:
    """For a text that stands alone, such as a key, a source or what staff typed."""
    spans = secret_spans(Text((), text))
    return overwrite(text, spans, lambda secret: MASK) if spans else text


def count_masks(text: str) -> int:
    return len(_ANY_MASK.findall(text))


class Masker:
    """The secrets of one memory. Each is hidden wherever in that memory it recurs, with or without a cue."""

    def __init__(self, found: Iterable[str] = ()) -> None:
        self._numbers = {secret: number for number, secret in enumerate(dict.fromkeys(found), 1)} if found else {}

    @classmethod
    def of(cls, key: str, *versions: Json) -> Self:
        held: list[Text] = []
        for value in versions:
            if value is not values.MISSING:
                held += texts.of(key, value)
        return cls.among([*held, Text((), key)])

    @classmethod
    def among(cls, held: Iterable[Text]) -> Self:
        return cls([text.text[start:end] for text in held for start, end, _reason in secrets_in(text)])

    def __bool__(self) -> bool:
        return bool(self._numbers)

    @property
    def secrets(self) -> list[str]:
        return list(self._numbers)

    @lazy.attribute
    def distinct(self) -> "Masker":
        """Without those that turn up by chance."""
        return Masker(secret for secret in self._numbers if len(secret) >= DISTINCT_LENGTH)

    @lazy.attribute
    def unmistakable(self) -> "Masker":
        """Those that are the secret in whatever memory they stand. A word or a short number may not be."""
        return Masker(
            one for one in self._numbers if len(one) >= UNMISTAKABLE_LENGTH and not one.replace(" ", "").isalpha()
        )

    def regrouped(self, text: str) -> list[Span]:
        """Where one of the long numbers stands, however it is grouped."""
        return [match.span() for match in self._long_numbers.finditer(text)]

    def spans(self, text: str) -> list[Span]:
        if not self._numbers:
            return []
        if text in self._numbers:
            return [(0, len(text))]
        found = [match.span() for match in self._literals.finditer(text)]
        return found + secret_spans(Text((), text)) if len(self._numbers) > MAX_LITERALS else found

    def text(self, text: str, *, numbered: bool = False) -> str:
        """With `numbered`, different secrets get different masks, which `unmask` can tell apart."""
        return overwrite(text, self.spans(text), self._mask if numbered else lambda secret: MASK)

    def excerpt(self, text: str, start: int, end: int) -> str:
        """Secrets are looked for before cutting, since half of one is no longer recognised."""
        spans = [(max(a, start) - start, min(b, end) - start) for a, b in self.spans(text) if a < end and b > start]
        return overwrite(text[start:end], spans, lambda secret: MASK)

    def value(self, value: Json, *, numbered: bool = False) -> Json:
        if not self._numbers or value is values.MISSING:
            return value
        return texts.replaced(value, {text: self.text(text.text, numbered=numbered) for text in texts.of("", value)})

    def json(self, value: Json) -> str:
        """For a form. A masked number stays unquoted, so that it comes back as a number."""
        shown = self.value(value, numbered=True)
        for path, leaf in values.leaves(value) if self._numbers else ():
            if values.is_number(leaf) and isinstance(mask := values.get(shown, path), str):
                shown = values.put(shown, path, simplejson.RawJSON(mask))
        return values.dumps(shown, indent=2)

    def reading(self, reading: Reading) -> Reading:
        """The same facts, with the same values and fingerprints, in words that are safe to show."""
        if not self._numbers:
            return reading
        origin = replace(reading.provenance, source=self.distinct.text(masked(reading.provenance.source)))
        facts = tuple(map(self._fact, reading.facts))
        return replace(reading, facts=facts, provenance=origin, details=self._details(reading.details))

    def unmask(self, typed: str, *, original: str, in_json: bool = False) -> str:
        """A mask that was left whole becomes its secret again. What remains of a damaged one is refused."""
        if not self._numbers:
            return typed
        by_mask = {self._mask(secret): values.dumps(secret)[1:-1] if in_json else secret for secret in self._numbers}
        restored = _ANY_MASK.sub(lambda match: by_mask.get(match.group(), match.group()), typed)
        if len(_REMNANT.findall(restored)) > len(_REMNANT.findall(original)) or (
            restored != typed and re.search(r"•", restored) and "•" not in original
        ):
            raise InvalidInput(_("Part of a mask is left in the text. Keep the dots whole, or remove all of them."))
        return restored

    def redacted(self, text: Text, *, elsewhere: bool = False) -> str:
        """Stricter than masking, since it cannot be taken back: a short secret goes only where it is one."""
        found = [span for span in secret_spans(text) if text.text[slice(*span)] in self._numbers]
        recurring = (self.unmistakable if elsewhere else self.distinct).spans(text.text)
        ours = [span for span in recurring if text.text[slice(*span)] in self._numbers]
        return overwrite(text.text, found + ours + self.regrouped(text.text), lambda secret: PLACEHOLDER)

    def redacted_value(self, key: str, value: Json, *, elsewhere: bool = False) -> Json:
        return texts.replaced(value, {text: self.redacted(text, elsewhere=elsewhere) for text in texts.of(key, value)})

    @lazy.attribute
    def _long_numbers(self) -> re.Pattern[str]:
        bare = (re.sub(r"[\s.-]", "", secret) for secret in self.secrets[:MAX_LITERALS])
        numbers = [
            r"[\s.-]?".join(digits) for digits in bare if digits.isdigit() and len(digits) >= UNMISTAKABLE_LENGTH
        ]
        return re.compile(rf"(?<!\d)(?:{'|'.join(numbers) or '(?!)'})(?!\d)")

    @lazy.attribute
    def _literals(self) -> re.Pattern[str]:
        longest_first = sorted(self.secrets[:MAX_LITERALS], key=len, reverse=True)
        return re.compile("|".join(map(_standing_alone, longest_first)))

    def _mask(self, secret: str) -> str:
        if len(self._numbers) == 1:
            return MASK
        return f"•••{self._numbers.get(secret, 0)}•••"

    def _fact(self, fact: Fact) -> Fact:
        origin = replace(fact.provenance, source=self.distinct.text(masked(fact.provenance.source)))
        words = {"text": self.text(fact.text), "title": self.label(fact.label) if fact.field else ""}
        return replace(fact, provenance=origin, details=self._details(fact.details), **words)  # type: ignore[arg-type]

    def _details(self, details: Iterable[Detail]) -> tuple[Detail, ...]:
        return tuple((self.label(name), self.text(text)) for name, text in details)

    def label(self, label: str) -> str:
        """A label is a field's name in another case and spacing, so a secret in it is no longer found literally."""
        folded = label.lower()
        named = any(
            secret.lower().replace("_", " ") in folded
            for secret in self.secrets[:MAX_LITERALS]
            if len(secret) >= DISTINCT_LENGTH and not secret.isalpha()
        )
        return MASK if named else label


NOTHING = Masker()


@lazy.per_word(4096)
def _in_name(text: str) -> tuple[Signal, ...]:
    return tuple(secrets.find(text))


@lru_cache(maxsize=4096)
def _in_short_text(text: str, context: str) -> tuple[Signal, ...]:
    return tuple(secrets.find(text, context))


def _standing_alone(secret: str) -> str:
    """A short secret is not looked for inside a longer number or word."""
    if len(secret) >= 2 * DISTINCT_LENGTH:
        return re.escape(secret)
    before, after = (
        r"\d" if end.isdigit() else r"[^\W\d_]" if end.isalpha() else "(?!)" for end in (secret[0], secret[-1])
    )
    return f"(?<!{before}){re.escape(secret)}(?!{after})"
