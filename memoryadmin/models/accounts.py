from django.contrib.auth.models import AbstractUser
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    SUPPORT = "support", _("Support")
    OPERATOR = "operator", _("Operator")
    COMPLIANCE = "compliance", _("Compliance")
    AUDITOR = "auditor", _("Auditor")
    ADMIN = "admin", _("Admin")


class Account(AbstractUser):
    roles = ArrayField(models.TextField(choices=Role), default=list)
    # Those that it is limited to. Empty: it has no limit.
    namespaces = ArrayField(models.TextField(), blank=True, default=list, db_default=[])
    # Empty: as the browser says.
    language = models.TextField(default="", blank=True)
    time_zone = models.TextField(default="", blank=True)
    # Who this is at the OpenID Connect provider. An issuer alone means that an admin has handed the account over
    # to the provider's user of the same name, who has not signed in yet.
    issuer = models.TextField(default="", blank=True)
    subject = models.TextField(default="", blank=True)
    # Of the one link that can set the password.
    link_hash = models.TextField(default="", blank=True)
    link_expires_at = models.DateTimeField(null=True, blank=True)
    # Raised to end every session.
    session_epoch = models.IntegerField(default=0)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(namespaces=[]) | ~models.Q(roles__contains=["admin"]), name="account_admin_unlimited"
            ),
            models.UniqueConstraint(Lower("username"), name="account_name_ignores_case"),
            models.UniqueConstraint(
                fields=["issuer", "subject"], condition=~models.Q(subject=""), name="account_one_per_subject"
            ),
        ]

    @property
    def role_labels(self) -> list[str]:
        return [str(role.label) for role in Role if role in self.roles]


class SignInPolicy(models.Model):
    """A single row. Until there is one, the defaults hold."""

    class SecondFactor(models.TextChoices):
        OPTIONAL = "optional", _("Optional")
        WITH_PASSWORD = "with_password", _("Required for accounts with a password")
        EVERYONE = "everyone", _("Required for everyone, also after single sign-on")

    second_factor = models.TextField(choices=SecondFactor, default=SecondFactor.OPTIONAL)
    idle_minutes = models.IntegerField(default=30)
    session_hours = models.IntegerField(default=12)

    def requires_second_factor(self, account: Account) -> bool:
        if self.second_factor == self.SecondFactor.WITH_PASSWORD:
            return not account.issuer
        return self.second_factor == self.SecondFactor.EVERYONE
