"""Russian and English at one byte a letter. Translating and splitting bytes is several times faster than matching."""

import codecs
import re
from collections.abc import Callable

_ENCODING = "cp1251"
_encode, _decode = codecs.getencoder(_ENCODING), codecs.getdecoder(_ENCODING)
_WORD = re.compile(r"[^\W_]+")


def encoded(text: str) -> bytes:
    """Any other character becomes a question mark."""
    return text.encode() if text.isascii() else _encode(text, "replace")[0]


def table(replace: Callable[[str], str]) -> bytes:
    """For `bytes.translate`."""
    return encoded("".join(map(replace, _decode(bytes(range(256)), "replace")[0])))


_WORDS = table(lambda character: character if _WORD.match(character) else " ")


def words_of(text: str) -> str:
    """Its letters and digits in any script, with one space for whatever parts them."""
    try:
        data = text.encode() if text.isascii() else _encode(text)[0]
    except UnicodeEncodeError:
        return " ".join(_WORD.findall(text))
    return _decode(b" ".join(data.translate(_WORDS).split()))[0]
