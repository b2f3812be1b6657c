import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryadmin", "0006_tokens"),
    ]

    operations = [
        migrations.CreateModel(
            name="MailState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "recipients",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("sent_at", models.DateTimeField(null=True)),
                ("failed_at", models.DateTimeField(null=True)),
                ("error", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", models.TextField()),
                ("events", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("secret", models.TextField()),
                ("paused", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="AnnouncedReturn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("person_hash", models.TextField()),
                ("erased_at", models.DateTimeField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("person_hash", "erased_at"), name="return_once")],
            },
        ),
        migrations.CreateModel(
            name="Reminder",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("stage", models.TextField()),
                ("due_on", models.DateField()),
                ("recipient", models.TextField()),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memoryadmin.request"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("recipient", "request", "stage", "due_on"), name="reminder_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                (
                    "event",
                    models.TextField(
                        choices=[
                            ("request.opened", "A request was opened"),
                            ("request.extended", "A request was extended"),
                            ("request.refused", "A request was refused"),
                            ("request.closed", "A request was carried out and closed"),
                            ("erasure.completed", "An erasure was completed"),
                            ("erasure.incomplete", "An erasure left something to decide"),
                            ("alert.request_overdue", "A request is overdue"),
                            ("alert.correction_overwritten", "The agent overwrote a correction"),
                            ("alert.quarantined_again", "The agent wrote a quarantined fact again"),
                            ("alert.person_returned", "An erased person came back"),
                            ("alert.run_needs_approval", "A policy run waits for approval"),
                            ("webhook.test", "A test"),
                        ]
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("request_id", models.BigIntegerField(null=True)),
                ("revision_id", models.BigIntegerField(null=True)),
                ("person_hash", models.TextField(default="")),
                ("details", models.JSONField(default=dict)),
                (
                    "state",
                    models.TextField(
                        choices=[("pending", "Waiting"), ("done", "Delivered"), ("failed", "Failed")], default="pending"
                    ),
                ),
                ("attempts", models.IntegerField(default=0)),
                ("next_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("claimed_until", models.DateTimeField(null=True)),
                ("tried_at", models.DateTimeField(null=True)),
                ("status", models.IntegerField(null=True)),
                (
                    "problem",
                    models.TextField(
                        choices=[
                            ("unknown_host", "The host's name was not found"),
                            ("forbidden", "The host has an address that webhooks may not use"),
                            ("no_connection", "The connection failed"),
                            ("tls", "TLS failed, or the certificate is not trusted"),
                            ("timeout", "No answer in time"),
                            ("not_http", "The answer was not HTTP"),
                            ("expired", "The request's record has expired"),
                        ],
                        default="",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="memoryadmin.webhook",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("state", "pending")),
                        fields=["webhook", "next_at", "id"],
                        name="delivery_due",
                    ),
                    models.Index(fields=["-at", "-id"], name="delivery_newest"),
                ],
            },
        ),
    ]
