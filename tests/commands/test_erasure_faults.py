import itertools
import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from memoryadmin.models import Receipt
from memoryadmin.services import audit
from tests.support.agent import Agent
from tests.support.processes import CHECKOUT, command, environment
from tests.support.staff import ADMIN, configure


@pytest.mark.parametrize(("apart", "how"), [(False, "disconnect"), (True, "kill")])
def test_dying_at_any_commit_and_running_again_gives_one_correct_receipt(agent, empty_url, apart, how):
    variables = {"checkpoint_url": empty_url} if apart else {}
    configure()
    with ExitStack() as stack:
        talker = stack.enter_context(Agent(empty_url)) if apart else agent
        talker.saver.setup()
        line = [sys.executable, "-m", "tests.support.dying", how]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        eraser = stack.enter_context(subprocess.Popen(line, cwd=CHECKOUT, env=environment(**variables), **pipes))
        people = []
        for commit in itertools.count(1):
            people.append(person := f"u-{commit}")
            agent.put(f"{person}.facts", "k", "x")
            talker.talk(f"t{commit}", user_id=person)
            print(commit, person, file=eraser.stdin, flush=True)
            if eraser.stdout.readline() != "died\n":
                break
        assert len(people) > 4
        again = command("erase", *people, "--yes", "--json", **variables)
        assert again.returncode == 0, again.stdout + again.stderr
        assert (agent.addresses(), talker.threads()) == (set(), set())
    receipts = [report["receipt"] for report in json.loads(again.stdout)["people"]]
    counted = {tuple(one["deleted"][name] for name in ("memories", "conversations", "checkpoints")) for one in receipts}
    assert (counted, {one["outcome"] for one in receipts}) == ({(1, 1, 3)}, {"erased"})
    assert (Receipt.objects.count(), audit.verify(ADMIN).problem) == (len(people), "")
