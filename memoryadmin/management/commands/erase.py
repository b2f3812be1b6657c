import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryadmin.errors import InvalidInput
from memoryadmin.management import base
from memoryadmin.models import Outcome, Receipt, Request
from memoryadmin.rules import id_lists
from memoryadmin.services import approval, bulk, erase, erasure_plan, receipts, requests
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.attachment import attach

DONE = (Outcome.ERASED, Outcome.WITH_EXCEPTIONS, "already_erased")
EXPLANATIONS = {
    "already_erased": "Nothing was found now. An earlier erasure has a receipt.",
    "several_people": "Several people have this e-mail or phone. Give the id.",
    "on_hold": "A legal hold stops this erasure.",
    "awaiting_approval": "A second approver has to execute it, at /requests/%(request)s/.",
    Outcome.INCOMPLETE: "Decide about what is left at /requests/%(request)s/.",
}

Report = dict[str, Any]


class Command(base.Command):
    help = "Erase everything that is held about people."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("people", nargs="*", metavar="PERSON")
        parser.add_argument("--from-file", metavar="F", help="ids, e-mails or phones in CSV, XLSX or plain text")
        parser.add_argument("--column", default="", help="the file's id column, by header or number")
        parser.add_argument("--reference", default="", help="the ticket or letter that asked for it")
        parser.add_argument("--receipts", type=Path, metavar="DIR", help="write each receipt to a file there")
        parser.add_argument("--dry-run", action="store_true", help="show what would go and erase nothing")
        parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        from_file = self._read(options["from_file"], options["column"]) if options["from_file"] else []
        if not (typed := [*options["people"], *from_file]):
            raise InvalidInput("Name somebody, or give --from-file.")
        shown = options["dry_run"] or not options["yes"]
        needs_two = attach().config.privacy.second_approver
        details = requests.Details(reference=options["reference"])
        in_full = shown or needs_two
        lines = bulk.preview(
            COMMAND_LINE, typed, details, resolving=from_file, with_loose_ends=in_full, roughly=not in_full
        )
        reports = list(map(_planned, lines))
        if options["dry_run"]:
            self._print(reports, options)
            return
        wanted = [line.request for line in lines if line.status == "would_erase"]
        if wanted and shown:
            self.progress("\n".join(map(_as_text, reports)))
            self._confirm([request.person for request in wanted])
        if options["receipts"]:
            _make_folder(options["receipts"])
        done = self._execute(wanted, {line.plan.person: line.plan.snapshot for line in lines if needs_two})
        bulk.note_unknown(COMMAND_LINE, lines)
        reports = [report | done.get(report["person"], {}) for report in reports]
        for receipt in (report["receipt"] for report in reports if report["receipt"] and options["receipts"]):
            (options["receipts"] / f"receipt-{receipt['request']}.json").write_text(
                json.dumps(receipt, indent=2) + "\n"
            )
        self._print(reports, options)
        if any(report["outcome"] not in DONE for report in reports):
            sys.exit(1)

    def _read(self, name: str, column: str) -> list[str]:
        try:
            listed = id_lists.read(base.read_file(name, limit=id_lists.MAX_BYTES), column=column)
        except id_lists.ColumnNeeded as question:
            choices = (base.printable(f"  --column {value!r}    {label}") for value, label in question.columns)
            raise InvalidInput("\n".join([str(question), *choices])) from None
        for note in listed.notes:
            self.progress(base.printable(note))
        return listed.ids

    def _confirm(self, people: list[str]) -> None:
        phrase = people[0] if len(people) == 1 else f"erase {len(people)} people"
        self.progress(f"This cannot be undone. To go on, type: {base.printable(phrase)}")
        if sys.stdin.readline().strip() != phrase.strip():
            raise InvalidInput("Not confirmed, so nothing was erased. In a script, use --yes.")

    def _execute(self, wanted: list[Request], previewed: dict[str, erasure_plan.Snapshot]) -> dict[str, Report]:
        def show(erased: int) -> None:
            if len(wanted) > 1:
                self.progress(f"Deleted the data of {erased:,} of {len(wanted):,} people")

        ids = [request.pk for request in approval.approve(COMMAND_LINE, wanted, previewed=previewed)] if wanted else []
        erase.execute(COMMAND_LINE, ids, show)
        return {request.person: _executed(request, receipt) for request, receipt in receipts.of_requests(ids)}

    def _print(self, reports: list[Report], options: dict[str, Any]) -> None:
        not_reached = erasure_plan.not_reached(COMMAND_LINE)
        if options["json"]:
            self.say(
                json.dumps({"dry_run": options["dry_run"], "people": reports, "not_reached": not_reached}, indent=2)
            )
            return
        self.say("\n".join(map(_as_text, reports)))
        if any(any(report["counts"].values()) for report in reports):
            self.say("\n".join(["Not reached:", *(f"  {note}" for note in not_reached)]))


def _planned(line: bulk.Line) -> Report:
    similar = [{"person": row.person, "name": row.name, "contacts": row.contacts} for row in line.plan.suggestions]
    return {
        "person": line.plan.person,
        "given": line.typed,
        "outcome": line.status,
        "counts": line.plan.counts if line.status == "would_erase" else {},
        "remaining": line.plan.undecided,
        "suggestions": similar,
        "matched_by_label": line.plan.unconfirmed_labels,
        "request": line.request.pk,
        "receipt": line.receipt.document if line.receipt else None,
    }


def _executed(request: Request, receipt: Receipt | None) -> Report:
    if request.state == Request.State.PROPOSED or receipt is None:
        outcome = "awaiting_approval" if request.state == Request.State.PROPOSED else "on_hold"
        return {"outcome": outcome, "counts": {}, "request": request.pk}
    document = receipt.document
    found = {"outcome": document["outcome"], "counts": document["deleted"], "remaining": document["remaining"]}
    return found | {"request": request.pk, "receipt": document}


def _as_text(report: Report) -> str:
    names = erasure_plan.CATEGORIES
    given = f" ({report['given']})" if report["given"] != report["person"] else ""
    lines = [f"{report['person']}{given}: {report['outcome'].replace('_', ' ')}"]
    lines += [f"  {label}: {count:,}" for name, label in names.items() if (count := report["counts"].get(name))]
    lines += [f"  Left in place: {names[name]}: {count:,}" for name, count in report["remaining"].items()]
    lines += [
        f"  Matched by the label {label} alone: nothing stored has the dots." for label in report["matched_by_label"]
    ]
    for other in report["suggestions"]:
        lines.append(f"  Did you mean {other['person']}? {' '.join([other['name'], *other['contacts']])}")
    if explanation := EXPLANATIONS.get(report["outcome"]):
        lines.append(f"  {explanation % report}")
    return "\n".join(map(base.printable, lines))


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"Cannot use {path} for receipts: {error.strerror}.") from None
