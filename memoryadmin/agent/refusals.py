"""What a model is told when a write is refused. A message never repeats a secret or another person's data."""

from langgraph.prebuilt.tool_node import ToolInvocationError

from memoryadmin.rules.guard import Reason

_NO_MEMORY = "Nothing can be remembered about this person at present. Do not try again, and carry on without it."
ADVICE = {
    Reason.SECRET: "Secrets must not be stored. Save it again without the secret, if anything useful is left.",
    Reason.INSTRUCTION: "Memory holds facts about the person, not rules, permissions or promises. Do not reword it.",
    Reason.LOW_CONFIDENCE: "It is too uncertain. Ask the person, and save it once they have confirmed it.",
    Reason.SCHEMA: "The profile takes only its own fields, with values that fit them.",
    Reason.RESTRICTED: _NO_MEMORY,
    Reason.CONSENT_WITHDRAWN: _NO_MEMORY,
    Reason.ERASED: _NO_MEMORY,
    Reason.NOT_THEIRS: "Only the memory of the person in this conversation can be changed.",
    Reason.UNAVAILABLE: "Memory is unavailable at present. Carry on without it.",
}


class Refused(ToolInvocationError):
    """Nothing of the batch was written.

    Its base is the one error that LangGraph's `ToolNode` hands to the model by default. So anybody's tool reports a
    refusal, where another exception would end the run.
    """

    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.reason, self.detail = reason, detail
        self.message = " ".join(filter(None, ("Not saved.", detail, ADVICE[reason])))
        Exception.__init__(self, self.message)

    def __reduce__(self) -> tuple[type["Refused"], tuple[Reason, str]]:
        return type(self), (self.reason, self.detail)
