"""The Russian catalog: merging it with the source, finding its faults and compiling it."""

import io
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from babel.messages import mofile, pofile
from babel.messages.catalog import Catalog, Message

from tools.extraction import Marked

# One text, or one for each plural form.
Translation = str | list[str]

PLURAL_FORMS = 3
# Babel would stamp every rewrite with the time, and every diff would show it.
STAMP = datetime(2026, 1, 1, tzinfo=UTC)
FORMAT = re.compile(r"%(?:\(\w+\)[sdr]|[sd%])")
MARKUP = re.compile(r"\{\w+\}|</?\w+[^<>]*>")


def read(po: bytes) -> Catalog:
    return pofile.read_po(io.BytesIO(po), abort_invalid=True)


def name(message: Message) -> str:
    """How a batch and a report call a message."""
    return name_of(message.context, _forms(message.id)[0])


def name_of(context: str | None, text: str) -> str:
    return f"{context}::{text}" if context else text


def messages(catalog: Catalog) -> dict[str, Message]:
    return {name(message): message for message in catalog if message.id}


def blank(message: Message) -> Translation:
    return [""] * PLURAL_FORMS if message.pluralizable else ""


def merged(old: Catalog, source: Iterable[Marked]) -> Catalog:
    """What the source marks, in order, with the old translations. Nothing is guessed from similar strings."""
    new = Catalog(
        locale="ru",
        project="memoryadmin",
        version="1",
        header_comment="# Russian. The glossary and the command that updates this file are in docs/translation.md.",
        msgid_bugs_address="-",
        last_translator="-",
        language_team="Russian",
        creation_date=STAMP,
        revision_date=STAMP,
        fuzzy=False,
    )
    for one in sorted(source, key=lambda one: (_forms(one.text)[0], one.context or "")):
        new.add(one.text, context=one.context)
    known = messages(old)
    for key, message in messages(new).items():
        before = known.get(key)
        # Babel takes “% of” for a placeholder.
        message.flags = {"python-format"} if FORMAT.search(_forms(message.id)[-1]) else set()
        if before and _forms(before.id) == _forms(message.id):
            message.string, message.user_comments = before.string, before.user_comments
            message.flags |= before.flags & {"fuzzy"}
        else:
            message.string = blank(message)
    return new


def fault(message: Message) -> str:
    english, russian = _forms(message.id), _forms(message.string)
    if not all(text.strip() for text in russian):
        return "untranslated"
    if message.fuzzy:
        return "fuzzy"
    if len(russian) != (PLURAL_FORMS if message.pluralizable else 1):
        return "wrong number of forms"
    # The form for 1 is also the form for 21, so each needs all that the English plural has.
    if any(_placeholders(text) != _placeholders(english[-1]) for text in russian):
        return "placeholders differ"
    if FORMAT.search(english[-1]) and any("%" in FORMAT.sub("", text) for text in russian):
        return "a % is not doubled"
    return ""


def problems(po: bytes, mo: bytes, source: Iterable[Marked]) -> Iterator[str]:
    stored = read(po)
    current = messages(merged(stored, source))
    yield from (f"{why}: {key}" for key, message in current.items() if (why := fault(message)))
    gone = [*(messages(stored).keys() - current.keys()), *map(name, stored.obsolete.values())]
    yield from (f"obsolete: {key}" for key in sorted(gone))
    if not mo or _content(mo) != _content(as_mo(stored)):
        yield "the compiled catalog is out of date"


def as_po(catalog: Catalog) -> bytes:
    file = io.BytesIO()
    pofile.write_po(file, catalog, width=0, no_location=True)
    return file.getvalue().rstrip() + b"\n"


def as_mo(catalog: Catalog) -> bytes:
    """A faulty translation is left out, so that the page shows English and does not fail."""
    sound = Catalog(locale="ru", creation_date=STAMP, revision_date=STAMP, fuzzy=False)
    for message in messages(catalog).values():
        if not fault(message):
            sound.add(message.id, message.string, context=message.context)
    file = io.BytesIO()
    mofile.write_mo(file, sound)
    return file.getvalue()


def _content(mo: bytes) -> list[object]:
    """Without the header, which names Babel's version."""
    return [(one.context, one.id, one.string) for one in mofile.read_mo(io.BytesIO(mo)) if one.id]


def _forms(text: str | Iterable[str] | None) -> list[str]:
    return [text or ""] if text is None or isinstance(text, str) else list(text)


def _placeholders(text: str) -> list[str]:
    return sorted([*FORMAT.findall(text), *MARKUP.findall(text)])
