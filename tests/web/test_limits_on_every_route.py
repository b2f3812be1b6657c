"""Ann is the first tenant's, Bob the second's, and Sam has data in both. No route may tell the first of the second."""

import difflib
import re
from datetime import date
from types import SimpleNamespace
from urllib.parse import urlencode

from django.apps import apps
from django.urls import get_resolver, reverse

from memoryadmin import models
from memoryadmin.api import v1
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Act
from memoryadmin.services import (
    actions,
    capture,
    captured,
    consent,
    customer,
    handles,
    limits,
    requests,
    runs,
    scan,
    sync,
    triage,
    vault,
)
from memoryadmin.services.attachment import attach
from memoryadmin.services.run_targets import Retraction
from memoryadmin.web.routes import RULES, Open
from tests.support.staff import ADMIN, erase_now, ref, retype
from tests.support.tenants import OFFICER, OURS, THEIRS, call, clean, limited_staff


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


def said(response, one=None):
    """What an answer says, without its times, and without what it only repeats from the question."""
    text = re.sub(
        r"(?s)<time.*?</time>|<aside.*?</aside>|<[^>]*>|\d{4}-\d\d-\d\dT[\d:.+]+", " ", response.getvalue().decode()
    )
    if one:
        # The public key is random, and may spell a short id.
        text = re.sub(r"MCow[\w+/]{55}=", lambda key: key[0].encode().hex(), text)
        text = text.replace(one.tenant, "TENANT").replace(one.person, "PERSON")
        text = re.sub(r'(?<="id": |.{5}#)\d+', "", text)
    return response.status_code, " ".join(text.split())


def differences(one, other, *about):
    words = [[str(status), *text.split()] for status, text in (one, other)]
    changed = [word for word in difflib.ndiff(*words) if word[0] in "+-"] if one != other else []
    return [" ".join([*about, *changed])] if changed else []


def their_rows(agent):
    """Of every table, the agents' and ours. Sam's row in the list of people counts both tenants' memories."""
    ours = [model._meta.db_table for model in apps.get_app_config("memoryadmin").get_models()]
    tables = agent.tables() | {name: agent.sql(f"SELECT t::text FROM memoryadmin.{name} t") for name in ours}
    tables["memoryadmin_person"] = [row for row in tables["memoryadmin_person"] if ",sam," not in row[0]]
    theirs = re.compile(rf"{THEIRS}|acme2\.(bob|sam)|\bbob\b(?!@)|(sam|tom)-talk.*checkpoint")
    return {(name, row) for name, rows in tables.items() for (row,) in rows if theirs.search(row)}


def test_every_route_and_operation_is_in_the_walk():
    assert get_resolver().url_patterns
    assert sorted(PAGES_INSIDE + PAGES_STORE_WIDE + PAGES_WITHOUT_MEMORY) == sorted(RULES)
    assert all(isinstance(RULES[name], Open) for name in PAGES_WITHOUT_MEMORY)
    paths = v1.api.get_openapi_schema()["paths"]
    described = {f"{method.upper()} {path.removeprefix('/api/v1')}" for path in paths for method in paths[path]}
    assert described == set(calls(SimpleNamespace(person="", prefix="", memory_id="", etag="", contact="")))


def test_nothing_of_the_other_tenant_is_shown_counted_or_changed(agent, sign_in):
    (client, secret), admin = limited_staff(), sign_in("admin")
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
