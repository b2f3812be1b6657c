"""The demo agent's embedder. It hashes words and their trigrams, so it measures shared spelling, not meaning."""

import math
import re
import zlib
from collections.abc import Iterator

DIMENSIONS = 64


def embed(texts: list[str]) -> list[list[float]]:
    """One unit vector for each text, the same in every process."""
    return [_vector(text) for text in texts]


def _vector(text: str) -> list[float]:
    vector = [0.0] * DIMENSIONS
    for feature in _features(text):
        sign, position = divmod(zlib.crc32(feature.encode()), DIMENSIONS)
        # With signs, collisions cancel out on average instead of making all long texts look alike.
        vector[position] += 1.0 if sign % 2 else -1.0
    if not any(vector):
        # The cosine distance to a zero vector is undefined.
        vector[0] = 1.0
    length = math.hypot(*vector)
    return [component / length for component in vector]


def _features(text: str) -> Iterator[str]:
    for word in re.findall(r"\w+", text.casefold().replace("ё", "е")):
        padded = f"<{word}>"
        yield padded
        yield from (padded[start : start + 3] for start in range(len(word)))
