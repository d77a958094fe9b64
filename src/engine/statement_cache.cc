#include "engine/statement_cache.h"

#include <utility>

namespace parallax::engine {

duckdb::unique_ptr<duckdb::SQLStatement> StatementCache::Parse(const std::string& sql,
                                                               duckdb::Connection& connection) {
  constexpr std::size_t kMostSqlBytes = 8 * limits::kKibibyte;
  constexpr std::size_t kParsedBytesPerByte = 32;
  if (const Parsed known = Find(sql)) return known->Copy();
  auto statement = std::move(connection.ExtractStatements(sql).at(0));
  if (sql.size() <= kMostSqlBytes) {
    Parsed copy(statement->Copy().release());
    const std::scoped_lock lock(mutex_);
    statements_.Put(sql, std::move(copy), kParsedBytesPerByte * sql.size());
  }
  return statement;
}

StatementCache::Parsed StatementCache::Find(const std::string& sql) {
  const std::scoped_lock lock(mutex_);
  const Parsed* found = statements_.Find(sql);
  return found != nullptr ? *found : nullptr;
}

}  // namespace parallax::engine
