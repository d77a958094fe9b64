-- The tables that base_tables.cc fills, with what the caller may see, each time that one is named.
-- Every cell is handed to the engine, so they are narrow, and the views add what never varies.

CREATE TABLE sys.spt_databases (
  database_id int, name sysname, collation_name sysname, create_date datetime)
GO
CREATE TABLE sys.spt_schemas (database_name sysname, schema_id int, name sysname)
GO
CREATE TABLE sys.spt_objects (
  database_name sysname, schema_id int, schema_name sysname, object_id int, name sysname,
  is_view bit, is_external bit, create_date datetime, modify_date datetime)
GO
CREATE TABLE sys.spt_definitions (object_id int, definition nvarchar(max))
GO
-- Columns are too many for that, so each object's are one JSON array.
CREATE TABLE sys.spt_column_lists (object_id int, list nvarchar(max))
GO
CREATE VIEW sys.spt_columns AS
SELECT object_id, column_id, name COLLATE Latin1_General_CI_AS AS name, type_id, max_length,
  precision, scale, collation_name COLLATE Latin1_General_CI_AS AS collation_name, is_nullable
FROM sys.spt_column_lists CROSS APPLY OPENJSON(list) WITH (
  column_id int '$[0]', name nvarchar(256) '$[1]', type_id int '$[2]', max_length smallint '$[3]',
  precision tinyint '$[4]', scale tinyint '$[5]', is_nullable bit '$[6]',
  collation_name sysname '$[7]')
GO
CREATE TABLE sys.spt_types (
  name sysname, type_id int, max_length smallint, precision tinyint, scale tinyint,
  collation_name sysname)
GO
CREATE TABLE sys.spt_system_objects (
  object_id int, schema_name sysname, name sysname, is_procedure bit)
GO
CREATE TABLE sys.spt_principals (principal_id int, name sysname, is_role bit, login_name sysname)
GO
CREATE TABLE sys.spt_memberships (principal_id int, role_name sysname)
GO
CREATE TABLE sys.spt_permissions (
  class tinyint, major_id int, principal_id int, name sysname, is_denied bit)
GO
CREATE TABLE sys.spt_sessions (
  session_id smallint, login_name sysname, database_name sysname, program_name sysname,
  host_name sysname, library nvarchar(32), address varchar(48), protocol nvarchar(40),
  is_encrypted bit, login_time datetime, transactions int, text nvarchar(max), start_time datetime,
  row_count bigint)
GO
-- Entries of the metastore. Their options are a JSON object.
CREATE TABLE sys.spt_credentials (
  id int, name sysname, create_date datetime, modify_date datetime, options nvarchar(max))
GO
CREATE TABLE sys.spt_data_sources (
  id int, name sysname, create_date datetime, modify_date datetime, options nvarchar(max))
GO
CREATE TABLE sys.spt_external_tables (
  id int, name sysname, create_date datetime, modify_date datetime, options nvarchar(max))
GO
CREATE TABLE sys.spt_file_formats (
  id int, name sysname, create_date datetime, modify_date datetime, options nvarchar(max))
GO
CREATE TABLE sys.spt_logins (
  id int, name sysname, create_date datetime, modify_date datetime, options nvarchar(max))
GO
CREATE TABLE sys.spt_master_keys (
  id int, name sysname, create_date datetime, modify_date datetime, options nvarchar(max))
GO
CREATE TABLE sys.spt_server_credentials (
  id int, name sysname, create_date datetime, modify_date datetime, options nvarchar(max))
GO
