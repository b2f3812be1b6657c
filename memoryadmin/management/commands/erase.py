import json
import sys
from argparse import ArgumentParser
from typing import Any

from memoryadmin.errors import InvalidInput
from memoryadmin.management import base
from memoryadmin.models import Erasure, Person
from memoryadmin.services import erase
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Erase everything that is held about people."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("people", nargs="+", metavar="PERSON")
        parser.add_argument("--dry-run", action="store_true", help="show what would go and erase nothing")
        parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        people = list(dict.fromkeys(options["people"]))
        if options["dry_run"] or not options["yes"]:
            plans = erase.preview(COMMAND_LINE, people)
            reports = list(map(_planned, plans))
            if options["dry_run"]:
                self._print(reports, dry_run=True, as_json=options["json"])
                return
            if any(plan.found for plan in plans):
                self.progress("\n".join(map(_as_text, reports)))
                self._confirm(people)
        reports = list(map(_done, erase.erase(COMMAND_LINE, people)))
        self._print(reports, dry_run=False, as_json=options["json"])
        if any(report["outcome"] != Erasure.Outcome.ERASED for report in reports):
            sys.exit(1)

    def _confirm(self, people: list[str]) -> None:
        phrase = people[0] if len(people) == 1 else f"erase {len(people)} people"
        self.progress(f"This cannot be undone. To go on, type: {base.printable(phrase)}")
        if sys.stdin.readline().strip() != phrase.strip():
            raise InvalidInput("Not confirmed, so nothing was erased. In a script, use --yes.")

    def _print(self, reports: list[dict[str, Any]], *, dry_run: bool, as_json: bool) -> None:
        not_reached = erase.not_reached(COMMAND_LINE)
        if as_json:
            self.say(json.dumps({"dry_run": dry_run, "people": reports, "not_reached": not_reached}, indent=2))
            return
        self.say("\n".join(map(_as_text, reports)))
        if any(report["outcome"] != Erasure.Outcome.NOTHING_FOUND for report in reports):
            self.say("\n".join(["Not reached:", *(f"  {note}" for note in not_reached)]))


def _planned(plan: erase.Plan) -> dict[str, Any]:
    outcome = "would_erase" if plan.found else Erasure.Outcome.NOTHING_FOUND
    remaining = {category: count for category, count in plan.undecided.items() if count}
    return _report(plan.person, outcome, plan.counts, remaining, plan.suggestions)


def _done(result: erase.Result) -> dict[str, Any]:
    record = result.record
    return _report(result.person, record.outcome, record.deleted, record.remaining, result.suggestions)


def _report(
    person: str, outcome: str, counts: dict[str, int], remaining: dict[str, int], suggestions: list[Person]
) -> dict[str, Any]:
    similar = [{"person": row.person, "name": row.name, "contacts": row.contacts} for row in suggestions]
    return {"person": person, "outcome": outcome, "counts": counts, "remaining": remaining, "suggestions": similar}


def _as_text(report: dict[str, Any]) -> str:
    lines = [f"{report['person']}: {report['outcome'].replace('_', ' ')}"]
    lines += [f"  {erase.CATEGORIES[name]}: {count:,}" for name, count in report["counts"].items() if count]
    lines += [f"  Left in place: {erase.CATEGORIES[name]}: {count:,}" for name, count in report["remaining"].items()]
    for other in report["suggestions"]:
        lines.append(f"  Did you mean {other['person']}? {' '.join([other['name'], *other['contacts']])}")
    return "\n".join(map(base.printable, lines))
