#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metastore/metastore.h"
#include "sql/system_catalog.h"

// How permissions are kept, and what they add up to. A grant names its holder and its target by
// id, so neither a user nor a container that is dropped and made again inherits one.
namespace parallax::sql {

inline constexpr std::string_view kPublic = "public";
inline constexpr std::string_view kDataReader = "db_datareader";
inline constexpr std::string_view kDeniedReader = "db_denydatareader";

// Options of entries.
inline constexpr std::string_view kLoginId = "LOGIN_ID";    // Of a user.
inline constexpr std::string_view kDisabled = "DISABLED";   // Of a login: ON or OFF.
inline constexpr std::string_view kObjectId = "OBJECT_ID";  // Of a table that inherited its id.

// What permissions call a view, an external table or a former one.
metastore::Id ObjectIdOf(const metastore::Entry& entry);

// The entry of a permission. `holder` is a user, role or login, or the database for `public`.
metastore::Entry GrantEntry(metastore::Id holder, const Permission& permission);
std::vector<Permission> GrantsOf(const metastore::Snapshot& entries, metastore::Id holder);
// Of every holder, each with the holder's id as its `grantee`.
std::vector<Permission> GrantsOn(const metastore::Snapshot& entries, metastore::Id database,
                                 metastore::Id object);

std::optional<metastore::Entry> FindUserOf(const metastore::Snapshot& entries,
                                           metastore::Id database, metastore::Id login);

// What one login may do in one database, or in the server if that is master.
class Rights {
 public:
  Rights(const metastore::Snapshot& entries, metastore::Id login, metastore::Id database);

  const std::optional<metastore::Entry>& user() const { return user_; }
  bool IsMemberOf(std::string_view role) const;

  bool MayRead(const Object& object) const;
  bool MayUseCredential(metastore::Id credential) const;

 private:
  // Nothing if no permission is about it. A denial outweighs any grant.
  std::optional<bool> Allows(Permission::On on, std::int64_t target) const;

  std::optional<metastore::Entry> user_;
  std::vector<std::string> roles_;  // Folded.
  std::vector<Permission> permissions_;
};

}  // namespace parallax::sql
