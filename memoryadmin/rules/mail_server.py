"""The settings for sending e-mail. No error quotes the URL, which may hold a password."""

import re
from dataclasses import dataclass, field
from email.utils import parseaddr
from urllib.parse import parse_qsl, unquote, urlsplit

from memoryadmin.errors import SetupError

# By the URL's scheme and its `tls` option: how the connection is encrypted, and the usual port.
MODES = {("smtp", "starttls"): ("starttls", 587), ("smtp", "off"): ("off", 25), ("smtps", "on"): ("on", 465)}
ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*", re.ASCII)


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    tls: str
    # The certificates to trust instead of the system's.
    ca_file: str = ""
    user: str = ""
    password: str = field(default="", repr=False)


@dataclass(frozen=True)
class Mail:
    server: Server
    sender: str
    dashboard_url: str


def server(url: str, *, source: str) -> Server:
    """`source` names the variable in errors."""
    example = "Write smtp://USER:PASSWORD@HOST:587 or smtps://USER:PASSWORD@HOST:465, percent-encoding the password."
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        options = dict(parse_qsl(parts.query, strict_parsing=True, keep_blank_values=True))
    except ValueError:
        raise SetupError(f"{source} is not an SMTP URL. {example}") from None
    if parts.scheme not in ("smtp", "smtps") or not host or " " in host or parts.path.strip("/") or parts.fragment:
        raise SetupError(f"{source} is not an SMTP URL. {example}")
    mode = MODES.get((parts.scheme, options.pop("tls", "on" if parts.scheme == "smtps" else "starttls")))
    ca_file = options.pop("ca", "")
    if not mode or options:
        raise SetupError(
            f"{source} has an unknown option. It takes ca=FILE, and after smtp:// tls=starttls or tls=off."
        )
    tls, usual_port = mode
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if bool(user) != bool(password) or not (user + password).isascii():
        raise SetupError(f"{source} needs both a user and a password, in ASCII, or neither.")
    if password and tls == "off":
        raise SetupError(f"{source} would send its password unencrypted. Remove tls=off, or the user and password.")
    return Server(host, port or usual_port, tls, ca_file, user, password)


def sender(text: str, *, source: str) -> str:
    if not (text.isprintable() and ADDRESS.fullmatch(parseaddr(text)[1])):
        raise SetupError(f"{source} must be the sender's address, such as Privacy desk <privacy@example.com>.")
    return text


def dashboard_url(text: str, *, source: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", text):
        raise SetupError(f"{source} must be the dashboard's address, such as https://memory.example.com.")
    return text.rstrip("/")
