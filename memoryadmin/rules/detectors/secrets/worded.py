"""Passwords made of ordinary words, which only the sentence around them gives away."""

import re

from memoryadmin.rules.detectors.secrets import links, plain_words
from memoryadmin.rules.detectors.secrets.links import Tie
from memoryadmin.rules.detectors.secrets.values import Value
from memoryadmin.rules.detectors.secrets.words import any_of, fold, whole

CLAUSE_CLOSES = re.compile(
    r"""[^\S\n]{0,3}(?:\Z|[\n.,;!)("'}&<—]|-\s|"""
    + whole("and but for if so on now again everywhere please lol btw и но а для от если везде")
    + ")"
)
_PHRASE = re.compile(r"[^\W\d_]{1,40}+(?:[ -][^\W_]{1,40}+){0,23}")
_PHRASE_ENDS = re.compile(rf"\s{whole('and but for which so if и но а для котор* если')}")
_SHORTEST_SEED = 12
_NAMES_ITS_USE = re.compile(rf"\s{any_of('for to on of at with от для к на в у по')}\s|\s?\(")
# The object of the preposition is complete, so the next word is not part of it: "от почты", "в банке".
_USE_NAMED_IN_FULL = re.compile(r"\s(?:от|для|к|в|по)\s(?:[а-я]{3,15}\s)?[\w-]{3,15}(?<![оы]м)(?<!го),?\s")
_SERVICE = re.compile(
    any_of("""
        gmail google icloud apple yandex mail vk telegram whatsapp instagram facebook steam github gitlab windows
        outlook netflix ozon wildberries wi+fi vpn crm ssh ftp root admin+panel bitwarden excel jira zoom
    """)
)
_FILLER = re.compile(
    r"""(?:["')\s]|""" + any_of("answer here there now still везде теперь сейчас здесь там такой у+не*") + "){0,8}"
)
# "Пароль жены" says whose it is.
_GENITIVE = re.compile(r"(?:[ыияй]|[^к]а)\Z(?<=[а-я])")
_USING = re.compile(
    whole("(?:re)?us(?:es|ing|ed) with с мой использует поставил* придумал*") + r"\s(?:the\s)?(?:same\s)?\Z"
)


def is_password(tie: Tie, value: Value) -> bool:
    """Whether one ordinary word is the password: "is sunshine", but not "is expired" or "is shared with him"."""
    word, closes = fold(value.text), CLAUSE_CLOSES.match(tie.passage.folded, value.end)
    # A Latin word is no part of a Russian sentence's grammar, though it may name a service.
    if not tie.passage.folded[tie.cue.start].isascii() and value.text.isascii() and value.text.islower():
        stands_apart = tie.adjacent or (closes and _USE_NAMED_IN_FULL.fullmatch(tie.between))
        return tie.linked or bool(stands_apart and not _SERVICE.fullmatch(word))
    if not closes or (plain_words.may_be_verb(word) and not value.text.istitle() and "=" not in tie.between):
        return False
    if tie.adjacent:
        using = _USING.search(tie.passage.before(tie.cue.start)) and not _GENITIVE.search(word)
        return tie.cue.kind == "phrase" or bool(using)
    if link := links.IS.search(tie.between):
        return bool(_FILLER.fullmatch(tie.between[: link.start()]) or _NAMES_ITS_USE.match(tie.between))
    nominative = value.text.istitle() or word.endswith(("к", "ка"))
    named_in_full = _USE_NAMED_IN_FULL.fullmatch(tie.between)
    changed = tie.changed and value.text.isascii() and value.text.islower() and tie.between == " to "
    return changed or (tie.cue.kind == "phrase" and nominative and bool(named_in_full))


def phrase_at(tie: Tie, start: int) -> Value | None:
    match = _PHRASE.match(tie.passage.folded, start)
    phrase = match.group() if match else ""
    if len(phrase.split()) < _SHORTEST_SEED:
        phrase = _PHRASE_ENDS.split(phrase, 1)[0]
    end, words = start + len(phrase), phrase.split()
    if len(words) > 1 and CLAUSE_CLOSES.match(tie.passage.folded, end) and _is_phrase(words, tie.cue.kind):
        return Value(start, end, tie.passage.text[start:end])
    return None


def fills_field(text: str, kind: str) -> bool:
    """Whether several words in a field named for a password are the password, and not a note about it."""
    words = fold(text).split()
    if len(words) <= 3 and ":" not in text and not any(map(plain_words.is_remark, words)):
        return not plain_words.may_be_verb(words[0])
    return bool(_PHRASE.fullmatch(text)) and _is_phrase(words, kind)


def _is_phrase(words: list[str], kind: str) -> bool:
    """Whether these are words picked for a secret, and not a sentence."""
    grammar, remarks = sum(map(plain_words.is_grammar, words)), sum(map(plain_words.is_remark, words))
    if kind == "phrase" and len(words) >= _SHORTEST_SEED:
        return grammar <= len(words) // 6
    if plain_words.is_grammar(words[0]) or (plain_words.may_be_verb(words[0]) and (remarks or len(words) < 4)):
        return False
    if kind == "phrase":
        return remarks <= len(words) // 3
    return len(words) >= 3 and not grammar and remarks <= len(words) // 4
