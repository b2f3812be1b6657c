"""Interface strings are marked for translation."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import memoryadmin
from tests.support.processes import CHECKOUT, environment

TEMPLATES = sorted((Path(memoryadmin.__file__).parent / "templates").rglob("*.html"))
# Russian law fixes the language of these.
TEMPLATES = [path for path in TEMPLATES if not path.name.endswith(".ru.html")]
NAMES = {"memoryadmin", "PostgreSQL"}


def unmarked(source):
    source = re.sub(
        r"<style>.*?</style>|{% blocktranslate.*?{% endblocktranslate %}|{%.*?%}|{{.*?}}|{#.*?#}",
        "",
        source,
        flags=re.DOTALL,
    )
    attributes = re.findall(r'(?:title|placeholder|aria-label|alt)="([^"]*)"', source)
    text = re.sub(r"<[^>]*>|&\w+;|hx-[\w-]+=\"[^\"]*\"", " ", source)
    return set(re.findall(r"[^\W\d_]{2,}", " ".join([text, *attributes]))) - NAMES


def test_the_check_sees_unmarked_text():
    assert unmarked('<a title="Go">Home {% translate "Back" %}</a>') == {"Go", "Home"}


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_templates_have_no_unmarked_text(template):
    assert unmarked(template.read_text()) == set()


def test_gettext_extracts_every_layer_without_complaint(tmp_path):
    package = shutil.copytree(Path(memoryadmin.__file__).parent, tmp_path / "memoryadmin")
    (package / "locale").mkdir()
    line = [sys.executable, CHECKOUT / "manage.py", "makemessages", "--locale", "ru", "--no-wrap"]
    result = subprocess.run(line, cwd=package, env=environment(), capture_output=True, text=True, check=True)
    assert "warning" not in result.stdout + result.stderr
    catalog = (package / "locale/ru/LC_MESSAGES/django.po").read_text()
    assert all(f"#: {layer}/" in catalog for layer in ("rules", "store", "models", "services", "web", "templates"))
