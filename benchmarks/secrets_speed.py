"""Times the secrets detector beside Presidio's pattern recognisers, which `benchmarks/requirements.txt` installs.

Run from the checkout: python -m benchmarks.secrets_speed
"""

import time
from collections.abc import Callable

from benchmarks.detectors import PRESIDIO_RECOGNISERS, read_labelled
from memoryadmin.rules.detectors import secrets

TEXTS_A_TURN = 100


def measure(texts: list[str]) -> tuple[float, float]:
    """Our processor seconds and Presidio's, for one pass over the texts. Raises ImportError without Presidio.

    Presidio runs only its recognisers for kinds of secret, called directly: no engine, language model or context
    scoring, each of which would slow it. Both compile their patterns beforehand, and neither caches a text.
    """
    from presidio_analyzer import predefined_recognizers

    recognisers = [getattr(predefined_recognizers, name)() for name in PRESIDIO_RECOGNISERS]

    def presidio(text: str) -> object:
        return [one.analyze(text, one.supported_entities, nlp_artifacts=None) for one in recognisers]

    warm_up = [fact["text"] for fact in read_labelled("dev", "facts") if "secret" in fact["labels"]]
    _seconds(secrets.find, warm_up)
    _seconds(presidio, warm_up)
    ours = theirs = 0.0
    # They take turns, so that a busy machine slows them alike.
    for start in range(0, len(texts), TEXTS_A_TURN):
        ours += _seconds(secrets.find, texts[start : start + TEXTS_A_TURN])
        theirs += _seconds(presidio, texts[start : start + TEXTS_A_TURN])
    return ours, theirs


def main() -> None:
    texts = [fact["text"] for fact in read_labelled("test", "facts")]
    try:
        ours, theirs = (seconds / len(texts) * 1e6 for seconds in measure(texts))
    except ImportError:
        raise SystemExit("Install Presidio first: python -m pip install -r benchmarks/requirements.txt") from None
    print(f"{len(texts)} facts: {ours:.0f} µs each, and Presidio {theirs:.0f} µs, or {theirs / ours:.1f} times that.")


def _seconds(find: Callable[[str], object], texts: list[str]) -> float:
    started = time.process_time()
    for text in texts:
        find(text)
    return time.process_time() - started


if __name__ == "__main__":
    main()
