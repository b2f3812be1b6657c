"""Whole HTTP responses from a real `serve`, beside LangGraph's own API and plain SQL."""

import http.client
import random
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from django.conf import settings
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from langgraph.store.postgres import PostgresStore

from benchmarks.scale import load, measuring, people
from benchmarks.scale.measuring import Bench, duration, median_of, p95, say
from memoryadmin.models import Account
from tests.support.processes import Server, serving

TURNS = 10
REQUESTS = 40
USERS, USER_SECONDS = 20, 20
ILIKE = "SELECT prefix, key, value FROM store WHERE value::text ILIKE %s ORDER BY updated_at DESC LIMIT 50"
COMMON_WORDS, RARE_WORD = ("coffee", "чай"), people.BRANDS["ru"][5000]


class Browser:
    def __init__(self, server: Server, *namespaces: str) -> None:
        name, roles = ("limited", ["support", "operator"]) if namespaces else ("benchmark", ["admin"])
        account, _created = Account.objects.update_or_create(
            username=name, defaults={"roles": roles, "namespaces": list(namespaces)}
        )
        self.client = Client(SERVER_NAME="localhost")
        self.client.force_login(account)
        self.cookie = f"{settings.SESSION_COOKIE_NAME}={self.client.cookies[settings.SESSION_COOKIE_NAME].value}"
        self.address = urlsplit(server.url).netloc

    def ask(self, path: str, form: dict[str, str] | None = None) -> tuple[int, bytes]:
        headers, token = {"Cookie": self.cookie}, "b" * 32
        if form:
            headers["Cookie"] += f"; {settings.CSRF_COOKIE_NAME}={token}"
            headers |= {"X-CSRFToken": token, "Content-Type": "application/x-www-form-urlencoded"}
        link = http.client.HTTPConnection(self.address, timeout=180)
        try:
            link.request("POST" if form else "GET", path, form and urlencode(form), headers)
            response = link.getresponse()
            return response.status, response.read()
        finally:
            link.close()

    def get(self, path: str) -> bytes:
        status, body = self.ask(path)
        assert status == 200, (status, path)
        return body


@contextmanager
def browsing(*flags: str) -> Iterator[tuple[Server, Browser]]:
    with serving("serve", *flags) as server:
        browser = Browser(server)
        for _each_thread in range(16):
            browser.get("/memories/")
        yield server, browser


@contextmanager
def browsed_meanwhile(work: str) -> Iterator[None]:
    """Somebody opens a list every two seconds."""
    done, samples = threading.Event(), []

    def use(browser: Browser) -> None:
        for path in cycle(("/", "/memories/", "/people/", "/namespaces/")):
            samples.append(measuring.timed(partial(browser.get, path)))
            if done.wait(2):
                return

    with browsing("--no-worker") as (_server, browser), ThreadPoolExecutor(1) as pool:
        user = pool.submit(use, browser)
        try:
            yield
        finally:
            done.set()
        user.result()
    say(f"Pages during {work}, p95", duration(p95(samples)), "", f"no errors in {len(samples)}")


def lists(bench: Bench) -> None:
    source = _source(30)
    with browsing("--no-worker") as (_server, browser), PostgresStore.from_conn_string(bench.url) as store:

        def compare(work: str, path: str, name: str, theirs: Callable[[], object], times: int) -> None:
            assert b"/memor" in browser.get(path).partition(b"<main")[2]
            turns = TURNS if bench.memories <= 1_000_000 else 1
            ours, baseline = measuring.in_turns(turns, partial(browser.get, path), theirs, ours_each=REQUESTS // turns)
            measuring.faster(work, ours, name, baseline, times=times)

        compare(
            "Top level of the tree",
            "/namespaces/",
            "`list_namespaces`",
            lambda: store.list_namespaces(max_depth=1, limit=50),
            150,
        )
        compare("Newest memories", "/memories/", "`search`", lambda: store.search((), limit=50, refresh_ttl=False), 10)
        compare(
            "Memories of one source",
            f"/memories/?source={source}",
            "`search`",
            lambda: store.search((), filter={"source": source}, limit=50, refresh_ttl=False),
            10,
        )
        for kind, word in (("rare", RARE_WORD), *(("common", word) for word in COMMON_WORDS)):
            path = f"/memories/?q={quote(word)}"
            compare(f"Search, {kind} word ({word})", path, "`ILIKE`", lambda: bench.sql(ILIKE, f"%{word}%"), 50)  # noqa: B023


def pages(bench: Bench) -> None:
    measure_pages(paths(bench))


def unvacuumed(bench: Bench) -> None:
    """An index alone can count only the rows on pages that nobody has written to since the last vacuum."""
    # Rolled back: the pages and indexes are as worn, but later stages find the rows where they were.
    bench.sql("BEGIN; UPDATE store SET ttl_minutes = ttl_minutes WHERE expires_at IS NOT NULL; ROLLBACK")
    say("After the agents have renewed every expiry, and before a vacuum", "")
    wanted = ("/", "/namespaces/", "/memories/", "memories, other filters", "a person", "the largest person")
    measure_pages({name: path_of for name, path_of in paths(bench).items() if name in wanted})


def measure_pages(wanted: dict[str, Callable[[], str]]) -> None:
    with browsing("--no-worker") as (_server, browser):
        for name, path_of in wanted.items():
            browser.get(path_of())
            samples = [measuring.timed(lambda: browser.get(path)) for path in (path_of() for _ in range(REQUESTS))]  # noqa: B023
            with CaptureQueriesContext(connection) as queries:
                browser.client.get(path_of())
            figures = f"median {duration(statistics.median(samples))}, {len(queries)} queries"
            say(f"Page: {name}, p95", duration(p95(samples)), "", figures, p95(samples) < 0.1)


def limited(bench: Bench) -> None:
    """Accounts that see two fifths of the store, a fiftieth, one person in two ways, and a part of many people's."""
    lists = "/ /namespaces/ /people/ /people/?q=anna /memories/ /memories/?q=coffee /search/?q=coffee /sources/"
    lists += " /conversations/ /review/ /review/?tab=age"
    person = people.person_id(1)
    with browsing("--no-worker") as (server, _browser):
        for limit in ("customers", "outlet", f"customers.{person}", f"*.{person}", "*.*.facts"):
            browser = Browser(server, limit)
            for path in (*lists.split(), f"/people/{people.person_id(11 if limit == 'outlet' else 1)}/"):
                say(f"Limited to {limit}: {path}", duration(median_of(3, partial(browser.get, path))))


def users(bench: Bench) -> None:
    choices = [path_of for name, path_of in paths(bench).items() if "largest" not in name]

    def use(browser: Browser, pause: float) -> list[tuple[int, float]]:
        seen, until = [], time.monotonic() + USER_SECONDS
        while time.monotonic() < until:
            time.sleep(random.uniform(0, 2 * pause))
            path, started = random.choice(choices)(), time.perf_counter()
            seen.append((browser.ask(path)[0], time.perf_counter() - started))
        return seen

    with browsing("--no-worker") as (server, _browser), ThreadPoolExecutor(USERS) as pool:
        browsers = [Browser(server) for _user in range(USERS)]
        for pause in (1, 0):
            seen = [one for each in pool.map(use, browsers, [pause] * USERS) for one in each]
            errors, slow = sum(status != 200 for status, _seconds in seen), p95([seconds for _status, seconds in seen])
            work = f"{USERS} people, {'a second' if pause else 'no pause'} between clicks, p95"
            say(
                work,
                duration(slow),
                "",
                f"{errors} errors in {len(seen)}",
                (not errors and slow < 0.5) if pause else None,
            )
        measuring.memory("web server", max(map(measuring.peak_megabytes, family(server.process.pid))))


def family(pid: int) -> list[int]:
    children = [
        int(one) for task in Path(f"/proc/{pid}/task").iterdir() for one in (task / "children").read_text().split()
    ]
    return [pid, *(member for child in children for member in family(child))]


def paths(bench: Bench, *, among: float = 0.5) -> dict[str, Callable[[], str]]:
    """Each call gives another word, depth or person, of this first share of the people."""

    def number() -> int:
        return random.randrange(1, int(bench.people * among))

    def person() -> str:
        return people.person_id(number())

    def deep() -> str:
        return quote(f"{(datetime.now(UTC) - timedelta(days=random.uniform(60, 300))).isoformat()}_1")

    def word() -> str:
        brands = people.BRANDS[random.choice(("en", "ru"))]
        return quote(brands[int(len(brands) ** random.random()) - 1])

    def day() -> str:
        return f"{datetime.now(UTC) - timedelta(days=random.uniform(1, 400)):%Y-%m-%d}"

    def profile() -> str:
        return urlencode({"namespace": ".".join([*people.head_of(number()), "profile"]), "key": "profile"})

    [(severity, last_finding)] = bench.sql(
        "SELECT coalesce(max(severity), 1), coalesce(max(id), 1) FROM memoryadmin_finding WHERE rule = 'duplicate'"
    )
    filters = (
        "kind=episodes",
        "owner=unassigned",
        "channel=phone",
        "missing=source",
        "age=older",
        "expiry=soon",
        "label=sensitive",
    )
    crossed = ("missing=source&age=older", "channel=chat&age=older", "kind=profile&channel=chat", "q=coffee&kind=notes")
    largest = people.person_id(0)
    fixed = (
        "/ /namespaces/ /people/ /memories/ /sources/ /conversations/ /review/ /review/?tab=age /requests/ /receipts/"
    )
    return {path: lambda path=path: path for path in f"{fixed} /sweeps/ /policies/ /audit/ /settings/".split()} | {
        "tree, deep": lambda: f"/namespaces/?under=customers&after=customers.{person()}",
        "people, deep": lambda: f"/people/?after={deep()}",
        "people, by part of an id": lambda: f"/people/?q={person()[3:]}",
        "memories, deep": lambda: f"/memories/?after={deep()}",
        "memories, by word": lambda: f"/memories/?q={word()}",
        "memories, by word, deep": lambda: f"/memories/?q={word()}&after={deep()}",
        "memories, by two words": lambda: f"/memories/?q={quote(random.choice(COMMON_WORDS))}+{word()}",
        "memories, by source": lambda: f"/memories/?source={_source(random.uniform(1, 400))}",
        "memories, by namespace": lambda: f"/memories/?namespace={'.'.join(people.head_of(number()))}",
        "memories, other filters": lambda: f"/memories/?{random.choice(filters)}",
        "memories, two filters": lambda: f"/memories/?{random.choice(crossed)}",
        "memories, created on a day": lambda: "/memories/?dated_by=created&since={0}&until={0}".format(day()),
        "search box": lambda: f"/search/?q={word()}",
        "conversations, deep": lambda: f"/conversations/?after={deep()}",
        "review, deep": lambda: f"/review/?after={severity}_{random.randrange(last_finding)}",
        "review, of one kind": lambda: f"/review/?kind={random.choice(('facts', 'notes', 'episodes'))}",
        "review, of one source": lambda: f"/review/?source={_source(random.uniform(1, 400))}",
        "review, unassigned": lambda: "/review/?assignee=-",
        "review, of a large namespace": lambda: "/review/?namespace=customers",
        "review, old facts of a large namespace": lambda: "/review/?tab=age&namespace=customers",
        "review, old facts of nobody": lambda: "/review/?tab=age&person=-",
        "review, old facts of one kind": lambda: "/review/?tab=age&kind=facts",
        "a person": lambda: f"/people/{person()}/",
        "a person's timeline": lambda: f"/person/timeline/?person={person()}",
        "a person's connections": lambda: f"/person/connections/?person={person()}",
        "a person's recall": lambda: f"/person/recall/?person={person()}",
        "a person as of a day": lambda: f"/person/as-of/?person={person()}&at={day()}",
        "adding a fact": lambda: f"/memory/add/?person={person()}",
        "a memory": lambda: f"/memory/?{profile()}",
        "a conversation": lambda: f"/conversation/?id={load.thread_of(number())}",
        "the largest person": lambda: f"/people/{largest}/",
        "the largest person's connections": lambda: f"/person/connections/?person={largest}",
        "the largest person's recall": lambda: f"/person/recall/?person={largest}",
        "the largest person as of a day": lambda: f"/person/as-of/?person={largest}&at={day()}",
        "adding a fact to the largest person": lambda: f"/memory/add/?person={largest}",
    }


def _source(days_ago: float) -> str:
    return f"chat-{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%d}"
