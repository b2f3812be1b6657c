import json

from tests.support.processes import command
from tests.support.queue import CARD, backdate
from tests.support.staff import LAYOUTS, configure


def test_scan_and_findings(agent):
    agent.put("u.facts", "k", {"facts": [{"text": "Чай"}, {"text": f"Карта {CARD}\x1b[2J"}]})
    agent.put("u.facts", "old", "Has a cat")
    backdate(agent, 400, "old")
    configure()
    assert "Open findings: 1, and 1 " in command("scan").stdout
    secret, stale = map(json.loads, command("findings", "--json").stdout.splitlines())
    assert [secret[name] for name in ("namespace", "key", "path", "rule")] == [
        ["u", "facts"],
        "k",
        ["facts", 1],
        "secret",
    ]
    assert secret["spans"] == [{"in": "value", "path": ["facts", 1, "text"], "start": 6, "end": 25}]
    assert (stale["rule"], stale["cause"], "4111" in str(secret)) == ("stale", "age", False)
    assert command("findings", "--rule", "Secret").stdout == "secret         u.facts / k: Карта ••••••\\x1b[2J\n"


def test_sweep_applies_policies_and_says_when_one_waits(agent):
    for number in range(3):
        agent.put("u.facts", f"k{number}", "x")
    backdate(agent, 100)
    policy = '[[policies]]\nname = "Old"\napplies_to = "unconfirmed"\ndays = 90\nenabled = true\n'
    configure(LAYOUTS + policy + "[retention]\napproval_floor = 2")
    [turn] = json.loads(command("sweep", "--dry-run", "--json").stdout)["policies"]
    assert (turn["to_do"], turn["needs_approval"]) == (3, True)
    stopped = command("sweep")
    assert (stopped.returncode, "unusual share" in stopped.stderr, len(agent.addresses())) == (1, True, 3)
    configure(LAYOUTS + policy.replace("90", "91"))
    assert (command("sweep").returncode, agent.addresses()) == (0, set())
