"""The application's own tables: a directory of people, and a table of whose conversation is whose."""

from collections.abc import Sequence, Set

from memoryadmin.rules.config import Directory, OwnerTable
from memoryadmin.rules.proposal.fields import is_nameable
from memoryadmin.rules.proposal.sample import SampledTable
from memoryadmin.rules.proposal.spelling import are_counters, overlap
from memoryadmin.rules.proposal.words import (
    CONVERSATIONS,
    ROLES,
    Role,
    is_contact_field,
    name_fields_among,
    names_person,
    names_thing,
    tokens,
    vocabulary,
)

_ACCOUNTS = vocabulary("account profile contact lead")
_OWN_IDS = ("id", "uuid", "guid")
# Agents often know a person by one of these, rather than by the table's primary key.
_HANDLES = ("login", "email", "phone", "phone_number", "sub", "identifier")


def is_id_column(name: str) -> bool:
    words = tokens(name)
    return bool(words) and (words[-1] in _OWN_IDS or name.lower() in _HANDLES or names_person(name))


def is_table_of_interest(name: str, columns: Sequence[str]) -> bool:
    if _lists_people(name):
        return any(map(is_id_column, columns))
    return any(map(names_person, columns)) and any(_names_thread(name, column) for column in columns)


def ids_of(tables: Sequence[SampledTable], *, people: bool) -> set[str]:
    """The ids that the tables call people's, or those that they call something else's."""
    return {
        text
        for table in tables
        for column, ids in table.columns.items()
        if (_holds_people(table.name, column) if people else names_thing(column))
        for text in ids
    }


def directory(tables: Sequence[SampledTable], people: Set[str]) -> Directory | None:
    found = []
    for table in tables:
        columns = list(filter(is_nameable, table.columns))
        names = name_fields_among(columns) or [column for column in columns if column == "username"]
        contacts = tuple(filter(is_contact_field, columns))
        if not (is_nameable(table.name) and _lists_people(table.name) and (names or contacts)):
            continue
        for column in columns:
            if _holds_people(table.name, column) and (match := overlap(set(table.columns[column]), people)):
                # There is room for one column, and staff search by surname.
                name = names[-1] if names else None
                found.append(
                    (
                        (match, names_person(column)),
                        Directory(name=table.name, id_column=column, name_column=name, contact_columns=contacts),
                    )
                )
    return max(found, key=lambda item: item[0])[1] if found else None


def owner_table(tables: Sequence[SampledTable], people: Set[str], thread_ids: Set[str]) -> OwnerTable | None:
    found = []
    for table in tables:
        columns = {name: set(ids) for name, ids in table.columns.items() if is_nameable(name)}
        owners = [(overlap(ids, people), name) for name, ids in columns.items() if names_person(name) and ids]
        if not owners or not is_nameable(table.name):
            continue
        match, owner = max(owners)
        # Ids other than the store's would split each person in two.
        if people and not match:
            continue
        for name, ids in columns.items():
            by_name = _names_thread(table.name, name)
            if name != owner and (hits := ids & thread_ids) and (by_name or not are_counters(hits)):
                rank = (_subject(table.name) in CONVERSATIONS, overlap(ids, thread_ids), "thread" in name)
                found.append((rank, OwnerTable(name=table.name, thread_column=name, person_column=owner)))
    return max(found, key=lambda item: item[0])[1] if found else None


def _subject(table: str) -> str:
    return "".join(tokens(table.rpartition(".")[2])[-1:])


def _lists_people(table: str) -> bool:
    return ROLES.get(_subject(table)) is Role.PERSON or _subject(table) in _ACCOUNTS


def _holds_people(table: str, column: str) -> bool:
    return names_person(column) or (_lists_people(table) and is_id_column(column) and not names_thing(column))


def _names_thread(table: str, column: str) -> bool:
    if column.lower() in _OWN_IDS:
        return _subject(table) in CONVERSATIONS
    return is_id_column(column) and not CONVERSATIONS.isdisjoint(tokens(column))
