"""The optional second opinion of a LangChain chat model. It sends memories out, so it is off unless one is named."""

import logging
import pkgutil
from collections.abc import Sequence
from functools import cache
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.rules.detectors import judge, one_person
from memoryadmin.rules.detectors.hits import Hit, Row

logger = logging.getLogger(__name__)


class Failed(Exception):
    """The model did not answer, or not in the agreed form."""


def check() -> None:
    if settings.JUDGE:
        _load(settings.JUDGE)


def opinion(rows: Sequence[Row]) -> list[Hit]:
    """One call, about a person's newest facts."""
    if not (settings.JUDGE and (said := one_person.statements_of(rows)[-judge.MAX_FACTS :])):
        return []
    try:
        answer = _load(settings.JUDGE).invoke([("system", judge.TASK), ("human", judge.question(said))])
        return judge.hits(str(answer.text), said)
    except Exception as error:
        # The message may quote what was sent.
        logger.warning("The judge failed: %s", type(error).__name__)
        raise Failed from None


@cache
def _load(name: str) -> Any:
    """`package.module:object`, or a name for LangChain's `init_chat_model`."""
    try:
        model = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as not_importable:
        try:
            model = pkgutil.resolve_name("langchain.chat_models:init_chat_model")(name)
        except Exception as error:
            raise SetupError(
                _("MEMORYADMIN_JUDGE is neither importable (%(first)s) nor a model's name (%(second)s)")
                % {"first": not_importable, "second": error}
            ) from None
    if not hasattr(model := model() if isinstance(model, type) else model, "invoke"):
        raise SetupError(_("MEMORYADMIN_JUDGE names something that is not a LangChain chat model."))
    return model
