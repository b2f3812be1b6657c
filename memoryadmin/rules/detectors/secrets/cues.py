"""The words that say what a value is, in a text or in the name of its field."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets.words import LETTER, any_of, fold, whole

_NOT_FOR_PAYING = any_of("""
    loyalty gift bonus club member(?:ship)? discount rewards? library transit transport metro sim fuel gym
    insurance medical student points access oyster
""")
_NOT_FOR_PAYING_RU = any_of("""
    бонусн* подарочн* скидочн* дисконтн* клубн* транспортн* накопительн* топливн* социальн* медицинск* сим sim
""")
_PUBLIC_CODE = any_of("""
    promo(?:tion(?:al)?)? discount coupon voucher referral invite zip post(?:al)? area country error status exit
    product item source bar qr tax bank sort swift branch colou?r dress response tracking currency airport
    (?:booking|order|reservation|flight|hotel)(?:+confirmation)?
""")
_PUBLIC_KEY = any_of("""
    public publishable primary foreign cache idempotency partition sort row object s3 routing dedup* project issue
    page next cursor pagination continuation lookup translation
""")
_LOCKED = any_of("""
    door gate garage safe alarm (?:pad)?lock(?:box|er)? unlock entry access keypad building atm cash+machine voicemail
    key+box vault intercom disarm screen(?:+time)? parental(?:+controls?)?
""")
_LOCKED_RU = any_of("""
    двер* сейф* сигнализаци* замк* ворот калитк* домофон* подъезд* доступа (?:раз)?блокировки банкомат* ключниц*
    ячейк* гараж* шлагбаум* чемодан* охраны родительского
""")
_BELONGS_TO_A_THING = any_of("""
    издели* товар* сделки объект* качеств* оборудован* котл* прибор* станк* счетчик* фасад* безопасности проект*
    здани* дома транспортн* автомобил* собак* кошк* кота питомц* животн*
""")

# Where two kinds match at one place, the earlier wins. `other` names numbers that are no secret, `phone` too.
_VOCABULARY = {
    "other": f"""
        {_NOT_FOR_PAYING}+cards? {_NOT_FOR_PAYING_RU}+карт* {_PUBLIC_CODE}+codes?(?!+(?:word|phrase))
        {_PUBLIC_KEY}+(?:key|token)s?
        карт*+(?:лояльности|постоянного|покупателя|клуба|магазина|участника|тройка|памяти)
        код*+(?:ошибки|товара|заказа|города|страны|региона|подразделения|брони*|скидки|купона|ответа|клиента)
        код*+на+скидку код*+подтверждения+(?:брони*|заказа) (?:промо|штрих|qr|трек)+код* (?:публичн|открыт)*+ключ*
        ключ*+(?:идемпотентности|кэша|кеша|записи|объекта|задачи) (?:тех|вет)*+паспорт*
        паспорт*+(?:на+)?{_BELONGS_TO_A_THING} (?:pet|dog|cat|product)+passports?
        кодов*+слов*+(?:акции|конкурса|розыгрыша|(?:для|на)+скидк*) (?:connector|gpio|header|enamel|lapel|map)+pins?
        confirmation+code+for+(?:the|his|her)?+(?:hotel|flight|booking|order|reservation|trip)
        (?:boarding|season|day|annual|monthly|gym|ski|bus|rail|park(?:ing)?|guest|visitor|travel|transit)+pass orders?
        tracking track invoices? receipts? tickets? bookings? reservations? shipments? parcels? packages? waybill awb
        loyalty member(?:ship)? bonus rewards? miles flyer voucher coupon promo serial imei iccid sku barcode ean upc
        gtin isbn article reference ref transactions? txn contract policy case claim meter timestamp ts epoch id uuid
        guid hash sha md5 checksum commit fingerprint version build model error zip application
        confirmation+(?:number|no) account+(?:number|no) flight room flat suite apartment apt port ein part fedex ups
        usps dhl
        rma label consignment delivery+(?:number|no) docket permit registration vin tag asset batch
        заказ(?:|а|у|е|ом|ы|ов) трек* отслеживани* отправлени* посылк* накладн* чек(?:|а|у|е) квитанци* билет*
        брон[ьи] бронировани* лояльности бонусн* купон* сертификат* серийн* артикул* транзакци* операци* договор*
        полис* заявк* заявлени* обращени* талон* тикет* счет+фактур* лицев*+счет* счетчик* идентификатор* хеш* хэш*
        коммит* верси* модел* ошибк* индекс* рейс* квартир* кв огрн* кпп бик окпо уин тройк[аиуе] сдэк абонемент*
        пропуск(?:|а) диплом* парти[яи] маркировк* штрихкод* постановлени* штраф*
    """,
    "phone": "phone tel mobile cell whatsapp(?!+code) fax call телефон* тел мобильн* звонит*",
    "cvv": """
        back+of+(?:the|my|his|her)+card cv[vc]2?(?:+код*)? cvn csc cvv+code (?:amex|card)+cid
        card+(?:security|verification)+(?:code|value|number) (?:code|digits|numbers?)+(?:on|from)+(?:the+)?back
        (?:код*|цифр*)+(?:на|с)+(?:оборот*|обратной) (?:код*|цифр*)+сзади трехзначн*+код* цвв свв цвц
        card+security(?=\\Z) security+(?:no\\.?|number)(?=:?\\s\\d{3,4}\\b) код*+с+карты
        security+digits (?:сзади|на+обороте)+(?:на+)?карт* обратн*+сторон*+карт* сививи
    """,
    "pin": f"""
        (?:unlocks?|opens)(?=(?:\\s\\w{{1,10}}){{0,2}}\\swith\\s\\d) m?pin(?:+code)?s? puk пин(?:+код*|а|ом|чик*|ы)?
        pin+код* keypad пук+код*
        {_LOCKED}+(?:code|combination|combo)
        (?:code|combination|combo)+(?:to|for|on)+(?:the|my|his|her|their)+(?:\\w{{1,10}}\\s)?{_LOCKED}
        (?:код*|шифр)+(?:от|для|на)?+{_LOCKED_RU} код*+(?:от|на)+(?:карт|телефон|айфон|планшет|приложени)*
        (?:code|combination)+(?:to|for)+(?:the|my|his|her|their)+(?:i?phone|ipad|tablet|laptop|suitcase)
        (?:(?:pad)?lock(?:box)?|safe|(?:вело)?замок|сейф|домофон)(?=(?::|\\sis|\\s—)\\s\\d[\\dк#-]{{2,9}}(?:\\.|\\Z))
    """,
    "code": """
        t?otp(?!+(?:secret|seed|key)) (?:2fa|mfa|sms|text|login|sign+in|auth*|verif*|confirmation|security)+codes?
        (?:one+time|backup|recovery|reset|two+(?:factor|step)|activation|digit|secret|e?+mail|whatsapp|telegram)+codes?
        (?:steam+guard|2+step|single+use)+codes? (?:2fa|mfa)+(?:backup|recovery)
        (?:six|6)+digit+number(?=(?:\\s\\w{1,12}){0,2}\\s(?:sent|texted|from))
        (?:смс|sms)+код* (?:одноразов|разов|проверочн|резервн|секретн|защитн)*+код*
        codes?+(?:just+)?(?:from|came|arrived|sent|texted|received)
        код*+(?:двухфактор*|активации|подтверждения|из)
        код*+(?:верификации|авторизации|безопасности|восстановления|проверки|входа|2fa)
        код*+для+(?:входа|подтверждения|авторизации) цифр*+из+(?:смс|sms|сообщения|пуша|письма)
    """,
    "phrase": """
        pass+phrase (?:code|secret|security|memorable|control|safe|verification|challenge|duress|magic)+(?:word|phrase)
        (?:security|secret|memorable|challenge|recovery)+(?:answer|question) (?:verbal|spoken)+pass(?:word|code)
        mother(?:['’]?s)?+maiden+name девичь*+фамили*+(?:матери|мамы) контрольн*+информаци* слов*+парол*
        (?:секретн|контрольн)*+ответ* проверочн*+слов*(?!\\sк\\s) kodovoe+slovo кодовое(?=\\s?[:—–«]) секретк[аиу]
        (?:seed|recovery|mnemonic|backup)+(?:phrase|words) mnemonic wallet+seed
        (?:кодов|секретн|контрольн|парольн|мнемоническ)*+(?:слов|фраз|вопрос)* (?:сид|seed)+фраз*
        фраз*+(?:для+)?восстановления
    """,
    "password": """
        (?:pg)?pass?s?(?:[ _-](?=word|code))?(?:w[oe]?r?d|wrod|owrd|ord|wor|code)s? pwd? p/w pswd? pword psk parol
        п(?:[ао]ро|ар|рао|аор|ро)лл?(?:ь|я|ю|ем|е|и|ей|ями|ьчик) парол пасс?ворд*
        запарол* (?:wi+fi|wpa2?|network)+key ключ+(?:от+)?(?:wi+fi|вай+фа*|сети)
    """,
    "pass": "pass пасс?",
    "login": """
        credentials? creds log(?:s|ged|ging)?+[io]n(?:to)? sign(?:s|ed|ing)?+in(?:to)? gets?+in(?:to)? unlocks?
        authenticates? (?:locked|protected|encrypted|opens)(?=\\swith) disarms? wi+fi данн*+для+входа логин* учетк*
        учетн*+(?:данн|запис)* креды доступы? (?:admin|root)+account [вз]а?ходит вход(?:|а) авторизуется вай+фа*
        (?:за|во)йти логинится
        разблокир* (?:открывается|отпирается)(?=\\s(?:на|по|код))
    """,
    "token": """
        (?:api|access|secret|private|auth|app|license|licence|encryption|signing|master|account|service|recovery)+keys?
        (?:api|access|refresh|auth|bot|session|bearer|oauth|id)+tokens?
        (?:client|app|api|webhook|totp|otp|2fa)+(?:secret|seed)
        bearer authorization (?:api|апи)+(?:ключ|токен)* (?:секретн|приватн|закрыт|лицензионн)*+ключ*
        (?:ключ|токен)*+(?:(?:от|для|к)+)?(?:api|апи|доступа|бота|авторизации|шифрования) session+cookie
        (?:auth|app+id)(?==)
    """,
    "secret": "token secret токен(?:|а|у|ом|е) секрет(?:|а|ом)",
    "key": "key ключ(?:|а|у|ом|е|ик)",
    "bare_code": "codes? код(?:|а|у|ом|ы|ик)",
    "message": """
        2fa mfa authenticator texted text+message sms смс(?:к[аеиу])? аутентификатор* (?:банк|госуслуги)+прислал*
        text+from verification+(?:text|sms|message)
    """,
    "passport": """
        pass?ports? travel+document (?:загран)?+паспорт* загран(?:ник*)? пасп п-т пасспорт* серия(?:+и)?+номер
        удостоверени*+личности
    """,
    "snils": "снилс* snils страхов*+(?:номер|свидетельств)* пенсионное",
    "inn": "инн inn tin tax(?:payer)?+(?:id|number|identification) налогов*+номер* налогоплательщика",
    "ssn": "ssn itin social(?:+security)? soc\\.?+sec ss(?=\\s?#) социального+страхования",
    "iban": "iban ибан",
    "card": """
        cards? cc pan visa master+card maestro amex american+express mir union+pay jcb debit credit
        карт(?:а|ы|е|у|ой|очк*) кредитк* виз[аыуе] мастеркард* маэстро мир
    """,
}
_CUE = lazy.regex(
    rf"(?<!{LETTER})(?={LETTER}|2fa|[26][ -][sd])(?:"
    + "|".join(f"(?P<{kind}>{any_of(words)})" for kind, words in _VOCABULARY.items())
    + rf")(?!{LETTER})"
)
# After these a cue is the topic of something else: a password manager, a token limit, `pin_changed_at`.
_ABOUT = """
    managers? polic(?:y|ies) hints? length limits? count usage budget type name status strength rules? requirements?
    attempts? expir* format field page form link url path file id ids ttl prefix last suffix mask* issue* date
    protected required enabled photo scan office holder brand address symbol price app generator vault santa
    pads? пад[аеу]? reviews? prompt replacement
"""
_TOPIC = lazy.regex(rf"[ _-](?:(?:reset|change|recovery)[ _-])?{any_of(_ABOUT)}(?!{LETTER})")
_FIELD_TOPIC = lazy.regex(
    whole(f"""
        {_ABOUT} at on by changed updated created reset set used user(?:name)? email login method provider
        country year month time change changes age policy state error note notes problem help question storage
        подсказк* дата срок* выда* смен*
    """)
)
_ONLY_THE_QUESTION = lazy.regex(r"(?:question|вопрос)\Z")
_ANSWER = lazy.regex("answer|ответ")
_POSTAL_FIELD = lazy.regex("addr|shipping|deliver|postal|location|city")
_CAMEL_HUMP = lazy.regex(r"(?<=[a-z])(?=[A-Z][a-z]{2}|Id\b|At\b)|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_HUMP_HINT = lazy.regex(r"[a-zA-Z][A-Z][a-z]")
# In a field's name these make a password the topic: `forgot_password`, `смена_пароля`, `password_complaints`.
_TOPIC_IN_FRONT = lazy.regex(whole("forg[oe]t* lost has uses needs knows reset changed? last забы* потеря* смени*"))
_DECLINED = lazy.regex(r"парол(?:я|ю|ем|е|ей|ями)")
_STILL_THE_PASSWORD = lazy.regex(
    r"[\W\d_]{0,9}(?:\Z|[а-я]|" + whole("for of to value text plain* new old current wi+fi e?mail gmail") + ")"
)
NEAR_PASSWORD = "near_password"
HARMLESS = ("other", "phone")


class Cue(NamedTuple):
    start: int
    end: int
    kind: str


class Passage:
    """A text with what is known around it."""

    def __init__(self, text: str, field_kind: str) -> None:
        self.text = text
        self.folded = fold(text)
        self.field_kind = field_kind

    @lazy.attribute
    def cues(self) -> list[Cue]:
        humps = [hump.start() for hump in _CAMEL_HUMP.finditer(self.text)] if _HUMP_HINT.search(self.text) else []
        if not humps:
            return _cues_in(self.folded)
        # Read `dbPassword` as two words, then take the added spaces out of the offsets.
        spaced = " ".join(self.folded[start:end] for start, end in zip([0, *humps], [*humps, None], strict=True))
        spaces = [hump + added for added, hump in enumerate(humps)]
        return [
            Cue(start - bisect_right(spaces, start), end - bisect_right(spaces, end - 1), kind)
            for start, end, kind in _cues_in(spaced)
        ]

    def cues_before(self, position: int, reach: int) -> list[Cue]:
        """Nearest first."""
        first = bisect_right(self.cues, position - reach, key=_end)
        return self.cues[first : bisect_right(self.cues, position, key=_end)][::-1]

    def cue_after(self, position: int) -> Cue | None:
        index = bisect_right(self.cues, position, key=_end)
        return self.cues[index] if index < len(self.cues) else None

    def repeated_at(self, cue: Cue, times: int = 1) -> int:
        """Where a cue of this kind comes again. Searches stop there, so that no stretch is read over and over."""
        starts = self._starts.get(cue.kind, [])
        index = bisect_left(starts, cue.end) + times - 1
        return starts[index] if index < len(starts) else len(self.text)

    @lazy.attribute
    def _starts(self) -> dict[str, list[int]]:
        starts: dict[str, list[int]] = {}
        for cue in self.cues:
            starts.setdefault(cue.kind, []).append(cue.start)
        return starts

    def before(self, position: int, reach: int = 40) -> str:
        return self.folded[max(position - reach, 0) : position]


@lazy.per_word(4096)
def kind_of_field(field: str) -> str:
    """What a field's name says it holds: the kind of its last cue, unless the words after that change the subject."""
    name = fold(_CAMEL_HUMP.sub(" ", field))
    cues = _cues_in(name)
    if not cues:
        return ""
    last = cues[-1]
    if _ONLY_THE_QUESTION.search(name) and not _ANSWER.search(name):
        return ""
    if last.kind == "pin" and _POSTAL_FIELD.search(name):
        return "other"  # India's postcode
    if last.kind in ("card", "phone", "message", "login") and len(cues) > 1:
        # `pin_for_card` and `пароль от телефона` name their subject first.
        last = cues[-2] if cues[-2].kind in ("pin", "cvv", "code", "password") else last
    if last.kind not in HARMLESS and _FIELD_TOPIC.search(name, last.end):
        return ""
    return NEAR_PASSWORD if last.kind == "password" and _is_about_password(name, last) else last.kind


def _is_about_password(name: str, cue: Cue) -> bool:
    in_front = _TOPIC_IN_FRONT.search(name, name.rfind(".", 0, cue.start) + 1, cue.start)
    return bool(in_front or _DECLINED.match(name, cue.start) or not _STILL_THE_PASSWORD.match(name, cue.end))


def _cues_in(folded: str) -> list[Cue]:
    cues = (Cue(*match.span(), match.lastgroup or "") for match in _CUE.finditer(folded))
    return [cue for cue in cues if cue.kind in HARMLESS or not _TOPIC.match(folded, cue.end)]


def _end(cue: Cue) -> int:
    return cue.end
