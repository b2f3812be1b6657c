"""The configuration: one Pydantic model, read and written as TOML."""

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Self

import tomli_w
from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import library_messages, profile_schema
from memoryadmin.rules.deadlines import DEFAULTS, Deadline, Regime, check_country
from memoryadmin.rules.guard import GuardSection
from memoryadmin.rules.patterns import ANY_LABEL, ANY_TAIL, PERSON, NamespacePattern, namespace_pattern, split
from memoryadmin.rules.recall import RecallSection
from memoryadmin.rules.review import MAX_POLICIES, Policy, RetentionSection, ReviewSection
from memoryadmin.rules.sections import ANY_CASE, Name, Section
from memoryadmin.rules.sections import Kind as Kind

MAX_CHARACTERS = 256 * 1024
MAX_LAYOUTS = 200


def _field(text: str) -> str:
    if "" in split(text):
        raise ValueError(_("must be a field name, or names joined by dots such as customer.id"))
    return text


def _one_placeholder(text: str) -> str:
    if text.count(PERSON) > 1:
        raise ValueError(_("holds {person} twice"))
    if unknown := re.search(r"\{\w*\}", text.replace(PERSON, "")):
        raise ValueError(_("holds %(found)s, but the only placeholder is {person}") % {"found": unknown.group()})
    return text


def _id_pattern(text: str) -> str:
    if PERSON not in _one_placeholder(text):
        raise ValueError(_("must hold {person}"))
    if f"*{PERSON}" in text or f"{PERSON}*" in text:
        raise ValueError(_("needs a separator between {person} and *, or u-1 would match the conversations of u-10"))
    return text


FieldName = Annotated[Name, AfterValidator(_field)]


class StoreSection(Section):
    schema_name: Name = Field(default="public", alias="schema")
    index_fields: tuple[Name, ...] = ("$",)


class Layout(Section):
    namespace: Name
    key: Annotated[Name, AfterValidator(_one_placeholder)] | None = None
    kind: Annotated[Kind, ANY_CASE] = Kind.FACTS
    person_field: FieldName | None = None
    text_field: FieldName | None = None
    source_field: FieldName | None = None
    date_field: FieldName | None = None
    confirmed_field: FieldName | None = None
    confidence_field: FieldName | None = None
    kind_field: FieldName | None = None
    reference_fields: tuple[FieldName, ...] = ()
    json_schema: dict[str, Any] | None = Field(default=None, alias="schema")

    @property
    def pattern(self) -> NamespacePattern:
        return namespace_pattern(self.namespace)

    @property
    def keyed_by_person(self) -> bool:
        return PERSON in (self.key or "")

    @property
    def shared(self) -> bool:
        return PERSON not in self.namespace and not self.keyed_by_person and self.person_field is None

    @property
    def owning(self) -> tuple[str, str | None, str | None]:
        """All of it that decides whose a memory is, the namespace first."""
        return self.namespace, self.key, self.person_field

    @field_validator("namespace")
    @classmethod
    def _check_namespace(cls, text: str) -> str:
        labels = split(_one_placeholder(text))
        if "" in labels:
            raise ValueError(_("has an empty label"))
        if ANY_TAIL in labels[:-1]:
            raise ValueError(_("may have ** only as its last label"))
        if any("*" in label and label not in (ANY_LABEL, ANY_TAIL) for label in labels):
            raise ValueError(_("may have * only as a whole label"))
        return text

    @field_validator("json_schema", mode="before")
    @classmethod
    def _read_schema(cls, schema: Any) -> Any:
        try:
            schema = json.loads(schema if isinstance(schema, str) else json.dumps(schema))
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError(_("is not valid JSON: %(cause)s") % {"cause": error}) from None
        if schema is not None:
            profile_schema.check_definition(schema)
        return schema

    @model_validator(mode="after")
    def _schema_needs_profile(self) -> Self:
        if self.json_schema is not None and self.kind is not Kind.PROFILE:
            raise ValueError(_('only a layout with kind = "profile" can have a schema'))
        return self


class Directory(Section):
    name: Name
    id_column: Name = "id"
    name_column: Name | None = None
    contact_columns: tuple[Name, ...] = ()


class PeopleSection(Section):
    dots: Name | None = None
    name_fields: tuple[FieldName, ...] = ("name",)
    contact_fields: tuple[FieldName, ...] = ("email", "phone")
    directory: Directory | None = None

    @field_validator("dots")
    @classmethod
    def _check_dots(cls, text: str | None) -> str | None:
        if text and "." in text:
            raise ValueError(_("cannot hold a dot, because a label cannot"))
        return text


class OwnerTable(Section):
    name: Name
    thread_column: Name = "thread_id"
    person_column: Name = "user_id"


class ThreadsSection(Section):
    schema_name: Name | None = Field(default=None, alias="schema")
    metadata_keys: tuple[Name, ...] = ("user_id", "langgraph_user_id")
    id_patterns: tuple[Annotated[Name, AfterValidator(_id_pattern)], ...] = ()
    owner_table: OwnerTable | None = None


class PrivacySection(Section):
    regime: Regime = Regime.GDPR
    country: Annotated[str, AfterValidator(check_country)] = "RU"
    deadlines: dict[str, Deadline] = {}
    second_approver: bool = False
    recheck_minutes: float = Field(default=5, ge=0, le=24 * 60)
    request_days: int = Field(default=1096, ge=0, le=36500)
    customer_page: bool = False
    customer_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    link_minutes: int = Field(default=60, ge=1, le=7 * 24 * 60)
    operator_name: Name | None = None
    operator_address: Name | None = None
    processor: Name | None = None
    system_name: Name | None = None
    purposes: Name | None = None
    recipients: Name | None = None
    retention: Name | None = None

    @field_validator("deadlines")
    @classmethod
    def _check_rule_names(cls, rules: dict[str, Deadline]) -> dict[str, Deadline]:
        if unknown := sorted(set(rules) - set(DEFAULTS)):
            names = {"name": unknown[0], "known": ", ".join(DEFAULTS)}
            raise ValueError(_("has no rule %(name)s; the rules are %(known)s") % names)
        return rules


class Config(Section):
    store: StoreSection = StoreSection()
    layouts: tuple[Layout, ...] = Field(default=(), max_length=MAX_LAYOUTS)
    people: PeopleSection = PeopleSection()
    threads: ThreadsSection = ThreadsSection()
    privacy: PrivacySection = PrivacySection()
    review: ReviewSection = ReviewSection()
    recall: RecallSection = RecallSection()
    guard: GuardSection = GuardSection()
    retention: RetentionSection = RetentionSection()
    policies: tuple[Policy, ...] = Field(default=(), max_length=MAX_POLICIES)

    @property
    def catalogued(self) -> tuple[object, ...]:
        """The sections that the catalog depends on."""
        return self.store, self.layouts, self.people, self.threads

    @property
    def owning(self) -> tuple[object, ...]:
        """All that decides whose a memory is. With `dots`, so does every place where an id may be spelt."""
        if self.people.dots:
            return self.catalogued
        return tuple(one.owning for one in self.layouts)

    @field_validator("policies")
    @classmethod
    def _check_policies(cls, policies: tuple[Policy, ...], info: ValidationInfo) -> tuple[Policy, ...]:
        names, layouts = [policy.name for policy in policies], info.data.get("layouts")
        for policy in policies:
            said = {"name": policy.name, "layout": policy.layout}
            if names.count(policy.name) > 1:
                raise ValueError(_("two are named “%(name)s”") % said)
            if policy.layout and layouts is not None and all(one.namespace != policy.layout for one in layouts):
                raise ValueError(_("“%(name)s” is for the layout %(layout)s, and there is no such layout") % said)
        return policies


def from_data(data: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(data, by_name=False)
    except ValidationError as error:
        raise InvalidInput("\n".join(_explain(problem) for problem in error.errors())) from None


def policy_from(data: Mapping[str, Any]) -> Policy:
    try:
        return Policy.model_validate(data)
    except ValidationError as error:
        problems = (problem | {"loc": problem["loc"] or (_("This policy"),)} for problem in error.errors())
        raise InvalidInput("\n".join(map(_explain, problems))) from None


def from_toml(text: str) -> Config:
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(_("The configuration is too large: the limit is %(n)d KB.") % {"n": MAX_CHARACTERS // 1024})
    if not text.strip():
        raise InvalidInput(_("The configuration is empty. Storing it would remove every layout."))
    try:
        return from_data(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(_("This is not valid TOML: %(cause)s.") % {"cause": error}) from None


def to_data(config: Config) -> dict[str, Any]:
    data = config.model_dump(mode="json", by_alias=True, exclude_none=True)
    for written, layout in zip(data["layouts"], config.layouts, strict=True):
        if not layout.reference_fields:
            del written["reference_fields"]
        if layout.json_schema is not None:
            # As text: TOML has no null, and jsonb would reorder the form's fields.
            written["schema"] = json.dumps(layout.json_schema, ensure_ascii=False, indent=2)
    return data


def to_toml(config: Config) -> str:
    data = to_data(config)
    tables = [tomli_w.dumps({"store": data["store"]})]
    tables += ["[[layouts]]\n" + tomli_w.dumps(layout, multiline_strings=True) for layout in data["layouts"]]
    tables += [
        tomli_w.dumps({name: data[name]})
        for name in ("people", "threads", "privacy", "review", "recall", "guard", "retention")
    ]
    tables += ["[[policies]]\n" + tomli_w.dumps(policy) for policy in data["policies"]]
    return "\n".join(tables)


def _explain(problem: Mapping[str, Any]) -> str:
    where = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in problem["loc"]).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return _("Unknown key %(key)s.") % {"key": where}
    if problem["type"] == "tuple_type":
        return _("%(key)s: must be a list.") % {"key": where}
    return f"{where}: {library_messages.translated(problem['msg'].removeprefix('Value error, '))}."
