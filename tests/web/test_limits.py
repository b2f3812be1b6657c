"""How a limit to namespaces is set, what it matches, and how erasures and exports keep it."""

from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.test import Client

from memoryadmin import models
from memoryadmin.errors import InvalidInput, NotAllowed
from memoryadmin.services import (
    accounts,
    aftercare,
    approval,
    census,
    erase,
    limits,
    listing,
    people,
    requests,
    run_steps,
    runs,
    sync,
    tokens,
)
from memoryadmin.services.access import SYSTEM, Permission
from memoryadmin.services.limits import Limit
from memoryadmin.services.run_targets import Retraction
from tests.support import pages
from tests.support.sign_in import PASSWORD
from tests.support.staff import ADMIN, configure
from tests.support.tenants import LAYOUTS, OFFICER, OURS, ROLES, THEIRS, call, clean, limited_staff


def test_erasures_exports_and_the_worker_keep_the_limit(agent, monkeypatch):
    client, secret = limited_staff()
    for prefix, text in [
        *(("acme.ann.facts", OURS), ("acme.sam.facts", OURS), ("acme.eve.facts", "Knows ann")),
        *(("acme.kim.facts", OURS), ("acme2.sam.facts", THEIRS), ("acme2.bob.facts", f"The {THEIRS} knows ann")),
    ]:
        agent.put(prefix, "k", {"text": text, "source": "import"})
    agent.talk("ann-talk", OURS, user_id="ann")
    agent.talk("sam-talk", THEIRS, user_id="sam")
    agent.talk("tom-talk", THEIRS, user_id="tom")
    agent.put("acme.ann.profile", "main", {"email": "ann@acme.test"})
    for prefix, word in (("acme.eve.facts", OURS), ("acme2.bob.facts", THEIRS)):
        agent.put(prefix, "mention", f"The {word} wrote to ann@acme.test")
    sync.sync()

    copy = clean(call(secret, "POST /person/export", body={"ids": ["sam"]})).json()
    assert (len(copy["memories"]), copy["conversations"], copy["limited_to"]) == (1, [], ["acme"])
    assert call(secret, "POST /person/export", body={"ids": ["ann"]}).json()["conversations"]
    assert not clean(call(secret, "POST /person/export", body={"ids": ["ann", "tom"]})).json()["conversations"]
    for kind in ("csv", "html"):
        assert "only these namespaces" in clean(client.post(f"/export/?person=sam&format={kind}")).text
    for refused in (client.post("/erase/?person=sam", {"typed": "sam"}), client.post("/person/link/?person=sam")):
        assert (refused.status_code, "also has data outside" in refused.text) == (403, True)
    assert (
        call(secret, "GET /person", query={"id": "tom"}).status_code
        == client.get("/conversation/?id=tom-talk").status_code
        == 404
    )
    new = {"namespace": ["acme", "tom", "facts"], "key": "k", "value": {"text": "Mine now"}, "reason": "Why"}
    assert call(secret, "POST /memories", body=new).status_code == 422
    assert call(secret, "POST /memories", body=new | {"namespace": ["acme", "eve", "notes"]}).status_code == 201

    link = call(secret, "POST /customer-links", body={"person": "kim"}).json()["url"]
    with limits.applied(OFFICER.limit):
        [overtaken] = approval.approve(OFFICER, approval.drafts(OFFICER, ["kim"], requests.Details()))
    agent.put("acme2.kim.facts", "k", THEIRS)
    assert OURS in clean(Client().get(link)).text
    assert OURS in clean(Client().post(f"{link}download/")).text
    assert Client().get(link.partition(".")[0] + "/").status_code == 404
    erase.execute(SYSTEM, [overtaken.pk])
    assert (models.Request.objects.get().state, models.LedgerEntry.objects.count()) == ("open", 0)

    number = call(secret, "POST /requests", body={"people": ["ann"], "kind": "erasure"}).json()["id"]
    preview = clean(call(secret, f"GET /requests/{number}/erasure")).json()
    assert {tuple(end["people"]) for end in preview["loose_ends"]["items"]} == {("eve",)}
    with monkeypatch.context() as before_the_worker:
        before_the_worker.setattr(erase, "execute", lambda *arguments: None)
        call(
            secret,
            f"POST /requests/{number}/erasure",
            body={"preview": preview["preview"], "rest": {"decision": "erase"}},
        )
    erase.execute(SYSTEM, [number])
    [receipt] = call(secret, "GET /receipts").json()["items"]
    assert (receipt["document"]["outcome"], receipt["document"]["limited_to"]) == ("erased_with_exceptions", ["acme"])
    assert "at the last count" not in str(receipt)
    assert (agent.get("acme.eve.facts", "mention"), agent.threads()) == (None, {"sam-talk", "tom-talk"})
    for tenant in ("acme", "acme2"):
        agent.put(f"{tenant}.ann.facts", "late", "Written late")
    aftercare.erase_late_writes()
    assert (agent.get("acme.ann.facts", "late"), models.LedgerEntry.objects.count()) == (None, 1)

    monkeypatch.setattr(runs, "_set_going", lambda run, small: None)
    with limits.applied(OFFICER.limit):
        run = runs.preview_retraction(OFFICER, Retraction(source="import"), reason="Why")
    run_steps.advance(run.pk)
    runs.approve(ADMIN, run.pk)
    run_steps.advance(run.pk)
    assert agent.get("acme.sam.facts", "k") is None
    assert {(prefix, key) for prefix, key in agent.addresses() if prefix.startswith("acme2")} == {
        *(("acme2.sam.facts", "k"), ("acme2.bob.facts", "k"), ("acme2.bob.facts", "mention")),
        *(("acme2.kim.facts", "k"), ("acme2.ann.facts", "late")),
    }


def test_labels_match_whole_and_long_counts_are_estimates(agent, monkeypatch):
    prefixes = ["a_c.u", "abc.u", "a%.u", "a_c2.u", "x.eu.u", "y.eu", "y.eu2.u", "x.us.eu", "(.q.r", "(.q.rr"]
    for prefix in prefixes:
        agent.put(prefix, "k", "Text")
    configure(LAYOUTS)
    sync.sync()
    limit = Limit(("a_c", "a%", "*.eu", "(.*.r"))
    expected = {"a_c.u", "a%.u", "x.eu.u", "y.eu", "(.q.r"}
    assert set(filter(limit.covers, prefixes)) == expected
    assert set(models.CatalogEntry.objects.filter(limit.condition()).values_list("prefix", flat=True)) == expected
    client = Client()
    client.force_login(accounts.add(ADMIN, name="o", roles=ROLES, password=PASSWORD, namespaces=limit.namespaces))
    tree = client.get("/namespaces/").context["page"].items
    assert {(one.node.label, one.node.count) for one in tree} == {(prefix.split(".")[0], 1) for prefix in expected}

    agent.sql("ANALYZE memoryadmin.memoryadmin_catalogentry")
    monkeypatch.setattr(listing, "SMALL", 0)
    assert {row.examined.address.prefix for row in client.get("/memories/").context["page"].items} == expected
    monkeypatch.setattr(census, "EXACT_UP_TO", 2)
    assert client.get("/").context["overview"].memory_count == 5


def test_admins_set_limits_and_they_fail_closed(agent, sign_in, monkeypatch, capsys):
    admin, form = sign_in("admin"), {"name": "olga", "roles": ["operator"], "namespaces": " acme \r\n\r\nx.*.y"}
    assert "cannot be limited to" in admin.post("/settings/accounts/invite/", form | {"roles": ["admin"]}).text
    for wrong in ("", "*", "acme.", "ac*", "a.**", "a\x00", "a . b"):
        with pytest.raises(InvalidInput, match="cannot be a limit"):
            limits.checked([wrong], ["support"])
    admin.post("/settings/accounts/invite/", form)
    admin.post("/settings/tokens/new/", form | {"days": 1, "per_minute": 9})
    call_command("token", "create", "cli", "--role", "support", "--namespace", "acme", "--namespace", "x.*.y")
    monkeypatch.setattr("sys.stdin", SimpleNamespace(readline=lambda: "right horse battery"))
    call_command("adduser", "cli", "--role", "support", "--namespace", "acme", "--password-stdin")
    assert "limited to acme" in capsys.readouterr().out
    account = models.Account.objects.get(username="olga")
    assert [one.namespaces for one in (account, *tokens.every(ADMIN))] == [["acme", "x.*.y"]] * 3

    client, edit = Client(), f"/settings/accounts/{account.pk}/"
    account.set_password(PASSWORD)
    account.save()
    client.force_login(account)
    assert pages.fields(admin.get(edit))["Limit to namespaces (optional)"][1] == "acme\r\nx.*.y"
    page = client.get("/")
    assert "limited to acme, x.*.y" in page.text
    assert not {"/sweeps/", "/policies/", "/review/scan/"} & set(pages.link_targets(page))
    assert client.get("/sweeps/").status_code == 403
    admin.post(edit, {"roles": ["admin"]})
    assert client.get("/sweeps/").status_code == 200
    assert models.AuditEntry.objects.filter(counts__removed=2, counts__account=account.pk, account="admin").exists()

    with pytest.raises(NotAllowed, match="limited to acme"):
        people.find(OFFICER, "")
    with limits.applied(OFFICER.limit), pytest.raises(NotAllowed, match="limited to acme"):
        OFFICER.require(Permission.READ)


def test_an_empty_list_of_conversations_names_the_limit_as_a_cause(agent):
    client, _secret = limited_staff()
    agent.put("acme.sam.facts", "k", OURS)
    sync.sync()
    without_any = pages.text(client.get("/conversations/"))

    agent.put("acme2.sam.facts", "k", THEIRS)
    agent.talk("sam-talk", THEIRS, user_id="sam")
    sync.sync()
    with_a_hidden_one = pages.text(client.get("/conversations/"))

    assert "no data outside your namespaces" in with_a_hidden_one
    assert with_a_hidden_one == without_any
