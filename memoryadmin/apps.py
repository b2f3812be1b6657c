from django.apps import AppConfig
from django.utils.translation import gettext

from memoryadmin import i18n


class MemoryAdminConfig(AppConfig):
    name = "memoryadmin"

    def ready(self) -> None:
        from memoryadmin.web import accounts, sessions

        i18n.use(gettext)
        accounts.audit_sign_ins()
        accounts.audit_second_factors()
        sessions.follow_sign_ins()
