"""Data that strains a layout, and the records without which some pages have nothing to show."""

from uuid import uuid4

from memoryadmin.models import Account
from memoryadmin.rules.review import Act
from memoryadmin.services import customer, invitations, requests, runs, scan, sync
from memoryadmin.services.run_targets import Retraction
from memoryadmin.web import links
from tests.support.queue import CARD, DISCOUNT, do
from tests.support.staff import ADMIN, erase_now, ref, retype

PERSON = "account-" + "0123456789abcdef" * 9
WORD = "Высокопревосходительство" * 6
SOURCE = "https://helpdesk.example.com/tickets/" + "W" * 150
TEXT = f"{WORD} " + "Asked for the parcel to be left with a neighbour. " * 30


def write(agent, under=""):
    """Returns the pages that no link leads to. `under` is what stands before the id in a person's namespaces."""
    mine, leaver = f"{under}{PERSON}", f"{PERSON}-{uuid4().hex}"
    agent.put(f"{mine}.profile", "p", {"name": WORD, "email": f"{'m' * 60}@{'w' * 60}.example.com", "city": WORD})
    for key, text in {
        "k" * 200: TEXT,
        "card": f"Карта {CARD}",
        "discount": DISCOUNT,
        "old": "Живёт в Самаре",
        "new": "Переехала в Казань",
        "edited": "Drinks tea",
        "aside": f"Set aside: {WORD}",
    }.items():
        agent.put(f"{mine}.facts", key, {"text": text, "source": SOURCE})
    agent.put(f"{mine}.facts", "link", {"subject": PERSON, "predicate": "works_at_" * 9, "object": WORD})
    agent.put(f"{mine}.facts", "friend", f"Shares parcels with {leaver}")
    agent.put(f"{mine}.notes", "lapsed", TEXT[:300])
    agent.expire("lapsed")
    agent.put(f"{under}{leaver}.facts", "k", TEXT)
    agent.talk("thread-" + "W" * 200, TEXT, user_id=PERSON)
    retype(ref(f"{mine}.facts", "edited"), f"Drinks {WORD}", reason=WORD)
    do(Act.QUARANTINE, ref(f"{mine}.facts", "aside"))
    erase_now(leaver, decide=WORD)
    requests.open_request(ADMIN, [PERSON], requests.Details(reference="HD-" + "9" * 90))
    sync.sync()
    scan.scan_now(ADMIN)
    run = runs.preview_retraction(ADMIN, Retraction(source=SOURCE), reason=WORD)
    name = f"{'long.' * 12}{Account.objects.count()}"
    invitation = invitations.invite(ADMIN, name=name, roles=["support"], email=f"{'m' * 60}@example.com")
    unlinked = [f"/runs/{run.pk}/", f"/accounts/invitation/{invitation.token}/", "/search/?q=parcel"]
    if customer.enabled():
        unlinked.append(f"/me/{customer.issue(ADMIN, PERSON).token}/")
    return [links.person(PERSON), *unlinked]
