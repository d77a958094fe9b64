#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "base/result.h"
#include "document/parser.h"
#include "flow/connectors/target.h"

namespace parallax::flow {

// Appends a row as a JSON object, without its nulls.
void AppendObject(std::string& json, Row row, std::span<const dataflow::Column> columns);

// Hashes rows so that one comes to the same whether it is fresh from a flow or read back from a
// file, where a nested value is spelled anew. Not thread-safe.
class RowHasher {
 public:
  using Hash = std::pair<std::uint64_t, std::uint64_t>;

  [[nodiscard]] Result<Hash> Of(Row row, std::span<const dataflow::Column> columns,
                                std::span<const std::size_t> chosen);

 private:
  void AddNested(const document::Value& value, const dataflow::Type& type);
  void AddText(std::string_view text);

  std::string bytes_;
  document::Parser parser_;
};

struct HashOfHash {
  std::size_t operator()(const RowHasher::Hash& hash) const { return hash.first; }
};

// The columns by which a mirror knows a row.
std::vector<std::size_t> IdentityOf(const Load& load);

}  // namespace parallax::flow
