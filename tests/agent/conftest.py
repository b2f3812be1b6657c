import pytest

from memoryadmin.agent import GovernedStore
from tests.agent.scripts import rules
from tests.support.staff import configure


@pytest.fixture
def store(agent):
    configure(rules())
    return GovernedStore(agent.store)


@pytest.fixture
def no_background(monkeypatch):
    """For tests that decide when the journal is sent."""
    monkeypatch.setattr("memoryadmin.agent.drivers.SyncDriver.do_chores_soon", lambda driver: None)
    monkeypatch.setattr("memoryadmin.agent.journal.OVERDUE_SECONDS", 3600)
