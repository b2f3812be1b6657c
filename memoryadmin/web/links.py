"""People, memories and facts in URLs. Keys and ids can hold any character, so most travel in the query."""

import json
import re
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from cryptography.fernet import InvalidToken
from django import urls
from django.http import QueryDict
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.rules import masking, values
from memoryadmin.rules.patterns import Address
from memoryadmin.services import keys
from memoryadmin.services.customer import Issued
from memoryadmin.services.revise import Ref

SEALED = "sealed"
_PLAIN = re.compile(r"[A-Za-z0-9_.~-]*")
_path_of = cache(urls.reverse)


def reverse(name: str, *, args: tuple[object, ...] | list[object] = ()) -> str:
    return urls.reverse(name, args=args) if args else _path_of(name)


def urlencode(query: dict[str, Any]) -> str:
    """As the standard library's, but most values need no quoting, and finding that out is quick."""
    pairs = ((name, str(value)) for name, value in query.items())
    return "&".join(f"{name}={text if _PLAIN.fullmatch(text) else quote_plus(text)}" for name, text in pairs)


def url(route: str, **query: object) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return reverse(route) + (f"?{urlencode(given)}" if given else "")


def person(person_id: str) -> str:
    # Browsers and proxies rewrite dot segments and slashes, and Django's routes stop at a line break.
    if person_id in (".", "..") or not person_id.isprintable() or {"/", "\\"} & set(person_id):
        return f"{reverse('people')}-/?{urlencode({'id': person_id})}"
    return f"{reverse('people')}{quote(person_id, safe='@')}/"


def memory(address: Address, name: str = "memory") -> str:
    return f"{reverse(name)}?{address_query(address)}"


def address_query(address: Address) -> str:
    query = urlencode({"namespace": address.prefix, "key": address.key})
    return query if masking.masked(address.key) == address.key else _sealed(query)


def conversation(thread_id: str, message: int = 0) -> str:
    query = urlencode({"id": thread_id, **({"message": message} if message else {})})
    return f"{reverse('conversation')}?{query}" + (f"#m{message}" if message else "")


def customer_page(issued: Issued) -> str:
    """Only a path, unless the address of the customer pages is configured."""
    return issued.base_url + reverse("customer", args=[issued.token])


def home_of(address: Address, person_id: str) -> str:
    return person(person_id) if person_id else memory(address)


def ref_query(ref: Ref) -> str:
    path = {"path": json.dumps(ref.path, separators=(",", ":"))} if ref.path else {}
    query = urlencode({"namespace": ref.address.prefix, "key": ref.address.key, **path, "seen": ref.fingerprint})
    return _sealed(query) if ref.guarded else query


def fact(name: str, ref: Ref) -> str:
    return f"{reverse(name)}?{ref_query(ref)}"


def address_from(query: QueryDict) -> Address:
    query = _opened(query)
    if "namespace" not in query or "key" not in query:
        raise _incomplete()
    address = Address(str(query["namespace"]), str(query["key"]))
    values.check_text("".join(address))
    return address


def ref_from(query: QueryDict) -> Ref:
    guarded, query = SEALED in query, _opened(query)
    try:
        path = json.loads(str(query.get("path", "[]")))
    except (ValueError, RecursionError):
        path = None
    if not isinstance(path, list) or not all(type(step) in (str, int) for step in path):
        raise _incomplete()
    return Ref(address_from(query), tuple(path), str(query.get("seen", "")), guarded)


@lru_cache(maxsize=8)  # a finding has ten buttons, and sealing is slow
def _sealed(query: str) -> str:
    """A key may be a secret, and a short secret can be guessed from its fact's fingerprint."""
    return urlencode({SEALED: keys.encrypt(query)})


def _opened(query: QueryDict) -> QueryDict:
    if SEALED not in query:
        return query
    try:
        opened = keys.decrypt(str(query[SEALED]))
    except (InvalidToken, ValueError):
        opened = None
    if not isinstance(opened, str):
        raise _incomplete()
    return QueryDict(opened)


def _incomplete() -> InvalidInput:
    return InvalidInput(_("This link is incomplete: it does not name a memory."))
