"""Replacing words with a placeholder, taking a secret out of every copy of ours, and revealing one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from django.conf import settings
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Action, Revision
from memoryadmin.rules import masking, texts, values
from memoryadmin.rules.detectors.hits import Spot
from memoryadmin.rules.detectors.signals import Span
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.masking import PLACEHOLDER, Masker
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.texts import Text
from memoryadmin.rules.values import Json
from memoryadmin.services import audit, echoes, marks, owned, revise, scrub, snapshots
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Ref
from memoryadmin.store import vectors


def reveal(actor: Actor, ref: Ref) -> list[str]:
    actor.require(Permission.REVEAL, honours_limit=True)
    examined, fact = revise.locate(attach(), ref)
    audit.record_each(actor, Action.REVEALED, [(person, {}) for person in examined.owner.candidates or [""]])
    return secrets_in(examined, fact).secrets


def conversations_holding(actor: Actor, ref: Ref) -> list[str]:
    actor.require(Permission.EDIT, honours_limit=True)
    examined, fact = revise.locate(attachment := attach(), ref)
    return echoes.of_secrets(attachment, examined, secrets_in(examined, fact))


def secrets_in(examined: Examined, fact: Fact | None) -> Masker:
    """All that is masked in it."""
    masker = examined.masker
    held = numbered(examined, fact).values()
    return Masker(text.text[start:end] for text in held for start, end in masker.spans(text.text))


def numbered(examined: Examined, fact: Fact | None) -> dict[int, Text]:
    """A fact's texts, by the numbers that findings know them by."""
    path, key = fact.path if fact else (), examined.address.key
    held = dict(enumerate(texts.within(texts.of(key, examined.memory.value), path)))
    return held if path else held | {texts.KEY: Text((), key)}


def redacting_secrets(attachment: Attachment, old: Examined, fact: Fact | None) -> list[Change]:
    """There is no undo: the history loses the secret too."""
    if not (masker := secrets_in(old, fact)):
        raise InvalidInput(_("There is no secret in this fact."))
    key = old.address.key
    value, new_key = masker.redacted_value(key, old.memory.value), masker.redacted(Text((), key))
    if values.same(value, old.memory.value) and new_key == key:
        raise InvalidInput(_("The secret is in another fact of this memory. Redact that one."))
    holding = echoes.of_secrets(attachment, old, masker)
    rewritten = [(old, _rewriting(attachment, old, fact, new_key, value))]
    for other in _others_holding(attachment, old, masker):
        key = masker.redacted(Text((), other.address.key), elsewhere=True)
        value = masker.redacted_value(other.address.key, other.memory.value, elsewhere=True)
        rewritten.append((other, _rewriting(attachment, other, None, key, value)))
    moves = {examined.address: changes[-1].address for examined, changes in rewritten}
    every = [change for _examined, changes in rewritten for change in changes]

    def final(change: Change) -> Change:
        def then(revision: Revision) -> None:
            if change.then:
                change.then(revision)
            revision.before = revision.after = revision.vectors = None
            revision.conversations = holding
            revision.save()
            if change is every[-1]:
                scrub.our_copies(attachment, masker, old.owner.person, moves)

        return replace(change, then=then)

    return list(map(final, every))


def _others_holding(attachment: Attachment, old: Examined, masker: Masker) -> list[Examined]:
    """The person's other memories that repeat it."""
    if not (old.owner.person and masker.unmistakable):
        return []
    by_kind, _ambiguous = owned.addresses_of(attachment, old.owner.person)
    others = attachment.read(at for addresses in by_kind.values() for at in addresses if at != old.address)
    secrets = masker.unmistakable
    return [
        other
        for other in others
        if any(secrets.spans(text.text) or secrets.regrouped(text.text) for text in numbered(other, None).values())
    ]


def redacting_words(attachment: Attachment, old: Examined, fact: Fact | None, spots: Sequence[Spot]) -> list[Change]:
    held = numbered(old, fact)
    spans: dict[int, list[Span]] = defaultdict(list)
    for number, start, end in spots:
        spans[number].append((start, end))
    if not spans:
        raise InvalidInput(_("This finding points at no particular words. Correct the fact instead."))
    new = {number: masking.overwrite(held[number].text, spans[number], lambda words: PLACEHOLDER) for number in spans}
    key = new.pop(texts.KEY, old.address.key)
    value = texts.replaced(old.memory.value, {held[number]: text for number, text in new.items()})
    return _rewriting(attachment, old, fact, key, value)


def _rewriting(attachment: Attachment, old: Examined, fact: Fact | None, key: str, value: Json) -> list[Change]:
    """Nobody told the agent anything new, so the dates stay. A key cannot be changed, so its row is moved."""
    address = old.address if key == old.address.key else Address(old.address.prefix, f"{key}-{uuid4().hex[:6]}")
    raw = values.dumps(value)
    new = snapshots.examine(attachment, address, {**(snapshots.take(old.memory) or {}), "raw": raw})
    if new.owner.candidates != old.owner.candidates or new.owner.layout != old.owner.layout:
        raise InvalidInput(_("These words say whose memory it is, so they cannot be redacted. Delete it instead."))

    def then(revision: Revision) -> None:
        for before, after in zip(old.reading.facts, new.reading.facts, strict=False):
            if before.path == after.path and (before.fingerprint, old.address) != (after.fingerprint, address):
                marks.carry(revision, (old.address, before), after)
                marks.carry_confirmation(revision, (old.address, before), after)

    summary = snapshots.describe(new, new.reading.at(fact.path) if fact else None)
    if address == old.address:
        return [Change(Action.WORDS_REDACTED, address, old, {"raw": raw}, fact, summary, then=then)]
    plan = vectors.plan(
        attachment.store,
        old.memory,
        raw,
        index_fields=attachment.config.store.index_fields,
        embedder=settings.EMBEDDINGS,
    )
    columns = {"raw": raw, **{name: getattr(old.memory, name) for name in ("ttl_minutes", *snapshots.DATES)}}
    return [
        Change(Action.WORDS_REDACTED, old.address, old, None, fact, summary),
        Change(Action.WORDS_REDACTED, address, None, columns, None, summary, plan.vectors, then),
    ]
