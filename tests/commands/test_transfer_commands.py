import io
import json

import pytest
from django.core.management import call_command

from tests.support.processes import command
from tests.support.staff import configure
from tests.support.transfer import line, sqlite_store


def test_from_sqlite_to_postgresql_and_out_again(agent, tmp_path, capsys, monkeypatch):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            call_command("import_store", *map(str, arguments))
            raise SystemExit(0)
        return ended.value.code, "".join(capsys.readouterr())

    configure()
    with sqlite_store(path := tmp_path / "store.db") as store:
        store.put(("u", "facts"), "k", {"text": "Чай"}, ttl=60)
    code, said = run(path, "--dry-run", "--json")
    assert (code, json.loads(said)["new"], agent.addresses()) == (0, 1, set())
    assert run(path)[0] == 0
    assert (agent.get("u.facts", "k"), agent.row("u.facts", "k")["ttl_minutes"]) == ({"text": "Чай"}, 60)
    out = command("export-store", "--namespace", "u")
    assert (out.returncode, json.loads(out.stdout)["value"]) == (0, {"text": "Чай"})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(line("u.facts", "k", "Jam").encode())))
    code, said = run("-")
    assert (code, "Line 1: u.facts / k" in said) == (1, True)
    path.write_text(out.stdout + "{")
    code, said = run(path)
    assert (code, said.startswith("Line 2: This is not valid JSON")) == (2, True)
