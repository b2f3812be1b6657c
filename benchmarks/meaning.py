"""Scores embedders on search by meaning in the demo's facts, and as help for the duplicate detector.

Run from the checkout: python -m benchmarks.meaning [MODEL ...]

A model is a name on Hugging Face, a folder, or `hashing` for the demo's stand-in. The queries are model-labelled, and
the best cut-off is chosen on the same queries that score it. The pairs are those of the dev half.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from memoryadmin.demo import compose, embedder
from memoryadmin.errors import SetupError
from memoryadmin.local_model import DEFAULT, LocalEmbeddings
from memoryadmin.rules.detectors import duplicates
from memoryadmin.rules.detectors.signals import Statement

Embed = Callable[[list[str]], list[list[float]]]
Matrix = NDArray[numpy.float64]

PAIRS = Path(__file__).parent / "labelled" / "dev" / "pairs.jsonl"
SEARCH_CUT_OFFS = (0.3, 0.4, 0.5, 0.6)
DUPLICATE_CUT_OFFS = (0.85, 0.9, 0.95)

# A query, and a pattern for the facts that answer it in either language.
ANSWERED = {
    "cannot eat nuts": r"allerg.*(nut|almond)|(nut|almond).*allerg|аллерги.*(орех|арахис|миндал|фундук)",
    "owns a dog": r"spaniel|beagle|спаниель|бигль",
    "remote job": r"works from home|работает из дома",
    "cares about eco-friendly wrapping": r"plastic-free|empty tins|без пластика|пустые банки",
    "avoids caffeine late in the day": r"decaf after|только декаф",
    "limescale problem": r"hard tap water|жёсткая вода",
    "makes own bread and cakes": r"\bbakes?\b|печёт|печь",
    "little room for cookware": r"small kitchen|кухня маленькая",
    "how the customer settles the bill": r"\bpays\b|платит|оплачивает",
    "where to drop a package if nobody is in": r"can be left|можно оставить",
    "throws parties for friends": r"hosts dinner|собирает гостей",
    "frequent business trips": r"travels for work|командировк",
    "chilled drinks in the heat": r"cold brew|over ice|iced coffee|колд брю|со льдом|холодный кофе",
    "collects bonus rewards": r"loyalty points|баллы",
    "enjoys the outdoors": r"takes a flask|camping|берёт термос|палатк",
    "нельзя есть орехи": r"allerg.*(nut|almond)|(nut|almond).*allerg|аллерги.*(орех|арахис|миндал|фундук)",
    "есть домашнее животное": r"\bcat\b|spaniel|beagle|\bкот|кошк|спаниель|бигль",
    "трудится удалённо": r"works from home|работает из дома",
    "проблемы со здоровьем, высокий сахар": r"diabet|диабет",
    "увлекается выпечкой": r"\bbakes?\b|печёт|печь",
    "способ оплаты": r"\bpays\b|платит|оплачивает",
    "в каком городе проживает": r"lives in|lived in|based in|moved to|живёт (и работает )?в|переехал",
    "делает презенты родственникам": r"gift set for|sends presents|подарочный набор|отправляет подарки",
    "напиток на ночь": r"before bed|перед сном",
    "не хочет говорить по телефону": r"to phone calls|звонки не любит",
    "откуда услышал про нас": r"found the shop|first ordered after|о магазине|первый заказ",
    "сладкоежка": r"to most orders|к каждому заказу добавляет",
    "хочет учиться на курсах": r"workshops|would come again|мастер-класс|хочет прийти",
    "когда привозить заказ": r"deliveries|принимать курьера|бывает дома",
    "заточка лезвий": r"sharpens|точит ножи",
}
# Things that an agent might remember of someone, though the demo's does not.
UNANSWERED = (
    *("plays the violin", "drives an electric car", "supports a football club", "is afraid of flying"),
    *("invests in shares", "wears size 42 shoes", "likes horror films", "has a tattoo", "writes Python code"),
    *("grows tomatoes in a greenhouse", "goes swimming twice a week", "served in the navy", "collects stamps"),
    *("needs a new laptop charger", "favourite wine is merlot"),
    *("играет на гитаре", "ездит на мотоцикле", "болеет за хоккейную команду", "боится высоты"),
    *("торгует криптовалютой", "носит очки", "читает фантастику", "занимается боксом", "учит японский язык"),
    *("чинит крышу", "играет в шахматы", "служил в армии", "пишет стихи", "сломался принтер", "любит тёмное пиво"),
)


class Result(NamedTuple):
    """What the search made of one query."""

    language: str
    best_score: float
    # From 1, of the first relevant fact. None if there is no such fact.
    rank: int | None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.meaning", description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=[DEFAULT, "hashing"], metavar="MODEL")
    facts = _facts()
    for name in parser.parse_args().models:
        embed = embedder.embed if name == "hashing" else LocalEmbeddings(name).embed_documents
        started = time.perf_counter()
        try:
            embed(["load"])
        except SetupError as problem:
            parser.error(str(problem))
        loaded = time.perf_counter()
        vectors = _unit(embed, facts)
        speed = len(facts) / (time.perf_counter() - loaded)
        print(f"\n## {name}\n\n{len(facts)} facts at {speed:.0f} a second, after {loaded - started:.1f} s of loading.")
        results = _search(embed, facts, vectors)
        _print_accuracy(results)
        _print_cut_offs(results)
        _print_duplicates(embed)


def _facts() -> list[str]:
    memories = compose.shop(datetime(2026, 1, 1, tzinfo=UTC)).memories
    texts = [memory.value.get("text") for memory in memories if memory.namespace[-1] == "facts"]
    return sorted({text for text in texts if isinstance(text, str)})


def _unit(embed: Embed, texts: list[str]) -> Matrix:
    vectors = numpy.array(embed(texts), dtype=numpy.float64)
    return numpy.divide(vectors, numpy.linalg.norm(vectors, axis=1, keepdims=True), out=vectors)


def _search(embed: Embed, facts: list[str], vectors: Matrix) -> list[Result]:
    queries, results = [*ANSWERED, *UNANSWERED], []
    for query, scores in zip(queries, _unit(embed, queries) @ vectors.T, strict=True):
        rank = None
        if pattern := ANSWERED.get(query):
            ranked = enumerate(numpy.argsort(-scores), start=1)
            rank = next(place for place, index in ranked if re.search(pattern, facts[index], re.IGNORECASE))
        results.append(Result("en" if query.isascii() else "ru", float(scores.max()), rank))
    return results


def _print_accuracy(results: list[Result]) -> None:
    _print_header("Queries with an answer", "Top 1", "Top 5")
    for part in ("all", "en", "ru"):
        ranks = [result.rank for result in results if result.rank and part in ("all", result.language)]
        _print_row(part, *(_share([rank <= top for rank in ranks]) for top in (1, 5)))


def _print_cut_offs(results: list[Result]) -> None:
    def right(cut_off: float) -> int:
        return sum((result.best_score >= cut_off) == bool(result.rank) for result in results)

    best = max((hundredths / 100 for hundredths in range(100)), key=right)
    _print_header("Cut-off", "With an answer, something shown", "With none, nothing shown")
    for cut_off in sorted({best, *SEARCH_CUT_OFFS}):
        _print_row(
            f"{cut_off:.2f}{' (best)' if cut_off == best else ''}",
            _share([result.best_score >= cut_off for result in results if result.rank]),
            _share([result.best_score < cut_off for result in results if not result.rank]),
        )


def _print_duplicates(embed: Embed) -> None:
    pairs = [json.loads(line) for line in PAIRS.read_text(encoding="utf-8").splitlines() if line.strip()]
    cosines = (_unit(embed, [pair["a"] for pair in pairs]) * _unit(embed, [pair["b"] for pair in pairs])).sum(axis=1)
    expected = [pair["label"] == "duplicate" for pair in pairs]
    statements = [[Statement(pair["a"]), Statement(pair["b"])] for pair in pairs]
    _print_header("Duplicates, similar from", "Recall", "Precision", "Recall, cosine alone", "Precision, cosine alone")
    for cut_off in (None, *DUPLICATE_CUT_OFFS):
        close = [bool(cut_off and cosine >= cut_off) for cosine in cosines]
        found = [bool(duplicates.find(two, [(0, 1)] * near)) for two, near in zip(statements, close, strict=True)]
        _print_row(str(cut_off or "no embeddings"), *_figures(expected, found), *_figures(expected, close))


def _figures(expected: list[bool], flagged: list[bool]) -> tuple[str, str]:
    """Recall and precision."""
    return _share(list(compress(flagged, expected))), _share(list(compress(expected, flagged)))


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.1%} ({sum(outcomes)}/{len(outcomes)})" if outcomes else "n/a"


def _print_header(*names: str) -> None:
    print()
    _print_row(*names)
    _print_row(*["---"] * len(names))


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
