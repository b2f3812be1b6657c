"""The guard's tables, and the functions through which an agent reaches them.

The functions take and return JSON as text. They run with our rights, so an agent's role needs only USAGE on the
schema. They wait for no lock and return their errors, because they share a connection with the agent's own work.
"""

import django.contrib.postgres.fields
from django.db import migrations, models

# `attachment.WRITE_LOCK`, which erasure, forgetting and redaction hold.
WRITE_LOCK = 0x6D656D61646D01

FUNCTION = """
CREATE FUNCTION memoryadmin.{name}(argument text) RETURNS text LANGUAGE plpgsql {rights}
SET lock_timeout = '50ms' SET jit = off {settings} AS $$
DECLARE
    said jsonb;
    answer jsonb := '{{}}';
BEGIN
    said := argument::jsonb;
    {body}
    RETURN answer::text;
EXCEPTION WHEN OTHERS THEN
    RETURN jsonb_build_object('error', SQLSTATE)::text;
END $$;
GRANT EXECUTE ON FUNCTION memoryadmin.{name}(text) TO PUBLIC;
"""
OURS = "SECURITY DEFINER SET search_path = pg_catalog, memoryadmin, pg_temp"
# A plan made while a table was empty would be kept as it grows.
BY_INDEX = "SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off"

BEING_ERASED = """
    SELECT unnest(people) AS person FROM memoryadmin_request
    WHERE kind = 'erasure' AND NOT only_facts AND (state = 'approved' OR watch_until IS NOT NULL)
"""
STATE = f"""
    SELECT jsonb_build_object(
        'version', newest.id,
        'toml', CASE WHEN newest.id IS DISTINCT FROM (said ->> 'version')::bigint THEN newest.toml END,
        'blocked', (SELECT coalesce(jsonb_agg(jsonb_build_array(person, reason)), '[]') FROM (
            SELECT person, 'consent_withdrawn' AS reason FROM memoryadmin_consent c WHERE withdrawn_on IS NOT NULL
                AND NOT EXISTS (SELECT FROM memoryadmin_consent later WHERE later.person = c.person AND later.id > c.id)
            UNION ALL SELECT person, 'restricted' FROM memoryadmin_protection WHERE kind = 'restriction'
            UNION ALL SELECT person, 'erased' FROM ({BEING_ERASED}) erased
        ) blocked)
    ) INTO answer
    FROM (SELECT) always LEFT JOIN (SELECT * FROM memoryadmin_configuration ORDER BY id DESC LIMIT 1) newest ON true;
"""
SPELLINGS = """
    SELECT jsonb_build_object('ids', coalesce(jsonb_agg(DISTINCT spelt), '[]')) INTO answer
    FROM memoryadmin_catalogentry, unnest(spellings) spelt WHERE label = said #>> '{}' AND label > '';
"""
STANDINGS = """
    SELECT jsonb_build_object('standings', coalesce(jsonb_agg(jsonb_build_array(
        prefix, key, fingerprint, kind, extract(epoch FROM at)) ORDER BY at), '[]')) INTO answer
    FROM (SELECT item ->> 0 AS prefix, item ->> 1 AS key FROM jsonb_array_elements(said) item) wanted, LATERAL (
        SELECT fingerprint, 'confirmed' AS kind, at FROM memoryadmin_confirmation
            WHERE (prefix, key) = (wanted.prefix, wanted.key)
        UNION ALL SELECT fingerprint, 'confirmed', at FROM memoryadmin_agentconfirmation
            WHERE (prefix, key) = (wanted.prefix, wanted.key)
        UNION ALL SELECT fingerprint, kind, coalesce(until, at) FROM memoryadmin_mark
            WHERE (prefix, key) = (wanted.prefix, wanted.key)
    ) standing;
"""
OWNER = """
    INSERT INTO memoryadmin_threadowner (thread_id, person, candidates, origin, account, at)
    VALUES (said ->> 0, said ->> 1, '{}', 'agent', 'the agent', clock_timestamp()) ON CONFLICT DO NOTHING;
"""
# With the caller's rights and search path, so `store` is the agent's own. A record counts only while its row still has
# the value that was written: whatever was erased, forgotten, redacted or rolled back meanwhile leaves nothing here.
RECORD = f"""
    IF NOT pg_try_advisory_xact_lock_shared({WRITE_LOCK}) THEN
        RAISE lock_not_available;
    END IF;
    SELECT memoryadmin.guard_file(jsonb_build_object(
        'refusals', said -> 'refusals', 'rows', coalesce(jsonb_agg(item - 'value'), '[]'))::text)::jsonb INTO answer
    FROM jsonb_array_elements(said -> 'rows') item
    WHERE item -> 'value' = coalesce(
        (SELECT s.value FROM store s WHERE s.prefix = item ->> 'prefix' AND s.key = item ->> 'key'), 'null');
"""
ROWS = f"""(
    SELECT * FROM jsonb_to_recordset(said -> 'rows') AS given(
        prefix text, key text, person text, candidates text[], held text[], sighted jsonb, confirms text, at float8)
    -- Longer than this, an address would not fit our index.
    WHERE octet_length(prefix) + octet_length(key) < 2000 AND person NOT IN ({BEING_ERASED})
) r"""
FILE = f"""
    INSERT INTO memoryadmin_refusalcount AS counted (day, reason, count)
    SELECT (now() AT TIME ZONE 'UTC')::date, key, value::bigint FROM jsonb_each_text(said -> 'refusals')
    WHERE key ~ '^[a-z_]{{1,30}}$' ORDER BY key
    ON CONFLICT (day, reason) DO UPDATE SET count = counted.count + excluded.count;

    WITH r AS (SELECT * FROM {ROWS} WHERE held IS NOT NULL),
    lapsed AS (
        DELETE FROM memoryadmin_sighting s USING r
        WHERE (s.prefix, s.key) = (r.prefix, r.key) AND s.fingerprint <> ALL(r.held)
    ), unconfirmed AS (
        DELETE FROM memoryadmin_agentconfirmation c USING r
        WHERE (c.prefix, c.key) = (r.prefix, r.key) AND c.fingerprint <> ALL(r.held)
    )
    INSERT INTO memoryadmin_sighting (prefix, key, person, candidates, fingerprint, source, thread_id, at)
    SELECT prefix, key, person, candidates, one ->> 0, one ->> 1, one ->> 2,
           least(to_timestamp((one ->> 3)::float8), clock_timestamp())
    FROM r, jsonb_array_elements(sighted) one ON CONFLICT DO NOTHING;

    -- As a confirmation by staff does, it answers a question and settles doubts.
    IF said @? '$.rows[*].confirms' THEN
        WITH r AS (SELECT DISTINCT ON (prefix, key, confirms) * FROM {ROWS} WHERE confirms IS NOT NULL),
        answered AS (
            DELETE FROM memoryadmin_mark m USING r
            WHERE (m.prefix, m.key, m.fingerprint, m.kind) = (r.prefix, r.key, r.confirms, 'ask')
        ), settled AS (
            DELETE FROM memoryadmin_finding f USING r
            WHERE (f.prefix, f.key, f.fingerprint) = (r.prefix, r.key, r.confirms) AND f.rule IN ('stale', 'low_confidence')
        ), reopened AS (
            UPDATE memoryadmin_finding f SET state = 'open' FROM r
            WHERE f.state = 'asked' AND f.rule NOT IN ('stale', 'low_confidence') AND (
                (f.prefix, f.key, f.fingerprint) = (r.prefix, r.key, r.confirms)
                OR (f.other_prefix, f.other_key, f.other_fingerprint) = (r.prefix, r.key, r.confirms))
        ), rescanned AS (
            UPDATE memoryadmin_memoryscan scan SET due = 'epoch' FROM memoryadmin_catalogentry e, r
            WHERE scan.entry_id = e.id AND (e.prefix, e.key) = (r.prefix, r.key)
        )
        INSERT INTO memoryadmin_agentconfirmation (prefix, key, person, candidates, fingerprint, at)
        SELECT prefix, key, person, candidates, confirms, least(to_timestamp(at), clock_timestamp()) FROM r
        ON CONFLICT (prefix, key, fingerprint) DO UPDATE SET at = excluded.at;
    END IF;
"""
FUNCTIONS = (
    ("guard_state", OURS, "", STATE),
    ("guard_spellings", OURS, BY_INDEX, SPELLINGS),
    ("guard_standings", OURS, BY_INDEX, STANDINGS),
    ("guard_owner", OURS, "", OWNER),
    ("guard_file", OURS, BY_INDEX, FILE),
    ("guard_record", "SECURITY INVOKER", BY_INDEX, RECORD),
)
# pg_stats keeps sample values of a column long after their rows are erased.
UNSAMPLED = {
    "sighting": "person candidates prefix key fingerprint source thread_id",
    "agentconfirmation": "person candidates prefix key fingerprint",
}


def _id() -> tuple[str, models.BigAutoField]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


def _about_a_fact(name: str, *texts: str) -> migrations.CreateModel:
    table = name.lower()
    people = django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None)
    return migrations.CreateModel(
        name=name,
        fields=[
            _id(),
            ("person", models.TextField()),
            ("candidates", people),
            *((column, models.TextField()) for column in ("prefix", "key", "fingerprint", *texts)),
            ("at", models.DateTimeField()),
        ],
        options={
            "abstract": False,
            "indexes": [
                models.Index(fields=["person"], name=f"{table}_person"),
                models.Index(
                    condition=models.Q(("candidates", []), _negated=True), fields=["id"], name=f"{table}_ambiguous"
                ),
            ],
            "constraints": [models.UniqueConstraint(fields=("prefix", "key", "fingerprint"), name=f"{table}_once")],
        },
    )


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0004_review_guards")]

    operations = [
        _about_a_fact("Sighting", "source", "thread_id"),
        _about_a_fact("AgentConfirmation"),
        migrations.CreateModel(
            name="RefusalCount",
            fields=[
                _id(),
                ("day", models.DateField()),
                ("reason", models.TextField()),
                ("count", models.BigIntegerField()),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("day", "reason"), name="refusalcount_once")]},
        ),
        migrations.AlterField(
            model_name="threadowner",
            name="origin",
            field=models.TextField(choices=[("hand", "Hand"), ("pruning", "Pruning"), ("agent", "Agent")]),
        ),
        migrations.RunSQL(
            [
                f'ALTER TABLE memoryadmin_{table} ALTER COLUMN "{column}" SET STATISTICS 0'
                for table, columns in UNSAMPLED.items()
                for column in columns.split()
            ],
            migrations.RunSQL.noop,
        ),
        *(
            migrations.RunSQL(
                [FUNCTION.format(name=name, rights=rights, settings=settings, body=body)],
                f"DROP FUNCTION memoryadmin.{name}",
            )
            for name, rights, settings, body in FUNCTIONS
        ),
    ]
