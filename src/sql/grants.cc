#include <algorithm>
#include <set>
#include <utility>

#include "base/format.h"
#include "lang/tsql/errors.h"
#include "sql/definitions.h"

namespace parallax::sql {
namespace {

using lang::tsql::NotFound;
using lang::tsql::batch::Grant;
using metastore::Entry;
using metastore::Kind;

std::unexpected<Error> Missing(std::string_view what, std::string_view name) {
  return NotFound(15151, "there is no {} '{}'", what, Abbreviate(name));
}

Result<Permission> FindTarget(const Directory& directory, const Database& database,
                              const Grant& grant) {
  using On = Permission::On;
  const std::string name = grant.target.parts.empty() ? database.name : grant.target.parts.back();
  const auto elsewhere = [] {
    return lang::tsql::QueryError(
        4610, "permissions are given in the current database: USE the other first");
  };
  switch (grant.on) {
    case Grant::On::kDatabase: {
      ASSIGN_OR_RETURN(const Database named, directory.FindDatabase(name));
      if (named.id != database.id) return elsewhere();
      return Permission{.on = On::kDatabase, .name = "SELECT"};
    }
    case Grant::On::kSchema: {
      const std::optional<Schema> schema = directory.FindSchema(database, name);
      if (!schema) return Missing("schema", name);
      return Permission{.on = On::kSchema, .target = schema->number, .name = "SELECT"};
    }
    case Grant::On::kObject: {
      ASSIGN_OR_RETURN(const auto found, directory.FindObject(database, grant.target));
      if (!found) return Missing("container, view or external table", grant.target.ToString());
      if (found->database.id != database.id) return elsewhere();
      return Permission{.on = On::kObject, .target = found->object.id, .name = "SELECT"};
    }
    default: {
      const Kind kind =
          grant.on == Grant::On::kCredential ? Kind::kCredential : Kind::kServerCredential;
      ASSIGN_OR_RETURN(const Entry credential, directory.FindUsable(kind, database, name));
      return Permission{.on = On::kCredential, .target = credential.id, .name = "REFERENCES"};
    }
  }
}

Result<metastore::Id> FindHolder(const metastore::Snapshot& entries, metastore::Id database,
                                 std::string_view name) {
  if (EqualsIgnoreAsciiCase(name, kPublic)) return database;
  const bool is_of_server = database == metastore::kServer;
  for (const Kind kind : {is_of_server ? Kind::kLogin : Kind::kUser, Kind::kRole}) {
    if (const auto principal = entries.Find(kind, database, name)) return principal->id;
  }
  return Missing(is_of_server ? "login" : "user or role", name);
}

// A grant outlives its object, harmlessly, until its holder is next given one.
Status DropStaleGrants(metastore::Metastore::Editor& editor, const Directory& directory,
                       const Database& database, metastore::Id holder) {
  std::set<std::int64_t> made;
  for (const Object& object : directory.Objects(database)) made.insert(object.id);
  for (const Entry& former : directory.entries().List(Kind::kFormerTable, database.id))
    made.insert(ObjectIdOf(former));
  for (const Permission& permission : GrantsOf(directory.entries(), holder)) {
    if (permission.on == Permission::On::kObject && !made.contains(permission.target) &&
        !directory.entries().catalog().containers.contains(permission.target)) {
      RETURN_IF_ERROR(editor.Drop(GrantEntry(holder, permission)));
    }
  }
  return {};
}

}  // namespace

Status ApplyGrant(SessionState& state, const Grant& grant) {
  RETURN_IF_ERROR(RequireOwner(state, "changing a permission"));
  auto editor = state.server.metastore.Edit();
  const Directory directory(editor.Read(), state.identity);
  Database database;
  if (grant.on != Grant::On::kServerCredential) {
    ASSIGN_OR_RETURN(database, directory.FindDatabase(state.database.name));
    if (database.id == metastore::kServer) {
      return lang::tsql::QueryError(4610, "master has nothing to give: USE the database first");
    }
  }
  ASSIGN_OR_RETURN(Permission permission, FindTarget(directory, database, grant));
  permission.is_denied = grant.verb == Grant::Verb::kDeny;
  std::vector<metastore::Id> holders;
  for (const std::string& grantee : grant.grantees) {
    ASSIGN_OR_RETURN(holders.emplace_back(), FindHolder(directory.entries(), database.id, grantee));
  }
  for (const metastore::Id holder : holders) {
    Entry entry = GrantEntry(holder, permission);
    RETURN_IF_ERROR(grant.verb == Grant::Verb::kRevoke ? editor.Drop(entry)
                                                       : editor.Put(std::move(entry)));
    RETURN_IF_ERROR(DropStaleGrants(editor, directory, database, holder));
  }
  return {};
}

// A membership names its role, which is safe because a role with members cannot be dropped.
Status ApplyMembership(SessionState& state, const lang::tsql::batch::Membership& membership) {
  RETURN_IF_ERROR(RequireOwner(state, "changing a role"));
  auto editor = state.server.metastore.Edit();
  const Directory directory(editor.Read(), state.identity);
  ASSIGN_OR_RETURN(const Database database, directory.FindDatabase(state.database.name));
  std::string role = FoldCase(membership.role);
  if (const auto made = directory.entries().Find(Kind::kRole, database.id, role)) {
    role = made->name;
  } else if (role != kDataReader && role != kDeniedReader) {
    if (!role.starts_with("db_")) return Missing("role", membership.role);
    return lang::tsql::NotSupported(Formatted("membership of {}", Abbreviate(role)));
  }
  const auto user = directory.entries().Find(Kind::kUser, database.id, membership.member);
  if (!user) return Missing("user", membership.member);
  Entry entry{.kind = Kind::kMembership, .parent = user->id, .name = std::move(role)};
  return membership.is_added ? editor.Put(std::move(entry)) : editor.Drop(entry);
}

}  // namespace parallax::sql
