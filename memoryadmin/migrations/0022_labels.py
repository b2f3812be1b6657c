"""Memories and findings are indexed by the labels of their namespace, for limits that name one after a `*`."""

from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models

LABELS = models.Func(models.F("prefix"), template="string_to_array(%(expressions)s, '.')")
PATIENTLY = "SET LOCAL statement_timeout = 0"
# A label may be somebody's id, which the statistics would keep after an erasure.
TUNED = "ALTER INDEX {0} SET (gin_pending_list_limit = 512); ALTER INDEX {0} ALTER 1 SET STATISTICS 0"


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0021_crossed_filters")]

    operations = [
        migrations.RunSQL(PATIENTLY, migrations.RunSQL.noop),
        migrations.AddIndex("catalogentry", GinIndex(LABELS, name="catalog_labels")),
        migrations.RunSQL(TUNED.format("catalog_labels"), migrations.RunSQL.noop),
        migrations.AddIndex("finding", GinIndex(LABELS, name="finding_labels")),
        migrations.RunSQL(TUNED.format("finding_labels"), migrations.RunSQL.noop),
    ]
