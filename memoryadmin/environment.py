"""What the environment says: where the databases and the state folder are, and the keys kept there."""

import ipaddress
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs
import psycopg
from psycopg.conninfo import conninfo_to_dict

from memoryadmin.errors import SetupError
from memoryadmin.rules import mail_server

SCHEMA = "memoryadmin"
DATABASE_URL = "MEMORYADMIN_DATABASE_URL"
CHECKPOINT_URL = "MEMORYADMIN_CHECKPOINT_URL"
EMBEDDINGS = "MEMORYADMIN_EMBEDDINGS"
JUDGE = "MEMORYADMIN_JUDGE"
ALLOWED_HOSTS = "MEMORYADMIN_ALLOWED_HOSTS"
LEDGER_FILE = "MEMORYADMIN_LEDGER_FILE"
CUSTOMERS_ONLY = "MEMORYADMIN_CUSTOMERS_ONLY"
SMTP_URL = "MEMORYADMIN_SMTP_URL"
MAIL_FROM = "MEMORYADMIN_MAIL_FROM"
DASHBOARD_URL = "MEMORYADMIN_DASHBOARD_URL"
HOME = "MEMORYADMIN_HOME"
PROXIES = "MEMORYADMIN_PROXIES"
METRICS_TOKEN = "MEMORYADMIN_METRICS_TOKEN"
LOG_FORMAT = "MEMORYADMIN_LOG_FORMAT"
LOG_LEVEL = "MEMORYADMIN_LOG_LEVEL"
LANGSMITH = "MEMORYADMIN_LANGSMITH"
REST_RATIO = "MEMORYADMIN_REST_RATIO"

SESSION_KEY, AUDIT_KEY, PERSON_KEY, RECEIPT_KEY = "session.key", "audit.key", "person.key", "receipt.key"
KEY_BYTES = 48
MIN_TOKEN_LENGTH = 16
MAX_REST_RATIO = 100
TRACING_SWITCHES = (
    *("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2", "LANGCHAIN_HANDLER"),
)

# Start-up options, because a session-level SET could leak to the agents through a pooler.
CONNECTION_SETTINGS = {
    "search_path": SCHEMA,
    "TimeZone": "UTC",
    "statement_timeout": "120s",
    "lock_timeout": "15s",
    "jit": "off",
    # Starting workers takes longer than most of our queries, and the other cores are the agents'.
    "max_parallel_workers_per_gather": "0",
    # Our queries are made for probing indexes, and measured so. The default, 4, is that of a spinning disk.
    "random_page_cost": "1.1",
}
CONNECTION_OPTIONS = " ".join(f"-c {name}={value}" for name, value in CONNECTION_SETTINGS.items())

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def variable(name: str) -> str:
    """The variable, or the content of the file that NAME_FILE names."""
    if path := os.environ.get(f"{name}_FILE"):
        try:
            return Path(path).read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            raise SetupError(f"{name}_FILE names a file that cannot be read: {error}") from None
    return os.environ.get(name, "").strip()


def choice(name: str, *choices: str, default: str) -> str:
    if (value := variable(name).lower() or default) not in choices:
        raise SetupError(f"{name} is {value!r}, but must be one of: {', '.join(choices)}.")
    return value


def home() -> Path:
    return Path(os.environ.get(HOME) or platformdirs.user_data_dir("memoryadmin")).expanduser().absolute()


def keys_folder() -> Path:
    return home() / "keys"


def unusable_home(error: Exception) -> SetupError:
    return SetupError(f"The state folder cannot be used: {error}. Set {HOME} to a folder you can write.")


def stored_key(name: str) -> str:
    """Empty when there is none."""
    try:
        return (keys_folder() / name).read_text(errors="replace").strip()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise unusable_home(error) from None


def key(name: str) -> str:
    """Only the database can tell a lost key from a first start. Until it has, a missing key has an unsaved stand-in."""
    return stored_key(name) or secrets.token_urlsafe(KEY_BYTES)


def secret(name: str, *, length: int = KEY_BYTES) -> str:
    """A random value kept in the state folder, made on first use."""
    path = keys_folder() / name
    try:
        if not path.exists():
            home().mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            _create(path, secrets.token_urlsafe(length))
        value = path.read_text().strip()
    except OSError as error:
        raise unusable_home(error) from None
    if not value:
        raise SetupError(f"{path} is empty. Restore it from your backup of the state folder.")
    return value


def database_settings(url: str, *, source: str) -> dict[str, Any]:
    """Django's settings for a libpq URL or `key=value` string. `source` names the variable in errors."""
    scheme, separator, rest = url.partition("://")
    if separator and scheme.startswith("postgres"):
        url = f"postgresql://{rest}"  # SQLAlchemy's URLs name a driver: postgresql+psycopg://
    try:
        options: dict[str, Any] = conninfo_to_dict(url)
    except psycopg.Error:
        # libpq's own message would quote the password.
        raise SetupError(
            f"{source} is not a PostgreSQL URL. Write postgresql://USER:PASSWORD@HOST:5432/NAME."
        ) from None
    if not options.get("dbname"):
        raise SetupError(f"{source} names no database. Write postgresql://USER:PASSWORD@HOST:5432/NAME.")
    return {
        "ENGINE": "memoryadmin.backend",
        "NAME": options.pop("dbname"),
        **{name.upper(): options.pop(name, "") for name in ("user", "password", "host", "port")},
        "CONN_MAX_AGE": 300,
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,
        "OPTIONS": {
            "connect_timeout": 5,
            "application_name": "memoryadmin",
            **options,
            "options": f"{options.get('options', '')} {CONNECTION_OPTIONS}".strip(),
            # Keeps ids and content out of the statements that PostgreSQL logs and shows in pg_stat_activity.
            "server_side_binding": True,
        },
    }


def mail() -> mail_server.Mail | None:
    """None unless a mail server is named."""
    if not (url := variable(SMTP_URL)):
        return None
    server = mail_server.server(url, source=SMTP_URL)
    if server.ca_file and not os.access(server.ca_file, os.R_OK):
        raise SetupError(f"The ca option of {SMTP_URL} names a file that cannot be read.")
    sender = mail_server.sender(variable(MAIL_FROM), source=MAIL_FROM)
    return mail_server.Mail(server, sender, mail_server.dashboard_url(variable(DASHBOARD_URL), source=DASHBOARD_URL))


def proxies() -> list[Network]:
    """The TLS proxies whose word we take on who the client is."""
    try:
        return [ipaddress.ip_network(one, strict=False) for one in variable(PROXIES).replace(",", " ").split()]
    except ValueError as error:
        raise SetupError(f"{PROXIES} takes addresses and networks, such as 127.0.0.1, 10.0.0.0/24: {error}.") from None


def metrics_token() -> str:
    if 0 < len(token := variable(METRICS_TOKEN)) < MIN_TOKEN_LENGTH:
        raise SetupError(f"{METRICS_TOKEN} needs at least {MIN_TOKEN_LENGTH} characters.")
    return token


def rest_ratio() -> float:
    with suppress(ValueError):
        if 0 <= (ratio := float(variable(REST_RATIO).replace(",", ".") or 0)) <= MAX_REST_RATIO:
            return ratio
    raise SetupError(f"{REST_RATIO} is {variable(REST_RATIO)!r}, but must be a number from 0 to {MAX_REST_RATIO}.")


def silence_libraries() -> None:
    """We may inherit the agents' environment, where tracing would send the judge's questions to LangSmith."""
    if choice(LANGSMITH, "on", "off", default="off") == "off":
        for name in TRACING_SWITCHES:
            os.environ.pop(name, None)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def _create(path: Path, value: str) -> None:
    """Linked into place, so that two first starts agree on one value and neither reads half of it."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(value + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            return
