"""The demo agent's embedder: the local model if it could be had when the sample data was written, else word hashing."""

import math
import re
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from memoryadmin import environment
from memoryadmin.errors import SetupError

if TYPE_CHECKING:
    from memoryadmin.local_model import LocalEmbeddings

DIMENSIONS = 64
HASHING = f"{__name__}:embed"


def choose(report: Callable[[str], None]) -> int:
    """Settle the embedder for sample data that is about to be written, and return its dimensions.

    MEMORYADMIN_EMBEDDINGS may insist on a local model. Any other value of it means hashing.
    """
    from memoryadmin import local_model

    asked = environment.variable(environment.EMBEDDINGS)
    model, dimensions = _local_name(asked) if asked else local_model.DEFAULT, DIMENSIONS
    if model:
        report(f"Looking for the embedding model {model}…")
        try:
            dimensions = _model(model).dimensions
        except SetupError as problem:
            if asked:
                raise
            report(str(problem))
            model = ""
    _record().write_text(f"{model}\n", encoding="utf-8")
    return dimensions


def remembered() -> str:
    """The model that made the stored vectors, or "" for hashing."""
    try:
        return _record().read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return ""


def as_stored(texts: list[str]) -> list[list[float]]:
    """Vectors that match the stored ones. A model that has gone is an error, since hashing would match nothing."""
    return _model(model).embed_documents(texts) if (model := remembered()) else embed(texts)


def describe() -> str:
    """What to say on start-up. It loads no model."""
    model, asked = remembered(), environment.variable(environment.EMBEDDINGS)
    afresh = f"start a new demo, with {environment.HOME} set to an empty folder"
    if model:
        said = f"The demo's embeddings come from the local model {model}."
    else:
        said = (
            "The demo's embeddings are hashed words, which compare spelling and not meaning. "
            f"For a real model, install the extra `local` and {afresh}."
        )
    if asked and (_local_name(asked) or asked) != (model or HASHING):
        said += f" {environment.EMBEDDINGS} is ignored, because the stored vectors were not made with it."
    return said


def embed(texts: list[str]) -> list[list[float]]:
    """One unit vector for each text, the same in every process. It hashes words and their trigrams."""
    return [_vector(text) for text in texts]


def _record() -> Path:
    return environment.home() / "demo-model"


def _local_name(setting: str) -> str:
    """The model in `local` or `local:NAME_OR_FOLDER`, else "". A folder is made absolute, for starts from elsewhere."""
    kind, _colon, name = setting.partition(":")
    if kind != "local":
        return ""
    from memoryadmin import local_model

    folder = Path(name).expanduser()
    return str(folder.absolute()) if name and folder.is_dir() else name or local_model.DEFAULT


@cache
def _model(name: str) -> "LocalEmbeddings":
    # Imported late: LangChain is slow to load, and hashing does not need it.
    from memoryadmin.local_model import LocalEmbeddings

    return LocalEmbeddings(name)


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
