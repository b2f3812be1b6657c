from memoryadmin.services import scan, sweep
from tests.support.queue import CARD, DISCOUNT
from tests.support.staff import ADMIN, configure

WHY = {"reason": "Reviewed"}


def test_findings_are_listed_masked_and_acted_on(agent, api):
    agent.put("u.facts", "card", f"Pays with {CARD}")
    agent.put("u.facts", "list", {"facts": ["Allergic to nuts", DISCOUNT]})
    agent.put("v.facts", "one", "Prefers delivery in the evening")
    agent.put("v.facts", "two", "Prefers delivery in the evening")
    configure()
    scan.scan_now(ADMIN)
    secret, instruction, duplicate = api.every("/findings")
    assert "4111" not in str(secret) and instruction["fact"]["path"] == ["facts", 1]
    assert list(api.every("/findings", rule="duplicate", person="v")) == [duplicate]
    api.refused(422, f"POST /findings/{secret['id']}/act", {"act": "merge", **WHY})
    api.refused(422, f"POST /findings/{secret['id']}/act", {"act": "delete", "text": "New", **WHY})
    api.refused(422, f"POST /findings/{duplicate['id']}/act", {"act": "merge", **WHY})
    api(f"POST /findings/{secret['id']}/act", {"act": "redact", **WHY})
    api(f"POST /findings/{instruction['id']}/act", {"act": "quarantine", **WHY})
    api(f"POST /findings/{duplicate['id']}/act", {"act": "merge", "keep": "fact", "text": "Evenings", **WHY})
    assert agent.get("u.facts", "card") == {"text": "Pays with [redacted]"}
    assert agent.get("u.facts", "list") == {"facts": ["Allergic to nuts"]}
    assert [agent.get("v.facts", duplicate[side]["key"]) for side in ("fact", "other")] == [{"text": "Evenings"}, None]
    api.refused(404, f"POST /findings/{secret['id']}/dismiss")


def test_a_flag_lands_on_the_fact_that_was_read(agent, api):
    agent.put("u.facts", "list", {"facts": ["Lives in Kazan", "Has a cat"]})
    configure()
    memory = api.memory("u.facts", "list")
    flag = {"memory": memory["id"], "etag": memory["etag"], "path": memory["facts"][1]["path"], "note": "A dog"}
    api.refused(422, "POST /findings", flag | {"path": ["facts", 2]})
    flagged = api("POST /findings", flag, expect=201).json()
    assert (flagged["fact"]["text"], flagged["note"]) == ("Has a cat", "A dog")
    api(f"POST /findings/{flagged['id']}/dismiss", expect=204)
    assert [len(list(api.every("/findings", tab=tab))) for tab in ("open", "dismissed")] == [0, 1]
    agent.put("u.facts", "list", {"facts": ["Lives in Kazan", "Has a parrot"]})
    assert api.refused(409, "POST /findings", flag)["code"] == "changed"
    api.refused(409, f"POST /findings/{flagged['id']}/act", {"act": "delete", **WHY})


def test_a_sweep_is_started_and_followed(agent, api):
    agent.put("u.facts", "old", "Gone soon")
    agent.expire()
    configure()
    started = api("POST /sweeps", expect=202).json()
    assert api("POST /sweeps").json() == started
    sweep.run(started["id"])
    done = api(f"GET /sweeps/{started['id']}").json()
    assert (done["state"], done["deleted"], done["started_by"]) == ("done", 1, "token 1 (crm)")
    assert list(api.every("/sweeps")) == [done]
