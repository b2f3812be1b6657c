"""A database as checkpoint-postgres 2.0.13 left it: no expiry, no vectors and no checkpointer."""

from tests.support import pages
from tests.support.staff import configure


def test_every_job_works(agent, sign_in):
    agent.put("u.facts", "k", "Tea")
    agent.sql("DROP TABLE IF EXISTS store_vectors, checkpoints, checkpoint_blobs, checkpoint_writes")
    agent.sql("ALTER TABLE store DROP expires_at, DROP ttl_minutes")
    client = sign_in("admin")
    assert "An old schema" in pages.text(client.get("/settings/"))
    configure()
    for url in ("/", "/memories/?expiry=expired", "/conversations/", "/sources/", "/namespaces/"):
        assert client.get(url).status_code == 200
    assert "predate expiry" in pages.text(client.get("/sweeps/"))
    person = client.get("/people/u/")
    assert "expiring note" not in pages.text(person)
    pages.submit(client, client.get(pages.link(person, "Edit")), {"Text": "Coffee", "Why": "r"})
    pages.submit(client, client.get(pages.link(person, "Add a fact")), text="Jam", reason="r")
    assert agent.sql("SELECT value ->> 'text' FROM store ORDER BY 1") == [("Coffee",), ("Jam",)]
    receipt = client.get(pages.submit(client, client.get("/erase/?person=u"), typed="u").url)
    assert "found nothing of this person left" in pages.text(receipt)
    assert not agent.addresses()
