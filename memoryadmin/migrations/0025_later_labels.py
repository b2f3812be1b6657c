"""People are indexed under the second and the third label of their namespaces, for limits that begin with `*`."""

from django.db import migrations, models

PATIENTLY = "SET LOCAL statement_timeout = 0"
# A label may be somebody's id, whose hash the statistics would keep after an erasure.
UNSAMPLED = "ALTER INDEX {} ALTER 1 SET STATISTICS 0"


def _indexing(place: int, name: str) -> list[migrations.AddIndex | migrations.RunSQL]:
    label = models.Func(models.F("prefix"), template=f"hashtext(split_part(%(expressions)s, '.', {place}))")
    return [
        migrations.AddIndex("catalogentry", models.Index(label, models.F("person"), name=name)),
        migrations.RunSQL(UNSAMPLED.format(name), migrations.RunSQL.noop),
    ]


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0024_tenants")]

    operations = [
        migrations.RunSQL(PATIENTLY, migrations.RunSQL.noop),
        *_indexing(2, "catalog_second_label"),
        *_indexing(3, "catalog_third_label"),
    ]
