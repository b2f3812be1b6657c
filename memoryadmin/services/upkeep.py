"""What has to keep happening for erasures, holds and restrictions to stay true, and for others to hear of them."""

from collections.abc import Callable

from django.utils import timezone

from memoryadmin.services import aftercare, customer, deliveries, idempotency, reminders, requests, vault


def privacy_chores() -> None:
    """With nothing to do, each costs one query."""
    _each(
        vault.collect,
        aftercare.erase_late_writes,
        requests.expire,
        customer.drop_expired_links,
        idempotency.drop_expired,
    )


def notification_chores() -> None:
    """Record the alerts that no change of ours causes, and drop what is old. Nothing is sent."""
    today = timezone.localdate()
    _each(
        reminders.drop_outdated,
        lambda: reminders.announce_overdue(today),
        aftercare.note_who_stayed_away,
        aftercare.announce_returns,
        deliveries.purge,
    )


def _each(*chores: Callable[[], None]) -> None:
    """One that fails does not stop the others."""
    failures = []
    for chore in chores:
        try:
            chore()
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]
