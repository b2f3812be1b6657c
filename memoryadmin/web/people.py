from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memoryadmin.services import export, paging, people, requests, sync
from memoryadmin.services import person as person_service
from memoryadmin.web import exports, http, links


def index(request: http.Request) -> HttpResponse:
    query = request.GET.get("q", "").strip()[:500]
    page = people.find(request.actor, query, cursor=http.cursor(request), estimating=True)
    return render(request, "people/index.html", {"page": page, "query": query, "status": sync.status()})


def detail(request: http.Request, person: str) -> HttpResponse:
    person = request.GET.get("id", person)
    try:
        dossier = person_service.dossier(request.actor, person, cursors=request.GET.dict())
    except person_service.NoSuchPerson as missing:
        context = {"person": person, "suggestions": missing.suggestions, "status": sync.status()}
        return render(request, "people/missing.html", context, status=404)
    return render(request, "people/detail.html", {"dossier": dossier, "can_expire": dossier.can_expire})


def memory(request: http.Request) -> HttpResponse:
    found = person_service.detail(request.actor, links.address_from(request.GET), cursors=request.GET.dict())
    return render(request, "memories/detail.html", {"detail": found, "can_expire": found.can_expire})


@require_POST
def download(request: http.Request) -> HttpResponse:
    asked = request.GET.get("request", "")
    ids = requests.get(request.actor, paging.offset(asked)).people if asked else [request.GET.get("person", "")]
    return exports.download(export.export(request.actor, ids, now=timezone.now()), request.GET.get("format", "json"))
