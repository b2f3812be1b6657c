"""Limits on calls a minute. They are counted in the database, so that they hold across processes."""

from django.utils.translation import gettext as _

from memoryadmin.errors import MemoryAdminError
from memoryadmin.store import database

# One statement, because Django's database cache loses counts when two processes add to one at once.
COUNT = """
    INSERT INTO memoryadmin_ratewindow AS w (caller, calls, ends_at) VALUES (%s, 1, now() + interval '1 minute')
    ON CONFLICT (caller) DO UPDATE SET
        calls = CASE WHEN w.ends_at > now() THEN w.calls + 1 ELSE 1 END,
        ends_at = CASE WHEN w.ends_at > now() THEN w.ends_at ELSE excluded.ends_at END
    RETURNING calls, ceil(extract(epoch FROM ends_at - now()))::int
"""
DROP_ENDED = """
    DELETE FROM memoryadmin_ratewindow
    WHERE caller IN (SELECT caller FROM memoryadmin_ratewindow WHERE ends_at < now() FOR UPDATE SKIP LOCKED)
"""


class TooMany(MemoryAdminError):
    def __init__(self, seconds: int) -> None:
        super().__init__(_("Too many calls. Try again in %(seconds)d s.") % {"seconds": seconds})
        self.seconds = seconds


def count(caller: str, *, limit: int) -> None:
    """A caller's minute begins with their first call."""
    [(calls, seconds_left)] = database.rows(COUNT, [caller])
    if calls == 1:
        database.execute(DROP_ENDED)
    if calls > limit:
        raise TooMany(seconds_left)
