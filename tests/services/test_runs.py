"""Bulk actions, retractions and policies."""

import threading
from datetime import date, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memoryadmin.errors import InvalidInput, NotAllowed
from memoryadmin.models import Protection, Quarantined, Revision, Run, Sweep
from memoryadmin.rules.review import Act
from memoryadmin.services import policies, quarantine, review, run_steps, runs, scan, sync, triage, vault
from memoryadmin.services.access import Actor
from memoryadmin.services.run_targets import Retraction
from tests.support.queue import CARD, DISCOUNT, backdate, do, finding, found
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref, retype


def policy(text, *, enabled=True, retention=""):
    configure(f'{LAYOUTS}[retention]\n{retention}\n[[policies]]\nname = "P"\nenabled = {str(enabled).lower()}\n{text}')


def apply(*, dry_run=False):
    return [turn.counts for turn in policies.apply_now(ADMIN, dry_run=dry_run)]


def counts(run):
    return runs.report(ADMIN, run.pk).counts


def keys(agent):
    return sorted(key for _prefix, key in agent.addresses())


def together(work, times=3):
    threads = [threading.Thread(target=lambda: (work(), connection.close())) for _ in range(times)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]


def test_a_bulk_action_takes_the_whole_filter_as_previewed_and_is_undone_whole(agent):
    for number in range(60):
        agent.put(f"u{number}.facts", "k", {"facts": [DISCOUNT, "Has a cat", DISCOUNT + " too"]})
    agent.put("u0.facts", "head", "Has a headache today")
    configure()
    scan.scan_now(ADMIN)
    before = agent.tables()["store"]
    run = runs.preview_bulk(ADMIN, review.Filters(rule="instruction"), Act.QUARANTINE, reason="Spam")
    assert (counts(run), agent.tables()["store"]) == ({"pending": 120}, before)
    agent.put("late.facts", "k", DISCOUNT)
    runs.approve(ADMIN, run.pk)
    together(lambda: run_steps.advance(run.pk))
    assert (counts(run), Quarantined.objects.count()) == ({"done": 120}, 120)
    assert agent.get("u7.facts", "k") == {"facts": ["Has a cat"]}
    assert found("instruction") == [("instruction", "k")]
    agent.store.delete(("late", "facts"), "k")
    runs.undo(ADMIN, run.pk)
    together(lambda: run_steps.advance(run.pk))
    assert (counts(run), agent.tables()["store"]) == ({"undone": 120}, before)


def test_a_run_leaves_what_changed_was_dismissed_pinned_or_held(agent):
    for who in ("changed", "dismissed", "pinned", "held", "plain"):
        agent.put(f"{who}.facts", who, DISCOUNT)
    configure()
    scan.scan_now(ADMIN)
    run = runs.preview_bulk(ADMIN, review.Filters(), Act.DELETE, reason="Spam")
    agent.put("changed.facts", "changed", "Likes tea")
    triage.dismiss(ADMIN, review.Filters(ids=[finding("instruction", key="dismissed").pk]))
    do("pin", ref("pinned.facts", "pinned"))
    vault.protect(ADMIN, "held", Protection.Kind.HOLD, reason="Court")
    runs.approve(ADMIN, run.pk)
    assert counts(run) == {"done": 1, "pinned": 1, "held": 1, "changed": 2}
    assert keys(agent) == ["changed", "dismissed", "held", "pinned"]
    with pytest.raises(InvalidInput):
        runs.approve(ADMIN, run.pk)


@pytest.mark.parametrize("act", [Act.MERGE, Act.DELETE])
def test_clearing_duplicates_in_bulk_leaves_one_copy(agent, act):
    for key in "abcd":
        agent.put("u.facts", key, "Likes green tea")
    agent.put("v.facts", "list", {"facts": ["Has a cat"] * 4})
    configure()
    scan.scan_now(ADMIN)
    runs.approve(ADMIN, runs.preview_bulk(ADMIN, review.Filters(rule="duplicate"), act, reason="Copies").pk)
    assert (keys(agent), agent.get("v.facts", "list")) == (["a", "list"], {"facts": ["Has a cat"]})


def test_retracting_a_source_or_a_period(agent):
    agent.put("u.facts", "row", {"text": "One", "source": "import-7", "date": "2026-03-02"})
    agent.put("u.facts", "other", {"text": "Two", "source": "import-70", "date": "2026-03-03"})
    agent.put(
        "v.facts", "list", {"facts": [{"text": "Three", "source": "import-7"}, {"text": "Nuts", "source": "chat"}]}
    )
    configure()
    before = agent.tables()["store"]
    march = runs.preview_retraction(ADMIN, Retraction(since=date(2026, 3, 1), until=date(2026, 3, 2)), reason="Bug")
    assert [line.words for line in runs.report(ADMIN, march.pk).lines.items] == ["One"]
    run = runs.preview_retraction(ADMIN, Retraction("import-7"), reason="Bad import")
    runs.approve(ADMIN, run.pk)
    assert keys(agent) == ["list", "other"]
    assert agent.get("v.facts", "list") == {"facts": [{"text": "Nuts", "source": "chat"}]}
    runs.undo(ADMIN, run.pk)
    assert agent.tables()["store"] == before
    with pytest.raises(InvalidInput):
        runs.preview_retraction(ADMIN, Retraction(), reason="Everything")
    with pytest.raises(NotAllowed):
        runs.preview_retraction(Actor("sam", ("support",)), Retraction("import-7"), reason="x")


def test_erasure_reaches_a_runs_list(agent):
    agent.put("ursula.facts", "quokka", {"text": "x", "source": "ursula-chat"})
    configure()
    run = runs.preview_retraction(ADMIN, Retraction("ursula-chat"), reason="quokka")
    erase_now("ursula")
    assert agent.dump_holds("quokka", "ursula", but_requests=True) == []
    runs.approve(ADMIN, run.pk)


def test_a_policy_starts_off_and_only_shows_what_it_would_do(agent):
    agent.put("u.facts", "k", "Likes tea")
    backdate(agent, 100)
    configure()
    saved = policies.save(ADMIN, {"name": "P", "applies_to": "unconfirmed", "days": 90, "enabled": True})
    before = agent.tables()
    policies.start_what_is_due()
    assert (saved.enabled, apply(), apply(dry_run=True), Run.objects.count()) == (False, [], [{"pending": 1}], 0)
    assert counts(runs.preview_policy(ADMIN, saved)) == {"pending": 1}
    assert agent.tables() == before


def test_the_unconfirmed_go_and_nothing_else(agent):
    for key in ("old", "confirmed", "pinned"):
        agent.put("u.facts", key, key)
    agent.put(
        "u.facts",
        "list",
        {"facts": [{"text": "a", "date": "2020-01-01"}, {"text": "b", "date": str(timezone.localdate())}]},
    )
    for prefix in ("held.facts", "handbook.x", "crm.facts", "u.notes"):
        agent.put(prefix, prefix, "x")
    backdate(agent, 100)
    agent.put("u.facts", "new", "x")
    policy('applies_to = "unconfirmed"\ndays = 90\nkind = "facts"')
    do("confirm", ref("u.facts", "confirmed"))
    do("pin", ref("u.facts", "pinned"))
    vault.protect(ADMIN, "held", Protection.Kind.HOLD, reason="Court")
    assert apply() == [{"done": 2, "held": 1, "pinned": 1}]
    assert keys(agent) == ["confirmed", "crm.facts", "handbook.x", "held.facts", "list", "new", "pinned", "u.notes"]
    quarantine.restore(ADMIN, Quarantined.objects.get(key="old").pk)
    assert apply() == [{"held": 1, "pinned": 1, "restored": 1}]


def test_rows_get_an_expiry_which_a_pin_lifts(agent):
    agent.put("u.notes", "none", "a")
    agent.put("u.notes", "own", "b", ttl=5)
    agent.put("u.facts", "fact", "c")
    policy('applies_to = "no_expiry"\ndays = 30\nlayout = "{person}.notes"')
    before = agent.row("u.notes", "none")
    assert apply() == [{"done": 1}]
    after = agent.row("u.notes", "none")
    assert round((after.pop("expires_at") - timezone.now()) / timedelta(days=1)) == 30
    assert after | {"expires_at": None} == before
    do("pin", ref("u.notes", "none"))
    assert (agent.row("u.notes", "none"), apply()) == (before, [{"pinned": 1}])


def test_each_person_keeps_their_newest(agent):
    for key in "abcd":
        agent.put("u.facts", key, key)
    agent.put("u.profile", "p", {"name": "Ann", "city": "Tver", "pet": "cat"})
    agent.put("v.facts", "list", {"facts": ["1", "2", "3"]})
    policy('applies_to = "beyond_newest"\nkeep = 2\naction = "delete"')
    do("pin", ref("u.facts", "a"))
    assert apply() == [{"done": 2, "pinned": 1}]
    assert (keys(agent), agent.get("v.facts", "list")) == (["a", "c", "d", "list", "p"], {"facts": ["2", "3"]})


@pytest.mark.parametrize(("subject", "left"), [("old_quarantine", ["walrus"]), ("old_history", ["quokka"])])
def test_purging_our_own_copies(agent, subject, left):
    for who, text in (("u", "quokka"), ("v", "walrus"), ("held", "badger"), ("new", "ferret")):
        agent.put(f"{who}.facts", "k", text)
    policy(f'applies_to = "{subject}"\ndays = 30')
    do("quarantine", ref("u.facts", "k"))
    do("quarantine", ref("held.facts", "k"))
    retype(ref("v.facts", "k"), "tea")
    vault.protect(ADMIN, "held", Protection.Kind.HOLD, reason="Court")
    for model in (Quarantined, Revision):
        model.objects.update(at=timezone.now() - timedelta(days=31))
    do("quarantine", ref("new.facts", "k"))
    apply()
    assert agent.dump_holds("quokka", "walrus", "badger", "ferret") == [*left, "badger", "ferret"]


def test_a_policy_on_a_rule_follows_new_findings(agent):
    agent.put("u.facts", "a", f"Card {CARD}")
    policy('applies_to = "finding"\nrule = "secret"\naction = "redact"')
    for key in "ab":
        agent.put("u.facts", key, f"Card {CARD}")
        scan.scan_now(ADMIN)
        policies.start_what_is_due()
        run_steps.advance(Run.objects.latest("id").pk)
        assert agent.get("u.facts", key) == {"text": "Card [redacted]"}
    assert agent.dump_holds(CARD) == []


def test_a_schedule_runs_once_however_many_ask(agent):
    agent.put("u.facts", "k", "x")
    agent.put("u.facts", "expired", "x")
    agent.expire("expired")
    policy('applies_to = "no_expiry"\ndays = 30', retention="sweep_expired = true")
    together(policies.start_what_is_due)
    run_steps.advance(Run.objects.get().pk)
    together(policies.start_what_is_due)
    assert (Run.objects.count(), Sweep.objects.count()) == (1, 1)
    Run.objects.update(started_at=timezone.now() - timedelta(hours=25))
    together(policies.start_what_is_due)
    assert Run.objects.count() == 2


def test_an_unusual_share_waits_for_approval_and_is_checked_again(agent):
    for number in range(30):
        agent.put(f"u{number}.facts", f"k{number}", "x")
    backdate(agent, 100)
    policy('applies_to = "unconfirmed"\ndays = 90\naction = "delete"')
    assert apply() == apply() == [{"pending": 30}]
    [run] = runs.waiting(ADMIN)
    assert len(keys(agent)) == 30
    do("confirm", ref("u1.facts", "k1"))
    agent.put("u2.facts", "k2", "x")
    runs.approve(ADMIN, run.pk)
    assert keys(agent) == ["k1", "k2"]


def test_switching_a_policy_off_stops_its_run(agent):
    agent.put("u.facts", "k", "x")
    backdate(agent, 100)
    policy('applies_to = "unconfirmed"\ndays = 90')
    sync.sync()
    policies.start_what_is_due()
    policies.switch(ADMIN, "P", on=False)
    run_steps.advance(Run.objects.get().pk)
    assert (Run.objects.get().state, keys(agent)) == ("cancelled", ["k"])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('applies_to = "unconfirmed"', "needs days"),
        ('applies_to = "unconfirmed"\ndays = 0', "greater than or equal to 1"),
        ('applies_to = "no_expiry"\ndays = 1\nkeep = 3', "no use for keep"),
        ('applies_to = "finding"\nrule = "transient"\naction = "merge"', "one of these actions"),
        ('applies_to = "finding"\nrule = "oversize"', "whole person"),
        ('applies_to = "no_expiry"\ndays = 1\nlayout = "nope"', "no such layout"),
        (
            'applies_to = "no_expiry"\ndays = 1\n[[policies]]\nname = "P"\napplies_to = "old_history"\ndays = 1',
            "two are",
        ),
    ],
)
def test_a_policy_that_makes_no_sense_is_refused(agent, text, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        policy(text)


def test_a_copy_stays_when_its_original_has_gone_expires_or_says_less(agent):
    agent.put("gone.facts", "original", "Likes tea")
    agent.put("expires.facts", "1", "Likes tea", ttl=60)
    agent.put("less.facts", "2", "Likes tea")
    for who in ("gone", "expires", "less"):
        agent.put(f"{who}.facts", who, {"text": "Likes tea"} | ({"note": "Diabetic"} if who == "less" else {}))
    configure()
    scan.scan_now(ADMIN)
    run = runs.preview_bulk(ADMIN, review.Filters(rule="duplicate"), Act.DELETE, reason="Copies")
    agent.store.delete(("gone", "facts"), "original")
    runs.approve(ADMIN, run.pk)
    assert (counts(run), keys(agent)) == ({"changed": 1, "refused": 2}, ["1", "2", "expires", "gone", "less"])


def test_a_retraction_leaves_what_a_list_says_besides_its_facts(agent):
    agent.put("u.facts", "k", {"allergy": "Peanuts", "facts": [{"text": "Likes tea", "source": "bad"}]})
    configure()
    runs.approve(ADMIN, runs.preview_retraction(ADMIN, Retraction("bad"), reason="x").pk)
    assert agent.get("u.facts", "k") == {"allergy": "Peanuts", "facts": []}


def test_a_confirmed_fact_wins_a_contradiction_and_outlives_its_redaction(agent):
    agent.put("u.facts", "a", "Lives in Samara")
    agent.put("u.facts", "card", f"Card {CARD}")
    backdate(agent, 400)
    agent.put("u.facts", "b", "Has moved to Kazan")
    policy('applies_to = "finding"\nrule = "contradiction"\naction = "supersede"')
    for key in ("a", "card"):
        do("confirm", ref("u.facts", key))
    do("redact", ref("u.facts", "card"))
    apply()
    assert (keys(agent), found()) == (["a", "card"], [])


def test_a_long_list_is_cut_in_few_changes_and_put_back(agent):
    agent.put("u.facts", "k", {"facts": [f"Order {number}" for number in range(500)]})
    policy('applies_to = "beyond_newest"\nkeep = 10', retention="approval_floor = 1000")
    before = agent.tables()["store"]
    assert apply() == [{"done": 490}]
    assert (len(agent.get("u.facts", "k")["facts"]), Revision.objects.count()) == (10, 3)
    runs.undo(ADMIN, Run.objects.get().pk)
    run_steps.advance(Run.objects.get().pk)
    assert (agent.tables()["store"], Quarantined.objects.count()) == (before, 0)


def test_a_pin_lifts_a_policys_expiry_after_the_history_is_purged(agent):
    agent.put("u.facts", "k", "quokka")
    policy('applies_to = "no_expiry"\ndays = 365')
    apply()
    Revision.objects.update(at=timezone.now() - timedelta(days=31))
    policy('applies_to = "old_history"\ndays = 30')
    assert (apply(), apply(), Revision.objects.get().before) == ([{"done": 1}], [{}], None)
    do("pin", ref("u.facts", "k"))
    assert agent.row("u.facts", "k")["expires_at"] is None
