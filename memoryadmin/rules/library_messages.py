"""The usual complaints of Pydantic and jsonschema, which speak only English."""

from memoryadmin.i18n import gettext_noop, retold

# A longer wording stands before one that would match it too.
WORDINGS = (
    gettext_noop("Field required"),
    gettext_noop("Input should be a valid string"),
    gettext_noop("Input should be a valid boolean"),
    gettext_noop("Input should be a valid boolean, unable to interpret input"),
    gettext_noop("Input should be a valid integer"),
    gettext_noop("Input should be a valid integer, unable to parse string as an integer"),
    gettext_noop("Input should be a valid integer, got a number with a fractional part"),
    gettext_noop("Input should be a valid number"),
    gettext_noop("Input should be a valid number, unable to parse string as a number"),
    gettext_noop("Input should be greater than or equal to %(limit)s"),
    gettext_noop("Input should be greater than %(limit)s"),
    gettext_noop("Input should be less than or equal to %(limit)s"),
    gettext_noop("Input should be less than %(limit)s"),
    gettext_noop("Input should be '%(others)s' or '%(last)s'"),
    gettext_noop("String should have at least 1 character"),
    gettext_noop("String should have at most %(limit)d characters"),
    gettext_noop("%(value)s is a required property"),
    gettext_noop("%(value)s is not of type %(type)s"),
    gettext_noop("%(value)s is not one of %(choices)s"),
    gettext_noop("%(value)s is less than the minimum of %(limit)s"),
    gettext_noop("%(value)s is greater than the maximum of %(limit)s"),
    gettext_noop("%(value)s is too long"),
    gettext_noop("%(value)s is too short"),
    gettext_noop("%(value)s should be non-empty"),
    gettext_noop("%(value)s does not match %(pattern)s"),
)


def translated(message: str) -> str:
    return retold(message, WORDINGS)
