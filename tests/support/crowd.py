"""Many memories in one statement. Its parameters are the number of people and of memories."""

CROWD = """
    INSERT INTO store (prefix, key, value, created_at, updated_at)
    SELECT 'p' || n %% %s || '.facts', 'k' || n,
           jsonb_build_object('text', CASE WHEN n %% 97 = 0 THEN 'Quince' ELSE 'Green tea' END || ' ' || n,
                              'source', CASE WHEN n > 300 THEN 'import' ELSE 'chat' END),
           now() - n / 3 * interval '1 day', now() - n / 3 * interval '1 day'
    FROM generate_series(1, %s) n
"""
