"""The time and peak memory of `export-store` and `import-store`, on a private PostgreSQL of its own.

Run from the checkout: python -m benchmarks.transfer [ROWS]

The baselines are the scripts that one would write instead: paging `PostgresStore.search` into a file, and
`PostgresStore.batch` of puts from it. They keep no dates and check nothing. There is no embedder.
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import psycopg
from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore

from benchmarks.scratch import database

PAGE = 5000
SEED = """
    INSERT INTO store (prefix, key, value)
    SELECT 'u-' || n / 20 || '.facts', md5(n::text), jsonb_build_object(
        'text', (ARRAY['Prefers delivery after ', 'Wears shoes of size ', 'Likes tea no. '])[n %% 3 + 1] || n %% 997,
        'source', 'chat')
    FROM generate_series(0, %s - 1) n
"""
# A child's own count of its peak starts from its parent's, so the command reports the kernel's for its own image.
MEASURED = """
import atexit, pathlib, sys
from memoryadmin import cli
report = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: report.write_text(pathlib.Path("/proc/self/status").read_text()))
cli.main()
"""


def main(rows: int) -> None:
    with (
        database() as url,
        psycopg.connect(url, autocommit=True) as connection,
        PostgresStore.from_conn_string(url) as store,
        tempfile.TemporaryDirectory() as folder,
    ):
        ours, plain = Path(folder, "ours.jsonl"), Path(folder, "plain.jsonl")
        connection.execute(SEED, [rows])
        connection.execute("ANALYZE store")
        print(f"| {rows:,} memories | Time | Peak memory | Baseline | Ratio |\n|---|---|---|---|---|")
        seconds, peak = _command(folder, "export-store", str(ours), "--namespace", "u-0")
        print(f"| Start-up: an export of 20 | {seconds:.1f} s | {peak} MB | | |", flush=True)
        _print("Export", _command(folder, "export-store", str(ours)), _page_out(store, plain))
        connection.execute("TRUNCATE store")
        baseline = _put_in(store, plain)
        connection.execute("TRUNCATE store")
        _print("Import", _command(folder, "import-store", str(ours)), baseline)
        assert connection.execute("SELECT count(*) FROM store").fetchone() == (rows,)


def _print(name: str, measured: tuple[float, int], baseline: float) -> None:
    seconds, peak = measured
    print(f"| {name} | {seconds:.1f} s | {peak} MB | {baseline:.1f} s | {seconds / baseline:.2f} |", flush=True)


def _command(folder: str, *arguments: str) -> tuple[float, int]:
    status, started = Path(folder, "status"), time.perf_counter()
    subprocess.run([sys.executable, "-c", MEASURED, status, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started, int(status.read_text().partition("VmHWM:")[2].split()[0]) // 1024


def _page_out(store: PostgresStore, path: Path) -> float:
    started, offset = time.perf_counter(), 0
    with path.open("w") as file:
        while page := store.search((), limit=PAGE, offset=offset, refresh_ttl=False):
            file.writelines(json.dumps(item.dict()) + "\n" for item in page)
            offset += PAGE
    return time.perf_counter() - started


def _put_in(store: PostgresStore, path: Path) -> float:
    started = time.perf_counter()
    with path.open() as file:
        while page := list(map(json.loads, islice(file, PAGE))):
            store.batch([PutOp(tuple(item["namespace"]), item["key"], item["value"]) for item in page])
    return time.perf_counter() - started


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
