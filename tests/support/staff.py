"""Short ways to do what staff do."""

from memoryadmin.models import Receipt
from memoryadmin.rules import config
from memoryadmin.rules.patterns import Address
from memoryadmin.services import approval, edit, erase, erasure_plan, requests
from memoryadmin.services import configure as configure_service
from memoryadmin.services.access import Actor
from memoryadmin.services.approval import Choice
from memoryadmin.services.attachment import attach
from memoryadmin.services.requests import Details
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


def erase_now(*people, decide=None, actor=ADMIN):
    """The receipt of erasing one person. `decide` gives a decision, or a reason to keep, for each loose end."""
    [item] = (
        approval.drafts(actor, people, Details())
        if len(people) == 1
        else [requests.open_request(actor, people, Details())]
    )
    [plan] = erasure_plan.preview(actor, [item])
    said = {end.token: decide(end) if callable(decide) else decide for end in plan.loose_ends if decide}
    choices = {
        token: Choice(text) if text in ("erase", "redact") else Choice("keep", text) for token, text in said.items()
    }
    [item] = approval.approve(actor, [item], decisions=approval.checked(plan, choices))
    erase.execute(actor, [item.pk])
    return Receipt.objects.get(request=item).document


def ref(prefix, key, *path):
    """The fact at `path`, or the whole memory, as it is now."""
    examined = attach().read_one(Address(prefix, key))
    return Ref(examined.address, path, (examined.reading.at(path) if path else examined.memory).fingerprint)


def retype(seen, text, reason="The customer told us"):
    opened = edit.open_ref(ADMIN, seen, whole_memory=False, viewing=False)
    name = edit.inputs_of(opened.fact, opened.examined)[0].name if opened.fact else "gone"
    return edit.change_fact(ADMIN, seen, typed={name: text}, reason=reason)
