from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from memoryadmin.services import overview as overview_service
from memoryadmin.services import sync, trends
from memoryadmin.services.access import Permission
from memoryadmin.web import charts, http


def overview(request: http.Request) -> HttpResponse:
    actor = request.actor
    if actor.can(Permission.READ_LOG) and not actor.can(Permission.READ):
        return redirect("audit")
    if actor.can(Permission.READ_RECEIPTS) and not actor.can(Permission.READ):
        return redirect("receipts")
    status = sync.status()
    if actor.can(Permission.CONFIGURE) and not status.confirmed:
        return redirect("settings")
    found = overview_service.overview(actor, now=timezone.now())
    series = trends.trends(actor, now=timezone.now())
    drawn = {
        "chart": charts.by_month(found.growth),
        "findings_chart": charts.by_day(series.findings),
        "swept_chart": charts.by_day(series.swept),
    }
    return render(request, "overview.html", {"overview": found, "ages": found.ages, "status": status, **drawn})
