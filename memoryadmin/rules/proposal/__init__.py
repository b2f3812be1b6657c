"""Propose a configuration from a sample of a store that somebody else's agents wrote.

`evidence` collects the ids that are known to be people's, `shapes` groups the namespaces, `places` finds the person
in each group, and `layouts` writes the patterns and checks them against the real ownership rules.
"""

import re
from collections.abc import Iterator, Sequence, Set

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.config import Config, Kind, PeopleSection, StoreSection, ThreadsSection
from memoryadmin.rules.ownership import Ownership
from memoryadmin.rules.proposal import contents, explain, layouts, tables, threads
from memoryadmin.rules.proposal.evidence import Evidence, gather
from memoryadmin.rules.proposal.fields import as_id, is_nameable, spread
from memoryadmin.rules.proposal.places import Verdict, decide
from memoryadmin.rules.proposal.sample import Proposal, Sample, SampledRow, SampledTable, SampledThread
from memoryadmin.rules.proposal.shapes import MAX_SHAPES, find_shapes
from memoryadmin.rules.proposal.tables import is_id_column, is_table_of_interest

__all__ = [
    "Proposal",
    "Sample",
    "SampledRow",
    "SampledTable",
    "SampledThread",
    "is_id_column",
    "is_table_of_interest",
    "propose",
]


def propose(sample: Sample) -> Proposal:
    evidence = gather(sample)
    verdicts = decide(find_shapes(sample.rows, evidence), evidence)
    plan = layouts.plan(verdicts)
    ownership = Ownership(Config(layouts=tuple(draft.layout for draft in plan.drafts)))
    people = _people(verdicts, evidence)
    config = Config(
        store=_store_section(sample.vector_fields),
        layouts=ownership.config.layouts,
        people=_people_section(sample, verdicts, ownership, people, evidence.dots),
        threads=_threads_section(sample, people, evidence),
    )
    unassigned = [
        verdict.shape.name
        for verdict in verdicts
        if not ownership.of_memory(verdict.shape.rows[0].prefix, verdict.shape.rows[0].key, {}).layout
    ]
    notes = (*explain.notes(verdicts, plan, unassigned), *_general_notes(sample, verdicts, config, people))
    return Proposal(config, tuple(map(explain.reason, plan.drafts)), notes)


def _people(verdicts: Sequence[Verdict], evidence: Evidence) -> set[str]:
    """The people found in the store, also as they are spelt outside a namespace."""
    found = {person for verdict in verdicts if verdict.place for person in verdict.place.ids}
    if dots := evidence.dots:
        found |= {text for text in evidence.people | evidence.thread_ids if text.replace(".", dots) in found}
        found |= {text.replace(dots, ".") for text in found if "@" in text}
    return found


def _store_section(vector_fields: Sequence[str]) -> StoreSection:
    # LangGraph numbers the texts of a path that gives several.
    paths = sorted(set(filter(is_nameable, (re.sub(r"\.\d+$", "", name) for name in vector_fields))))
    return StoreSection.model_validate({"index_fields": paths} if paths else {})


def _people_section(
    sample: Sample, verdicts: Sequence[Verdict], ownership: Ownership, people: Set[str], dots: str | None
) -> PeopleSection:
    examples = (
        row for verdict in verdicts if verdict.place for row in spread(verdict.shape.rows, 8000 // len(verdicts))
    )
    profiles = [
        row
        for row in spread(list(examples), 2000)
        if (layout := ownership.of_memory(row.prefix, row.key, {}).layout) and layout.kind is Kind.PROFILE
    ]
    names, contacts = contents.profile_fields(profiles)
    default = PeopleSection()
    return PeopleSection(
        dots=dots,
        name_fields=tuple(names) or default.name_fields,
        contact_fields=tuple(contacts) or default.contact_fields,
        directory=tables.directory(sample.tables, people),
    )


def _threads_section(sample: Sample, people: Set[str], evidence: Evidence) -> ThreadsSection:
    # An application with no store has only its conversations and tables to say who its people are.
    keys = threads.metadata_keys(sample.threads, people or evidence.people)
    return ThreadsSection.model_validate(
        {
            "metadata_keys": keys,
            "id_patterns": threads.id_patterns(sample.threads, people or evidence.people, keys),
            "owner_table": tables.owner_table(sample.tables, people, evidence.thread_ids),
        }
    )


def _general_notes(sample: Sample, verdicts: Sequence[Verdict], config: Config, people: Set[str]) -> Iterator[str]:
    if not sample.rows:
        yield _("The store is empty, so there are no layouts to propose.")
    if sum(len(verdict.shape.rows) for verdict in verdicts) < len(sample.rows):
        yield _("Only the %(count)d most common forms of namespace were examined.") % {"count": MAX_SHAPES}
    if config.people.dots:
        yield _("Ids seem to have %(dots)s in place of each dot. Two ids that differ only in this share a label.") % {
            "dots": f'"{config.people.dots}"'
        }
    section = config.threads
    recorded = {as_id(thread.metadata.get(key)) for thread in sample.threads for key in section.metadata_keys} - {None}
    if recorded and people and recorded.isdisjoint(people):
        yield _("The conversations name none of the people found in the store. Check that both use the same ids.")
    if sample.threads and not (recorded or section.id_patterns or section.owner_table):
        yield _("No owner was found for the conversations, so erasing a person will not reach them.")
