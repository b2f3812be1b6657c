"""The application's own tables that the configuration names: its directory of people and its conversation owners.

They are only ever read.
"""

from collections import defaultdict
from collections.abc import Collection

from memoryadmin.rules.config import Config, Directory, OwnerTable
from memoryadmin.store import database, tables
from memoryadmin.store.database import identifier


class PeopleDirectory:
    def __init__(self, section: Directory, config: Config) -> None:
        shown = [*filter(None, [section.name_column]), *section.contact_columns]
        self.table = tables.open_application_table(
            section.name, [section.id_column, *shown], default_schema=config.store.schema_name
        )
        self._id = identifier(section.id_column) + "::text"
        self._name = identifier(section.name_column) + "::text" if section.name_column else "NULL"
        self._contacts = ", ".join(identifier(column) + "::text" for column in section.contact_columns)

    def look_up(self, people: Collection[str]) -> dict[str, tuple[str, list[str]]]:
        """The name and contacts of each of these people that the directory lists."""
        columns = f"{self._id}, {self._name}, ARRAY[{self._contacts}]::text[]"
        sql = f"SELECT {columns} FROM {self.table} WHERE {self._id} = ANY(%s)"
        found = database.rows(sql, [list(people)], alias=self.table.alias)
        return {person: (name or "", list(filter(None, contacts))) for person, name, contacts in found}

    def ids(self) -> list[str]:
        return [person for (person,) in database.rows(f"SELECT {self._id} FROM {self.table}", alias=self.table.alias)]


class ConversationOwners:
    def __init__(self, section: OwnerTable, config: Config) -> None:
        self.table = tables.open_application_table(
            section.name, [section.thread_column, section.person_column], default_schema=config.store.schema_name
        )
        self._thread = identifier(section.thread_column) + "::text"
        self._person = identifier(section.person_column) + "::text"

    def of_threads(self, thread_ids: Collection[str]) -> dict[str, set[str]]:
        owners: dict[str, set[str]] = defaultdict(set)
        for thread_id, person in self._pairs(f"{self._thread} = ANY(%s)", [list(thread_ids)]):
            owners[thread_id].add(person)
        return owners

    def threads_of(self, people: Collection[str]) -> set[str]:
        return {thread_id for thread_id, _person in self._pairs(f"{self._person} = ANY(%s)", [list(people)])}

    def ids(self) -> set[str]:
        return {person for _thread_id, person in self._pairs("true", [])}

    def _pairs(self, condition: str, params: list[list[str]]) -> list[tuple[str, str]]:
        sql = (
            f"SELECT DISTINCT {self._thread}, {self._person} FROM {self.table} "
            f"WHERE {condition} AND {self._thread} IS NOT NULL AND btrim({self._person}) <> ''"
        )
        return database.rows(sql, params, alias=self.table.alias)
