"""People are indexed under the first label or two of their namespaces, for limited accounts."""

from django.db import migrations, models

PATIENTLY = "SET LOCAL statement_timeout = 0"
FIRST, SECOND = (
    models.Func(models.F("prefix"), template=f"(left(split_part(%(expressions)s, '.', {place}), 64) COLLATE \"C\")")
    for place in (1, 2)
)
# A label may be somebody's id, which the statistics would keep after an erasure.
UNSAMPLED = ";".join(
    f"ALTER INDEX {index} ALTER {column} SET STATISTICS 0"
    for index, column in (("catalog_tenant", 1), ("catalog_subtenant", 1), ("catalog_subtenant", 2))
)


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0023_not_owned_in_order")]

    operations = [
        migrations.RunSQL(PATIENTLY, migrations.RunSQL.noop),
        migrations.AddIndex("catalogentry", models.Index(FIRST, models.F("person"), name="catalog_tenant")),
        migrations.AddIndex("catalogentry", models.Index(FIRST, SECOND, models.F("person"), name="catalog_subtenant")),
        migrations.RunSQL(UNSAMPLED, migrations.RunSQL.noop),
    ]
