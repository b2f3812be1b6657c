import json
import math
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from langgraph.store.memory import InMemoryStore

from memoryadmin import local_model
from memoryadmin.errors import SetupError
from memoryadmin.local_model import LocalEmbeddings
from tests.support.local_model import small_model

FACTS = ["Is allergic to hazelnuts", "Has a beagle", "Collects orders on Fridays"]


@pytest.fixture(scope="module")
def model():
    return LocalEmbeddings(small_model())


@pytest.fixture
def folder(model, tmp_path):
    """A copy of the model to which a test can add files."""
    for path in local_model._folder(model.model).iterdir():
        (tmp_path / path.name).symlink_to(path)
    return tmp_path


def give_steps(folder, pooling, *more):
    steps = [("Transformer", ""), ("Pooling", "1_Pooling"), *((name, name) for name in more)]
    modules = [{"type": f"sentence_transformers.models.{name}", "path": path} for name, path in steps]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))


def without(monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)


def same(vector):
    return pytest.approx(vector, abs=1e-5)


def test_an_agent_finds_by_meaning_with_no_word_in_common(model):
    store = InMemoryStore(index={"dims": model.dimensions, "embed": model, "fields": ["text"]})
    for fact in FACTS:
        store.put(("facts",), fact, {"text": fact})
    queries = ["nut intolerance", "dog owner", "pickup day"]
    assert [store.search(("facts",), query=query)[0].key for query in queries] == FACTS


@pytest.mark.parametrize("text", ["", " ", "Пьёт чай", "\ud800", "a\0b", "tea " * 10**6], ids=range(6))
def test_every_text_gets_a_unit_vector(model, text):
    vector = model.embed_query(text)
    assert (len(vector), math.hypot(*vector)) == (384, pytest.approx(1))


def test_a_vector_does_not_depend_on_its_batch(model):
    texts = [f"{FACTS[number % 3]} {'again ' * (number % 13)}" for number in range(50)]
    for text, vector in zip(texts, model.embed_documents(texts), strict=True):
        assert vector == same(model.embed_query(text))


def test_threads_share_one_lazy_load(model, monkeypatch):
    loads, load = [], local_model._load
    monkeypatch.setattr(local_model, "_load", lambda name: loads.append(name) or load(name))
    fresh = LocalEmbeddings(model.model)
    assert (fresh.embed_documents([]), loads) == ([], [])
    with ThreadPoolExecutor(3) as pool:
        vectors = list(pool.map(fresh.embed_query, FACTS))
    assert len(loads) == 1
    assert vectors == [same(fresh.embed_query(fact)) for fact in FACTS]


@pytest.mark.parametrize("pooling", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_a_model_may_pool_by_its_first_token(model, folder, pooling):
    give_steps(folder, pooling, "Normalize")
    vector = LocalEmbeddings(str(folder)).embed_query("tea")
    assert math.hypot(*vector) == pytest.approx(1)
    assert math.dist(vector, model.embed_query("tea")) > 0.1


def test_a_model_may_leave_its_vectors_long(model, folder):
    give_steps(folder, {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False})
    vector = LocalEmbeddings(str(folder)).embed_query("tea")
    assert (length := math.hypot(*vector)) > 2
    assert [number / length for number in vector] == same(model.embed_query("tea"))


def test_a_model_may_have_prompts_and_a_length_of_its_own(model, folder):
    (folder / "config_sentence_transformers.json").write_text('{"prompts": {"query": "find ", "passage": "fact "}}')
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 5}')
    own = LocalEmbeddings(str(folder))
    assert own.embed_query("green tea with lemon") == same(model.embed_query("find green tea"))
    assert own.embed_documents(["tea"]) == [same(model.embed_query("fact tea"))]


@pytest.mark.parametrize("steps", [[{"pooling_mode": "mean"}, "Dense"], [{"pooling_mode_max_tokens": True}]])
def test_unknown_steps_are_never_skipped(folder, monkeypatch, steps):
    give_steps(folder, *steps)
    without(monkeypatch, "sentence_transformers")
    with pytest.raises(SetupError, match="needs sentence-transformers"):
        LocalEmbeddings(str(folder)).embed_query("tea")


def test_a_model_without_an_export_goes_to_sentence_transformers(tmp_path, monkeypatch):
    """A stand-in, because PyTorch is too heavy to install for the tests."""

    def load(path, **options):
        assert (path, options["local_files_only"], options["trust_remote_code"]) == (str(tmp_path), True, False)
        return SimpleNamespace(encode=lambda texts, **_: SimpleNamespace(tolist=lambda: [[len(t)] for t in texts]))

    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=load, __spec__=True))
    assert LocalEmbeddings(str(tmp_path)).embed_documents(["coffee", "tea"]) == [[6], [3]]


def test_a_missing_extra_says_what_to_install(monkeypatch):
    without(monkeypatch, "tokenizers")
    with pytest.raises(SetupError, match="extra `local`"):
        LocalEmbeddings().embed_query("tea")


def test_a_wrong_name_or_folder_says_so(tmp_path):
    causes = {
        "a/b": "cannot be downloaded",
        "": "no folder",
        tmp_path / "gone": "no folder",
        tmp_path: "holds no model",
    }
    for name, cause in causes.items():
        with pytest.raises(SetupError, match=cause):
            LocalEmbeddings(str(name)).embed_query("tea")


def test_a_damaged_model_says_so_and_works_once_mended(folder):
    weights = folder / "onnx"
    sound = weights.rename(folder / "sound")
    weights.mkdir()
    (weights / "model.onnx").write_text("cut short")
    own = LocalEmbeddings(str(folder))
    with pytest.raises(SetupError, match="cannot be loaded"):
        own.embed_query("tea")
    (weights / "model.onnx").unlink()
    (weights / "model.onnx").symlink_to(sound / "model.onnx")
    assert own.dimensions == 384


def test_a_silent_hub_delays_only_a_new_model_and_django_stays_out(model):
    script = f"""
import sys
from memoryadmin import local_model
local_model.HUB_TIMEOUT_SECONDS = 0.5
print(local_model.LocalEmbeddings({model.model!r}).dimensions, "django" in sys.modules)
local_model.LocalEmbeddings().dimensions
"""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub = {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}", "no_proxy": "*"}
        done = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | hub, capture_output=True, text=True, timeout=60
        )
    assert done.stdout == "384 False\n"
    assert "cannot be downloaded from Hugging Face (ReadTimeout" in done.stderr.splitlines()[-1]
