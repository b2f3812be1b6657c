"""Two tenants, `acme` and `acme2`. Ann is the first's, Bob the second's, and Sam has data in both."""

import difflib
import json
import re
from datetime import date
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from django.apps import apps
from django.core.management import call_command
from django.test import Client
from django.urls import get_resolver, reverse

from memoryadmin import models
from memoryadmin.api import v1
from memoryadmin.errors import InvalidInput, NotAllowed
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Act
from memoryadmin.services import (
    accounts,
    actions,
    aftercare,
    approval,
    capture,
    captured,
    census,
    consent,
    customer,
    erase,
    handles,
    limits,
    listing,
    paging,
    people,
    requests,
    run_steps,
    runs,
    scan,
    sync,
    tokens,
    triage,
    vault,
)
from memoryadmin.services.access import SYSTEM, Actor, Permission
from memoryadmin.services.attachment import attach
from memoryadmin.services.limits import Limit
from memoryadmin.services.run_targets import Retraction
from memoryadmin.web.routes import RULES, Open
from tests.support import pages
from tests.support.sign_in import PASSWORD
from tests.support.staff import ADMIN, configure, erase_now, ref, retype

LAYOUTS = """
[store]
index_fields = ["text"]
[privacy]
customer_page = true
[[layouts]]
namespace = "*.{person}.profile"
kind = "profile"
[[layouts]]
namespace = "*.{person}.**"
"""
OURS, THEIRS = "quokka", "zebra"
ROLES = ["support", "operator", "compliance", "auditor"]
OFFICER = Actor("olga", tuple(ROLES), limit=Limit(("acme",)))


def names(text):
    return text.split()


# Written out apart from the product's own lists. A new route or operation must be put into one of these.
PAGES_INSIDE = names("""
    overview search namespaces memories memories_meaning sources source_retract run conversations conversation
    conversation_delete change change_undo people person person_timeline person_as_of person_recall person_connections
    person_basis person_withdrawal person_link person_links_revoke export memory memory_add memory_edit memory_json
    memory_expiry memory_confirm memory_delete memory_profile memory_forget memory_forget_history memory_pin
    memory_ask memory_expire memory_quarantine memory_redact memory_reveal memory_flag memory_unmark memory_origin
    review review_decide review_pair review_alerts review_alert_accept quarantine quarantine_restore quarantine_purge
    requests request request_new request_note request_change request_extend request_refuse request_complete
    request_erase erase erase_list erase_batch receipts receipt receipt_key receipt_download receipt_act
""")
PAGES_STORE_WIDE = names("""
    memories_embeddings memories_embeddings_check conversation_assign review_scan policies policy_change
    policy_schedule person_protect person_release request_accept_return sweeps audit audit_export audit_verify
    settings settings_preview settings_accounts settings_account_invite settings_sign_in_policy settings_account
    settings_account_disable settings_account_enable settings_account_link settings_account_reset settings_account_sso
    settings_tokens settings_token_new settings_token_revoke settings_transfer settings_transfer_export
    settings_webhooks settings_webhook_new settings_webhook settings_webhook_act settings_webhook_secret
    settings_webhook_remove settings_mail settings_mail_test
""")
PAGES_WITHOUT_MEMORY = names("""
    health metrics customer customer_forget customer_download customer_erase account_login account_change_password
    mfa_authenticate set_language invitation sso_start sso_confirm openid_connect_callback my_account account_active
    mfa_activate_totp mfa_deactivate_totp mfa_view_recovery_codes mfa_generate_recovery_codes api api_style
    account_logout
""")
CALLS_STORE_WIDE = ["GET /sweeps", "POST /sweeps", "GET /sweeps/{sweep_id}", "GET /audit"]


def calls(one):
    """Each operation's query and body, aimed at one person's things."""
    why, who = {"reason": "Why"}, {"person": one.person}
    return {
        "GET /people": ({"q": one.person}, None),
        "GET /person": ({"id": one.person}, None),
        "POST /person/export": ({}, {"ids": [one.person]}),
        "GET /memories": ({"namespace": one.prefix}, None),
        "POST /memories": ({}, {"namespace": one.prefix.split("."), "key": "k", "value": {"text": "New"}, **why}),
        "GET /memory": ({"namespace": one.prefix, "key": "k"}, None),
        "GET /memories/{memory_id}": ({}, None),
        "PUT /memories/{memory_id}": ({}, {"value": {"text": "New"}, **why}),
        "PUT /memories/{memory_id}/expiry": ({}, {"expires_at": "2999-01-01T00:00:00Z", **why}),
        "DELETE /memories/{memory_id}": (why, None),
        "GET /findings": (who, None),
        "POST /findings": ({}, {"memory": one.memory_id, "etag": one.etag, "note": "Wrong"}),
        "POST /findings/{finding_id}/act": ({}, {"act": "delete", **why}),
        "POST /findings/{finding_id}/dismiss": ({}, None),
        "GET /requests": (who, None),
        "POST /requests": ({}, {"people": [one.contact], "kind": "erasure"}),
        "GET /requests/{request_id}": ({}, None),
        "POST /requests/{request_id}/notes": ({}, {"text": "Noted"}),
        "GET /requests/{request_id}/erasure": ({}, None),
        "POST /requests/{request_id}/erasure": ({}, {"preview": "0"}),
        "GET /receipts": ({}, None),
        "GET /receipts/key": ({}, None),
        "GET /receipts/{receipt_id}": ({}, None),
        "POST /customer-links": ({}, who),
        "DELETE /customer-links": (who, None),
        **dict.fromkeys(CALLS_STORE_WIDE, ({}, None)),
    }


def seed(agent, tenant, person, word, actor):
    """Everything that a tenant can have, with `word` in it. Returns the ids."""
    facts, contact, stale = f"{tenant}.{person}.facts", f"{person}@{tenant}.test", f"Lives in {word}ville"
    for who in (person, "sam"):
        profile = {"name": f"{word.title()} {who.title()}son", "email": f"{who}@{tenant}.test", "phone": word}
        agent.put(f"{tenant}.{who}.profile", "main", profile)
        for key in ("k", f"{word}-key", "bad", "fixed"):
            agent.put(f"{tenant}.{who}.facts", key, {"text": f"Likes {word} {key}", "source": f"{word}:{who}-talk"})
        agent.put(f"{tenant}.{who}.facts", "twin", {"text": "Drinks green tea every morning"})
    agent.put(facts, "mention", f"The {word} wrote to ann@acme.test and to sam@acme.test")
    agent.put(facts, "edge", {"subject": word, "predicate": "knows", "object": "ann"})
    agent.put(f"{tenant}.{word}-gone.facts", "k", word)
    agent.put(f"{tenant}.{word}-held.facts", "k", word)
    agent.talk(f"{person}-talk", f"Likes {word} k", user_id=person)
    agent.talk(f"{word}-thread", word, user_id=person)
    if word == THEIRS:
        agent.talk("sam-talk", f"Likes {OURS} k and {word}", user_id="sam")
        agent.talk(f"{word}-nobody", f"{word} of ann@acme.test")
        agent.talk("tom-talk", word, user_id="tom")
    sync.sync()
    with limits.applied(actor.limit):
        for who in ("sam", person):
            prefix = f"{tenant}.{who}.facts"
            actions.perform(actor, actions.Order(Act.QUARANTINE, ref(prefix, "bad")), reason=word)
            actions.perform(actor, actions.Order(Act.ASK, ref(prefix, "k")), reason=word)
            change = retype(ref(prefix, "fixed"), stale, reason=word).revisions[0]
            finding = triage.flag(actor, ref(prefix, f"{word}-key"), note=word)
            request = requests.open_request(actor, [who], requests.Details(reference=word), note=word)
        consent.record(actor, person, basis="consent", given_on=date(2020, 1, 1), note=word)
        customer.issue(actor, person)
        erase_now(f"{word}-gone", actor=actor)
        run = runs.preview_retraction(actor, Retraction(source=f"{word}:{person}-talk"), reason=word)
    models.Request.objects.filter(pk=request.pk).update(batch=request.pk)
    vault.protect(ADMIN, f"{word}-held", models.Protection.Kind.RESTRICTION, reason=word)
    agent.put(facts, "fixed", f"Back to the {word}")
    captured.drain()
    sync.sync()
    scan.scan()
    newest = {name: getattr(models, name).objects.latest("id").pk for name in ("Quarantined", "Mark", "Receipt")}
    ids = {
        "revision_id": models.Revision.objects.filter(alert__gt="", pk__gt=change.pk).latest("id").pk,
        "finding_id": finding.pk,
        "item_id": newest["Quarantined"],
        "mark_id": newest["Mark"],
        "receipt_id": newest["Receipt"],
        "request_id": request.pk,
        "number": request.pk,
        "run_id": run.pk,
    }
    return aimed_at(tenant, person, ids, contact)


def aimed_at(tenant, person, ids, contact=""):
    address = Address(f"{tenant}.{person}.facts", "k")
    examined = attach().read_one(address)
    return SimpleNamespace(
        tenant=tenant,
        person=person,
        contact=contact or f"{person}@{tenant}.test",
        prefix=address.prefix,
        ids=ids,
        memory_id=handles.id_of(address),
        etag=handles.version_of(examined) if examined else "0",
        seen=examined.memory.fingerprint if examined else "0" * 7,
    )


def ask(client, name, method, one):
    [route] = (route for route in get_resolver().url_patterns if getattr(route, "name", "") == name)
    arguments = {key: one.person if key == "person" else one.ids.get(key, 1) for key in route.pattern.converters}
    fact = {"namespace": one.prefix, "key": "k", "seen": one.seen}
    if name == "memory_profile":
        fact |= {"namespace": f"{one.tenant}.{one.person}.profile", "key": "main"}
    query = {**fact, "person": one.person, "under": one.tenant, "at": "2020-01-01", "finding": one.ids["finding_id"]}
    query |= {"id": one.person if name == "person" else f"{one.person}-talk", "do": "dismiss"}
    query |= {"q": one.contact} if name in ("search", "people", "requests", "memories_meaning") else {}
    posted = {
        **dict.fromkeys(["reason", "note", "text"], "Why"),
        **dict.fromkeys(["given_on", "withdrawn_on", "received_on"], "2021-01-01"),
        **{"sure": "on", "typed": one.person, "expires": "2999-01-01", "value": "{}", "fact": urlencode(fact)},
        **{"basis": "consent", "regime": "gdpr", "ground": "request", "kind": "erasure", "keep": "0", "seen": "0"},
        **{"people": one.contact, "pasted": f"{one.person}\n{one.contact}"},
        **({"do": "approve"} if name == "run" else {}),
    }
    url = f"{reverse(name, kwargs=arguments)}?{urlencode(query)}"
    client.cookies.pop("messages", None)
    return client.post(url, posted) if method == "POST" else client.get(url)


def call(secret, line, one=None, query=(), body=None):
    method, path = line.split()
    path = path.format(memory_id=one.memory_id, sweep_id=1, **one.ids) if one else path
    headers = {"Authorization": f"Bearer {secret}", "If-Match": one.etag if one else "0"}
    data = json.dumps(body) if body else ""
    return Client().generic(
        method, f"/api/v1{path}", data, "application/json", headers=headers, query_params=dict(query)
    )


def said(response, one=None):
    """What an answer says, without its times, and without what it only repeats from the question."""
    text = re.sub(
        r"(?s)<time.*?</time>|<aside.*?</aside>|<[^>]*>|\d{4}-\d\d-\d\dT[\d:.+]+", " ", response.getvalue().decode()
    )
    if one:
        text = text.replace(one.tenant, "TENANT").replace(one.person, "PERSON")
        text = re.sub(r'(?<="id": |.{5}#)\d+', "", text)
    return response.status_code, " ".join(text.split())


def differences(one, other, *about):
    words = [[str(status), *text.split()] for status, text in (one, other)]
    changed = [word for word in difflib.ndiff(*words) if word[0] in "+-"] if one != other else []
    return [" ".join([*about, *changed])] if changed else []


def clean(response, *about):
    whole = (response.getvalue().decode() + str(response.headers)).lower()
    assert response.status_code < 500, about
    assert THEIRS not in whole, (about, whole[max(whole.find(THEIRS) - 200, 0) :][:400])
    return response


def their_rows(agent):
    """Of every table, the agents' and ours. Sam's row in the list of people counts both tenants' memories."""
    ours = [model._meta.db_table for model in apps.get_app_config("memoryadmin").get_models()]
    tables = agent.tables() | {name: agent.sql(f"SELECT t::text FROM memoryadmin.{name} t") for name in ours}
    tables["memoryadmin_person"] = [row for row in tables["memoryadmin_person"] if ",sam," not in row[0]]
    theirs = re.compile(rf"{THEIRS}|acme2\.(bob|sam)|\bbob\b(?!@)|(sam|tom)-talk.*checkpoint")
    return {(name, row) for name, rows in tables.items() for (row,) in rows if theirs.search(row)}


@pytest.fixture
def limited(agent):
    configure(LAYOUTS)
    account = accounts.add(ADMIN, name="olga", roles=ROLES, password=PASSWORD, namespaces=["acme"])
    client = Client()
    client.force_login(account)
    return client, tokens.issue(ADMIN, name="crm", roles=ROLES, per_minute=9999, namespaces=["acme"]).secret


def test_every_route_and_operation_is_in_the_walk():
    assert get_resolver().url_patterns
    assert sorted(PAGES_INSIDE + PAGES_STORE_WIDE + PAGES_WITHOUT_MEMORY) == sorted(RULES)
    assert all(isinstance(RULES[name], Open) for name in PAGES_WITHOUT_MEMORY)
    paths = v1.api.get_openapi_schema()["paths"]
    described = {f"{method.upper()} {path.removeprefix('/api/v1')}" for path in paths for method in paths[path]}
    assert described == set(calls(SimpleNamespace(person="", prefix="", memory_id="", etag="", contact="")))


def test_nothing_of_the_other_tenant_is_shown_counted_or_changed(agent, limited, sign_in):
    (client, secret), admin = limited, sign_in("admin")
    capture.switch_on(ADMIN)
    ann = seed(agent, "acme", "ann", OURS, OFFICER)
    views = [
        *("/", "/people/", "/people/?q=son", "/search/?q=likes", "/namespaces/", "/namespaces/?under=acme"),
        *("/memories/", "/memories/?kind=facts", "/memories/?missing=source", "/memories/meaning/?q=likes&cutoff=-1"),
        *("/sources/", "/conversations/", "/review/?tab=age", "/review/?tab=later", "/review/quarantine/"),
        *("/review/", "/review/alerts/", "/requests/", "/requests/?view=closed", "/receipts/", "/erase/?person=ann"),
        *("/person/timeline/?person=sam", "/person/connections/?person=ann", f"/runs/{ann.ids['run_id']}/"),
    ]
    lists = ["GET /people", "GET /memories", "GET /findings", "GET /requests", "GET /receipts"]

    def everything():
        answers = {url: clean(client.get(url), url) for url in views}
        answers |= {line: clean(call(secret, line), line) for line in lists}
        return {where: said(answer) for where, answer in answers.items()}

    alone = everything()
    assert {status for status, _text in alone.values()} == {200}
    assert all(OURS in alone[url][1].lower() for url in ("/", "/people/", "/memories/", "/review/", "GET /findings"))
    bob = seed(agent, "acme2", "bob", THEIRS, ADMIN)
    before = their_rows(agent)
    assert THEIRS in admin.get("/people/sam/").text
    told = [line for where, now in everything().items() for line in differences(alone[where], now, where)]
    for query in (THEIRS, "sam@acme2.test"):
        assert call(secret, "GET /people", query={"q": query}).json()["items"] == []

    ghost = aimed_at("acme3", "bib", dict.fromkeys(bob.ids, 9999))
    tom, sam_there, sam = (
        aimed_at("acme", "tom", bob.ids),
        aimed_at("acme2", "sam", bob.ids),
        aimed_at("acme", "sam", ann.ids),
    )
    for line in calls(bob):
        theirs, nobodys = (clean(call(secret, line, one, *calls(one)[line]), line) for one in (bob, ghost))
        told += differences(said(theirs, bob), said(nobodys, ghost), line)
        assert ("whole store" in theirs.text) == (line in CALLS_STORE_WIDE), line
        one = sam_there if "memor" in line else tom
        clean(call(secret, line, one, *calls(one)[line]), line, one.person)
    for method in ("GET", "POST"):
        for name in PAGES_STORE_WIDE:
            refused = clean(ask(client, name, method, bob), name)
            assert (refused.status_code, "whole store" in refused.text) == (403, True), name
        for name in PAGES_INSIDE:
            theirs, nobodys = (clean(ask(client, name, method, one), name, method) for one in (bob, ghost))
            told += differences(said(theirs, bob), said(nobodys, ghost), name, method)
            assert "whole store" not in theirs.text
            assert "proof-resume" not in theirs.text
            if method == "GET":
                assert clean(ask(client, name, method, ann), name).status_code in (200, 400, 405), name
            elif name.startswith("memory"):
                clean(ask(client, name, method, sam_there), name, "Sam")
    for name in ("person", "conversation", "export", "erase", "person_link", "memory_add"):
        clean(ask(client, name, "POST", tom), name, "Tom")

    # Their own work, on somebody whom the other tenant knows too.
    for line in calls(sam):
        clean(call(secret, line, sam, *calls(sam)[line]), line, "Sam")
    for name in PAGES_INSIDE:
        clean(ask(client, name, "POST", aimed_at("acme", "sam", ann.ids)), name, "Sam")
    everything_open = {"all": "on", "up_to": 10**8, "sure": "on", "reason": "Why"}
    run = client.post("/review/decide/", everything_open | {"do": "quarantine"}).url
    assert clean(client.post(run, {"do": "approve"}, follow=True), run).status_code == 200
    client.post("/review/decide/", everything_open | {"do": "dismiss"})
    for name in PAGES_WITHOUT_MEMORY:
        for method in ("GET", "POST"):
            clean(ask(client, name, method, bob), name)
    assert not (lost := told + sorted(map(str, before - their_rows(agent)))), "\n".join(lost)


def test_erasures_exports_and_the_worker_keep_the_limit(agent, limited, monkeypatch):
    client, secret = limited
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
    monkeypatch.setattr(census, "SAMPLED", 9.99)
    estimate = client.get("/").context["overview"].memory_count
    assert (type(estimate), estimate) == (paging.Estimate, 5)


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
