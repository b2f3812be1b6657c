"""Gunicorn refuses an overlong address before Django sees it. This worker answers with a page of ours."""

from contextlib import suppress
from socket import socket
from typing import Any

from gunicorn.http.errors import LimitRequestLine  # type: ignore[import-untyped]
from gunicorn.workers.gthread import ThreadWorker  # type: ignore[import-untyped]


class Worker(ThreadWorker):  # type: ignore[misc]
    def handle_error(self, req: Any, client: socket, addr: Any, exc: BaseException) -> None:
        if not isinstance(exc, LimitRequestLine):
            super().handle_error(req, client, addr, exc)
            return
        # Gunicorn imports this module before Django is set up.
        from memoryadmin.web import errors, middleware

        response = errors.address_too_long()
        response["Content-Security-Policy"] = middleware.CONTENT_SECURITY_POLICY
        response["Content-Length"] = len(response.content)
        response["Connection"] = "close"
        with suppress(OSError):
            client.sendall(b"HTTP/1.1 414 URI Too Long\r\n" + response.serialize())
