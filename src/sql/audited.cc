#include "sql/audited.h"

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "sql/rights.h"

namespace parallax::sql {
namespace {

// Leaves out the empty ones.
std::string JoinNames(std::span<const std::string> names, std::string_view separator) {
  std::string joined;
  for (const std::string& name : names) {
    if (!name.empty()) joined.append(joined.empty() ? "" : separator).append(name);
  }
  return joined;
}

}  // namespace

audit::Event EventOf(const SessionState& state, const lang::tsql::batch::Define& define) {
  constexpr auto kVerbs = std::to_array({"CREATE", "ALTER", "CREATE OR ALTER", "DROP"});
  const metastore::Entry& entry = define.entry;
  std::string database = define.database.empty() ? state.database.name : define.database;
  if (entry.kind <= metastore::Kind::kServerCredential && !entry.name.empty()) database.clear();
  audit::Event event{state.seat->client().Actor(),
                     Formatted("{} {}", kVerbs[std::to_underlying(define.verb)],
                               AsciiUpper(metastore::KindName(entry.kind))),
                     JoinNames(std::array{database, entry.schema, entry.name}, ".")};
  // The values of other options may be secret, as a LOCATION with a signature is.
  if (entry.options.contains("PASSWORD")) event.details.emplace_back("password", "set");
  if (entry.options.contains(kDisabled))
    event.details.emplace_back("disabled", entry.option(kDisabled));
  if (entry.options.contains("LOGIN")) event.details.emplace_back("login", entry.option("LOGIN"));
  return event;
}

audit::Event EventOf(const SessionState& state, const lang::tsql::batch::Grant& grant) {
  constexpr auto kVerbs = std::to_array({"GRANT", "DENY", "REVOKE"});
  constexpr auto kPermissions =
      std::to_array({"SELECT ON DATABASE", "SELECT ON SCHEMA", "SELECT ON OBJECT",
                     "REFERENCES ON CREDENTIAL", "REFERENCES ON SERVER CREDENTIAL"});
  return {state.seat->client().Actor(),
          Formatted("{} {}", kVerbs[std::to_underlying(grant.verb)],
                    kPermissions[std::to_underlying(grant.on)]),
          JoinNames(grant.target.parts, "."),
          {{"database", state.database.name}, {"to", JoinNames(grant.grantees, ", ")}}};
}

audit::Event EventOf(const SessionState& state, const lang::tsql::batch::Membership& membership) {
  return {state.seat->client().Actor(),
          membership.is_added ? "ALTER ROLE ADD MEMBER" : "ALTER ROLE DROP MEMBER",
          Formatted("{}.{}", state.database.name, membership.role),
          {{"member", membership.member}}};
}

}  // namespace parallax::sql
