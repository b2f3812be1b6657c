"""What the models cannot say: an append-only audit log, no sampled values in pg_stats, and the cache table."""

from django.db import migrations

APPEND_ONLY = """
CREATE FUNCTION memoryadmin_audit_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- Sealing is the one change allowed: it fills in an entry's place in the chain, once.
    IF TG_OP = 'UPDATE' THEN
        IF OLD.position IS NULL
           AND to_jsonb(NEW) - 'position' - 'chain_hash' = to_jsonb(OLD) - 'position' - 'chain_hash' THEN
            RETURN NEW;
        END IF;
    END IF;
    RAISE EXCEPTION 'the audit log is append-only';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON memoryadmin_auditentry
    FOR EACH ROW EXECUTE FUNCTION memoryadmin_audit_is_append_only();
CREATE TRIGGER never_truncated BEFORE TRUNCATE ON memoryadmin_auditentry
    FOR EACH STATEMENT EXECUTE FUNCTION memoryadmin_audit_is_append_only();
"""

CACHE = """
CREATE TABLE memoryadmin_cache (cache_key varchar(255) PRIMARY KEY, value text NOT NULL, expires timestamptz NOT NULL);
CREATE INDEX memoryadmin_cache_expires ON memoryadmin_cache (expires);
"""

# pg_stats keeps sample values of a column long after their rows are erased.
UNSAMPLED = {
    "catalogentry": "person candidates prefix key sources channels terms identity label spellings content_hash",
    "conversation": "person candidates thread_id",
    "person": "person name contacts contact_keys search_text",
    "revision": "person candidates prefix key reason summary source before after vectors",
    "confirmation": "person candidates prefix key fingerprint",
    "request": "people reference extension_reason closing_reason decisions previewed clues",
    "requestnote": "person candidates text",
    "requestfact": "person candidates prefix key path fingerprint",
    "protection": "person candidates reason",
    "vaultitem": "person candidates prefix key thread_id content content_hash",
    "consent": "person candidates note",
    "customerlink": "person candidates",
}


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0001_initial")]

    operations = [
        migrations.RunSQL([APPEND_ONLY], "DROP FUNCTION memoryadmin_audit_is_append_only CASCADE"),
        migrations.RunSQL([CACHE], "DROP TABLE memoryadmin_cache"),
        migrations.RunSQL(
            [
                f'ALTER TABLE memoryadmin_{table} ALTER COLUMN "{column}" SET STATISTICS 0'
                for table, columns in UNSAMPLED.items()
                for column in columns.split()
            ],
            migrations.RunSQL.noop,
        ),
    ]
