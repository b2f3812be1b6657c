"""In the examples ⟦…⟧ marks a secret, and `name ⇒ ` gives the field. Every value is made up."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from stdnum import luhn

from memoryadmin import i18n
from memoryadmin.rules.detectors import secrets

SECRETS = {
    "card": [
        "Customer's card is ⟦4111 1111 1111 1111⟧, exp 08/28",
        "⟦4111\xa01111\xa01111\xa01111⟧",
        "Amex ⟦3782 822463 10005⟧",
        "Зарплату получает на ⟦2200-0000-0000-0004⟧",
        "Maestro ⟦6759 0000 0000⟧",
        "Paid for the order with ⟦4111111111111111⟧",
        "Refund order 55821 to ⟦4111.1111.1111.1111⟧",
        "Card used for the order: ⟦4012888888881881⟧",
        "⟦4111 1111 1111 1111⟧ ⟦5555 5555 5555 4444⟧",
        "İİ ⟦4111111111111111⟧ 12/27",
        "payment.card_number ⇒ ⟦4111111111111111⟧",
    ],
    "cvv": ["CVV2 виртуальной карты — ⟦265⟧", "The three digits on the back are ⟦629⟧", "card.cvc ⇒ ⟦007⟧"],
    "iban": ["Rent goes to ⟦DE89 3704 0044 0532 0130 00⟧ on the 1st", "⟦gb82west12345698765432⟧"],
    "passport": [
        "Паспорт серия ⟦45 09 № 123456⟧ выдан 12.03.2010, код подразделения 770-001",
        "Серия ⟦4512, номер 638207⟧",
        "Загранпаспорт ⟦75 1234567⟧ до 2030 года",
        "UK passport no. ⟦533380006⟧",
        "German passport ⟦C01X00T47⟧ expires in 2029",
        "Passport ⟦AB 1234567⟧",
        "passportNumber ⇒ ⟦703418825⟧",
    ],
    "snils": ["Для школы: ⟦112-233-445 95⟧", "снилс ⇒ ⟦11223344595⟧"],
    "inn": ["Самозанятая, ИНН ⟦500100732259⟧"],
    "ssn": ["New hire, ⟦536-90-4399⟧, starts in May", "Her social is ⟦536904399⟧"],
    "password": [
        "My password is ⟦hunter2⟧.",
        "my pasword is ⟦sunshine⟧",
        "Changed password from ⟦oldPass1⟧ to ⟦N3wPass!9⟧ on Tuesday",
        "Password for Home_5G is ⟦sunflower⟧",
        "Password is ⟦Tom&Jerry=1⟧",
        "Password: ⟦-Qaz2wsx⟧",
        "⟦Tr0ub4dor&3⟧ is my password",
        "Passphrase for the backup drive is ⟦copper lantern sleepy goat⟧",
        "Agent: What's your password?\nUser: ⟦Blue42sky⟧",
        "Signs in to the portal using ⟦Tadpole!88⟧",
        "Логин/пароль: admin/⟦admin123⟧",
        "пароль от личного кабинета ⟦мурзик2015⟧",
        "Кодовое слово «⟦синий кит⟧»",
        "DB_PASSWORD=⟦changeme⟧",
        '{"user":"bob","dbPassword":"⟦p@ss w0rd⟧","age":31}',
        "Server=db;User Id=sa;Password=⟦Str0ng!Pw⟧;Database=x",
        "postgres://app:⟦s3cr@t⟧@db.example.com:5432/app",
        "curl -u bob:⟦s3cret⟧ https://example.com",
        "пароль ⇒ ⟦солнышко⟧",
        "Security answer (first pet) is ⟦Biscuit⟧.",
        "Пароль, который выдали в деканате, ⟦st48Kq1z⟧.",
        "Пароль — кличка кота, ⟦Мурзик⟧.",
        "Bank asks for a secret word; hers is ⟦marigold⟧.",
        "Uses ⟦sunflower⟧ as the password for everything.",
        "⟦Summer2024!⟧ is what she uses for the portal login.",
        "Unlocks the iPad with ⟦080914⟧.",
        "mothers_maiden_name ⇒ ⟦Kowalczyk⟧",
        "password_backup ⇒ ⟦Kaktus55⟧",
    ],
    "pin": [
        "PIN for the card ending in 4242 is ⟦9911⟧",
        "Asked for the PIN. It's ⟦4821⟧.",
        "⟦5082⟧ — пин от зарплатной карты",
        "пин ⟦четыре восемь два один⟧",
        "Has two PINs: ⟦1180⟧ for debit and ⟦7754⟧ for credit.",
        "Her PIN is her birth year, ⟦1968⟧.",
        "Велозамок: ⟦4419⟧",
        '{"pin": ⟦4821⟧, "floor": 1204}',
    ],
    "code": [
        "Your verification code is ⟦482 913⟧",
        "Клиент продиктовал код ⟦5521⟧",
        "Backup codes: ⟦4821-9921⟧, ⟦1123-5521⟧",
        "код_из_смс ⇒ ⟦7093⟧",
    ],
    "token": [
        "Uses ⟦sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8t⟧ at work",
        "Sent ⟦eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl⟧.",
        "Authorization: Bearer ⟦8f3Kd92LmQ0zXy7Bv1Nc⟧",
        "https://api.example.com/v1?api_key=⟦Zx81Kq0Pw93Lm2⟧&limit=10",
        "AWS_SECRET_ACCESS_KEY=⟦wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY⟧",
        "Ключ API для погоды ⟦9f8e7d6c5b4a39281706f5e4d3c2b1a0⟧",
        "accessToken ⇒ ⟦a8F3kL92mZq0Xy7Bv1Nc⟧",
    ],
    "private_key": [
        "Deploys with ⟦-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA7b\n-----END RSA PRIVATE KEY-----⟧ daily",
        "⟦-----BEGIN PRIVATE KEY-----\nMIIEowIBAAKCAQEA7b⟧ and the rest was cut",
    ],
}
HARMLESS = [
    "",
    "Order 4111111111111111 is late",
    "5105105105105100 is the tracking number",
    "Номер карты лояльности 4111 1111 1111 1111",
    "Номер платежа 2200000000000004",
    "Card 4111 1111 1111 1112",
    "Карта 4276 •••• •••• 1234",
    "Card ending in 4242",
    "Created at 1718000000008",
    "Pays by card, reach him on 380501234565",
    "ИНН компании 7707083893",
    "Part 536-90-4399 is out of stock",
    "Passport expires 2029-04-01, phone 9161234567",
    "Forgot password for account john_doe92",
    "Password was reset on 2024-03-12",
    "The password is too weak",
    "Password was entered wrong 3 times",
    "Password is stored in Bitwarden. Pixel8a is her phone",
    "Uses 1Password as a password manager",
    "Пароль — дата рождения дочери",
    "Кодовое слово забыла",
    "Забыл пин от карты 4821",
    "PIN was entered wrong 3 times, ticket 48213",
    "Delivery address Bangalore, PIN code 560001",
    "Код ошибки 4012 при входе",
    "Промокод SALE2024",
    "token limit 4096",
    "API_KEY=${API_KEY}",
    "Idempotency key 8f3Kd92LmQ0zXy7Bv1Nc",
    "Rotated the API key after commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "Workspace 99f8e47b-daa3-4356-90ed-a90665edd1af",
    "order_id ⇒ 4111111111111111",
    "key ⇒ user_prefs_v2",
    "tokens ⇒ 4096",
    "code ⇒ SUMMER25",
    "password ⇒  ",
    "password ⇒ User forgot it last week",
    "password_changed_at ⇒ 2024-01-02",
    "password_complaints ⇒ Frequent",
    "смена_пароля ⇒ Ежеквартально",
    "security_question ⇒ First pet",
    "Her maiden name is Novak.",
    "Asked to pin message 4821 in the channel.",
    "Код домофона знают 1200 жильцов.",
    "Код из СМС не приходит на 8 916 555-01-32.",
    "Паспорт котла № 4512 338190",
]
EXAMPLES = [(reason, example) for reason, examples in SECRETS.items() for example in examples]
MARKED = re.compile("⟦(.*?)⟧", re.DOTALL)


def mark(example):
    """The example with the detector's marks in place of its own."""
    field, _, text = MARKED.sub(r"\1", example).rpartition(" ⇒ ")
    for start, end, _reason in reversed(secrets.find(text, field)):
        text = f"{text[:start]}⟦{text[start:end]}⟧{text[end:]}"
    return f"{field} ⇒ {text}" if field else text


@pytest.mark.parametrize(("reason", "example"), EXAMPLES)
def test_the_whole_value_is_found_and_nothing_else(reason, example):
    field, _, text = MARKED.sub(r"\1", example).rpartition(" ⇒ ")
    assert mark(example) == example
    assert {signal.reason for signal in secrets.find(text, field)} == {reason}


@pytest.mark.parametrize("example", HARMLESS)
def test_look_alikes_are_left_alone(example):
    assert mark(example) == example


def test_a_code_after_the_expiry_date_is_the_cvv():
    assert secrets.find("5555555555554444 12/26 321") == [(0, 16, "card"), (23, 26, "cvv")]


def test_a_long_key_is_covered_to_its_end():
    example = f"api key: ⟦{'Zk83LmQp0Xv7' * 1000}⟧ for tests"
    assert mark(example) == example


@pytest.mark.parametrize("mask", ["[redacted]", "[erased]", "••••••", "•••2•••"])
def test_masked_text_is_clean(mask):
    masked = [MARKED.sub(mask, example) for _reason, example in EXAMPLES]
    assert [mark(example) for example in masked] == masked


def test_every_reason_has_its_own_translated_sentence(monkeypatch):
    monkeypatch.setattr(i18n, "_translate", str.upper)
    sentences = {secrets.explain(reason) for reason in [*SECRETS, "unknown"]}
    assert len(sentences) == len(SECRETS) + 1
    assert all(sentence.isupper() for sentence in sentences)


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(
    st.sampled_from(["4", "51", "2200", "6759"]),
    st.text("0123456789", min_size=14, max_size=14),
    st.sampled_from(["", " ", "-", "\xa0", "\u202f"]),
)
def test_any_issued_card_is_found_but_not_as_an_order_number(prefix, digits, gap):
    body = (prefix + digits)[:15]
    number = gap.join(re.findall("....", body + luhn.calc_check_digit(body)))
    assert mark(f"Платит с {number}.") == f"Платит с ⟦{number}⟧."
    assert secrets.find(f"Заказ № {number}") == []


PIECES = sorted({piece for _reason, example in EXAMPLES for piece in re.split(r"(\s|[⟦⟧])", example)})


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12),
    st.sampled_from(["", " "]),
    st.sampled_from(["", "password", "pin", "token", "login", "passport"]),
)
def test_spans_are_in_order_apart_and_inside_the_text(pieces, gap, field):
    text, position = gap.join(pieces), 0
    for start, end, reason in secrets.find(text, field):
        assert position <= start < end <= len(text)
        assert reason in SECRETS
        position = end
