"""Small helpers for word lists, and the marks that stand where a secret was."""

import re

LETTER = r"[^\W\d_]"
MASK = re.compile(r"\[(?:redacted|erased|hidden|removed|скрыто|удалено)\]|•{2}|\*{3}|(?<![^\W\d_])[xх]{4}", re.I)
_DIGITS = re.compile(r"[0-9]++")


def digits_of(text: str) -> str:
    return "".join(_DIGITS.findall(text))


def fold(text: str) -> str:
    """Lower case with every offset kept. Only the dotted capital I grows when lowered."""
    return text.replace("İ", "i").lower().replace("ё", "е")


def any_of(words: str) -> str:
    """An expression for any of these words. `*` is any short ending, and `+` a gap between two words."""
    choices = "|".join(words.split())
    return "(?:" + choices.replace("*", "[a-zа-я]{0,8}").replace("+", r"(?:[\s_-]{1,2}|\.)?") + ")"


def whole(words: str) -> str:
    return rf"(?<!{LETTER}){any_of(words)}(?!{LETTER})"
