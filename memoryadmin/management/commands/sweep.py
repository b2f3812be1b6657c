import json
import sys
from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from memoryadmin.management import base
from memoryadmin.models import Run, RunItem, Sweep
from memoryadmin.services import actions, capture, deadline_mail, deliveries, policies, sweep, upkeep
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Delete expired memories, apply retention policies, and do the chores that a worker would."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="count them and delete nothing")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        preview, dry_run = sweep.preview(COMMAND_LINE), options["dry_run"]
        if not preview.supported:
            self.progress("This store's tables predate expiry, so nothing in it expires.")
        problems = []
        if dry_run:
            counts, facts = (preview.expired, 0, preview.expired), len(actions.facts_past_expiry())
        else:
            upkeep.privacy_chores()
            capture.purge()
            run = sweep.run(sweep.start(COMMAND_LINE).pk, self._show)
            counts, facts = (run.expected, run.deleted, run.left), actions.remove_expired_facts()
            if run.state != Sweep.State.DONE:
                problems.append(run.error or f"{run.left:,} were in use by an agent. Run the sweep again.")
        turns = policies.apply_now(COMMAND_LINE, dry_run=dry_run)
        result = {"dry_run": dry_run, **dict(zip(("expired", "deleted", "left"), counts, strict=True))}
        result |= {"expired_facts": facts, "policies": list(map(_described, turns))}
        self.say(json.dumps(result, ensure_ascii=False) if options["json"] else _in_words(result))
        for turn in turns:
            if turn.run and turn.run.state != Run.State.DONE:
                cause = turn.run.error or "It would remove an unusual share of the store. Decide on the Sweeps page."
                problems.append(f"The policy “{base.printable(turn.policy.name)}” has stopped. {cause}")
        if not dry_run:
            upkeep.notification_chores()
            deliveries.send_all()
            if error := deadline_mail.send_digests(timezone.now()):
                problems.append(f"The e-mail about deadlines was not sent. {error}")
        if problems:
            self.progress("\n".join(problems))
            sys.exit(1)

    def _show(self, run: Sweep) -> None:
        if run.deleted:
            self.progress(f"Deleted {run.deleted:,} of {run.expected:,}")


def _described(turn: policies.Turn) -> dict[str, Any]:
    counts = dict(turn.counts)
    return {
        "name": turn.policy.name,
        "action": turn.policy.act,
        "enabled": turn.policy.enabled,
        "to_do": counts.pop(RunItem.Outcome.PENDING, 0),
        "done": counts.pop(RunItem.Outcome.DONE, 0),
        "left": counts,
        "needs_approval": turn.needs_approval,
    }


def _in_words(result: dict[str, Any]) -> str:
    dry_run = result["dry_run"]
    verb, number = ("Would delete", result["expired"]) if dry_run else ("Deleted", result["deleted"])
    lines = [f"{verb} {number:,} expired memories."]
    if result["expired_facts"]:
        lines.append(f"{verb} {result['expired_facts']:,} expired facts in lists and profiles.")
    for turn in result["policies"]:
        state = "" if turn["enabled"] else " (switched off)"
        done = f"{turn['to_do']:,} to do" if dry_run or turn["to_do"] else f"{turn['done']:,} done"
        left = "".join(f", {count:,} left ({why})" for why, count in turn["left"].items())
        lines.append(f"Policy “{base.printable(turn['name'])}”{state}, {turn['action']}: {done}{left}.")
    return "\n".join(lines)
