"""What every call passes before its view: a token, its rate, its roles, and the form of its input."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, cast

from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja import Router
from ninja.security.http import HttpAuthBase

from memoryadmin.api import problems, wire
from memoryadmin.errors import InvalidField, NotAllowed
from memoryadmin.rules import values
from memoryadmin.services import limits, tokens
from memoryadmin.services.access import GRANTS, Actor, Permission

View = TypeVar("View", bound=Callable[..., Any])

ALWAYS_POSSIBLE = (401, 403, 404, 409, 422, 429, 503)
WITH_A_BODY = (411, 413, 415)


class Token(HttpAuthBase):
    """Cookies count for nothing here, which is why the API needs no CSRF check."""

    openapi_scheme = "bearer"

    def __init__(self, needs: Permission | None = None, *, honours_limit: bool = False) -> None:
        super().__init__()
        self.needs = needs
        self.honours_limit = honours_limit
        self.parameters: Collection[str] = ()
        self.takes_body = False

    def __call__(self, request: HttpRequest) -> Actor:
        call = cast(wire.Call, request)
        scheme, _gap, secret = call.headers.get("Authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == self.openapi_scheme else ""
        call.actor = tokens.admit(secret, address=call.META.get("REMOTE_ADDR", ""))
        if self.needs is None:
            raise NotAllowed(_("This page has no access rule, so nobody may open it."))
        limits.enter(call.actor.limit)
        call.actor.require(self.needs, honours_limit=self.honours_limit)
        for name, texts in call.GET.lists():
            values.check_text("".join([name, *texts]))
            # Passing over a misspelt filter would answer with everybody's data.
            if name not in self.parameters or len(texts) > 1:
                raise InvalidField(name[: problems.MAX_NAME_LENGTH], _("This parameter is unknown or repeated."))
        call.parsed = wire.read_body(call)
        if call.parsed and not self.takes_body:
            raise InvalidField("body", _("This call takes no body."))
        return call.actor


class Routes(Router):
    def route(
        self,
        line: str,
        needs: Permission,
        answers: Mapping[int, Any],
        *,
        summary: str,
        headers: Mapping[str, str] | None = None,
        honours_limit: bool = False,
    ) -> Callable[[View], View]:
        """`line` is a method and a path. `headers` describes those of the first answer."""
        method, path = line.split()
        refusals = (*ALWAYS_POSSIBLE, *(WITH_A_BODY if method in ("POST", "PUT") else ()))
        roles = ", ".join(role for role, granted in GRANTS.items() if needs in granted)
        roles += "" if honours_limit else ", with no limit to namespaces"
        described = {
            name: {"description": text, "schema": {"type": "string"}} for name, text in (headers or {}).items()
        }

        def register(view: View) -> View:
            token = Token(needs, honours_limit=honours_limit)
            self.add_api_operation(
                path,
                [method],
                view,
                auth=token,
                response={**answers, **dict.fromkeys(refusals, problems.Error)},
                operation_id=view.__name__,
                summary=summary,
                description=f"{' '.join((view.__doc__ or '').split())}\n\nRoles: {roles}.".strip(),
                openapi_extra={"responses": {next(iter(answers)): {"headers": described}}} if described else None,
            )
            models: list[Any] = self.path_operations[path].operations[-1].models
            queries = [model for model in models if model.__ninja_param_source__ == "query"]
            token.parameters = {name for model in queries for name in model.__ninja_flatten_map__}
            token.takes_body = any(model.__ninja_param_source__ == "body" for model in models)
            return view

        return register
