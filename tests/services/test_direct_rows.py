from memoryadmin.models import CatalogEntry, Person, direct
from tests.support.staff import configure


def test_rows_read_directly_behave_like_djangos(agent):
    agent.put("u.profile", "p", {"name": "Ann", "email": "ann@example.org"})
    configure()
    [whole] = direct.rows(Person, "SELECT * FROM memoryadmin_person")
    assert vars(whole) | {"_state": None} == vars(Person.objects.get()) | {"_state": None}
    [part] = direct.rows(Person, "SELECT id, name FROM memoryadmin_person WHERE person = %s", ["u"])
    part.name = "Anna"
    part.save()
    assert (part.contacts, Person.objects.get().name) == (["ann@example.org"], "Anna")


def test_json_is_decoded_as_django_does(agent):
    agent.put("u.profile", "p", {"name": "Ann", "email": "ann@example.org"})
    configure()
    [entry] = direct.rows(CatalogEntry, "SELECT id, identity FROM memoryadmin_catalogentry")
    assert entry.identity == CatalogEntry.objects.get().identity
    assert entry.identity["name"] == "Ann"
