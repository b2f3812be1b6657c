from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.rules import masking, texts, values
from memoryadmin.rules.review import Rule
from memoryadmin.services import redact, review, snapshots
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "List the open findings, the most severe first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="one JSON object to a line")
        parser.add_argument("--rule", choices=[rule.value for rule in Rule], type=str.lower)
        parser.add_argument("--person", default="")

    def handle(self, *args: Any, **options: Any) -> None:
        values.check_text(options["person"])
        for entry in review.every_open(COMMAND_LINE, rule=options["rule"] or "", person=options["person"]):
            self.stdout.write(values.dumps(_described(entry)) if options["json"] else _line(entry))


def _line(entry: review.Entry) -> str:
    own = entry.sides[0]
    address = f"{own.place.address.prefix} / {masking.masked(own.place.address.key)}"
    words = " | ".join(snapshots.describe(side.examined, side.fact)[:200] for side in entry.sides)
    return base.printable(f"{entry.finding.rule:<15}{address}: {words}")


def _described(entry: review.Entry) -> dict[str, Any]:
    finding, (own, *other) = entry.finding, map(_side, entry.sides)
    return own | {
        "rule": finding.rule,
        "reason": entry.explanation,
        "cause": finding.reason,
        "severity": finding.severity,
        "other": other[0] if other else None,
        "person": finding.person or None,
        "note": finding.note or None,
        "assignee": finding.assignee or None,
        "found_at": finding.at.isoformat(),
        "id": finding.pk,
    }


def _side(side: review.Side) -> dict[str, Any]:
    held, masker = redact.numbered(side.examined, side.fact), side.examined.masker

    def safe(path: values.Path) -> list[str | int]:
        return [masker.text(step) if isinstance(step, str) else step for step in path]

    spans = [
        {
            "in": "key" if number == texts.KEY else "name" if held[number].is_name else "value",
            "path": safe(held[number].path),
            "start": start,
            "end": end,
        }
        for number, start, end in side.place.spots
    ]
    return {
        "namespace": list(side.examined.memory.namespace),
        "key": side.place.address.key,
        "path": safe(side.place.path),
        "text": snapshots.describe(side.examined, side.fact),
        "spans": spans,
    }
