"""Passwords that go with a user's name and have no cue of their own: "logs in as ann / Tadpole!88"."""

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets import links
from memoryadmin.rules.detectors.secrets.codes import COUNTS_SOMETHING
from memoryadmin.rules.detectors.secrets.links import Tie
from memoryadmin.rules.detectors.secrets.tokens import is_stand_in
from memoryadmin.rules.detectors.secrets.values import Look, Value, look_as_key, look_as_password
from memoryadmin.rules.detectors.secrets.words import MASK, whole

_NAME = r"[\w.@+-]{2,64}"
_NAME_IN_FRONT = lazy.regex(rf"{_NAME}+[:/](?!/)")
_NAME_BEFORE = lazy.regex(rf"{_NAME}(?:\s/|,|\sand|\sи)\s\Z")
_PASSWORD_FOLLOWS = (" /", ", ", " и ", " and ")
_BOTH_NAMED = lazy.regex(rf"{whole('login user(?:name)? логин*')}(?:\s?/\s?|\s(?:and|и)\s)\Z")
_BY_MEANS_OF = lazy.regex(whole("with using с ключ key") + r"""\s["'«]?\Z""")
_MIXED = lazy.regex(r"(?=.{0,40}[A-ZА-Я])(?=.{0,40}[a-zа-я]{3})(?=.{0,40}\d\d).{8}")
_DEFAULTS = ("admin", "root", "qwerty", "changeme", "1234", "12345", "123456", "12345678")
_LOCKS = ("locked", "protected", "encrypted", "opens", "unlock")
_LISTED = lazy.regex(r"(?:\s(?:к|от|для|for|to)(?:\s\w{1,15}){1,2})?:\s[a-z\d_.@-]{3,64},\s")
_SYMBOL = lazy.regex(r"[!#$%&*@]")


def after_login(tie: Tie, value: Value) -> Value | None:
    """A lone value near "signs in" is more often the user's name, so it needs what names lack."""
    second = _second_in(value) or (value if tie.between.endswith(" / ") else None)
    if is_stand_in((second or value).text):
        return second
    if _is_code(tie, value):
        return value
    if look_as_password((second or value).text) is not Look.SECRET and not (second and second.text in _DEFAULTS):
        return None
    if tie.troubled or links.SENTENCE_END.search(tie.between) or links.is_claimed(tie.passage, value.start, tie.cue):
        return None
    if second or is_unlike_a_name(value):
        return second or value
    mixed = _MIXED.match(value.text) or look_as_key(value.text, "key") is Look.SECRET
    locks = tie.passage.folded.startswith(_LOCKS, tie.cue.start) or tie.between.endswith((" ключ ", " key "))
    return value if ((mixed or locks) and _BY_MEANS_OF.search(tie.between)) or _LISTED.fullmatch(tie.between) else None


def _is_code(tie: Tie, value: Value) -> bool:
    """As in "unlocks the tablet with 4471"."""
    if not (value.text.isdigit() and 4 <= len(value.text) <= 8) or COUNTS_SOMETHING.match(
        tie.passage.folded, value.end
    ):
        return False
    opens_on = tie.between == " на " and tie.passage.folded.startswith(("открыва", "отпира"), tie.cue.start)
    by_means = tie.entered or opens_on or tie.between.endswith((" with ", " using "))
    return by_means and not (tie.troubled or tie.crosses_sentence or MASK.search(tie.between))


def is_unlike_a_name(value: Value) -> bool:
    return bool(_SYMBOL.search(value.text)) and not value.text.startswith(("@", "#", "$"))


def names_both(tie: Tie) -> bool:
    """As "login/password" does."""
    return bool(_BOTH_NAMED.search(tie.passage.before(tie.cue.start, 16)))


def second_of_pair(tie: Tie, value: Value) -> Value | None:
    second = _second_in(value) or (value if _NAME_BEFORE.search(tie.between) else None)
    return second if second and look_as_password(second.text) >= Look.ODD else None


def is_first_of_pair(tie: Tie, value: Value) -> bool:
    return tie.passage.folded.startswith(_PASSWORD_FOLLOWS, value.end)


def _second_in(value: Value) -> Value | None:
    name = _NAME_IN_FRONT.match(value.text)
    return Value(value.start + name.end(), value.end, value.text[name.end() :]) if name else None
