"""Sample data: what the support agent of a coffee, tea and kitchenware shop remembers. Everyone in it is invented."""

from collections.abc import Callable
from datetime import datetime
from importlib.resources import files

CONFIG_TOML: str = files(__name__).joinpath("config.toml").read_text(encoding="utf-8")

# The English and the Russian customer of data/*/showcase.toml, who have every kind of memory.
SHOWCASE: tuple[str, str] = ("c-1042", "c-1057")
# What the inbox starts with: person, kind, regime, and how many days ago it came.
REQUESTS = (("c-1030", "erasure", "152-fz", 6), ("c-1003", "access", "gdpr", 34), ("c-1007", "correction", "ccpa", 2))


def seed(url: str, *, now: datetime, report: Callable[[str], None]) -> None:
    """Write the sample data, as of `now`, into schema `public`. Calling it again replaces what it wrote."""
    # Imported late: every process that loads the embedder passes through this module.
    from memoryadmin.demo import compose, database

    database.write(url, compose.shop(now), report)
