"""Interface strings are marked for translation, and the catalog holds them all."""

import gettext
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import memoryadmin
from tests.support.processes import CHECKOUT, environment
from tools import catalog, extraction, translations

PO = translations.PACKAGE / translations.PO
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


def test_the_catalog_is_complete_and_compiled():
    found = catalog.problems(
        PO.read_bytes(), PO.with_suffix(".mo").read_bytes(), extraction.marked(translations.PACKAGE)
    )
    assert list(found) == [], "run: python -m tools.translations"


def test_gettext_finds_the_same_strings_and_accepts_the_catalog(tmp_path):
    package = shutil.copytree(
        translations.PACKAGE, tmp_path / "memoryadmin", ignore=shutil.ignore_patterns("ru", "__pycache__")
    )
    line = [sys.executable, CHECKOUT / "manage.py", "makemessages", "--locale", "ru", "--no-wrap"]
    result = subprocess.run(line, cwd=package, env=environment(), capture_output=True, text=True, check=True)
    assert "warning" not in result.stdout + result.stderr
    theirs = (package / translations.PO).read_text().partition("\n\n")[2].encode()
    assert catalog.messages(catalog.read(theirs)).keys() == catalog.messages(catalog.read(PO.read_bytes())).keys()
    subprocess.run(["msgfmt", "--check", "-o", tmp_path / "django.mo", PO], check=True)


BATCH = {"Save": "Сохранить", "verb::Open": "Открыть", "%(n)s day": ["%(n)s день", "%(n)s дня", "%(n)s дней"]}


@pytest.fixture
def package(tmp_path):
    (tmp_path / "view.py").write_text('gettext_lazy("Save")\npgettext("verb", "Open")\n')
    (tmp_path / "page.html").write_text(
        "{% blocktranslate count n=n %}{{ n }} day{% plural %}{{ n }} days{% endblocktranslate %}"
    )
    (tmp_path / translations.PO).parent.mkdir(parents=True)
    (tmp_path / translations.PO).touch()
    return tmp_path


def add(package, batch):
    (package / "batch.json").write_text(batch if isinstance(batch, str) else json.dumps(batch))
    return translations.main([str(package / "batch.json")], package)


def test_the_tool_prints_a_batch_and_compiles_it_once_filled_in(package, capsys):
    assert translations.main([], package) == 1
    assert json.loads(capsys.readouterr().out) == {"Save": "", "verb::Open": "", "%(n)s day": ["", "", ""]}
    assert (add(package, {"Save": "Сохранить", "verb::Open": ""}), add(package, BATCH)) == (1, 0)
    russian = gettext.translation("django", package / "locale", ["ru"])
    assert russian.pgettext("verb", "Open") == "Открыть"
    assert [russian.ngettext("%(n)s day", "%(n)s days", n) for n in (21, 3, 11)] == BATCH["%(n)s day"]


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        ({"Save": "Записать", "Load": "Загрузить"}, "not in the source: Load"),
        ({"%(n)s day": "%(n)s дн."}, "must be like"),
        ({"%(n)s day": ["день", "%(n)s дня", "%(n)s дней"]}, "placeholders differ"),
        ({"%(n)s day": ["%(n)s день", "%(n)s дня"]}, "wrong number of forms"),
        ({"%(n)s day": ["%(n)s %"] * 3}, "not doubled"),
        ('{"Save": "а", "Save": "б"}', "translated twice"),
        ("[]", "JSON object"),
        ("{", "line 1"),
    ],
)
def test_a_faulty_batch_changes_nothing(package, capsys, batch, cause):
    add(package, BATCH)
    before = (package / translations.PO).read_bytes()
    assert (add(package, batch), (package / translations.PO).read_bytes()) == (2, before)
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"Сохранить"', '""', "untranslated: Save"),
        ('msgid "Save"', '#, fuzzy\nmsgid "Save"', "fuzzy: Save"),
        ('msgid "Save"', 'msgid "Load"', "obsolete: Load"),
        ('msgid "Save"', '#~ msgid "Load"\n#~ msgstr "Загрузить"\n\nmsgid "Save"', "obsolete: Load"),
        ("%(n)s дня", "%(m)s дня", "placeholders differ: %(n)s day"),
        ("Сохранить", "<b>Сохранить", "placeholders differ: Save"),
        ("Сохранить", "Записать", "the compiled catalog is out of date"),
    ],
)
def test_the_check_sees_each_fault(package, old, new, problem):
    add(package, BATCH)
    po = package / translations.PO
    spoilt = po.read_text().replace(old, new).encode()
    assert problem in catalog.problems(spoilt, po.with_suffix(".mo").read_bytes(), extraction.marked(package))
