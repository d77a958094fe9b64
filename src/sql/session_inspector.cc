#include "sql/session_inspector.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "lang/tsql/batch/batch.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/compiler.h"
#include "lang/tsql/parser.h"
#include "lang/tsql/quoting.h"
#include "lang/tsql/rowset.h"
#include "lang/tsql/secrets.h"
#include "sql/session_environment.h"

namespace parallax::sql {
namespace {

using metastore::Entry;
using metastore::Kind;

constexpr std::int64_t kDbo = 1;
constexpr std::int64_t kGuest = 2;

// Numbered as in SQL Server.
std::vector<Principal> BuiltInPrincipals() {
  return {{0, std::string(kPublic), true},
          {kDbo, "dbo", false, std::string(kKeyLogin), {"db_owner"}},
          {kGuest, "guest"},
          {3, "INFORMATION_SCHEMA"},
          {4, "sys"},
          {16384, "db_owner", true},
          {16390, std::string(kDataReader), true},
          {16392, std::string(kDeniedReader), true}};
}

// Passes over the numbers of the built-in principals.
std::int64_t NumberOf(const Entry& principal) {
  const std::int64_t number = std::int64_t{principal.id} + 4;
  return number < 16384 ? number : number + 16;
}

}  // namespace

std::vector<Activity> SessionInspector::Sessions() const {
  return directory().is_restricted() ? std::vector{session()} : state_.server.registry.List();
}

Principal SessionInspector::Self() const {
  const Identity& identity = state_.identity;
  if (identity.role == Role::kOwner) return BuiltInPrincipals()[kDbo];
  if (identity.role == Role::kReader) {
    return {kGuest, "guest", false, identity.login, {std::string(kDataReader)}};
  }
  const std::vector<Principal> principals = Principals(database_);
  const auto self = std::ranges::find(principals, identity.login, &Principal::login);
  return self != principals.end() ? *self : principals[kGuest];
}

bool SessionInspector::MaySee(const Entry& entry, const Database& database) const {
  if (!directory().is_restricted()) return true;
  const Rights& rights = directory().RightsIn(database.id);
  switch (entry.kind) {
    case Kind::kLogin: return entry.id == state_.identity.login_id;
    case Kind::kUser: return rights.user() && entry.id == rights.user()->id;
    case Kind::kRole: return rights.IsMemberOf(entry.name);
    case Kind::kServerCredential:
    case Kind::kCredential:
    case Kind::kDataSource:
      return directory().FindUsable(entry.kind, database, entry.name).has_value();
    default: return false;
  }
}

std::vector<Entry> SessionInspector::Entries(Kind kind, const Database& database) const {
  const bool is_of_server = kind <= Kind::kServerCredential;
  std::vector<Entry> entries =
      directory().entries().List(kind, is_of_server ? metastore::kServer : database.id);
  std::erase_if(entries, [&](const Entry& entry) { return !MaySee(entry, database); });
  for (Entry& entry : entries) {
    entry.secret.clear();
    entry.definition = lang::tsql::HideKeys(entry.definition);
    for (auto& [name, value] : entry.options) value = lang::tsql::HideKeys(value);
  }
  return entries;
}

std::vector<Principal> SessionInspector::Principals(const Database& database) const {
  std::vector<Principal> principals = BuiltInPrincipals();
  for (const Entry& role : Entries(Kind::kRole, database)) {
    principals.push_back({NumberOf(role), role.name, true});
  }
  const metastore::Snapshot& entries = directory().entries();
  for (const Entry& user : Entries(Kind::kUser, database)) {
    Principal& principal = principals.emplace_back(NumberOf(user), user.name);
    const auto login = entries.Find(Kind::kLogin, metastore::kServer, user.option("LOGIN"));
    if (login && std::to_string(login->id) == user.option(kLoginId)) principal.login = login->name;
    for (Entry& membership : entries.List(Kind::kMembership, user.id)) {
      principal.roles.push_back(std::move(membership.name));
    }
  }
  return principals;
}

// A grant outlives its target, and for an analyst a denial would give away what it hides.
std::vector<Permission> SessionInspector::Permissions(const Database& database) const {
  using On = Permission::On;
  std::set<std::pair<On, std::int64_t>> targets{{On::kDatabase, 0}};
  for (const Schema& schema : Schemas(database)) targets.emplace(On::kSchema, schema.number);
  for (const Object& object : Objects(database)) targets.emplace(On::kObject, object.id);
  for (const Entry& credential : Entries(Kind::kCredential, database)) {
    targets.emplace(On::kCredential, credential.id);
  }
  std::vector<Permission> permissions;
  const auto add = [&](metastore::Id holder, std::int64_t grantee) {
    for (Permission& permission : GrantsOf(directory().entries(), holder)) {
      permission.grantee = grantee;
      if (targets.contains({permission.on, permission.target})) permissions.push_back(permission);
    }
  };
  add(database.id, 0);
  for (const Kind kind : {Kind::kRole, Kind::kUser}) {
    for (const Entry& principal : Entries(kind, database)) add(principal.id, NumberOf(principal));
  }
  return permissions;
}

Result<std::vector<Column>> SessionInspector::Columns(const Database& database,
                                                      const Object& object) const {
  using lang::tsql::QuoteName;
  if (is_describing_) return {};
  if (object.kind == Object::Kind::kExternalTable) {  // Its files may be far away, or not made yet.
    const auto table = directory().entries().Find(Kind::kExternalTable, database.id, object.name,
                                                  object.schema.name);
    ASSIGN_OR_RETURN(const auto declared, lang::tsql::ColumnsOfExternalTable(table.value_or({})));
    std::vector<Column> columns;
    ASSIGN_OR_RETURN(const plan::Collation usual, lang::tsql::FindCollation(database.collation));
    for (const auto& column : declared) {
      columns.emplace_back(column.name, column.type).type.collation =
          column.collation.value_or(usual);
    }
    if (!columns.empty()) return columns;
  }
  const std::string text =
      Formatted("SELECT * FROM {}.{}", QuoteName(object.schema.name), QuoteName(object.name));
  ASSIGN_OR_RETURN(const auto statement, lang::tsql::Parser::Parse(text));
  SessionEnvironment environment({state_, database, true}, SessionEnvironment::Place::kSystemView);
  return lang::tsql::Compile(statement, environment, state_.server.lake).transform(ColumnsOf);
}

Result<plan::ExpressionPtr> SessionInspector::ObjectId(plan::ExpressionPtr name) const {
  return CallSessionFunction(*this, "object_id", {std::move(name)});
}

std::optional<Object> SessionInspector::FindObject(std::string_view name) const {
  const auto parsed = lang::tsql::batch::ParseObjectName(name);
  if (!parsed) return std::nullopt;
  auto found = directory().FindObject(database_, *parsed);
  if (!found || !*found) return std::nullopt;
  return std::move((*found)->object);
}

}  // namespace parallax::sql
