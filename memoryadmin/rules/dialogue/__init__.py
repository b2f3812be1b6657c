"""A conversation's rows as a transcript that a person can read."""

from memoryadmin.rules.dialogue.parts import Message, ToolCall, Transcript
from memoryadmin.rules.dialogue.reading import read
from memoryadmin.rules.dialogue.secrecy import masked

__all__ = ["Message", "ToolCall", "Transcript", "masked", "read"]
