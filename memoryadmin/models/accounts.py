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

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="account_name_ignores_case")]
