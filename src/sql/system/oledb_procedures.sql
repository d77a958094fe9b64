-- What OLE DB providers call for their schema rowsets. Those whose names end in 2 take no table.

CREATE PROCEDURE sys.sp_oledb_ro_usrname
AS
SELECT CAST('N' AS varchar(1)), USER_NAME()
GO
CREATE PROCEDURE sys.sp_catalogs_rowset @catalog_name sysname = NULL
AS
SELECT name AS CATALOG_NAME, CAST(NULL AS nvarchar(1)) AS DESCRIPTION
FROM sys.spt_databases WHERE @catalog_name IS NULL OR name = @catalog_name ORDER BY name
GO
CREATE SYNONYM sys.sp_catalogs_rowset2 FOR sys.sp_catalogs_rowset
GO
CREATE PROCEDURE sys.sp_schemata_rowset @schema_name sysname = NULL, @schema_owner sysname = NULL
AS
SELECT * FROM INFORMATION_SCHEMA.SCHEMATA
WHERE (@schema_name IS NULL OR SCHEMA_NAME = @schema_name)
  AND (@schema_owner IS NULL OR SCHEMA_OWNER = @schema_owner)
ORDER BY SCHEMA_NAME
GO
CREATE PROCEDURE sys.sp_tables_rowset
  @table_name sysname, @table_schema sysname = NULL, @table_type nvarchar(255) = NULL
AS
SELECT database_name AS TABLE_CATALOG, schema_name AS TABLE_SCHEMA, name AS TABLE_NAME,
  CAST(IIF(is_view = 1, 'VIEW', 'TABLE') AS nvarchar(30)) AS TABLE_TYPE,
  CAST(NULL AS uniqueidentifier) AS TABLE_GUID, CAST(NULL AS nvarchar(1)) AS DESCRIPTION,
  CAST(NULL AS int) AS TABLE_PROPID, create_date AS DATE_CREATED, modify_date AS DATE_MODIFIED
FROM sys.spt_objects
WHERE (@table_name IS NULL OR name = @table_name)
  AND (@table_schema IS NULL OR schema_name = @table_schema)
  AND (@table_type IS NULL OR UPPER(@table_type) = IIF(is_view = 1, 'VIEW', 'TABLE'))
ORDER BY 4, 2, 3
GO
CREATE PROCEDURE sys.sp_tables_rowset2
  @table_schema sysname = NULL, @table_type nvarchar(255) = NULL
AS
EXEC sys.sp_tables_rowset NULL, @table_schema, @table_type
GO
-- The flags are 16 for a fixed length, 96 for nullable, 128 for long and 2^30 for a time's scale.
CREATE PROCEDURE sys.sp_columns_100_rowset
  @table_name sysname, @table_schema sysname = NULL, @column_name sysname = NULL
AS
SELECT database_name AS TABLE_CATALOG, schema_name AS TABLE_SCHEMA, table_name AS TABLE_NAME,
  c.name AS COLUMN_NAME, CAST(NULL AS uniqueidentifier) AS COLUMN_GUID,
  CAST(NULL AS int) AS COLUMN_PROPID, column_id AS ORDINAL_POSITION,
  CAST(0 AS bit) AS COLUMN_HASDEFAULT, CAST(NULL AS nvarchar(2000)) AS COLUMN_DEFAULT,
  IIF(type_id IN (98, 165, 167, 231), 0, 16) + IIF(is_nullable = 1, 96, 0)
    + IIF(length = -1, 128, 0) + IIF(type_id IN (41, 42, 43), 1073741824, 0) AS COLUMN_FLAGS,
  is_nullable AS IS_NULLABLE, CAST(oledb_type AS smallint) AS DATA_TYPE,
  CAST(NULL AS uniqueidentifier) AS TYPE_GUID,
  IIF(length = -1, 0, length) AS CHARACTER_MAXIMUM_LENGTH,
  CASE WHEN length = -1 THEN 0 WHEN length > 0 THEN max_length END AS CHARACTER_OCTET_LENGTH,
  CAST(CASE WHEN type_id = 59 THEN 7 WHEN type_id = 62 THEN 15 WHEN radix = 10 THEN precision END
    AS smallint) AS NUMERIC_PRECISION,
  CAST(IIF(type_id IN (106, 108), scale, NULL) AS smallint) AS NUMERIC_SCALE,
  CAST(IIF(is_temporal = 1, scale, NULL) AS int) AS DATETIME_PRECISION,
  CAST(NULL AS sysname) AS CHARACTER_SET_CATALOG, CAST(NULL AS sysname) AS CHARACTER_SET_SCHEMA,
  CAST(IIF(collation_name IS NULL, NULL, N'utf8') AS sysname) AS CHARACTER_SET_NAME,
  CAST(NULL AS sysname) AS COLLATION_CATALOG, CAST(NULL AS sysname) AS COLLATION_SCHEMA,
  collation_name AS COLLATION_NAME, CAST(NULL AS sysname) AS DOMAIN_CATALOG,
  CAST(NULL AS sysname) AS DOMAIN_SCHEMA, CAST(NULL AS sysname) AS DOMAIN_NAME,
  CAST(NULL AS nvarchar(1)) AS DESCRIPTION, IIF(collation_name IS NULL, NULL, 1033) AS COLUMN_LCID,
  CASE WHEN collation_name LIKE '%BIN2%' THEN 0 WHEN collation_name > '' THEN 196609 END
    AS COLUMN_COMPFLAGS,
  0 AS COLUMN_SORTID,
  CAST(CASE WHEN collation_name LIKE '%BIN2%' THEN 0x0904002600
    WHEN collation_name > '' THEN 0x0904D02400 END AS binary(5)) AS COLUMN_TDSCOLLATION,
  CAST(0 AS bit) AS IS_COMPUTED, CAST(NULL AS sysname) AS SS_XML_SCHEMACOLLECTION_CATALOGNAME,
  CAST(NULL AS sysname) AS SS_XML_SCHEMACOLLECTION_SCHEMANAME,
  CAST(NULL AS sysname) AS SS_XML_SCHEMACOLLECTIONNAME, CAST(NULL AS sysname) AS SS_UDT_CATALOGNAME,
  CAST(NULL AS sysname) AS SS_UDT_SCHEMANAME, CAST(NULL AS sysname) AS SS_UDT_NAME,
  CAST(NULL AS sysname) AS SS_UDT_ASSEMBLY_TYPENAME, CAST(0 AS bit) AS SS_IS_SPARSE,
  CAST(0 AS bit) AS SS_IS_COLUMN_SET
FROM sys.spt_described_columns c JOIN sys.spt_odbc_types t ON t.name = c.type_name
WHERE (@table_name IS NULL OR table_name = @table_name)
  AND (@table_schema IS NULL OR schema_name = @table_schema)
  AND (@column_name IS NULL OR c.name = @column_name)
ORDER BY 2, 3, 7
GO
CREATE PROCEDURE sys.sp_columns_100_rowset2
  @table_schema sysname = NULL, @column_name sysname = NULL
AS
EXEC sys.sp_columns_100_rowset NULL, @table_schema, @column_name
GO
CREATE TABLE sys.spt_indexes_rowset (
  TABLE_CATALOG sysname, TABLE_SCHEMA sysname, TABLE_NAME sysname, INDEX_CATALOG sysname,
  INDEX_SCHEMA sysname, INDEX_NAME sysname, PRIMARY_KEY bit, UNIQUE bit, CLUSTERED bit,
  TYPE smallint, FILL_FACTOR int, INITIAL_SIZE int, NULLS int, SORT_BOOKMARKS bit, AUTO_UPDATE bit,
  NULL_COLLATION int, ORDINAL_POSITION int, COLUMN_NAME sysname, COLUMN_GUID uniqueidentifier,
  COLUMN_PROPID int, COLLATION smallint, CARDINALITY int, PAGES int, FILTER_CONDITION nvarchar(max),
  INTEGRATED bit, STATUS int)
GO
CREATE PROCEDURE sys.sp_indexes_100_rowset
  @table_name sysname = NULL, @index_name sysname = NULL, @table_schema sysname = NULL
AS
SELECT * FROM sys.spt_indexes_rowset
GO
CREATE SYNONYM sys.sp_indexes_100_rowset2 FOR sys.sp_indexes_100_rowset
GO
CREATE TABLE sys.spt_primary_keys_rowset (
  TABLE_CATALOG sysname, TABLE_SCHEMA sysname, TABLE_NAME sysname, COLUMN_NAME sysname,
  COLUMN_GUID uniqueidentifier, COLUMN_PROPID int, ORDINAL int, PK_NAME sysname)
GO
CREATE PROCEDURE sys.sp_primary_keys_rowset @table_name sysname = NULL, @table_schema sysname = NULL
AS
SELECT * FROM sys.spt_primary_keys_rowset
GO
CREATE SYNONYM sys.sp_primary_keys_rowset2 FOR sys.sp_primary_keys_rowset
GO
CREATE TABLE sys.spt_foreign_keys_rowset (
  PK_TABLE_CATALOG sysname, PK_TABLE_SCHEMA sysname, PK_TABLE_NAME sysname, PK_COLUMN_NAME sysname,
  PK_COLUMN_GUID uniqueidentifier, PK_COLUMN_PROPID int, FK_TABLE_CATALOG sysname,
  FK_TABLE_SCHEMA sysname, FK_TABLE_NAME sysname, FK_COLUMN_NAME sysname,
  FK_COLUMN_GUID uniqueidentifier, FK_COLUMN_PROPID int, ORDINAL int, UPDATE_RULE nvarchar(11),
  DELETE_RULE nvarchar(11), PK_NAME sysname, FK_NAME sysname, DEFERRABILITY smallint)
GO
CREATE PROCEDURE sys.sp_foreign_keys_rowset
  @pk_table_name sysname = NULL, @pk_table_schema sysname = NULL,
  @foreignkey_tab_name sysname = NULL, @foreignkey_tab_schema sysname = NULL,
  @foreignkey_tab_catalog sysname = NULL
AS
SELECT * FROM sys.spt_foreign_keys_rowset
GO
CREATE SYNONYM sys.sp_foreign_keys_rowset2 FOR sys.sp_foreign_keys_rowset
GO
CREATE SYNONYM sys.sp_foreign_keys_rowset3 FOR sys.sp_foreign_keys_rowset
GO
