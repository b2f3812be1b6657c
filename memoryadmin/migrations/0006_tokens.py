import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryadmin", "0005_guard"),
    ]

    operations = [
        migrations.CreateModel(
            name="RateWindow",
            fields=[
                ("caller", models.TextField(primary_key=True, serialize=False)),
                ("calls", models.IntegerField()),
                ("ends_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("secret_hash", models.TextField(unique=True)),
                (
                    "roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(
                            choices=[
                                ("support", "Support"),
                                ("operator", "Operator"),
                                ("compliance", "Compliance"),
                                ("auditor", "Auditor"),
                                ("admin", "Admin"),
                            ]
                        ),
                        size=None,
                    ),
                ),
                ("per_minute", models.IntegerField()),
                ("made_by", models.TextField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                ("last_used_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key_hash", models.TextField(unique=True)),
                ("body_hash", models.TextField()),
                ("expires_at", models.DateTimeField(db_index=True)),
                ("request", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memoryadmin.request")),
            ],
        ),
    ]
