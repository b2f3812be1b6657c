"""A person's export as a file: JSON, CSV, or a page to read."""

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.services import export
from memoryadmin.services.english import in_english
from memoryadmin.web import spreadsheets, stored_words

CONTENT_TYPES = {"json": "application/json", "csv": "text/csv", "html": "text/html"}


def spelled(copy: export.Export, file_format: str) -> str:
    if file_format == "csv":
        with in_english():
            return "".join(spreadsheets.lines([export.COLUMNS, *(line.values() for line in copy.table)]))
    if file_format == "html":
        masked = stored_words.MASKED_CONTACT
        table = [line | {"text": line["text"].replace(masked, _(masked))} for line in copy.table]
        return render_to_string("exports/person.html", {"document": copy.document, "table": table})
    if file_format == "json":
        return copy.text
    raise InvalidInput(_("An export can be JSON, CSV or HTML."))


def download(copy: export.Export, file_format: str) -> HttpResponse:
    content = spelled(copy, file_format)
    name = f"memory-export-{copy.document['exported_at'][:10]}.{file_format}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(content, content_type=f"{CONTENT_TYPES[file_format]}; charset=utf-8", headers=headers)
