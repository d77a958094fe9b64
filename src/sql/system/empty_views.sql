-- What Parallax has none of. Tools join these to the rest, so they must exist, with no rows.

CREATE TABLE sys.all_parameters (
  object_id int, name sysname, parameter_id int, system_type_id tinyint, user_type_id int,
  max_length smallint, precision tinyint, scale tinyint, is_output bit, has_default_value bit,
  default_value sql_variant, is_readonly bit, xml_collection_id int)
GO
CREATE VIEW sys.parameters AS
SELECT * FROM sys.all_parameters
GO
CREATE TABLE sys.availability_groups (group_id uniqueidentifier, name sysname)
GO
CREATE TABLE sys.availability_replicas (
  replica_id uniqueidentifier, group_id uniqueidentifier, replica_server_name nvarchar(256))
GO
CREATE TABLE sys.check_constraints (
  name sysname, object_id int, schema_id int, parent_object_id int, parent_column_id int,
  definition nvarchar(max), is_disabled bit)
GO
CREATE TABLE sys.computed_columns (
  object_id int, name sysname, column_id int, definition nvarchar(max), is_persisted bit)
GO
CREATE TABLE sys.default_constraints (
  name sysname, object_id int, schema_id int, parent_object_id int, parent_column_id int,
  definition nvarchar(max), is_system_named bit)
GO
CREATE TABLE sys.extended_properties (
  class tinyint, class_desc nvarchar(60), major_id int, minor_id int, name sysname,
  value sql_variant)
GO
CREATE TABLE sys.foreign_key_columns (
  constraint_object_id int, constraint_column_id int, parent_object_id int, parent_column_id int,
  referenced_object_id int, referenced_column_id int)
GO
CREATE TABLE sys.foreign_keys (
  name sysname, object_id int, schema_id int, parent_object_id int, referenced_object_id int,
  key_index_id int, is_disabled bit, is_not_trusted bit, delete_referential_action tinyint,
  delete_referential_action_desc nvarchar(60), update_referential_action tinyint,
  update_referential_action_desc nvarchar(60))
GO
CREATE TABLE sys.identity_columns (
  object_id int, name sysname, column_id int, is_identity bit, seed_value sql_variant,
  increment_value sql_variant, last_value sql_variant, is_not_for_replication bit)
GO
CREATE TABLE sys.index_columns (
  object_id int, index_id int, index_column_id int, column_id int, key_ordinal tinyint,
  partition_ordinal tinyint, is_descending_key bit, is_included_column bit)
GO
CREATE TABLE sys.key_constraints (
  name sysname, object_id int, schema_id int, parent_object_id int, type char(2),
  type_desc nvarchar(60), unique_index_id int, is_system_named bit)
GO
CREATE TABLE sys.partitions (
  partition_id bigint, object_id int, index_id int, partition_number int, rows bigint,
  data_compression tinyint)
GO
CREATE TABLE sys.sequences (
  name sysname, object_id int, schema_id int, principal_id int, user_type_id int,
  create_date datetime, modify_date datetime, start_value sql_variant, increment sql_variant,
  current_value sql_variant)
GO
CREATE TABLE sys.synonyms (
  name sysname, object_id int, schema_id int, base_object_name nvarchar(1035))
GO
CREATE TABLE sys.table_types (
  name sysname, user_type_id int, schema_id int, type_table_object_id int)
GO
CREATE TABLE sys.triggers (
  name sysname, object_id int, parent_class tinyint, parent_id int, is_ms_shipped bit,
  is_disabled bit)
GO
CREATE TABLE sys.xml_schema_collections (xml_collection_id int, schema_id int, name sysname)
GO
CREATE TABLE INFORMATION_SCHEMA.CHECK_CONSTRAINTS (
  CONSTRAINT_CATALOG sysname, CONSTRAINT_SCHEMA sysname, CONSTRAINT_NAME sysname,
  CHECK_CLAUSE nvarchar(4000))
GO
CREATE TABLE INFORMATION_SCHEMA.CONSTRAINT_COLUMN_USAGE (
  TABLE_CATALOG sysname, TABLE_SCHEMA sysname, TABLE_NAME sysname, COLUMN_NAME sysname,
  CONSTRAINT_CATALOG sysname, CONSTRAINT_SCHEMA sysname, CONSTRAINT_NAME sysname)
GO
CREATE TABLE INFORMATION_SCHEMA.KEY_COLUMN_USAGE (
  CONSTRAINT_CATALOG sysname, CONSTRAINT_SCHEMA sysname, CONSTRAINT_NAME sysname,
  TABLE_CATALOG sysname, TABLE_SCHEMA sysname, TABLE_NAME sysname, COLUMN_NAME sysname,
  ORDINAL_POSITION int)
GO
CREATE TABLE INFORMATION_SCHEMA.PARAMETERS (
  SPECIFIC_CATALOG sysname, SPECIFIC_SCHEMA sysname, SPECIFIC_NAME sysname, ORDINAL_POSITION int,
  PARAMETER_MODE nvarchar(10), IS_RESULT nvarchar(10), PARAMETER_NAME sysname, DATA_TYPE sysname,
  CHARACTER_MAXIMUM_LENGTH int, NUMERIC_PRECISION tinyint, NUMERIC_SCALE int)
GO
CREATE TABLE INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS (
  CONSTRAINT_CATALOG sysname, CONSTRAINT_SCHEMA sysname, CONSTRAINT_NAME sysname,
  UNIQUE_CONSTRAINT_CATALOG sysname, UNIQUE_CONSTRAINT_SCHEMA sysname,
  UNIQUE_CONSTRAINT_NAME sysname, MATCH_OPTION varchar(7), UPDATE_RULE varchar(11),
  DELETE_RULE varchar(11))
GO
CREATE TABLE INFORMATION_SCHEMA.ROUTINES (
  SPECIFIC_CATALOG sysname, SPECIFIC_SCHEMA sysname, SPECIFIC_NAME sysname, ROUTINE_CATALOG sysname,
  ROUTINE_SCHEMA sysname, ROUTINE_NAME sysname, ROUTINE_TYPE nvarchar(20), DATA_TYPE sysname,
  ROUTINE_DEFINITION nvarchar(4000), CREATED datetime, LAST_ALTERED datetime)
GO
CREATE TABLE INFORMATION_SCHEMA.SEQUENCES (
  SEQUENCE_CATALOG sysname, SEQUENCE_SCHEMA sysname, SEQUENCE_NAME sysname, DATA_TYPE sysname)
GO
CREATE TABLE INFORMATION_SCHEMA.TABLE_CONSTRAINTS (
  CONSTRAINT_CATALOG sysname, CONSTRAINT_SCHEMA sysname, CONSTRAINT_NAME sysname,
  TABLE_CATALOG sysname, TABLE_SCHEMA sysname, TABLE_NAME sysname, CONSTRAINT_TYPE varchar(11),
  IS_DEFERRABLE varchar(2), INITIALLY_DEFERRED varchar(2))
GO
