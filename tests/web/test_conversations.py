from datetime import timedelta

import pytest
from django.utils import timezone
from langgraph.checkpoint.postgres import ShallowPostgresSaver

from memoryadmin.models import AuditEntry, Conversation, Protection, ThreadOwner
from memoryadmin.services import policies, sync, threads, vault
from memoryadmin.web import links
from tests.support import graphs, pages
from tests.support.agent import Agent
from tests.support.queue import CARD
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref


def idle(agent, *thread_ids):
    long_ago = (timezone.now() - timedelta(days=40)).isoformat()
    dated = "jsonb_set(checkpoint, '{ts}', to_jsonb(%s::text))"
    agent.sql(f"UPDATE checkpoints SET checkpoint = {dated} WHERE thread_id = ANY(%s)", long_ago, list(thread_ids))


def apply(subject, more=""):
    configure(f'{LAYOUTS}{more}[[policies]]\nname = "P"\napplies_to = "{subject}"\ndays = 30\nenabled = true')
    [turn] = policies.apply_now(ADMIN, dry_run=False)
    return turn.counts


def test_a_transcript_is_readable_masked_inert_and_logged(agent, sign_in):
    agent.talk("a/b ?", f"<b>Привет</b>, моя карта {CARD}", user_id="u")
    agent.talk("pickled", user_id="u")
    agent.sql("UPDATE checkpoint_blobs SET type = 'pickle' WHERE thread_id = 'pickled'")
    configure(LAYOUTS + "[retention]\noversized_kilobytes = 1")
    before, client = agent.tables(), sign_in("support")
    page = client.get(pages.link(client.get("/conversations/?person=u"), "a/b ?"))
    assert pages.text(page, ".talk .stored") == "<b>Привет</b>, моя карта •••••• Noted."
    assert "is unreadable" in pages.text(client.get(links.conversation("pickled")))
    assert len(pages.soup(client.get("/conversations/?size=oversized")).select("tbody tr")) == 2
    assert client.get(links.conversation("none")).status_code == 404
    assert (agent.tables(), AuditEntry.objects.filter(action="conversation.viewed").count()) == (before, 2)


def test_deleting_takes_only_what_was_seen_and_respects_a_hold(agent, sign_in):
    for thread_id, who in (("t", "u"), ("t2", "u"), ("held", "v")):
        agent.talk(thread_id, user_id=who)
    configure()
    vault.protect(ADMIN, "v", Protection.Kind.HOLD, reason="Court")
    client = sign_in("support")
    dialog = client.get("/conversation/delete/?id=t")
    agent.talk("t", user_id="u")
    assert "has gone on" in pages.text(pages.submit(client, dialog))
    assert "legal hold" in pages.text(pages.submit(client, client.get("/conversation/delete/?id=held")))
    pages.submit(client, client.get("/conversation/delete/?id=t"))
    assert agent.threads() == set(Conversation.objects.values_list("thread_id", flat=True)) == {"t2", "held"}


def test_an_assigned_conversation_is_the_persons_until_it_is_gone(agent, sign_in):
    agent.put("ursula.profile", "p", {"email": "ursula@example.com"})
    for thread_id in ("widget", "reused"):
        agent.talk(thread_id, "quokka")
    agent.talk("owned", user_id="v")
    configure()
    client = sign_in("support")

    def assign(thread_id, to):
        return pages.submit(client, client.get(f"/conversation/assign/?id={thread_id}"), person=to)

    assert "Nobody has that" in pages.text(assign("widget", "nobody"))
    assert "cannot be assigned" in pages.text(assign("owned", "ursula"))
    for thread_id in ("widget", "reused"):
        assert assign(thread_id, "Ursula@example.com").status_code == 302
    agent.saver.delete_thread("reused")
    sync.sync()
    agent.talk("reused", "walrus")
    assert erase_now("ursula")["outcome"] == "erased"
    assert agent.dump_holds("quokka", "ursula", "walrus", but_requests=True) == ["walrus"]


@pytest.mark.parametrize(
    ("decide", "outcome", "records"), [(None, "incomplete", 1), ("redact", "erased_with_exceptions", 0)]
)
def test_a_record_of_ours_keeps_a_conversation_shared_until_it_is_decided(agent, decide, outcome, records):
    agent.put("u.facts", "k", "x")
    agent.talk("t")
    configure()
    threads.assign(ADMIN, "t", "u")
    agent.talk("t", user_id="v")
    assert (erase_now("u", decide=decide)["outcome"], ThreadOwner.objects.count()) == (outcome, records)


def test_a_policy_deletes_idle_conversations(agent):
    for thread_id in ("idle", "busy", "held"):
        agent.talk(thread_id, user_id=thread_id)
    idle(agent, "idle", "held")
    configure()
    vault.protect(ADMIN, "held", Protection.Kind.HOLD, reason="Court")
    assert apply("idle_conversations") == {"done": 1, "held": 1}
    assert agent.threads() == {"busy", "held"}


def test_a_pruned_conversation_goes_on_and_keeps_its_owner(agent):
    agent.talk("t", "first", user_id="u")
    agent.graph.update_state(graphs.thread(), {"messages": [("ai", "by hand")]})
    for who in "uv":
        agent.talk("shared", user_id=who)
    graphs.say(graphs.delta(agent.saver), "one", "two", thread_id="delta")
    idle(agent, "t", "shared", "delta")
    assert apply("old_checkpoints") == {"done": 1, "shared": 1, "delta": 1}
    assert Conversation.objects.values_list("person", "checkpoints").get(thread_id="t") == ("u", 1)
    agent.talk("t", "second")
    said = [message.content for message in agent.graph.get_state(graphs.thread()).values["messages"]]
    assert said == ["first", "Noted.", "by hand", "second", "Noted."]
    erase_now("u")
    assert "t" not in agent.threads()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_shallow_savers_conversations(agent, sign_in):
    agent.sql("CREATE SCHEMA shallow")
    with Agent(agent.url, schema="shallow", saver=ShallowPostgresSaver) as shallow:
        shallow.saver.setup()
        shallow.talk("t", "Hello there", user_id="u")
        configure(LAYOUTS + 'schema = "shallow"\n')
        assert "Hello there" in pages.text(sign_in("support").get(links.conversation("t")))
        idle(shallow, "t")
        assert apply("idle_conversations", 'schema = "shallow"\n') == {"done": 1}
        assert shallow.threads() == set()


def test_a_source_links_to_its_conversation_and_otherwise_one_is_inferred(agent, sign_in):
    agent.talk("abc", "I have moved to Tver", user_id="u")
    agent.talk("other", "Where is my parcel?", user_id="u")
    agent.talk("theirs", "I keep a parrot called Kesha", user_id="v")
    agent.put("u.facts", "named", {"text": "Lives in Tver", "source": "chat:abc"})
    agent.put("u.facts", "foreign", {"text": "Rides a bike", "source": "theirs"})
    call = {
        "role": "ai",
        "content": "",
        "tool_calls": [{"name": "save", "args": {"text": "Keeps a parrot"}, "id": "1"}],
    }
    agent.graph.invoke({"messages": [("user", "My bird is loud"), call]}, graphs.thread("ownerless"))
    agent.put("u.facts", "inferred", "Keeps a parrot")
    configure()
    client = sign_in("support")
    person = client.get("/people/u/")
    assert pages.link(person, "chat:abc") == links.conversation("abc")
    assert "/memories/" in pages.link(person, "theirs")
    dialog = client.get(pages.link(person, "Where from?", within="parrot"))
    assert "Inferred" in pages.text(dialog, "h1")
    assert "My bird is loud" in pages.text(dialog)
    assert "save" in pages.text(client.get(pages.link(dialog, "Open the conversation")), ".pointed")
    assert "Inferred" not in pages.text(client.get(pages.link(person, "Where from?", within="Tver")))


def test_after_a_fix_the_conversations_that_hold_the_old_text_are_shown(agent, sign_in):
    agent.talk("holds-it", "Note this: Drinks coffee black", user_id="u")
    agent.talk("clean", user_id="u")
    agent.put("u.facts", "k", "Drinks coffee black")
    configure()
    client = sign_in("support")
    form = client.get(links.fact("memory_edit", ref("u.facts", "k")))
    page = client.get(pages.submit(client, form, {"Text": "Drinks tea", "Why": "Told us"})["Location"])
    assert "1 conversation still holds the old text" in pages.text(page, ".toast")
    assert pages.text(client.get(pages.link(page, "Show")), ".notice a") == "holds-it"


@pytest.mark.parametrize("typed", ["ann@x.com", "ann@x-com"])
def test_an_assignment_holds_for_an_id_with_dots_and_through_a_wrong_configuration(agent, typed):
    agent.put("ann@x-com.facts", "k", "Tea")
    agent.talk("t")
    agent.sql("CREATE SCHEMA other")
    with Agent(agent.url, schema="other") as other:
        other.saver.setup()
        other.talk("unrelated")
    dots = '[people]\ndots = "-"'
    configure(LAYOUTS + dots)
    threads.assign(ADMIN, "t", typed)
    configure(f'{LAYOUTS}schema = "other"\n{dots}')
    configure(LAYOUTS + dots)
    assert (erase_now("ann@x.com")["outcome"], agent.addresses(), agent.threads()) == ("erased", set(), set())


def test_secrets_known_from_memory_or_from_a_tools_name_are_masked_in_quotes(agent, sign_in):
    calls = [{"name": "verify_pin", "args": {"value": "7351"}, "id": "1"}]
    calls.append({"name": "save", "args": {"text": "Has a new router"}, "id": "2"})
    said = [("user", "I tried Zebra!9931x twice"), {"role": "ai", "content": "", "tool_calls": calls}]
    agent.graph.invoke({"messages": said}, {"configurable": {"thread_id": "t", "user_id": "u"}})
    agent.sql("""UPDATE checkpoints SET checkpoint = checkpoint || '{"channel_values": null}'""")
    agent.put("u.facts", "k", "Has a new router")
    agent.put("u.facts", "secret", {"subject": "User", "predicate": "has_password", "object": "Zebra!9931x"})
    configure()
    dialog = pages.text(sign_in("support").get(links.fact("memory_origin", ref("u.facts", "k"))))
    assert ("I tried •••••• twice" in dialog, "7351" in dialog) == (True, False)
