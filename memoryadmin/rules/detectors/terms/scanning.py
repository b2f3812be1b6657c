"""A text as a row of terms: words and set phrases with their meanings and places."""

import re

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.terms.lexicon import PHRASES, Word, look_up

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

_WORDS = r"[^\W\d_]++(?!\d|(?<=\b[A-ZА-Я])-\d)(?:['’][^\W\d_]++)?"
_OTHERS = (
    r"(?P<iso>\d{4}-\d\d-\d\d)(?!\d)|(?P<dotted>\d\d?\.\d\d\.\d{4})(?!\d)"
    r"|2[Ff][Aa]\b"
    r"|\+\d[\d ()-]{8,16}\d|8[ (-]{1,2}\d{3}[ )-]{1,2}\d{3}[ -]?\d\d[ -]?\d\d|\d{1,3}(?:[, \xa0]\d{3}){1,4}(?!\d)"
    r"|\d++(?>(?:[.,:/-]\d++)*)(?:(?:st|nd|rd|th|-?(?:го|ого|ом|ой|ый|ая)|-[ймеях]|[^\W\d_])\b)?"
    r"|[A-ZА-Я]-\d++|[^\W_]++|[,;:!?—–=$€£₽%&<>]|\.(?!\w)|(?<= )-(?= )|(?<=\w)[+#]++|(?<!\w)-(?=\d)"
)
_TOKEN = re.compile(f"{_WORDS}|{_OTHERS}")
_TOKEN_OR_EMAIL = lazy.regex(rf"[\w.+-]{{1,64}}+@[\w-]++(?>(?:\.[\w-]++)+)|{_WORDS}|{_OTHERS}")

# A full stop after these ends no sentence.
_ABBREVIATIONS = frozenset(
    {"dr", "mr", "mrs", "ms", "st", "apt", "approx", "vs", "ул", "д", "кв", "г", "им", "пр", "тел", "тыс", "корп"}
)
_MULTIPLIERS = {"thousand": 1000, "million": 1_000_000}
_BEFORE_NOON = frozenset({"am", "утра", "ночи"})
_AFTER_NOON = frozenset({"pm", "вечера"})
# Longer ways to write "am" and "pm" after an hour.
_MERIDIEM = re.compile(
    r"(?<=[\d ])(?P<dotted>[ap])\.m\b\.?|(?:(?<=\d )|(?<=(?:one|two|six|ten) )|(?<=(?:four|five|nine) )"
    r"|(?<=(?:hree|even|ight) ))in the (?:(?P<early>morning)|evening|afternoon)|(?<= )час(?:а|ов) (?=утра|вечера|ночи)"
)


class Term:
    """A word in its place. Reading the clause fills in `role`, and nothing changes it afterwards."""

    __slots__ = ("end", "key", "kind", "role", "start", "word")

    def __init__(self, word: Word, start: int, end: int) -> None:
        self.word = word
        self.key = word.key
        self.kind = word.kind
        self.start = start
        self.end = end
        # The kind of the preposition that governs it, such as `without`, `over` or `from`.
        self.role = ""


def scan(text: str) -> list[Term]:
    terms: list[Term] = []
    if ".m" in text or "in the " in text or " час" in text:
        text = _MERIDIEM.sub(_shortened, text)
    for match in (_TOKEN_OR_EMAIL if "@" in text else _TOKEN).finditer(text):
        if match.lastgroup:
            terms += [Term(look_up(part), *match.span()) for part in _date_parts(match[0])]
            continue
        word = look_up(match[0])
        start, end = match.span()
        if word.form == "." and terms and terms[-1].word.form in _ABBREVIATIONS:
            continue
        if terms and terms[-1].kind == "number" and (number := _completed(terms[-1].word, word)):
            terms[-1] = Term(number, terms[-1].start, end)
        else:
            terms.append(Term(word, start, end))
    _join_phrases(terms)
    return terms


def keys_of(listed: str) -> frozenset[str]:
    """The keys of the words and `set_phrases` that a vocabulary file lists."""
    return frozenset(term.key for entry in listed.split() for term in scan(entry))


def _shortened(match: re.Match[str]) -> str:
    """Padded, so that the words after it keep their places."""
    half = match["dotted"] or ("a" if match["early"] else "p")
    return (f"{half}m" if match[0].isascii() else "").rjust(len(match[0]))


def _completed(number: Word, word: Word) -> Word | None:
    """One number out of two words: "120 thousand", "twenty five", "5 pm"."""
    if len(number.key) > 5:
        return None
    if word.key in _MULTIPLIERS and number.key.replace(".", "", 1).isdecimal():
        return look_up(str(round(float(number.key) * _MULTIPLIERS[word.key])))
    hour, _colon, minutes = number.key.partition(":")
    if not hour.isdecimal():
        return None
    if word.kind == "number" and (number.form + word.form).isalpha() and len(word.key) == 1 and hour[1:] == "0":
        return look_up(hour[0] + word.key) if hour != "10" else None
    if int(hour) <= 12 and (word.form in _BEFORE_NOON or word.form in _AFTER_NOON):
        return look_up(f"{int(hour) % 12 + 12 * (word.form in _AFTER_NOON)}:{minutes or '00'}")
    return None


def _date_parts(date: str) -> list[str]:
    day, month, year = date.split(".") if "." in date else date.split("-")[::-1]
    return [day, MONTHS[int(month) - 1], year] if 1 <= int(month) <= len(MONTHS) else [date]


def _join_phrases(terms: list[Term]) -> None:
    for index, term in enumerate(terms):
        if (openings := PHRASES.get(term.word.stem)) and index + 1 < len(terms):
            for parts, inflected, key, kind in openings.get(terms[index + 1].word.stem, ()):
                end = index + len(parts)
                if [part.word.stem if inflected else part.word.form for part in terms[index:end]] == parts:
                    term.key, term.kind, term.end = key, kind, terms[end - 1].end
                    del terms[index + 1 : end]
                    break
        if term.kind == "idiom":
            terms[index : index + 1] = [Term(look_up(word), term.start, term.end) for word in term.key.split()]
