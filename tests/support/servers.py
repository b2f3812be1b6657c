"""A PostgreSQL of a chosen version, and a PgBouncer in front of one."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from psycopg.conninfo import make_conninfo

from memoryadmin.private_postgres import initdb, programs, system
from memoryadmin.private_postgres.account import server_account
from memoryadmin.private_postgres.cluster import PORT, cluster_in
from tests.support.processes import eventually

CHOSEN = os.environ.get("TEST_POSTGRESQL", "")
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


def create_cluster(home, version):
    """`version` is a major version, installed if need be, or the folder of its programs."""
    account, cluster, folder = server_account(print), cluster_in(home), Path(version)
    if version.isdecimal():
        major = int(version)
        folder = (
            next((one for one in system.folders() if programs._is_usable(one, major, account)), None)
            or programs._from_conda(major, account, print)
            or programs._from_system(major, account, print)
        )
    assert (folder / "initdb").exists(), f"TEST_POSTGRESQL: there is no initdb in {folder}"
    initdb.create(cluster, folder, account)
    cluster.programs_link.symlink_to(folder)
    return cluster


@contextmanager
def pgbouncer(cluster, *, user, password, dbname):
    """In transaction mode, on a socket of its own. Yields the URL."""
    account = server_account(print)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        (folder / "users").write_text(f'"{user}" "{password}"\n')
        (folder / "ini").write_text(
            f"[databases]\n{dbname} = host={cluster.socket_folder} port={PORT}\n"
            f"[pgbouncer]\npool_mode = transaction\nserver_round_robin = 1\nunix_socket_dir = {folder}\n"
            f"listen_port = 6432\nauth_type = scram-sha-256\nauth_file = {folder}/users\nlogfile = {folder}/log\n"
            f"admin_users = {user}\n"
        )
        account.take_over(folder)
        as_account = {} if account.is_caller else {"user": account.uid, "group": account.gid}
        with subprocess.Popen([PGBOUNCER, "-q", folder / "ini"], **as_account) as process:
            try:
                eventually(lambda: (folder / ".s.PGSQL.6432").exists() or process.poll() is not None)
                yield make_conninfo(host=name, port=6432, user=user, password=password, dbname=dbname)
            finally:
                process.kill()
