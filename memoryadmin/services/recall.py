"""A simulation of what the agent would be given. It only reads, so it renews no expiry."""

from collections.abc import Sequence
from dataclasses import dataclass

from memoryadmin.rules import recall
from memoryadmin.rules.config import Kind
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.recall import Candidate, Pick, RecallSection, Strategy
from memoryadmin.services import meaning, owned, paging
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Examined, attach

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
    by_meaning = settings.strategy is Strategy.MEANING
    reach = settings.limit + paging.offset(cursor) + LEFT_OUT_SHOWN
    theirs = owned.newest_of(attachment, person, reach, all_of=list(Kind) if by_meaning else settings.always)
    headers = [(kind, header) for kind, of_kind in theirs.by_kind.items() for header in of_kind]
    scores = meaning.scores(attachment, message, [header.address for _kind, header in headers]) if by_meaning else {}
    candidates = [Candidate(one.address, kind, one.updated_at, scores.get(one.address)) for kind, one in headers]
    found: dict[Address, Examined] = {}

    def read(addresses: Sequence[Address]) -> dict[Address, str]:
        found.update((one.address, one) for one in attachment.read(addresses, spellings))
        return {at: "\n".join(fact.words for fact in found[at].unmasked.facts) for at in addresses if at in found}

    selection = recall.select(candidates, settings, read)
    unseen = theirs.totals.total() - len(candidates)
    page = paging.sliced(range(len(selection.left_out) + unseen), cursor, LEFT_OUT_SHOWN)
    picks = [selection.left_out[place] for place in page.items if place < len(selection.left_out)]
    texts = read([pick.candidate.address for pick in picks])
    left_out = [
        (pick._replace(tokens=recall.tokens_in(texts[at])), found[at])
        for pick in picks
        if (at := pick.candidate.address) in texts
    ]
    return Simulation(
        [(pick, found[pick.candidate.address]) for pick in selection.given], page.of(left_out), selection.tokens
    )
