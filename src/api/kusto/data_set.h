#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kusto/service.h"
#include "routines/types.h"

namespace parallax::api::kusto {

// {"error": {...}}, as Kusto writes it.
std::string ErrorJson(const Error& error);

// Builds the body of a response from a request's results.
class DataSet final : public parallax::kusto::Listener {
 public:
  enum class Form : std::uint8_t { kCommand, kVersion1, kVersion2 };

  explicit DataSet(Form form) : form_(form) {}

  void BeginTable(std::string_view name, std::span<const lang::kql::Column> columns,
                  std::string_view visualization) override;
  void AddRow(std::span<const plan::Value> row) override;

  // `failure` is what cut the last table short, if anything did.
  std::string Finish(const std::string& request_id, Timestamp now,
                     const std::optional<Error>& failure) &&;

 private:
  struct Table {
    std::string name;
    std::string visualization;
  };

  void Open(std::string_view kind, std::string_view name,
            std::span<const lang::kql::Column> columns);
  void Close();
  void AddTable(std::string_view kind, std::string_view name, const lang::kql::Rows& rows);
  void FinishVersion1(const std::string& request_id, Timestamp now,
                      const std::optional<Error>& failure);
  void FinishVersion2(const std::string& request_id, Timestamp now,
                      const std::optional<Error>& failure);

  const Form form_;
  std::string body_;  // Each table, with a comma before it.
  std::vector<Table> results_;
  // The number of the next table. Version 2 has the properties first, though they are known last.
  std::int64_t tables_ = form_ == Form::kVersion2 ? 1 : 0;
  std::vector<routines::Type> types_;  // Of the table that is open, if one is.
};

}  // namespace parallax::api::kusto
