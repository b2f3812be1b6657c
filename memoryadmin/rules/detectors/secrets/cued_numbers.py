"""Numbers that only a cue tells from any other: PINs, CVVs, one-time codes and the numbers of documents."""

import re
from collections.abc import Iterator

from stdnum.ru import inn

from memoryadmin.rules.detectors.secrets import links
from memoryadmin.rules.detectors.secrets.cues import Cue, Passage
from memoryadmin.rules.detectors.secrets.numbers import CLOSES, GAP, OPENS, digits_of
from memoryadmin.rules.detectors.secrets.words import MASK, any_of, whole
from memoryadmin.rules.detectors.signals import Signal

_NUMBER_SIGN = rf"(?:,?\s?(?:№|#|no?\.?|номер|number):?\s?|{GAP})?"
_DIGIT_NAME = any_of("""
    zero oh one two three four five six seven eight nine ноль нуль один два три четыре пять шесть семь восемь девять
""")
_SPELLED_OUT = rf"\d(?:[ -]\d){{2,7}}|{_DIGIT_NAME}(?:,?[ -]{_DIGIT_NAME}){{2,7}}\b"
_SHORT_CODE = rf"{_SPELLED_OUT}|\d{{3,4}}[\s-]\d{{3,4}}|\d\d(?:[\s-]\d\d){{1,2}}|\d{{3,8}}"
_LETTERED_CODE = r"g-\d{6}|(?=[a-z-]{0,8}\d)(?:[a-z\d]{3,5}(?:-[a-z\d]{3,5}){1,5}|(?![a-z]{5})[a-z\d]{5,10})"
_SHAPES = {
    kind: re.compile(rf"(?:{OPENS}|(?<=pin-)|(?<=cv[vc]-)|(?<=pin)|(?<=cv[vc]))(?:{shape}){CLOSES}")
    for kind, shape in {
        "cvv": rf"{_SPELLED_OUT}|\d{{3,4}}",
        "pin": rf"\d{{1,4}}[#*кk]\d{{3,6}}#?|{_SHORT_CODE}",
        "code": rf"{_SHORT_CODE}|{_LETTERED_CODE}",
        "bare_code": _SHORT_CODE,
        "passport": rf"""\d\d{GAP}?\d\d{_NUMBER_SIGN}\d{{6}}|\d\d{_NUMBER_SIGN}\d{{7}}|\d{{3}}\s\d{{3}}\s\d{{3}}"""
        r"|(?<!\w)[a-zа-я]{1,3}\d{6,9}[a-z]?|(?=(?:[a-z]{0,4}\d){3})[a-z\d]{8,9}|\d{6,7}",
        "snils": rf"\d(?:{GAP}?\d){{10}}",
        "inn": rf"\d(?:{GAP}?\d){{11}}",
        "ssn": rf"\d{{3}}{GAP}?\d\d{GAP}?\d{{4}}",
        "iban": r"[a-z]{2}\d\d(?:\s?(?=[a-z]{0,4}\s?\d)[a-z\d]{4}){2,7}(?:\s?\d{1,3})?",
    }.items()
}
_SHORT = ("cvv", "pin", "code", "bare_code")
_NOT_A_VALUE_BEFORE = re.compile(
    rf"(?:[$€£₽*•…#№+]|\d[:/,]|\.\.|[*•x]{{2}}\s|\d{{4}}\s|\+\d{{1,3}}\s\(?|{whole('ending ends оканчива* заканчива*')}.{{0,8}}|"
    + whole("""
        in from since until till at by after before about over within than of for around every last number
        в с до за после около через более по от году? номера? цифрами
    """)
    + r"\s)\Z"
)
_NOT_A_VALUE_AFTER = re.compile(
    r"[:/,]\d|\s\d{4}|\s?[%$€£₽*•]|[\s-]?"
    + whole("""
        times? digits? char* sec(?:ond)?s? min(?:ute)?s? hours? days? years? ms usd eur rub dollars? euros? lines?
        points attempts? users? раза? цифр* символ* знак* сек секунд* мин минут* час* дн(?:я|ей) год* г р руб* строк*
    """)
)
_PART_OF_CUE = re.compile(r"\s?(?:number|#|(?:was\s)?changed\sfrom)\s?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_SOME_CARD = re.compile(whole("card карт[а-я]{1,5} visa mastercard мир") + r"\s\Z")
_TROUBLE = re.compile(whole("forg[oe]t* lost reset* change* blocked забы* потеря* смени* сброси* помнит"))
_SIGNING_IN = re.compile(
    whole("""
        sms text(?:ed)? sent got gave shared app log+in sign+in verif* 2fa authenticator bank received dictated read+out entered expires
        смс* вход* войти подтвер* банк* приш[еол]* продиктова* назвал* сообщ* прислал* ввел* ввод* госуслуг* пуш* почт[уы]
    """)
)
_POSTAL = re.compile(
    whole("india* address postal deliver* shipping area delhi mumbai bangalore bengaluru chennai pune")
)
_SERIES = re.compile(rf"(?<!\w)(?!(?:NO|ID|IS|US|UK|РФ|RF|RU)\b)[A-ZА-Я]{{2}}\s(?:№\s?)?\Z")
_NUMBER_LABEL = re.compile(rf"(?:,|{whole('and its the его')})\s(?:{any_of('number no серия номер')}\.?\s|[№#]\s?)?\Z")
_JUST_THE_CODE = re.compile(rf"(?:\A|[.:,\"«]\s?|{whole('the my his her мой его ее вот')}\s)\Z")
_SHOPPING = re.compile(whole("discount off promo* coupon checkout error fail* returns? скидк* промо* ошибк* товар*"))
_FOR_SOMETHING = re.compile(rf"\s{any_of('is was')}\s\d|\s?[:=—–]\s?\d|\s-\s\d")


def find(passage: Passage) -> Iterator[Signal]:
    if passage.field_kind in _SHAPES:
        yield from _in_field(passage)
    for cue in passage.cues:
        if cue.kind in _SHAPES:
            yield from list(_after(passage, cue)) or _before(passage, cue)


def _in_field(passage: Passage) -> Iterator[Signal]:
    kind, value = passage.field_kind, passage.folded.strip()
    if kind == "bare_code":
        return
    start = passage.folded.index(value)
    if match := _SHAPES[kind].fullmatch(passage.folded, start, start + len(value)):
        yield _signal(passage, match, kind)
    else:
        yield from _after(passage, Cue(0, 0, kind))


def _after(passage: Passage, cue: Cue) -> Iterator[Signal]:
    previous = None
    for match in _SHAPES[cue.kind].finditer(passage.folded, cue.end, cue.end + links.REACH + 50):
        if previous is None:
            if match.start() - cue.end > links.REACH or not _belongs(passage, cue, match):
                continue
        elif not links.NEXT_VALUE.match(passage.folded, previous.end(), match.start()) or not _is_like(match, previous):
            return
        previous = match
        yield _signal(passage, match, cue.kind)


def _is_like(match: re.Match[str], previous: re.Match[str]) -> bool:
    return len(match.group()) == len(previous.group()) and not _NOT_A_VALUE_AFTER.match(match.string, match.end())


def _before(passage: Passage, cue: Cue) -> Iterator[Signal]:
    for match in _SHAPES[cue.kind].finditer(passage.folded, max(cue.start - 60, 0), cue.start):
        named = links.NAMED_AFTER.match(passage.folded, match.end(), cue.start)
        opens_text = match.start() == 0 and match.end() + 1 == cue.start and not _YEAR.fullmatch(match.group())
        if (named or opens_text) and _is_value(passage, cue, match) and not links.is_claimed(passage, match.start()):
            yield _signal(passage, match, cue.kind)


def _belongs(passage: Passage, cue: Cue, match: re.Match[str]) -> bool:
    between = passage.folded[cue.end : match.start()]
    if MASK.search(between) and not links.IS.search(MASK.split(between)[-1][:6]):
        return False
    if links.is_claimed(passage, match.start(), cue) or not _is_value(passage, cue, match):
        return False
    if links.ADJACENT.match(between) or links.RESUMES.search(between):
        return True
    if links.SENTENCE_END.search(between.rstrip()):
        return False
    linked = links.IS.search(between) or links.BECOMES.search(between)
    if cue.kind not in _SHORT:
        nearest = passage.cues_before(match.start(), links.REACH)[:1]
        if nearest and nearest[0].kind not in (cue.kind, "other") and links.CLAUSE_END.search(between):
            return False
        digits = digits_of(match.group())
        unlabelled = links.CLAUSE_END.search(between) and not _NUMBER_LABEL.search(between)
        if cue.kind == "passport" and unlabelled and match.group().isdigit() and not linked:
            return False
        if cue.kind == "passport" and len(match.group()) < 8:
            return len(between) < 25 and not links.CLAUSE_END.search(between)
        return cue.kind != "inn" or len(between) < 25 or inn.is_valid(digits)
    if links.CLAUSE_END.search(between) and not _ends_with_value(between, passage, match):
        return False
    if _FOR_SOMETHING.match(passage.folded, match.end()):
        return False
    if linked:
        return True
    last_four = _SOME_CARD.search(between) and _TROUBLE.search(passage.before(cue.start))
    return len(between.split()) <= 5 and not last_four and not _YEAR.fullmatch(match.group())


def _ends_with_value(between: str, passage: Passage, match: re.Match[str]) -> bool:
    """Whether the number is all that follows a comma or a colon, as in "the PIN is the same, 4821"."""
    return between.rstrip()[-1:] in (",", ":") and not passage.folded[match.end() : match.end() + 2].strip().isalpha()


def _is_value(passage: Passage, cue: Cue, match: re.Match[str]) -> bool:
    if cue.kind not in _SHORT:
        return cue.kind != "passport" or not _NOT_A_VALUE_AFTER.match(passage.folded, match.end()) or len(match[0]) > 7
    before = passage.before(match.start(), min(match.start() - cue.end, 40) if match.start() >= cue.end else 40)
    if not _PART_OF_CUE.fullmatch(before) and _NOT_A_VALUE_BEFORE.search(before):
        return False
    if _NOT_A_VALUE_AFTER.match(passage.folded, match.end()):
        return False
    around = passage.folded[max(cue.start - 60, 0) : cue.end + 80]
    size = len(digits_of(match.group()))
    if cue.kind == "bare_code":
        unqualified = _JUST_THE_CODE.search(passage.before(cue.start)) and 0 <= match.start() - cue.end <= 5
        if not passage.folded.startswith(("cod", "код"), cue.start):
            return size == 6 or (size >= 4 and passage.before(match.start(), 2) == ": ")
        return size >= 4 and bool(unqualified or _SIGNING_IN.search(around)) and not _SHOPPING.search(around)
    if cue.kind == "pin":
        return not (size == 6 and _POSTAL.search(around))
    return True


def _signal(passage: Passage, match: re.Match[str], kind: str) -> Signal:
    start, end = match.span()
    if kind == "passport" and (series := _SERIES.search(passage.text, max(start - 6, 0), start)):
        start = series.start()
    if kind in ("code", "bare_code"):
        kind = "cvv" if end - start == 3 else "code"
    return Signal(start, end, kind)
