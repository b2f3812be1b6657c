"""An embedding model that runs on this machine. Django is not imported, so an agent can use the very same embedder.

A model's ONNX export runs on ONNX Runtime, which is far lighter than PyTorch. Any other needs sentence-transformers.
"""

import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings

from memoryadmin.errors import SetupError

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
INSTALL = (
    "Install memoryadmin's extra `local` (in a checkout: .venv/bin/python -m pip install -r requirements-local.txt)"
)

BATCH_SIZE = 32
MAX_TOKENS = 512
# Far more than any token is long. Cutting here spares the tokenizer megabytes that it would drop anyway.
CHARACTERS_PER_TOKEN = 64
HUB_TIMEOUT_SECONDS = 10

ONNX_FILE = "onnx/model.onnx"
# Pickled weights can run code, so they are never downloaded.
WEIGHTS = {"onnx": [f"{ONNX_FILE}*"], "torch": ["*.safetensors"]}
SETTINGS_AND_VOCABULARY = ["*.json", "*.model", "vocab.txt", "merges.txt"]
POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}

# Takes texts and the prompt that goes before each.
Encoder = Callable[[list[str], str], list[list[float]]]


@dataclass(frozen=True)
class Recipe:
    """How a model's authors turn a text into one vector, read from its sentence-transformers files."""

    # "mean" or "cls". None if the model has steps that only sentence-transformers knows.
    pooling: str | None
    normalise: bool
    lower_case: bool
    max_tokens: int
    query_prompt: str
    document_prompt: str


class LocalEmbeddings(Embeddings):
    """`model` is a name on Hugging Face or a folder. It is downloaded once and loaded on first use."""

    def __init__(self, model: str = DEFAULT) -> None:
        self.model = model
        self._lock = threading.Lock()
        self._loaded: tuple[Recipe, Encoder] | None = None

    @property
    def dimensions(self) -> int:
        """For the `dims` of a LangGraph store's index. It loads the model."""
        return len(self.embed_query("size"))

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._embed(texts, self._load()[0].document_prompt) if texts else []

    def embed_query(self, text: str) -> list[float]:
        return self._embed([text], self._load()[0].query_prompt)[0]

    def _embed(self, texts: list[str], prompt: str) -> list[list[float]]:
        recipe, encode = self._load()
        # A batch is padded to its longest text, so texts of like length go together.
        distinct = sorted(dict.fromkeys(texts), key=len)
        vectors: dict[str, list[float]] = {}
        for start in range(0, len(distinct), BATCH_SIZE):
            batch = distinct[start : start + BATCH_SIZE]
            # A batch takes every core anyway, and sentence-transformers changes its tokenizer on each call.
            with self._lock:
                vectors |= zip(batch, encode([_readable(text, recipe) for text in batch], prompt), strict=True)
        return [list(vectors[text]) for text in texts]

    def _load(self) -> tuple[Recipe, Encoder]:
        with self._lock:
            if self._loaded is None:
                self._loaded = _load(self.model)
            return self._loaded


def _readable(text: str, recipe: Recipe) -> str:
    # JSON can hold half a surrogate pair, which tokenizers refuse.
    return text.strip()[: recipe.max_tokens * CHARACTERS_PER_TOKEN].encode(errors="replace").decode()


def _load(model: str) -> tuple[Recipe, Encoder]:
    if not (_has("huggingface_hub", "tokenizers") and (_has("onnxruntime") or _has("sentence_transformers"))):
        raise SetupError(f"The local embedding model needs more packages. {INSTALL}.")
    try:
        folder = _folder(model)
        recipe = _recipe(folder)
        if _suits_onnx(folder):
            return recipe, _onnx(folder, recipe)
        _require_torch(model)
        return recipe, _torch(folder)
    except SetupError:
        raise
    except Exception as error:  # each runtime has errors of its own, and tokenizers raises a bare Exception
        raise SetupError(
            f"The model {model} cannot be loaded ({_brief(error)}). "
            "Name a sentence embedding model, or delete its files and get them again."
        ) from error


def _has(*packages: str) -> bool:
    return all(find_spec(package) for package in packages)


def _require_torch(model: str) -> None:
    if not _has("sentence_transformers"):
        raise SetupError(f"The model {model} needs sentence-transformers, having no usable ONNX export. {INSTALL}.")


def _suits_onnx(folder: Path) -> bool:
    return _has("onnxruntime") and (folder / ONNX_FILE).is_file() and _recipe(folder).pooling is not None


def _folder(model: str) -> Path:
    folder = Path(model).expanduser()
    if model and folder.is_dir():
        if not (folder / "config.json").is_file() and not (folder / "modules.json").is_file():
            raise SetupError(f"The folder {model} holds no model. Name the one with config.json in it.")
        return folder
    if not model or folder.is_absolute() or model.startswith("."):
        raise SetupError(f"There is no folder '{model}'. Name a model's folder, or a model on Hugging Face.")
    return _cached(model) or _download(model)


def _cached(model: str) -> Path | None:
    """A model that is here is never updated: new weights would not match the stored vectors."""
    for runtime in ("onnx", "torch") if _has("sentence_transformers") else ("onnx",):
        try:
            folder = _snapshot(model, WEIGHTS[runtime], offline=True)
        except OSError:  # absent, or its download was interrupted
            continue
        if _suits_onnx(folder) if runtime == "onnx" else any(folder.glob("*.safetensors")):
            return folder
    return None


def _download(model: str) -> Path:
    from huggingface_hub import model_info

    try:
        # Asked first because it has a time limit, whereas a download retries for minutes.
        files = {file.rfilename for file in model_info(model, timeout=HUB_TIMEOUT_SECONDS).siblings or ()}
        if ONNX_FILE in files and _has("onnxruntime") and _recipe(_snapshot(model, [])).pooling:
            return _snapshot(model, WEIGHTS["onnx"])
        _require_torch(model)
        if not any(name.endswith(".safetensors") for name in files):
            raise SetupError(f"The model {model} has no safetensors weights and no usable ONNX export. Name another.")
        return _snapshot(model, WEIGHTS["torch"])
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"The model {model} cannot be downloaded from Hugging Face ({_brief(error)}). "
            "Check its name and the network, or name a folder that holds a copy."
        ) from error


def _snapshot(model: str, weights: list[str], *, offline: bool = False) -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, allow_patterns=SETTINGS_AND_VOCABULARY + weights, local_files_only=offline))


def _recipe(folder: Path) -> Recipe:
    """A plain export has none of these files. It gets what most models use: the mean, at unit length."""
    steps = {step["type"].rpartition(".")[2]: step["path"] for step in _json(folder / "modules.json")}
    pooling = _pooling(_json(folder / steps["Pooling"] / "config.json")) if "Pooling" in steps else "mean"
    own = _json(folder / "sentence_bert_config.json")
    limit = min(
        _json(folder / "tokenizer_config.json").get("model_max_length", MAX_TOKENS),
        _json(folder / "config.json").get("max_position_embeddings", MAX_TOKENS),
    )
    general = _json(folder / "config_sentence_transformers.json")
    prompts = general.get("prompts") or {}
    usual = prompts.get(general.get("default_prompt_name")) or ""
    return Recipe(
        pooling=pooling if steps.keys() <= {"Transformer", "Pooling", "Normalize"} else None,
        normalise="Normalize" in steps or not steps,
        lower_case=bool(own.get("do_lower_case")),
        max_tokens=int(own.get("max_seq_length") or limit),
        query_prompt=prompts.get("query") or usual,
        document_prompt=prompts.get("document") or prompts.get("passage") or usual,
    )


def _pooling(settings: dict[str, Any]) -> str | None:
    # Older files have a flag for each mode, and newer ones name it.
    flagged = [POOLING_FLAGS.get(name) for name, on in settings.items() if name.startswith("pooling_mode_") and on]
    mode = settings.get("pooling_mode") or (flagged[0] if len(flagged) == 1 else None)
    return mode if mode in POOLING_FLAGS.values() and settings.get("include_prompt", True) else None


def _json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def _onnx(folder: Path, recipe: Recipe) -> Encoder:
    # ONNX Runtime reports its use to its maker unless it is told not to before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(recipe.max_tokens)
    # Some files pad every text to a fixed length.
    tokenizer.enable_padding(pad_id=_json(folder / "config.json").get("pad_token_id") or 0)
    options = onnxruntime.SessionOptions()
    # Threads that spin while they wait would take the cores from the web server and the database.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(folder / ONNX_FILE), options, providers=["CPUExecutionProvider"])
    wanted, output = [each.name for each in session.get_inputs()], session.get_outputs()[0].name

    def encode(texts: list[str], prompt: str) -> list[list[float]]:
        encoded = tokenizer.encode_batch([(prompt + t).lower() if recipe.lower_case else prompt + t for t in texts])
        inputs = {
            "input_ids": numpy.array([each.ids for each in encoded], dtype=numpy.int64),
            "attention_mask": numpy.array([each.attention_mask for each in encoded], dtype=numpy.int64),
            "token_type_ids": numpy.array([each.type_ids for each in encoded], dtype=numpy.int64),
        }
        [tokens] = session.run([output], {name: inputs[name] for name in wanted})
        mask = inputs["attention_mask"][:, :, None]
        vectors = tokens[:, 0] if recipe.pooling == "cls" else (tokens * mask).sum(axis=1) / mask.sum(axis=1)
        if recipe.normalise:
            vectors = vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True)
        return list(vectors.tolist())

    # An export of some other kind of model shows only when it runs.
    encode(["check"], "")
    return encode


def _torch(folder: Path) -> Encoder:
    from sentence_transformers import SentenceTransformer

    # The CPU, so that the web server and the worker do not each claim a GPU that the agents need.
    model = SentenceTransformer(str(folder), device="cpu", local_files_only=True, trust_remote_code=False)
    return lambda texts, prompt: list(model.encode(texts, prompt=prompt, show_progress_bar=False).tolist())


def _brief(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line[:200]}"
