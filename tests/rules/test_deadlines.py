from datetime import date

import pytest
from pydantic import ValidationError

from memoryadmin.errors import InvalidInput
from memoryadmin.rules import deadlines
from memoryadmin.rules.deadlines import DEFAULTS, Deadline, Ground, Regime

KINDS = ["erasure", "access", "correction", "restriction"]


def due(deadline, received, *, extended=False, country="RU"):
    return deadlines.due(deadline, date.fromisoformat(received), extended=extended, country=country).isoformat()


@pytest.mark.parametrize(
    ("ground", "rules"),
    [
        ("request", ["stop", "access", "inaccurate", "stop"]),
        ("inaccurate", ["inaccurate", "access", "inaccurate", "inaccurate"]),
        ("stop", ["stop", "access", "stop", "stop"]),
        ("consent", ["consent", "access", "consent", "consent"]),
    ],
)
def test_only_152_fz_depends_on_ground_and_kind(ground, rules):
    assert [deadlines.rule_name("152-fz", ground, kind) for kind in KINDS] == [f"152-fz.{rule}" for rule in rules]
    for regime in ("gdpr", "ccpa"):
        assert {deadlines.rule_name(regime, ground, kind) for kind in KINDS} == {regime}


def test_every_request_has_a_default_and_every_default_is_used():
    names = {deadlines.rule_name(regime, ground, kind) for regime in Regime for ground in Ground for kind in KINDS}
    assert names == set(DEFAULTS)


@pytest.mark.parametrize(
    ("rule", "received", "plain", "extended"),
    [
        ("gdpr", "2025-03-05", "2025-04-05", "2025-06-05"),
        ("gdpr", "2025-01-31", "2025-02-28", "2025-04-30"),
        ("gdpr", "2023-11-30", "2023-12-30", "2024-02-29"),
        ("ccpa", "2025-01-01", "2025-02-15", "2025-04-01"),
        ("152-fz.access", "2025-09-01", "2025-09-15", "2025-09-22"),
        ("152-fz.access", "2025-09-06", "2025-09-19", "2025-09-26"),
        # 2 and 8 May were days off moved from January.
        ("152-fz.stop", "2025-04-30", "2025-05-20", "2025-05-27"),
        # Saturday 28 December was worked, and then nothing until 9 January.
        ("152-fz.stop", "2024-12-26", "2025-01-20", "2025-01-27"),
    ],
)
def test_deadlines_with_an_extension(rule, received, plain, extended):
    assert (due(DEFAULTS[rule], received), due(DEFAULTS[rule], received, extended=True)) == (plain, extended)


@pytest.mark.parametrize(("rule", "expected"), [("152-fz.inaccurate", "2025-11-12"), ("152-fz.consent", "2025-11-30")])
def test_deadlines_without_an_extension(rule, expected):
    assert due(DEFAULTS[rule], "2025-10-31") == expected
    with pytest.raises(InvalidInput, match="cannot be extended"):
        due(DEFAULTS[rule], "2025-10-31", extended=True)


def test_working_days_follow_the_country():
    one_day = Deadline(period="1 working day")
    assert [due(one_day, "2025-10-02", country=country) for country in ("RU", "DE")] == ["2025-10-03", "2025-10-06"]


def test_an_extension_in_another_unit_starts_at_the_first_deadline():
    assert due(Deadline(period=" 1  Month", extension="2 working days"), "2025-08-05", extended=True) == "2025-09-09"


@pytest.mark.parametrize("text", ["", "30", "0 days", "-1 days", "1.5 months", "2 weeks", "1000 days", 30])
def test_malformed_periods_are_refused(text):
    for fields in ({"period": text}, {"period": "1 day", "extension": text}):
        with pytest.raises(ValidationError):
            Deadline(**fields)


def test_country_codes():
    assert [deadlines.check_country(code) for code in ("RU", " de ", "usa")] == ["RU", "DE", "USA"]
    for code in ("", "XX", "NYSE", "Russia"):
        with pytest.raises(ValueError, match="two-letter"):
            deadlines.check_country(code)
