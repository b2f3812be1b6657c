"""A short cut changes no result: each is held against the long way, on labelled texts and on seeded noise."""

import json
import re
import subprocess
import sys
import uuid
from decimal import Decimal
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from random import Random

import pytest

from memoryadmin import rules
from memoryadmin.rules import dates, facts, lazy, masking, search, texts, values
from memoryadmin.rules.detectors import contradictions, instructions, phrases, strangers, transient
from memoryadmin.rules.detectors.contradictions import denials, frames
from memoryadmin.rules.detectors.hits import Row
from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.sections import Kind

DEV = Path(__file__).parents[2] / "benchmarks" / "labelled" / "dev"
ANYTHING = re.compile("")


def labelled(name):
    return [json.loads(line) for line in (DEV / name).read_bytes().splitlines()]


def noise(pieces, count=3000, longest=9):
    random = Random(7)
    return ["".join(random.choices(pieces, k=random.randint(1, longest))) for _ in range(count)]


def uuids(count):
    random = Random(7)
    return [str(uuid.UUID(int=random.getrandbits(128))) for _ in range(count)]


def test_dates_are_found_alike_without_their_gates(monkeypatch):
    pieces = ["2026", "04", "4", "13", *"-/._ ", " ", ", ", "May", "окт", "T", "20260413", "4 May ", "May 4 ", "04.04."]
    samples = noise(pieces, 6000, 6)
    gated = list(map(dates.find, samples))
    monkeypatch.setattr(dates, "_SPELLINGS", [(ANYTHING, spellings) for _gate, spellings in dates._SPELLINGS])

    assert list(map(dates.find, samples)) == gated
    assert sum(bool(moment) for moment, _rest in gated) > 100


def test_suspects_are_found_alike_without_their_gates(monkeypatch):
    pieces = [*"  .-_@(+)\xa0a7я", "900", "45", "1234", "٣٣", "USER ", "CLİENT ", "clıent ", "uſer ", "Клиент ", "b.co"]
    samples = noise(pieces)
    gated = list(map(strangers._in_text, samples))
    monkeypatch.setattr(strangers, "_FOLDED_CUE_WORD", ANYTHING)
    monkeypatch.setattr(strangers, "_DIGITS_OF_A_PHONE", ANYTHING)
    monkeypatch.setattr(strangers, "_NOT_A_PLAIN_WORD", re.compile(r"[\d@_]|\w[.-]\w"))

    assert list(map(strangers._in_text, samples)) == gated
    assert {one.kind for found in gated for one in found} == {strangers.ID, strangers.CONTACT}


def test_a_uuid_may_be_an_id_but_its_digits_are_no_phone():
    for key in (*uuids(300), "a2345678-1234-1234-1234-123456789012"):
        assert strangers._in_text(key) == ((0, 36, strangers.ID, key),)


@pytest.mark.parametrize("detector", [instructions, transient])
def test_phrases_are_found_alike_with_no_gate_and_little_room(detector, monkeypatch):
    samples = [entry["text"] for entry in labelled("facts.jsonl")]
    gated = list(map(detector.find, samples))

    class Everything:
        def __contains__(self, member):
            return True

    monkeypatch.setattr(phrases, "CACHED_STEPS", 200)
    monkeypatch.setattr(phrases, "CACHED_WORDS", 200)
    ungated = phrases.Vocabulary(detector.__name__, ())
    ungated._needed = ungated._stem_starts = Everything()
    ungated._tails = ("",)
    monkeypatch.setattr(detector, "_vocabulary", lambda: ungated)

    assert list(map(detector.find, samples)) == gated
    assert sum(map(bool, gated)) > 50
    assert sum(len(word.steps) for word in ungated._words.values()) <= 201


def test_contradictions_are_found_alike_without_their_gates(monkeypatch):
    pairs = [[Statement(entry["a"]), Statement(entry["b"])] for entry in labelled("pairs.jsonl")]
    people = [*pairs, *([one for pair in Random(seed).sample(pairs, 10) for one in pair] for seed in range(30))]
    gated = list(map(contradictions.find, people))

    class Everything:
        def isdisjoint(self, keys):
            return False

    monkeypatch.setattr(frames, "_recurring", lambda clauses: Everything())
    monkeypatch.setattr(denials, "_at_issue", lambda denied: Everything())

    assert list(map(contradictions.find, people)) == gated
    assert sum(map(bool, gated)) > 50


def test_a_row_finds_all_that_its_texts_hold():
    random = Random(7)
    names = ["text", "user_id", "pin", "password", "date", "ann@example.com", "4111111111111111", "facts"]
    held = ["2026-10-04T10:00:00+00:00", "2026-10-04 10:00", "Tea", "password: Tadpole!88", 4821, ["c-17"], *uuids(1)]
    for _ in range(300):
        value = {name: random.choice(held) for name in random.sample(names, 2)}
        row = Row(Address("a", "k"), value, facts.read("k", value, None, Kind.FACTS), Kind.FACTS)
        every = [(path, number, text) for path, numbered in row.numbered.items() for number, text in numbered]

        assert row.suspects == [(path, n, one) for path, n, text in every for one in strangers.suspects(text)]
        assert row.secrets == [(path, n, one) for path, n, text in every for one in masking.secrets_in(text)]
        assert row.masker.secrets == masking.Masker.of("k", value).secrets


def test_a_digest_is_that_of_the_sorted_json():
    words = noise([*map(chr, range(0x80)), *"яé\u2028\u2029😀"], 900)
    flat = [dict(zip(words[at : at + 3], words[at + 3 : at + 6], strict=True)) for at in range(0, 900, 6)]
    for value in [*flat, {}, {"a": Decimal("1.0")}, {"a": ["b"]}, {1: "a"}]:
        assert values.digest(value) == sha256(values.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def test_keys_count_as_generated_as_they_do_in_search():
    for key in [*uuids(20), *noise([*"0aF-x", "0123", "abcd"], 300)]:
        assert texts.is_generated(key) == search.is_generated(key)


def test_a_cache_of_words_stays_small_and_keeps_no_long_text():
    asked = []
    cached = lazy.per_word(10)(lambda word: asked.append(word) or len(word))
    long = "x" * (lazy.LONGEST_WORD + 1)

    assert [cached(word) for word in ("tea", "tea", long, long)] == [3, 3, len(long), len(long)]
    assert asked == ["tea", long, long]
    for number in range(95):
        cached(str(number))
    assert len(cached.__self__) <= 10


def test_every_expression_that_is_put_off_compiles():
    modules = [import_module(found.name) for found in walk_packages(rules.__path__, f"{rules.__name__}.")]
    put_off = [one for module in modules for one in vars(module).values() if isinstance(one, lazy._Regex)]

    assert put_off
    assert all(one.groups >= 0 for one in put_off)


def test_importing_the_rules_loads_no_vocabulary():
    program = "import sys; from memoryadmin.rules.detectors import one_memory, reasons; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()

    assert "memoryadmin.rules.detectors.one_person" in loaded
    assert "memoryadmin.rules.detectors.terms" not in loaded
