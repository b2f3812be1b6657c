"""Translation for the layers that must not import Django, which plugs its own in at start-up."""

import re
from collections.abc import Callable, Iterable
from functools import cache

_translate: Callable[[str], str] = str


def use(translate: Callable[[str], str]) -> None:
    global _translate
    _translate = translate


def gettext(message: str) -> str:
    return _translate(message)


def gettext_noop(message: str) -> str:
    """Puts it in the catalog, and leaves it in English."""
    return message


def retold(text: str, wordings: Iterable[str]) -> str:
    """Translates finished English text by the first wording that could have made it. Other text stays as it is."""
    for wording in wordings:
        if found := _pattern(wording).fullmatch(text):
            return gettext(wording).replace(")d", ")s") % found.groupdict()
    return text


@cache
def _pattern(wording: str) -> re.Pattern[str]:
    def group(placeholder: re.Match[str]) -> str:
        return f"(?P<{placeholder[1]}>{'[0-9]+' if placeholder[2] == 'd' else '.+'})"

    return re.compile(re.sub(r"%\\\((\w+)\\\)([ds])", group, re.escape(wording)), re.DOTALL)
