#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "document/parser.h"
#include "lake/assembler.h"
#include "lake/column.h"
#include "lake/part.h"

namespace parallax::lake {

// One block's values of a column that no single array holds: JSON text, or a path that leads into
// the residual. They are worked out row by row, so a query pays only for the rows that it keeps.
// Not thread-safe.
class TextColumn {
 public:
  static bool IsNeededFor(const Column& column);

  // `column` must outlive the result.
  [[nodiscard]] static Result<TextColumn> Open(const Part& part, const Block& block,
                                               const Column& column);

  // Nothing for NULL. The text is valid until the next call.
  [[nodiscard]] Result<std::optional<std::string_view>> At(std::int64_t row_in_block);

 private:
  const Column* column_ = nullptr;
  std::vector<std::string> keys_;
  std::optional<Assembler> assembler_;
  std::shared_ptr<arrow::StringArray> residuals_;
  document::Parser parser_;
  std::string text_;
};

}  // namespace parallax::lake
