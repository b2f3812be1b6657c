"""A hash of each file in the keys folder, by which a lost or different one is noticed and named."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0012_accounts")]

    operations = [
        migrations.RunSQL(
            "CREATE TABLE memoryadmin_keyprint (name text PRIMARY KEY, print text NOT NULL)",
            "DROP TABLE memoryadmin_keyprint",
        )
    ]
