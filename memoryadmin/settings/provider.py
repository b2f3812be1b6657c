"""Single sign-on, as the environment describes it; see docs/accounts.md."""

from typing import Any

from memoryadmin import environment
from memoryadmin.errors import SetupError
from memoryadmin.rules import sign_on

ISSUER = "MEMORYADMIN_OIDC_ISSUER"
CLIENT_ID = "MEMORYADMIN_OIDC_CLIENT_ID"
CLIENT_SECRET = "MEMORYADMIN_OIDC_CLIENT_SECRET"
ROLES = "MEMORYADMIN_OIDC_ROLES"
GROUPS_CLAIM = "MEMORYADMIN_OIDC_GROUPS_CLAIM"
SCOPES = "MEMORYADMIN_OIDC_SCOPES"
NAME = "MEMORYADMIN_OIDC_NAME"
CHECK_AUTH_TIME = "MEMORYADMIN_OIDC_CHECK_AUTH_TIME"
PASSWORD_SIGN_IN = "MEMORYADMIN_PASSWORD_SIGN_IN"

# Part of the redirect address that is registered with the provider.
ID = "sso"


def provider() -> sign_on.Provider | None:
    if not (issuer := environment.variable(ISSUER)):
        if stray := next(filter(environment.variable, (CLIENT_ID, CLIENT_SECRET, ROLES)), None):
            raise SetupError(f"{stray} is set, but {ISSUER} is not.")
        return None
    return sign_on.Provider(
        issuer=sign_on.issuer(issuer, source=ISSUER),
        name=environment.variable(NAME),
        grants=sign_on.grants(environment.variable(ROLES), source=ROLES),
        groups_claim=environment.variable(GROUPS_CLAIM) or "groups",
        needs_auth_time=_is_on(CHECK_AUTH_TIME),
    )


def for_allauth(configured: sign_on.Provider | None) -> dict[str, Any]:
    if not configured:
        return {}
    scopes = ["openid", "profile", "email", *environment.variable(SCOPES).replace(",", " ").split()]
    options = {"server_url": configured.issuer, "scope": list(dict.fromkeys(scopes)), "oauth_pkce_enabled": True}
    app = {"provider_id": ID, "client_id": _needed(CLIENT_ID), "secret": _needed(CLIENT_SECRET), "settings": options}
    return {"openid_connect": {"APPS": [app]}}


def takes_passwords(configured: sign_on.Provider | None) -> bool:
    on = _is_on(PASSWORD_SIGN_IN)
    if not on and not configured:
        raise SetupError(f"{PASSWORD_SIGN_IN} is off and {ISSUER} is not set, so nobody could sign in.")
    return on


def _needed(name: str) -> str:
    if value := environment.variable(name):
        return value
    raise SetupError(f"{ISSUER} is set, so {name} is needed too.")


def _is_on(name: str) -> bool:
    value = environment.variable(name).lower() or "on"
    if value not in ("on", "off"):
        raise SetupError(f"{name} must be on or off.")
    return value == "on"
