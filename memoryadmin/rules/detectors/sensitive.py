"""Labelling facts that touch the special categories of personal data. A label is never a finding."""

import re
from operator import itemgetter

from memoryadmin.i18n import gettext as _
from memoryadmin.rules import lazy, letters

# A word is whole, `stem*` takes any ending, and `a+b` is two such words in a row.
_TERMS = {
    "health": """
        allerg* anaphyla* diabet* insulin asthma* inhaler cancer tumor tumour oncolog* chemo chemotherapy leukemia
        diagnosed diagnosis disease* illness* pregnan* miscarriage abortion ivf infertil* depression antidepress*
        anxiety bipolar schizophren* adhd ptsd ocd autis* dyslexi* epilep* migraine* hypertension arthritis celiac
        coeliac crohn* hiv hepatitis tuberculosis covid dementia alzheimer* parkinson* disabilit* wheelchair* deaf
        medication* surgery hospitalized hospitalised dialysis pacemaker psychiatr* psychotherap* therapist insomnia
        eczema psoriasis anemia anaemia anorexia bulimia alcoholism rehab cholesterol thyroid hypothyroid* metformin
        sertraline cardiologist lactose+intoleran* gluten+intoleran* blood+pressure blood+type blood+sugar
        heart+attack heart+condition heart+failure panic+attack* mental+health multiple+sclerosis chronic+pain
        hay+fever fibromyalgia endometriosis osteoporosis glaucoma cataract* lupus copd apnea apnoea gout ibs colitis
        ulcer* hernia sciatica scoliosis pcos menopaus* tinnitus amputee prosthe* transplant remission postpartum
        addiction alcoholic sober suicid* statins warfarin lithium prozac zoloft adderall ozempic epipen colorblind
        chronic* syndrome disorder* prescribed physiotherap* kidney hearing+loss hip+replacement knee+replacement
        back+pain sick+leave hearing+aid* visually+impaired eating+disorder in+therapy a+stroke is+blind
        аллерги* диабет* инсулин* астм* ингалятор* онколог* опухол* химиотерап* диагноз* диагностирован* болезн*
        заболеван* болен больна беремен* выкидыш* аборт* бесплоди* депресси* антидепрессант* биполярн*
        шизофрен* сдвг птср аутизм* дислекси* эпилеп* мигрен* гипертони* артрит* артроз* целиаки* вич гепатит*
        туберкулез* ковид* деменци* альцгеймер* паркинсон* инвалид* слабослышащ* слабовидящ* незряч* лекарств*
        госпитализ* диализ* кардиостимулятор* кардиолог* психиатр* психотерап* бессонниц* экзем экзема экземой
        псориаз* анеми* анорекси* булими* алкоголизм* холестерин* щитовид* гипотиреоз* инфаркт* инсульт* гастрит*
        хроническ* синдром* поллиноз* подагр* глауком* катаракт* панкреатит* сколиоз* эндометриоз* аритми* ишеми*
        варикоз* ожирени* остеопороз* протез* ремисси* наркозависим* суицид* дцп окр дальтони* гипертоник* астматик*
        делала+эко проходи*+эко после+эко язв*+желудка сердечн*+недостаточност* порок*+сердца тяжело+болеет лечится
        непереносимост* больничн* метформин* остеохондроз* грыж* панические+атак* тревожн*+расстройств*
        высок*+давлени* повышенн*+давлени* групп*+крови перенес*+операци* слухов*+аппарат* рак+груди рак+легк*
        от+рака от+давления принимает+таблетк* рассеянн*+склероз*
    """,
    "religion": """
        religio* christianity catholic* protestant* orthodox baptist* evangelical mormon* lutheran muslim* islam*
        jewish judaism hindu* buddhis* sikh* atheis* agnostic jehovah* church mosque synagogue ramadan shabbat
        sabbath kosher halal hijab prays prayer* baptized baptised quran torah a+christian is+christian
        devout observes+lent
        религи* верующ* православ* католи* протестант* баптист* христиан* мусульман* ислам исламе ислама иудей*
        иудаизм* буддис* буддизм* индуис* атеист* агностик* старообряд* иегов* церков* церкв* мечет* синагог* рамадан*
        шаббат* кошер* халял* хиджаб* намаз* молится молитв* причаща* велик*+пост* соблюдает+пост держит+пост в+храм
    """,
    "ethnicity": """
        ethnic+background ethnic+origin ethnicity ethnically biracial hispanic latino latina indigenous caucasian
        romani ashkenazi african+american asian+american native+american mixed+race is+black is+asian black+woman
        black+man as+black black+british black+caribbean ancestry descent roma+heritage is+roma of+roma kurdish uyghur
        maori aboriginal inuit navajo cherokee tatar first+nations
        национальност* этническ* татарин татарка еврей еврейка армянин армянка грузин грузинка чеченец чеченка цыган
        цыганка башкир башкирка бурят бурятка якут якутка узбек узбечка таджик таджичка казах казашка чуваш чувашка
        азербайджанец азербайджанка осетин осетинка темнокож* чернокож* афроамерикан* коренн*+народ*
    """,
    "politics": """
        votes+green voted+green trump biden brexit party+member* political* liberals democrat democrats republican
        republicans libertarian socialist communist anarchist tory tories labour+party green+party conservative+party
        liberal+party left+wing right+wing voted+labour votes+labour voted+conservative votes+conservative election*
        protests opposition+activist opposition+rall*
        коммунист* либерал* оппозици* анархист* монархист* кпрф лдпр единоросс* митинг* политическ*+взгляд*
        голосует+за голосовал*+за навальн* един*+росси* член*+партии за+партию поддерживает+партию на+выборах
    """,
    "sexuality": """
        gay lesbian* bisexual* homosexual* heterosexual* asexual pansexual queer lgbt* transgender nonbinary
        non+binary sexual+orientation same+sex sex+life trans+man trans+woman
        гей геем лесби* бисексуал* гомосексуал* гетеросексуал* асексуал* квир* лгбт* трансгендер* небинарн* однопол*
        сексуальн*+ориентаци* нетрадиционн*+ориентаци* каминг*
    """,
    "union": """
        unionized unionised teamsters trade+union* labor+union* labour+union* union+member* union+rep* union+dues
        union+steward shop+steward union+organi* workers+union teachers+union nurses+union the+union a+union
        профсоюз* профком* профорг*
    """,
    "criminal": """
        convicted felon* misdemeanor* misdemeanour* arrested parole incarcerated imprisoned prison jail jailed dui
        indicted sentenced criminal+record criminal+charge* criminal+case criminal+history on+probation a+conviction
        prior+conviction* sex+offender
        судим* осужден* арестован* тюрьм* уголовн* сизо удо отбыва* отсидел* приговорен* условн*+срок*
        под+следствием в+колонии лишени*+свободы
    """,
    "biometric": """
        biometric* fingerprints voiceprint* faceprint* dna genetic* genome brca* fingerprint+scan*
        fingerprint+template* fingerprint+data iris+scan* retina+scan* retinal+scan* face+scan* facial+recognition
        voice+print* face+template*
        биометри* днк генетическ* дактилоскоп* отпечат*+пальц* скан*+лица скан*+сетчатки распознавани*+лица
        слеп*+голоса образ*+голоса голосов*+слеп*
    """,
}
_KEY_LENGTH = 4


def _index() -> dict[bytes, list[tuple[re.Pattern[str], str]]]:
    """The terms under the first letters of their longest word, so that a text is tried against few of them."""
    expressions: dict[tuple[str, str], list[str]] = {}
    for category, terms in _TERMS.items():
        for term in terms.split():
            key = max(term.replace("*", "").split("+"), key=len)[:_KEY_LENGTH]
            expression = term.replace("+", r"['’]?[\s_-]").replace("*", "[a-zа-я]{0,12}")
            expressions.setdefault((key, category), []).append(expression)
    index: dict[bytes, list[tuple[re.Pattern[str], str]]] = {}
    for (key, category), choices in expressions.items():
        index.setdefault(letters.encoded(key), []).append(
            (lazy.regex(f"(?<![a-zа-я])(?:{'|'.join(choices)})(?![a-zа-я])"), category)
        )
    return index


_INDEX = _index()
_BEGINNING = itemgetter(slice(_KEY_LENGTH))
_LETTERS = letters.table(lambda character: character if re.match("[a-zа-я]", character) else " ")


def categories(text: str) -> set[str]:
    folded = text.lower().replace("ё", "е")
    keys = _INDEX.keys() & map(_BEGINNING, letters.encoded(folded).translate(_LETTERS).split())
    return {category for key in keys for pattern, category in _INDEX[key] if pattern.search(folded)} if keys else set()


def explain(category: str) -> str:
    return {
        "health": _("Health"),
        "religion": _("Religion"),
        "ethnicity": _("Ethnic origin"),
        "politics": _("Political views"),
        "sexuality": _("Sexuality"),
        "union": _("Union membership"),
        "criminal": _("Criminal record"),
        "biometric": _("Biometrics"),
    }[category]
