"""Short numbers that a cue makes secret: PINs, CVVs and one-time codes."""

import re

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets import links
from memoryadmin.rules.detectors.secrets.cues import Cue, Passage
from memoryadmin.rules.detectors.secrets.links import Tie
from memoryadmin.rules.detectors.secrets.words import any_of, digits_of, whole

_DIGIT_NAME = any_of("""
    zero oh one two three four five six seven eight nine ноль нуль один два три четыре пять шесть семь восемь девять
""")
_SPELLED_OUT = rf"\d(?:[ -]\d){{2,7}}|{_DIGIT_NAME}(?:,?[ -]{_DIGIT_NAME}){{2,7}}\b"
_DIGITS = rf"{_SPELLED_OUT}|\d{{3,5}}[\s-]\d{{3,5}}|\d\d(?:[\s-]\d\d){{1,3}}|\d{{3,8}}"
_LETTERED = r"g-\d{6}|(?=[a-z-]{0,8}\d)(?:[a-z\d]{3,5}(?:-[a-z\d]{3,5}){1,5}|(?![a-z]{5})[a-z\d]{5,10})"
SHAPES = {
    "cvv": rf"{_SPELLED_OUT}|\d{{3,4}}",
    "pin": rf"\d{{1,4}}[#*кk]\d{{3,6}}#?|{_DIGITS}",
    "code": rf"{_DIGITS}|{_LETTERED}",
    "bare_code": rf"g-\d{{6}}|{_DIGITS}",
    "message": _DIGITS,
}

_PREPOSITION = whole("""
    in from since until till at by after before about over within than of for around every last number
    в с до за после около через более свыше по от году? номера? цифрами
""")
_NOT_A_CODE_BEFORE = lazy.regex(
    rf"""(?:
      [$€£₽\#№+] | \d[:/,]                          # a sum, a serial number, part of a date
    | [*•…] | \.\. | [*•x]{{2}}\s | \d{{4}}\s       # the end of a card number
    | {whole("ending ends оканчива* заканчива*")}.{{0,8}}
    | \+\d[\d\s()-]{{0,12}} | (?<!\d)[78]\s\(?     # part of a phone number
    | {_PREPOSITION}\s
    )\Z""",
    re.VERBOSE,
)
COUNTS_SOMETHING = lazy.regex(
    r"[:/,]\d|\s\d{4}|\)?\s\d{3}[ -]\d\d|\s?[%$€£₽*•]|[\s-]?"
    + whole("""
        times? digits? char* sec(?:ond)?s? min(?:ute)?s? hours? days? years? ms usd eur rub dollars? euros? lines?
        [mg]hz [mg]b mbps [мг]гц points attempts? users? раза? цифр* символ* знак* сек секунд* мин минут* час*
        дн(?:я|ей) год* г р руб* строк*
    """)
)
_PART_OF_CUE = lazy.regex(r"\s?(?:number|(?:is\s|:\s)?#|(?:was\s)?changed\sfrom)\s?")
YEAR = lazy.regex(r"(?:19|20)\d\d")
_SOME_CARD = lazy.regex(whole("card карт[а-я]{1,5} visa mastercard мир") + r"\s\Z")
_SIGNING_IN = lazy.regex(
    whole("""
        sms text(?:ed)? sent got gave app log+in sign+in verif* 2fa authenticator bank received dictated read+out
        entered expires смс* вход* войти подтвер* банк* приш[еол]* продиктова* назвал* сообщ* прислал* ввел* ввод*
        госуслуг* пуш* почт[уы]
        (?:un)?lock* opens? alarm safe door gate (?:раз)?блокир* сигнализаци* сейф* двер* замок замк* открыва* контрол*
    """)
)
_ARRIVES = lazy.regex(
    r"(?:[\s:=—–-]|"
    + any_of(
        "is was with says said show* gave read me her him app from the bank приш* ей ему мне от банка с был* показ*"
    )
    + r"|(?<=from\s)[a-z]{2,15}"
    + "){0,12}"
)
_TYPED = lazy.regex(whole("typed entered ввел*") + r"\s(?:the\s)?\Z")
_CHALLENGE = lazy.regex(whole("[m2]fa sms push log+in смс пуш вход*"))
_PLURAL = lazy.regex(
    r"\s(?!(?:this|plus|always|works|expires|opens|unlocks)\b)(?:[a-z]{3,15}s|[а-я]{3,15}(?:ов|ев|ей))\b"
)
_SHOPPING = lazy.regex(whole("discount off promo* coupon checkout error fail* returns? скидк* промо* ошибк* товар*"))
_UNQUALIFIED = lazy.regex(rf"""(?:\A|[.:,"«]\s?|{whole("the my his her your ваш мой его ее вот")}\s)\Z""")
# In India a PIN code is a postcode.
_POSTAL = lazy.regex(
    whole("""
        india* address postal deliver* ship(?:s|ping)? area lives moved road nagar sector district delhi mumbai
        bangalore bengaluru chennai pune hyderabad kolkata jaipur ahmedabad lucknow kochi noida gurgaon gurugram kerala
    """)
)
_PIN_AS_A_VERB = lazy.regex(rf"{whole('to please should always')}\spin\s(?!code|number)")
_CODE_FOLLOWS = lazy.regex(rf"\s{any_of('is was')}\s\d|\s?[:=—–]\s?\d|\s-\s\d")


def is_value(passage: Passage, cue: Cue, match: re.Match[str]) -> bool:
    """Whether the number can be a code at all, and is not a sum, a count or the end of a card."""
    before = passage.before(match.start(), min(match.start() - cue.end, 20) if match.start() >= cue.end else 20)
    if _NOT_A_CODE_BEFORE.search(before) and not (_PART_OF_CUE.fullmatch(before) or links.ENTERED.search(before)):
        return False
    if COUNTS_SOMETHING.match(passage.folded, match.end()):
        return False
    around = links.SENTENCE_END.split(passage.before(cue.start, 60))[-1]
    around += links.SENTENCE_END.split(passage.folded[cue.start : cue.end + 80], 1)[0]
    size = len(digits_of(match.group()))
    if _PIN_AS_A_VERB.search(passage.text, max(cue.start - 8, 0), cue.end + 7):
        return False
    if cue.kind == "message":
        if passage.before(match.start(), 5) == "from ":
            return False  # the sender's short number
        sent = "прислал" in passage.folded[cue.start : cue.end] and "подтвер" in around
        arrives = _ARRIVES.fullmatch(passage.folded, cue.end, max(match.start(), cue.end))
        return bool(arrives) and (size == 6 or (size >= 4 and (before.endswith(": ") or sent)))
    if cue.kind == "bare_code":
        if size >= 4 and _TYPED.search(passage.before(cue.start)) and _CHALLENGE.search(around):
            return True
        unqualified = _UNQUALIFIED.search(passage.before(cue.start)) and 0 <= match.start() - cue.end <= 5
        return size >= 4 and bool(unqualified or _SIGNING_IN.search(around)) and not _SHOPPING.search(around)
    return not (cue.kind == "pin" and size == 6 and _POSTAL.search(around))


def is_close_enough(tie: Tie, match: re.Match[str]) -> bool:
    following = tie.passage.folded[match.end() : match.end() + 2]
    # As in "the PIN is the same, 4821".
    stands_alone = tie.between.rstrip().endswith((",", ":")) and not following.strip().isalpha()
    if links.CLAUSE_END.search(tie.between) and not (stands_alone or tie.entered):
        return False
    if _CODE_FOLLOWS.match(tie.passage.folded, match.end()):
        return False
    if not (tie.linked or tie.entered) and _PLURAL.match(tie.passage.folded, match.end()):
        return False
    if tie.linked or tie.described or tie.entered or links.BECOMES.search(tie.between):
        return True
    last_four = _SOME_CARD.search(tie.between) and tie.troubled
    return len(tie.between.split()) <= 5 and not last_four and not YEAR.fullmatch(match.group())
