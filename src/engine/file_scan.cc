#include "engine/file_scan.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <duckdb/main/extension/extension_loader.hpp>

#include "base/format.h"
#include "engine/scan.h"
#include "engine/scan_column.h"

namespace parallax::engine {
namespace {

using duckdb::ClientContext;
using duckdb::idx_t;
using duckdb::LogicalType;
using plan::Representation;

const plan::FileColumn kNoColumn{.type = plan::kInt64};

LogicalType FileVectorType(const plan::FileColumn& column) {
  switch (column.type.representation()) {
    case Representation::kBoolean: return LogicalType::BOOLEAN;
    case Representation::kInteger: return LogicalType::BIGINT;
    case Representation::kWide: return LogicalType::HUGEINT;
    case Representation::kDouble: return LogicalType::DOUBLE;
    case Representation::kText: return LogicalType::VARCHAR;
    default: return LogicalType::BLOB;
  }
}

duckdb::Value ToConstant(const plan::OwnedValue& value, const LogicalType& type) {
  if (const auto* flag = std::get_if<bool>(&value)) return duckdb::Value::BOOLEAN(*flag);
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return duckdb::Value::BIGINT(*integer);
  if (const auto* number = std::get_if<double>(&value)) return duckdb::Value::DOUBLE(*number);
  if (const auto* wide = std::get_if<plan::Wide>(&value)) {
    return duckdb::Value::HUGEINT(std::bit_cast<duckdb::hugeint_t>(*wide));
  }
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return duckdb::Value(type);
  return type == LogicalType::BLOB ? duckdb::Value::BLOB_RAW(*text) : duckdb::Value(*text);
}

struct BoundFiles final : duckdb::TableFunctionData {
  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<BoundFiles>(*this);
  }
  bool Equals(const FunctionData& other) const override {
    return scan == other.Cast<BoundFiles>().scan;
  }
  bool SupportStatementCache() const override { return false; }

  std::shared_ptr<const TableScan> scan;
};

// Opened by the first thread that wants a piece of it.
struct OpenFile {
  std::size_t index = 0;
  std::mutex mutex;  // Guards the opening.
  std::unique_ptr<plan::FileReader> reader;
  std::vector<duckdb::Value> constants;  // For each output that is one.
};

// Each thread takes a file of its own while there are any, and then helps with the others'.
class SharedFiles final : public duckdb::GlobalTableFunctionState {
 public:
  SharedFiles(const FileScan& scan, const duckdb::TableFunctionInitInput& input) : scan_(scan) {
    for (const duckdb::column_t id : input.column_ids) {
      const bool is_real = id < scan.columns.size();
      outputs_.push_back(is_real ? &scan.columns[id] : nullptr);
      array_of_.emplace_back();
      if (!is_real || scan.set->IsConstant(scan.columns[id])) continue;
      array_of_.back() = stored_.size();
      stored_.push_back(scan.columns[id]);
    }
  }

  idx_t MaxThreads() const override { return MAX_THREADS; }

  // Where in a batch the values of an output are, unless it is a constant.
  std::optional<int> ArrayOf(idx_t output) const { return array_of_[output]; }

  // Null if no file has pieces left. `finished` has none.
  std::shared_ptr<OpenFile> Take(const std::shared_ptr<OpenFile>& finished) {
    std::shared_ptr<OpenFile> file = Choose(finished);
    if (file == nullptr) return nullptr;
    const std::scoped_lock lock(file->mutex);
    if (file->reader != nullptr) return file;
    file->constants.assign(outputs_.size(), duckdb::Value(LogicalType::BIGINT));
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (outputs_[i] == nullptr || array_of_[i]) continue;
      file->constants[i] =
          ToConstant(ValueOrThrow(scan_.set->ConstantIn(file->index, *outputs_[i])),
                     FileVectorType(*outputs_[i]));
    }
    file->reader = ValueOrThrow(scan_.set->Open(file->index, stored_));
    return file;
  }

 private:
  std::shared_ptr<OpenFile> Choose(const std::shared_ptr<OpenFile>& finished) {
    const std::scoped_lock lock(mutex_);
    std::erase(unfinished_, finished);
    if (next_file_ < scan_.files.size()) {
      unfinished_.push_back(std::make_shared<OpenFile>(scan_.files[next_file_++]));
    }
    return unfinished_.empty() ? nullptr : unfinished_.back();
  }

  const FileScan& scan_;
  std::vector<const plan::FileColumn*> outputs_;  // Null for one that only stands for the row.
  std::vector<std::optional<int>> array_of_;
  std::vector<plan::FileColumn> stored_;

  std::mutex mutex_;  // Guards the rest.
  std::size_t next_file_ = 0;
  std::vector<std::shared_ptr<OpenFile>> unfinished_;
};

// One thread's share of a scan.
class FileScanner final : public duckdb::LocalTableFunctionState {
 public:
  // Leaves `output` empty at the end.
  void Next(ClientContext& context, SharedFiles& files, duckdb::DataChunk& output) {
    while (batch_ == nullptr || offset_ == batch_->num_rows()) {
      if (context.IsInterrupted()) throw duckdb::InterruptException();
      if (!Advance(files)) return;
    }
    const auto count = std::min<idx_t>(STANDARD_VECTOR_SIZE, batch_->num_rows() - offset_);
    const Rows rows{.offset = offset_, .span = count, .count = count};
    offset_ += count;
    for (idx_t i = 0; i < output.ColumnCount(); ++i) {
      duckdb::Vector& out = output.data[i];
      const std::optional<int> array = files.ArrayOf(i);
      if (!array) {
        out.Reference(file_->constants[i], duckdb::count_t(count));
      } else if (const auto values = batch_->column(*array); values->type_id() == arrow::Type::NA) {
        out.Reference(duckdb::Value(out.GetType()), duckdb::count_t(count));
      } else {
        GatherValues(values, rows, out);
        duckdb::FlatVector::SetSize(out, count);
      }
    }
    output.SetChildCardinality(count);
  }

 private:
  // Takes one step towards the next batch. False at the end.
  bool Advance(SharedFiles& files) {
    offset_ = 0;
    batch_ = piece_ ? ValueOrThrow(piece_->Next()) : nullptr;
    if (batch_ != nullptr) return true;
    piece_ = file_ ? ValueOrThrow(file_->reader->NextPiece()) : nullptr;
    if (piece_ == nullptr) file_ = files.Take(file_);
    return file_ != nullptr;
  }

  std::shared_ptr<OpenFile> file_;
  std::unique_ptr<plan::FilePiece> piece_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::uint32_t offset_ = 0;
};

const FileScan& ScanOf(const duckdb::FunctionData& data) {
  return data.Cast<BoundFiles>().scan->files;
}

duckdb::unique_ptr<duckdb::FunctionData> BindFiles(ClientContext& context,
                                                   duckdb::TableFunctionBindInput& input,
                                                   duckdb::vector<LogicalType>& types,
                                                   duckdb::vector<duckdb::Identifier>& names) {
  auto bound = duckdb::make_uniq<BoundFiles>();
  bound->scan = FindScan(context, input.inputs.at(0).GetValue<std::uint32_t>());
  const std::vector<plan::FileColumn>& columns = ScanOf(*bound).columns;
  for (idx_t i = 0; i < std::max<idx_t>(columns.size(), 1); ++i) {
    types.push_back(FileVectorType(columns.empty() ? kNoColumn : columns[i]));
    names.emplace_back(Formatted("c{}", i));
  }
  return bound;
}

duckdb::TableFunction MakeFileScanFunction() {
  duckdb::TableFunction function(
      duckdb::Identifier(std::string(kFileScanFunction)), {LogicalType::INTEGER},
      [](ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
        input.local_state->Cast<FileScanner>().Next(
            context, input.global_state->Cast<SharedFiles>(), output);
      },
      BindFiles);
  function.init_global = [](ClientContext&, duckdb::TableFunctionInitInput& input)
      -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
    return duckdb::make_uniq<SharedFiles>(ScanOf(*input.bind_data), input);
  };
  function.init_local =
      [](duckdb::ExecutionContext&, duckdb::TableFunctionInitInput&,
         duckdb::GlobalTableFunctionState*) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<FileScanner>();
  };
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* data) {
    const FileScan& scan = ScanOf(*data);
    idx_t rows = 0;
    for (const std::size_t file : scan.files) rows += scan.set->EstimateRows(file);
    return duckdb::make_uniq<duckdb::NodeStatistics>(rows);
  };
  function.get_virtual_columns = RowOnlyColumn;
  function.projection_pushdown = true;
  return function;
}

}  // namespace

void RegisterFileScanFunction(duckdb::Connection& connection) {
  duckdb::ExtensionLoader(*connection.context->db, "parallax")
      .RegisterFunction(MakeFileScanFunction());
}

}  // namespace parallax::engine
