"""Passwords, code words and keys that stand near a cue or fill a field named for them."""

from collections.abc import Iterator

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets import links, logins, worded
from memoryadmin.rules.detectors.secrets.codes import YEAR
from memoryadmin.rules.detectors.secrets.cues import NEAR_PASSWORD, Cue, Passage
from memoryadmin.rules.detectors.secrets.links import Tie
from memoryadmin.rules.detectors.secrets.tokens import is_stand_in
from memoryadmin.rules.detectors.secrets.values import (
    Look,
    Value,
    is_unmistakable,
    is_word_and_number,
    look_as_key,
    look_as_password,
    values_in,
)
from memoryadmin.rules.detectors.secrets.words import MASK, any_of, whole
from memoryadmin.rules.detectors.signals import Signal

_KEYS = ("token", "secret", "key")
_WORDED = ("password", "phrase")
_KINDS = (*_KEYS, *_WORDED, "pass", "login")

_REST_OF_NAME = lazy.regex(r"""_\w{1,30}+(?=["']?\s?[:=])""")
# What comes before the name of a user, a network or a service.
_OWNER = lazy.regex(
    whole("""
        for on in at of with via using user(?:name)? login account network ssid server host router
        от для в во к у через логин* пользовател* аккаунт* сет[иь] сервер* роутер*
    """)
    + r"""(?:\s(?:the|his|her|my))?\s["'«]?\Z|(?<!\n)(?<!\?\s)"""
    + whole("user(?:name)? login ssid host network логин сеть")
    + r"""["']?(?:\s?[:=—]|\sis)\s?["'«]?\Z"""
)
_LINK_FOLLOWS = lazy.regex(rf"""["'»”]?(?:\s{any_of("is was — – - /")}\s|\s?[:=]\s?\S)""")
_IN_REMARK = lazy.regex(r"[^()\n]{1,50}\)(?:\s(?:is|was|[—–-])\s|:)")
_FOR_A_THING = lazy.regex(r"\s(?:от|для|к)(?:\s[а-я]{3,15}){1,2}\s")
_FAMOUS = ("password", "secret", "пароль", "секрет")
_MAY_PRECEDE = lazy.regex(r"""[\d!@#$%&*_"'»”`-]|\s(?:as|как|качестве)\s""")
_OFFERS = lazy.regex(whole("uses? used try tried enters? types? it['’]s это ввод* введи* ввел* использу*") + r"\s\Z")
# The words are a security question: "city of birth, answer Tulsa".
_ANSWER_FOLLOWS = lazy.regex(rf"[^,;.\n]{{1,60}}[,;.]\s(?:the\s)?{whole('answer ответ')}")
_MODEL_NUMBER = lazy.regex(r"[A-Z-]{1,6}\d[A-Z\d-]*+")


def find(passage: Passage) -> Iterator[Signal]:
    if passage.field_kind in _KINDS:
        yield from _signals(_in_field(passage, passage.field_kind), passage.field_kind)
    elif passage.field_kind == NEAR_PASSWORD:
        yield from _signals(
            [value for value in _in_field(passage, "password") if _look(value, "password") is Look.SECRET], "password"
        )
    for cue in passage.cues:
        if cue.kind in _KINDS and not _is_inside_word(passage, cue):
            yield from _signals(list(_after(passage, cue)) or list(_before(passage, cue)), cue.kind)


def _signals(values: list[Value], kind: str) -> Iterator[Signal]:
    """A stand-in is taken like any value, so that the search stops at it, and dropped only here."""
    reason = "token" if kind in _KEYS else "password"
    return (Signal(value.start, value.end, reason) for value in values if not is_stand_in(value.text))


def _look(value: Value, kind: str) -> Look:
    return look_as_key(value.text, kind) if kind in _KEYS else look_as_password(value.text)


def _is_inside_word(passage: Passage, cue: Cue) -> bool:
    """As in `1Password`, `Pass123` or the `user:password@host` of a manual."""
    before, after = passage.before(cue.start, 1), passage.text[cue.end : cue.end + 1]
    return before.isdigit() or after.isdigit() or (before, after) == (":", "@")


def _in_field(passage: Passage, kind: str) -> list[Value]:
    text = passage.text.strip()
    start = len(passage.text) - len(passage.text.lstrip())
    value = Value(start, start + len(text), text)
    if kind != "login" and len(text.split(maxsplit=1)) == 1:
        # Under these names a key need not look random.
        if (kind == "token" and len(text) >= 16) or (kind == "secret" and not (text.isalpha() or text.isdigit())):
            kind = "password"
        least = Look.SECRET if kind == "key" else Look.WORD
        return [value] if _look(value, kind) >= least else []
    if text and kind in _WORDED and worded.fills_field(text, kind):
        return [value]
    return list(_after(passage, Cue(0, 0, kind)))


def _after(passage: Passage, cue: Cue) -> Iterator[Value]:
    if _is_only_repeated(passage, cue):
        return
    if rest := _REST_OF_NAME.match(passage.folded, cue.end):
        cue = cue._replace(end=rest.end())
    # A value may itself begin with a cue or hold a few, as `Password-pass-1` does.
    limit = min(cue.end + links.REACH, passage.repeated_at(cue) + 1)
    values = values_in(passage.text, cue.end, limit, passage.repeated_at(cue, times=4))
    previous = next(filter(None, (_accepted(Tie(passage, cue, value.start), value) for value in values)), None)
    if previous is None:
        return
    yield previous
    for value in values:
        between = passage.folded[previous.end : value.start]
        if len(between) > 12:
            return
        if _look(value, cue.kind) is Look.SECRET:
            labelled = passage.folded[cue.start : cue.end].endswith(("пароли", "passwords")) and between[:1] in ",;"
            listed = between.strip(" ,;") and links.NEXT_VALUE.match(between)
            assigns = "=" in value.text.rstrip("=")
            if assigns or not (labelled or listed):
                return
            yield (previous := value)


def _is_only_repeated(passage: Passage, cue: Cue) -> bool:
    """The same word follows twice more, which leaves no room for a value."""
    return cue.end > 0 and passage.folded.startswith(f" {passage.folded[cue.start : cue.end]}" * 2 + " ", cue.end)


def _before(passage: Passage, cue: Cue) -> Iterator[Value]:
    # What stands before an earlier cue of the same kind was read for that one.
    earlier = (other.start for other in passage.cues_before(cue.start, links.REACH) if other.kind == cue.kind)
    start = next(earlier, max(cue.start - links.REACH, 0))
    if cue.kind == "pass" or not _MAY_PRECEDE.search(passage.text, start, cue.start):
        return
    for value in values_in(passage.text, start, cue.start, cue.start):
        if cue.kind in _WORDED and worded.is_used_as(passage, value, cue):
            least = Look.WORD
        elif cue.kind != "login" and links.NAMED_AFTER.match(passage.folded, value.end, cue.start):
            least = Look.WORD if value.quoted else Look.ODD
        elif cue.kind not in _KEYS and (_is_offered(passage, value, cue) or _stands_out(passage, value, cue)):
            least = Look.SECRET
        else:
            continue
        owned = _OWNER.search(passage.before(value.start, 20)) and not links.is_used_for(
            passage, value.start, value.end, cue
        )
        if _look(value, cue.kind) >= least and not (owned or links.is_claimed(passage, value.start)):
            yield value


def _is_offered(passage: Passage, value: Value, cue: Cue) -> bool:
    """As in "use Maple&Oak7 to log in"."""
    if links.SENTENCE_END.search(passage.folded, value.end, cue.start):
        return False
    return bool(_OFFERS.search(passage.before(value.start, 12))) and (
        cue.kind != "login" or logins.is_unlike_a_name(value)
    )


def _stands_out(passage: Passage, value: Value, cue: Cue) -> bool:
    """As in "Maple&Oak7 is what she uses for the portal login"."""
    return (
        value.end < cue.start
        and is_unmistakable(value.text)
        and not links.SENTENCE_END.search(passage.folded, value.end, cue.start)
    )


def _accepted(tie: Tie, value: Value) -> Value | None:
    """The secret that begins with this value, if the cue speaks of it."""
    kind = tie.cue.kind
    if kind == "login":
        return logins.after_login(tie, value)
    names_its_use = _LINK_FOLLOWS.match(tie.passage.folded, value.end) and not (tie.adjacent or tie.linked)
    if is_stand_in(value.text):
        return None if names_its_use else value
    if _IN_REMARK.match(tie.passage.folded, value.start) and _look(value, kind) < Look.SECRET and "(" in tie.between:
        return None
    if kind == "password" and logins.names_both(tie):
        second = logins.second_of_pair(tie, value)
        if second or logins.is_first_of_pair(tie, value):
            return second
    may_be_phrase = kind in _WORDED and not value.quoted and (tie.linked or (tie.adjacent and kind == "phrase"))
    may_be_phrase = may_be_phrase and not _ANSWER_FOLLOWS.match(tie.passage.folded, value.start)
    if may_be_phrase and (phrase := worded.phrase_at(tie, value.start)) and tie.direct:
        return phrase
    look = _look(value, kind)
    if value.quoted and tie.linked and kind in _WORDED and value.text.lower() in _FAMOUS:
        look = Look.WORD
    if not look or (names_its_use and not _ends_the_matter(tie, value, look)):
        return None
    if links.is_claimed(tie.passage, value.start, tie.cue) or (_OWNER.search(tie.between) and not _is_last(tie, value)):
        return None
    return value if _is_close_enough(tie, value, look) else None


def _is_last(tie: Tie, value: Value) -> bool:
    """A bare "пароль от гостевой сети X" would say nothing if X were the network."""
    opens = tie.cue.start == 0 and tie.cue.end > 0 and _FOR_A_THING.fullmatch(tie.between)
    return bool(opens) and len(tie.passage.text) - value.end <= 1


def _ends_the_matter(tie: Tie, value: Value, look: Look) -> bool:
    """Whether only a remark follows the link: "от почты Zima_87 — не менять", unlike "for Home_5G: sunshine"."""
    following = next(values_in(tie.passage.text, value.end + value.quoted, value.end + 8, value.end + 80), None)
    if look is not Look.SECRET or following is None or following.text in ("is", "was") or is_stand_in(following.text):
        return False
    return look_as_password(following.text) is Look.NOTHING


def _is_close_enough(tie: Tie, value: Value, look: Look) -> bool:
    if tie.cue.kind in _WORDED and (is_unmistakable(value.text) or worded.is_handed_over(tie, value)):
        return not MASK.search(tie.between)
    if tie.crosses_sentence:
        return look >= Look.ODD and tie.resumed
    if tie.cue.kind == "pass":
        close = len(tie.between) <= 4 or tie.between.startswith(" от ")
        least = Look.ODD if tie.linked else Look.SECRET
        return close and look >= least
    if look is Look.SECRET:
        if tie.adjacent or tie.linked or tie.resumed:
            return True
        if links.BECOMES.search(tie.between) and (tie.changed or not tie.troubled):
            return True
        if is_word_and_number(value.text) and not tie.troubled and tie.cue.kind in _WORDED:
            return True
        return tie.in_one_clause and not (_MODEL_NUMBER.fullmatch(value.text) and tie.troubled)
    if (look is Look.ODD and tie.resumed) or (tie.changed and (look is Look.ODD or value.quoted)):
        return True
    if not tie.direct:
        return False
    if tie.cue.kind in _KEYS:
        return tie.adjacent or tie.linked or (len(value.text) >= 32 and "-" not in value.text)
    if look is Look.WORD and not value.quoted:
        return worded.is_password(tie, value)
    ends_clause = worded.CLAUSE_CLOSES.match(tie.passage.folded, value.end + value.quoted)
    is_number = value.text.isdigit() and not YEAR.fullmatch(value.text)
    return tie.adjacent or tie.linked or bool(ends_clause and (is_number or value.quoted))
