import pytest

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Protection, Receipt, Request
from memoryadmin.services import approval, edit, erasure_plan, vault
from memoryadmin.services.requests import Details
from memoryadmin.store import sifting
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref, retype

TRACES = ["ursula", "quokka", "900 000-12-34", "9000001234"]


@pytest.fixture(autouse=True)
def ursula(agent):
    agent.put("ursula.profile", "p", {"email": "quokka@example.com", "phone": "+7 900 000-12-34"})
    agent.put("ursula.facts", "k", {"text": "Tea", "source": "chat:named"})
    configure()


def ends():
    [plan] = erasure_plan.preview(ADMIN, approval.drafts(ADMIN, ["ursula"], Details()))
    return {(end.category.value, end.subject) for end in plan.loose_ends}


def scatter(agent):
    agent.put("v.facts", "friend", {"text": "Friend of ursula", "n": 7})
    agent.put("v.facts", "list", {"facts": ["Nut allergy", "Gift for QUOKKA@example.com"]})
    agent.put("handbook", "vip", "Call 8 (900) 000 12 34")
    agent.put("v.facts", "near", "ursula2, x-ursula, aquokka@example.com")
    agent.talk("named", "Hello")
    agent.talk("contact", "Я quokka@example.com, тел. 900\u00a0000\u00a012\u00a034")
    agent.talk("stranger", "ursula2 here")
    agent.talk("shared", "I am ursula", user_id="ursula")
    agent.talk("shared", "I am not", user_id="v")


@pytest.mark.parametrize("prefiltered", [40, 0])
def test_the_preview_lists_exactly_what_needs_a_decision(agent, monkeypatch, prefiltered):
    monkeypatch.setattr(sifting, "MAX_PREFILTERED", prefiltered)
    scatter(agent)
    assert ends() == {
        *(("mentions", address) for address in [("v.facts", "friend"), ("v.facts", "list"), ("handbook", "vip")]),
        *(("unassigned_conversations", thread) for thread in ("named", "contact")),
        ("ambiguous_conversations", "shared"),
    }


@pytest.mark.parametrize("emails", ["q_1%x+y@ex-ample.com", "ёж@почта.рф", "a@example.com, q_2@example.org"])
def test_an_email_is_found_in_a_value_or_a_key_however_it_is_spelled(agent, emails):
    agent.put("ursula.profile", "p", {"email": emails})
    shouted = emails.split()[-1].upper()
    agent.put("v.facts", "said", f"Пишите на {shouted}")
    agent.put("v.facts", shouted, "Tea")
    agent.put("v.facts", "alike", shouted.replace("@", "Z@")[1:])
    assert ends() == {("mentions", ("v.facts", "said")), ("mentions", ("v.facts", shouted))}


def test_undecided_ends_stay_and_are_still_known_when_the_profile_is_gone(agent):
    scatter(agent)
    before = ends()
    assert erase_now("ursula")["remaining"] == {
        "mentions": 3,
        "unassigned_conversations": 2,
        "ambiguous_conversations": 1,
    }
    assert (ends(), Request.objects.get().state) == (before, "open")
    receipt = erase_now("ursula", decide="erase")
    assert (receipt["outcome"], receipt["deleted"]["memories"], Receipt.objects.count()) == ("erased", 2, 1)
    assert agent.addresses() == {("v.facts", "list"), ("v.facts", "near")}
    assert (agent.get("v.facts", "list"), agent.threads()) == ({"facts": ["Nut allergy"]}, {"stranger"})


def test_redaction_leaves_the_rest_and_a_real_graph_resumes(agent):
    scatter(agent)
    agent.store.delete(("v", "facts"), "near")
    agent.saver.delete_thread("stranger")
    retype(ref("v.facts", "friend"), "Old friend of ursula")
    before = agent.row("v.facts", "friend")
    receipt = erase_now("ursula", decide=lambda end: "redact" if end.redactable else "erase")
    assert receipt["outcome"] == "erased_with_exceptions"
    assert agent.get("v.facts", "friend") == {"text": "Old friend of [erased]", "n": 7}
    assert agent.row("v.facts", "friend")["updated_at"] == before["updated_at"]
    assert agent.dump_holds(*TRACES, but_requests=True) == agent.dump_holds(*TRACES[1:]) == []
    agent.talk("shared", "Still here", user_id="v")
    state = agent.graph.get_state({"configurable": {"thread_id": "shared"}})
    assert [message.content for message in state.values["messages"]][::2] == ["I am [erased]", "I am not", "Still here"]


def test_redaction_embeds_the_new_text(agent, needs_vectors):
    agent.put("v.facts", "k", "Friend of ursula")
    erase_now("ursula", decide="redact")
    assert agent.vectors("v.facts", "k") == {"text": agent.embedding_of("Friend of [erased]")}


def test_keeping_needs_a_reason_which_reaches_the_receipt_without_the_id(agent):
    agent.put("handbook", "k", "Invoice for ursula")
    with pytest.raises(InvalidInput, match="reason"):
        erase_now("ursula", decide=" ")
    receipt = erase_now("ursula", decide="Tax law covers ursula")
    assert receipt["outcome"] == "erased_with_exceptions"
    assert receipt["exceptions"] == [{"category": "mentions", "count": 1, "reason": "Tax law covers [erased]"}]


def test_a_mention_that_lives_only_in_our_history_is_found(agent):
    agent.put("v.facts", "k", "Friend of ursula")
    edit.delete(ADMIN, ref("v.facts", "k"), reason="r")
    assert ends() == {("mentions_in_history", ("v.facts", "k"))}
    assert erase_now("ursula", decide="erase")["outcome"] == "erased"
    assert agent.dump_holds("ursula", but_requests=True) == []


def test_somebody_elses_hold_outranks_a_decision(agent):
    agent.put("v.facts", "k", "Friend of ursula")
    vault.protect(ADMIN, "v", Protection.Kind.HOLD, reason="Lawsuit")
    assert erase_now("ursula", decide="erase")["remaining"] == {"mentions": 1}


def test_a_pickled_conversation_is_searched_but_cannot_pass_for_redacted(agent):
    agent.talk("odd")
    agent.sql("UPDATE checkpoint_blobs SET type = 'pickle', blob = '\\x8004'::bytea || ' quokka@example.com '::bytea")
    assert erase_now("ursula", decide="redact")["remaining"] == {"unassigned_conversations": 1}


def test_a_former_e_mail_and_a_label_below_somebody_else_are_found(agent):
    agent.put("v.facts", "k", "Write to quokka@example.com")
    agent.put("v.contacts.ursula", "k", "x")
    retype(ref("ursula.profile", "p", "email"), "new@example.com")
    assert ends() == {("mentions", ("v.facts", "k")), ("mentions", ("v.contacts.ursula", "k"))}


def test_a_redaction_that_fails_leaves_an_incomplete_receipt_not_a_stuck_request(agent, needs_vectors, settings):
    agent.put("v.facts", "k", "Friend of ursula")
    settings.EMBEDDINGS = "tests.support.embedders:short"
    assert erase_now("ursula", decide="redact")["outcome"] == "incomplete"
    assert erase_now("ursula", decide="erase")["outcome"] == "erased"


@pytest.mark.parametrize(("held", "outcome"), [(True, "incomplete"), (False, "erased_with_exceptions")])
def test_a_shared_conversation_that_stays_is_never_passed_over(agent, held, outcome):
    agent.talk("shared", user_id="ursula")
    agent.sql("CREATE TABLE chats AS VALUES ('shared', 'v'), ('shared', 'ursula')")
    configure(LAYOUTS + 'owner_table = {name = "chats", thread_column = "column1", person_column = "column2"}')
    if held:
        vault.protect(ADMIN, "v", Protection.Kind.HOLD, reason="Lawsuit")
    assert erase_now("ursula", decide="redact")["outcome"] == outcome
