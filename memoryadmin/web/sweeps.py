from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryadmin.services import runs, sweep
from memoryadmin.web import http


def index(request: http.Request) -> HttpResponse:
    if request.method == "POST":
        sweep.start(request.actor)
        return redirect("sweeps")
    active = sweep.active(request.actor)
    context = {
        "active": active,
        "waiting": runs.waiting(request.actor),
        "runs": runs.history(request.actor, cursor=request.GET.get("runs", "")),
        "preview": None if active else sweep.preview(request.actor, estimating=True),
        "page": sweep.runs(request.actor, cursor=http.cursor(request)),
    }
    return render(request, "sweeps.html", context)
