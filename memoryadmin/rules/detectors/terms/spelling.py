"""Words that are the same under inflection, a slip of the finger or another script."""

import re
import threading

import Stemmer
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

_LOCK = threading.Lock()
_RUSSIAN, _ENGLISH = Stemmer.Stemmer("russian", 0), Stemmer.Stemmer("english", 0)
# What Snowball leaves behind: `заказ`, `заказа(л)` and `заказыва(ет)` should meet, and so should `подарок`, `подарки`.
_RUSSIAN_REST = re.compile(r"(?<=...)(?:[ыи]ва|ова|[аеиоуыэюяьй]+)$|(?<=...)[ое](?=[кц]$)")
_SUFFIX = re.compile(
    r"(?<=....)(?:er|or|ist|ian|ion|at|ment|al|anc|enc|ship|iv|ic|ant|ent|ur|ee|[eiy])$|(?<=...)(?:ner|mer|ger|ter)$"
    r"|(?<=...)(?:[иае]?тел|[иае]?тельн|ниц|ник|[щч]и[кц]|ист|ир|ац|[еая]нн?|н?ост|е?ств|ическ|е?ск|[ае]льн|[юуая]щ|[ое]в)$"
    r"|(?<=...[^аеиоуыэюя])(?:и[кнч]|[нк])$|(?<=..[бвмп])л$|(?<=[а-я]{4})[аеиоуыяь]$|(?<=...[аеия])[лт]$"
)
# These only make a verb perfective, as long as the other word has no prefix: `планир` and `запланир`.
_PREFIX = re.compile(r"(?:за|по|про|на|вы|с|у|о)(?=.{5})")
_SOFTENED = {"ж": "зд", "ч": "кт", "ш": "сх"}
_BRITISH = re.compile(r"(?<=...o)u(?=r)|(?<=...l)l(?=ing$|ed$|er)")
_CYRILLIC = "абвгдежзийклмнопрстуфхцчшщъыьэюя"
_ROMAN = "a,b,v,g,d,e,zh,z,i,i,k,l,m,n,o,p,r,s,t,u,f,h,ts,ch,sh,sh,,i,,e,iu,ia"
_LATIN = str.maketrans(
    dict(zip(_CYRILLIC, _ROMAN.split(","), strict=True)) | {"y": "i", "j": "i", "w": "v", "x": "ks", "q": "k"}
)


def fold(word: str) -> str:
    return word.casefold().replace("ё", "е").replace("’", "'").replace("é", "e")


def stem(folded: str) -> str:
    # A stemmer keeps state between calls, and the web server has threads.
    with _LOCK:
        if folded < "а":
            american = _BRITISH.sub("", folded) if "our" in folded or "ll" in folded else folded
            return str(_ENGLISH.stemWord(american.replace("iz", "is")))
        once = str(_RUSSIAN.stemWord(folded))
        # It takes `магнит` and `Руслан` for verbs and cuts them short, so their other cases have to follow.
        if once != folded and once.endswith(("ит", "ан", "ил")) and len(once) > 5:
            once = _RUSSIAN.stemWord(once)
        return _RUSSIAN_REST.sub("", once)


def roots(word: str) -> set[str]:
    """A stem and what is left of it as its suffixes come off: `руководител`, `руковод`."""
    found = {word}
    while (shorter := _SUFFIX.sub("", word, count=1)) != word and len(found) < 4 and len(word) < 30:
        if len(word := shorter) > 3:
            found.add(word)
    if len(word) > 3:
        found.update(word[:-1] + hard for hard in _SOFTENED.get(word[-1], ""))
    return found


def is_prefixed(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    prefix = _PREFIX.match(long)
    return prefix is not None and short in roots(long[prefix.end() :])


def is_typo(one: str, other: str) -> bool:
    """One letter dropped, added or swapped with the next. A changed letter in a short word makes another word."""
    shortest, longest = sorted((len(one), len(other)))
    if longest < 4 or not (one + other).isalpha() or OSA.distance(one, other, score_cutoff=1) > 1:
        return False
    if shortest == longest:
        return sorted(one) == sorted(other) or (longest >= 6 and one[0] == other[0])
    return longest >= 5 and one[0] == other[0]


def same_root(one: str, other: str) -> bool:
    """Whether two stems part only at their ends, as `цитрус` and `цитрусов`, or `восстановл` and `восстанавл`."""
    short, long = sorted((one.replace("о", "а"), other.replace("о", "а")), key=len)
    common = max(5, len(short) - 1)
    return len(short) >= 5 and len(long) - len(short) <= 3 and long[:common] == short[:common] and long.isalpha()


def same_name(one: str, other: str) -> bool:
    """Whether two stems may be one name, generously: `яндекс` and `yandex`, `сбер` and `сбербанк`."""
    if not (one + other).isalpha():
        return one == other
    short, long = sorted((one.translate(_LATIN), other.translate(_LATIN)), key=len)
    if short == long or len(short) < 3:
        return short == long
    return long.startswith(short) or fuzz.ratio(short, long) >= (82 if one.isascii() == other.isascii() else 65)
