"""Django's settings. All that varies comes from the environment; see docs/configuration.md."""

import atexit
import gc

from memoryadmin.settings import deployment, sign_in
from memoryadmin.settings.deployment import *  # noqa: F403
from memoryadmin.settings.languages import *  # noqa: F403
from memoryadmin.settings.sign_in import *  # noqa: F403

# At Python's default pace, collecting garbage takes a third of each command's start-up and most of its exit.
gc.set_threshold(50_000)
atexit.register(gc.freeze)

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
    *sign_in.apps,
    "django_htmx",
    "ninja",
    "procrastinate.contrib.django",
]
MIDDLEWARE = [
    *deployment.middleware,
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
    "django_htmx.middleware.HtmxMiddleware",
    *sign_in.middleware,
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
                "memoryadmin.web.quick_tags",
                "memoryadmin.web.tags",
                "memoryadmin.web.macros",
            ],
        },
    }
]

# Served straight from the package, so that no install has a collectstatic step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# In the database, so that rate limits hold across processes.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "memoryadmin_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
CSRF_FAILURE_VIEW = "memoryadmin.web.errors.csrf_failure"
# Well above the limit on a value, so that an oversized one comes back in its form with the typing kept.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

PROCRASTINATE_IMPORT_PATHS = ["memoryadmin.jobs.tasks"]
