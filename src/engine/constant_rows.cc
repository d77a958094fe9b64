#include "engine/constant_rows.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include "lake/arrow_bridge.h"

namespace parallax::engine {
namespace {

using plan::FileColumn;
using plan::Representation;
using Array = Result<std::shared_ptr<arrow::Array>>;

constexpr std::size_t kLeastValues = 32;

class OneBatch final : public plan::FileReader, public plan::FilePiece {
 public:
  explicit OneBatch(std::shared_ptr<arrow::RecordBatch> batch) : batch_(std::move(batch)) {}

  Result<std::unique_ptr<plan::FilePiece>> NextPiece() override {
    return is_taken_.exchange(true) ? nullptr : std::make_unique<OneBatch>(batch_);
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Next() override {
    return is_taken_.exchange(true) ? nullptr : batch_;
  }

 private:
  const std::shared_ptr<arrow::RecordBatch> batch_;
  std::atomic<bool> is_taken_ = false;
};

// One file, whose columns are found by position.
class ConstantRows final : public plan::FileSet {
 public:
  explicit ConstantRows(std::vector<plan::Expressions> rows) : rows_(std::move(rows)) {}

  std::string name() const override { return "VALUES"; }
  std::size_t file_count() const override { return 1; }
  std::uint64_t EstimateRows(std::size_t /*file*/) const override { return rows_.size(); }
  bool IsConstant(const FileColumn& /*column*/) const override { return false; }

  Result<plan::OwnedValue> ConstantIn(std::size_t /*file*/,
                                      const FileColumn& /*column*/) const override {
    std::unreachable();
  }

  Result<std::unique_ptr<plan::FileReader>> Open(std::size_t /*file*/,
                                                 std::vector<FileColumn> columns) const override {
    arrow::ArrayVector arrays;
    arrow::FieldVector fields;
    for (const FileColumn& column : columns) {
      ASSIGN_OR_RETURN(arrays.emplace_back(), ArrayOf(column));
      fields.push_back(arrow::field("", arrays.back()->type()));
    }
    return ReaderOf(arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::ssize(rows_),
                                             std::move(arrays)));
  }

 private:
  Array ArrayOf(const FileColumn& column) const {
    const std::size_t at = column.position;
    switch (column.type.representation()) {
      case Representation::kBoolean: return Build<bool>(arrow::BooleanBuilder(), at);
      case Representation::kInteger: return Build<std::int64_t>(arrow::Int64Builder(), at);
      case Representation::kDouble: return Build<double>(arrow::DoubleBuilder(), at);
      case Representation::kWide:
        return Build<plan::Wide>(
            arrow::Decimal128Builder(arrow::decimal128(plan::kMaxPrecision, 0)), at);
      default: return Build<std::string>(arrow::BinaryBuilder(), at);
    }
  }

  static arrow::Decimal128 Stored(const plan::Wide& wide) {
    return std::bit_cast<arrow::Decimal128>(wide);
  }
  static const auto& Stored(const auto& value) { return value; }

  template <typename T>
  Array Build(auto builder, std::size_t position) const {
    for (const plan::Expressions& row : rows_) {
      const T* value = std::get_if<T>(&row[position]->literal);
      RETURN_IF_ERROR(lake::FromArrow(value != nullptr ? builder.Append(Stored(*value))
                                                       : builder.AppendNull()));
    }
    return lake::FromArrow(builder.Finish());
  }

  const std::vector<plan::Expressions> rows_;
};

// Whether SQL would take the value as it is into a column of `type`.
bool IsLiteralOf(const plan::Expression& value, const plan::Type& type) {
  const Representation held = std::min(type.representation(), Representation::kText);
  return value.kind == plan::Expression::Kind::kLiteral &&
         value.type.representation() == type.representation() &&
         (value.literal.index() == 0 || value.literal.index() == std::to_underlying(held) + 1UZ);
}

}  // namespace

std::unique_ptr<plan::FileReader> ReaderOf(std::shared_ptr<arrow::RecordBatch> batch) {
  return std::make_unique<OneBatch>(std::move(batch));
}

std::optional<FileScan> ScanOfConstants(const plan::Values& values) {
  if (values.rows.size() * values.columns.size() < kLeastValues) return std::nullopt;
  FileScan scan{.files = {0}};
  for (std::size_t i = 0; i < values.columns.size(); ++i) {
    const plan::Type& type = values.rows[0][i]->type;
    const auto fits = [&](const plan::Expressions& row) { return IsLiteralOf(*row[i], type); };
    if (!std::ranges::all_of(values.rows, fits)) return std::nullopt;
    scan.columns.push_back({.kind = FileColumn::Kind::kPosition, .type = type, .position = i});
  }
  scan.set = std::make_shared<ConstantRows>(values.rows);
  return scan;
}

}  // namespace parallax::engine
