"""Importing a file of memories: check all of it, decide about each memory, then write everything or nothing."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

from django.conf import settings
from django.db import Error
from django.utils.translation import gettext as _

from memoryadmin.errors import Busy, MemoryAdminError
from memoryadmin.rules import values
from memoryadmin.rules.transfer import records
from memoryadmin.rules.transfer.records import Problem, Record
from memoryadmin.services import import_writes, keys, scan
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.services.import_files import Source
from memoryadmin.services.import_plan import Planner
from memoryadmin.services.import_report import MAX_LISTED, Options, Report, Skip
from memoryadmin.store import database, spool, tables
from memoryadmin.store.spool import Spool

MAX_PLANS = 3

# Given how many memories have been decided about, and how many there are.
Progress = Callable[[int, int], None]


def run(
    actor: Actor,
    source: Source,
    options: Options,
    *,
    dry_run: bool,
    previewed: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Report:
    """With `previewed`, the seal of a dry run, nothing is written unless the plan is still that one."""
    actor.require(Permission.CONFIGURE)
    attachment = attach()
    # Without layouts, an erased person's rows could not be told from anybody's.
    attachment.require_confirmed()
    tables.require_privileges(attachment.store.all)
    with spool.opened() as rows:
        checked = _check(attachment, source, rows, options)
        if checked.errors:
            return checked
        for _attempt in range(MAX_PLANS):
            planner = _plan(rows, deepcopy(checked), progress)
            report = planner.report
            report.seal = keys.token(source.content_hash.hexdigest(), vars(options), report.counts)
            if report.stopped:
                return report
            only_looking = dry_run or previewed not in (None, report.seal)
            # Without an embedder, this only counts.
            if not (only_looking and settings.EMBEDDINGS):
                report.unembedded = import_writes.embed(planner.attachment, rows)
            if only_looking:
                return report
            try:
                database.retrying(partial(import_writes.write, actor, planner, rows))
            except import_writes.Outdated:
                continue
            report.imported = True
            report.scanned = not report.to_write or _scan(actor)
            return report
    raise Busy(_("These memories kept changing during the import, so nothing was imported. Try again."))


def _check(attachment: Attachment, source: Source, rows: Spool, options: Options) -> Report:
    report = Report(options)
    for item in source.read(now=database.now()):
        if problem := item if isinstance(item, Problem) else _take(attachment, item, rows, report):
            if len(report.errors) == MAX_LISTED:
                report.more_errors = True
                break
            report.errors.append(problem)
    if not (report.errors or report.read):
        report.errors.append(Problem(0, _("The file holds no memories.")))
    elif not report.errors and report.skipped[Skip.OUTSIDE_NAMESPACE] == report.read:
        report.errors.append(Problem(0, _("The file holds nothing in that namespace. Give whole labels.")))
    report.is_sqlite, report.notes = source.is_sqlite, source.notes
    return report


def _take(attachment: Attachment, record: Record, rows: Spool, report: Report) -> Problem | None:
    report.read += 1
    if not records.is_under(record.address.prefix, report.options.namespace):
        report.skip(record.line, Skip.OUTSIDE_NAMESPACE)
    elif record.expires_at and not attachment.store.has_expiry:
        cause = _("This memory expires, and the store's tables predate expiry. Upgrade LangGraph and run its setup().")
        return Problem(record.line, cause)
    elif earlier := rows.add(record):
        if not values.same(values.loads(earlier.raw), values.loads(record.raw)):
            cause = _("Line %(line)d has the same namespace and key, with another value. Keep one of them.")
            return Problem(record.line, cause % {"line": earlier.line})
        report.skip(record.line, Skip.REPEATED)
    return None


def _plan(rows: Spool, report: Report, progress: Progress) -> Planner:
    planner, done = Planner(attach(), report, now=database.now()), report.skipped.total()
    rows.forget_writes()
    for batch in rows.records():
        for write in planner.plan(batch):
            rows.add_write(write)
        progress(done := done + len(batch), report.read)
    report.people = rows.count_people()
    report.notes += planner.notes()
    report.first_skipped.sort()
    return planner


def _scan(actor: Actor) -> bool:
    """The import has committed, so a failure here is not its failure. The worker's next sync makes up for it."""
    try:
        return scan.scan_soon(actor)
    except (MemoryAdminError, Error):
        return False
