"""The same fact, saved again in the same or nearly the same words."""

from memoryadmin.rules.detectors.duplicates.pairing import explain, find

__all__ = ["explain", "find"]
