"""Queries on PostgreSQL's catalog for its writer. `:table` and `:draft` are quoted names.

The IS_, HAS_ and CAN_ queries return a row for yes, and none for no.
"""

_TABLE = "SELECT 1 FROM pg_class c WHERE oid = to_regclass(:table)"
_COLUMNS = """(SELECT array_agg(CAST((attname, atttypid, atttypmod, attcollation) AS text)
    ORDER BY attnum) FROM pg_attribute
    WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped AND attgenerated = '')"""
_GRANTEE = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END"

IS_LOCKABLE = f"{_TABLE} AND relkind IN ('r', 'p', 'v') AND has_table_privilege(oid, 'SELECT')"

HAS_ROW_SECURITY = f"{_TABLE} AND relrowsecurity"

OWN_TABLES = """
    SELECT relname FROM pg_class WHERE relname ~ :pattern AND relkind = 'r'
    AND relnamespace = to_regnamespace(quote_ident(coalesce(:schema, current_schema())))
    AND pg_has_role(relowner, 'USAGE')"""

# The table has the draft's columns, and a DELETE would reach all its rows and no other table's. One
# that is published for logical replication takes no DELETE without a key.
CAN_REFILL = f"""
    {_TABLE} AND relkind = 'r' AND NOT relhassubclass AND NOT row_security_active(oid)
    AND {_COLUMNS.format(":table")} = {_COLUMNS.format(":draft")}
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid AND confdeltype <> 'a')
    AND (relreplident IN ('f', 'i')
        OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
        OR NOT EXISTS (SELECT FROM pg_publication_tables
            WHERE to_regclass(format('%I.%I', schemaname, tablename)) = c.oid))"""

# Another session has it open, or someone has added an index, a view, an option or the like.
HAS_USERS = f"""
    {_TABLE} AND (reloptions IS NOT NULL OR relrowsecurity OR relreplident <> 'd'
        OR reltablespace <> 0
        OR EXISTS (SELECT FROM pg_locks WHERE relation = c.oid AND pid <> pg_backend_pid())
        OR EXISTS (SELECT FROM pg_depend WHERE refclassid = CAST('pg_class' AS regclass)
            AND refobjid = c.oid AND deptype <> 'i'))"""

# Some snapshot predates the draft's commit. Those on a replica cannot be seen from here.
HAS_OLDER_SNAPSHOTS = """
    SELECT 1 FROM pg_class draft WHERE oid = to_regclass(:draft) AND (
        EXISTS (SELECT FROM pg_stat_replication) OR EXISTS (
            SELECT FROM pg_stat_activity WHERE datname = current_database()
            AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
            AND age(backend_xmin) >= age(draft.xmin)))"""

# Statements that detach other objects from it, to be run once a new one has its name.
DEPENDENTS = """
    SELECT format('CREATE OR REPLACE VIEW %s %s AS %s', CAST(v.oid AS regclass),
        'WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid))
    FROM pg_depend JOIN pg_rewrite r ON r.oid = objid JOIN pg_class v ON v.oid = r.ev_class
    WHERE refobjid = to_regclass(:table) AND v.oid <> refobjid AND v.relkind = 'v'
    UNION SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', CAST(conrelid AS regclass), conname)
    FROM pg_constraint
    WHERE confrelid = to_regclass(:table) AND conrelid <> confrelid AND conparentid = 0"""

REVOKES = f"""
    SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', CAST(oid AS regclass), {_GRANTEE})
    FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass(:table) AND grantee <> relowner"""

# Statements that recreate what was added to it, in order, each with the one column that it needs.
ADDITIONS = f"""
    WITH t AS (SELECT CAST(oid AS regclass) AS t, relacl, relowner FROM pg_class
            WHERE oid = to_regclass(:table)),
        columns AS (SELECT t, pg_attribute.* FROM t JOIN pg_attribute ON attrelid = t
            WHERE attnum > 0 AND NOT attisdropped)
    SELECT statement, attname FROM (
        SELECT 1 AS turn, attname,
            format('ALTER TABLE %s ALTER %I SET NOT NULL', t, attname) AS statement
        FROM columns WHERE attnotnull
        UNION ALL SELECT 2, NULL, pg_get_indexdef(indexrelid) FROM t JOIN pg_index ON indrelid = t
        WHERE indisvalid AND NOT EXISTS (
            SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
        UNION ALL SELECT CASE contype WHEN 'f' THEN 4 ELSE 3 END, NULL,
            format('ALTER TABLE %s ADD CONSTRAINT %I %s', CAST(conrelid AS regclass), conname,
                pg_get_constraintdef(oid))
        FROM t JOIN pg_constraint ON t IN (conrelid, confrelid)
        WHERE contype IN ('c', 'p', 'u', 'x', 'f') AND conparentid = 0
        UNION ALL SELECT 5, NULL, pg_get_triggerdef(oid) FROM t JOIN pg_trigger ON tgrelid = t
        WHERE NOT tgisinternal
        UNION ALL SELECT 6, (SELECT attname FROM columns WHERE attnum = objsubid),
            format('COMMENT ON %s %s IS %L', substring(type FROM '[a-z]+$'), identity, description)
        FROM (SELECT CAST(CAST('pg_class' AS regclass) AS oid), CAST(t AS oid) FROM t UNION
            SELECT classid, objid FROM t JOIN pg_depend ON refobjid = t AND deptype = 'a'
            ) own (classoid, objoid)
            JOIN pg_description USING (classoid, objoid),
            pg_identify_object(classoid, objoid, objsubid)
        WHERE type ~ '^(table|view|index|trigger)'
        UNION ALL SELECT 7, attname,
            format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(attname) || ')',
                t, {_GRANTEE}, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM (SELECT t, attname, attacl FROM columns UNION ALL SELECT t, NULL, relacl FROM t) acl,
            aclexplode(attacl)
        UNION ALL SELECT 8, NULL, format('ALTER TABLE %s OWNER TO %s', t, CAST(relowner AS regrole))
        FROM t) additions
    ORDER BY turn"""
