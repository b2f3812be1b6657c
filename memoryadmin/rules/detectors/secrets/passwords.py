"""Passwords, code words and keys that follow a cue or fill a field named for them."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from memoryadmin.rules.detectors.secrets import links, plain_words
from memoryadmin.rules.detectors.secrets.cues import Cue, Passage
from memoryadmin.rules.detectors.secrets.tokens import is_stand_in, looks_random
from memoryadmin.rules.detectors.secrets.words import any_of, fold, whole
from memoryadmin.rules.detectors.signals import Signal

_PASSWORDS = ("password", "phrase", "pass", "login")
_KEYS = ("token", "secret", "key")
_MAX_LENGTH = 4096

_PIECE = re.compile(
    r"""
      (?<![\w\\])(?: \\?"(?![:,}\]\s])(?P<double>[^"\n]{1,200}?)\\?" | '(?![:,}\]\s])(?P<single>[^'\n]{1,200}+)'(?!\w)
                   | «(?P<angle>[^»\n]{1,200}+)» | [“„‘](?P<curly>[^”“’\n]{1,200}+)[”“’]
                   | `(?P<tick>[^`\n]{1,200}+)` | \*\*(?P<bold>[^*\n]{1,200}+)\*\* )
    | (?P<bare>[^\s:=,;"'`«»(){}>—–\\-][^\s"`«»]{0,4096}+)
    """,
    re.VERBOSE,
)
_NEXT_PARAMETER = re.compile(r"[&;,][A-Za-z_ ]{2,30}=|</")
_NOT_A_SECRET = re.compile(
    r"""
      [\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,6}                                  # e-mail
    | (?:https?://|www\.|~?/[a-z.]{2,12}/).* | [\w.-]+\.(?:com|ru|org|net|io|рф|txt|env|json|pem|ya?ml|kdbx)(?:/.*)?
    | \d{1,4}[./-]\d\d?[./-]\d{1,4}(?:t.*)? | \d\d?:\d\d.* | v?\d+(?:\.\d+)+    # date, time, version
    | \d{1,4}\+?-[a-zа-я-]+ | \d{1,4}(?:st|nd|rd|th|min|h|[мг]б|[mg]b|ghz|k|x) | \d{1,2}-\d{1,3} | \+\d+ | \#\d+
    | 1password | keepass\w* | (?:last|nord)pass | (?:office|microsoft|[om])365 | (?:битрикс|bitrix)24 | (?:wpa|oauth)\d
    | (?:windows|win|iphone|ios|android)\d{1,2} | (?:sha|aes|rsa|base|utf|argon|pbkdf|ed)-?\d+(?:id)? | auth0 | [12][a-zс]{1,2}
    | (?:os\.|process\.env|settings\.|self\.).*
    """,
    re.VERBOSE,
)
_UUID_OR_HASH = re.compile(r"[0-9a-f-]{32,}")
_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z]+)+")
_SYMBOL = re.compile(r"[!@#$%^&*_+=?~]")
_OWNER = re.compile(
    whole("""
        for on in at of with via using user(?:name)? login account network ssid server host router
        от для в во к у через логин* пользовател* аккаунт* сет[иь] сервер* роутер*
    """)
    + r"""\s["'«]?\Z|"""
    + whole("user(?:name)? login ssid host network логин сеть")
    + r"""["']?(?:\s?[:=—]|\sis)\s?["'«]?\Z"""
)
_LINK_FOLLOWS = re.compile(rf"""["'»”]?(?:\s{any_of("is was — – - /")}\s|\s?[:=]\s?\S)""")
_CLAUSE_CLOSES = re.compile(
    r"""[^\S\n]{0,3}(?:\Z|[\n.,;!)("'}&<—]|-\s|"""
    + whole("and but for if so on now again everywhere please lol btw и но а для от если везде")
    + ")"
)
_PHRASE = re.compile(r"[^\W\d_]++(?:[ -][^\W_]++){0,23}")
_PHRASE_ENDS = re.compile(rf"\s{whole('and but for which so if и но а для котор* если')}")
_NAMES_ITS_USE = re.compile(rf"\s{any_of('for to on of at от для к на в')}\s|\s?\(")
_CHANGING = re.compile(whole("change* set reset updated? смени* помен* измени* замени*"))
_TALKING_ABOUT = re.compile(
    whole("""
        forg[oe]t* lost reset* expired rejected fail* problems? issues? trouble about wrong invalid error says? message button clicked
        забы* подходит сброс* восстанов* проблем* вопрос* смен[аыуе] ошибк* неверн* кнопк* пишет менеджер* подсказк* требовани*
    """)
)
_REST_OF_NAME = re.compile(r"""_\w{1,30}+(?=["']?\s?[:=])""")
_TICKET = re.compile(whole("boarding season day annual monthly gym ski bus rail park(?:ing)? guest visitor") + r"\s\Z")
_BY_MEANS_OF = re.compile(whole("with using с под") + r"""\s["'«]?\Z""")
_MIXED = re.compile(r"(?=.{0,40}[A-ZА-Я])(?=.{0,40}[a-zа-я]{3})(?=.{0,40}\d\d).{8}")
_PUNCTUATED = re.compile(r"[^!#$%&*@]{0,40}[!#$%&*@]")
_MODEL = re.compile(r"[A-Z-]{1,6}\d[A-Z\d-]*")
_WHAT_FOR = re.compile(r"\s(?:от|для|к)\s(?:почты|wi-?fi|вай-?фая|[а-я]{3,15}\s[а-я]{3,15}),?\s")
_ANSWER = re.compile(r"[\n?]\s?\w{1,12}:\s\Z")
_USING = re.compile(rf"{whole('(?:re)?us(?:es|ing|ed) with')}\sthe(?:\ssame)?\s\Z|{whole('с мой')}\s\Z")
_PLACE = re.compile(r"\s(?:в|для|от)\s[\w-]{3,15}(?<![оы]м)(?<!го)\s")
_CYRILLIC = re.compile("[а-я]")
_PAIR = re.compile(r"[\w.@+-]{2,64}+(?::|\s?/\s?)(?!/)")
_BOTH_NAMED = re.compile(rf"{whole('login user(?:name)? логин*')}(?:\s?/\s?|\s(?:and|и)\s)\Z")
_SECOND_OF_PAIR = re.compile(r"[\w.@+-]{2,64}(?:\s/|,|\sand|\sи)\s\Z")


class Look(IntEnum):
    """How much a value looks like a secret on its own."""

    NOTHING = 0
    WORD = 1
    ODD = 2
    SECRET = 3


class Value(NamedTuple):
    start: int
    end: int
    text: str
    quoted: bool = False


def find(passage: Passage) -> Iterator[Signal]:
    kind = passage.field_kind
    if kind in _PASSWORDS + _KEYS:
        yield from _signals(_in_field(passage, kind), kind)
    for cue in passage.cues:
        if cue.kind in _PASSWORDS + _KEYS and not _is_inside_word(passage, cue):
            yield from _signals(list(_after(passage, cue)) or _before(passage, cue), cue.kind)


def _signals(values: list[Value], kind: str) -> Iterator[Signal]:
    reason = "token" if kind in _KEYS else "password"
    return (Signal(value.start, value.end, reason) for value in values if not is_stand_in(value.text))


def _is_inside_word(passage: Passage, cue: Cue) -> bool:
    """As in `1Password` or `Pass123`."""
    return passage.before(cue.start, 1).isdigit() or passage.text[cue.end : cue.end + 2].isdigit()


def _in_field(passage: Passage, kind: str) -> list[Value]:
    text = passage.text.strip()
    start = passage.text.index(text)
    value, words = Value(start, start + len(text), text), fold(text).split()
    if len(words) == 1:
        if kind == "login":
            return list(_after(passage, Cue(0, 0, kind)))
        least = Look.SECRET if kind == "key" else Look.ODD if kind == "pass" else Look.WORD
        # The field's name leaves no doubt, so a key need not look random.
        certain = (kind == "secret" and not (text.isalpha() or text.isdigit())) or (kind == "token" and len(text) >= 16)
        look = _look(text, "password" if certain else kind)
        return [value] if look >= least else []
    if kind in ("password", "phrase"):
        bare = len(words) <= 3 and ":" not in text and not any(map(plain_words.is_remark, words))
        if (bare and not plain_words.may_be_verb(words[0])) or (_PHRASE.fullmatch(text) and _is_phrase(words, kind)):
            return [value]
    return list(_after(passage, Cue(0, 0, kind)))


def _values(text: str, start: int, limit: int) -> Iterator[Value]:
    while start < limit and (piece := _PIECE.search(text, start, limit + _MAX_LENGTH)) and piece.start() < limit:
        name = piece.lastgroup or ""
        if name != "bare":
            yield Value(*piece.span(name), piece[name], quoted=True)
            start = piece.end()
            continue
        bare = _NEXT_PARAMETER.split(piece[name], 1)[0]
        start = piece.start() + max(len(bare), 1)
        bare = bare.rstrip(".,;:'”’}\\")
        if bare.endswith(")") and "(" not in bare:
            bare = bare[:-1].rstrip(".")
        if bare:
            yield Value(piece.start(), piece.start() + len(bare), bare)


def _after(passage: Passage, cue: Cue) -> Iterator[Value]:
    previous = None
    if rest := _REST_OF_NAME.match(passage.folded, cue.end):
        cue = cue._replace(end=rest.end())
    for value in _values(passage.text, cue.end, cue.end + links.REACH):
        if previous is None:
            if previous := _accepted(passage, cue, value):
                yield previous
        elif value.start - previous.end > 12:
            return
        elif _look(value.text, cue.kind) is Look.SECRET:
            between = passage.folded[previous.end : value.start]
            if not (links.NEXT_VALUE.match(between) and between.strip(" ,;")) or "=" in value.text.rstrip("="):
                return
            yield (previous := value)


def _before(passage: Passage, cue: Cue) -> list[Value]:
    if cue.kind in ("pass", "login"):
        return []
    start = max(cue.start - links.REACH, 0)
    return [
        value
        for value in _values(passage.text[start : cue.start], 0, links.REACH)
        for value in [value._replace(start=start + value.start, end=start + value.end)]
        if links.NAMED_AFTER.match(passage.folded, value.end, cue.start)
        and _look(value.text, cue.kind) >= (Look.WORD if value.quoted else Look.SECRET)
        and not links.is_claimed(passage, value.start)
    ]


def _accepted(passage: Passage, cue: Cue, value: Value) -> Value | None:
    """The secret that begins with this value, if the cue speaks of it."""
    between = passage.folded[cue.end : value.start]
    adjacent, linked = bool(links.ADJACENT.match(between)), bool(links.IS.search(between))
    if is_stand_in(value.text) and not _LINK_FOLLOWS.match(passage.folded, value.end):
        return value
    if cue.kind == "login" or _BOTH_NAMED.search(passage.before(cue.start)):
        second = _second_of_pair(value) or (value if _SECOND_OF_PAIR.search(between) else None)
        if cue.kind == "login" and not (second and (second is not value or between.endswith("/ "))):
            return value if _opens_account(passage, cue, value, between) else None
        if second and _look(second.text, "password") >= Look.ODD + (cue.kind == "login"):
            return second
        if cue.kind == "login" or passage.folded.startswith((" /", ",", " и ", " and "), value.end):
            return None
    look = _look(value.text, cue.kind)
    if cue.kind in ("password", "phrase") and (linked or (adjacent and cue.kind == "phrase")) and not value.quoted:
        phrase = _phrase_at(passage, value.start, cue.kind)
        if phrase and _is_direct(passage, cue, between):
            return phrase
    if (
        not look
        or links.is_claimed(passage, value.start, cue)
        or (_OWNER.search(between) and not _ANSWER.search(between))
    ):
        return None
    if not linked and _LINK_FOLLOWS.match(passage.folded, value.end) and _link_leads_on(passage, value, adjacent, look):
        return None
    if links.SENTENCE_END.search(between.rstrip()):
        return value if look is Look.SECRET and links.RESUMES.search(between) else None
    if cue.kind == "pass":
        if _TICKET.search(passage.before(cue.start)):
            return None
        return (
            value
            if (len(between) <= 4 or between.startswith(" от ")) and look >= (Look.ODD if linked else Look.SECRET)
            else None
        )
    if look is Look.SECRET:
        nearby = not links.CLAUSE_END.search(between) or between.strip() == ","
        if (
            _MODEL.fullmatch(value.text)
            and not (adjacent or linked)
            and _TALKING_ABOUT.search(passage.before(value.start, 80))
        ):
            return None
        return value if linked or nearby or links.RESUMES.search(between) or links.BECOMES.search(between) else None
    changed = bool(links.BECOMES.search(between) and _CHANGING.search(passage.before(value.start, 60)))
    if look is Look.ODD and links.RESUMES.search(between):
        return value
    if not _is_direct(passage, cue, between.removesuffix(", ")) and not (
        changed and (look is Look.ODD or value.quoted)
    ):
        return None
    if cue.kind in _KEYS:
        return value if adjacent or linked else None
    if look is Look.ODD or value.quoted:
        digits_end_it = value.text.isdigit() and len(value.text) > 4 and _CLAUSE_CLOSES.match(passage.folded, value.end)
        return value if adjacent or linked or changed or digits_end_it else None
    return value if _is_plain_password(passage, cue, value, between) else None


def _opens_account(passage: Passage, cue: Cue, value: Value, between: str) -> bool:
    """Whether a value near "signs in" is the password. It is more often the user's name."""
    if _look(value.text, "password") is not Look.SECRET or links.SENTENCE_END.search(between):
        return False
    if links.is_claimed(passage, value.start, cue):
        return False
    return bool(_PUNCTUATED.match(value.text) or (_BY_MEANS_OF.search(between) and _MIXED.match(value.text)))


def _link_leads_on(passage: Passage, value: Value, adjacent: bool, look: Look) -> bool:
    """Whether the value only names what the password is for, as in "password for Home_5G: sunshine"."""
    following = next(_values(passage.text, value.end + value.quoted, value.end + 8), None)
    explains = look is Look.SECRET and following is not None and plain_words.is_remark(fold(following.text))
    return not (adjacent and look >= Look.ODD) and not (explains and following and following.text not in ("is", "was"))


def _is_direct(passage: Passage, cue: Cue, between: str) -> bool:
    """Whether the words state the secret, and do not report some trouble with it."""
    if links.CLAUSE_END.search(between.rstrip()) or len(between.split()) > 7:
        return False
    lead = links.CLAUSE_END.split(passage.before(cue.start, 25))[-1]
    return not _TALKING_ABOUT.search(lead + " " + between)


def _is_plain_password(passage: Passage, cue: Cue, value: Value, between: str) -> bool:
    word = fold(value.text)
    # A Latin word in a Russian sentence is no part of its grammar, but a capital makes it a service's name.
    if _CYRILLIC.match(passage.folded, cue.start) and value.text.isascii() and value.text.islower():
        closes = _CLAUSE_CLOSES.match(passage.folded, value.end)
        return bool(
            links.IS.search(between) or links.ADJACENT.match(between) or (closes and _WHAT_FOR.fullmatch(between))
        )
    if not _CLAUSE_CLOSES.match(passage.folded, value.end):
        return False
    if plain_words.may_be_verb(word) and not value.text.istitle() and "=" not in between:
        return False
    if links.ADJACENT.match(between):
        return cue.kind == "phrase" or bool(_USING.search(passage.before(cue.start)))
    if cue.kind == "phrase" and value.text.istitle() and _PLACE.fullmatch(between):
        return True
    link = links.IS.search(between)
    return link is not None and (len(between[: link.start()].split()) <= 1 or bool(_NAMES_ITS_USE.match(between)))


def _phrase_at(passage: Passage, start: int, kind: str) -> Value | None:
    match = _PHRASE.match(passage.folded, start)
    phrase = _PHRASE_ENDS.split(match.group(), 1)[0] if match else ""
    end, words = start + len(phrase), phrase.split()
    if len(words) > 1 and _CLAUSE_CLOSES.match(passage.folded, end) and _is_phrase(words, kind):
        return Value(start, end, passage.text[start:end])
    return None


def _is_phrase(words: list[str], kind: str) -> bool:
    """Whether these are words picked for a secret, and not a sentence."""
    grammar = sum(map(plain_words.is_grammar, words))
    if kind == "phrase" and len(words) >= 12:
        return grammar <= len(words) // 6
    remarks = sum(map(plain_words.is_remark, words))
    if plain_words.is_grammar(words[0]) or (plain_words.may_be_verb(words[0]) and (grammar or len(words) < 4)):
        return False
    if kind == "phrase":
        return remarks <= len(words) // 3 and not words[0].startswith(("девичь", "mother"))
    return len(words) >= 3 and not grammar and remarks <= len(words) // 4


def _second_of_pair(value: Value) -> Value | None:
    pair = _PAIR.match(value.text)
    return Value(value.start + pair.end(), value.end, value.text[pair.end() :]) if pair else None


def _look(value: str, kind: str) -> Look:
    folded = fold(value)
    if len(value) < 3 or (len(value) < 200 and _NOT_A_SECRET.fullmatch(folded)) or _VARIABLE.fullmatch(value):
        return Look.NOTHING
    if kind in _KEYS:
        return _look_as_key(value, kind)
    if plain_words.is_remark(folded.rstrip("!?")) or not any(map(str.isalnum, value)):
        return Look.NOTHING
    if value.isdigit():
        return Look.ODD if len(value) >= 4 else Look.NOTHING
    if " " in value:
        return Look.WORD
    core = value.rstrip("!?")
    if any(map(str.isdigit, value)) or _SYMBOL.search(core):
        return Look.SECRET if len(value) >= 6 and any(map(str.isalpha, value)) else Look.ODD
    humps = sum(map(str.isupper, core[1:]))
    if core.count("-") >= 2 or (humps and not core.isupper() and "-" not in core and len(core) >= 8):
        return Look.ODD
    return Look.WORD


def _look_as_key(value: str, kind: str) -> Look:
    if " " in value or not value.isascii() or len(value) < 8 or value.startswith(("pk_", "AAAAB3", "AAAAC3")):
        return Look.NOTHING
    random = looks_random(value)
    if kind == "key":
        if not random or len(value) < 16:
            return Look.NOTHING
        return Look.ODD if _UUID_OR_HASH.fullmatch(value) or not looks_random(value, runs=7) else Look.SECRET
    if random and len(value) >= 16:
        return Look.SECRET
    has_digits = any(map(str.isdigit, value)) and (kind == "token" or not value.isdigit())
    return Look.ODD if random or has_digits else Look.NOTHING
