#include "engine/constant_rows.h"

#include <atomic>
#include <bit>
#include <ranges>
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

constexpr std::size_t kLeastValues = 32;

class OneBatch final : public plan::FileReader, public plan::FilePiece {
 public:
  explicit OneBatch(RowBatch batch) : batch_(std::move(batch)) {}

  Result<std::unique_ptr<plan::FilePiece>> NextPiece() override {
    return is_taken_.exchange(true) ? nullptr : std::make_unique<OneBatch>(batch_);
  }

  Result<RowBatch> Next() override { return is_taken_.exchange(true) ? nullptr : batch_; }

 private:
  const RowBatch batch_;
  std::atomic<bool> is_taken_ = false;
};

class BatchFiles final : public plan::FileSet {
 public:
  explicit BatchFiles(std::vector<RowBatch> batches) : batches_(std::move(batches)) {}

  std::string name() const override { return "VALUES"; }
  std::size_t file_count() const override { return batches_.size(); }
  std::uint64_t EstimateRows(std::size_t file) const override { return batches_[file]->num_rows(); }
  bool IsConstant(const FileColumn& /*column*/) const override { return false; }

  Result<plan::OwnedValue> ConstantIn(std::size_t /*file*/,
                                      const FileColumn& /*column*/) const override {
    std::unreachable();
  }

  Result<std::unique_ptr<plan::FileReader>> Open(std::size_t file,
                                                 std::vector<FileColumn> columns) const override {
    const auto positions = columns | std::views::transform(&FileColumn::position) |
                           std::ranges::to<std::vector<int>>();
    return lake::FromArrow(batches_[file]->SelectColumns(positions)).transform(ReaderOf);
  }

 private:
  const std::vector<RowBatch> batches_;
};

std::unique_ptr<arrow::ArrayBuilder> BuilderFor(Representation representation) {
  switch (representation) {
    case Representation::kBoolean: return std::make_unique<arrow::BooleanBuilder>();
    case Representation::kInteger: return std::make_unique<arrow::Int64Builder>();
    case Representation::kDouble: return std::make_unique<arrow::DoubleBuilder>();
    case Representation::kWide:
      return std::make_unique<arrow::Decimal128Builder>(arrow::decimal128(plan::kMaxPrecision, 0));
    default: return std::make_unique<arrow::BinaryBuilder>();
  }
}

struct Appender {
  template <typename Builder>
  arrow::Status To(const auto& value) const {
    auto* typed = dynamic_cast<Builder*>(&column);
    return typed != nullptr ? typed->Append(value) : arrow::Status::TypeError("a mistyped value");
  }

  arrow::Status operator()(std::monostate /*null*/) const { return column.AppendNull(); }
  arrow::Status operator()(bool value) const { return To<arrow::BooleanBuilder>(value); }
  arrow::Status operator()(std::int64_t value) const { return To<arrow::Int64Builder>(value); }
  arrow::Status operator()(double value) const { return To<arrow::DoubleBuilder>(value); }
  arrow::Status operator()(std::string_view value) const { return To<arrow::BinaryBuilder>(value); }
  arrow::Status operator()(plan::Wide value) const {
    return To<arrow::Decimal128Builder>(std::bit_cast<arrow::Decimal128>(value));
  }

  arrow::ArrayBuilder& column;
};

}  // namespace

RowBatchBuilder::RowBatchBuilder(std::span<const FileColumn> columns) {
  for (const FileColumn& each : columns) columns_.push_back(BuilderFor(each.type.representation()));
}

RowBatchBuilder::~RowBatchBuilder() = default;

Status RowBatchBuilder::Add(std::span<const plan::Value> row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    RETURN_IF_ERROR(lake::FromArrow(std::visit(Appender{*columns_[i]}, row[i])));
    const auto* text = std::get_if<std::string_view>(&row[i]);
    bytes_ += sizeof(plan::Wide) + (text != nullptr ? text->size() : 0);
  }
  ++rows_;
  return {};
}

Result<RowBatch> RowBatchBuilder::Finish() {
  arrow::ArrayVector arrays;
  arrow::FieldVector fields;
  for (const auto& column : columns_) {
    ASSIGN_OR_RETURN(arrays.emplace_back(), lake::FromArrow(column->Finish()));
    fields.push_back(arrow::field("", arrays.back()->type()));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)),
                                  static_cast<std::int64_t>(rows_), std::move(arrays));
}

std::shared_ptr<const plan::FileSet> FilesOf(std::vector<RowBatch> batches) {
  return std::make_shared<BatchFiles>(std::move(batches));
}

std::unique_ptr<plan::FileReader> ReaderOf(RowBatch batch) {
  return std::make_unique<OneBatch>(std::move(batch));
}

std::optional<FileScan> ScanOfConstants(const plan::Values& values) {
  if (values.rows.size() * values.columns.size() < kLeastValues) return std::nullopt;
  FileScan scan{.files = {0}};
  for (const plan::ExpressionPtr& first : values.rows[0]) {
    scan.columns.push_back({.kind = FileColumn::Kind::kPosition,
                            .type = first->type,
                            .position = scan.columns.size()});
  }
  RowBatchBuilder builder(scan.columns);
  std::vector<plan::Value> literals(values.columns.size());
  for (const plan::Expressions& row : values.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i]->kind != plan::Expression::Kind::kLiteral ||
          row[i]->type.representation() != scan.columns[i].type.representation())
        return std::nullopt;
      literals[i] = plan::View(row[i]->literal);
    }
    if (!builder.Add(literals)) return std::nullopt;
  }
  const Result<RowBatch> batch = builder.Finish();
  if (!batch) return std::nullopt;
  scan.set = FilesOf({*batch});
  return scan;
}

}  // namespace parallax::engine
