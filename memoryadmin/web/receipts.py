import json

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from memoryadmin.errors import NotFound
from memoryadmin.services import erasure_plan, receipts
from memoryadmin.services.attachment import attach
from memoryadmin.web import http


def index(request: http.Request) -> HttpResponse:
    page = receipts.page(request.actor, person=request.GET.get("q", ""), cursor=http.cursor(request))
    return render(request, "receipts/index.html", {"page": page})


def detail(request: http.Request, receipt_id: int) -> HttpResponse:
    receipt = receipts.get(request.actor, receipt_id)
    context = {
        "receipt": receipt,
        "document": receipt.document,
        "deleted": {
            name: receipt.document["deleted"][name]
            for name in erasure_plan.CATEGORIES
            if name in receipt.document["deleted"]
        },
        "privacy": attach().config.privacy,
    }
    return render(request, "receipts/detail.html", context)


def act(request: http.Request, receipt_id: int) -> HttpResponse:
    receipt = receipts.get(request.actor, receipt_id)
    if receipt.request is None or receipt.document["remaining"]:
        raise NotFound(_("An act is made for a finished erasure, while its request is still on record."))
    context = {"receipt": receipt, "item": receipt.request, "privacy": attach().config.privacy}
    return render(request, "receipts/act.ru.html", context)


def download(request: http.Request, receipt_id: int) -> HttpResponse:
    document = receipts.get(request.actor, receipt_id).document
    return _file(f"receipt-{document['request']}.json", json.dumps(document, indent=2) + "\n", "application/json")


def key(request: http.Request) -> HttpResponse:
    return _file("memoryadmin-public-key.pem", receipts.public_key(), "application/x-pem-file")


def _file(name: str, content: str, content_type: str) -> HttpResponse:
    return HttpResponse(
        content, content_type=content_type, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
