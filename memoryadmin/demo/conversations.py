"""The scripts of the conversations: who says what, and what the agent looks up or remembers."""

from datetime import datetime, timedelta
from typing import Any

from memoryadmin.demo import phrases
from memoryadmin.demo.shop import LANGUAGES, TURN_LENGTH, Conversation, Customer, Memory, Shop, ToolUse, Turn

ON_THE_SITE = 180
IN_THE_APP = 30
IN_THE_WIDGET = 22
SUMMARISED = 8
SHARED = ("en", "ru", "en")
# A turn's checkpoints are a second apart, and its tool runs between the third and the fourth. A summary adds one.
TOOL_DELAY = timedelta(seconds=3.5)


def add_all(shop: Shop) -> None:
    for channel, count in (("chat", ON_THE_SITE), ("app", IN_THE_APP), ("widget", IN_THE_WIDGET)):
        for customer in shop.random.choices(shop.customers, [each.activity for each in shop.customers], k=count):
            _add_ordinary(shop, customer, channel)
    for customer in shop.random.sample(shop.customers, SUMMARISED):
        _add_summarised(shop, customer)
    for language in SHARED:
        _add_shared(shop, *shop.random.sample(shop.speakers(language), 2))
    for language in LANGUAGES:
        for line in phrases.bank(language, "mess")["overheard"]:
            customer = shop.random.choice(shop.speakers(language))
            conversation = begin(shop, customer, "chat", _start(shop, customer.joined))
            _ask(shop, conversation, customer, 1)
            add_turn(shop, conversation, customer, phrases.fill(shop, customer, line))


def begin(shop: Shop, customer: Customer, channel: str, started: datetime) -> Conversation:
    """The site records its user, the app only puts them in the id, and the widget leaves no trace of them."""
    serial = shop.new_key()[:8]
    thread = f"app:{customer.id}:{serial}" if channel == "app" else f"{channel}_{serial}"
    conversation = Conversation(thread, started, records_user=channel == "chat")
    shop.conversations.append(conversation)
    return conversation


def add_turn(shop: Shop, conversation: Conversation, customer: Customer, line: dict[str, Any]) -> None:
    tool = None
    if "remember" in line:
        moment = conversation.started + len(conversation.turns) * TURN_LENGTH + TOOL_DELAY
        if "summary" in line:
            moment += timedelta(seconds=1)
        source = conversation.id if line.get("cited") or shop.chance(0.7) else f"chat-{moment:%Y-%m-%d}"
        value = {"text": line["remember"], "source": source, "recorded_at": moment.isoformat(timespec="seconds")}
        memory = Memory(customer.namespace("facts"), shop.new_key(), value, moment, moment)
        tool = ToolUse("save_memory", {"text": line["remember"]}, f"Saved as {memory.key}", memory)
    elif "tool" in line:
        tool = ToolUse(**line["tool"])
    conversation.turns.append(Turn(customer.id, line["says"], line["reply"], tool, line.get("summary")))


def _start(shop: Shop, earliest: datetime) -> datetime:
    # Early enough for the last turn to be over by now.
    return min(shop.moment_after(earliest), shop.now - timedelta(minutes=20))


def _ask(shop: Shop, conversation: Conversation, customer: Customer, count: int) -> list[dict[str, Any]]:
    questions = phrases.pick(shop, customer, phrases.bank(customer.language, "dialogue")["questions"], count)
    for question in questions:
        add_turn(shop, conversation, customer, question)
        if "follow_up" in question and shop.chance(0.6):
            add_turn(shop, conversation, customer, question["follow_up"])
    return questions


def _say(shop: Shop, conversation: Conversation, customer: Customer, part: str, **extra: str) -> None:
    for line in phrases.pick(shop, customer, phrases.bank(customer.language, "dialogue")[part], 1):
        add_turn(shop, conversation, customer, line | extra)


def _add_ordinary(shop: Shop, customer: Customer, channel: str) -> None:
    conversation = begin(shop, customer, channel, _start(shop, customer.joined))
    _ask(shop, conversation, customer, 1)
    if shop.chance(0.45):
        _say(shop, conversation, customer, "asides")
    if shop.chance(0.3):
        _say(shop, conversation, customer, "goodbyes")


def _add_summarised(shop: Shop, customer: Customer) -> None:
    conversation = begin(shop, customer, "chat", _start(shop, customer.joined))
    summary = " ".join(question["gist"] for question in _ask(shop, conversation, customer, 3))
    _say(shop, conversation, customer, "asides", summary=summary)
    _say(shop, conversation, customer, "goodbyes")


def _add_shared(shop: Shop, first: Customer, second: Customer) -> None:
    """Two customers at one browser, which kept the conversation's id when the second signed in."""
    conversation = begin(shop, first, "chat", _start(shop, max(first.joined, second.joined)))
    _ask(shop, conversation, first, 1)
    _say(shop, conversation, second, "handovers")
    _ask(shop, conversation, second, 1)
