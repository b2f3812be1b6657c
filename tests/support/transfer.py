"""Short ways to import and export."""

import io
import json

from langgraph.store.sqlite import SqliteStore

from memoryadmin.services import export_store, import_store
from memoryadmin.services.import_files import Source
from memoryadmin.services.import_report import OnConflict, OnFinding, Options
from tests.support.staff import ADMIN


def line(prefix, key, value, **fields):
    value = {"text": value} if isinstance(value, str) else value
    return json.dumps({"namespace": prefix.split("."), "key": key, "value": value, **fields}, ensure_ascii=False) + "\n"


def exported(namespace=""):
    return b"".join(export_store.export(ADMIN, namespace)).decode()


def imported(*lines, conflict="fail", finding="keep", namespace="", dry_run=False, **others):
    source = Source(io.BytesIO("".join(lines).encode()))
    options = Options(OnConflict(conflict), OnFinding(finding), namespace)
    return import_store.run(ADMIN, source, options, dry_run=dry_run, **others)


def sqlite_store(path):
    return SqliteStore.from_conn_string(str(path))
