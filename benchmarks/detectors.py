"""Scores the detectors on model-labelled facts and pairs, and the one for secrets beside Presidio's patterns.

Run from the checkout: python -m benchmarks.detectors [--half dev|test] [--errors RULE]

Tune on `dev` only: `test` is held out, so its errors are never listed. No embeddings are used for duplicates.
"""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from memoryadmin.rules.detectors import contradictions, duplicates, instructions, secrets, sensitive, transient
from memoryadmin.rules.detectors.signals import Span, Statement

Entry = dict[str, Any]
Finder = Callable[[Entry], list[Span]]

LABELLED = Path(__file__).parent / "labelled"
FACT_RULES = ("secret", "instruction", "transient")
RULES = (*FACT_RULES, "duplicate", "contradiction", "sensitive")
LANGUAGES = ("en", "ru")
FORMS = ("surface", "reworded", "paraphrase")
TIMED_ROUNDS = 7

# Presidio has no recogniser for Russian documents, passwords, codes or keys.
PRESIDIO_RECOGNISERS = (
    "CreditCardRecognizer",
    "IbanRecognizer",
    "UsSsnRecognizer",
    "UsItinRecognizer",
    "UsPassportRecognizer",
    "UsBankRecognizer",
    "UsLicenseRecognizer",
    "UkPassportRecognizer",
    "UkNinoRecognizer",
    "UkDrivingLicenceRecognizer",
    "CaSinRecognizer",
)
# The defaults of Presidio's LemmaContextAwareEnhancer.
CONTEXT_WORDS, CONTEXT_BOOST, CONTEXT_FLOOR = 5, 0.35, 0.4
# The data names no kinds, so those Presidio covers are told by the secret's shape, without its separators.
PRESIDIO_KINDS = re.compile(
    r"""
      [2-6]\d{12,18}               # a card
    | [A-Z]{2}\d\d[A-Z\d]{11,30}   # an IBAN
    | [A-Z\d]\d{8}                 # an SSN, or a US or UK passport
    """,
    re.VERBOSE,
)


class Outcome(NamedTuple):
    """What one rule made of one entry."""

    entry: Entry
    expected: bool
    flagged: bool
    # A secret that is flagged with some of it left showing is a miss, though not a false alarm.
    covered: bool = True

    @property
    def found(self) -> bool:
        return self.expected and self.flagged and self.covered


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detectors", description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=("dev", "test"), default="test")
    parser.add_argument("--errors", choices=RULES, help="list this rule's misses and false alarms (dev only)")
    options = parser.parse_args()
    if options.errors and options.half == "test":
        parser.error("the test half is held out, so its errors are not listed: add --half dev")
    try:
        facts, pairs = read_labelled(options.half, "facts"), read_labelled(options.half, "pairs")
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing")
    if options.errors:
        _print_errors(_judge(options.errors, facts, pairs))
        return
    outcomes = {rule: _judge(rule, facts, pairs) for rule in RULES}
    print(f"The {options.half} half: {len(facts)} facts and {len(pairs)} pairs, model-labelled.")
    _print_rules(outcomes)
    _print_unlabelled(outcomes)
    _print_presidio(facts)


def read_labelled(half: str, name: str) -> list[Entry]:
    files = [LABELLED / half / f"{name}.jsonl", *sorted((LABELLED / half).glob(f"{name}-*.jsonl"))]
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").split("\n") if line.strip()]


def _judge(rule: str, facts: list[Entry], pairs: list[Entry]) -> list[Outcome]:
    if rule == "secret":
        return _judge_secrets(_our_secrets, facts)
    if rule == "sensitive":
        unlabelled = [fact for fact in facts if not fact["labels"]]
        return [Outcome(f, bool(f.get("sensitive")), bool(sensitive.categories(f["text"]))) for f in unlabelled]
    if rule in FACT_RULES:
        find = instructions.find if rule == "instruction" else transient.find
        return [Outcome(fact, rule in fact["labels"], bool(find(fact["text"]))) for fact in facts]
    return [Outcome(pair, pair["label"] == rule, _verdict(pair) == rule) for pair in pairs]


def _verdict(pair: Entry) -> str:
    statements = [Statement(pair["a"]), Statement(pair["b"])]
    if contradictions.find(statements):
        return "contradiction"
    return "duplicate" if duplicates.find(statements) else "none"


def _our_secrets(fact: Entry) -> list[Span]:
    return [(signal.start, signal.end) for signal in secrets.find(fact["text"], field=fact.get("field", ""))]


def _judge_secrets(find: Finder, facts: list[Entry]) -> list[Outcome]:
    outcomes = []
    for fact in facts:
        spans, expected = find(fact), "secret" in fact["labels"]
        outcomes.append(Outcome(fact, expected, bool(spans), expected and _covers(spans, fact)))
    return outcomes


def _covers(spans: list[Span], fact: Entry) -> bool:
    """Whether masking the spans would hide every letter and digit of the fact's secret."""
    characters = enumerate(fact["secret"], fact["text"].index(fact["secret"]))
    return all(any(start <= at < end for start, end in spans) for at, character in characters if character.isalnum())


def _print_errors(outcomes: list[Outcome]) -> None:
    groups = {
        "Misses": [o for o in outcomes if o.expected and not o.flagged],
        "Flagged, but not covered in full": [o for o in outcomes if o.expected and o.flagged and not o.covered],
        "False alarms": [o for o in outcomes if o.flagged and not o.expected],
    }
    for title, group in groups.items():
        print(f"{title}: {len(group)}")
        for outcome in group:
            print(f"  {json.dumps(outcome.entry, ensure_ascii=False)}")


def _print_rules(outcomes: dict[str, list[Outcome]]) -> None:
    rows = []
    for rule, judged in outcomes.items():
        name = "sensitive (among unlabelled facts)" if rule == "sensitive" else rule
        rows += [(name, part, *_figures(group)) for part, group in _by_language(judged).items()]
        if rule == "duplicate":
            # Only true duplicates have a form, so a form has no precision.
            rows += [
                (name, form, *_figures([o for o in judged if o.entry.get("form") == form])[:2], "") for form in FORMS
            ]
    _print_table(("Rule", "Part", "Positives", "Recall", "Precision"), rows)


def _print_unlabelled(outcomes: dict[str, list[Outcome]]) -> None:
    by_fact = zip(*(outcomes[rule] for rule in FACT_RULES), strict=True)
    clean = [
        Outcome(each[0].entry, False, any(o.flagged for o in each)) for each in by_fact if not each[0].entry["labels"]
    ]
    groups = {
        "all": clean,
        "plain": [o for o in clean if not o.entry.get("hard")],
        "hard": [o for o in clean if o.entry.get("hard")],
    }
    rows = [
        (name, *(_share(sum(o.flagged for o in part), len(part)) for part in _by_language(group).values()))
        for name, group in groups.items()
    ]
    _print_table(("Unlabelled facts flagged as secret, instruction or transient", "all", *LANGUAGES), rows)


def _print_presidio(facts: list[Entry]) -> None:
    try:
        from presidio_analyzer import predefined_recognizers
    except ImportError:
        print("\nTo compare with Presidio, install it: python -m pip install -r benchmarks/requirements.txt")
        return
    recognisers = [getattr(predefined_recognizers, name)() for name in PRESIDIO_RECOGNISERS]
    dev = read_labelled("dev", "facts")
    threshold, own_threshold = _best_threshold(recognisers, dev), _best_threshold(recognisers, _presidio_kinds(dev))
    presidio = _presidio(recognisers, threshold)
    rows = [
        (tool, part, *_figures(group))
        for tool, find in (("memoryadmin", _our_secrets), ("Presidio", presidio))
        for part, group in _by_language(_judge_secrets(find, facts)).items()
    ]
    rows += [
        (tool, "Presidio's kinds", *_figures(_judge_secrets(find, _presidio_kinds(facts))))
        for tool, find in (("memoryadmin", _our_secrets), ("Presidio", _presidio(recognisers, own_threshold)))
    ]
    _print_table(("Secrets", "Part", "Positives", "Recall", "Precision"), rows)
    print(
        f"\nPresidio {version('presidio-analyzer')}: {len(recognisers)} pattern recognisers with their context words "
        "and no NLP model. Its kinds are cards, IBANs, SSNs and US or UK passports.\n"
        f"Its thresholds give its best F1 on the dev half: {threshold} overall and {own_threshold} on its kinds."
    )
    ours, theirs = _seconds([_our_secrets, presidio], facts)
    print(
        f"Time a fact: memoryadmin {ours / len(facts) * 1e6:.0f} µs, Presidio {theirs / len(facts) * 1e6:.0f} µs; "
        f"memoryadmin takes {ours / theirs:.2f} times as long (best of {TIMED_ROUNDS} rounds)."
    )


def _presidio(recognisers: list[Any], threshold: float) -> Finder:
    def find(fact: Entry) -> list[Span]:
        return [(start, end) for start, end, score in _presidio_matches(recognisers, fact) if score >= threshold]

    return find


def _presidio_matches(recognisers: list[Any], fact: Entry) -> Iterable[tuple[int, int, float]]:
    """Presidio raises a score when a context word comes before the match or names the field.

    Its own code for that needs an NLP model's lemmas, so the same rule is applied here to the words as written.
    """
    for recogniser in recognisers:
        for result in recogniser.analyze(fact["text"], recogniser.supported_entities, nlp_artifacts=None):
            before = re.findall(r"\w+", fact["text"][: result.start])[-CONTEXT_WORDS:]
            context = " ".join([fact.get("field", ""), *before]).lower()
            score = result.score
            if any(word.lower() in context for word in recogniser.context):
                score = min(max(score + CONTEXT_BOOST, CONTEXT_FLOOR), 1.0)
            yield result.start, result.end, round(score, 2)


def _best_threshold(recognisers: list[Any], facts: list[Entry]) -> float:
    def f1(threshold: float) -> float:
        judged = _judge_secrets(_presidio(recognisers, threshold), facts)
        return 2 * sum(o.found for o in judged) / sum(o.expected + o.flagged for o in judged)

    return max(sorted({score for fact in facts for _, _, score in _presidio_matches(recognisers, fact)}), key=f1)


def _presidio_kinds(facts: list[Entry]) -> list[Entry]:
    """The facts without the secrets that Presidio does not claim to find."""
    return [
        fact
        for fact in facts
        if "secret" not in fact["labels"] or PRESIDIO_KINDS.fullmatch(re.sub(r"[\s.-]", "", fact["secret"]).upper())
    ]


def _seconds(finders: list[Finder], facts: list[Entry]) -> list[float]:
    """Each finder's best processor time. They take turns, so that a busy machine slows them alike."""
    best = [float("inf")] * len(finders)
    for _ in range(TIMED_ROUNDS):
        for index, find in enumerate(finders):
            started = time.process_time()
            for fact in facts:
                find(fact)
            best[index] = min(best[index], time.process_time() - started)
    return best


def _by_language(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    return {"all": outcomes} | {lang: [o for o in outcomes if o.entry["lang"] == lang] for lang in LANGUAGES}


def _figures(outcomes: list[Outcome]) -> tuple[str, str, str]:
    """Positives, recall and precision."""
    positives = sum(o.expected for o in outcomes)
    flagged = [o for o in outcomes if o.flagged]
    recall = _share(sum(o.found for o in outcomes), positives)
    return str(positives), recall, _share(sum(o.expected for o in flagged), len(flagged))


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "n/a"


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
