"""How a cue and a value are tied together by the words between them."""

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets.cues import HARMLESS, Cue, Passage
from memoryadmin.rules.detectors.secrets.words import MASK, any_of, whole

REACH = 100
_NO_CUE = Cue(-9, -9, "")
_QUOTE = r"""[\s"'`«“‘(*\\]{0,4}"""
_IS = """
    is are was were it['’]s its be been being remains? stays reads
    это был[ои]? будет так(?:ой|ое) следующий равен оста(?:лся|лось|ется) служит является вроде(?:+бы)? кажется
    звучит(?:+как)?
"""
_STILL = rf"(?:\s{any_of('still just simply always now currently actually probably the+word просто всегда слово')})?"
_BECOMES = "to now as на теперь стал"

IS = lazy.regex(rf"(?:[:=—–→]|[-=]>|\s-|{whole(_IS)}|['’]s){_STILL}{_QUOTE}\Z")
_LINK = lazy.regex(rf"[:=—–]|\s-\s|{whole(_IS)}")
BECOMES = lazy.regex(rf"{whole(_BECOMES)}{_QUOTE}\Z")
ADJACENT = lazy.regex(rf"{_QUOTE}\Z")
# Between two values of one cue: "from 1234 to 5678", "A, B and C".
NEXT_VALUE = lazy.regex(
    rf"""["'»”`]?(?:[,;/]|,?\s{any_of("to and or now new(?:+one)? на и или теперь новый -> →")})?\s{_QUOTE}\Z"""
)
_FULL_STOP = r"(?<!\bno)(?<!\b\w)(?<!\bсер)(?<!\bном)\.\s|[!?]\s"
SENTENCE_END = lazy.regex(rf"""{_FULL_STOP}|[;\n]|,\s?"\w{{1,40}}":""")
_CONJUNCTION = whole(r"and but because after(?!\sthe\s(?:reset|change)) when (?<!так\s)и но а после когда потому")
CLAUSE_END = lazy.regex(rf"[,;\n]|{_FULL_STOP}|{_CONJUNCTION}")
# "It is 4821" goes on about the last cue even in a new sentence, and so does the answer in a dialogue.
RESUMES = lazy.regex(
    whole("""
        it it['’]s its hers his mine theirs answer which one new old current temporary user customer client human said
        says gave replied answered
        он она оно его это вот новый старый текущий временный теперь пользователь клиент* ответ* назвал* продиктовал*
    """)
    + rf"(?:\s{any_of('is was now to as на такой')}){{0,2}}\s?[:—–-]?{_QUOTE}\Z"
)
# What stands between a value and a cue that follows it: "4821 is my PIN", "4821 — это пин".
NAMED_AFTER = lazy.regex(
    rf"""["'»”`]?,?\s(?:[—–=-]\s|\(|that['’]s\s|(?:[—–-]\s)?{any_of("is was as from это как из в+качестве")}\s)"""
    + any_of("my his her their the a your our user['’]s new old current мо[йяие] его ее ваш* наш* нов* стар* текущ*")
    + r"?\s?(?:[\w-]{1,12}\s){0,2}\Z"
)
# A remark between a cue and its link: "the password (work laptop) is", "пароль, который выдали в школе, …".
_ASIDE = lazy.regex(rf"\s?\([^()\n]{{1,50}}\)|,\s{any_of('which that котор*')}\s[^,.;:\n]{{1,60}},")
# The secret is described and then given: "is her birth year, 1968", "— кличка кота, Мурзик".
_DESCRIBED = lazy.regex(
    whole("name birthday birth year date anniversary town city кличк* имя фамили* дат[аы] год день название город")
    + r"(?:\s[\w'’]{1,15}){0,3}(?:[,:]|\s[—–-])\s[\"«]?\Z"
)
# What is done with a secret just before it is given: "key in 3057", "нужно набрать 7412".
ENTERED = lazy.regex(
    whole("""
        enters? entered types? typed (?:keys?|punch(?:es)?|types?|puts?)+in dials? press(?:es)?
        ввод* введи* ввести ввел* набира* набрать набери* кодом коду комбинацией словом
    """)
    + rf"{_QUOTE}\Z"
)
_USES = lazy.regex(whole("(?:re)?use[sd]? using set chose picked использу* поставил* выбрал*") + rf"\s{_QUOTE}\Z")
_IN_THE_ROLE = lazy.regex(
    rf"""["'»”]?,?\s{any_of("as for как в+качестве")}\s(?:{any_of("a the my his her their")}\s)?(?:\w{{1,12}}\s)?"""
)
_CHANGING = lazy.regex(whole("change* set reset updated? смени* помен* измени* замени*"))
_TROUBLE = lazy.regex(
    whole("""
        forg[oe]t* lost (?<!after\\sthe\\s)(?<!after\\s)reset* expired rejected blocked fail* problems? issues?
        trouble about wrong invalid error
        message button clicked
        забы* потеря* подходит сброс* восстанов* проблем* вопрос* смен[аыуе] ошибк* неверн* кнопк* пишет менеджер*
        подсказк* требовани*
    """)
)
_NUMBER_SIGN = rf"(?:[\s_#№.\"']|{any_of('number numbers num no nr id номер*')}){{0,8}}"
_LABELS = lazy.regex(_NUMBER_SIGN)
_LABELS_WITH_LINK = lazy.regex(rf"{_NUMBER_SIGN}(?:[:=—–-]|is|was)[\s\"'#№]{{0,4}}")
_NAMES_A_HASH = lazy.regex("commit|hash|checksum|fingerprint|коммит|х[еэ]ш")
_HAS_A_PIN = lazy.regex("phone|mobile|card|телефон|карт")
_PURPOSE = lazy.regex(rf"{whole('for of to on from от для к по на из')}\s(?:\w{{1,12}}\s)?\Z")


class Tie:
    """The words between a cue and a value that starts after it."""

    def __init__(self, passage: Passage, cue: Cue, start: int) -> None:
        self.passage = passage
        self.cue = cue
        self.between = passage.folded[cue.end : start]
        if ("(" in self.between or "," in self.between) and not MASK.search(self.between):
            self.between = _ASIDE.sub("", self.between)
        self.adjacent = bool(ADJACENT.match(self.between))
        self.linked = bool(IS.search(self.between[-24:]))

    @property
    def resumed(self) -> bool:
        return bool(RESUMES.search(self.between))

    @property
    def described(self) -> bool:
        described = _DESCRIBED.search(self.between)
        return bool(described and _LINK.search(self.between, 0, described.start())) and not self.troubled

    @property
    def entered(self) -> bool:
        return bool(ENTERED.search(self.between[-24:]))

    @property
    def crosses_sentence(self) -> bool:
        """A value that answers "Password?" or stands on the line below does not."""
        return len(self.between) > 2 and bool(SENTENCE_END.search(self.between.rstrip("\n")))

    @property
    def in_one_clause(self) -> bool:
        return not CLAUSE_END.search(self.between.rstrip().removesuffix(","))

    @property
    def changed(self) -> bool:
        """As in "changed the password to …"."""
        return bool(BECOMES.search(self.between) and _CHANGING.search(self._lead + self.between))

    @property
    def troubled(self) -> bool:
        return bool(_TROUBLE.search(f"{self._lead} {self.between}"))

    @property
    def direct(self) -> bool:
        """Whether the words state the secret, and do not report some trouble with it."""
        return self.in_one_clause and len(self.between.split()) <= (10 if self.linked else 7) and not self.troubled

    @property
    def _lead(self) -> str:
        return CLAUSE_END.split(self.passage.before(self.cue.start, 25))[-1]


def is_used_for(passage: Passage, start: int, end: int, cue: Cue) -> bool:
    """As in "uses 1357 for her PIN" and "uses her dog's name, Waffles, as her password"."""
    if not _IN_THE_ROLE.fullmatch(passage.folded, end, cue.start):
        return False
    before = passage.before(start)
    return bool(_USES.search(before) or _DESCRIBED.search(before))


def is_claimed(passage: Passage, start: int, cue: Cue = _NO_CUE) -> bool:
    """Whether a nearer word names the value at `start` as something harmless, as in "lost the PIN, ticket 4821"."""
    for nearer in passage.cues_before(start, 20)[:1]:
        if nearer.kind not in HARMLESS or nearer.start < cue.end:
            return False
        if _NAMES_A_HASH.match(passage.folded, nearer.start):
            return start - nearer.end <= 4
        completes_cue = nearer.start - cue.end <= 1 or _PURPOSE.search(passage.before(nearer.start))
        if _LABELS.fullmatch(passage.folded, nearer.end, start):
            return not (completes_cue and _HAS_A_PIN.search(passage.folded, nearer.start, nearer.end))
        return not completes_cue and bool(_LABELS_WITH_LINK.fullmatch(passage.folded, nearer.end, start))
    return False
