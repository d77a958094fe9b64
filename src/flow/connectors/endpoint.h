#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "external/format.h"
#include "external/locations.h"
#include "jobs/pipeline.h"

namespace parallax::flow {

// Where a source reads or a sink writes, and how: a step's options, with its dataset's and its
// linked service's.
struct Endpoint {
  enum class Kind : std::uint8_t {
    kContainer,
    kKustoTable,
    kPostgres,
    kDelta,
    kParquet,
    kCsv,
    kJson
  };

  bool is_files() const { return kind >= Kind::kDelta; }
  bool captures() const { return captures_updates || captures_deletes || captures_expiries; }
  bool alters() const { return is_updateable || is_upsertable || is_deletable; }
  // Whether it reads a table of the lake, and not documents.
  bool reads_columns() const { return is_analytical && !is_feed && query.empty(); }
  // Whether a document that expires leaves its row, as it does in the analytical store.
  bool keeps_expired() const { return is_analytical && !captures_expiries; }

  Kind kind = Kind::kContainer;
  std::string shown;    // For the status. It holds no secret.
  std::string options;  // The step's own, as JSON.

  std::string database;
  std::string name;                               // Of a container or a table.
  std::string schema;                             // In PostgreSQL. May be empty.
  std::map<std::string, std::string> connection;  // By libpq's keywords.

  external::DataSource location;
  std::string folder;              // Within the location.
  std::vector<std::string> paths;  // That a source reads. They start with the folder.
  external::Format format;

  // Of a source.
  bool is_analytical = false;
  bool is_feed = false;
  bool captures_updates = false;
  bool captures_deletes = false;
  bool captures_expiries = false;
  bool has_system_columns = false;
  bool may_lack_files = false;
  jobs::Start start;
  std::string query;

  // Of a sink.
  bool is_insertable = true;
  bool is_updateable = false;
  bool is_upsertable = false;
  bool is_deletable = false;
  bool truncates = false;
  bool recreates = false;  // It truncates too.
  std::int64_t order = 0;
  std::vector<std::string> keys;
  std::vector<std::string> partition_key;
  std::string file_name;  // If it writes one file of that name.
  std::vector<std::string> statements_before;
  std::vector<std::string> statements_after;
  std::optional<std::chrono::hours> retention;  // Of a Delta table's old versions.
};

}  // namespace parallax::flow
