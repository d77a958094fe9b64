#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <variant>
#include <vector>

#include "base/result.h"
#include "document/parser.h"
#include "lake/assembler.h"
#include "lake/column.h"
#include "lake/part.h"

namespace parallax::lake {

// NULL, or a value of its column's type.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string_view>;

// One block's values of a column that no single array holds, such as JSON text or a path that
// leads into the residual. They are worked out row by row, so a query pays only for the rows that
// it keeps. Not thread-safe.
class ComputedColumn {
 public:
  // Requires a column that is not stored, and that outlives the result.
  [[nodiscard]] static Result<ComputedColumn> Open(const Part& part, const Block& block,
                                                   const Column& column);

  // Text is valid until the next call.
  [[nodiscard]] Result<Cell> At(std::int64_t row_in_block);

 private:
  // A field that may have the value.
  struct Source {
    const Field* field;
    std::shared_ptr<arrow::Array> values;
    Assembler assembler;
  };

  [[nodiscard]] Status AddSource(const Part& part, const Block& block, FieldPath path);
  [[nodiscard]] Status AddEveryType(const Part& part, const Block& block);
  [[nodiscard]] Status AddBsonNumbers(const Part& part, const Block& block);

  [[nodiscard]] Result<const document::Value*> Patch(std::int64_t row);
  [[nodiscard]] Result<Cell> FromSource(const Source& source, std::int64_t row);
  [[nodiscard]] Result<Cell> NumberFromSource(const Source& source, std::int64_t row);
  Cell FromResidual(const document::Value& value);
  Cell OfOneType(const document::Value& value);
  Cell OfOneBsonType(const document::Value& value);
  Cell Contents(const document::Value& value);
  Cell Overflow(const document::Value& residual);

  const Column* column_ = nullptr;
  Style style_;
  std::vector<std::string> keys_;  // The path, as the residual has it.
  std::vector<Source> sources_;
  std::unordered_set<std::string_view> keys_with_fields_;  // For View::kOverflow.
  std::shared_ptr<arrow::StringArray> residuals_;
  document::Parser parser_;
  std::string text_;
};

}  // namespace parallax::lake
