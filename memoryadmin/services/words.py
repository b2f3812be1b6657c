"""The words of memories in the catalog's index, stemmed by PostgreSQL."""

from django.db.models import BooleanField, Q
from django.db.models.expressions import RawSQL

from memoryadmin.rules import search, stems
from memoryadmin.store import database

# Stems Russian words, and English ones too.
TEXT_SEARCH = "pg_catalog.russian"

STEMS = f"""
    SELECT string_agg(strip(to_tsvector('{TEXT_SEARCH}', word))::text, E'\\n' ORDER BY place)
    FROM unnest(string_to_array(%s, ' ')) WITH ORDINALITY AS words(word, place)
"""
QUERY = f"SELECT to_tsquery('{TEXT_SEARCH}', %s)::text"
MATCHES = "memoryadmin_catalogentry.terms @@ %s::tsquery"


def terms_of(texts: list[str]) -> list[str]:
    """Each as a `tsvector`. A batch says the same words many times, and PostgreSQL is asked about each once."""
    worded = [text.split() for text in texts]
    words = list(set().union(*worded))
    filed = stems.filed(database.scalar(STEMS, [" ".join(words)])).split("\n") if words else []
    terms = dict(zip(words, filed, strict=True))
    return [" ".join(map(terms.__getitem__, one)) for one in worded]


def matching(typed: str) -> Q:
    """Of catalog entries."""
    return Q(RawSQL(MATCHES, [stems.sought(database.scalar(QUERY, [search.text_query(typed)]))], BooleanField()))
