"""Keys, hosts, proxies, databases, metrics and logs."""

from memoryadmin import environment, logs, private_postgres

environment.silence_libraries()

middleware = ["memoryadmin.web.observing.observe", "memoryadmin.web.proxies.behind_proxy"]

DEBUG = False
SECRET_KEY = environment.key(environment.SESSION_KEY)
AUDIT_KEY = environment.key(environment.AUDIT_KEY)
PERSON_KEY = environment.key(environment.PERSON_KEY)
RECEIPT_KEY = environment.key(environment.RECEIPT_KEY)
_hosts = environment.variable(environment.ALLOWED_HOSTS).replace(",", " ").split()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_hosts]
# Behind a proxy that ends TLS, a form's origin is https while the request that we see is not.
CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in _hosts]

PROXIES = environment.proxies()
if PROXIES:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
METRICS_TOKEN = environment.metrics_token()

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
REST_RATIO = environment.rest_ratio()

LOGGING = logs.configuration(
    {"django": {"handlers": [], "propagate": True, "level": "WARNING"}, "django.request": {"level": "ERROR"}}
)
