"""Two facts about one person that cannot both hold now."""

from memoryadmin.rules.detectors.contradictions.pairing import explain, find

__all__ = ["explain", "find"]
