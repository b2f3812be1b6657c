"""Finding cards, document numbers, passwords, codes and keys in Russian and English text."""

import re

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors.secrets import cued_numbers, cues, numbers, passwords, tokens
from memoryadmin.rules.detectors.secrets.words import fold
from memoryadmin.rules.detectors.signals import Signal

_THREE_DIGITS = re.compile(r"[0-9][ -]?[0-9][ -]?[0-9]")
_NINE_DIGITS = re.compile(r"[0-9](?:[^0-9]{0,10}+[0-9]){8}")
_SHORTEST_TOKEN = 16


def find(text: str, field: str = "") -> list[Signal]:
    """The secret values in a text, in order and apart. `field` is the path or key that holds the text."""
    folded, field_kind = fold(text), cues.kind_of_field(field)
    has_cue = field_kind not in ("", *cues.HARMLESS) or cues.STEMS.search(folded)
    has_long_number = _NINE_DIGITS.search(text)
    has_long_word = max(map(len, text.split()), default=0) >= _SHORTEST_TOKEN or " -" in text
    if not (has_cue or has_long_number or has_long_word):
        return []
    passage = cues.Passage(text, folded, field_kind)
    found = list(tokens.find(text)) if has_long_word else []
    if has_long_number:
        found += numbers.find(passage)
    if has_long_number or (has_cue and _THREE_DIGITS.search(text)):
        found += cued_numbers.find(passage)
    if has_cue:
        found += passwords.find(passage)
    return _merged(found)


def explain(reason: str) -> str:
    return {
        "card": _("This looks like a payment card number."),
        "cvv": _("This looks like the security code of a payment card."),
        "iban": _("This looks like a bank account number (IBAN)."),
        "passport": _("This looks like a passport number."),
        "snils": _("This looks like a Russian personal insurance number (SNILS)."),
        "inn": _("This looks like a person's Russian tax number (INN)."),
        "ssn": _("This looks like a US Social Security number."),
        "password": _("This looks like a password or a code word."),
        "pin": _("This looks like a PIN or the code to a lock."),
        "code": _("This looks like a one-time code for signing in or confirming something."),
        "token": _("This looks like a key that gives access to an account or a service."),
        "private_key": _("This looks like a private encryption key."),
    }.get(reason) or _("This looks like a secret.")


def _merged(signals: list[Signal]) -> list[Signal]:
    """Overlapping finds become one, so that no part of either stays unmasked."""
    merged: list[Signal] = []
    for signal in sorted(signals, key=lambda signal: (signal.start, -signal.end)):
        if merged and signal.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, signal.end))
        else:
            merged.append(signal)
    return merged
