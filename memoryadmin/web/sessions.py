"""When a session began, was last used and last proved whose it is, and when that ends it."""

import time
from typing import Any

from allauth.mfa import signals as mfa_signals
from django.contrib import messages
from django.contrib.auth import signals
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.utils.translation import gettext as _

from memoryadmin.models import Account, Action, SignInPolicy
from memoryadmin.services import accounts, audit
from memoryadmin.services.access import Actor

BEGUN, USED, PROVED, EPOCH = "begun_at", "used_at", "proved_at", "epoch"
# When the provider last saw the credentials, kept until a second factor has completed the sign-in.
PROVED_TO_PROVIDER = "proved_to_provider_at"
# session.js marks the requests that a page makes by itself.
POLLING = "X-Polling"
PROOF_SECONDS = 10 * 60
# Spares most requests a write.
USE_PRECISION_SECONDS = 30


def follow_sign_ins() -> None:
    signals.user_logged_in.connect(_begin)
    mfa_signals.authenticator_added.connect(_end_the_others)


def continues(request: HttpRequest, account: Account, policy: SignInPolicy) -> bool:
    """Counts the request as activity, or ends the session."""
    session, now = request.session, time.time()
    # A session from before these were kept has none of them.
    begun = session.setdefault(BEGUN, account.last_login.timestamp() if account.last_login else now)
    idle = now - session.setdefault(USED, now)
    timed_out = idle > policy.idle_minutes * 60 or now - begun > policy.session_hours * 3600
    if timed_out or session.get(EPOCH, 0) != account.session_epoch or not accounts.can_sign_in(account):
        if timed_out:
            audit.record(Actor.of(account), Action.TIMED_OUT)
        session.flush()
        request.user = AnonymousUser()
        messages.info(request, _("Your session has ended. Sign in again."))
        return False
    if idle > USE_PRECISION_SECONDS and POLLING not in request.headers:
        session[USED] = now
    return True


def is_freshly_proved(request: HttpRequest) -> bool:
    return bool(time.time() - request.session.get(PROVED, 0) < PROOF_SECONDS)


def note_proof(request: HttpRequest, account: Account) -> None:
    request.session[PROVED] = time.time()
    audit.record(Actor.of(account), Action.REAUTHENTICATED)


def _begin(request: HttpRequest, user: Account, **more: Any) -> None:
    session, now = request.session, time.time()
    # A provider signs people in from a session of its own, which proves nothing about who is at the keyboard.
    proved = session.pop(PROVED_TO_PROVIDER, 0) if user.issuer else now
    session.update({BEGUN: now, USED: now, PROVED: proved, EPOCH: user.session_epoch})
    session.clear_expired()


def _end_the_others(request: HttpRequest, user: Account, **more: Any) -> None:
    """Sessions opened with the password alone must not pass for ones that gave a code."""
    accounts.end_sessions(user)
    request.session[EPOCH] = user.session_epoch
