"""Import and export of memories."""

from typing import Any

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.services import export_store, import_store
from memoryadmin.services.import_files import Source
from memoryadmin.services.import_report import SKIPS, OnConflict, OnFinding, Options, Report
from memoryadmin.web import http
from memoryadmin.web.forms import TextField, choice

# A page waits for its import, and each is read twice.
MAX_MEGABYTES = 10
ON_CONFLICT: dict[str, Any] = {
    OnConflict.FAIL: _("Import nothing"),
    OnConflict.SKIP: _("Keep the stored one"),
    OnConflict.OVERWRITE: _("Overwrite it"),
    OnConflict.NEWER: _("Keep the newer one"),
}
ON_FINDING: dict[str, Any] = {
    OnFinding.KEEP: _("Import it, for review"),
    OnFinding.SKIP: _("Leave it out"),
    OnFinding.REDACT: _("Redact the words"),
}
NAMESPACE_HELP = _("Whole labels joined by dots. Empty means everything.")


class ExportForm(forms.Form):
    namespace = TextField(label=_("Namespace"), required=False, help_text=NAMESPACE_HELP)


class ImportForm(forms.Form):
    file = forms.FileField(label=_("File"), allow_empty_file=True)
    on_conflict = choice(_("If a stored memory differs"), ON_CONFLICT, empty=None)
    on_finding = choice(_("If a fact is harmful"), ON_FINDING, empty=None)
    on_finding.help_text = _("A secret, an instruction or another person's details.")
    only = TextField(label=_("Only this namespace"), required=False, help_text=NAMESPACE_HELP)
    # The seal of the preview, once it is confirmed.
    confirmed = forms.CharField(required=False)


def index(request: http.Request) -> HttpResponse:
    """No upload is kept: confirming sends the file again."""
    form = ImportForm(http.posted(request), request.FILES or None)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        data = form.cleaned_data
        options = Options(OnConflict(data["on_conflict"]), OnFinding(data["on_finding"]), data["only"])
        source = Source(data["file"], limit=MAX_MEGABYTES * 1024**2)
        with http.errors_into(form):
            seal = data["confirmed"]
            report = import_store.run(request.actor, source, options, dry_run=not seal, previewed=seal)
            context |= _shown(report) | {"overtaken": seal and not report.imported}
    return (
        render(request, "transfer/outcome.html", context) if request.htmx and form.is_bound else _page(request, context)
    )


def download(request: http.Request) -> HttpResponse | StreamingHttpResponse:
    if request.method != "POST":
        return redirect("settings_transfer")
    form = ExportForm(request.POST)
    if form.is_valid():
        with http.errors_into(form):
            return StreamingHttpResponse(
                iter(export_store.export(request.actor, form.cleaned_data["namespace"])),
                content_type="application/jsonl; charset=utf-8",
                headers={"Content-Disposition": f'attachment; filename="memories-{timezone.now():%Y-%m-%d}.jsonl"'},
            )
    return _page(request, {"export_form": form})


def _page(request: http.Request, context: dict[str, Any]) -> HttpResponse:
    blank = {"form": ImportForm(), "export_form": ExportForm(), "limit": MAX_MEGABYTES}
    return render(request, "transfer/index.html", blank | context)


def _shown(report: Report) -> dict[str, Any]:
    skipped = [
        (SKIPS[cause], count, [line for line, why in report.first_skipped if why is cause])
        for cause, count in report.skipped.most_common()
    ]
    totals = {"skipped_total": report.skipped.total(), "findings": report.findings.most_common()}
    return {"report": report, "skipped": skipped, **totals}
