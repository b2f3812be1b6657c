import math
import subprocess
import sys

import pytest

from memoryadmin.demo.embedder import embed


@pytest.mark.parametrize("text", ["", " ?! ", "a", "Пьёт чай без сахара", "\ud800", "coffee " * 1000])
def test_every_text_gets_a_unit_vector(text):
    [vector] = embed([text])
    assert len(vector) == 64
    assert math.hypot(*vector) == pytest.approx(1)


@pytest.mark.parametrize(
    "texts",
    [
        ["hazelnut allergy", "Is allergic to hazelnuts", "Collects orders on Fridays"],
        ["зеленый чай", "Дарит маме набор зелёного чая", "Посылку можно оставить у консьержа"],
    ],
)
def test_shared_word_forms_are_nearer(texts):
    query, near, far = embed(texts)
    assert math.dist(query, near) < math.dist(query, far)


def test_another_process_gets_the_same_vector_without_loading_langgraph():
    script = (
        "import sys; from memoryadmin.demo.embedder import embed; print(embed(['чай']), 'langgraph' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == f"{embed(['чай'])} False"
