"""The guard on webhook addresses, as a pure function: nothing here opens a socket."""

import pytest

from memoryadmin.errors import InvalidField
from memoryadmin.rules import targets


@pytest.mark.parametrize(
    "address",
    [
        *("169.254.7.7", "fe80::1", "fe80::1%eth0", "0.0.0.0", "0.1.2.3", "::", "224.0.0.1", "ff02::1", "fec0::1"),
        *("240.0.0.1", "255.255.255.255", "192.0.2.1", "2001:db8::1", "198.18.0.1"),
        *("::ffff:169.254.7.7", "64:ff9b::a9fe:707", "2002:a9fe:707::", "::169.254.7.7"),
        *(str(network[0]) for network in targets.FORBIDDEN),
    ],
)
def test_addresses_that_are_refused(address):
    assert not targets.is_allowed(address)
    with pytest.raises(InvalidField):
        targets.parse(f"http://[{address}]/" if ":" in address else f"http://{address}/")


@pytest.mark.parametrize(
    "address", ["93.184.1.1", "2a00::1", "10.1.2.3", "fd12::1", "127.0.0.1", "::1", "::ffff:a00:1"]
)
def test_public_private_and_loopback_addresses_are_allowed(address):
    assert targets.is_allowed(address)


@pytest.mark.parametrize(
    "url",
    [
        *("", "crm.test/x", "ftp://crm.test", "file:///x", "http://", "http://a:b@crm.test", "http://crm.test:0"),
        *("http://crm.test:99999", "http://[::1", "http://a..b", "http://crm.test/\r\nX: y", "http://crm.test/a b"),
        *("http://a\\b/", "http://crm.test/" + "x" * 2000),
    ],
)
def test_malformed_urls(url):
    with pytest.raises(InvalidField):
        targets.parse(url)


def test_a_url_is_put_into_ascii():
    assert targets.parse("HTTPS://Пример.test/я?a=%20#b") == targets.Target(
        True, "xn--e1afmkfd.test", 443, "/%D1%8F?a=%20"
    )
