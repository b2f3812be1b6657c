"""Run from the checkout: python -m benchmarks.scale MEMORIES"""

import argparse
import os
import pkgutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import django
import psycopg
from django.core.management import call_command
from django.db import connections

from benchmarks.scale import load, measuring, people
from benchmarks.scale.measuring import Bench
from memoryadmin import environment, private_postgres

# In the order in which they run. Each needs `build`, and those after `full_scan` show its findings.
STAGES = {
    stage: module
    for module, stages in (
        ("building", "build full_scan worker_scan disk secrets exports"),
        ("browsing", "lists pages limited users"),
        ("crawling", "crawl"),
        ("browsing", "unvacuumed"),
        ("building", "rescan"),
        ("deleting", "erase_one erase_many erase_gently erase_talkative"),
        ("sweeping", "sweep_expired sweep_embedded"),
        ("contention", "contention"),
        ("failing", "scale_out"),
        ("history", "history"),
        ("deciding", "dismiss_all"),
        ("sweeping", "sweep_gently"),
    )
    for stage in stages.split()
}
# What a production server with a solid-state disk would have. Durability stays on.
SERVER = {"shared_buffers": "2GB", "max_wal_size": "16GB", "checkpoint_timeout": "30min", "random_page_cost": "1.1"}
MIN_MEMORIES = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("memories", type=lambda text: int(text.replace(",", "")))
    parser.add_argument("--home", type=Path, help="keep the database in this folder, to go on with it later")
    parser.add_argument(
        "--only", nargs="*", choices=STAGES, default=list(STAGES), metavar="STAGE", help=" ".join(STAGES)
    )
    parser.add_argument("--untuned", action="store_true", help="leave PostgreSQL's settings as they come")
    options = parser.parse_args()
    if options.memories < MIN_MEMORIES:
        parser.error(f"give at least {MIN_MEMORIES:,} memories")
    with ExitStack() as stack:
        home = (options.home or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        with private_postgres.running(home) as url, psycopg.connect(url, autocommit=True) as connection:
            for name, value in SERVER.items():
                connection.execute(f"ALTER SYSTEM SET {name} = {'DEFAULT' if options.untuned else repr(value)}")
        bench = Bench(stack.enter_context(private_postgres.running(home)), home, options.memories)
        stack.callback(connections.close_all)
        _prepare(bench)
        print(f"| {bench.memories:,} memories | memoryadmin | Baseline | Result | |\n|---|---|---|---|---|")
        for stage in (stage for stage in STAGES if stage in options.only):
            measuring.note(f"{stage}…")
            bench.settle()
            before = measuring.Ticks.now()
            pkgutil.resolve_name(f"benchmarks.scale.{STAGES[stage]}:{stage}")(bench)
            measuring.say(f"Processor time that the host withheld in `{stage}`", f"{before.withheld_since():.0%}")


def _prepare(bench: Bench) -> None:
    os.environ.update({environment.HOME: str(bench.home), environment.DATABASE_URL: bench.url})
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryadmin.settings"
    django.setup()
    if is_new := bench.sql("SELECT to_regclass('store')") == [(None,)]:
        measuring.note("loading…")
        load.load(bench.url, bench.memories)
    call_command("migrate", verbosity=0)
    if is_new:
        from memoryadmin.rules import config
        from memoryadmin.services import access, configure

        configure.save(access.COMMAND_LINE, config.from_toml(people.CONFIG))


if __name__ == "__main__":
    main()
