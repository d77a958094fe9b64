#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "metastore/metastore.h"
#include "sql/allowance.h"
#include "sql/directory.h"
#include "sql/listener.h"
#include "sql/local_table.h"
#include "sql/options.h"
#include "sql/registry.h"
#include "sql/service.h"
#include "sql/transaction.h"

namespace parallax::sql {

// What all sessions share.
struct Server : ServiceOptions {
  metastore::Metastore metastore{store};
  Registry registry;
};

struct Variable {
  plan::Type type;
  plan::OwnedValue value;
  Charge charge;
};

// The variables of one batch or procedure, by folded name.
struct Frame {
  std::string procedure;
  int level = 0;  // @@NESTLEVEL.
  int tries = 0;  // The TRY blocks of its own that are running.
  StringMap<Variable> variables;
  StringMap<std::shared_ptr<LocalTable>> tables;
  std::int32_t status = 0;  // Of RETURN.
};

// What Session::Reset forgets.
struct Workspace {
  struct TemporaryTable {
    int level = 0;  // It is dropped when the frame of this level ends.
    std::shared_ptr<LocalTable> table;
    Charge shape_charge;
  };
  struct Prepared {
    std::string parameters;
    std::string text;
    Charge charge;
  };
  struct ContextValue {
    plan::OwnedValue variant;
    bool is_read_only = false;
    Charge charge;
  };

  std::string database;  // By name, so rights in it are decided anew if it is made again.
  Options options;
  std::int64_t row_count = 0;
  int error_number = 0;
  std::optional<std::int64_t> last_identity;
  StringMap<TemporaryTable> temporary_tables;  // By folded name.
  std::map<std::int64_t, Prepared> prepared;
  std::int32_t last_handle = 0;
  StringMap<ContextValue> context;  // SESSION_CONTEXT.
};

struct SessionState {
  // Looks at the catalog again, as each statement does first. Fails if the session is over.
  [[nodiscard]] Status Refresh();
  void Enter(std::string_view database_name);

  // Requires a name that starts with '@' or '#'.
  [[nodiscard]] Result<std::shared_ptr<LocalTable>> FindLocalTable(std::string_view name) const;

  Server& server;
  const Identity identity;
  const std::string first_database;
  const std::unique_ptr<Registry::Seat> seat;

  Allowance allowance;  // Before all that is charged to it.
  Workspace work;
  Transaction transaction;
  Frame* frame = nullptr;                 // While a batch runs.
  std::vector<Message> handled;           // The error of each CATCH block that is running.
  StringMap<plan::Type> suggested_types;  // For variables that have none, by folded name.

  // As of the last Refresh.
  std::shared_ptr<const Directory> directory;
  Database database;
};

}  // namespace parallax::sql
