import json
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from memoryadmin.errors import InvalidInput
from memoryadmin.management import base
from memoryadmin.services import import_store
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.import_files import Source
from memoryadmin.services.import_report import SKIPS, OnConflict, OnFinding, Options, Place, Report

PROGRESS_EVERY = 20_000
COUNTS = ("read", "new", "overwritten", "unchanged", "conflicting", "cleaned", "people")


class Command(base.Command):
    help = "Import memories from JSON Lines or a SqliteStore file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="- is standard input")
        parser.add_argument("--namespace", default="", metavar="NS", help="take only this part of the file")
        parser.add_argument(
            "--on-conflict",
            choices=list(map(str, OnConflict)),
            default=OnConflict.FAIL,
            help="when the store has another value under the same key (default: fail)",
        )
        parser.add_argument(
            "--on-finding",
            choices=list(map(str, OnFinding)),
            default=OnFinding.KEEP,
            help="for secrets, instructions and other people's details (default: keep, for review)",
        )
        parser.add_argument("--dry-run", action="store_true", help="show what would happen and write nothing")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        chosen = Options(OnConflict(options["on_conflict"]), OnFinding(options["on_finding"]), options["namespace"])
        path, dry_run = None if options["file"] == "-" else Path(options["file"]), options["dry_run"]
        try:
            opened = path.open("rb") if path else nullcontext(sys.stdin.buffer)
        except OSError as error:
            raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
        self._shown = 0
        with opened as file:
            report = import_store.run(COMMAND_LINE, Source(file, path), chosen, dry_run=dry_run, progress=self._show)
        if options["json"]:
            self.say(json.dumps(_as_json(report, dry_run), indent=2))
        elif report.errors:
            self.progress("\n".join(map(base.printable, _errors(report))))
        else:
            self.say("\n".join(map(base.printable, _as_text(report))))
        if not report.complete:
            sys.exit(2 if report.errors else 1)

    def _show(self, done: int, total: int) -> None:
        if abs(done - self._shown) >= PROGRESS_EVERY:
            self._shown = done
            self.progress(f"Checked {done:,} of {total:,} memories")


def _as_json(report: Report, dry_run: bool) -> dict[str, Any]:
    return {
        "dry_run": dry_run,
        **{name: getattr(report, name) for name in ("imported", *COUNTS, "skipped", "findings", "unembedded")},
        "errors": [problem._asdict() for problem in report.errors],
        "more_errors": report.more_errors,
        "first_conflicts": [
            {"line": place.line, "namespace": place.namespace, "key": place.key} for place in report.first_conflicts
        ],
        "first_findings": list(map(asdict, report.first_findings)),
        "first_skipped": [{"line": line, "cause": cause} for line, cause in report.first_skipped],
        "notes": report.notes,
        "scanned": report.scanned,
    }


def _line(report: Report, number: int) -> str:
    return f"{'Row' if report.is_sqlite else 'Line'} {number}"


def _errors(report: Report) -> Iterator[str]:
    yield from (f"{_line(report, line)}: {cause}" if line else cause for line, cause in report.errors)
    if report.more_errors:
        yield f"There are more errors after these {len(report.errors)}."
    yield "Nothing was imported."


def _as_text(report: Report) -> Iterator[str]:
    def where(place: Place) -> str:
        return f"  {_line(report, place.line)}: {'.'.join(place.namespace)} / {place.key}"

    yield from (f"{name.capitalize()}: {getattr(report, name):,}" for name in COUNTS)
    yield from (f"Skipped, {str(SKIPS[cause]).lower()}: {count:,}" for cause, count in report.skipped.items())
    yield from (f"Findings, {rule}: {count:,}" for rule, count in report.findings.most_common())
    yield from (f"{where(place)}: {place.rule}: {place.text}" for place in report.first_findings)
    yield from report.notes
    if report.unembedded:
        yield f"Texts without an embedding: {report.unembedded:,}."
        yield "To search them by meaning, set MEMORYADMIN_EMBEDDINGS and run `memoryadmin embeddings --repair`."
    if report.stopped:
        yield "The store has other values for:"
        yield from map(where, report.first_conflicts)
        yield "Nothing was imported. Choose --on-conflict skip, overwrite or newer."
    elif not report.imported:
        yield "This was a dry run, so nothing was imported."
    else:
        yield f"Memories imported: {report.to_write:,}."
        if not report.scanned:
            yield "The worker will list them and fill the review queue. Without one, run `memoryadmin scan`."
