#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "flow/connectors/postgres_connection.h"
#include "flow/connectors/target.h"

namespace parallax::flow {

// Applies one load to a table of PostgreSQL, within a transaction that the caller has begun. Plain
// inserts are copied straight in. Anything else is copied to a temporary table, and joined.
class PostgresLoad {
 public:
  // `schema` is quoted and ends with a dot, or is empty.
  PostgresLoad(PostgresConnection& session, const Endpoint& sink, const std::string& schema,
               const Load& load);

  // Gives whether two rows of a mirror have one key.
  [[nodiscard]] Result<bool> Run();

 private:
  Status PrepareTable();
  Status FitColumns(const PostgresConnection::Outcome& existing);
  Status IndexIdentity();
  Status Retract();
  Result<bool> Alter();

  Status BeginStaging(std::string_view table, const std::vector<std::size_t>& columns);
  Status Send(Row row, const std::vector<std::size_t>& columns, std::string_view ending);
  Status EndCopy();

  // The columns, each with `before` it.
  std::string List(const std::vector<std::size_t>& columns, std::string_view before = "") const;
  // The condition that the rows of the tables `t` and `s` have the same identity.
  std::string Match() const;

  PostgresConnection& session_;
  const Endpoint& sink_;
  const Load& load_;
  const std::string table_;
  const std::vector<std::size_t> all_;
  const std::vector<std::size_t> identity_;
  std::vector<std::string> names_;  // As the table spells the columns, quoted.
  bool has_null_key_ = false;
  std::string text_;  // Still to be copied.
};

}  // namespace parallax::flow
