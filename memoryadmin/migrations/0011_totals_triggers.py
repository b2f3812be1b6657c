"""The triggers that keep the totals, and the totals of what is there already."""

from django.db import migrations

NO_DAY = "date 'epoch'"
# In each statement `changed` holds the rows that came or went, and `sign` says which.
ADD_TO_TOTALS = """
    WITH counted AS (
        INSERT INTO memoryadmin_total AS t (facet, name, day, number)
        SELECT facet, name, day, sign * number FROM ({}) grouped(facet, name, day, number) ORDER BY 1, 2, 3
        ON CONFLICT (facet, name, day) DO UPDATE SET number = t.number + excluded.number RETURNING id, number
    )
    SELECT array_agg(id) INTO emptied FROM counted WHERE number <= 0;
    DELETE FROM memoryadmin_total WHERE id = ANY(emptied);
"""
OF_MEMORIES = f"""
    SELECT 'status', status, {NO_DAY}, count(*) FROM changed GROUP BY 2
    UNION ALL SELECT 'kind', kind, {NO_DAY}, count(*) FROM changed GROUP BY 2
    UNION ALL SELECT 'undated', '', {NO_DAY}, count(*) FROM changed WHERE undated HAVING count(*) > 0
    UNION ALL SELECT 'created', '', (created_at AT TIME ZONE 'UTC')::date, count(*) FROM changed GROUP BY 3
    UNION ALL SELECT 'known', '', (known_since AT TIME ZONE 'UTC')::date, count(*) FROM changed GROUP BY 3
    UNION ALL SELECT 'channel', channel, {NO_DAY}, count(*) FROM changed, unnest(channels) channel GROUP BY 2
    UNION ALL SELECT 'channel_undated', channel, {NO_DAY}, count(*) FROM changed, unnest(channels) channel
              WHERE undated GROUP BY 2
    UNION ALL SELECT 'channel_known', channel, (known_since AT TIME ZONE 'UTC')::date, count(*)
              FROM changed, unnest(channels) channel GROUP BY 2, 3
"""
ADD_TO_SOURCES = """
    WITH counted AS (
        INSERT INTO memoryadmin_source AS s (name, memories, people, first_seen, last_seen, recounted)
        SELECT source, sign * count(*), count(DISTINCT nullif(person, '') COLLATE "C"), min(created_at),
               max(updated_at), true
        FROM changed, unnest(sources) source GROUP BY source
        ON CONFLICT (name) DO UPDATE SET
            memories = s.memories + excluded.memories, recounted = false,
            people = least(s.people, s.memories + excluded.memories),
            first_seen = least(s.first_seen, excluded.first_seen), last_seen = greatest(s.last_seen, excluded.last_seen)
        RETURNING id, memories
    )
    SELECT array_agg(id) INTO emptied FROM counted WHERE memories <= 0;
    DELETE FROM memoryadmin_source WHERE id = ANY(emptied);
"""
OF_FINDINGS = f"""
    SELECT CASE WHEN state = 'open' AND severity = 0 THEN 'age' ELSE state END, rule, {NO_DAY}, count(*)
    FROM changed GROUP BY 1, 2
"""
ADD_TO_OLD_FACTS = """
    WITH counted AS (
        INSERT INTO memoryadmin_oldfacts AS o (person, number)
        SELECT person, sign * count(*) FROM changed WHERE state = 'open' AND severity = 0 GROUP BY person
        ON CONFLICT (person) DO UPDATE SET number = o.number + excluded.number RETURNING id, number
    )
    SELECT array_agg(id) INTO emptied FROM counted WHERE number <= 0;
    DELETE FROM memoryadmin_oldfacts WHERE id = ANY(emptied);
"""
# One statement for all, where a foreign key would run one for each row.
SCANS_FOLLOW = """
    IF sign < 0 THEN DELETE FROM memoryadmin_memoryscan WHERE entry_id = ANY(ARRAY(SELECT id FROM changed)); END IF;
"""
TRIGRAMS_FOLLOW = """
    IF sign < 0 THEN
        DELETE FROM memoryadmin_persontrigrams WHERE person_id = ANY(ARRAY(SELECT id FROM changed));
    ELSE
        INSERT INTO memoryadmin_persontrigrams (person_id, hashes)
        SELECT id, memoryadmin_trigrams(ARRAY[search_text]) FROM changed;
    END IF;
"""
TRIGRAMS = """
    CREATE FUNCTION memoryadmin_trigrams(texts text[]) RETURNS int[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
        SELECT ARRAY(SELECT hashtext(substr(one, place, 3))
                     FROM unnest(texts) one, generate_series(1, length(one) - 2) place) $$;
    CREATE FUNCTION memoryadmin_person_renamed() RETURNS trigger LANGUAGE plpgsql SET search_path = memoryadmin AS $$
    BEGIN
        UPDATE memoryadmin_persontrigrams SET hashes = memoryadmin_trigrams(ARRAY[NEW.search_text])
        WHERE person_id = NEW.id;
        RETURN NULL;
    END $$;
    CREATE TRIGGER renamed AFTER UPDATE OF search_text ON memoryadmin_person FOR EACH ROW
        WHEN (OLD.search_text <> NEW.search_text) EXECUTE FUNCTION memoryadmin_person_renamed();
"""
COUNTED = {
    "catalogentry": ADD_TO_TOTALS.format(OF_MEMORIES) + ADD_TO_SOURCES + SCANS_FOLLOW,
    "conversation": ADD_TO_TOTALS.format(f"SELECT 'conversations', status, {NO_DAY}, count(*) FROM changed GROUP BY 2"),
    "person": ADD_TO_TOTALS.format(f"SELECT 'people', '', {NO_DAY}, count(*) FROM changed") + TRIGRAMS_FOLLOW,
    "finding": ADD_TO_TOTALS.format(OF_FINDINGS) + ADD_TO_OLD_FACTS,
}
# What is counted in the other tables changes only by replacing the row.
UPDATED = {"finding"}

FUNCTION = """
    CREATE FUNCTION memoryadmin_count_{table}() RETURNS trigger LANGUAGE plpgsql
    SET search_path = memoryadmin SET enable_seqscan = off AS $$
    DECLARE sign int := TG_ARGV[0]; emptied bigint[];
    BEGIN IF EXISTS (SELECT FROM changed) THEN {body} END IF; RETURN NULL; END $$
"""
TRIGGER = """
    CREATE TRIGGER {name} AFTER {event} ON memoryadmin_{table} REFERENCING {side} TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION memoryadmin_count_{table}('{sign}')
"""
WHAT_IS_THERE = """
    DO $$ DECLARE sign int := 1; emptied bigint[];
    BEGIN IF EXISTS (SELECT FROM memoryadmin_{table}) THEN {body} END IF; END $$
"""
UNSAMPLED = {"total": "name", "source": "name", "oldfacts": "person", "persontrigrams": "hashes"}


def statements(table: str, body: str) -> list[str]:
    events = [("added", "INSERT", "NEW", 1), ("removed", "DELETE", "OLD", -1)]
    if table in UPDATED:
        events += [("updated_a_to", "UPDATE", "NEW", 1), ("updated_b_from", "UPDATE", "OLD", -1)]
    return [
        FUNCTION.format(table=table, body=body),
        *(
            TRIGGER.format(name=name, event=event, table=table, side=side, sign=sign)
            for name, event, side, sign in events
        ),
        WHAT_IS_THERE.format(table=table, body=body.replace("FROM changed", f"FROM memoryadmin_{table}")),
    ]


class Migration(migrations.Migration):
    dependencies = [("memoryadmin", "0010_totals")]

    operations = [
        migrations.RunSQL(
            [
                "SET LOCAL statement_timeout = 0",
                "ALTER TABLE memoryadmin_memoryscan DROP CONSTRAINT memoryscan_follows",
                *(
                    f"ALTER TABLE memoryadmin_{table} ALTER {column} SET STATISTICS 0"
                    for table, column in UNSAMPLED.items()
                ),
                # Room on each page, so that changing a count leaves the indexes alone.
                "ALTER TABLE memoryadmin_total SET (fillfactor = 30)",
                "ALTER TABLE memoryadmin_person SET (fillfactor = 80)",
                # Every search reads the whole of an index's pending list.
                *(
                    f"ALTER INDEX {index} SET (gin_pending_list_limit = 512)"
                    for index in ("catalog_terms", "catalog_sources", "person_trigrams")
                ),
                "ALTER INDEX person_contacts SET (fastupdate = off)",
                "ALTER INDEX memoryscan_suspects SET (fastupdate = off)",
                TRIGRAMS,
                *(statement for table, body in COUNTED.items() for statement in statements(table, body)),
            ],
            [
                *(f"DROP FUNCTION memoryadmin_count_{table} CASCADE" for table in COUNTED),
                "DROP FUNCTION memoryadmin_person_renamed, memoryadmin_trigrams CASCADE",
                "ALTER TABLE memoryadmin_memoryscan ADD CONSTRAINT memoryscan_follows FOREIGN KEY (entry_id) "
                "REFERENCES memoryadmin_catalogentry ON DELETE CASCADE",
            ],
        )
    ]
