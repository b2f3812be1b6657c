"""Every kind of link and filter that the pages offer, to find those that the chosen pages of `browsing` miss."""

import random
import time
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import combinations
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag
from django.urls import resolve

from benchmarks.scale import browsing, measuring, people
from benchmarks.scale.measuring import Bench, duration, say
from tests.support.tour import NOT_PAGES

QUICK_SECONDS = 0.1
LINKS_A_ROUTE, CHOICES_A_FILTER, PAIRS_A_FORM, SLOWEST_SHOWN = 10, 7, 20, 8
# The erasure's preview reads the whole store, and has a stage of its own.
LEFT_OUT = {*NOT_PAGES, "erase", "settings_transfer_export"}
# Another value of these shows something else. Of the other parameters, one value stands for all.
CHOOSING = {"tab", "do", "rule", "kind", "owner", "channel", "missing", "age", "expiry", "for"}
TYPED = {
    "q": ("coffee", "nothinghasthis", "thread", people.person_id(1)[:4]),
    "source": ("crm-import", "handbook"),
    "namespace": ("customers", "outlet", "crm"),
    "person": (people.person_id(1),),
    "since": ("2020-01-01",),
    "until": ("2020-01-01",),
}


def crawl(bench: Bench) -> None:
    with browsing.browsing("--no-worker") as (server, admin):
        _report("an admin", dict(_timed(admin)))
        for limit in ("customers", "outlet"):
            _report(f"an account limited to {limit}", dict(_timed(browsing.Browser(server, limit))))


def _report(who: str, seconds: dict[str, float]) -> None:
    slow = sorted((path for path in seconds if seconds[path] >= QUICK_SECONDS), key=seconds.__getitem__, reverse=True)
    quick = f"{len(seconds) - len(slow)} of {len(seconds)} under {duration(QUICK_SECONDS)}"
    say(f"Crawl as {who}, {len(set(map(_route, seconds)))} routes, p95", duration(measuring.p95([*seconds.values()])))
    say("Its addresses", quick, "", "", not slow)
    for path in slow[:SLOWEST_SHOWN]:
        say(path[:100], duration(seconds[path]))


def _timed(browser: browsing.Browser) -> Iterator[tuple[str, float]]:
    """A slow address is asked for again, and the quicker time counts."""
    waiting, seen, links = deque([("/", True)]), set[Hashable](), Counter[str]()
    while waiting:
        (path, is_followed), began = waiting.popleft(), time.perf_counter()
        status, body = browser.ask(path)
        seconds = time.perf_counter() - began
        assert status < 500, (status, path)
        if status != 200:
            continue
        yield path, min(seconds, measuring.timed(partial(browser.ask, path))) if seconds >= QUICK_SECONDS else seconds
        if not (is_followed and b"<main" in body):
            continue
        page = BeautifulSoup(body, "html.parser")
        for link in page.select("a[href^='/'], a[href^='?']"):
            target = urljoin(path, str(link["href"])).partition("#")[0]
            if (route := _route(target)) not in LEFT_OUT and _kind(target) not in seen and links[route] < LINKS_A_ROUTE:
                seen.add(_kind(target))
                links[route] += 1
                waiting.append((target, True))
        for form in page.select("form:not([method=post])"):
            action = urlsplit(urljoin(path, str(form.get("action", "")))).path
            kept = {str(field["name"]): str(field.get("value", "")) for field in form.select("input[type=hidden]")}
            if (identity := (_route(action), "form", kept.get("tab"))) not in seen:
                seen.add(identity)
                waiting += ((f"{action}?{urlencode(kept | chosen)}", False) for chosen in _filters(form))


def _filters(form: Tag) -> list[dict[str, str]]:
    """Each choice alone, and some pairs."""
    choices = []
    for field in form.select("select[name], input[name]:not([type=hidden])"):
        name, offered = str(field["name"]), [str(one["value"]) for one in field.select("option[value]:not([value=''])")]
        choices += [(name, value) for value in (offered or TYPED.get(name, ()))[:CHOICES_A_FILTER]]
    pairs = [dict(pair) for pair in combinations(choices, 2) if len(dict(pair)) == 2]
    return [dict([one]) for one in choices] + random.Random(1).sample(pairs, min(len(pairs), PAIRS_A_FORM))


def _route(path: str) -> str:
    return resolve(urlsplit(path).path).url_name or ""


def _kind(path: str) -> Hashable:
    query = parse_qsl(urlsplit(path).query)
    return _route(path), frozenset((name, value if name in CHOOSING else "") for name, value in query)
