"""The memories that are not one person's are indexed newest first."""

from django.db import migrations, models

PATIENTLY = "SET LOCAL statement_timeout = 0"


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0022_labels")]

    operations = [
        migrations.RunSQL(PATIENTLY, migrations.RunSQL.noop),
        migrations.AddIndex(
            "catalogentry",
            models.Index(
                fields=["status", "-updated_at", "-id"],
                condition=~models.Q(status="owned"),
                name="catalog_not_owned_newest",
            ),
        ),
        migrations.RemoveIndex("catalogentry", "catalog_not_owned"),
        migrations.RunSQL(migrations.RunSQL.noop, PATIENTLY),
    ]
