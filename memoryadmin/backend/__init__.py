"""Django's PostgreSQL backend, made safe behind a transaction pooler such as PgBouncer."""
