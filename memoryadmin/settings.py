"""Django's settings. All that varies comes from the environment; see docs/configuration.md."""

import atexit
import gc

from memoryadmin import environment, private_postgres

# At Python's default pace, collecting garbage takes a third of each command's start-up and most of its exit.
gc.set_threshold(50_000)
atexit.register(gc.freeze)

DEBUG = False
SECRET_KEY = environment.secret("session.key")
AUDIT_KEY = environment.secret("audit.key")
PERSON_KEY = environment.secret("person.key")
_hosts = environment.variable(environment.ALLOWED_HOSTS).replace(",", " ").split()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_hosts]
# Behind a proxy that ends TLS, a form's origin is https while the request that we see is not.
CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in _hosts]

_url = environment.variable(environment.DATABASE_URL)
PRIVATE_DATABASE = not _url
DATABASES = {
    "default": environment.database_settings(
        _url or private_postgres.connection_url(environment.home()), source=environment.DATABASE_URL
    )
}
if _checkpoint_url := environment.variable(environment.CHECKPOINT_URL):
    _checkpoints = environment.database_settings(_checkpoint_url, source=environment.CHECKPOINT_URL)
    if _checkpoints != DATABASES["default"]:
        DATABASES["checkpoints"] = _checkpoints
# The private database holds the demo, where only the embedder that wrote the sample data can match its vectors.
EMBEDDINGS = environment.variable(environment.EMBEDDINGS) if _url else "memoryadmin.demo.embedder:as_stored"
JUDGE = environment.variable(environment.JUDGE)
MAIL = environment.mail()
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "memoryadmin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "django_htmx",
    "ninja",
    "procrastinate.contrib.django",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "memoryadmin.web.middleware.security_headers",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "memoryadmin.web.middleware.Gate",
]
ROOT_URLCONF = "memoryadmin.web.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "memoryadmin.web.navigation.context",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.i18n",
                "django.templatetags.static",
                "memoryadmin.web.tags",
            ],
        },
    }
]

# Served straight from the package, so that no install has a collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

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
# In the database, so that rate limits hold across processes.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "memoryadmin_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
SESSION_COOKIE_AGE = 12 * 60 * 60
SESSION_COOKIE_NAME = "memoryadmin_session"
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
CSRF_FAILURE_VIEW = "memoryadmin.web.errors.csrf_failure"
# Well above the limit on a value, so that an oversized one comes back in its form with the typing kept.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English")]
TIME_ZONE = "UTC"
USE_TZ = True

PROCRASTINATE_IMPORT_PATHS = ["memoryadmin.jobs.tasks"]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "memoryadmin.logs.DiscreetFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "propagate": True, "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
