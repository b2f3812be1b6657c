from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from memoryadmin import demo, environment, private_postgres
from memoryadmin.demo import embedder
from memoryadmin.errors import SetupError
from memoryadmin.management.commands import serve
from memoryadmin.models import Role
from memoryadmin.rules import config
from memoryadmin.services import accounts, capture, configure, requests, scan
from memoryadmin.services.access import COMMAND_LINE


class Command(serve.Command):
    help = "Run the dashboard on a private PostgreSQL with sample data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_address_arguments(parser)

    def prepare(self, options: dict[str, Any]) -> list[str]:
        if not settings.PRIVATE_DATABASE or len(settings.DATABASES) > 1:
            raise SetupError(
                "The demo writes sample data only into its own database. "
                f"Unset {environment.DATABASE_URL} and {environment.CHECKPOINT_URL}, or run `memoryadmin serve`."
            )
        self.migrate()
        # The configuration is saved last, so an interrupted first start seeds again and a later one never does.
        if configure.current(COMMAND_LINE) is None:
            demo.seed(private_postgres.connection_url(environment.home()), now=timezone.now(), report=self.progress)
            configure.save(COMMAND_LINE, config.from_toml(demo.CONFIG_TOML))
            _open_sample_requests()
            self.progress("Looking for bad memories")
            scan.scan()
            capture.switch_on(COMMAND_LINE)
        else:
            self.progress(embedder.describe())
        lines = [f"  {'Sign in as':<14}Password"]
        for role in Role.values:
            password = environment.secret(f"demo-{role}.password", length=9)
            if not accounts.exists(role):
                accounts.add(COMMAND_LINE, name=role, roles=[role], password=password)
            lines.append(f"  {role:<14}{password}")
        return lines


def _open_sample_requests() -> None:
    for person, kind, regime, days_ago in demo.REQUESTS:
        received_on = timezone.localdate() - timedelta(days=days_ago)
        details = requests.Details(
            kind, regime, received_on=received_on, reference=f"HD-{5600 - days_ago}", identity="contact"
        )
        requests.open_request(COMMAND_LINE, [person], details)
