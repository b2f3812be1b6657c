"""Accounts and sessions."""

from memoryadmin import environment
from memoryadmin.settings import provider

apps = [
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
middleware = ["allauth.account.middleware.AccountMiddleware"]

AUTH_USER_MODEL = "memoryadmin.Account"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "overview"
ACCOUNT_ADAPTER = "memoryadmin.web.accounts.Adapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_RATE_LIMITS = {"login": "60/m/ip", "login_failed": "20/m/ip,5/5m/key"}
# Counted from the last activity, so it bounds the idle timeout. The gate enforces the limits that admins set.
SESSION_COOKIE_AGE = 12 * 60 * 60
SESSION_ENGINE = "memoryadmin.web.session_store"
SESSION_COOKIE_NAME = "memoryadmin_session"
LANGUAGE_COOKIE_AGE = 365 * 24 * 60 * 60
LANGUAGE_COOKIE_SAMESITE = "Lax"

MFA_ADAPTER = "memoryadmin.web.second_factor.Adapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
# The gate asks instead, because it can also ask the provider.
MFA_REAUTHENTICATION_REQUIRED = False
MFA_RECOVERY_CODES_SHOW_ONCE = True
MFA_TOTP_ISSUER = "memoryadmin"
MFA_TOTP_TOLERANCE = 1

SINGLE_SIGN_ON = provider.provider()
PASSWORD_SIGN_IN = provider.takes_passwords(SINGLE_SIGN_ON)
SOCIALACCOUNT_ADAPTER = "memoryadmin.web.single_sign_on.Adapter"
SOCIALACCOUNT_PROVIDERS = provider.for_allauth(SINGLE_SIGN_ON)
# Behind a proxy that ends TLS, the request that we see does not say that the browser's is https.
ACCOUNT_DEFAULT_HTTP_PROTOCOL = (
    "https" if environment.variable(environment.DASHBOARD_URL).startswith("https:") else "http"
)
