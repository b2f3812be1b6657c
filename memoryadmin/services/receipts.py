"""Signed receipts of erasures: counts, who and when, what was not reached, and no content."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from memoryadmin.errors import NotFound, SetupError
from memoryadmin.models import Action, Outcome, Receipt, Request, RequestFact
from memoryadmin.rules import signing
from memoryadmin.services import audit, erasure_plan, keys, limits, outbox, paging, requests
from memoryadmin.services.access import Actor, Permission
from memoryadmin.store import many_rows

KIND = "memoryadmin receipt"
FORMAT = 1
MAX_BYTES = 1024 * 1024
REPLACING = """
    (request_id) DO UPDATE SET at = excluded.at, document = excluded.document, namespaces = excluded.namespaces
"""


@dataclass(frozen=True)
class Findings:
    """The result of a recount."""

    request: Request
    deleted: dict[str, int]
    remaining: dict[str, int]
    # How many were kept, by category and reason.
    kept: dict[tuple[str, str], int] = field(default_factory=dict)
    # What the request still has to remember once it is closed.
    last_clues: str = ""

    @property
    def exceptions(self) -> list[dict[str, object]]:
        kept = dict(self.kept)
        if redacted := self.deleted.get("redacted_conversations"):
            reason = gettext_noop("Their ids and contacts were removed; the other words stay.")
            kept["redacted_conversations", reason] = redacted
        if self.request.namespaces and not self.request.only_facts:
            # Stated whether or not anything lies outside, which the limit keeps to itself.
            reason = gettext_noop(
                "Only some namespaces were searched. Mentions elsewhere, and shared conversations, may remain."
            )
            kept["limited_to", reason] = len(self.request.namespaces)
        return [{"category": category, "count": count, "reason": reason} for (category, reason), count in kept.items()]

    @property
    def outcome(self) -> Outcome:
        return Outcome.INCOMPLETE if self.remaining else Outcome.WITH_EXCEPTIONS if self.exceptions else Outcome.ERASED


def issue(actor: Actor, recounts: Sequence[Findings], not_reached: list[str]) -> None:
    """The caller holds the write lock. A request has one receipt: finishing an incomplete erasure replaces it."""
    now, head = timezone.now(), audit.head()
    issued = []
    for findings in recounts:
        request = findings.request
        hashes = list(map(audit.person_hash, request.people))
        document = {
            "type": KIND,
            "format": FORMAT,
            "request": request.pk,
            "people": hashes,
            "scope": "facts" if request.only_facts else "person",
            "replay_up_to": request.cutoff and request.cutoff.isoformat(),
            "regime": request.regime,
            "ground": request.ground,
            "received_on": request.received_on.isoformat(),
            "proposed_by": request.proposed_by or None,
            "executed_by": request.approved_by,
            "recounted_at": now.isoformat(),
            "outcome": findings.outcome.value,
            "deleted": findings.deleted,
            "remaining": findings.remaining,
            "exceptions": findings.exceptions,
            "not_reached": erasure_plan.beyond_a_limit() if request.namespaces else not_reached,
            **({"limited_to": request.namespaces} if request.namespaces else {}),
            "audit_head": head,
        }
        issued.append(
            Receipt(
                request=request,
                people=hashes,
                at=now,
                namespaces=request.namespaces,
                document=signing.sign(document, keys.signing_key()),
            )
        )
        request.outcome, request.previewed = findings.outcome, {}
        if findings.outcome is Outcome.INCOMPLETE:
            request.state = Request.State.OPEN
        else:
            request.state, request.closed_at = Request.State.CLOSED, now
            request.decisions, request.clues = {}, findings.last_clues if request.watch_until else ""
    many_rows.insert(issued, on_conflict=REPLACING)
    done = [findings.request for findings in recounts]
    requests.save(done, "state", "outcome", "closed_at", "previewed", "decisions", "clues")
    RequestFact.objects.filter(request__in=[request for request in done if request.closed_at]).delete()
    counts = [
        (one.request.person, {"request": one.request.pk, "remaining": sum(one.remaining.values())}) for one in recounts
    ]
    audit.record_each(actor, Action.RECOUNTED, counts)
    outbox.about_receipts(issued)


def page(actor: Actor, *, person: str = "", cursor: str = "") -> paging.Page[Receipt]:
    actor.require(Permission.READ_RECEIPTS, honours_limit=True)
    rows = Receipt.objects.filter(people__hold_any=[audit.person_hash(person)]) if person else Receipt.objects.all()
    return paging.newest_first(limits.begun_inside(rows).select_related("request"), "at", cursor=cursor)


def get(actor: Actor, receipt_id: int) -> Receipt:
    actor.require(Permission.READ_RECEIPTS, honours_limit=True)
    if receipt := limits.begun_inside(Receipt.objects.select_related("request")).filter(pk=receipt_id).first():
        return receipt
    raise NotFound(_("There is no such receipt."))


def of_requests(request_ids: Sequence[int]) -> list[tuple[Request, Receipt | None]]:
    """For whoever has just executed them."""
    found = Request.objects.filter(id__any=request_ids).select_related("receipt").order_by("id")
    return [(request, getattr(request, "receipt", None)) for request in found]


def public_key() -> str:
    """The present key, then any retired ones, which older receipts need."""
    return "".join(map(signing.to_pem, keys.public_keys()))


def verify(text: str, key: Ed25519PublicKey | None = None) -> tuple[signing.Document, bool]:
    document, signer = signed_by(text, [key] if key else [])
    return document, signer is not None


def signed_by(text: str, given: Sequence[Ed25519PublicKey]) -> tuple[signing.Document, int | None]:
    """Which key signed it, if any: 0 is the present one.

    Needs no database. A receipt cannot vouch for its own key, so keys must be given or be in the state folder.
    """
    document = signing.read(text, kind=KIND, newest_format=FORMAT)
    if not (trusted := given or keys.public_keys()):
        raise SetupError(_("Give the issuer's public key with --public-key. `memoryadmin public-key` prints it there."))
    return document, next((age for age, key in enumerate(trusted) if signing.is_genuine(document, key)), None)
