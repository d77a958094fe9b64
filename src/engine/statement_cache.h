#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <duckdb.hpp>

#include "base/limits.h"
#include "base/lru_cache.h"

namespace parallax::engine {

// Recent short statements, parsed, since that is a fifth of a small query's time. Thread-safe.
class StatementCache {
 public:
  // Requires one statement. Throws as DuckDB's parser does.
  duckdb::unique_ptr<duckdb::SQLStatement> Parse(const std::string& sql,
                                                 duckdb::Connection& connection);

 private:
  using Parsed = std::shared_ptr<const duckdb::SQLStatement>;

  Parsed Find(const std::string& sql);

  std::mutex mutex_;
  LruCache<Parsed> statements_{4 * limits::kMebibyte};  // Guarded by mutex_.
};

}  // namespace parallax::engine
