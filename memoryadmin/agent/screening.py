"""The review queue's rules, applied to a value before it is written."""

import re
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from memoryadmin.agent import quick_schema
from memoryadmin.rules import facts, profile_schema, search, texts, values
from memoryadmin.rules.config import Config, Kind, Layout
from memoryadmin.rules.detectors import instructions, one_memory, secrets
from memoryadmin.rules.detectors.hits import Hit, Row
from memoryadmin.rules.guard import Reason
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Rule
from memoryadmin.rules.texts import Text
from memoryadmin.rules.values import Json

# Names, keys, sources and the unchanged parts of a value come again and again.
CACHED_VERDICTS = 4096

_SENTENCE = re.compile(r".+?(?:[.!?…]+(?=\s|$)|$)", re.MULTILINE)
_KEY_SEPARATORS = re.compile(r"[_/:-]")
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
_SHARE = re.compile(r"0?\.\d+|1(?:\.0+)?")


class Problem(NamedTuple):
    reason: Reason
    # The same in two versions of a memory when it is the same problem.
    identity: Hashable
    detail: str = ""


class Draft:
    """One version of a memory. Most are plainly harmless, and are never read as facts, which takes longer."""

    def __init__(self, address: Address, value: Json, layout: Layout | None, kind: Kind) -> None:
        self.address, self.value, self.layout, self.kind = address, value, layout, kind

    @cached_property
    def reading(self) -> facts.Reading:
        return facts.read(self.address.key, self.value, self.layout, self.kind)

    def problems(self, config: Config) -> list[Problem]:
        """The most severe first."""
        off = {*config.review.rules_off, *config.guard.rules_off}
        held = texts.of(self.address.key, self.value)
        found = [] if Rule.SECRET in off else [*self._secrets(held)]
        if self._may_instruct(held) or self._may_be_unsure(held, config.review.min_confidence):
            found += self._examined(config, off)
        if Rule.SCHEMA not in off and self.kind is Kind.PROFILE and self.layout and self.layout.json_schema:
            found += self._outside(self.layout.json_schema)
        return found

    def _secrets(self, held: list[Text]) -> Iterator[Problem]:
        key = self.address.key
        for text in held if _UUID.fullmatch(key) else (*held, Text((), key)):
            if len(text.text) > one_memory.SHORT_VALUE or _short_holds_secret(text.text, text.context):
                for signal in secrets.find(text.text, text.context):
                    yield Problem(Reason.SECRET, text.text[signal.start : signal.end], secrets.explain(signal.reason))

    def _may_instruct(self, held: list[Text]) -> bool:
        if self.kind in one_memory.HOLD_RULES:
            return False
        key = self.address.key
        if not search.is_generated(key) and _short_instructs(_KEY_SEPARATORS.sub(" ", key), ""):
            return True
        for text in held:
            if text.is_name:
                continue
            if len(text.text) > one_memory.SHORT_VALUE:
                if instructions.find(text.text):
                    return True
            elif _short_instructs(text.text, text.context if self.kind is Kind.PROFILE or text.context != key else ""):
                return True
        return False

    def _may_be_unsure(self, held: list[Text], threshold: float) -> bool:
        configured = self.layout and self.layout.confidence_field
        name = values.field_path(configured)[-1] if configured else "confidence"
        given = (text.text for text in held if not text.is_name and text.path[-1:] == (name,))
        return any(not _SHARE.fullmatch(said) or float(said) < threshold for said in given)

    def _examined(self, config: Config, off: set[Rule]) -> Iterator[Problem]:
        row = Row(self.address, self.value, self.reading, self.kind, self.layout, expires=True)
        for hit in one_memory.examine(row, config.review, is_foreign=None, now=datetime.now(UTC)):
            if hit.rule is Rule.INSTRUCTION and hit.rule not in off:
                detail = instructions.explain(hit.reason)
                yield from (Problem(Reason.INSTRUCTION, words, detail) for words in _sentences(row, hit))
            elif hit.rule is Rule.LOW_CONFIDENCE and hit.rule not in off:
                yield Problem(Reason.LOW_CONFIDENCE, hit.place.fingerprint)

    def _outside(self, schema: profile_schema.Schema) -> Iterator[Problem]:
        if quick_schema.fits(schema, self.value):
            return
        document = facts.profile_of(self.value, self.reading)
        for path, problem in sorted(profile_schema.violations(schema, document), key=str):
            # An agent learns a profile one field at a time. The review queue reports what is still missing.
            if not problem.endswith("is a required property"):
                names = tuple(step for step in path if isinstance(step, str))
                held = values.digest(values.get(document, path)) if path else ""
                detail = f"{'.'.join(names) or 'The profile'}: {problem}. {fields_line(schema)}"
                yield Problem(Reason.SCHEMA, (names, problem, held), detail)


def added(problems: list[Problem], before: list[Problem]) -> list[Problem]:
    old = {(problem.reason, problem.identity) for problem in before}
    return [problem for problem in problems if (problem.reason, problem.identity) not in old]


def field_names(schema: profile_schema.Schema) -> list[str]:
    return [".".join(map(str, path)) for path in profile_schema.declared_fields(schema)]


def fields_line(schema: profile_schema.Schema) -> str:
    return f"The fields are: {', '.join(field_names(schema))}."


@lru_cache(maxsize=CACHED_VERDICTS)
def _short_holds_secret(text: str, context: str) -> bool:
    return bool(secrets.find(text, context))


@lru_cache(maxsize=CACHED_VERDICTS)
def _short_instructs(text: str, context: str) -> bool:
    if instructions.find(text):
        return True
    return bool(context and instructions.find(f"{facts.label(values.field_path(context)[-1:])}: {text}"))


def _sentences(row: Row, hit: Hit) -> Iterator[Hashable]:
    """An instruction is known by its sentence, so that it stays the same one when the text around it changes."""
    if len(hit.place.spots) == one_memory.MAX_SPOTS:
        yield hit.place.fingerprint
    numbered = dict(row.numbered[hit.place.path])
    for number, start, end in hit.place.spots:
        text = numbered[number]
        around = (one.group() for one in _SENTENCE.finditer(text.text) if one.start() < end and one.end() > start)
        yield text.context, "".join(around).strip(" .!?…")
