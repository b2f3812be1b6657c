"""The many ways in which agents spell a message, read into one."""

import json
from typing import NamedTuple

from memoryadmin.i18n import gettext as _
from memoryadmin.rules import blobs, values
from memoryadmin.rules.dialogue.parts import ToolCall
from memoryadmin.rules.values import Json

REMOVAL = "remove"
ROLES = {
    **dict.fromkeys(("human", "user", "customer"), "person"),
    **dict.fromkeys(("ai", "assistant", "agent", "model", "bot"), "agent"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
    "chat": "other",
    "remove": REMOVAL,
}
# How SummarizationMiddleware and LangMem begin theirs. Older versions mark them in no other way.
SUMMARY_OPENINGS = ("Here is a summary of the conversation to date:", "Summary of the conversation so far:")
CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "server_tool_use", "server_tool_call")
THOUGHT_BLOCKS = ("thinking", "redacted_thinking", "reasoning")


class Said(NamedTuple):
    role: str
    text: str
    name: str = ""
    calls: tuple[ToolCall, ...] = ()
    id: str = ""

    @property
    def wording(self) -> tuple[str, ...]:
        """What a message without an id is known by. A bare string gains its role only in the reducer."""
        return (self.text, *(call.name for call in self.calls))


def is_message(item: Json) -> bool:
    """Whether it names a speaker, so that it is a message whatever its channel is called."""
    if isinstance(item, list):
        return len(item) == 2 and isinstance(item[0], str) and item[0].lower() in ROLES
    if not isinstance(item, dict):
        return False
    fields = _unwrapped(item)
    return _speaker(fields) in ROLES and any(name in fields for name in ("content", "tool_calls", "parts", "text"))


def said(item: Json) -> Said:
    if isinstance(item, list) and is_message(item):
        item = {"role": item[0], "content": item[1]}
    if not isinstance(item, dict):
        return Said("other", _text(item))
    fields = _unwrapped(item)
    content = next((fields[name] for name in ("content", "parts", "text") if name in fields), None)
    extra = as_dict(fields.get("additional_kwargs"))
    role, calls = ROLES.get(_speaker(fields), "other"), _calls(fields, extra, content)
    text = _text(fields if content is None and role == "other" and not calls else content)
    blocks = [as_dict(block).get("type") for block in as_list(content)]
    if extra.get("lc_source") == "summarization" or (role != "agent" and text.startswith(SUMMARY_OPENINGS)):
        role = "summary"
    elif blocks and all(kind == "tool_result" for kind in blocks):
        role = "tool"
    return Said(role, text, _word(fields.get("name")), calls, _word(fields.get("id")))


def running_summary(channel: str, value: Json) -> str:
    """The text of a `summary` channel, or of LangMem's RunningSummary, which may sit in a `context`."""
    if isinstance(value, str):
        return value if channel in ("summary", "running_summary", "conversation_summary") else ""
    held = as_dict(as_dict(value).get("running_summary", value))
    return _word(held.get("summary")) if "summarized_message_ids" in held else ""


def overwriting(write: Json) -> Json:
    """What an `Overwrite` puts in place of the channel's value, or MISSING for an ordinary write."""
    fields = as_dict(write)
    if fields.get("type") == "__overwrite__":
        return fields.get("value")
    return fields.get("__overwrite__", values.MISSING)


def as_dict(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def from_json(text: Json) -> Json:
    """Arguments and results often come as JSON inside a string."""
    if not isinstance(text, str) or not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return blobs.parse("json", text.encode(errors="replace"))
    except blobs.Unreadable:
        return text


def _unwrapped(item: dict[str, Json]) -> dict[str, Json]:
    """LangChain's `dumpd` and `message_to_dict` put the fields one level down."""
    if "lc" in item and isinstance(item.get("kwargs"), dict) and as_list(item.get("id")):
        return {"type": str(item["id"][-1]), **item["kwargs"]}
    if "content" in as_dict(item.get("data")) and "content" not in item:
        return {"type": item.get("type"), **item["data"]}
    return item


def _speaker(fields: dict[str, Json]) -> str:
    named = (_word(fields.get(name)).lower().removesuffix("chunk").removesuffix("message") for name in ("role", "type"))
    return next((name for name in named if name in ROLES), "")


def _calls(fields: dict[str, Json], extra: dict[str, Json], content: Json) -> tuple[ToolCall, ...]:
    # LangChain keeps the provider's own spelling beside the parsed calls, so only the first found counts.
    spellings = (
        [*as_list(fields.get("tool_calls")), *as_list(fields.get("invalid_tool_calls"))],
        as_list(extra.get("tool_calls")),
        [call for held in (fields, extra) if (call := held.get("function_call"))],
        [block for block in as_list(content) if as_dict(block).get("type") in CALL_BLOCKS],
    )
    return tuple(_call(as_dict(call)) for call in next(filter(None, spellings), []))


def _call(call: dict[str, Json]) -> ToolCall:
    call = as_dict(call.get("function")) or call
    arguments: Json = next((call[name] for name in ("args", "arguments", "input") if name in call), {})
    return ToolCall(_word(call.get("name")), from_json(arguments))


def _text(content: Json) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_block, content)))
    return _block(content)


def _block(block: Json) -> str:
    if block is None or isinstance(block, str):
        return _printable(block or "")
    fields = as_dict(block)
    kind = _word(fields.get("type"))
    if kind in CALL_BLOCKS or kind in THOUGHT_BLOCKS:
        return ""
    if kind == "tool_result":
        return _text(fields.get("content"))
    if isinstance(fields.get("text"), str) and (kind or len(fields) == 1):
        return _printable(fields["text"])
    if "image" in kind:
        return _("[image]")
    if "audio" in kind:
        return _("[audio]")
    if kind in ("file", "input_file", "document", "media", "video") or "base64" in fields or "inline_data" in fields:
        return _("[file]")
    return _printable(json.dumps(block, ensure_ascii=False, default=str))


def _word(value: Json) -> str:
    return _printable(str(value)) if isinstance(value, str | int) else ""


def _printable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no page could encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()
