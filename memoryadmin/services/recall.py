"""A simulation of what the agent would be given. It only reads, so it renews no expiry."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoryadmin.rules import recall
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.recall import Candidate, Pick, RecallSection, Strategy
from memoryadmin.services import meaning, owned, paging
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Examined, attach
from memoryadmin.store import memories

LEFT_OUT_SHOWN = 20


@dataclass(frozen=True)
class Simulation:
    given: list[tuple[Pick, Examined]]
    left_out: paging.Page[tuple[Pick, Examined]]
    tokens: int


def configured(actor: Actor) -> RecallSection:
    actor.require(Permission.READ, honours_limit=True)
    return attach().config.recall


def simulate(actor: Actor, person: str, message: str, settings: RecallSection, *, cursor: str = "") -> Simulation:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    spellings = owned.spellings_for(attachment, person)
    by_kind, _ambiguous = owned.addresses_of(attachment, person)
    kinds = {address: kind for kind, addresses in by_kind.items() for address in addresses}
    scores = meaning.scores(attachment, message, kinds) if settings.strategy is Strategy.MEANING else {}
    candidates = [
        Candidate(header.address, kinds[header.address], header.updated_at, scores.get(header.address))
        for header in memories.headers(attachment.store, attachment.rules, kinds)
    ]
    found: dict[Address, Examined] = {}

    def read(addresses: Sequence[Address]) -> dict[Address, str]:
        found.update((one.address, one) for one in attachment.read(addresses, spellings))
        return {at: "\n".join(fact.words for fact in found[at].unmasked.facts) for at in addresses if at in found}

    selection = recall.select(candidates, settings, read)
    page = paging.sliced(selection.left_out, cursor, LEFT_OUT_SHOWN)
    texts = read([pick.candidate.address for pick in page.items])
    left_out = [
        (pick._replace(tokens=recall.tokens_in(texts[at])), found[at])
        for pick in page.items
        if (at := pick.candidate.address) in texts
    ]
    return Simulation(
        [(pick, found[pick.candidate.address]) for pick in selection.given], page.of(left_out), selection.tokens
    )
