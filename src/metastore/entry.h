#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "store/types.h"

namespace parallax::metastore {

// From the counter that numbers databases and containers too, so it is never used again.
using Id = store::ParentId;

// The parent of what belongs to the whole server, and the id of the database master.
inline constexpr Id kServer = 0;

enum class Kind : std::uint8_t {
  // In the server.
  kDatabase,  // One made by a statement. Document databases are the store's own.
  kLogin,
  kServerCredential,
  // In a database of either sort.
  kSettings,
  kSchema,
  kView,
  kExternalTable,
  kFormerTable,  // A name that holds the permissions of a table that Spark has taken away.
  kMasterKey,
  kCredential,
  kDataSource,
  kFileFormat,
  kUser,
  kRole,
  kKustoEntity,  // Only in a document database. See kusto/entity.h.
  // In the user, role or login that it is given to. The grants of `public` are in its database.
  kGrant,
  kMembership,
};

// As messages spell it, such as "external data source".
std::string_view KindName(Kind kind);

// One thing that a statement has defined. Names are compared without case.
struct Entry {
  struct Column {
    std::string name;
    std::string type;  // In the words of the language that defined it. May be empty.
    std::string path;  // Where its values come from, if not from its name.
  };

  Kind kind = Kind::kView;
  Id parent = kServer;  // The entry is dropped with its parent.
  std::string schema;   // For a view or an external table.
  std::string name;
  std::string definition;  // A view's text, which may hold a key.
  std::vector<Column> columns;
  std::map<std::string, std::string, std::less<>> options;  // By name in capitals, as LOCATION.
  std::string secret;  // Of a credential, or the hash of a password. It must never be shown.

  // The metastore fills these in. An entry that is replaced keeps the first two.
  Id id = 0;
  Timestamp created;
  Timestamp modified;

  // Empty if there is no such option.
  std::string_view option(std::string_view key) const {
    const auto found = options.find(key);
    return found == options.end() ? std::string_view() : found->second;
  }
};

}  // namespace parallax::metastore
