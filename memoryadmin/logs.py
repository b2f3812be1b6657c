"""Log lines that outlive an erasure, and so hold no person's id and no memory content."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from memoryadmin import environment
from memoryadmin.errors import SetupError

METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class DiscreetFormatter(logging.Formatter):
    """Names a request by its route instead of its URL, and an exception by its type instead of its message."""

    def format(self, record: logging.LogRecord) -> str:
        said = _discreetly(record)
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {said['message']}"]
        lines += said.get("traceback", [])
        if error := said.get("cause") or said.get("error"):
            lines.append(error + (f" (SQLSTATE {said['sqlstate']})" if "sqlstate" in said else ""))
        return "\n".join(lines)


class JsonFormatter(logging.Formatter):
    """The same, as one JSON object a line."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        about = {"time": time, "level": record.levelname.lower(), "logger": record.name, "process": record.process}
        return json.dumps(about | _discreetly(record))


def as_json() -> bool:
    return environment.choice(environment.LOG_FORMAT, "text", "json", default="text") == "json"


def configuration(loggers: dict[str, Any]) -> dict[str, Any]:
    """Only our own loggers go below warnings: other libraries quote URLs and values there."""
    usual = "info" if as_json() else "warning"
    level = environment.choice(environment.LOG_LEVEL, "info", "warning", "error", default=usual).upper()
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"discreet": {"()": JsonFormatter if as_json() else DiscreetFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
        "root": {"handlers": ["stderr"], "level": "ERROR" if level == "ERROR" else "WARNING"},
        "loggers": {"memoryadmin": {"level": level}, **loggers},
    }


def name_of(request: Any) -> tuple[str, str]:
    """Its method and route, from closed sets: nothing that a client typed."""
    method = getattr(request, "method", "")
    route = getattr(getattr(request, "resolver_match", None), "url_name", None)
    unrouted = "static" if getattr(request, "path", "").startswith("/static/") else "unknown"
    return method if method in METHODS else "OTHER", route or unrouted


def _discreetly(record: logging.LogRecord) -> dict[str, Any]:
    said: dict[str, Any]
    if request := getattr(record, "request", None):
        (method, route), status = name_of(request), getattr(record, "status_code", "")
        said = {"message": f"{method} {route} answered {status}", "method": method, "route": route, "status": status}
        if seconds := getattr(record, "seconds", None):
            said["duration_ms"] = round(seconds * 1000, 1)
    elif record.exc_info and not record.name.startswith("memoryadmin"):
        # Other libraries put the exception's text or the URL into their message.
        said = {"message": "failed"}
    else:
        said = {"message": record.getMessage()}
    if error := record.exc_info[1] if record.exc_info else None:
        said["error"] = type(error).__qualname__
        if isinstance(error, SetupError):
            said["cause"] = str(error)
        else:
            said["traceback"] = [frame.rstrip() for frame in traceback.format_tb(error.__traceback__)]
            if state := getattr(error.__cause__ or error, "sqlstate", None):
                said["sqlstate"] = state
    return said
