#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "lake/lake.h"
#include "metastore/metastore.h"
#include "sql/activity.h"
#include "sql/session.h"
#include "sql/system_catalog.h"
#include "store/store.h"

namespace parallax::audit {
class Log;
}

namespace parallax::sql {

class Registry;

// The user whose password is a key.
inline constexpr std::string_view kKeyLogin = "parallax";

struct KnownKey {
  Role role = Role::kReader;
  Credential credential;
};

// What it refers to must outlive the service.
struct ServiceOptions {
  store::Store& store;
  lake::Lake& lake;
  engine::Engine& engine;
  external::Files& files;
  audit::Log& audit;
  std::function<std::optional<KnownKey>(std::string_view text)> find_key;
  const SystemCatalog* system = nullptr;
};

// Opens sessions, and knows what they are doing. Thread-safe.
class Service {
 public:
  static std::unique_ptr<Service> Make(ServiceOptions options);

  // Requires that its sessions have been destroyed.
  virtual ~Service() = default;

  // Checks a password, which takes tens of milliseconds unless it is a key. Fails with the number
  // 18456 for a wrong user or password, and 4060 for a database that is missing or not theirs. An
  // empty database is the login's default.
  [[nodiscard]] virtual Result<std::unique_ptr<Session>> LogIn(std::string_view user,
                                                               std::string_view password,
                                                               std::string_view database,
                                                               Client client) = 0;

  // For a client whose key has been checked. Requires a role other than kAnalyst.
  [[nodiscard]] virtual Result<std::unique_ptr<Session>> Open(Role role, std::string_view database,
                                                              Client client) = 0;

  // One query, with the owner's rights, whose first table is the container, even if a view has
  // taken its name.
  [[nodiscard]] virtual Result<plan::Query> CompileOver(const store::Container& container,
                                                        std::string_view text) = 0;

  virtual std::vector<Activity> ListSessions() const = 0;  // By id.
  // For other languages, so that their queries are listed and stopped like these.
  virtual Registry& registry() = 0;
  // For others that define SQL objects, so that they take turns with statements.
  virtual metastore::Metastore& definitions() = 0;

  // Stops what the session is running, and leaves it open. Fails if it is running nothing.
  [[nodiscard]] virtual Status Cancel(int session_id) = 0;

  // Stops every batch, and refuses new ones. Does not wait.
  virtual void Shutdown() = 0;
};

}  // namespace parallax::sql
