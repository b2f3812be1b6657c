"""A source's findings are indexed by severity too, and a channel's memories by kind. An unread index goes."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models

# Django adds it to a unique text, for a LIKE that we never ask.
TOKEN_LIKE = "memoryadmin_finding_token_d3f4a99e_like"
KIND = models.Func(models.F("kind"), template="ARRAY[%(expressions)s]", output_field=ArrayField(models.TextField()))
PATIENTLY = "SET LOCAL statement_timeout = 0"
SHORT_LIST = "ALTER INDEX {} SET (gin_pending_list_limit = 512)"
UNSAMPLED = "ALTER INDEX {} ALTER 1 SET STATISTICS 0"


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0020_findings_by_kind")]

    operations = [
        migrations.RunSQL(PATIENTLY, migrations.RunSQL.noop),
        migrations.AddIndex("catalogentry", GinIndex(models.F("channels"), KIND, name="catalog_channels_and_kind")),
        migrations.RunSQL(SHORT_LIST.format("catalog_channels_and_kind"), SHORT_LIST.format("catalog_channels")),
        migrations.RemoveIndex("catalogentry", "catalog_channels"),
        migrations.AddIndex(
            "finding",
            models.Index(
                models.Func(models.F("source"), function="hashtext", output_field=models.IntegerField()),
                models.F("severity"),
                name="finding_of_source",
            ),
        ),
        migrations.RunSQL(UNSAMPLED.format("finding_of_source"), UNSAMPLED.format("finding_source")),
        migrations.RemoveIndex("finding", "finding_source"),
        migrations.RunSQL(
            f"DROP INDEX IF EXISTS {TOKEN_LIKE}",
            f"CREATE INDEX {TOKEN_LIKE} ON memoryadmin_finding (token text_pattern_ops)",
        ),
        migrations.RunSQL(migrations.RunSQL.noop, PATIENTLY),
    ]
