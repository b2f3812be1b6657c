"""Where a webhook may be sent. A CRM is often on the same network or machine, so private addresses are allowed."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote, urlsplit

from memoryadmin.errors import InvalidField
from memoryadmin.i18n import gettext as _

MAX_URL_LENGTH = 2000
PORTS = {"http": 80, "https": 443}
HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*\.?", re.ASCII)
NAT64 = ip_network("64:ff9b::/96")
INTERNAL = tuple(
    map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")),
)
# Not routable, though some versions of Python call them global; then clouds' metadata services outside link-local.
FORBIDDEN = tuple(
    map(ip_network, ("192.0.0.0/24", "fec0::/10", "100.100.100.200", "168.63.129.16", "fd00:ec2::/32", "fd20:ce::254")),
)


@dataclass(frozen=True)
class Target:
    secure: bool
    host: str
    port: int
    # With the query.
    path: str


def parse(url: str) -> Target:
    malformed = InvalidField("url", _("Give a full address that begins with https:// or http://."))
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise malformed from None
    if parts.scheme not in PORTS or port == 0 or len(url) > MAX_URL_LENGTH or " " in url or not url.isprintable():
        raise malformed
    if "@" in parts.netloc:
        raise InvalidField("url", _("Leave the name and password out. The signature shows who is sending."))
    try:
        check_address(host)
    except ValueError:
        if not HOST_NAME.fullmatch(host):
            raise malformed from None
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Target(parts.scheme == "https", host, port or PORTS[parts.scheme], quote(path, safe="%/?:@!$&'()*+,;=[]"))


def check_address(text: str) -> None:
    if not is_allowed(text):
        raise InvalidField("url", _("Webhooks cannot go to a link-local, multicast or reserved address."))


def is_allowed(text: str) -> bool:
    """Raises ValueError for what is not an IP address."""
    address = _unwrapped(ip_address(text))
    if address.is_loopback:
        return True
    if address.is_multicast or address.is_reserved or any(address in network for network in FORBIDDEN):
        return False
    return address.is_global or any(address in network for network in INTERNAL)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
