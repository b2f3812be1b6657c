"""Filing a stem apart from its last letter changes what a search costs, and never what it finds."""

from django.utils import timezone
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memoryadmin.models import CatalogEntry
from memoryadmin.rules import search, stems
from memoryadmin.services import browse, words
from memoryadmin.store import database
from tests.support.staff import ADMIN, configure

TEXTS = st.text("the running чаями ё1e5'\\:.-_²ßİ漢é\u0301\n", max_size=30) | st.sampled_from(["я" * 1100, "b" * 2046])
WHOLE = "strip(to_tsvector('russian', %s))"


@settings(max_examples=40)
@given(st.lists(TEXTS, max_size=4))
@example(["The teas of 1e5 people", "", "и чаями the teas", "b" * 2046])
def test_words_stemmed_once_for_a_batch_give_the_terms_of_each_whole_text(agent, typed):
    texts = [search.indexed_text("k", text) for text in typed]
    for text, terms in zip(texts, words.terms_of(texts), strict=True):
        [(ours, whole)] = agent.sql(f"SELECT tsvector_to_array(%s::tsvector), tsvector_to_array({WHOLE})", terms, text)
        assert sorted(term.replace(".", "") for term in ours) == sorted(whole)


@settings(max_examples=150)
@given(TEXTS, st.data())
def test_a_query_finds_filed_and_whole_stems_as_postgresql_alone_would(agent, said, data):
    text = search.indexed_text("k", said)
    pieces = st.sampled_from(text.split()).flatmap(lambda word: st.integers(1, 8).map(lambda end: word[:end]))
    typed = " ".join(data.draw(st.lists(pieces | st.sampled_from(text.split()) | TEXTS, min_size=1, max_size=2)))
    query = database.scalar(words.QUERY, [search.text_query(typed)])
    sql = f"SELECT {WHOLE} @@ %s::tsquery, {WHOLE} @@ ours, %s::tsvector @@ ours FROM CAST(%s AS tsquery) ours"
    [(plain, whole, filed)] = agent.sql(sql, text, query, text, *words.terms_of([text]), stems.sought(query))
    assert plain == whole == filed


def test_a_beginning_leaves_its_own_word_to_an_exact_key_and_finds_entries_of_earlier_releases(agent):
    texts = {"word": "Coffee", "longer": "Coffeemaker", "accent": "Coffeé", "digit": "coffe2", "shorter": "Coff"}
    for key, text in (texts | {"earlier": "Coffees", "other": "Coffin"}).items():
        agent.put("u1.facts", key, text)
    configure()
    agent.sql(f"UPDATE memoryadmin.memoryadmin_catalogentry SET terms = {WHOLE} WHERE key = 'earlier'", "coffees")

    page = browse.memories(ADMIN, browse.Filters(q="coffee"), now=timezone.now())
    assert {one.examined.key for one in page.items} == {"word", "longer", "accent", "digit", "earlier"}
    collected = CatalogEntry.objects.extra(where=["terms @@ 'coffe:*'::tsquery"]).values_list("key", flat=True)
    assert set(collected) == {"longer", "accent", "digit", "earlier"}
    assert agent.dump_holds("'coffeemak'") == ["'coffeemak'"]
