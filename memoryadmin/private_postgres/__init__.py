"""A PostgreSQL server of our own, kept in the home folder and reachable by nobody else."""

from memoryadmin.private_postgres.lifecycle import connection_url, program, running

__all__ = ["connection_url", "program", "running"]
