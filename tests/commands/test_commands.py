import json

from django.contrib.auth import authenticate
from django.core.management import call_command

from tests.support.processes import command
from tests.support.staff import LAYOUTS, configure


def test_erase_asks_for_the_id_and_reports_honestly(agent):
    agent.put("u.profile", "p", {"email": "ann@example.com"})
    configure()
    assert [command("erase", *arguments).returncode for arguments in (["u"], ["", "--yes"])] == [2, 2]
    unknown = command("erase", "ann@example.com", "--yes")
    assert (unknown.returncode, "nothing found" in unknown.stdout, "Did you mean u?" in unknown.stdout) == (
        1,
        True,
        True,
    )
    assert agent.addresses()
    done = command("erase", "u", "--json", stdin="u\n")
    assert (done.returncode, json.loads(done.stdout)["people"][0]["outcome"], agent.addresses()) == (0, "erased", set())


def test_sweep(agent):
    agent.put("u.notes", "k", "x")
    agent.expire()
    assert json.loads(command("sweep", "--dry-run", "--json").stdout)["expired"] == 1
    expected = {"dry_run": False, "expired": 1, "deleted": 1, "left": 0, "expired_facts": 0, "policies": []}
    assert json.loads(command("sweep", "--json").stdout) == expected
    assert not agent.addresses()


def test_adduser(agent):
    def add(name, password):
        return command("adduser", name, "--role", "support", "auditor", "--password-stdin", stdin=password + "\n")

    assert add("sam", "right horse battery").returncode == 0
    assert authenticate(username="sam", password="right horse battery").roles == ["support", "auditor"]
    assert "already" in add("SAM", "right horse battery").stderr
    assert "too short" in add("kim", "abc").stderr


def test_configure_reads_a_windows_file_and_keeps_the_old_one_on_error(agent, tmp_path):
    file = tmp_path / "layouts.toml"
    file.write_bytes((LAYOUTS + '[people]\nname_fields = ["имя"]').replace("\n", "\r\n").encode("utf-16"))
    assert command("configure", file).returncode == 0
    failed = command("configure", "-", stdin='[people]\ndirectory = {name = "nowhere"}')
    assert (failed.returncode, "nowhere" in failed.stderr) == (2, True)
    assert "имя" in command("configure", "--show").stdout


def test_a_broken_audit_log_exits_1_and_other_keys_exit_2(agent, tmp_path):
    configure()
    assert "other keys" in command("verify-audit", home=tmp_path).stderr
    agent.sql("SET session_replication_role = replica; UPDATE memoryadmin.memoryadmin_auditentry SET account = 'x'")
    assert command("verify-audit").returncode == 1


def test_the_demo_refuses_somebody_elses_database(agent):
    assert command("demo", "--port", "0").returncode == 2
    assert not agent.addresses()


def test_migrations_match_the_models(agent):
    call_command("makemigrations", "memoryadmin", check=True, dry_run=True, verbosity=0)


def test_help_takes_a_commands_name_as_it_is_typed():
    assert "--namespace" in command("help", "export-store").stdout
