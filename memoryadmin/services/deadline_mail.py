"""The digest of requests that are due soon or overdue. It leaves the building, so it names no person or reference."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import formats, timezone, translation
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, InvalidInput, SetupError
from memoryadmin.models import Account, Action, Request
from memoryadmin.models.notifications import MailState
from memoryadmin.rules.mail_server import ADDRESS, Mail
from memoryadmin.services import audit, keys, reminders, requests, smtp
from memoryadmin.services.access import Actor, Permission

RETRY_AFTER = timedelta(minutes=5)
MAX_RECIPIENTS = 50
MAX_ADDRESS_LENGTH = 254
MAX_LISTED = 100


@dataclass(frozen=True)
class Setup:
    # None while e-mail is off.
    mail: Mail | None
    state: MailState
    # By account that requests can be assigned to. Empty where it has no address.
    assignees: dict[str, str]


def setup(actor: Actor) -> Setup:
    actor.require(Permission.CONFIGURE)
    return Setup(settings.MAIL, _state(), _assignees())


@transaction.atomic
def set_recipients(actor: Actor, recipients: Sequence[str], assignees: Mapping[str, str]) -> None:
    actor.require(Permission.CONFIGURE)
    recipients = list({address.lower(): address for address in recipients}.values())
    if len(recipients) > MAX_RECIPIENTS:
        raise InvalidField("recipients", _("Give at most %(limit)d addresses.") % {"limit": MAX_RECIPIENTS})
    for address in (*recipients, *filter(None, assignees.values())):
        if not _is_address(address):
            raise InvalidInput(_("“%(address)s” is not an e-mail address.") % {"address": address[:80]})
    # The failure may have been that of an address which is now corrected.
    _note(recipients=recipients, failed_at=None, error="")
    for name, address in assignees.items():
        Account.objects.filter(username=name).update(email=address)
    counts = {"mail_recipients": len(recipients), "assignee_addresses": sum(map(bool, assignees.values()))}
    audit.record(actor, Action.CONFIGURED, counts=counts)


def send_test(actor: Actor) -> int:
    """To everybody who could get a digest. Returns how many they are."""
    current = setup(actor)
    if not current.mail:
        raise SetupError(_("E-mail is off, because no mail server is set."))
    everybody = (*current.state.recipients, *filter(_is_address, current.assignees.values()))
    if not (addresses := {address.lower(): address for address in everybody}):
        raise InvalidInput(_("Add a recipient first."))
    for address in addresses.values():
        with translation.override(_language_of(address)):
            subject = _("A test from memoryadmin")
            text = _("This address gets the deadlines of privacy requests from %(url)s")
        smtp.send(current.mail, address, subject, text % {"url": current.mail.dashboard_url})
    # The server works, so a digest that failed need not wait.
    _note(failed_at=None, error="")
    return len(addresses)


def send_digests(now: datetime) -> str:
    """Returns what went wrong, if anything did. Whoever was not reached is tried again later."""
    mail: Mail | None = settings.MAIL
    if not mail:
        return ""
    state, today = _state(), timezone.localdate(now)
    if state.failed_at and now < state.failed_at + RETRY_AFTER:
        return state.error
    errors = []
    for address, assigned_to in _audience(state).items():
        among = reminders.pressing(today)
        try:
            # A failure takes the reminders back with it.
            with transaction.atomic():
                theirs = among.filter(assignee__any=assigned_to) if assigned_to else among
                if untold := reminders.claim(keys.token("mail", address.lower()), theirs, today):
                    with translation.override(_language_of(address)):
                        digest = _digest(untold, today, mail.dashboard_url)
                    smtp.send(mail, address, *digest)
                    _note(sent_at=now)
        except smtp.NotSent as failure:
            errors.append(str(failure))
            if not isinstance(failure, smtp.RecipientRefused):
                break
    error = " ".join(errors)
    if error or state.error:
        _note(failed_at=now if error else None, error=error)
    return error


def _audience(state: MailState) -> dict[str, list[str]]:
    """Each address, with the accounts whose requests it gets. With none it gets all."""
    spelling = {address.lower(): address for address in state.recipients}
    own: dict[str, list[str]] = defaultdict(list)
    for name, address in _assignees().items():
        if _is_address(address):
            own[spelling.setdefault(address.lower(), address)].append(name)
    return own | {address: [] for address in state.recipients}


def _digest(untold: Sequence[Request], today: date, url: str) -> tuple[str, str]:
    """Its subject and text."""
    counts, paragraphs = [], []
    for stage, heading, counted in (
        ("overdue", _("Overdue"), _("%(count)d overdue")),
        ("due", _("Due soon"), _("%(count)d due soon")),
    ):
        if some := [request for request in untold if request.urgency(today) == stage]:
            counts.append(counted % {"count": len(some)})
            lines = [_line(request, url) for request in some[:MAX_LISTED]]
            if len(some) > MAX_LISTED:
                lines.append(_("And %(count)d more.") % {"count": len(some) - MAX_LISTED})
            paragraphs.append("\n  ".join([heading, *lines]))
    paragraphs.append(_("All open requests: %(url)s") % {"url": f"{url}/requests/"})
    return _("Privacy requests: %(counts)s") % {"counts": ", ".join(counts)}, "\n\n".join(paragraphs)


def _line(request: Request, url: str) -> str:
    due = formats.date_format(request.due_on, "Y-m-d" if translation.get_language() == "en" else "SHORT_DATE_FORMAT")
    said = {"kind": request.get_kind_display(), "id": request.pk, "date": due}
    return _("%(kind)s #%(id)d, due %(date)s") % said + f"  {url}/requests/{request.pk}/"


def _language_of(address: str) -> str:
    """Its account's choice, or else the one that most accounts have made."""
    chosen = Account.objects.filter(is_active=True).exclude(language="").order_by("language")
    languages = Counter((chosen.filter(email__iexact=address) or chosen).values_list("language", flat=True))
    return languages.most_common(1)[0][0] if languages else settings.LANGUAGE_CODE


def _assignees() -> dict[str, str]:
    accounts = Account.objects.filter(username__in=requests.assignees()).order_by("username")
    return dict(accounts.values_list("username", "email"))


def _is_address(text: str) -> bool:
    return len(text) <= MAX_ADDRESS_LENGTH and bool(ADDRESS.fullmatch(text))


def _state() -> MailState:
    return MailState.objects.first() or MailState()


def _note(**fields: object) -> None:
    MailState.objects.update_or_create(pk=1, defaults=fields)
