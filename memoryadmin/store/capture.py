"""The trigger that records the agents' own writes in an inbox of ours, and reading that inbox.

The inbox is made here and not by a migration, which would lock it. Whatever goes wrong on our side, the agent's write
goes through at once, and a sequence, which no rollback undoes, counts what was missed.
"""

from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.rules.patterns import Address
from memoryadmin.store import database
from memoryadmin.store.memories import Memory
from memoryadmin.store.tables import StoreTables

# Set for the length of each of our own transactions.
OURS = "memoryadmin.writing"

INBOX = """
    CREATE TABLE IF NOT EXISTS memoryadmin.capture_inbox (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at timestamptz NOT NULL DEFAULT clock_timestamp(),
        prefix text, key text, expired boolean,
        old_value jsonb, old_created timestamptz, old_updated timestamptz, old_expires timestamptz, old_ttl integer,
        new_value jsonb, new_created timestamptz, new_updated timestamptz, new_expires timestamptz, new_ttl integer)
"""
UNSAMPLED = "ALTER TABLE memoryadmin.capture_inbox " + ", ".join(
    f"ALTER {column} SET STATISTICS 0" for column in ("prefix", "key", "old_value", "new_value")
)
FUNCTION = """
    CREATE OR REPLACE FUNCTION memoryadmin.capture() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET search_path = pg_catalog, pg_temp SET lock_timeout = '2ms' AS $$
    BEGIN
        IF TG_OP = 'UPDATE' AND OLD.value::text = NEW.value::text THEN
            RETURN NULL;
        END IF;
        BEGIN
            LOCK memoryadmin.capture_inbox IN ROW EXCLUSIVE MODE NOWAIT;
            INSERT INTO memoryadmin.capture_inbox (
                prefix, key, expired, old_value, old_created, old_updated, old_expires, old_ttl,
                new_value, new_created, new_updated, new_expires, new_ttl)
            VALUES (
                coalesce(NEW.prefix, OLD.prefix), coalesce(NEW.key, OLD.key), {old_expires} <= now(),
                CASE WHEN {old_expires} <= now() THEN NULL ELSE OLD.value END,
                OLD.created_at, OLD.updated_at, {old_expires}, {old_ttl},
                NEW.value, NEW.created_at, NEW.updated_at, {new_expires}, {new_ttl});
        EXCEPTION WHEN OTHERS THEN
            BEGIN
                PERFORM nextval('memoryadmin.capture_gaps'::text::regclass);
            EXCEPTION WHEN OTHERS THEN
                RAISE LOG 'memoryadmin could not record a write';
            END;
        END;
        RETURN NULL;
    END $$
"""
TRIGGER = f"""
    CREATE TRIGGER memoryadmin_capture AFTER INSERT OR UPDATE OF value OR DELETE ON {{store}} FOR EACH ROW
    WHEN (current_setting('{OURS}', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION memoryadmin.capture()
"""
INBOX_COLUMNS = 15
INBOX_IS_WHOLE = f"""
    SELECT count(*) = {INBOX_COLUMNS} FROM pg_attribute
    WHERE attrelid = to_regclass('memoryadmin.capture_inbox') AND attnum > 0 AND NOT attisdropped
"""
# A function that was made before the store had expiry would record expired values.
IS_IN_PLACE = """
    SELECT to_regclass('memoryadmin.capture_gaps') IS NOT NULL AND EXISTS (
        SELECT FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid JOIN pg_class c ON c.oid = tgrelid
        JOIN pg_namespace n ON n.oid = relnamespace
        WHERE tgname = 'memoryadmin_capture' AND tgenabled <> 'D' AND nspname = %s AND relname = 'store'
          AND (strpos(prosrc, 'OLD.expires_at') > 0) = %s)
"""
OWNER = """
    SELECT pg_has_role(relowner, 'USAGE'), relowner::regrole::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = %s AND relname = 'store'
"""
# Python has no date for 'infinity'.
_VERSION = (
    "{0}_value::text, "
    + ", ".join(
        f"CASE WHEN {{0}}_{name} BETWEEN '0002-01-01' AND '9999-12-30' THEN {{0}}_{name} END"
        for name in ("created", "updated", "expires")
    )
    + ", {0}_ttl"
)
TAKE = f"""
    WITH taken AS (DELETE FROM memoryadmin.capture_inbox
                   WHERE id IN (SELECT id FROM memoryadmin.capture_inbox ORDER BY id LIMIT %s) RETURNING *)
    SELECT at, prefix, key, coalesce(expired, false), {_VERSION.format("old")}, {_VERSION.format("new")}
    FROM taken ORDER BY id
"""


@dataclass(frozen=True)
class Write:
    at: datetime
    address: Address
    # It replaced or deleted a memory that had expired, whose value was not recorded.
    expired: bool
    before: Memory | None
    after: Memory | None


def install(tables: StoreTables) -> None:
    """Safe to repeat, and mends a broken installation. The caller holds the transaction."""
    may_drop, owner = database.rows(OWNER, [tables.store.schema])[0]
    if not may_drop:
        raise SetupError(
            _(
                "Only the owner of %(table)s could remove the trigger again, so it was not installed. Connect as "
                "%(owner)s, or ask an administrator to run: GRANT %(owner)s TO %(role)s;"
            )
            % {"table": tables.store.title, "owner": owner, "role": tables.store.typed_role}
        )
    columns = {"expires": ("expires_at", "timestamptz"), "ttl": ("ttl_minutes", "integer")}
    held = {
        f"{side}_{name}": f"{side.upper()}.{column}" if tables.has_expiry else f"NULL::{kind}"
        for side in ("old", "new")
        for name, (column, kind) in columns.items()
    }
    database.never_wait()
    if not database.scalar(INBOX_IS_WHOLE):
        database.execute("DROP TABLE IF EXISTS memoryadmin.capture_inbox")
    for statement in (
        "DROP FUNCTION IF EXISTS memoryadmin.capture() CASCADE",
        INBOX,
        UNSAMPLED,
        "CREATE SEQUENCE IF NOT EXISTS memoryadmin.capture_gaps",
        FUNCTION.format(**held),
        "REVOKE ALL ON FUNCTION memoryadmin.capture() FROM PUBLIC",
        TRIGGER.format(store=tables.store),
    ):
        database.execute(statement)


def remove() -> None:
    database.never_wait()
    database.execute("DROP FUNCTION IF EXISTS memoryadmin.capture() CASCADE")
    database.execute("DROP TABLE IF EXISTS memoryadmin.capture_inbox")
    database.execute("DROP SEQUENCE IF EXISTS memoryadmin.capture_gaps")


def is_working(tables: StoreTables) -> bool:
    return bool(
        database.scalar(INBOX_IS_WHOLE) and database.scalar(IS_IN_PLACE, [tables.store.schema, tables.has_expiry])
    )


def has_mail() -> bool:
    exists = database.scalar("SELECT to_regclass('memoryadmin.capture_inbox') IS NOT NULL")
    return bool(exists and database.scalar("SELECT EXISTS (SELECT FROM memoryadmin.capture_inbox)"))


def missed() -> int:
    return int(database.scalar("SELECT pg_sequence_last_value(to_regclass('memoryadmin.capture_gaps'))") or 0)


def take(limit: int) -> list[Write]:
    """The oldest committed writes. They leave the inbox when the caller's transaction commits."""
    writes = []
    for at, prefix, key, expired, *versions in database.rows(TAKE, [limit]):
        address = Address(prefix, key)
        before, after = (Memory(address, *one) if one[0] is not None else None for one in (versions[:5], versions[5:]))
        writes.append(Write(at, address, expired, before, after))
    return writes
