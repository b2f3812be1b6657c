"""Text files in the encodings that Windows, Excel and editors save them in."""

import codecs
import re

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def decode(data: bytes) -> str:
    """The text, with plain line feeds."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = "\x00"
    if "\x00" in text:
        raise InvalidInput(_("This is not a text file, or its encoding is unknown. Save it as UTF-8."))
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _encoding(data: bytes) -> str:
    if marked := next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None):
        return marked
    if b"\x00" in data:
        # Latin and Cyrillic letters have 0 or 4 as their high byte. One stray NUL does not make a file UTF-16.
        for encoding, high in (("utf-16-le", data[1::2]), ("utf-16-be", data[::2])):
            if 2 * (high.count(0) + high.count(4)) > len(high):
                return encoding
    try:
        data.decode()
    except UnicodeDecodeError:
        # Russian words are whole runs of high bytes; a Western accent stands among ASCII letters.
        mixed = len(re.findall(rb"[A-Za-z][\xc0-\xff]|[\xc0-\xff][A-Za-z]", data))
        return "cp1252" if mixed > len(re.findall(rb"[\xc0-\xff]{2}", data)) else "cp1251"
    return "utf-8"
