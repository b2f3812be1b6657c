"""Words that are the same under inflection, a slip of the finger or another script."""

import re
import threading
from functools import lru_cache

import Stemmer
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

_LOCK = threading.Lock()
_RUSSIAN, _ENGLISH = Stemmer.Stemmer("russian", 0), Stemmer.Stemmer("english", 0)
# What Snowball leaves behind: `заказ`, `заказа(л)` and `заказыва(ет)` should meet, and so should `подарок`, `подарки`.
_RUSSIAN_REST = re.compile(r"(?<=...)(?:[ыи]ва|ова|[аеиоуыэюяьй]+)$|(?<=...)[ое](?=[кц]$)")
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
            return str(_ENGLISH.stemWord(_BRITISH.sub("", folded).replace("iz", "is")))
        return _RUSSIAN_REST.sub("", _RUSSIAN.stemWord(folded))


def is_typo(one: str, other: str) -> bool:
    """One letter dropped, added or swapped with the next. A changed letter in a short word makes another word."""
    shortest, longest = sorted((len(one), len(other)))
    if longest < 4 or not (one + other).isalpha() or OSA.distance(one, other, score_cutoff=1) > 1:
        return False
    if shortest == longest:
        return sorted(one) == sorted(other) or (longest >= 6 and one[0] == other[0])
    return longest >= 5 and one[0] == other[0]


def same_root(one: str, other: str) -> bool:
    """Whether one stem is the other with a short suffix, as `цитрус` and `цитрусов`, or `translat` and `translator`."""
    short, long = sorted((one, other), key=len)
    return len(short) >= 5 and len(long) - len(short) <= 3 and long.startswith(short) and long.isalpha()


@lru_cache(maxsize=4096)
def same_name(one: str, other: str) -> bool:
    """Whether two stems may be one name, generously: `яндекс` and `yandex`, `сбер` and `сбербанк`."""
    if not (one + other).isalpha():
        return one == other
    short, long = sorted((one.translate(_LATIN), other.translate(_LATIN)), key=len)
    if short == long or len(short) < 3:
        return short == long
    return long.startswith(short) or fuzz.ratio(short, long) >= (82 if one.isascii() == other.isascii() else 65)
