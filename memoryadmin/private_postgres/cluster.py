"""Where one home's database keeps its files, and the address at which it answers."""

import hashlib
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from memoryadmin import private_files
from memoryadmin.errors import SetupError
from memoryadmin.private_postgres.locks import locked

DATABASE = "memoryadmin"
ROLE = "memoryadmin"
PORT = 5432  # Only a part of the socket's name. Spelled out so that PGPORT cannot redirect a client.


@dataclass(frozen=True)
class Cluster:
    folder: Path

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    @property
    def password_file(self) -> Path:
        return self.folder / "password"

    @property
    def programs_link(self) -> Path:
        """Points to the folder of the programs that last ran this cluster."""
        return self.folder / "programs"

    @property
    def control_lock(self) -> Path:
        """Held by whoever is setting up, starting or stopping the server."""
        return self.folder / "control.lock"

    @property
    def users_lock(self) -> Path:
        """Shared by everyone who needs the server to stay up."""
        return self.folder / "users.lock"

    @property
    def server_lock(self) -> Path:
        """Inherited by every PostgreSQL process of this cluster, so it is held exactly while one lives."""
        return self.folder / "server.lock"

    @property
    def password(self) -> str:
        return self.password_file.read_text().strip()

    @property
    def socket_folder(self) -> Path:
        # A socket's path holds about 100 bytes, which rules out the home, and TMPDIR differs between processes.
        # The password makes the name unguessable, and new for a home that was deleted and made again.
        digest = hashlib.sha256(os.fsencode(self.folder) + self.password.encode()).hexdigest()
        return Path(f"/tmp/memoryadmin-{digest[:20]}")

    @property
    def major_version(self) -> int | None:
        """None until the cluster has been created."""
        return int((self.data / "PG_VERSION").read_text()) if self.data.exists() else None

    def url(self, database: str = DATABASE) -> str:
        return f"postgresql://{ROLE}:{quote(self.password, safe='')}@/{database}?host={self.socket_folder}&port={PORT}"


def cluster_in(home: Path) -> Cluster:
    """Make the home's folders and password if they are missing."""
    home = home.expanduser().resolve()
    cluster = Cluster(home / "postgres")
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        cluster.folder.mkdir(mode=0o700, exist_ok=True)
        if cluster.folder.stat().st_uid != os.geteuid():
            raise SetupError(
                f"{cluster.folder} belongs to another user. Run as that user, or set another MEMORYADMIN_HOME."
            )
        if not cluster.password_file.exists():
            _create_password(cluster)
    except OSError as error:
        raise SetupError(
            f"Cannot use {home} as the home folder: {error.strerror}. Set MEMORYADMIN_HOME to a writable folder."
        ) from error
    return cluster


def _create_password(cluster: Cluster) -> None:
    with locked(cluster.control_lock):
        if not cluster.password_file.exists():
            private_files.write(cluster.password_file, secrets.token_hex(32).encode())
