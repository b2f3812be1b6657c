from argparse import ArgumentParser
from typing import Any

from django.template.defaultfilters import filesizeformat

from memoryadmin.management import base
from memoryadmin.rules import config
from memoryadmin.services import configure, inspection
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Take a read-only look at the database: versions, sizes and the layouts found."
    needs_our_schema = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--toml", action="store_true", help="print a configuration for `configure`")
        parser.add_argument("--schema", help="the schema of the store, when there are several")

    def handle(self, *args: Any, **options: Any) -> None:
        found = inspection.inspect(COMMAND_LINE, schema=options["schema"])
        if options["toml"]:
            self.say(config.to_toml(found.config))
        else:
            self._describe(found.findings)
            self._show_layouts(found)
        for note in [*map(base.printable, found.notes), *found.findings.warnings]:
            (self.progress if options["toml"] else self.say)(f"\nNote: {note}")

    def _describe(self, findings: inspection.Findings) -> None:
        saver = "shallow saver" if findings.shallow else "yes" if findings.checkpointer else "none"
        self.say(f"PostgreSQL     {findings.postgresql}")
        self.say(f"pgvector       {findings.pgvector or 'not installed'}")
        self.say(f"Expiry         {'yes' if findings.has_expiry else 'no (an old schema)'}")
        self.say(f"Embeddings     {f'{findings.dimensions} dimensions' if findings.dimensions else 'none'}")
        self.say(f"Checkpointer   {saver}\n\n")
        for size in findings.sizes:
            rows = f"{'about ' if size.estimated else ''}{size.rows:,} rows"
            self.say(f"{size.name:<32}{rows:>22}{filesizeformat(size.bytes):>12}")

    def _show_layouts(self, found: inspection.Inspection) -> None:
        preview = configure.preview(COMMAND_LINE, found.config, with_conversations=found.findings.checkpointer)
        self.say(f"\nProposed layouts, tried on {'all' if preview.all_memories else 'a sample of the'} memories:")
        reasons = {id(layout): reason for layout, reason in zip(found.config.layouts, found.reasons, strict=True)}
        for group in preview.groups:
            layout = group.layout
            name = f"{layout.namespace} ({layout.kind})" if layout else "(no layout)"
            self.say(base.printable(f"  {name}: {group.count:,} {group.status}, people: {len(group.people):,}"))
            if layout:
                self.say(base.printable(f"      {reasons[id(layout)]}"))
            for row in group.examples:
                whose = ", ".join(sorted(row.owner.candidates)) or row.owner.status
                self.say(base.printable(f"      {row.address.prefix} / {row.address.key} -> {whose}"))
        if preview.conversations:
            self.say("Conversations: " + ", ".join(f"{n:,} {status}" for status, n in preview.conversations.items()))
        self.say(
            "\nTo use them: memoryadmin inspect --toml > layouts.toml, check it, memoryadmin configure layouts.toml"
        )
