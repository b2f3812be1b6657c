"""Keys, hosts, databases and logs."""

from memoryadmin import environment, private_postgres

middleware: list[str] = []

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
