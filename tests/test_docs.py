"""The manual agrees with the code."""

import re

from django.core import management

from memoryadmin import cli, environment
from memoryadmin.rules import config
from tests.support.processes import CHECKOUT

DOCS = CHECKOUT / "docs"


def test_every_command_and_flag_is_documented():
    rows = (DOCS / "commands.md").read_text().splitlines()
    ours = {name.replace("_", "-") for name, app in management.get_commands().items() if app == "memoryadmin"}
    assert ours == set(cli.COMMANDS)
    for name in ours - {"migrate"}:
        parser = management.load_command_class("memoryadmin", name.replace("-", "_")).create_parser("memoryadmin", name)
        documented = " ".join(row for row in rows if row.startswith(f"| `{name}"))
        assert documented, name
        assert [flag for flag in re.findall(r"--[\w-]+", parser.format_usage()) if flag not in documented] == [], name


def test_the_example_configuration_is_valid_and_shows_every_key():
    text = (DOCS / "configuration.md").read_text()
    example = re.search(r"```toml(.*?)```", text, re.DOTALL).group(1)
    assert config.from_toml(example).layouts
    keys = {
        key for section in config.Config.model_json_schema()["$defs"].values() for key in section.get("properties", ())
    }
    assert [key for key in keys if not re.search(rf"\b{key}\b", example)] == []
    assert [
        name for name in vars(environment).values() if str(name).startswith("MEMORYADMIN_") and name not in text
    ] == []


def test_links_lead_somewhere():
    for page in [CHECKOUT / "README.md", *DOCS.glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
