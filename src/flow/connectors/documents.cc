#include "flow/connectors/documents.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include "external/arrow_values.h"
#include "lake/arrow_bridge.h"

namespace parallax::flow {
namespace {

constexpr std::size_t kMostWitnesses = 1000;

// The positions of a table's columns.
enum class DocumentColumn : std::uint8_t { kJson, kSequence, kMarker, kOperation };

Status VisitBlock(std::string_view block, const DocumentVisitor& visit) {
  for (Unpacker records(block); !records.empty();) {
    const auto sequence = static_cast<store::Sequence>(records.Number());
    const auto operation = static_cast<Operation>(records.Number());
    RETURN_IF_ERROR(visit(sequence, operation, records.Bytes()));
  }
  return {};
}

// What the pieces of one scan share.
struct DocumentScan {
  const Spool& spool;
  Documents::Markers markers;
  std::vector<plan::FileColumn> columns;
};

class DocumentPiece final : public plan::FilePiece {
 public:
  DocumentPiece(const DocumentScan& scan, std::size_t block) : scan_(scan), block_(block) {}

  Result<std::shared_ptr<arrow::RecordBatch>> Next() override {
    if (std::exchange(is_read_, true)) return nullptr;
    ASSIGN_OR_RETURN(const std::string block, scan_.spool.Read(block_));
    std::int64_t rows = 0;
    RETURN_IF_ERROR(VisitBlock(block, [&](auto...) { return ++rows, Status(); }));
    arrow::ArrayVector arrays;
    for (const plan::FileColumn& column : scan_.columns) {
      ASSIGN_OR_RETURN(arrays.emplace_back(),
                       Gather(block, static_cast<DocumentColumn>(column.position)));
    }
    return external::MakeBatch(rows, std::move(arrays));
  }

 private:
  Result<std::shared_ptr<arrow::Array>> Gather(std::string_view block,
                                               DocumentColumn column) const {
    arrow::StringBuilder texts;
    arrow::Int64Builder numbers;
    if (column == DocumentColumn::kJson)
      RETURN_IF_ERROR(lake::FromArrow(texts.ReserveData(std::ssize(block))));
    RETURN_IF_ERROR(VisitBlock(
        block, [&](store::Sequence sequence, Operation operation, std::string_view json) {
          const int code = std::to_underlying(operation);
          switch (column) {
            case DocumentColumn::kJson: return lake::FromArrow(texts.Append(json));
            case DocumentColumn::kSequence:
              return lake::FromArrow(numbers.Append(static_cast<std::int64_t>(sequence)));
            case DocumentColumn::kMarker:
              return lake::FromArrow(numbers.Append(std::to_underlying(scan_.markers[code - 1])));
            default: return lake::FromArrow(numbers.Append(code));
          }
        }));
    return lake::FromArrow(column == DocumentColumn::kJson ? texts.Finish() : numbers.Finish());
  }

  const DocumentScan& scan_;
  const std::size_t block_;
  bool is_read_ = false;
};

class DocumentReader final : public plan::FileReader {
 public:
  explicit DocumentReader(DocumentScan scan) : scan_(std::move(scan)) {}

  Result<std::unique_ptr<plan::FilePiece>> NextPiece() override {
    const std::size_t block = next_++;
    if (block >= scan_.spool.blocks()) return nullptr;
    return std::make_unique<DocumentPiece>(scan_, block);
  }

 private:
  const DocumentScan scan_;
  std::atomic<std::size_t> next_ = 0;
};

Result<dataflow::Type> ShapeOfOne(std::string_view json) {
  dataflow::Type type;
  RETURN_IF_ERROR(dataflow::Observe(type, json));
  return type;
}

}  // namespace

class Documents::Table final : public plan::FileSet {
 public:
  Table(std::shared_ptr<const Documents> documents, const Markers& markers)
      : documents_(std::move(documents)), markers_(markers) {}

  std::string name() const override { return "documents"; }
  std::size_t file_count() const override { return 1; }
  std::uint64_t EstimateRows(std::size_t /*file*/) const override { return documents_->size(); }
  bool IsConstant(const plan::FileColumn& /*column*/) const override { return false; }
  Result<plan::OwnedValue> ConstantIn(std::size_t /*file*/,
                                      const plan::FileColumn& /*column*/) const override {
    return {};
  }
  Result<std::unique_ptr<plan::FileReader>> Open(
      std::size_t /*file*/, std::vector<plan::FileColumn> columns) const override {
    return std::make_unique<DocumentReader>(
        DocumentScan{documents_->spool_, markers_, std::move(columns)});
  }

 private:
  const std::shared_ptr<const Documents> documents_;
  const Markers markers_;
};

Status Documents::Add(store::Sequence sequence, Operation operation, std::string_view json) {
  spool_.record()
      .Number(static_cast<std::int64_t>(sequence))
      .Number(std::to_underlying(operation))
      .Bytes(json);
  return spool_.EndRecord(json.size());
}

Status Documents::ForEach(const DocumentVisitor& visit) const {
  for (std::size_t i = 0; i < spool_.blocks(); ++i) {
    ASSIGN_OR_RETURN(const std::string block, spool_.Read(i));
    RETURN_IF_ERROR(VisitBlock(block, visit));
  }
  return {};
}

dataflow::FileRows Documents::AsRows(dataflow::Type shape, const Markers& markers,
                                     bool shows_operations) const {
  const auto field = [](std::string_view name, DocumentColumn column, const plan::Type& type) {
    return dataflow::FileRows::Field{std::string(name),
                                     {.kind = plan::FileColumn::Kind::kPosition,
                                      .type = type,
                                      .position = std::to_underlying(column)}};
  };
  dataflow::FileRows rows{
      .files = std::make_shared<Table>(shared_from_this(), markers),
      .fields = {field(kSequenceColumn, DocumentColumn::kSequence, plan::kInt64),
                 field(kMarkerColumn, DocumentColumn::kMarker, plan::kInt64)},
      .documents = field("", DocumentColumn::kJson, external::kJsonText)};
  rows.documents->shape = std::move(shape);
  if (shows_operations)
    rows.fields.push_back(field(kOperationColumn, DocumentColumn::kOperation, plan::kInt32));
  return rows;
}

Status Shape::Add(store::Sequence sequence, std::string_view json) {
  RETURN_IF_ERROR(dataflow::Observe(type_, json));
  if (!has_witnesses_ || type_ == before_) return {};
  before_ = type_;
  has_witnesses_ = witnesses_.size() < kMostWitnesses;
  ASSIGN_OR_RETURN(witnesses_[sequence], ShapeOfOne(json));
  return {};
}

Result<bool> Shape::Replace(const Documents& gone, const Documents& added) {
  if (!has_witnesses_ && gone.size() > 0) return false;
  std::vector<dataflow::Type> wanted;
  RETURN_IF_ERROR(gone.ForEach([&](store::Sequence sequence, Operation, std::string_view) {
    if (auto witness = witnesses_.extract(sequence)) wanted.push_back(std::move(witness.mapped()));
    return Status();
  }));
  RETURN_IF_ERROR(
      added.ForEach([&](store::Sequence sequence, Operation, std::string_view json) -> Status {
        if (!wanted.empty()) {
          ASSIGN_OR_RETURN(dataflow::Type own, ShapeOfOne(json));
          if (std::erase(wanted, own) > 0) witnesses_[sequence] = std::move(own);
        }
        return Add(sequence, json);
      }));
  return wanted.empty();
}

bool ReadsOtherwise(const dataflow::Type& before, const dataflow::Type& after) {
  if (before.kind != after.kind) return true;
  return std::ranges::any_of(before.members, [&](const dataflow::Column& member) {
    const auto other = std::ranges::find(after.members, member.name, &dataflow::Column::name);
    return other == after.members.end() || ReadsOtherwise(member.type, other->type);
  });
}

}  // namespace parallax::flow
