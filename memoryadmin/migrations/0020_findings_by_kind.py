"""Findings are counted by kind of memory too, and indexed for the review queue's filters."""

from importlib import import_module

from django.db import migrations, models

earlier = import_module("memoryadmin.migrations.0011_totals_triggers")

BY_KIND = f"""
    SELECT 'findings', concat_ws(' ', CASE WHEN state = 'open' AND severity = 0 THEN 'age' ELSE state END, kind, rule),
           {earlier.NO_DAY}, count(*)
    FROM changed GROUP BY 2
"""
ADD_TO_OLD_FACTS = """
    WITH counted AS (
        INSERT INTO memoryadmin_oldfacts AS o (person, kind, number)
        SELECT person, coalesce(kind, ''), sign * count(*) FROM changed WHERE state = 'open' AND severity = 0
        GROUP BY person, ROLLUP (kind)
        ON CONFLICT (person, kind) DO UPDATE SET number = o.number + excluded.number RETURNING id, number
    )
    SELECT array_agg(id) INTO emptied FROM counted WHERE number <= 0;
    DELETE FROM memoryadmin_oldfacts WHERE id = ANY(emptied);
"""
COUNTED = earlier.ADD_TO_TOTALS.format(f"{earlier.OF_FINDINGS} UNION ALL {BY_KIND}") + ADD_TO_OLD_FACTS
FORGET = (
    "SET LOCAL statement_timeout = 0",
    "LOCK TABLE memoryadmin_finding IN SHARE MODE",
    "DELETE FROM memoryadmin_total WHERE facet IN ('open', 'age', 'asked', 'dismissed', 'findings')",
    "DELETE FROM memoryadmin_oldfacts",
)


def counting(body: str) -> tuple[str, str]:
    function = earlier.FUNCTION.replace("CREATE", "CREATE OR REPLACE").format(table="finding", body=body)
    of_all = body.replace("FROM changed", "FROM memoryadmin_finding")
    return function, earlier.WHAT_IS_THERE.format(table="finding", body=of_all)


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0019_filter_indexes")]

    operations = [
        migrations.RunSQL(FORGET, counting(earlier.COUNTED["finding"])),
        migrations.RemoveConstraint("oldfacts", "oldfacts_person"),
        migrations.RemoveIndex("oldfacts", "oldfacts_most"),
        migrations.AddField("oldfacts", "kind", models.TextField(db_default="")),
        migrations.AddConstraint("oldfacts", models.UniqueConstraint(fields=["person", "kind"], name="oldfacts_once")),
        migrations.AddIndex(
            "oldfacts", models.Index(fields=["kind", "-number", "person"], name="oldfacts_most_of_kind")
        ),
        migrations.AddIndex("finding", models.Index(fields=["kind", "-severity", "id"], name="finding_queue_of_kind")),
        migrations.AddIndex(
            "finding", models.Index(fields=["prefix"], opclasses=["text_pattern_ops"], name="finding_namespace")
        ),
        migrations.AddIndex(
            "finding",
            models.Index(
                models.Func(models.F("source"), function="hashtext", output_field=models.IntegerField()),
                name="finding_source",
            ),
        ),
        migrations.RunSQL("ALTER INDEX finding_source ALTER 1 SET STATISTICS 0", migrations.RunSQL.noop),
        migrations.RunSQL(counting(COUNTED), FORGET),
    ]
