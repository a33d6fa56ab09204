-- Gives a row if the user is, or can become, a role that reaches the server's files or programs.
SELECT 1
FROM pg_catalog.pg_roles
WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
  AND (rolsuper
    OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
    OR EXISTS (
      SELECT 1
      FROM pg_catalog.pg_proc
      WHERE proname IN ('pg_read_file', 'pg_read_binary_file', 'lo_import', 'lo_export')
        AND pg_catalog.has_function_privilege(pg_roles.oid, pg_proc.oid, 'EXECUTE')))
LIMIT 1
