from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0018_words_by_day")]

    operations = [
        migrations.RunSQL("SET LOCAL statement_timeout = 0", migrations.RunSQL.noop),
        migrations.AddIndex(
            "catalogentry", models.Index(fields=["created_at"], include=["updated_at", "id"], name="catalog_created")
        ),
        migrations.AddIndex(
            "catalogentry", models.Index(fields=["known_since"], include=["updated_at", "id"], name="catalog_known")
        ),
        migrations.AddIndex(
            "catalogentry", models.Index(fields=["kind"], condition=~models.Q(kind="facts"), name="catalog_not_facts")
        ),
        migrations.AddIndex("catalogentry", GinIndex(fields=["channels"], name="catalog_channels")),
        migrations.RunSQL("ALTER INDEX catalog_channels SET (gin_pending_list_limit = 512)", migrations.RunSQL.noop),
    ]
