"""Types that several parts of the API share."""

import base64
from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Any, Generic, TypeVar

from django.utils.translation import gettext as _
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from memoryadmin.rules.ownership import MAX_ID_LENGTH
from memoryadmin.services import paging
from memoryadmin.services.revise import MAX_REASON_LENGTH

T = TypeVar("T")
U = TypeVar("U")
D = TypeVar("D", date, datetime)

FIRST_YEAR, LAST_YEAR = 1901, 8999


def _spelled_out(given: Any) -> Any:
    """Pydantic would take any number for a Unix time."""
    if not isinstance(given, str) or given[4:5] != "-":
        raise ValueError(_("Write the date as in ISO 8601."))
    return given


def _plausible(day: D) -> D:
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise ValueError(
            _("The year must be between %(first)d and %(last)d.") % {"first": FIRST_YEAR, "last": LAST_YEAR}
        )
    return day


def _opened(cursor: str) -> str:
    try:
        return base64.b64decode(cursor + "=" * (-len(cursor) % 4), altchars="-_", validate=True).decode("ascii")
    except ValueError:
        raise ValueError(_("This is not the `next_cursor` of a page.")) from None


Day = Annotated[date, BeforeValidator(_spelled_out), AfterValidator(_plausible)]
Moment = Annotated[AwareDatetime, BeforeValidator(_spelled_out), AfterValidator(_plausible)]
PersonId = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH)]
# An empty filter is refused, or a client whose variable is unset would get everybody's data.
Filter = Annotated[str, Field(min_length=1, max_length=2000)]
Words = Annotated[str, Field(max_length=500)]
Reason = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_REASON_LENGTH),
    Field(description="Kept with the change.", examples=["The customer told us"]),
]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Paged(Input):
    cursor: Annotated[str, Field(max_length=200), AfterValidator(_opened)] = Field(
        "", description="The `next_cursor` of the page before."
    )

    @property
    def filters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"cursor"}, exclude_none=True)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Null on the last page. A page before it can be short, or empty.")
    total: int
    total_is_capped: bool = Field(description="There are more than `total`: counting stopped there.")


def page(found: paging.Page[U], present: Callable[[U], T]) -> dict[str, Any]:
    cursor = base64.urlsafe_b64encode(found.next_cursor.encode()).decode().rstrip("=")
    items = list(map(present, found.items))
    return {"items": items, "next_cursor": cursor or None, "total": found.total, "total_is_capped": found.capped}
