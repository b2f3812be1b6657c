import csv
import io
import json
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.processes import command, eventually, serving
from tests.support.staff import LAYOUTS, configure, erase_now


def test_a_list_from_a_file_with_receipts_that_verify_anywhere(agent, tmp_path):
    agent.put("007.facts", "k", "x")
    agent.put("7.facts", "k", "x")
    agent.put("u.profile", "p", {"email": "ann@example.com"})
    configure()
    (listed := tmp_path / "list.csv").write_bytes(
        "Заявки\r\n\r\nИмя;ID клиента\r\nБонд;007\r\nАня;ANN@example.com\r\n?;typo\r\n".encode("cp1251")
    )
    result = command("erase", "--from-file", listed, "--yes", "--json", "--receipts", tmp_path / "out")
    outcomes = {report["person"]: report["outcome"] for report in json.loads(result.stdout)["people"]}
    assert (result.returncode, outcomes) == (1, {"007": "erased", "u": "erased", "typo": "nothing_found"})
    assert (agent.addresses(), agent.dump_holds("typo", "ann@")) == ({("7.facts", "k")}, [])

    receipt, _other = (tmp_path / "out").iterdir()
    (key := tmp_path / "key.pem").write_text(command("public-key").stdout)
    elsewhere = {"home": tmp_path / "home", "database_url": make_conninfo(host=str(tmp_path), dbname="none")}
    assert command("verify-receipt", receipt, **elsewhere).returncode == 2
    assert command("verify-receipt", receipt, "--public-key", key, **elsewhere).returncode == 0
    receipt.write_text(receipt.read_text().replace('"memories": 1', '"memories": 2'))
    assert command("verify-receipt", receipt).returncode == 1


def test_an_unclear_column_is_asked_for(agent):
    agent.put("u.facts", "k", "x")
    configure()
    result = command("erase", "--from-file", "-", "--yes", stdin="from,to\nu,v\n")
    assert (result.returncode, "--column" in result.stderr, len(agent.addresses())) == (2, True, 1)


def test_incomplete_and_unapproved_erasures_exit_1(agent):
    agent.put("u-1.facts", "k", "x")
    agent.put("v.facts", "k", "Friend of u-1")
    configure()
    result = command("erase", "u-1", "--yes")
    assert (result.returncode, "incomplete" in result.stdout) == (1, True)
    configure(LAYOUTS + "[privacy]\nsecond_approver = true")
    for _twice in range(2):
        result = command("erase", "v", "--yes")
        assert (result.returncode, "second approver" in result.stdout, len(agent.addresses())) == (1, True, 1)


def test_the_ledger_and_a_csv_export(agent, tmp_path):
    agent.put("u.facts", "k", "x")
    agent.put("v.facts", "k", "=Чай")
    configure()
    erase_now("u")
    assert [command("ledger", action, tmp_path / "ledger").returncode for action in ("export", "replay")] == [0, 0]
    [row] = csv.DictReader(io.StringIO(command("export", "v", "--format", "csv").stdout))
    assert row["text"] == "'=Чай"


def test_customer_pages_are_served_apart_and_the_worker_erases_late_writes(agent):
    agent.put("u.facts", "k", "quokka")
    agent.put("gone.facts", "k", "x")
    configure(LAYOUTS + "[privacy]\ncustomer_page = true")
    erase_now("gone")
    agent.put("gone.facts", "late", "x")
    path = command("customer-link", "u").stdout.strip()
    with serving("serve", "--customers-only") as server:
        assert b"quokka" in urlopen(server.url + path).read()
        with pytest.raises(HTTPError, match="404"):
            urlopen(server.url + "/accounts/login/")
        eventually(lambda: not agent.get("gone.facts", "late"))
