"""Finding cards, document numbers, passwords, codes and keys in Russian and English text."""

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors.secrets import cued_numbers, cues, numbers, passwords, tokens
from memoryadmin.rules.detectors.secrets.glance import glance
from memoryadmin.rules.detectors.signals import Signal

_SILENT_FIELDS = ("", *cues.HARMLESS)


def find(text: str, field: str = "") -> list[Signal]:
    """The secret values in a text, in order and apart. `field` is the path or key that holds the text."""
    may_hold_cue, may_hold_number, may_hold_token = glance(text)
    field_kind = cues.kind_of_field(field) if field else ""
    may_hold_cue = may_hold_cue or field_kind not in _SILENT_FIELDS
    if not (may_hold_cue or may_hold_number or may_hold_token):
        return []
    passage = cues.Passage(text, field_kind)
    found = list(tokens.find(text)) if may_hold_token else []
    if may_hold_number:
        found += numbers.find(passage)
    if may_hold_cue or may_hold_number:
        found += cued_numbers.find(passage)
    if may_hold_cue:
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
