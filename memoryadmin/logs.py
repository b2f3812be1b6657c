"""Log lines that outlive an erasure, and so hold no person's id and no memory content."""

import logging
import traceback

from memoryadmin.errors import SetupError


class DiscreetFormatter(logging.Formatter):
    """Names a request by its route instead of its URL, and an exception by its type instead of its message."""

    def format(self, record: logging.LogRecord) -> str:
        if request := getattr(record, "request", None):
            route = getattr(getattr(request, "resolver_match", None), "url_name", "unknown")
            message = f"{request.method} {route} answered {getattr(record, 'status_code', '')}"
        elif record.exc_info and not record.name.startswith("memoryadmin"):
            # Other libraries put the exception's text or the URL into their message.
            message = "failed"
        else:
            message = record.getMessage()
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"]
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, SetupError):
            lines.append(str(error))
        elif error:
            state = getattr(error.__cause__ or error, "sqlstate", None)
            lines += [frame.rstrip() for frame in traceback.format_tb(error.__traceback__)]
            lines.append(type(error).__qualname__ + (f" (SQLSTATE {state})" if state else ""))
        return "\n".join(lines)
