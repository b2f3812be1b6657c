from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0015_deleted_for")]

    operations = [
        migrations.RunSQL("SET LOCAL statement_timeout = 0", migrations.RunSQL.noop),
        migrations.AddIndex(
            "catalogentry",
            models.Index(
                models.Func(models.F("sources__0"), function="hashtext", output_field=models.IntegerField()),
                models.F("updated_at"),
                models.F("id"),
                name="catalog_first_source",
            ),
        ),
        migrations.RunSQL("ALTER INDEX catalog_first_source ALTER 1 SET STATISTICS 0", migrations.RunSQL.noop),
        migrations.AddIndex(
            "catalogentry",
            GinIndex(
                fields=["sources"],
                condition=models.Q(sources__1__isnull=False),
                fastupdate=False,
                name="catalog_more_sources",
            ),
        ),
    ]
