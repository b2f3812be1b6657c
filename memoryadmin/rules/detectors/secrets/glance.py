"""A first look at a text, cheap enough for every string of every memory. Most go no further."""

import re
from itertools import groupby

from memoryadmin.rules.detectors.secrets.words import fold
from memoryadmin.rules.letters import encoded, table

# Every cue for a value with no telling shape of its own has a word that starts with one of these…
_STARTS = """
    pas pgp pw psw psk p+w parol pin mpin puk cv csc otp totp secur phrase mnemonic seed cred login logon logs logg
    log+in log+on signs signed signin sign+in get+in gets+in bearer auth combo combin cookie unlock sms texted 2fa
    mfa wifi wi+fi the+back on+back from+back travel+doc cid verif back+of text+mess locked protected encrypted opens
    парол парл порол праол паорл прол пас пин код шифр ключ токен секрет фраз контрольн логин учетк учетн креды доступ
    загран цифр цвв свв вход заход вайфа вай+фа авториз смс аутент апи запарол банк+присл
    disarm mother text+from appid app+id девичь проверочн цвц сививи пук сзади оборот обратн зайти войти
    разблокир открывает отпирает госуслуги+присл memorable challenge recovery
    lock padlock safe замок велозамок сейф домофон digit+n admin+acc root+acc kodov
"""
# …or holds one of these, as `apikey` does.
_INSIDE = re.compile(rb"key|token|secret|code|word")
_SHORTEST_TOKEN = b"x" * 16
_FEWEST_DIGITS = 9


def _word_starts(starts: list[str]) -> re.Pattern[bytes]:
    """Grouped by first letter, so that a word is compared with few of them."""
    groups = groupby(sorted(starts), key=lambda start: start[0])
    choices = "|".join(f"{letter}(?:{'|'.join(start[1:] for start in group)})" for letter, group in groups)
    return re.compile(encoded(f" (?:{choices})".replace("+", " ")))


_WORDS = table(lambda character: fold(character) if character.isalnum() else " ")
_CASES = table(lambda character: "a" if "a" <= character <= "z" else "A" if "A" <= character <= "Z" else " ")
_ASCII = table(lambda character: "x" if "!" <= character <= "~" else " ")
_ALL_BUT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_CUE_START = _word_starts(_STARTS.split())


def glance(text: str) -> tuple[bool, bool, bool]:
    """Whether the text may hold a cue, a long number and a token."""
    data = encoded(text)
    words = b" " + data.translate(_WORDS)
    return (
        bool(_CUE_START.search(words) or _INSIDE.search(words)) or b"aAa" in data.translate(_CASES),
        len(data.translate(None, _ALL_BUT_DIGITS)) >= _FEWEST_DIGITS,
        _SHORTEST_TOKEN in data.translate(_ASCII) or " -" in text or "--" in text or "://" in text,
    )
