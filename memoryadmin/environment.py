"""What the environment says: where the databases and the state folder are, and the keys kept there."""

import os
import secrets
import tempfile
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

# Start-up options, because a session-level SET could leak to the agents through a pooler.
CONNECTION_OPTIONS = f"-c search_path={SCHEMA} -c TimeZone=UTC -c statement_timeout=120s -c lock_timeout=15s -c jit=off"


def variable(name: str) -> str:
    """The variable, or the content of the file that NAME_FILE names."""
    if path := os.environ.get(f"{name}_FILE"):
        try:
            return Path(path).read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            raise SetupError(f"{name}_FILE names a file that cannot be read: {error}") from None
    return os.environ.get(name, "").strip()


def home() -> Path:
    return Path(os.environ.get(HOME) or platformdirs.user_data_dir("memoryadmin")).expanduser().absolute()


def secret(name: str, *, length: int = 48) -> str:
    """A random value kept in the state folder, made on first use."""
    path = home() / "keys" / name
    try:
        if not path.exists():
            home().mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            _create(path, secrets.token_urlsafe(length))
        value = path.read_text().strip()
    except OSError as error:
        raise SetupError(f"The state folder cannot be used: {error}. Set {HOME} to a folder you can write.") from None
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
        "ENGINE": "django.db.backends.postgresql",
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
