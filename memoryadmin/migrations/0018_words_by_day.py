from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0017_lasting_records")]

    operations = [
        migrations.RunSQL("SET LOCAL statement_timeout = 0", migrations.RunSQL.noop),
        migrations.RemoveIndex("catalogentry", "catalog_terms"),
        migrations.AddIndex(
            "catalogentry",
            GinIndex(
                models.F("terms"),
                models.Func(models.F("updated_at"), template="ARRAY[(%(expressions)s AT TIME ZONE 'UTC')::date]"),
                name="catalog_terms",
            ),
        ),
        # Every search reads the whole of an index's pending list.
        migrations.RunSQL("ALTER INDEX catalog_terms SET (gin_pending_list_limit = 512)", migrations.RunSQL.noop),
    ]
