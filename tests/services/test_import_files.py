"""Reading files to import. None of this needs PostgreSQL."""

import gzip
import io
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from memoryadmin.rules.transfer import json_files, records
from memoryadmin.rules.transfer.records import Problem
from memoryadmin.services.import_files import Source
from tests.support.transfer import line, sqlite_store

NOW = datetime(2026, 10, 4, tzinfo=UTC)
CLEAN = line("u.facts", "a", "Любит чай ] } \\", created_at="2026-01-02T03:04:05Z") + line("u", "7", {"n": [1.5]})
ITEMS = list(map(json.loads, CLEAN.splitlines()))


def read(data, **options):
    return list(Source(io.BytesIO(data.encode() if isinstance(data, str) else data), **options).read(now=NOW))


def read_path(path):
    with path.open("rb") as file:
        return list(Source(file, path).read(now=NOW))


VARIANTS = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n").rstrip(),
    "remarks": f"```jsonl\n# By hand\n{CLEAN}```",
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "dotted": CLEAN.replace('["u", "facts"]', '"u.facts"'),
    "case": CLEAN.replace("created_at", "CreatedAt").replace("key", "KEY"),
    "number as key": CLEAN.replace('"7"', "7"),
    "zone": CLEAN.replace("T03:04:05Z", " 06:04:05+03:00"),
    "epoch": CLEAN.replace('"2026-01-02T03:04:05Z"', "1767323045000"),
    "array": json.dumps(ITEMS),
    "indented array": json.dumps(ITEMS, indent=2).encode("utf-16"),
    "indented objects": "\n".join(json.dumps(item, indent=2) for item in ITEMS),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_an_ordinary_file_reads_like_a_clean_one(name):
    assert [one[1:] for one in read(VARIANTS[name])] == [one[1:] for one in read(CLEAN)]
    assert read(CLEAN)[0].created_at == datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)


def test_an_array_reads_the_same_wherever_its_pieces_end(monkeypatch):
    text = json.dumps(ITEMS, indent=1)
    whole = read(text)
    for size in range(4, 40):
        monkeypatch.setattr(json_files, "CHUNK", size)
        assert read(text) == whole
    assert [one.line for one in whole] == [2, 13]


BAD = {
    "not valid JSON": '{"namespace": ',
    "not an object with": "7",
    "missing: key, value": '{"namespace": "u"}',
    "must be an object": line("u", "k", ["a"]),
    "holds a dot": '{"namespace": ["a.b@x"], "key": "k", "value": {}}',
    "no empty label": line("u..facts", "k", "x"),
    "NUL": line("u", "k", "a\x00b"),
    "broken Unicode": '{"namespace": "u", "key": "k", "value": {"a": "\\ud800"}}',
    "appears twice": '{"namespace": "u", "key": "k", "value": {"a": 1, "a": 2}}',
    "number is too long": '{"namespace": "u", "key": "k", "value": {"a": 1e99999999999999999999}}',
    "NaN or Infinity": '{"namespace": "u", "key": "k", "value": {"a": NaN}}',
    "could mean two": line("u", "k", "x", expires_at="04/10/2026"),
    "ttl_minutes must": line("u", "k", "x", ttl_minutes=-1),
    "2000 bytes": line("u", "k" * 2001, "x"),
    "format 1 only": line("u", "k", "x", format=2),
    "too deeply": "[" * 100_000,
    "too large": "x" * (records.MAX_LINE + 1),
    "as UTF-8": line("u", "k", "чай").encode("cp1251"),
}


@pytest.mark.parametrize("cause", BAD)
def test_an_error_names_its_line_and_cause(cause):
    bad = BAD[cause]
    *good, problem = read(CLEAN.encode() + b"\n" + (bad if isinstance(bad, bytes) else bad.encode()))
    assert len(good) == 2
    assert problem.line == 4
    assert cause in problem.cause


def test_files_that_are_cut_short_or_too_large_are_noticed():
    assert "cut short" in read(json.dumps(ITEMS)[:-1])[-1].cause
    assert "cut short" in read(gzip.compress(CLEAN.encode())[:-9])[-1].cause
    assert "too deeply" in read('[{"a":' + "[" * 100_000)[-1].cause
    assert "larger than 1 MB" in read(gzip.compress(b"\n" * 2**21), limit=2**20)[-1].cause


def test_fields_that_are_left_out_are_named():
    source = Source(io.BytesIO(line("u", "k", "x", expires="2030-01-01").encode()))
    list(source.read(now=NOW))
    assert source.notes[0].endswith("left out: expires.")


def test_a_sqlite_store_is_read_with_its_log_and_left_as_it_was(tmp_path):
    (live := tmp_path / "live #1?").mkdir()
    with sqlite_store(path := live / "store.db") as store:
        store.conn.execute("PRAGMA journal_mode = WAL")
        store.put(("u", "facts"), "k", {"text": "чай"}, ttl=0.4)
        [record] = read_path(path)
        assert (record.address, record.raw, record.ttl_minutes) == (("u.facts", "k"), '{"text": "чай"}', 1)
        assert record.created_at == store.get(("u", "facts"), "k", refresh_ttl=False).created_at.replace(tzinfo=UTC)
        assert timedelta(0) < record.expires_at - record.created_at < timedelta(hours=1)
        copied = shutil.copytree(live, tmp_path / "copied", ignore=shutil.ignore_patterns("*-shm"))
    for folder in (live, copied):
        before = {file.name: file.read_bytes() for file in folder.iterdir()}
        assert read_path(folder / "store.db") == [record]
        assert {file.name: file.read_bytes() for file in folder.iterdir()} == before
    source = Source(io.BytesIO(gzip.compress(path.read_bytes())))
    assert list(source.read(now=NOW)) == [record]
    assert "-wal" in source.notes[0]


def test_a_sqlite_file_that_is_damaged_or_no_store_is_refused(tmp_path):
    with sqlite_store(path := tmp_path / "store.db") as store:
        store.conn.execute("PRAGMA synchronous = OFF")
        for number in range(20):
            store.put(("u",), str(number), {"text": "x" * 2000})
        store.conn.execute("UPDATE store SET value = '{' WHERE key = '4'")
    assert [one.line for one in read_path(path) if isinstance(one, Problem)] == [5]
    assert "damaged" in read(path.read_bytes()[:-9000])[-1].cause
    with closing(sqlite3.connect(other := tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE checkpoints (thread_id)")
    assert "no LangGraph `store` table" in read_path(other)[0].cause
