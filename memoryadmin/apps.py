from django.apps import AppConfig
from django.utils.translation import gettext

from memoryadmin import i18n


class MemoryAdminConfig(AppConfig):
    name = "memoryadmin"

    def ready(self) -> None:
        from memoryadmin.web import accounts

        i18n.use(gettext)
        accounts.audit_sign_ins()
