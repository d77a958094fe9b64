-- What people and management tools call.

CREATE PROCEDURE sys.sp_who @loginame sysname = NULL
AS
SELECT session_id AS spid, IIF(start_time IS NULL, N'sleeping', N'runnable') AS status,
  login_name AS loginame, host_name AS hostname, database_name AS dbname,
  ISNULL(text, N'AWAITING COMMAND') AS cmd
FROM sys.spt_sessions
WHERE @loginame IS NULL OR login_name = @loginame OR @loginame = 'active' AND start_time IS NOT NULL
ORDER BY session_id
GO
CREATE PROCEDURE sys.sp_helptext @objname nvarchar(776)
AS
IF OBJECT_DEFINITION(OBJECT_ID(@objname)) IS NULL
  RAISERROR('there is no text for the object ''%s''', 16, 1, @objname)
ELSE
  SELECT OBJECT_DEFINITION(OBJECT_ID(@objname)) AS Text
GO
CREATE PROCEDURE sys.xp_msver @optname sysname = NULL
AS
SELECT * FROM (VALUES
  (1, N'ProductName', CAST(NULL AS int), N'Parallax'),
  (2, N'ProductVersion', @@MICROSOFTVERSION / 256, CAST(SERVERPROPERTY('ProductVersion')
    AS sysname)),
  (3, N'Language', 1033, N'English')
) AS v ([Index], Name, Internal_Value, Character_Value)
WHERE @optname IS NULL OR Name = @optname
GO
-- Management Studio asks whether a feature is licensed. None of those that it asks of is here.
CREATE PROCEDURE sys.xp_qv @feature nvarchar(256), @instance nvarchar(256) = NULL
AS
RETURN 0
GO
-- There is no registry, so every value is missing.
CREATE PROCEDURE sys.xp_instance_regread
  @rootkey nvarchar(512), @key nvarchar(512), @value_name nvarchar(512) = NULL,
  @value nvarchar(512) = NULL OUTPUT, @no_output nvarchar(16) = NULL
AS
SET @value = NULL
GO
