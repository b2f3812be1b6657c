"""Failures in words that a user can act on."""

from django.utils.translation import gettext as _

from memoryadmin.errors import MemoryAdminError
from memoryadmin.store import database


def explain(error: BaseException) -> MemoryAdminError | None:
    """None for a failure that is our own fault."""
    return error if isinstance(error, MemoryAdminError) else database.explain(error)


def for_the_record(error: BaseException) -> str:
    """What a job that failed leaves for the page that shows it."""
    return str(explain(error) or _("An unexpected error. The worker's log has the details."))
