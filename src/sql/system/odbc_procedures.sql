-- What ODBC and JDBC drivers call for their catalog functions. They read columns by position.

-- For each type: its code in ODBC 3, the size of its value in C, and its old code in TDS.
CREATE VIEW sys.spt_odbc_types AS
SELECT name, data_type, c_bytes, tds_type, oledb_type, user_type,
  IIF(data_type IN (91, 93), 9, data_type) AS sql_data_type,
  CASE WHEN data_type IN (91, 93) THEN data_type - 90 WHEN data_type < -150 THEN 0 END AS subcode
FROM (VALUES
  ('bigint', -5, 8, 108, 20, 0), ('binary', -2, NULL, 37, 128, 3), ('bit', -7, 1, 50, 11, 16),
  ('char', 1, NULL, 39, 129, 1), ('date', 91, 6, 0, 133, 0), ('datetime', 93, 16, 111, 135, 12),
  ('datetime2', 93, 16, 0, 135, 0), ('datetimeoffset', -155, 20, 0, 146, 0),
  ('decimal', 3, NULL, 106, 131, 24), ('float', 6, 8, 109, 5, 8), ('int', 4, 4, 38, 3, 7),
  ('money', 3, 21, 110, 6, 11), ('nchar', -8, NULL, 39, 130, 0), ('numeric', 2, NULL, 108, 131, 10),
  ('nvarchar', -9, NULL, 39, 130, 0), ('real', 7, 4, 109, 4, 23),
  ('smalldatetime', 93, 16, 111, 135, 22), ('smallint', 5, 2, 38, 2, 6),
  ('smallmoney', 3, 12, 110, 6, 21), ('sql_variant', -150, 8000, 39, 12, 0),
  ('time', -154, 12, 0, 145, 0), ('tinyint', -6, 1, 38, 17, 5),
  ('uniqueidentifier', -11, 16, 37, 72, 0), ('varbinary', -3, NULL, 37, 128, 4),
  ('varchar', 12, NULL, 39, 129, 2)
) AS t (name, data_type, c_bytes, tds_type, oledb_type, user_type)
GO
CREATE PROCEDURE sys.sp_datatype_info_100 @data_type int = 0, @ODBCVer tinyint = 2
AS
SELECT t.name AS TYPE_NAME, CAST(v.code AS smallint) AS DATA_TYPE,
  CAST(CASE WHEN t.type_id IN (231, 239) THEN 4000 WHEN t.type_id = 36 THEN 36
    WHEN t.precision = 0 THEN 8000 ELSE t.precision END AS int) AS [PRECISION],
  CAST(CASE WHEN t.type_id IN (231, 239) THEN 'N''' WHEN t.type_id IN (165, 173) THEN '0x'
    WHEN t.type_id IN (60, 122) THEN '$' WHEN v.is_quoted = 1 THEN '''' END AS varchar(32))
    AS LITERAL_PREFIX,
  CAST(IIF(v.is_quoted = 1, '''', NULL) AS varchar(32)) AS LITERAL_SUFFIX,
  CAST(CASE WHEN t.name LIKE '%var%' AND t.type_id > 160 THEN 'max length'
    WHEN t.type_id > 160 THEN 'length' WHEN t.scale = 38 THEN 'precision,scale'
    WHEN t.scale = 7 THEN 'scale' END AS varchar(32)) AS CREATE_PARAMS,
  CAST(1 AS smallint) AS NULLABLE, CAST(0 AS smallint) AS CASE_SENSITIVE,
  CAST(IIF(v.is_quoted = 1 AND t.type_id <> 36, 3, 2) AS smallint) AS SEARCHABLE,
  CAST(CASE WHEN t.type_id = 48 THEN 1 WHEN v.is_number = 1 THEN 0 END AS smallint)
    AS UNSIGNED_ATTRIBUTE,
  CAST(IIF(t.type_id IN (60, 122), 1, 0) AS smallint) AS MONEY,
  CAST(IIF(v.is_number = 1, 0, NULL) AS smallint) AS AUTO_INCREMENT, t.name AS LOCAL_TYPE_NAME,
  CAST(CASE WHEN t.scale IN (7, 38) THEN 0 WHEN v.has_scale = 1 THEN t.scale END AS smallint)
    AS MINIMUM_SCALE,
  CAST(IIF(v.has_scale = 1, t.scale, NULL) AS smallint) AS MAXIMUM_SCALE,
  CAST(o.sql_data_type AS smallint) AS SQL_DATA_TYPE,
  CAST(o.subcode AS smallint) AS SQL_DATETIME_SUB,
  CASE WHEN t.type_id IN (59, 62) THEN 2 WHEN v.is_number = 1 THEN 10 END AS NUM_PREC_RADIX,
  CAST(NULL AS smallint) AS INTERVAL_PRECISION, CAST(o.user_type AS smallint) AS USERTYPE
FROM sys.spt_types t
JOIN sys.spt_odbc_types o ON o.name = t.name
CROSS APPLY (SELECT
  IIF(@ODBCVer = 2 AND o.data_type IN (91, 93), o.data_type - 82, o.data_type) AS code,
  IIF(t.type_id IN (36, 40, 41, 42, 43, 58, 61, 167, 175, 231, 239), 1, 0) AS is_quoted,
  IIF(o.data_type IN (-6, -5, 2, 3, 4, 5, 6, 7), 1, 0) AS is_number,
  IIF(t.precision > 0 AND t.type_id NOT IN (59, 62), 1, 0) AS has_scale) AS v
WHERE @data_type IN (0, v.code, o.data_type)
ORDER BY 2, 3 DESC
GO
-- A procedure reads the database that it is called in, so its caller may name no other.
CREATE PROCEDURE sys.spt_check_qualifier @name nvarchar(384)
AS
IF @name <> '' AND NOT EXISTS (
  SELECT * FROM sys.spt_schemas WHERE database_name = @name OR database_name LIKE @name)
  THROW 50000, 'the qualifier must be the name of the current database', 1
GO
-- With '%' for one of database, schema or type, and '' for the names, it lists just those.
CREATE PROCEDURE sys.sp_tables
  @table_name nvarchar(384) = NULL, @table_owner nvarchar(384) = NULL,
  @table_qualifier nvarchar(384) = NULL, @table_type varchar(100) = NULL, @fUsePattern bit = 1
AS
EXEC sys.spt_check_qualifier @table_qualifier
DECLARE @lists varchar(10) = CASE
  WHEN @table_name = '' AND @table_owner = '' AND @table_qualifier = '%' THEN 'databases'
  WHEN @table_name = '' AND @table_owner = '%' AND @table_qualifier = '' THEN 'schemas'
  WHEN @table_name = '' AND @table_owner = '' AND @table_type = '%' THEN 'types'
  ELSE 'tables' END
SELECT TABLE_QUALIFIER, TABLE_OWNER, TABLE_NAME, CAST(TABLE_TYPE AS varchar(32)) AS TABLE_TYPE,
  CAST(NULL AS varchar(254)) AS REMARKS
FROM (
  SELECT database_name, schema_name, name, IIF(is_view = 1, 'VIEW', 'TABLE')
  FROM sys.spt_objects
  WHERE @lists = 'tables'
    AND (@table_name IS NULL OR name = @table_name OR @fUsePattern = 1 AND name LIKE @table_name)
    AND (@table_owner IS NULL OR schema_name = @table_owner
      OR @fUsePattern = 1 AND schema_name LIKE @table_owner)
    AND (@table_type IS NULL OR @table_type IN ('', '%')
      OR UPPER(@table_type) LIKE IIF(is_view = 1, '%''VIEW''%', '%''TABLE''%'))
  UNION ALL SELECT name, NULL, NULL, NULL FROM sys.spt_databases WHERE @lists = 'databases'
  UNION ALL SELECT NULL, name, NULL, NULL FROM sys.spt_schemas WHERE @lists = 'schemas'
  UNION ALL SELECT NULL, NULL, NULL, name FROM (VALUES ('TABLE'), ('VIEW')) AS t (name)
    WHERE @lists = 'types'
) AS t (TABLE_QUALIFIER, TABLE_OWNER, TABLE_NAME, TABLE_TYPE)
ORDER BY 4, 1, 2, 3
GO
CREATE VIEW sys.spt_odbc_columns AS
SELECT database_name AS TABLE_QUALIFIER, schema_name AS TABLE_OWNER, table_name AS TABLE_NAME,
  c.name AS COLUMN_NAME, CAST(data_type AS smallint) AS DATA_TYPE, type_name AS TYPE_NAME,
  CASE WHEN length = -1 THEN 0 WHEN type_id = 36 THEN 36 ELSE ISNULL(length, precision) END
    AS [PRECISION],
  COALESCE(c_bytes, IIF(length = -1, 0, NULL), IIF(radix = 10, precision + 2, max_length))
    AS LENGTH,
  CAST(IIF(radix = 10 OR is_temporal = 1, scale, NULL) AS smallint) AS SCALE,
  CAST(radix AS smallint) AS RADIX, CAST(is_nullable AS smallint) AS NULLABLE,
  CAST(NULL AS varchar(254)) AS REMARKS, CAST(NULL AS nvarchar(4000)) AS COLUMN_DEF,
  CAST(sql_data_type AS smallint) AS SQL_DATA_TYPE, CAST(subcode AS smallint) AS SQL_DATETIME_SUB,
  CASE WHEN length = -1 THEN 0 WHEN length > 0 THEN max_length END AS CHAR_OCTET_LENGTH,
  column_id AS ORDINAL_POSITION,
  CAST(IIF(is_nullable = 1, 'YES', 'NO') AS varchar(254)) AS IS_NULLABLE,
  CAST(0 AS smallint) AS SS_IS_SPARSE, CAST(0 AS smallint) AS SS_IS_COLUMN_SET,
  CAST(0 AS smallint) AS SS_IS_COMPUTED, CAST(0 AS smallint) AS SS_IS_IDENTITY,
  CAST(NULL AS sysname) AS SS_UDT_CATALOG_NAME, CAST(NULL AS sysname) AS SS_UDT_SCHEMA_NAME,
  CAST(NULL AS sysname) AS SS_UDT_ASSEMBLY_TYPE_NAME,
  CAST(NULL AS sysname) AS SS_XML_SCHEMACOLLECTION_CATALOG_NAME,
  CAST(NULL AS sysname) AS SS_XML_SCHEMACOLLECTION_SCHEMA_NAME,
  CAST(NULL AS sysname) AS SS_XML_SCHEMACOLLECTION_NAME, CAST(tds_type AS tinyint) AS SS_DATA_TYPE
FROM sys.spt_described_columns c JOIN sys.spt_odbc_types t ON t.name = c.type_name
GO
CREATE PROCEDURE sys.sp_columns_100
  @table_name nvarchar(384), @table_owner nvarchar(384) = NULL, @table_qualifier sysname = NULL,
  @column_name nvarchar(384) = NULL, @NameScope int = 0, @ODBCVer int = 2, @fUsePattern bit = 1
AS
EXEC sys.spt_check_qualifier @table_qualifier
SELECT * FROM sys.spt_odbc_columns
WHERE (@table_name IS NULL OR TABLE_NAME = @table_name
    OR @fUsePattern = 1 AND TABLE_NAME LIKE @table_name)
  AND (@table_owner IS NULL OR TABLE_OWNER = @table_owner
    OR @fUsePattern = 1 AND TABLE_OWNER LIKE @table_owner)
  AND (@column_name IS NULL OR COLUMN_NAME = @column_name
    OR @fUsePattern = 1 AND COLUMN_NAME LIKE @column_name)
ORDER BY TABLE_OWNER, TABLE_NAME, ORDINAL_POSITION
GO
-- Its callers do not know that a size of 0 means (max).
CREATE PROCEDURE sys.sp_columns
  @table_name nvarchar(384), @table_owner nvarchar(384) = NULL, @table_qualifier sysname = NULL,
  @column_name nvarchar(384) = NULL, @ODBCVer int = 2
AS
EXEC sys.spt_check_qualifier @table_qualifier
SELECT TABLE_QUALIFIER, TABLE_OWNER, TABLE_NAME, COLUMN_NAME,
  CAST(IIF(@ODBCVer = 2 AND DATA_TYPE IN (91, 93), DATA_TYPE - 82, DATA_TYPE) AS smallint)
    AS DATA_TYPE,
  TYPE_NAME, IIF(LENGTH = 0, 2147483647, [PRECISION]) AS [PRECISION],
  IIF(LENGTH = 0, 2147483647, LENGTH) AS LENGTH, SCALE, RADIX, NULLABLE, REMARKS, COLUMN_DEF,
  SQL_DATA_TYPE, SQL_DATETIME_SUB,
  IIF(LENGTH = 0, 2147483647, CHAR_OCTET_LENGTH) AS CHAR_OCTET_LENGTH,
  ORDINAL_POSITION, IS_NULLABLE, SS_DATA_TYPE
FROM sys.spt_odbc_columns
WHERE (@table_name IS NULL OR TABLE_NAME = @table_name OR TABLE_NAME LIKE @table_name)
  AND (@table_owner IS NULL OR TABLE_OWNER = @table_owner OR TABLE_OWNER LIKE @table_owner)
  AND (@column_name IS NULL OR COLUMN_NAME = @column_name OR COLUMN_NAME LIKE @column_name)
ORDER BY TABLE_OWNER, TABLE_NAME, ORDINAL_POSITION
GO
CREATE PROCEDURE sys.sp_table_privileges
  @table_name nvarchar(384), @table_owner nvarchar(384) = NULL, @table_qualifier sysname = NULL,
  @fUsePattern bit = 1
AS
SELECT TABLE_CATALOG AS TABLE_QUALIFIER, TABLE_SCHEMA AS TABLE_OWNER, TABLE_NAME, GRANTOR, GRANTEE,
  PRIVILEGE_TYPE AS PRIVILEGE, IS_GRANTABLE
FROM INFORMATION_SCHEMA.TABLE_PRIVILEGES
WHERE (@table_name IS NULL OR TABLE_NAME = @table_name
    OR @fUsePattern = 1 AND TABLE_NAME LIKE @table_name)
  AND (@table_owner IS NULL OR TABLE_SCHEMA = @table_owner
    OR @fUsePattern = 1 AND TABLE_SCHEMA LIKE @table_owner)
ORDER BY 2, 3, 6, 5
GO
CREATE PROCEDURE sys.sp_databases
AS
SELECT name AS DATABASE_NAME, CAST(NULL AS int) AS DATABASE_SIZE,
  CAST(NULL AS varchar(254)) AS REMARKS
FROM sys.spt_databases ORDER BY name
GO
-- There are no keys, indexes, grants on columns or stored procedures, so the rest give no rows.
CREATE TABLE sys.spt_pkeys (
  TABLE_QUALIFIER sysname, TABLE_OWNER sysname, TABLE_NAME sysname, COLUMN_NAME sysname,
  KEY_SEQ smallint, PK_NAME sysname)
GO
CREATE PROCEDURE sys.sp_pkeys
  @table_name sysname, @table_owner sysname = NULL, @table_qualifier sysname = NULL
AS
SELECT * FROM sys.spt_pkeys
GO
CREATE TABLE sys.spt_fkeys (
  PKTABLE_QUALIFIER sysname, PKTABLE_OWNER sysname, PKTABLE_NAME sysname, PKCOLUMN_NAME sysname,
  FKTABLE_QUALIFIER sysname, FKTABLE_OWNER sysname, FKTABLE_NAME sysname, FKCOLUMN_NAME sysname,
  KEY_SEQ smallint, UPDATE_RULE smallint, DELETE_RULE smallint, FK_NAME sysname, PK_NAME sysname,
  DEFERRABILITY smallint)
GO
CREATE PROCEDURE sys.sp_fkeys
  @pktable_name sysname = NULL, @pktable_owner sysname = NULL, @pktable_qualifier sysname = NULL,
  @fktable_name sysname = NULL, @fktable_owner sysname = NULL, @fktable_qualifier sysname = NULL
AS
SELECT * FROM sys.spt_fkeys
GO
CREATE TABLE sys.spt_statistics (
  TABLE_QUALIFIER sysname, TABLE_OWNER sysname, TABLE_NAME sysname, NON_UNIQUE smallint,
  INDEX_QUALIFIER sysname, INDEX_NAME sysname, TYPE smallint, SEQ_IN_INDEX smallint,
  COLUMN_NAME sysname, COLLATION char(1), CARDINALITY int, PAGES int, FILTER_CONDITION varchar(128))
GO
CREATE PROCEDURE sys.sp_statistics
  @table_name sysname, @table_owner sysname = NULL, @table_qualifier sysname = NULL,
  @index_name sysname = '%', @is_unique char(1) = 'N', @accuracy char(1) = 'Q'
AS
SELECT * FROM sys.spt_statistics
GO
CREATE TABLE sys.spt_special_columns (
  SCOPE smallint, COLUMN_NAME sysname, DATA_TYPE smallint, TYPE_NAME sysname, PRECISION int,
  LENGTH int, SCALE smallint, PSEUDO_COLUMN smallint)
GO
CREATE PROCEDURE sys.sp_special_columns
  @table_name sysname, @table_owner sysname = NULL, @table_qualifier sysname = NULL,
  @col_type char(1) = 'R', @scope char(1) = 'T', @nullable char(1) = 'U', @ODBCVer int = 2
AS
SELECT * FROM sys.spt_special_columns
GO
CREATE TABLE sys.spt_column_privileges (
  TABLE_QUALIFIER sysname, TABLE_OWNER sysname, TABLE_NAME sysname, COLUMN_NAME sysname,
  GRANTOR sysname, GRANTEE sysname, PRIVILEGE varchar(32), IS_GRANTABLE varchar(3))
GO
CREATE PROCEDURE sys.sp_column_privileges
  @table_name sysname, @table_owner sysname = NULL, @table_qualifier sysname = NULL,
  @column_name nvarchar(384) = NULL
AS
SELECT * FROM sys.spt_column_privileges
GO
CREATE TABLE sys.spt_stored_procedures (
  PROCEDURE_QUALIFIER sysname, PROCEDURE_OWNER sysname, PROCEDURE_NAME nvarchar(134),
  NUM_INPUT_PARAMS int, NUM_OUTPUT_PARAMS int, NUM_RESULT_SETS int, REMARKS varchar(254),
  PROCEDURE_TYPE smallint)
GO
CREATE PROCEDURE sys.sp_stored_procedures
  @sp_name nvarchar(390) = NULL, @sp_owner nvarchar(384) = NULL, @sp_qualifier sysname = NULL,
  @fUsePattern bit = 1
AS
SELECT * FROM sys.spt_stored_procedures
GO
CREATE TABLE sys.spt_sproc_columns (
  PROCEDURE_QUALIFIER sysname, PROCEDURE_OWNER sysname, PROCEDURE_NAME nvarchar(134),
  COLUMN_NAME sysname, COLUMN_TYPE smallint, DATA_TYPE smallint, TYPE_NAME sysname, PRECISION int,
  LENGTH int, SCALE smallint, RADIX smallint, NULLABLE smallint, REMARKS varchar(254),
  COLUMN_DEF nvarchar(4000), SQL_DATA_TYPE smallint, SQL_DATETIME_SUB smallint,
  CHAR_OCTET_LENGTH int, ORDINAL_POSITION int, IS_NULLABLE varchar(254), SS_DATA_TYPE tinyint)
GO
CREATE PROCEDURE sys.sp_sproc_columns
  @procedure_name nvarchar(390) = '%', @procedure_owner nvarchar(384) = NULL,
  @procedure_qualifier sysname = NULL, @column_name nvarchar(384) = NULL, @ODBCVer int = 2,
  @fUsePattern bit = 1
AS
SELECT * FROM sys.spt_sproc_columns
GO
-- Drivers choose a suffix by the version of TDS. For these, it changes nothing that Parallax has.
CREATE SYNONYM sys.sp_datatype_info FOR sys.sp_datatype_info_100
GO
CREATE SYNONYM sys.sp_datatype_info_90 FOR sys.sp_datatype_info_100
GO
CREATE SYNONYM sys.sp_special_columns_100 FOR sys.sp_special_columns
GO
CREATE SYNONYM sys.sp_sproc_columns_100 FOR sys.sp_sproc_columns
GO
CREATE SYNONYM sys.sp_statistics_100 FOR sys.sp_statistics
GO
