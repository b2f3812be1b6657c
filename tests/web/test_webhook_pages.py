from standardwebhooks.webhooks import Webhook as Verifier

from memoryadmin.models import Action, AuditEntry
from memoryadmin.models.notifications import Delivery, Webhook
from memoryadmin.services import deliveries, requests
from tests.support import pages
from tests.support.receivers import Receiver
from tests.support.staff import ADMIN, configure

PAGE = "/settings/webhooks/"


def test_an_admin_adds_tests_retries_pauses_and_removes_a_webhook(sign_in):
    configure()
    admin = sign_in("admin")
    form = admin.get(pages.link(admin.get(PAGE), "Add a webhook"))
    assert "begins with https://" in pages.text(pages.submit(admin, form, url="crm", events=["request.opened"]))
    with Receiver() as crm:
        assert "at least one" in pages.text(pages.submit(admin, form, url=crm.url))
        secret = pages.text(pages.submit(admin, form, url=crm.url, events=["request.opened"]), "pre")
        own = f"{PAGE}{Webhook.objects.get().pk}/"
        assert all(secret.encode() not in admin.get(url).content for url in (PAGE, own, f"{own}secret/"))
        assert b"The test was delivered" in admin.post(f"{own}act/?do=test", follow=True).content
        assert Verifier(secret).verify(*crm.received[0])["type"] == "webhook.test"

        crm.answer = lambda handler: handler.reply(503)
        requests.open_request(ADMIN, ["ursula"], requests.Details())
        deliveries.send_all()
        page = admin.get(f"{PAGE}?state=pending")
        assert "It answered 503 Attempt 2 is due" in pages.text(page, "#deliveries")
        crm.answer = lambda handler: handler.reply(200)
        admin.post(pages.soup(page).select_one("#deliveries button")["formaction"])
        deliveries.send_all()
    assert set(Delivery.objects.values_list("state", flat=True)) == {"done"}
    assert "Paused" in pages.text(admin.post(f"{own}act/?do=pause", follow=True), "#webhooks")
    pages.submit(admin, admin.get(own), events=["erasure.completed"])
    assert Webhook.objects.get().events == ["erasure.completed"]
    assert pages.text(pages.submit(admin, admin.get(f"{own}secret/")), "pre") not in ("", secret)
    pages.submit(admin, admin.get(f"{own}remove/"))
    assert (Delivery.objects.count(), admin.get(own).status_code) == (0, 404)
    logged = AuditEntry.objects.filter(action=Action.WEBHOOK_CHANGED).values_list("counts", flat=True)
    assert set().union(*logged) >= {"added", "tested", "retried", "paused", "events", "new_secret", "removed"}
