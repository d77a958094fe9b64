#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/value.h"
#include "kusto/entity.h"
#include "plan/value.h"
#include "routines/types.h"

// From values and records to the rows that a table stores.
namespace parallax::kusto {

// Requires a value for each column, of its type.
[[nodiscard]] Result<std::string> EncodeRow(const Entity& table,
                                            std::span<const plan::Value> values);

[[nodiscard]] Result<std::vector<plan::OwnedValue>> DecodeRow(const Entity& table,
                                                              std::string_view row);

// Rows that are to be appended in one transaction.
struct RowBatch {
  void Add(std::string row);
  // Fails if it is past the limits for that.
  [[nodiscard]] Status CheckSize() const;

  std::vector<std::string> rows;
  std::size_t bytes = 0;
};

// Turns records into rows of one table. Not thread-safe. The table must outlive it.
class Mapper {
 public:
  // With no mapping, JSON properties go to the columns of their names, and CSV fields in order.
  // `mapping` is a name, or else the rules themselves. `location` is for SourceLocation.
  [[nodiscard]] static Result<Mapper> Make(const Entity& table, bool is_json,
                                           std::string_view mapping, std::string location = {});

  // Hears of a value that its column cannot hold, which is then left null. If it is not set, such
  // a value is an error.
  std::function<void(const Error&)> on_misfit;

  // Records are Extended JSON, so a column that is not dynamic takes what a tag stands for.
  bool reads_type_tags = false;

  // `number` counts the records from 1.
  [[nodiscard]] Result<std::string> MapJson(const document::Value& record, std::size_t number);
  [[nodiscard]] Result<std::string> MapCsv(std::span<const std::string_view> fields,
                                           std::size_t number);

  // True if there is no mapping, and records have had properties, but none of a column's name.
  bool has_matched_nothing() const { return is_implicit_ && has_seen_any_ && !has_matched_any_; }

 private:
  struct Target {
    Mapping::Rule rule;
    std::size_t column = 0;
    routines::Type type = routines::Type::kString;
  };

  explicit Mapper(const Entity& table) : table_(table), values_(table.columns.size()) {}

  // `read` gives the value for a rule that has a path or an ordinal.
  template <typename Read>
  Result<std::string> Map(std::size_t number, const Read& read);
  Result<plan::OwnedValue> ReadJson(const Target& target, const document::Value& record);

  const Entity& table_;
  std::vector<Target> targets_;
  std::string location_;
  bool is_implicit_ = false;
  bool has_seen_any_ = false;
  bool has_matched_any_ = false;
  std::vector<plan::OwnedValue> values_;
};

}  // namespace parallax::kusto
