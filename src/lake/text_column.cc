#include "lake/text_column.h"

#include <array>

#include <arrow/array.h>

#include "lake/arrow_bridge.h"

namespace parallax::lake {

using document::Type;

bool TextColumn::IsNeededFor(const Column& column) {
  return column.type == ColumnType::kJson || column.type == ColumnType::kAny;
}

Result<TextColumn> TextColumn::Open(const Part& part, const Block& block, const Column& column) {
  TextColumn text;
  text.column_ = &column;
  for (const Field* field : column.fields) text.keys_.push_back(field->key);
  text.keys_.append_range(column.residual_keys);
  ASSIGN_OR_RETURN(const auto residuals, part.Read(block, std::array{&ResidualField()}));
  text.residuals_ = std::static_pointer_cast<arrow::StringArray>(residuals);
  if (column.residual_keys.empty()) {
    ASSIGN_OR_RETURN(auto values, part.Read(block, column.fields));
    if (values != nullptr) text.assembler_.emplace(*column.fields.back(), std::move(values));
  }
  return text;
}

Result<std::optional<std::string_view>> TextColumn::At(std::int64_t row_in_block) {
  ASSIGN_OR_RETURN(const document::Value* residual,
                   ParseResidual(*residuals_, row_in_block, parser_));
  const document::Value& value = residual->At(keys_);
  text_.clear();
  document::JsonWriter json(text_);
  if (assembler_ && assembler_->Has(row_in_block)) {
    assembler_->Write(row_in_block, value, json);
    return text_;
  }
  const bool is_wanted = column_->residual_keys.empty() ? value.is(column_->fields.back()->type)
                                                        : value.exists() && !value.is(Type::kNull);
  if (!is_wanted) return std::nullopt;
  return value.is(Type::kString) ? value.string() : value.json();
}

}  // namespace parallax::lake
