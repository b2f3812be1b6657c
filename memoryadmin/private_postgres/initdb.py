"""Creating a cluster. It is built aside and renamed, so an interrupted attempt never passes for a database."""

import shutil
from pathlib import Path

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres.account import Account
from memoryadmin.private_postgres.cluster import ROLE, Cluster
from memoryadmin.private_postgres.commands import tail
from memoryadmin.private_postgres.locks import locked

# Plain C comes last: it always exists, but it knows no upper and lower case outside ASCII.
LOCALES = ("C.UTF-8", "en_US.UTF-8", "C")


def create(cluster: Cluster, programs: Path, account: Account) -> None:
    draft = cluster.folder / "draft"
    # The lock outwaits an initdb whose parent was killed.
    with locked(cluster.server_lock) as lock:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        try:
            shutil.copy(cluster.password_file, draft / "password")
            account.take_over(draft)
            _run_initdb(draft, programs, account, lock)
            (draft / "data").rename(cluster.data)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _run_initdb(draft: Path, programs: Path, account: Account, lock: int) -> None:
    with account.way_into(draft) as (path, descriptor):
        options = [
            f"--pgdata={path / 'data'}",
            f"--pwfile={path / 'password'}",
            f"--username={ROLE}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
        ]
        for locale in LOCALES:
            result = account.run([programs / "initdb", *options, f"--locale={locale}"], pass_fds=[lock, descriptor])
            if "invalid locale" not in result.stdout:
                break
    if result.returncode:
        raise SetupError(
            f"Could not create the private database in {draft.parent}. initdb said:\n{tail(result.stdout)}\n"
            "Fix that and try again, or set MEMORYADMIN_HOME to a folder on another disk."
        )
