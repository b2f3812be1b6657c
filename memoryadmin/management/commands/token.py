from argparse import ArgumentParser
from typing import Any

from memoryadmin.errors import InvalidInput
from memoryadmin.management import base
from memoryadmin.models import Role
from memoryadmin.models.tokens import Token
from memoryadmin.services import tokens
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Make, list or revoke API tokens."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["create", "list", "revoke"])
        parser.add_argument("which", nargs="?", default="", metavar="NAME|ID", help="a new name, or an id to revoke")
        parser.add_argument("--role", nargs="+", action="extend", choices=Role.values)
        parser.add_argument(
            "--namespace", action="append", default=[], help="limit it to this namespace; may be repeated"
        )
        parser.add_argument("--days", type=int, default=tokens.DAYS, help="until it expires (%(default)s)")
        parser.add_argument("--per-minute", type=int, default=tokens.PER_MINUTE, help="calls allowed (%(default)s)")

    def handle(self, *args: Any, **options: Any) -> None:
        which = options["which"]
        if options["action"] == "create":
            limits = {name: options[name] for name in ("days", "per_minute")}
            issued = tokens.issue(
                COMMAND_LINE, name=which, roles=options["role"] or [], namespaces=options["namespace"], **limits
            )
            self.progress(f"Made {issued.token.title}, until {issued.token.expires_at:%Y-%m-%d}. It is shown only now.")
            self.say(issued.secret)
        elif options["action"] == "list":
            for token in tokens.every(COMMAND_LINE):
                self.say(_line(token))
        elif which.isascii() and which.isdigit() and len(which) < 19:
            self.say(f"Revoked {tokens.revoke(COMMAND_LINE, int(which)).title}.")
        else:
            raise InvalidInput("Give the token's id, which `memoryadmin token list` shows first.")


def _line(token: Token) -> str:
    used = f"last used {token.last_used_at:%Y-%m-%d %H:%M}" if token.last_used_at else "never used"
    parts = [token.pk, token.name, token.state, ",".join(token.roles), f"expires {token.expires_at:%Y-%m-%d}", used]
    if token.namespaces:
        parts.append(f"limited to {', '.join(token.namespaces)}")
    return "\t".join(map(str, parts))
