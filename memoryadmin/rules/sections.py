"""What the sections of the configuration share."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from memoryadmin.i18n import gettext as _


class Kind(StrEnum):
    """In the order of a person's page."""

    PROFILE = "profile"
    FACTS = "facts"
    NOTES = "notes"
    EPISODES = "episodes"
    INSTRUCTIONS = "instructions"
    DOCUMENTS = "documents"


def _name(text: str) -> str:
    if not text.strip():
        raise ValueError(_("must not be empty"))
    if "\x00" in text:
        raise ValueError(_("must not hold a NUL character"))
    return text


def _lower(word: Any) -> Any:
    return word.lower() if isinstance(word, str) else word


Name = Annotated[str, Field(max_length=500), AfterValidator(_name)]
ANY_CASE = BeforeValidator(_lower)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True)
