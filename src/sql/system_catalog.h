#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "lang/tsql/environment.h"
#include "metastore/entry.h"
#include "plan/expression.h"
#include "sql/activity.h"
#include "sql/listener.h"

namespace parallax::sql {

struct Database {
  metastore::Id id = metastore::kServer;
  std::string name;
  std::string collation;
  Timestamp created;
  bool holds_documents = false;

  // As DB_ID gives it. SQL Server keeps 2 to 4 for databases of its own.
  std::int64_t number() const { return id == metastore::kServer ? 1 : std::int64_t{id} + 4; }
};

struct Schema {
  std::int64_t number = 0;  // As SCHEMA_ID gives it.
  std::string name;
};

struct Object {
  enum class Kind : std::uint8_t { kContainer, kView, kExternalTable };

  Kind kind = Kind::kContainer;
  metastore::Id id = 0;  // As OBJECT_ID gives it.
  Schema schema;
  std::string name;
  std::string definition;  // Of a view, with no secret in it. Empty for an analyst.
  Timestamp created;
  Timestamp modified;
};

struct Principal {
  std::int64_t number = 0;  // As USER_ID gives it.
  std::string name;
  bool is_role = false;
  std::string login;               // A user's, unless that has been dropped.
  std::vector<std::string> roles;  // Those that it is a member of.
};

struct Permission {
  enum class On : std::uint8_t { kDatabase, kSchema, kObject, kCredential };

  std::int64_t grantee = 0;  // Principal::number.
  On on = On::kDatabase;
  std::int64_t target = 0;  // Schema::number or the id of the object or credential.
  std::string name;         // SELECT or REFERENCES.
  bool is_denied = false;
};

// What one session may know, as of the start of its statement. All of it is fit to show.
class Inspector {
 public:
  virtual ~Inspector() = default;

  virtual Role role() const = 0;
  virtual Activity session() const = 0;
  virtual std::vector<Activity> Sessions() const = 0;  // An analyst sees only their own.

  virtual const Database& database() const = 0;  // The current one.
  virtual std::vector<Database> Databases() const = 0;
  virtual std::vector<Schema> Schemas(const Database& database) const = 0;  // With dbo and sys.
  virtual std::vector<Object> Objects(const Database& database) const = 0;
  virtual std::vector<Principal> Principals(const Database& database) const = 0;
  virtual std::vector<Permission> Permissions(const Database& database) const = 0;

  // Logins, credentials, data sources, file formats and external tables, without their secrets.
  // `database` is not used for the kinds that belong to the server.
  virtual std::vector<metastore::Entry> Entries(metastore::Kind kind,
                                                const Database& database) const = 0;

  // Those of SELECT *. It fails for a view that no longer binds.
  [[nodiscard]] virtual Result<std::vector<Column>> Columns(const Database& database,
                                                            const Object& object) const = 0;

  // What OBJECT_ID gives for `name`.
  [[nodiscard]] virtual Result<plan::ExpressionPtr> ObjectId(plan::ExpressionPtr name) const = 0;
};

// The views, functions and procedures that describe the server to its clients. Names come in lower
// case. Thread-safe.
class SystemCatalog {
 public:
  // Rows, or the text of a query over other system views of the same database.
  using View = std::variant<lang::tsql::Rows, std::string>;

  // It runs with its caller's rights, in the database that the call names.
  struct Procedure {
    std::string parameters;  // Such as "@name nvarchar(384) = NULL, @count int OUTPUT".
    std::string body;        // A batch.
  };

  virtual ~SystemCatalog() = default;

  // `schema` is "sys" or "information_schema", or else empty or "dbo" for a name that no object of
  // the user's has, such as sysobjects. Nothing if there is no such view.
  [[nodiscard]] virtual Result<std::optional<View>> FindView(const Inspector& inspector,
                                                             const Database& database,
                                                             std::string_view schema,
                                                             std::string_view name) const = 0;

  // Also asked for @@names, with no arguments. Null if there is no such function.
  [[nodiscard]] virtual Result<plan::ExpressionPtr> CallFunction(
      const Inspector& inspector, std::string_view name,
      const plan::Expressions& arguments) const = 0;

  virtual std::optional<Procedure> FindProcedure(std::string_view name) const = 0;
};

}  // namespace parallax::sql
