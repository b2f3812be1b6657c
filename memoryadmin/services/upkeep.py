"""What has to keep happening for erasures, holds and restrictions to stay true."""

from memoryadmin.services import aftercare, customer, requests, vault


def privacy_chores() -> None:
    """One that fails does not stop the others. With nothing to do, each costs one query."""
    failures = []
    for chore in (vault.collect, aftercare.erase_late_writes, requests.expire, customer.drop_expired_links):
        try:
            chore()
        except Exception as error:
            failures.append(error)
    if failures:
        raise failures[0]
