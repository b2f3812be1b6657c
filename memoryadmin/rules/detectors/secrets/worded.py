"""Passwords made of ordinary words, which only the sentence around them gives away."""

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets import links, plain_words
from memoryadmin.rules.detectors.secrets.cues import Cue, Passage
from memoryadmin.rules.detectors.secrets.links import Tie
from memoryadmin.rules.detectors.secrets.values import Value
from memoryadmin.rules.detectors.secrets.words import any_of, fold, whole

CLAUSE_CLOSES = lazy.regex(
    r"""[^\S\n]{0,3}(?:\Z|[\n.,;!)("'}&<—]|-\s|"""
    + whole("""
        and but for if so on now again everywhere still too lowercase all+lowercase backwards please lol btw
        и но а для от если везде
    """)
    + ")"
)
_PHRASE = lazy.regex(r"[^\W\d_]{1,40}+(?:[ -][^\W_]{1,40}+){0,23}")
_PHRASE_ENDS = lazy.regex(rf"\s{whole('and but for which so if и но а для котор* если')}")
_SHORTEST_SEED = 12
_NAMES_ITS_USE = lazy.regex(rf"\s{any_of('for to on of at with от для к на в у по')}\s|\s?\(")
# The object of the preposition is complete, so the next word is not part of it: "от почты", "в банке".
_USE_NAMED_IN_FULL = lazy.regex(r"\s(?:от|для|к|в|по)\s(?:[а-я]{3,15}\s)?[\w-]{3,15}(?<![оы]м)(?<!го),?\s")
_SERVICE = lazy.regex(
    any_of("""
        gmail google icloud apple yandex mail vk telegram whatsapp instagram facebook steam github gitlab windows
        outlook netflix ozon wildberries wi+fi vpn crm ssh ftp root admin+panel bitwarden excel jira zoom
    """)
)
_FILLER = lazy.regex(
    r"""(?:["')\s]|"""
    + any_of("answer has had always here there now still везде теперь сейчас здесь там такой у+не*")
    + "){0,8}"
)
# "Пароль жены" says whose it is.
_GENITIVE = lazy.regex(r"(?:[ыияй]|[^к]а)\Z(?<=[а-я])")
_USING = lazy.regex(
    whole("(?:re)?us(?:es|ing|ed) with с мой стоит использует поставил* придумал*")
    + r"\s(?:the\s)?(?:same\s)?\Z"
    + r"|\A(?:для|от)(?:\s[а-я]{3,15}){1,2}\s\Z"
)
_AFTER_A_NAME = lazy.regex(whole("network ssid login user+name сеть логин") + r":?\s[\w.@-]{2,30},\s\Z")
_CHOSEN = lazy.regex(
    rf"\s(?:that\s)?(?:{any_of('he she they i we')}\s(?:\w{{1,10}}\s)?)?"
    + whole("picked chosen? set gave given use[sd]? made created wants придумал* выбрал* поставил* задал* установил*")
)
_SPELLING = lazy.regex(rf"\s{any_of('with in all no без с')}\s(?:a\s)?{any_of('capital* caps lower* upper* spaces')}")
_SENTENCE_GOES_ON = lazy.regex(r",\s(?:is|was|has|works)\s")
_WHOSE = lazy.regex(r",\s|(?:\s(?:для|в)\s[а-я]{3,15})?\sу\s(?:не[ег]о?|клиент[а-я]{1,2})\s")
_HANDS_OVER = lazy.regex(
    rf"""(?:{whole("hers his mine theirs answer")}\s{any_of("is was")}|{whole("answer ответ")}(?::|\s[—–-])?"""
    + rf"""|{whole("у+не(?:е|го)")}\s(?:это|[—–-])|{whole("словом? the+word")})\s["'«]?\Z"""
)


def is_handed_over(tie: Tie, value: Value) -> bool:
    """As in "asks for a secret word; hers is marigold" and "the password is her cat's name, Biscuit"."""
    if not CLAUSE_CLOSES.match(tie.passage.folded, value.end + value.quoted):
        return False
    if tie.described and not tie.crosses_sentence:
        return value.quoted or not value.text.islower()
    plain = value.text.istitle() or not plain_words.may_be_verb(fold(value.text))
    return plain and bool(_HANDS_OVER.search(tie.between))


def is_used_as(passage: Passage, value: Value, cue: Cue) -> bool:
    """As in "uses sunflower as the password". With "for", the word is more often a tool."""
    between = passage.folded[value.end : cue.start]
    plural = passage.folded[cue.end - 1] == "s" or (value.text.endswith("s") and value.text.islower())
    return " for " not in between and not plural and links.is_used_for(passage, value.start, value.end, cue)


def is_password(tie: Tie, value: Value) -> bool:
    """Whether one ordinary word is the password: "is sunshine", but not "is expired" or "is shared with him"."""
    word = fold(value.text)
    closes = CLAUSE_CLOSES.match(tie.passage.folded, value.end) or _SPELLING.match(tie.passage.folded, value.end)
    # A Latin word is no part of a Russian sentence's grammar, though it may name a service.
    if not tie.passage.folded[tie.cue.start].isascii() and value.text.isascii() and value.text.islower():
        stands_apart = tie.adjacent or (closes and _USE_NAMED_IN_FULL.fullmatch(tie.between))
        return tie.linked or bool(stands_apart and not _SERVICE.fullmatch(word))
    if not closes or (plain_words.may_be_verb(word) and not value.text.istitle() and "=" not in tie.between):
        return False
    if tie.cue.kind == "phrase" and _WHOSE.fullmatch(tie.between):
        return value.text.istitle() or tie.between != ", "
    if tie.between == ", " and _SENTENCE_GOES_ON.match(tie.passage.folded, value.end):
        return not word.endswith("ly") and word not in ("however", "though", "meanwhile")
    if tie.adjacent:
        lead = tie.passage.before(tie.cue.start)
        using = _AFTER_A_NAME.search(lead) or (_USING.search(lead) and not _GENITIVE.search(word))
        return tie.cue.kind == "phrase" or bool(using)
    if link := links.IS.search(tie.between):
        qualified = _NAMES_ITS_USE.match(tie.between) or _CHOSEN.match(tie.between)
        return bool(qualified or _FILLER.fullmatch(tie.between[: link.start()]))
    nominative = value.text.istitle() or word.endswith(("к", "ка"))
    named_in_full = _USE_NAMED_IN_FULL.fullmatch(tie.between)
    changed = tie.changed and (tie.between.endswith(" to ") or (tie.cue.kind == "phrase" and value.text.istitle()))
    changed = changed and (value.text.islower() or not _SERVICE.fullmatch(word))
    return changed or (tie.cue.kind == "phrase" and nominative and bool(named_in_full))


def phrase_at(tie: Tie, start: int) -> Value | None:
    match = _PHRASE.match(tie.passage.folded, start)
    phrase = match.group() if match else ""
    if len(phrase.split()) < _SHORTEST_SEED:
        phrase = _PHRASE_ENDS.split(phrase, 1)[0]
    end, words = start + len(phrase), phrase.split()
    in_russian = not tie.passage.folded[tie.cue.start].isascii()
    closes = CLAUSE_CLOSES.match(tie.passage.folded, end)
    if len(words) > 1 and closes and _is_phrase(words, tie.cue.kind, in_russian=in_russian):
        return Value(start, end, tie.passage.text[start:end])
    return None


def fills_field(text: str, kind: str) -> bool:
    """Whether several words in a field named for a password are the password, and not a note about it."""
    words = fold(text).split()
    if len(words) <= 3 and ":" not in text and not any(map(plain_words.is_remark, words)):
        return not plain_words.may_be_verb(words[0])
    return bool(_PHRASE.fullmatch(text)) and _is_phrase(words, kind)


def _is_phrase(words: list[str], kind: str, *, in_russian: bool = False) -> bool:
    """Whether these are words picked for a secret, and not a sentence."""
    grammar, remarks = sum(map(plain_words.is_grammar, words)), sum(map(plain_words.is_remark, words))
    if kind == "phrase" and len(words) >= _SHORTEST_SEED:
        return grammar <= len(words) // 6
    if plain_words.is_grammar(words[0]) or (plain_words.may_be_verb(words[0]) and (remarks or len(words) < 4)):
        return False
    if kind == "phrase":
        return remarks <= len(words) // 3
    foreign = " ".join(words).isascii() and in_russian
    return len(words) >= (2 if foreign else 3) and not grammar and remarks <= len(words) // 4
