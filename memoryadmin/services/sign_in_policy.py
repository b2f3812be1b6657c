"""What admins demand of every sign-in and session."""

from django.db import transaction
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField
from memoryadmin.models import Action, SignInPolicy, direct
from memoryadmin.services import audit
from memoryadmin.services.access import Actor, Permission

MIN_IDLE_MINUTES, MAX_IDLE_MINUTES = 5, 720
MAX_SESSION_HOURS = 168


def current() -> SignInPolicy:
    return next(iter(direct.rows(SignInPolicy, "SELECT * FROM memoryadmin_signinpolicy")), None) or SignInPolicy()


@transaction.atomic
def save(actor: Actor, *, second_factor: str, idle_minutes: int, session_hours: int) -> None:
    """It holds for the sessions that are already open, too."""
    actor.require(Permission.CONFIGURE)
    if second_factor not in SignInPolicy.SecondFactor.values:
        raise InvalidField("second_factor", _("Choose who needs a second factor."))
    if not MIN_IDLE_MINUTES <= idle_minutes <= MAX_IDLE_MINUTES:
        limits = {"least": MIN_IDLE_MINUTES, "most": MAX_IDLE_MINUTES}
        raise InvalidField("idle_minutes", _("Allow between %(least)d and %(most)d minutes.") % limits)
    if not 0 < session_hours <= MAX_SESSION_HOURS:
        raise InvalidField("session_hours", _("Allow between 1 and %(most)d hours.") % {"most": MAX_SESSION_HOURS})
    times = {"idle_minutes": idle_minutes, "session_hours": session_hours}
    SignInPolicy.objects.update_or_create(pk=1, defaults={"second_factor": second_factor, **times})
    audit.record(actor, Action.SIGN_IN_POLICY_CHANGED, counts=times | {f"second_factor_{second_factor}": 1})
