import json
import shutil

import pytest
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.test import Client

from memoryadmin import environment
from memoryadmin.errors import NotAllowed, SetupError
from memoryadmin.models import Action, AuditEntry
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, handles, keyring, keys, receipts, second_factors, tokens
from tests.support.commands import run
from tests.support.sign_in import code, gets_in, set_up_factor, with_password
from tests.support.staff import ADMIN, configure, erase_now


@pytest.fixture
def folder(agent, tmp_path):
    """A copy of the keys, to rotate and lose, without those that earlier tests had made on first use."""
    copy = shutil.copytree(
        environment.keys_folder(), tmp_path / "home" / "keys", ignore=lambda _, names: set(names) - set(keyring.OWN)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(environment.HOME, str(copy.parent))
        yield copy
    keys.reload()


def test_everything_made_before_a_rotation_stays_valid(agent, folder, tmp_path, sign_in):
    agent.put("ursula.facts", "k", "x")
    agent.put("victor.facts", "k", "x")
    configure()
    environment.secret("totp.key")
    backup = agent.run("pg_dump", "--format=custom")
    (receipt := tmp_path / "receipt").write_text(json.dumps(erase_now("ursula")))
    run("ledger", "export", ledger := tmp_path / "ledger")
    token, client = tokens.issue(ADMIN, name="crm", roles=["support"]).secret, sign_in("admin")
    memory_id, sealed, head = handles.id_of(Address("victor.facts", "k")), keys.encrypt("secret"), audit.head()
    with agent.transaction() as other:
        other.execute("SELECT FROM memoryadmin.memoryadmin_audithead FOR UPDATE")
        audit.record(ADMIN, Action.VIEWED)  # left unsealed
    before = keys.files()

    run("keys", "rotate")
    (newer := tmp_path / "newer").write_text(json.dumps(erase_now("victor")))
    run("keys", "rotate")

    assert {name for name in before if keys.files()[name] != before[name]} == set(keyring.ROTATED)
    assert not any(before["receipt.key"].strip() in content for content in keys.files().values())
    assert "intact" in run("verify-audit", "--head", head)
    (pem := tmp_path / "pem").write_text(run("public-key"))
    assert "retired" in run("verify-receipt", receipt) and run("verify-receipt", newer, "--public-key", pem)
    assert json.loads(receipt.read_text())["key_id"] != json.loads(newer.read_text())["key_id"]
    assert len(receipts.page(ADMIN, person="ursula").items) == 1
    assert tokens.admit(token, address="").roles == ("support",)
    assert (handles.address_of(memory_id).prefix, keys.decrypt(sealed)) == ("victor.facts", "secret")
    assert client.get("/people/").status_code == 302
    assert AuditEntry.objects.filter(action=Action.KEYS_ROTATED).count() == 2

    agent.run("pg_restore", "--clean", "--if-exists", "--single-transaction", input=backup)
    assert "keys adopt" in run("ledger", "replay", ledger, code=2)
    run("keys", "adopt")
    run("ledger", "replay", ledger)
    assert agent.addresses() == {("victor.facts", "k")}
    assert "intact" in run("verify-audit")


def test_second_factors_outlive_a_rotation_and_no_longer_open_with_the_old_key(agent, folder):
    def stored(name):
        factors = Authenticator.objects.filter(user__username=name)
        return [factors.get(type="totp").data["secret"], factors.get(type="recovery_codes").data["seed"]]

    run("keys", "rotate")
    assert not list(folder.glob("totp*"))
    set_up_factor(with_password("eve", "support"), at="/accounts/second-factor/")
    (folder / "totp.key").unlink()
    run("keys", "give-up", "totp.key")
    secret, codes = set_up_factor(with_password("sam", "support"), at="/accounts/second-factor/")
    assert gets_in("sam", codes[0])
    before, backup = stored("sam"), agent.run("pg_dump", "--format=custom")

    run("keys", "rotate")
    run("keys", "rotate")
    assert [gets_in("sam", typed) for typed in (code(secret), codes[0], codes[1])] == [True, False, True]

    agent.run("pg_restore", "--clean", "--if-exists", "--single-transaction", input=backup)
    (folder / "totp.key").rename(folder.parent / "aside")
    assert "missing" in run("keys", "adopt", code=2)
    (folder.parent / "aside").rename(folder / "totp.key")
    run("keys", "adopt")
    for retired in list(folder.glob("totp.retired-*")):
        retired.unlink()
        run("keys", "give-up", retired.name)
    assert gets_in("sam", codes[2]) and second_factors.decrypt(stored("sam")[0]) == secret
    for unreadable in (*before, *stored("eve")):
        with pytest.raises(NotAllowed):
            second_factors.decrypt(unreadable)


def test_a_retired_key_writes_nothing_and_an_interrupted_rotation_can_be_finished(agent, folder, monkeypatch):
    retired = settings.AUDIT_KEY
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(audit, "move_on", lambda key: 1 / 0)
        keyring.rotate(ADMIN)
    assert "interrupted" in run("sync", code=2)
    run("keys", "adopt")
    with monkeypatch.context() as patch:
        patch.setattr(settings, "AUDIT_KEY", retired)
        assert Client().get("/healthz").status_code == 503
        with pytest.raises(SetupError, match="restart"):
            audit.record(ADMIN, Action.VIEWED)
        forged = AuditEntry(pk=1000, at=AuditEntry.objects.get().at, action=Action.VIEWED, account="x", counts={})
        forged.signature = audit._signature(forged)
    assert "intact" in run("verify-audit")
    forged.save(force_insert=True)
    assert "Entry 2 was altered" in run("verify-audit", code=1)


def test_lost_keys_are_named_never_remade_and_come_back_from_a_backup(agent, folder, tmp_path):
    keyring.secret("totp.key")
    (phrase := tmp_path / "phrase").write_text("right horse battery\r\n")
    run("keys", "backup", stale := tmp_path / "stale")
    run("keys", "rotate")
    assert not keyring.is_backed_up()
    run("keys", "backup", backup := tmp_path / "backup", "--passphrase-file", phrase)
    files = keys.files()
    assert keyring.is_backed_up()
    assert backup.stat().st_mode & 0o077 == 0 and "files" not in json.loads(backup.read_text())
    assert "left alone" in run("keys", "backup", stale, code=2)

    for name in files.keys() & {*keyring.OWN, "totp.key", "audit.retired-1.key", "receipt.retired-1.pem"}:
        (folder / name).unlink()
        keys.reload()
        assert name in run("sync", code=2) and not (folder / name).exists()
        (folder / name).write_text("another")
        keys.reload()
        assert "keys" in run("sync", code=2)
        (folder / name).write_bytes(files[name])

    shutil.rmtree(folder)
    keys.reload()
    for command in (["migrate"], ["worker"], ["serve", "--port", 0]):
        assert "holds none" in run(*command, code=2) and not folder.exists()
    assert "older than the last rotation" in run("keys", "restore", stale, code=2)
    stale.write_text(stale.read_text().replace('"audit.key"', '"../audit.key"'))
    assert "damaged" in run("keys", "restore", stale, code=2)
    assert "--passphrase-file" in run("keys", "restore", backup, code=2)
    other = environment.secret("person.key")
    run("keys", "restore", backup, "--passphrase-file", phrase)
    assert keys.files() == files and "intact" in run("verify-audit")
    assert next(folder.parent.glob("keys-replaced-*/person.key")).read_text().strip() == other

    (folder / "totp.key").unlink()
    with pytest.raises(SetupError, match="No new ones were made"):
        keyring.secret("totp.key")
    assert "Restore it" in run("keys", "give-up", "person.key", code=2)
    run("keys", "give-up", "totp.key")
    run("sync")
