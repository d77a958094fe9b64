-- The views of the SQL standard.

CREATE VIEW INFORMATION_SCHEMA.SCHEMATA AS
SELECT database_name AS CATALOG_NAME, name AS SCHEMA_NAME,
  IIF(schema_id IN (2, 3, 4), name, N'dbo') AS SCHEMA_OWNER,
  CAST(NULL AS sysname) AS DEFAULT_CHARACTER_SET_CATALOG,
  CAST(NULL AS sysname) AS DEFAULT_CHARACTER_SET_SCHEMA,
  CAST(N'utf8' AS sysname) AS DEFAULT_CHARACTER_SET_NAME
FROM sys.spt_schemas
GO
CREATE VIEW INFORMATION_SCHEMA.TABLES AS
SELECT database_name AS TABLE_CATALOG, schema_name AS TABLE_SCHEMA, name AS TABLE_NAME,
  IIF(is_view = 1, 'VIEW', 'BASE TABLE') COLLATE Latin1_General_CI_AS AS TABLE_TYPE
FROM sys.spt_objects
GO
CREATE VIEW INFORMATION_SCHEMA.VIEWS AS
SELECT database_name AS TABLE_CATALOG, schema_name AS TABLE_SCHEMA, name AS TABLE_NAME,
  CAST(definition AS nvarchar(4000)) AS VIEW_DEFINITION, 'NONE' AS CHECK_OPTION,
  'NO' AS IS_UPDATABLE
FROM sys.spt_objects o JOIN sys.spt_definitions d ON d.object_id = o.object_id
GO
-- A column with its table and its type. Its length is in characters, or bytes, or -1 for (max).
CREATE VIEW sys.spt_described_columns AS
SELECT o.database_name, o.schema_name, o.name AS table_name, c.*, t.name AS type_name,
  CASE WHEN c.type_id IN (231, 239) AND c.max_length > 0 THEN c.max_length / 2
    WHEN c.type_id > 160 THEN c.max_length END AS length,
  CASE WHEN c.type_id IN (59, 62) THEN 2
    WHEN c.type_id IN (48, 52, 56, 60, 106, 108, 122, 127) THEN 10 END AS radix,
  IIF(c.type_id IN (40, 41, 42, 43, 58, 61), 1, 0) AS is_temporal
FROM sys.spt_objects o
JOIN sys.spt_columns c ON c.object_id = o.object_id
JOIN sys.spt_types t ON t.type_id = c.type_id
GO
CREATE VIEW INFORMATION_SCHEMA.COLUMNS AS
SELECT database_name AS TABLE_CATALOG, schema_name AS TABLE_SCHEMA, table_name AS TABLE_NAME,
  name AS COLUMN_NAME, column_id AS ORDINAL_POSITION,
  CAST(NULL AS nvarchar(4000)) AS COLUMN_DEFAULT,
  IIF(is_nullable = 1, 'YES', 'NO') COLLATE Latin1_General_CI_AS AS IS_NULLABLE,
  type_name AS DATA_TYPE,
  length AS CHARACTER_MAXIMUM_LENGTH,
  CAST(IIF(length IS NULL, NULL, max_length) AS int) AS CHARACTER_OCTET_LENGTH,
  IIF(radix IS NULL, NULL, precision) AS NUMERIC_PRECISION,
  CAST(radix AS smallint) AS NUMERIC_PRECISION_RADIX,
  CAST(IIF(radix = 10, scale, NULL) AS int) AS NUMERIC_SCALE,
  CAST(IIF(is_temporal = 1, scale, NULL) AS smallint) AS DATETIME_PRECISION,
  CAST(NULL AS sysname) AS CHARACTER_SET_CATALOG, CAST(NULL AS sysname) AS CHARACTER_SET_SCHEMA,
  CASE WHEN type_id IN (231, 239) THEN N'UNICODE' WHEN type_id IN (167, 175) THEN N'utf8' END
    AS CHARACTER_SET_NAME,
  CAST(NULL AS sysname) AS COLLATION_CATALOG, CAST(NULL AS sysname) AS COLLATION_SCHEMA,
  collation_name AS COLLATION_NAME, CAST(NULL AS sysname) AS DOMAIN_CATALOG,
  CAST(NULL AS sysname) AS DOMAIN_SCHEMA, CAST(NULL AS sysname) AS DOMAIN_NAME
FROM sys.spt_described_columns
GO
CREATE VIEW INFORMATION_SCHEMA.TABLE_PRIVILEGES AS
SELECT CAST(N'dbo' AS sysname) AS GRANTOR, g.name AS GRANTEE, o.database_name AS TABLE_CATALOG,
  o.schema_name AS TABLE_SCHEMA, o.name AS TABLE_NAME,
  CAST(p.name AS varchar(10)) AS PRIVILEGE_TYPE,
  'NO' AS IS_GRANTABLE
FROM sys.spt_permissions p
JOIN sys.spt_objects o ON o.object_id = p.major_id
JOIN sys.spt_principals g ON g.principal_id = p.principal_id
WHERE p.class = 1 AND p.is_denied = 0
GO
