"""Short ways to do what staff do."""

from memoryadmin.rules import config
from memoryadmin.rules.patterns import Address
from memoryadmin.services import configure as configure_service
from memoryadmin.services import edit
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import attach
from memoryadmin.services.revise import Ref

ADMIN = Actor("ada", ("admin",))

LAYOUTS = """
[store]
index_fields = ["text"]

[[layouts]]
namespace = "{person}.profile"
kind = "profile"

[[layouts]]
namespace = "{person}.notes"
kind = "notes"

[[layouts]]
namespace = "{person}.**"

[[layouts]]
namespace = "memories.*.{person}"

[[layouts]]
namespace = "users"
key = "{person}"

[[layouts]]
namespace = "crm.facts"
person_field = "customer.id"

[[layouts]]
namespace = "handbook.**"
kind = "documents"

[threads]
id_patterns = ["user-{person}-session", "{person}@@*"]
"""


def configure(toml=LAYOUTS):
    configure_service.save(ADMIN, config.from_toml(toml))


def ref(prefix, key, *path):
    """The fact at `path`, or the whole memory, as it is now."""
    examined = attach().read_one(Address(prefix, key))
    return Ref(examined.address, path, (examined.reading.at(path) if path else examined.memory).fingerprint)


def retype(seen, text, reason="The customer told us"):
    fact = edit.open_ref(ADMIN, seen, whole_memory=False, viewing=False).fact
    name = edit.inputs_of(fact)[0].name if fact else "gone"
    return edit.change_fact(ADMIN, seen, typed={name: text}, reason=reason)
