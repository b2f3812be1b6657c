from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("memoryadmin", "0011_totals_triggers"),
    ]

    operations = [
        migrations.CreateModel(
            name="SignInPolicy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "second_factor",
                    models.TextField(
                        choices=[
                            ("optional", "Optional"),
                            ("with_password", "Required for accounts with a password"),
                            ("everyone", "Required for everyone, also after single sign-on"),
                        ],
                        default="optional",
                    ),
                ),
                ("idle_minutes", models.IntegerField(default=30)),
                ("session_hours", models.IntegerField(default=12)),
            ],
        ),
        migrations.AddField(
            model_name="account",
            name="issuer",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="account",
            name="language",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="account",
            name="link_expires_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="account",
            name="link_hash",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="account",
            name="session_epoch",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="account",
            name="subject",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="account",
            name="time_zone",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.UniqueConstraint(
                condition=models.Q(("subject", ""), _negated=True),
                fields=("issuer", "subject"),
                name="account_one_per_subject",
            ),
        ),
    ]
