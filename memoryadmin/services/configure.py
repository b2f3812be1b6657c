"""Checking a configuration against the live database, and putting it in force."""

from collections import Counter
from dataclasses import dataclass, field

from django.utils import timezone

from memoryadmin.models import Action, Configuration, Run
from memoryadmin.rules import config as config_rules
from memoryadmin.rules.config import Config, Layout
from memoryadmin.rules.ownership import Status, no_spellings
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Policy
from memoryadmin.services import audit, holdings, reattribution, sync
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach, write_lock
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.store import conversations, sampling

PREVIEWED_MEMORIES = 5000
PREVIEWED_CONVERSATIONS = 1000
EXAMPLES = 3


@dataclass
class Group:
    """The previewed memories that one layout explains, or that none does."""

    layout: Layout | None
    status: Status
    count: int = 0
    people: set[str] = field(default_factory=set)
    examples: list[Examined] = field(default_factory=list)


@dataclass(frozen=True)
class Preview:
    groups: list[Group]
    unused: list[Layout]
    people: int
    memories: dict[str, int]
    conversations: dict[str, int]
    # Whether the counts are of everything or of a sample.
    all_memories: bool
    all_conversations: bool


def current(actor: Actor) -> Config | None:
    actor.require(Permission.CONFIGURE)
    attachment = attach()
    return attachment.config if attachment.version else None


def preview(actor: Actor, config: Config, *, with_conversations: bool = True) -> Preview:
    """Whose rows would be whose under `config`. Reads only the agents' tables."""
    actor.require(Permission.CONFIGURE)
    attachment = _checked(config, with_conversations)
    groups, complete = _groups(attachment)
    people = {person for group in groups if group.status is Status.OWNED for person in group.people}
    threads = []
    if attachment.checkpoints:
        ids = conversations.next_ids(attachment.checkpoints, after=None, limit=PREVIEWED_CONVERSATIONS)
        threads = list(holdings.conversation_owners(attachment, ids, people.intersection).values())
    totals = {status: sum(group.count for group in groups if group.status is status) for status in Status}
    return Preview(
        groups=groups,
        unused=[layout for layout in config.layouts if all(group.layout != layout for group in groups)],
        people=len(people),
        memories={status.value: count for status, count in totals.items()},
        conversations=dict(Counter(owner.status.value for owner in threads)),
        all_memories=complete,
        all_conversations=len(threads) < PREVIEWED_CONVERSATIONS,
    )


def save(actor: Actor, config: Config) -> None:
    actor.require(Permission.CONFIGURE)
    _checked(config)
    _store(actor, config)
    sync.sync_soon()


def save_retention(actor: Actor, config: Config) -> None:
    """Operators may change the policies and their schedule, and nothing else."""
    actor.require(Permission.SWEEP)
    with write_lock():
        attachment = attach()
        attachment.require_confirmed()
        _store(actor, attachment.config.model_copy(update={"policies": config.policies, "retention": config.retention}))


def _groups(attachment: Attachment) -> tuple[list[Group], bool]:
    """In the order of the layouts, and whether they hold every memory. Only the examples' values are read."""
    store, rules, layouts = attachment.store, attachment.rules, attachment.config.layouts
    sampled, complete = sampling.sample_fields(store, rules, limit=PREVIEWED_MEMORIES)
    spellings = KnownIds(attachment) if complete else no_spellings
    places = {id(layout): layouts.index(layout) for layout in layouts}
    groups: dict[tuple[int, Status], Group] = {}
    examples: dict[tuple[int, Status], list[Address]] = {}
    for prefix, key, fields in sampled:
        owner = rules.of_memory(prefix, key, fields, spellings)
        if not (group := groups.get(place := (places.get(id(owner.layout), len(layouts)), owner.status))):
            group, examples[place] = groups.setdefault(place, Group(owner.layout, owner.status)), []
        if len(examples[place]) < EXAMPLES and not (owner.candidates and owner.candidates <= group.people):
            examples[place].append(Address(prefix, key))
        group.count += 1
        group.people |= owner.candidates
    read = sampling.fetch_small(store, rules, (address for listed in examples.values() for address in listed))
    for place, group in groups.items():
        group.examples = [attachment.examine(read[at], spellings) for at in examples[place] if at in read]
    return [groups[place] for place in sorted(groups)], complete


def _store(actor: Actor, config: Config) -> None:
    with write_lock():
        old = attach()
        # A change that the catalog does not depend on keeps the version, and rebuilds nothing.
        same_rules = old.version and old.config.catalogued == config.catalogued
        fields = {"toml": config_rules.to_toml(config), "saved_by": actor.name, "saved_at": timezone.now()}
        stored = Configuration(pk=old.version if same_rules else None, **fields)
        stored.save()
        if not old.version or old.config.owning != config.owning:
            reattribution.follow(attach(), old.config if old.version else None)
        for run in Run.objects.filter(state=Run.State.WAITING):
            if not same_rules or Policy.model_validate(run.policy) not in config.policies:
                run.delete()
        audit.record(actor, Action.CONFIGURED, counts={"version": stored.pk, "layouts": len(config.layouts)})


def _checked(config: Config, with_conversations: bool = True) -> Attachment:
    """Opens every table that the configuration names, which raises what is wrong with it."""
    attachment = Attachment(config, version=sync.OUTDATED_RULES)
    if not with_conversations:
        attachment.checkpoints = None
    for tables in ("store", "checkpoints", "directory", "conversation_owners"):
        getattr(attachment, tables)
    return attachment
