-- The views of sys about databases and what is in them. A container is a user table.

CREATE VIEW sys.databases AS
SELECT name, database_id, CAST(NULL AS int) AS source_database_id, 0x01 AS owner_sid, create_date,
  CAST(150 AS tinyint) AS compatibility_level, collation_name, CAST(0 AS tinyint) AS user_access,
  N'MULTI_USER' AS user_access_desc, CAST(0 AS bit) AS is_read_only,
  CAST(0 AS bit) AS is_auto_close_on, CAST(0 AS tinyint) AS state, N'ONLINE' AS state_desc,
  CAST(0 AS bit) AS is_in_standby, CAST(1 AS tinyint) AS snapshot_isolation_state,
  CAST(1 AS bit) AS is_read_committed_snapshot_on, CAST(3 AS tinyint) AS recovery_model,
  N'SIMPLE' AS recovery_model_desc, CAST(0 AS bit) AS is_fulltext_enabled,
  CAST(0 AS bit) AS is_distributor, CAST(0 AS bit) AS is_cdc_enabled,
  CAST(0 AS bit) AS is_encrypted, CAST(0 AS tinyint) AS containment, 0 AS catalog_collation_type,
  CAST(0 AS bit) AS is_ledger_on
FROM sys.spt_databases
GO
CREATE VIEW sys.schemas AS
SELECT name, schema_id, IIF(schema_id IN (2, 3, 4), schema_id, 1) AS principal_id
FROM sys.spt_schemas
GO
CREATE VIEW sys.objects AS
SELECT name, object_id, CAST(NULL AS int) AS principal_id, schema_id, 0 AS parent_object_id,
  CAST(IIF(is_view = 1, 'V', 'U') AS char(2)) COLLATE Latin1_General_CI_AS AS type,
  IIF(is_view = 1, N'VIEW', N'USER_TABLE') COLLATE Latin1_General_CI_AS AS type_desc,
  create_date, modify_date, CAST(0 AS bit) AS is_ms_shipped, CAST(0 AS bit) AS is_published,
  CAST(0 AS bit) AS is_schema_published
FROM sys.spt_objects
GO
CREATE VIEW sys.system_objects AS
SELECT name, object_id, CAST(NULL AS int) AS principal_id,
  IIF(schema_name = 'sys', 4, 3) AS schema_id, 0 AS parent_object_id,
  CAST(IIF(is_procedure = 1, 'P', 'V') AS char(2)) COLLATE Latin1_General_CI_AS AS type,
  IIF(is_procedure = 1, N'SQL_STORED_PROCEDURE', N'VIEW') COLLATE Latin1_General_CI_AS AS type_desc,
  CAST(0 AS datetime) AS create_date, CAST(0 AS datetime) AS modify_date,
  CAST(1 AS bit) AS is_ms_shipped, CAST(0 AS bit) AS is_published,
  CAST(0 AS bit) AS is_schema_published
FROM sys.spt_system_objects
GO
CREATE VIEW sys.all_objects AS
SELECT * FROM sys.objects UNION ALL SELECT * FROM sys.system_objects
GO
CREATE VIEW sys.tables AS
SELECT o.*, 0 AS lob_data_space_id, CAST(1 AS bit) AS uses_ansi_nulls,
  CAST(0 AS bit) AS is_replicated, CAST(0 AS bit) AS is_tracked_by_cdc,
  CAST(0 AS bit) AS is_filetable, CAST(0 AS bit) AS is_memory_optimized,
  CAST(0 AS tinyint) AS temporal_type, N'NON_TEMPORAL_TABLE' AS temporal_type_desc,
  CAST(NULL AS int) AS history_table_id, t.is_external, CAST(0 AS bit) AS is_node,
  CAST(0 AS bit) AS is_edge, CAST(0 AS tinyint) AS ledger_type,
  CAST(0 AS bit) AS is_dropped_ledger_table
FROM sys.objects o JOIN sys.spt_objects t ON t.object_id = o.object_id
WHERE t.is_view = 0
GO
CREATE VIEW sys.all_views AS
SELECT *, CAST(0 AS bit) AS is_replicated, CAST(0 AS bit) AS with_check_option,
  CAST(0 AS bit) AS is_date_correlation_view, CAST(0 AS tinyint) AS ledger_view_type,
  CAST(0 AS bit) AS is_dropped_ledger_view
FROM sys.all_objects WHERE type = 'V'
GO
CREATE VIEW sys.views AS
SELECT * FROM sys.all_views WHERE is_ms_shipped = 0
GO
CREATE VIEW sys.system_views AS
SELECT * FROM sys.all_views WHERE is_ms_shipped = 1
GO
CREATE VIEW sys.procedures AS
SELECT * FROM sys.objects WHERE type = 'P'
GO
CREATE VIEW sys.sql_modules AS
SELECT object_id, definition, CAST(1 AS bit) AS uses_ansi_nulls,
  CAST(1 AS bit) AS uses_quoted_identifier, CAST(0 AS bit) AS is_schema_bound,
  CAST(NULL AS int) AS execute_as_principal_id
FROM sys.spt_definitions
GO
CREATE VIEW sys.all_sql_modules AS
SELECT * FROM sys.sql_modules
GO
CREATE VIEW sys.columns AS
SELECT object_id, name, column_id, CAST(type_id AS tinyint) AS system_type_id,
  type_id AS user_type_id, max_length, precision, scale, collation_name, is_nullable,
  CAST(IIF(type_id > 160, 1, 0) AS bit) AS is_ansi_padded, CAST(0 AS bit) AS is_rowguidcol,
  CAST(0 AS bit) AS is_identity, CAST(0 AS bit) AS is_computed, CAST(0 AS bit) AS is_filestream,
  CAST(0 AS bit) AS is_replicated, CAST(0 AS bit) AS is_xml_document, 0 AS xml_collection_id,
  0 AS default_object_id, 0 AS rule_object_id, CAST(0 AS bit) AS is_sparse,
  CAST(0 AS bit) AS is_column_set, CAST(0 AS tinyint) AS generated_always_type,
  CAST(NULL AS int) AS encryption_type, CAST(0 AS bit) AS is_hidden, CAST(0 AS bit) AS is_masked,
  CAST(NULL AS int) AS graph_type, CAST(0 AS bit) AS is_dropped_ledger_column
FROM sys.spt_columns
GO
CREATE VIEW sys.all_columns AS
SELECT * FROM sys.columns
GO
CREATE VIEW sys.types AS
SELECT name, CAST(IIF(name = 'sysname', 231, type_id) AS tinyint) AS system_type_id,
  type_id AS user_type_id, 4 AS schema_id, CAST(NULL AS int) AS principal_id, max_length, precision,
  scale, collation_name, CAST(IIF(name = 'sysname', 0, 1) AS bit) AS is_nullable,
  CAST(0 AS bit) AS is_user_defined, CAST(0 AS bit) AS is_assembly_type, 0 AS default_object_id,
  0 AS rule_object_id, CAST(0 AS bit) AS is_table_type
FROM sys.spt_types
GO
-- Every table is a heap, to which SQL Server gives one row here.
CREATE VIEW sys.indexes AS
SELECT object_id, CAST(NULL AS sysname) AS name, 0 AS index_id, CAST(0 AS tinyint) AS type,
  N'HEAP' AS type_desc, CAST(0 AS bit) AS is_unique, 1 AS data_space_id,
  CAST(0 AS bit) AS ignore_dup_key, CAST(0 AS bit) AS is_primary_key,
  CAST(0 AS bit) AS is_unique_constraint, CAST(0 AS tinyint) AS fill_factor,
  CAST(0 AS bit) AS is_disabled, CAST(0 AS bit) AS is_hypothetical, CAST(0 AS bit) AS has_filter,
  CAST(NULL AS nvarchar(max)) AS filter_definition
FROM sys.spt_objects WHERE is_view = 0
GO
CREATE VIEW sys.external_tables AS
SELECT o.*, s.id AS data_source_id, f.id AS file_format_id,
  JSON_VALUE(t.options, '$.LOCATION') AS location
FROM sys.objects o
JOIN sys.spt_external_tables t ON t.id = o.object_id
LEFT JOIN sys.spt_data_sources s ON s.name = JSON_VALUE(t.options, '$.DATA_SOURCE')
LEFT JOIN sys.spt_file_formats f ON f.name = JSON_VALUE(t.options, '$.FILE_FORMAT')
GO
CREATE VIEW sys.external_data_sources AS
SELECT s.id AS data_source_id, s.name, JSON_VALUE(s.options, '$.LOCATION') AS location,
  N'NONE' AS type_desc, CAST(6 AS tinyint) AS type, ISNULL(c.id, 0) AS credential_id
FROM sys.spt_data_sources s
LEFT JOIN sys.spt_credentials c ON c.name = JSON_VALUE(s.options, '$.CREDENTIAL')
GO
CREATE VIEW sys.external_file_formats AS
SELECT id AS file_format_id, name, UPPER(JSON_VALUE(options, '$.FORMAT_TYPE')) AS format_type,
  JSON_VALUE(options, '$.FIELD_TERMINATOR') AS field_terminator,
  JSON_VALUE(options, '$.STRING_DELIMITER') AS string_delimiter,
  JSON_VALUE(options, '$.ENCODING') AS encoding,
  JSON_VALUE(options, '$.DATA_COMPRESSION') AS data_compression,
  TRY_CAST(JSON_VALUE(options, '$.FIRST_ROW') AS int) AS first_row
FROM sys.spt_file_formats
GO
CREATE VIEW sys.sysdatabases AS
SELECT name, CAST(database_id AS smallint) AS dbid, 0x01 AS sid, 0 AS status, create_date AS crdate
FROM sys.spt_databases
GO
CREATE VIEW sys.sysobjects AS
SELECT name, object_id AS id, type AS xtype, schema_id AS uid, 0 AS parent_obj,
  create_date AS crdate, type, 0 AS category
FROM sys.objects
GO
CREATE VIEW sys.syscolumns AS
SELECT name, object_id AS id, system_type_id AS xtype, user_type_id AS xusertype,
  max_length AS length, precision AS xprec, scale AS xscale, column_id AS colid,
  CAST(is_nullable AS int) AS isnullable, collation_name AS collation
FROM sys.columns
GO
CREATE VIEW sys.systypes AS
SELECT name, system_type_id AS xtype, user_type_id AS xusertype, max_length AS length,
  precision AS xprec, scale AS xscale
FROM sys.types
GO
