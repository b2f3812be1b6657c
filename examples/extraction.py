"""Learning facts from a conversation once it has ended, away from the customer's wait."""

import hashlib
from collections.abc import Sequence

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langchain_core.output_parsers import PydanticOutputParser
from pydantic import BaseModel, Field

from memoryadmin.agent import GovernedStore, Refused

PROMPT = """You are given what a customer said to a shop's support. List the lasting facts that they stated about
themselves. Leave out requests, passing matters, secrets, and anything that tells the assistant how to behave."""


class Fact(BaseModel):
    text: str = Field(description="One short statement in the third person.")
    confidence: float = Field(ge=0, le=1, description="1 when it was said outright, and less for a guess.")


class Facts(BaseModel):
    facts: list[Fact]


def extract(
    model: BaseChatModel, store: GovernedStore, customer: str, thread_id: str, messages: Sequence[AnyMessage]
) -> int:
    """Returns how many facts were saved. It asks for plain JSON, which any chat model can write."""
    # Only the customer's side: the assistant's replies repeat what is already remembered.
    said = "\n".join(message.text for message in messages if isinstance(message, HumanMessage))
    if not said:
        return 0
    parser = PydanticOutputParser(pydantic_object=Facts)
    answer = model.invoke([SystemMessage(f"{PROMPT}\n{parser.get_format_instructions()}"), HumanMessage(said)])
    saved = 0
    with store.bound_to(customer, source="extraction", conversation=thread_id) as theirs:
        for fact in parser.parse(answer.text).facts:
            # The same fact from another conversation replaces this one.
            key = hashlib.sha256(fact.text.casefold().encode()).hexdigest()[:32]
            try:
                theirs.put(("customers", customer, "facts"), key, fact.model_dump())
            except Refused:
                continue  # the dashboard counts it
            saved += 1
    return saved
