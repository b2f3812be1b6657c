"""What the models cannot say: rows that go with a catalog entry or a person, and no sampled values in pg_stats."""

from django.db import migrations

CASCADES = (("memoryscan", "entry_id", "catalogentry"), ("personscan", "person_id", "person"))
UNSAMPLED = {
    "finding": "person candidates prefix key source path fingerprint other_prefix other_key other_path "
    "other_fingerprint note",
    "mark": "person candidates prefix key path fingerprint note",
    "quarantined": "person candidates prefix key path row vectors vectors_of secrets reason",
    "runitem": "person candidates prefix key path fingerprint reason",
    "run": "question",
    "revision": "conversations displaced",
    "threadowner": "person candidates thread_id",
    "catalogentry": "ends",
    "memoryscan": "suspects",
}


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0003_review")]

    operations = [
        *(
            migrations.RunSQL(
                f"ALTER TABLE memoryadmin_{table} ADD CONSTRAINT {table}_follows FOREIGN KEY ({column}) "
                f"REFERENCES memoryadmin_{parent} ON DELETE CASCADE",
                f"ALTER TABLE memoryadmin_{table} DROP CONSTRAINT {table}_follows",
            )
            for table, column, parent in CASCADES
        ),
        migrations.RunSQL(
            [
                f'ALTER TABLE memoryadmin_{table} ALTER COLUMN "{column}" SET STATISTICS 0'
                for table, columns in UNSAMPLED.items()
                for column in columns.split()
            ],
            migrations.RunSQL.noop,
        ),
        # An older catalog has secrets among its search terms, and no labels. The next sync rebuilds it.
        migrations.RunSQL("UPDATE memoryadmin_catalogentry SET rules = -1", migrations.RunSQL.noop),
    ]
