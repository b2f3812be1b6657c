"""One HTTP POST to an address that has been checked. It uses no proxy, follows no redirect and reads no body."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException
from queue import Empty, SimpleQueue

from memoryadmin.errors import InvalidInput
from memoryadmin.models.notifications import Delivery
from memoryadmin.rules import targets

CONNECT_SECONDS = 4.0
TOTAL_SECONDS = 10.0
Problem = Delivery.Problem


@dataclass(frozen=True)
class Answer:
    status: int | None = None
    problem: str = ""

    @property
    def accepted(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


def addresses(target: targets.Target) -> list[str]:
    """Empty when the name is not found in time. One forbidden address refuses the host."""
    answers: SimpleQueue[list[str]] = SimpleQueue()

    def look_up() -> None:
        try:
            answers.put([str(one[4][0]) for one in socket.getaddrinfo(target.host, None, type=socket.SOCK_STREAM)])
        except OSError:
            answers.put([])

    # The resolver takes no timeout.
    threading.Thread(target=look_up, daemon=True).start()
    try:
        found = answers.get(timeout=CONNECT_SECONDS)
    except Empty:
        return []
    for address in found:
        targets.check_address(address)
    return found


def post(url: str, body: str, headers: Mapping[str, str]) -> Answer:
    deadline = time.monotonic() + TOTAL_SECONDS
    try:
        target = targets.parse(url)
        if not (found := addresses(target)):
            return Answer(problem=Problem.UNKNOWN_HOST)
        # To the address that was checked: a second look-up could give another.
        with _connect(found, target.port, deadline) as plain, _cut_off(plain, deadline):
            return Answer(_exchange(plain, target, body, headers))
    except InvalidInput:
        return Answer(problem=Problem.FORBIDDEN)
    except (OSError, HTTPException) as error:
        if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
            return Answer(problem=Problem.TIMEOUT)
        if isinstance(error, ssl.SSLError):
            return Answer(problem=Problem.TLS)
        return Answer(problem=Problem.NO_CONNECTION if isinstance(error, OSError) else Problem.NOT_HTTP)


def _connect(found: list[str], port: int, deadline: float) -> socket.socket:
    failure: OSError = TimeoutError()
    for address in found:
        if (left := deadline - time.monotonic()) > 0:
            try:
                return socket.create_connection((address, port), min(left, CONNECT_SECONDS))
            except OSError as error:
                failure = error
    raise failure


@contextmanager
def _cut_off(connected: socket.socket, deadline: float) -> Iterator[None]:
    """A socket's own timeout starts again with every byte, so a dripping answer would never reach it."""
    connected.settimeout(TOTAL_SECONDS)
    # A duplicate, because TLS takes the original over.
    with connected.dup() as handle:

        def cut() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(deadline - time.monotonic(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _exchange(plain: socket.socket, target: targets.Target, body: str, headers: Mapping[str, str]) -> int:
    with closing(HTTPConnection(target.host, target.port)) as connection:
        # It leaves the default port out of the Host header.
        connection.default_port = targets.PORTS["https" if target.secure else "http"]
        connection.sock = _tls().wrap_socket(plain, server_hostname=target.host) if target.secure else plain
        connection.request("POST", target.path, body.encode(), {**headers, "Connection": "close"})
        with connection.getresponse() as response:
            return response.status


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
