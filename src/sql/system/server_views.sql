-- The views of sys about security, sessions and the server.

CREATE VIEW sys.credentials AS
SELECT id AS credential_id, name, JSON_VALUE(options, '$.IDENTITY') AS credential_identity,
  create_date, modify_date
FROM sys.spt_server_credentials
GO
CREATE VIEW sys.database_scoped_credentials AS
SELECT name, 1 AS principal_id, id AS credential_id,
  JSON_VALUE(options, '$.IDENTITY') AS credential_identity, create_date, modify_date
FROM sys.spt_credentials
GO
CREATE VIEW sys.database_credentials AS
SELECT * FROM sys.database_scoped_credentials
GO
-- Scripts look here before they make a master key.
CREATE VIEW sys.symmetric_keys AS
SELECT N'##MS_DatabaseMasterKey##' AS name, 1 AS principal_id, 101 AS symmetric_key_id, create_date,
  modify_date
FROM sys.spt_master_keys
GO
CREATE VIEW sys.server_principals AS
SELECT name, id + 256 AS principal_id, CAST(id + 256 AS varbinary(85)) AS sid, 'S' AS type,
  N'SQL_LOGIN' AS type_desc,
  CAST(IIF(JSON_VALUE(options, '$.DISABLED') = 'ON', 1, 0) AS bit) AS is_disabled, create_date,
  modify_date, ISNULL(JSON_VALUE(options, '$.DEFAULT_DATABASE'), 'master') AS default_database_name
FROM sys.spt_logins
UNION ALL
SELECT N'parallax', 1, 0x01, 'S', N'SQL_LOGIN', CAST(0 AS bit), CAST(0 AS datetime),
  CAST(0 AS datetime), N'master'
GO
CREATE VIEW sys.sql_logins AS
SELECT *, CAST(NULL AS varbinary(256)) AS password_hash FROM sys.server_principals
GO
CREATE VIEW sys.database_principals AS
SELECT p.name, p.principal_id, IIF(is_role = 1, 'R', 'S') AS type,
  IIF(is_role = 1, N'DATABASE_ROLE', N'SQL_USER') AS type_desc,
  IIF(is_role = 1, NULL, N'dbo') AS default_schema_name, l.sid,
  CAST(IIF(is_role = 1 AND p.name LIKE 'db[_]%', 1, 0) AS bit) AS is_fixed_role
FROM sys.spt_principals p LEFT JOIN sys.server_principals l ON l.name = p.login_name
GO
CREATE VIEW sys.database_role_members AS
SELECT r.principal_id AS role_principal_id, m.principal_id AS member_principal_id
FROM sys.spt_memberships m JOIN sys.spt_principals r ON r.name = m.role_name
GO
CREATE VIEW sys.database_permissions AS
SELECT class,
  CASE class WHEN 0 THEN N'DATABASE' WHEN 1 THEN N'OBJECT_OR_COLUMN' WHEN 3 THEN N'SCHEMA'
    ELSE N'DATABASE_SCOPED_CREDENTIAL' END AS class_desc,
  major_id, 0 AS minor_id, principal_id AS grantee_principal_id, 1 AS grantor_principal_id,
  CASE name WHEN 'SELECT' THEN 'SL' WHEN 'REFERENCES' THEN 'RF' END AS type,
  name AS permission_name, IIF(is_denied = 1, 'D', 'G') AS state,
  IIF(is_denied = 1, N'DENY', N'GRANT') AS state_desc
FROM sys.spt_permissions
GO
CREATE VIEW sys.sysusers AS
SELECT principal_id AS uid, name, CAST(is_role AS int) AS issqlrole FROM sys.spt_principals
GO
CREATE VIEW sys.dm_exec_sessions AS
SELECT session_id, login_time, host_name, program_name, library AS client_interface_name,
  login_name, IIF(start_time IS NULL, N'sleeping', N'running') AS status,
  CAST(1 AS bit) AS is_user_process, CAST(2 AS smallint) AS transaction_isolation_level,
  login_name AS original_login_name, CAST(d.database_id AS smallint) AS database_id,
  1 AS authenticating_database_id, transactions AS open_transaction_count
FROM sys.spt_sessions s LEFT JOIN sys.spt_databases d ON d.name = s.database_name
GO
CREATE VIEW sys.dm_exec_connections AS
SELECT CAST(session_id AS int) AS session_id, login_time AS connect_time, N'TCP' AS net_transport,
  protocol AS protocol_type, 4 AS endpoint_id,
  IIF(is_encrypted = 1, N'TRUE', N'FALSE') AS encrypt_option, N'SQL' AS auth_scheme,
  address AS client_net_address
FROM sys.spt_sessions
GO
-- SQL Server gives a request's text through a function of its handle. Here it is a column.
CREATE VIEW sys.dm_exec_requests AS
SELECT session_id, 0 AS request_id, start_time, N'running' AS status,
  CAST(d.database_id AS smallint) AS database_id, CAST(0 AS smallint) AS blocking_session_id,
  transactions AS open_transaction_count,
  TRY_CAST(GREATEST(DATEDIFF_BIG(millisecond, start_time, SYSUTCDATETIME()), 0) AS int)
    AS total_elapsed_time,
  row_count, text
FROM sys.spt_sessions s LEFT JOIN sys.spt_databases d ON d.name = s.database_name
WHERE start_time IS NOT NULL
GO
CREATE VIEW sys.endpoints AS
SELECT N'TSQL Default TCP' AS name, 4 AS endpoint_id, N'TCP' AS protocol_desc,
  N'STARTED' AS state_desc, CAST(0 AS bit) AS is_admin_endpoint
GO
CREATE VIEW sys.dm_os_host_info AS
SELECT N'Linux' AS host_platform, N'' AS host_distribution, N'' AS host_release,
  N'' AS host_service_pack_level, CAST(NULL AS int) AS host_sku, 0 AS os_language_version
GO
CREATE VIEW sys.configurations AS
SELECT configuration_id, name, CAST(setting AS sql_variant) AS value,
  CAST(setting AS sql_variant) AS value_in_use
FROM (VALUES (16384, N'Agent XPs', 0), (16387, N'SMO and DMO XPs', 1))
  AS c (configuration_id, name, setting)
GO
CREATE VIEW sys.syscharsets AS
SELECT CAST(1001 AS smallint) AS type, CAST(1 AS tinyint) AS id, CAST(0 AS tinyint) AS csid,
  CAST(N'iso_1' AS sysname) AS name
GO
