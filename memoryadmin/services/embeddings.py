"""Checking the agents' vectors against their texts, and repairing them, in batches that can be resumed."""

from collections import Counter
from functools import partial

from django.conf import settings
from django.utils import timezone

from memoryadmin.errors import SetupError
from memoryadmin.models import Action, CatalogEntry, EmbeddingCheck, Protection
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, background, browse, failures, meaning, protections, sync, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.store import database, memories, tables, vector_health, vectors
from memoryadmin.store.vector_health import Diagnosis

PROBLEMS = ("missing", "outdated", "orphaned")
BATCH = 200
EXAMPLES = 5


def latest(actor: Actor) -> tuple[EmbeddingCheck | None, dict[str, list[browse.Listed]]]:
    """With some memories that have each problem."""
    actor.require(Permission.READ)
    if not (check := EmbeddingCheck.objects.first()):
        return None, {}
    attachment, examples = attach(), {}
    for problem in PROBLEMS:
        entries = CatalogEntry.objects.filter(id__any=check.examples.get(problem, [])).values_list("prefix", "key")
        examples[problem] = browse.listed(attachment.read(Address(*row) for row in entries))
    return check, examples


def start(actor: Actor, *, repair: tuple[str, ...] = (), here: bool = False) -> None:
    """Replaces the one under way. A small store is checked at once; a repair calls the embedder, so it is queued."""
    actor.require(Permission.SWEEP)
    attachment = attach()
    if not attachment.store.vectors or (set(repair) - {"orphaned"} and not settings.EMBEDDINGS):
        raise SetupError(meaning.obstacle(attachment))
    if repair:
        tables.require_privileges(attachment.store.all)
    if here := here or (sync.is_small() and not repair):
        sync.sync(thorough=False)
    with write_lock():
        EmbeddingCheck.objects.all().delete()
        total = totals.memories()
        EmbeddingCheck.objects.create(repair=list(repair), started_by=actor.name, total=total)
    advance() if here else resume()


def resume() -> None:
    if EmbeddingCheck.objects.filter(finished_at=None).exists():
        background.request(background.EMBEDDINGS)


def advance() -> None:
    """Safe to repeat, and to run in two processes at once."""
    while check := EmbeddingCheck.objects.filter(finished_at=None).first():
        try:
            database.retrying(partial(_step, check))
        except Exception as error:
            message = failures.for_the_record(error)
            EmbeddingCheck.objects.filter(pk=check.pk).update(error=message, finished_at=timezone.now())
            if not failures.explain(error):
                raise


def _step(check: EmbeddingCheck) -> None:
    attachment = attach()
    store, still_at = attachment.store, EmbeddingCheck.objects.filter(pk=check.pk, position=check.position)
    entries = CatalogEntry.objects.filter(id__gt=check.position).order_by("id").values_list("id", "prefix", "key")
    if not (ids := {Address(prefix, key): entry_id for entry_id, prefix, key in entries[:BATCH]}):
        _finish(attachment, check)
        return
    found = {one.address: one for one in attachment.read(ids)}
    wrong = vector_health.diagnose(store, [one.memory for one in found.values()], attachment.config.store.index_fields)
    held = protections.labels_under(Protection.Kind.HOLD, attachment.rules)
    wanted = {
        address: _chosen(diagnosis, check.repair)
        for address, diagnosis in wrong.items()
        if held.isdisjoint(map(attachment.rules.label, found[address].owner.candidates))
    }
    texts = sorted({text for one in wanted.values() for text in (one.missing | one.outdated).values()})
    made = dict(zip(texts, vectors.embed(store, settings.EMBEDDINGS, texts) if texts else [], strict=True))
    with attachment.writing():
        if not still_at.exists():
            return
        database.never_wait()
        mending = [address for address, one in wanted.items() if one.missing or one.outdated or one.orphaned]
        locked = memories.fetch(store, attachment.rules, mending, lock=True)
        mended = {at for at, memory in locked.items() if memory.raw == found[at].memory.raw}
        for address in mended:
            one = wanted[address]
            put = {name: made[text] for name, text in (one.missing | one.outdated).items()}
            vector_health.mend(store, address, drop=one.orphaned, put=put)
        counts, examples = Counter(check.counts) + Counter(checked=len(ids), repaired=len(mended)), dict(check.examples)
        for problem in PROBLEMS:
            left = [
                at
                for at, one in wrong.items()
                if getattr(one, problem) and not (at in mended and problem in check.repair)
            ]
            counts[problem] += len(left)
            examples[problem] = [*examples.get(problem, []), *(ids[at] for at in left)][:EXAMPLES]
        still_at.update(position=max(ids.values()), counts=dict(counts), examples=examples)
        if mended:
            audit.record(Actor(check.started_by), Action.EMBEDDINGS_REPAIRED, counts={"memories": len(mended)})


def _chosen(diagnosis: Diagnosis, repair: list[str]) -> Diagnosis:
    return Diagnosis(
        diagnosis.missing if "missing" in repair else {},
        diagnosis.outdated if "outdated" in repair else {},
        diagnosis.orphaned if "orphaned" in repair else [],
    )


def _finish(attachment: Attachment, check: EmbeddingCheck) -> None:
    counts, rowless = Counter(check.counts), vector_health.count_rowless(attachment.store)
    with attachment.writing():
        if rowless and "orphaned" in check.repair:
            database.never_wait()
            counts["repaired"] += (deleted := vector_health.delete_rowless(attachment.store))
            audit.record(Actor(check.started_by), Action.EMBEDDINGS_REPAIRED, counts={"embeddings": deleted})
        else:
            counts["orphaned"] += rowless
        EmbeddingCheck.objects.filter(pk=check.pk, finished_at=None).update(
            counts=dict(counts), finished_at=timezone.now()
        )
