"""Transcripts of what real graphs wrote, their secrets, and where a fact came from."""

import pickle
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, message_to_dict
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import MessagesState
from langgraph.types import Overwrite

from memoryadmin.rules import blobs, dialogue, origins
from memoryadmin.rules.dialogue import Message, ToolCall, Transcript
from memoryadmin.rules.masking import MASK
from memoryadmin.rules.origins import Guess
from tests.support import graphs
from tests.support.graphs import Scripted, chain, lines, say, thread, transcript

TWO_TURNS = [("person", "one"), ("agent", "Re: one"), ("person", "two"), ("agent", "Re: two")]
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


class Rich(MessagesState):
    summary: str
    context: dict
    cart: Any


def kept(read):
    return [message.text for message in read.messages if not message.dropped]


def talk(*turns, start=NOON, **rest):
    """A minute for each turn."""
    return Transcript(
        tuple(
            Message(number, role, text, calls=tuple(calls), at=start and start + timedelta(minutes=number))
            for number, (role, text, *calls) in enumerate(turns, 1)
        ),
        **rest,
    )


def test_messages_have_numbers_and_times_and_the_rest_is_state(agent):
    graph = chain(agent.saver, Rich, reply=lambda state: graphs.echo(state) | {"cart": {"items": [1, 2]}})
    say(graph, "one", "two")
    read = transcript()
    assert lines(read) == TWO_TURNS
    assert [message.number for message in read.messages] == [1, 2, 3, 4]
    first_seen = {
        len(state.values["messages"]): datetime.fromisoformat(state.created_at)
        for state in graph.get_state_history(thread())
    }
    assert [message.at for message in read.messages] == [first_seen[count] for count in (1, 2, 3, 4)]
    assert (read.state, read.unreadable, read.interrupts) == ({"cart": {"items": [1, 2]}}, (), ())
    assert transcript("missing") == Transcript()


def test_only_the_current_branch_is_read(agent):
    graph = graphs.nested(agent.saver)
    say(graph, "one")
    fork = graph.get_state(thread()).config
    say(graph, "abandoned")
    graph.invoke({"messages": [("user", "two")]}, fork)
    assert lines(transcript()) == TWO_TURNS
    assert [(name, lines(inner)) for name, inner in transcript().subgraphs] == [
        ("billing", [("agent", "Re: one")]),
        ("billing", [("agent", "Re: two")]),
    ]


def test_tool_calls_and_the_summarising_middleware(agent):
    def remember(fact: str) -> str:
        """Save a fact."""
        return "Saved."

    call = AIMessage("", tool_calls=[{"name": "remember", "args": {"fact": "Allergic to nuts"}, "id": "c1"}])
    summarise = SummarizationMiddleware(
        Scripted(messages=iter(["Nuts."])), trigger=("messages", 5), keep=("messages", 1)
    )
    model = Scripted(messages=iter([call, "Noted.", "Bye."]))
    say(create_agent(model, [remember], middleware=[summarise], checkpointer=agent.saver), "No nuts", "Thanks")
    read = transcript()
    assert [(message.role, message.dropped) for message in read.messages] == [
        *((role, True) for role in ("person", "agent", "tool", "agent")),
        *((role, False) for role in ("summary", "person", "agent")),
    ]
    assert read.messages[1].calls == (ToolCall("remember", {"fact": "Allergic to nuts"}),)
    assert (read.messages[2].name, read.state) == ("remember", {})
    assert origins.infer("allergic to nuts", "k", [read.messages[2].at], {"t": read}) == Guess("t", 2, "tool_call")


def test_a_summary_channel_and_a_running_summary(agent):
    def summarise(state):
        old = state["messages"][:-1]
        return {"summary": f"Said {old[-1].content}", "messages": [RemoveMessage(message.id) for message in old]}

    say(chain(agent.saver, Rich, reply=graphs.echo, summarise=summarise), "one", "two")
    assert lines(transcript()) == [*TWO_TURNS[:2], ("summary", "Said one"), *TWO_TURNS[2:], ("summary", "Said two")]
    assert (kept(transcript()), transcript().state) == (["Re: two", "Said two"], {})

    context = {"running_summary": {"summary": "So far", "summarized_message_ids": ["1"]}, "locale": "en"}
    say(chain(agent.saver, Rich, summarise=lambda state: {"context": context}), "one", thread_id="langmem")
    assert lines(transcript("langmem")) == [("person", "one"), ("summary", "So far")]
    assert transcript("langmem").state == {"context": {"locale": "en"}}


def test_other_spellings_under_another_name(agent):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    call = {"type": "function", "function": {"name": "find", "arguments": '{"order": 7}'}}
    spellings = [
        ("system", "Be kind"),
        {"role": "user", "content": [{"type": "text", "text": "Look"}, image]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "assistant", "content": [{"type": "tool_use", "name": "find", "input": {"order": 7}}]},
        {"role": "user", "content": [{"type": "tool_result", "content": "Shipped"}]},
        dumpd(HumanMessage("Dumped")),
        message_to_dict(AIMessage("Wrapped")),
    ]
    graphs.listing(agent.saver, "log", spellings).invoke({"log": []}, thread())
    assert lines(transcript()) == [
        *[("system", "Be kind"), ("person", "Look\n[image]"), ("agent", ""), ("agent", "")],
        *[("tool", "Shipped"), ("person", "Dumped"), ("agent", "Wrapped")],
    ]
    assert transcript().messages[2].calls == transcript().messages[3].calls == (ToolCall("find", {"order": 7}),)

    graphs.listing(agent.saver, "tags", ["user", "vip"]).invoke({"tags": []}, thread("tags"))
    assert transcript("tags") == Transcript(state={"tags": ["user", "vip"]})


def test_a_window_over_repeated_strings(agent):
    graph = graphs.listing(agent.saver, "messages", ["Noted."], reducer=lambda old, new: (old + new)[-3:])
    for text in ("yes", "yes", "no"):
        graph.invoke({"messages": [text]}, thread())
    assert [message.text for message in transcript().messages] == ["yes", "Noted.", "yes", "Noted.", "no", "Noted."]
    assert kept(transcript()) == ["Noted.", "no", "Noted."]


@pytest.mark.parametrize("snapshot_frequency", [1, 3, 100])
def test_delta_channels_are_rebuilt(agent, snapshot_frequency):
    graph = graphs.delta(agent.saver, snapshot_frequency)
    state = say(graph, "one", "two", "three")
    graph.update_state(thread(), {"messages": [RemoveMessage(state["messages"][0].id)]})
    read = transcript()
    assert lines(read) == [*TWO_TURNS, ("person", "three"), ("agent", "Re: three")]
    assert kept(read) == [message.content for message in graph.get_state(thread()).values["messages"]]
    assert all(message.at for message in read.messages)
    assert read.state == {"seen": ["one", "two", "three"]}
    graph.update_state(thread(), {"messages": Overwrite([HumanMessage("afresh")])})
    assert kept(transcript()) == ["afresh"]


def test_an_interrupt_in_a_subgraph_is_pending_until_the_person_moves_on(agent):
    say(chain(agent.saver, billing=chain(None, reply=graphs.echo, ask=graphs.ask)), "one")
    ((name, inner),) = transcript().subgraphs
    assert (name, lines(inner)) == ("billing", [("agent", "Re: one")])
    assert transcript().interrupts == inner.interrupts == ({"question": "Refund?"},)
    say(graphs.plain(agent.saver), "two")
    assert not any(part.interrupts for part in transcript().walk())


@pytest.mark.parametrize("gone", [[], ["checkpoint_blobs"], ["checkpoint_writes"]])
def test_a_thread_with_no_checkpoints_left(agent, gone):
    say(graphs.plain(agent.saver), "one", "two")
    for table in ["checkpoints", *gone]:
        agent.sql(f"DELETE FROM {table}")
    assert lines(transcript()) == TWO_TURNS
    assert {message.at for message in transcript().messages} == {None}


def test_what_a_blob_names_is_never_imported(agent, tmp_path, monkeypatch):
    (tmp_path / "blob_marker.py").write_text("def run(): pass")
    monkeypatch.syspath_prepend(tmp_path)
    naming = b"cblob_marker\nrun\n(tR."

    class Pickling(JsonPlusSerializer):
        def dumps_typed(self, value):
            return "pickle", naming

    graphs.plain(PostgresSaver(agent.connection, serde=Pickling())).invoke({"messages": ["one"]}, thread())
    assert transcript() == Transcript(unreadable=(("messages", "pickle"),))
    assert "blob_marker" not in sys.modules
    pickle.loads(naming)
    assert sys.modules.pop("blob_marker")


def test_damage_is_reported_and_the_rest_is_read(agent):
    say(chain(agent.saver, Rich, reply=lambda state: graphs.echo(state) | {"cart": [1], "context": {}}), "one", "two")
    agent.sql("UPDATE checkpoint_blobs SET blob = substr(blob, 1, 30) WHERE channel = 'messages'")
    agent.sql("UPDATE checkpoint_blobs SET type = 'msgpack+aes' WHERE channel = 'cart'")
    read = transcript()
    assert (lines(read), read.state) == (TWO_TURNS, {"context": {}})
    assert read.unreadable == (("messages", "msgpack"), ("cart", "msgpack+aes"))
    for damage in ("null", "[]", '{"channel_versions": 3, "channel_values": {"messages": 5}, "ts": {}}'):
        agent.sql(
            "UPDATE checkpoints SET checkpoint = %s, metadata = '7', parent_checkpoint_id = checkpoint_id", damage
        )
        dialogue.masked(transcript())


def test_a_snapshot_of_strings_is_rewritten_whole(agent):
    say(graphs.delta(agent.saver, snapshot_frequency=1), "one", "two", "three")
    ((blob,),) = agent.sql("SELECT blob FROM checkpoint_blobs WHERE channel = 'seen' ORDER BY version DESC LIMIT 1")
    assert blobs.decode("msgpack", blobs.rewrite("msgpack", blob, str.upper)) == ["ONE", "TWO", "THREE"]


def test_a_secret_is_masked_wherever_it_recurs():
    inner = talk(("tool", '{"cvv": "737"}'), ("agent", "Tried 4821, 737 and tulip-77"))
    read = talk(
        ("person", "My PIN is 4821, order 148210"),
        ("agent", "", ToolCall("check", {"value": 4821})),
        state={"notes": ["4821"], "password": "hunter2!x", "count": 3},
        interrupts=({"question": "Is hunter2!x right?"},),
        subgraphs=(("billing", inner),),
    )
    shown = dialogue.masked(read, known=["tulip-77", ""])
    assert shown.messages[0].text == f"My PIN is {MASK}, order 148210"
    assert shown.state == {"notes": [MASK], "password": MASK, "count": 3}
    assert not [secret for secret in ("4821,", "4821}", "737", "hunter2", "tulip") if secret in repr(shown)]


def test_any_number_of_secrets_is_masked():
    known = [f"zq{number}x" for number in range(450)]
    assert dialogue.masked(talk(("person", " ".join(known))), known).messages[0].text == " ".join([MASK] * 450)


@pytest.mark.parametrize(
    ("question", "answer", "shown"),
    [
        ("What is your PIN?", "4821", MASK),
        ("Please enter the code we sent by SMS.", "sure, it's 482 113", f"sure, it's {MASK}"),
        ("What's your password?", "sunshine", MASK),
        ("What's your password?", "It is Tr0ub4dor&3.", f"It is {MASK}."),
        ("And your passphrase?", "purple horse battery staple", MASK),
        ("Назовите кодовое слово.", "Ромашка", MASK),
        ("Какой у вас пин-код?", "вот 4821", f"вот {MASK}"),
        ("What is your order number?", "4821", None),
        ("Never share your PIN. What is your order number?", "4821", None),
        ("What is your promo code?", "4821", None),
        ("Did you reset your password?", "Yes, thanks!", None),
        ("What is your password?", "I don't remember", None),
        ("What is your password?", "Why do you need that?", None),
    ],
)
def test_a_bare_answer(question, answer, shown):
    assert dialogue.masked(talk(("agent", question), ("person", answer))).messages[1].text == (shown or answer)


def test_a_second_try_and_an_answer_through_a_tool():
    read = talk(
        *[("agent", "Your PIN?"), ("person", "4821"), ("agent", "4821 is wrong, try again."), ("person", "4822")],
        *[("agent", "", ToolCall("ask", {"question": "What is the CVV?"})), ("tool", "737")],
        *[("agent", "Which order?"), ("person", "5150")],
    )
    texts = [message.text for message in dialogue.masked(read).messages]
    assert (texts[1::2], texts[2]) == ([MASK, MASK, MASK, "5150"], f"{MASK} is wrong, try again.")


def minutes(count):
    return [NOON + timedelta(minutes=count)]


def test_the_call_nearest_to_the_write_is_the_origin():
    saving = [("person", "Hi"), ("agent", "", ToolCall("save", {"content": "Prefers  morning delivery."}))]
    both = {"old": talk(*saving), "new": talk(*saving, start=minutes(600)[0])}
    assert origins.infer("prefers morning delivery", "k", minutes(2), both) == Guess("old", 2, "tool_call")
    assert origins.infer("prefers morning delivery", "k", minutes(602), both) == Guess("new", 2, "tool_call")
    assert origins.infer("prefers morning delivery", "k", minutes(-600), both) is None

    key = "0b9f6c1e-52aa-4c0e-9d11-7a3f0c2e8b41"
    pruned = {"t": talk(("person", "Hi"), ("tool", f"created memory {key}"), start=None)}
    assert origins.infer("Since reworded", key, minutes(2), pruned) == Guess("t", 2, "tool_call")
    assert origins.infer("Since reworded", "memory", minutes(2), pruned) is None

    outer = talk(("person", "Hi"), subgraphs=(("memory", talk(*saving)),))
    assert origins.infer("prefers morning delivery", "k", minutes(2), {"t": outer}) == Guess("t", 1, "tool_call")


def test_words_then_timing_then_nothing():
    chat = talk(("person", "I have moved to Lisbon"), ("agent", "Noted"), ("person", "Bye"), ("agent", "Bye"))
    assert origins.infer("User lives in Lisbon", "k", minutes(30), {"t": chat}) == Guess("t", 1, "words")
    assert origins.infer("Owns a cat", "k", minutes(8), {"t": chat}) == Guess("t", 3, "timing")
    assert origins.infer("Owns a cat", "k", minutes(8), {"t": chat, "u": chat}) is None
    for written_at in (minutes(-5), minutes(600), []):
        assert origins.infer("User lives in Lisbon", "k", written_at, {"t": chat}) is None


def test_holds_ignores_case_and_spacing():
    read = talk(("person", "No  NUTS\nplease"), ("agent", "", ToolCall("save", {"a": ["no nuts"]})), ("agent", "No"))
    assert (origins.holds(read, "no nuts"), origins.holds(read, " ")) == ([1, 2], [])
