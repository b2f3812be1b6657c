"""Chat models that stand in for a judge."""

import json

from langchain_core.language_models import SimpleChatModel

asked = []


class Suspicious(SimpleChatModel):
    """Finds anything about a parrot transient, among entries that make no sense."""

    _llm_type = "suspicious"

    def _call(self, messages, *args, **options):
        asked.append(messages[-1].content)
        parrots = [one["n"] for one in json.loads(messages[-1].content) if "parrot" in one["fact"]]
        nonsense = [{"rule": "duplicate", "facts": [0, 99]}, {"rule": "secret", "facts": [0]}, "x", {"rule": []}]
        return f"```json\n{json.dumps([*({'rule': 'transient', 'facts': [n]} for n in parrots), *nonsense])}\n```"


class Silent(Suspicious):
    def _call(self, messages, *args, **options):
        raise TimeoutError(messages[-1].content)
