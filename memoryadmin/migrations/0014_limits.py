"""The namespaces to which accounts and tokens are limited, and under which requests, receipts and runs were made."""

from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0013_key_prints")]

    operations = [
        *(
            migrations.AddField(
                name, "namespaces", ArrayField(models.TextField(), blank=True, default=list, db_default=[])
            )
            for name in ("account", "token", "request", "receipt", "run")
        ),
        *(
            migrations.AddConstraint(
                name,
                models.CheckConstraint(
                    condition=models.Q(namespaces=[]) | ~models.Q(roles__contains=["admin"]),
                    name=f"{name}_admin_unlimited",
                ),
            )
            for name in ("account", "token")
        ),
    ]
