"""Finding the strings that are marked for translation, without the gettext programs."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.utils.translation.template import templatize

KEYWORDS = DEFAULT_KEYWORDS | {
    "gettext_noop": None,
    **{f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")},
}


@dataclass(frozen=True)
class Marked:
    context: str | None
    # With a plural, its two English forms.
    text: str | tuple[str, str]
    place: str


def marked(package: Path) -> Iterator[Marked]:
    for path in sorted(package.rglob("*")):
        if path.suffix not in (".py", ".html", ".txt"):
            continue
        source = path.read_text(encoding="utf-8")
        if path.suffix != ".py":
            # Python's tokenizer would reject the markup's indentation.
            source = re.sub(r"(?m)^[ \t]+", "", templatize(source))
        elif "gettext" not in source:
            continue
        for line, text, _comments, context in extract("python", io.BytesIO(source.encode()), KEYWORDS):
            yield Marked(context, text, f"{path.relative_to(package)}:{line}")
