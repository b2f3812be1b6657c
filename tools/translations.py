"""Brings the Russian catalog up to date with the source, compiles it, and prints what is left to translate.

The output is a batch: fill it in, and give it back as an argument. Exits with 1 while anything is left.
"""

import argparse
import json
import sys
from pathlib import Path

from babel.messages.catalog import Catalog

from tools import catalog, extraction

PACKAGE = Path(__file__).parent.parent / "memoryadmin"
PO = Path("locale/ru/LC_MESSAGES/django.po")


class BadBatch(Exception):
    pass


def main(arguments: list[str], package: Path = PACKAGE) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.translations", description=__doc__)
    parser.add_argument("batches", nargs="*", type=Path, metavar="BATCH", help="a JSON file of translations to add")
    batches = parser.parse_args(arguments).batches
    po, source = package / PO, list(extraction.marked(package))
    old = catalog.read(po.read_bytes())
    new = catalog.merged(old, source)
    for path in batches:
        try:
            _add(new, json.loads(path.read_bytes(), object_pairs_hook=_without_repeats))
        except (OSError, ValueError, BadBatch) as error:
            print(f"Nothing was changed, because of {path}:\n{error}", file=sys.stderr)
            return 2
    po.write_bytes(catalog.as_po(new))
    po.with_suffix(".mo").write_bytes(catalog.as_mo(new))
    return _report(old, new, source)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    batch: dict[str, object] = {}
    for key, russian in pairs:
        if batch.setdefault(key, russian) != russian:
            raise BadBatch(f"translated twice: {key}")
    return batch


def _add(into: Catalog, batch: object) -> None:
    if not isinstance(batch, dict):
        raise BadBatch('a batch is a JSON object, such as {"Save": "Сохранить"}')
    known, errors = catalog.messages(into), []
    for key, russian in batch.items():
        forms = russian if isinstance(russian, list) else [russian]
        if not (message := known.get(key)):
            errors.append(f"not in the source: {key}")
        elif not all(isinstance(form, str) for form in forms) or isinstance(russian, list) != message.pluralizable:
            errors.append(f"must be like {json.dumps(catalog.blank(message))}: {key}")
        elif any(forms):
            message.string = russian
            message.flags.discard("fuzzy")
            if why := catalog.fault(message):
                errors.append(f"{why}: {key}")
    if errors:
        raise BadBatch("\n".join(errors))


def _report(old: Catalog, new: Catalog, source: list[extraction.Marked]) -> int:
    current = catalog.messages(new)
    for key, message in catalog.messages(old).items():
        if key not in current:
            print(f"removed: {key} = {message.string}", file=sys.stderr)
    # In the order of the source, so that the strings of one page stay together.
    left: dict[str, catalog.Translation] = {}
    for one in source:
        key = catalog.name_of(one.context, one.text if isinstance(one.text, str) else one.text[0])
        if key not in left and (why := catalog.fault(current[key])):
            left[key] = catalog.blank(current[key])
            print(f"{one.place}: {why}: {one.text}", file=sys.stderr)
    print(json.dumps(left, ensure_ascii=False, indent=2))
    return 1 if left else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
