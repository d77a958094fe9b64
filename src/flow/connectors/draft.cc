#include "flow/connectors/draft.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <arrow/type.h>

#include "base/limits.h"
#include "base/text.h"
#include "external/arrow_values.h"
#include "external/files.h"
#include "flow/connectors/rows.h"

namespace parallax::flow {
namespace {

std::shared_ptr<arrow::DataType> ArrowTypeFor(const dataflow::Type& type) {
  switch (type.kind) {
    case dataflow::Kind::kTimestamp: return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case dataflow::Kind::kArray: return arrow::list(ArrowTypeFor(type.element()));
    case dataflow::Kind::kMap: return arrow::map(arrow::utf8(), ArrowTypeFor(type.element()));
    case dataflow::Kind::kStruct: {
      arrow::FieldVector fields;
      for (const auto& [name, member] : type.members)
        fields.push_back(arrow::field(name, ArrowTypeFor(member)));
      return arrow::struct_(fields);
    }
    default: return external::ArrowTypeOf(dataflow::PlanType(type));
  }
}

class JsonLinesWriter final : public external::RowWriter {
 public:
  JsonLinesWriter(std::span<const dataflow::Column> columns, std::unique_ptr<WritableFile> file)
      : columns_(columns.begin(), columns.end()), file_(std::move(file)) {}

  Status Add(Row row) override {
    AppendObject(text_, row, columns_);
    text_ += '\n';
    return text_.size() < limits::kMebibyte ? Status() : Finish();
  }

  Status Finish() override {
    RETURN_IF_ERROR(file_->Append(text_));
    text_.clear();
    return {};
  }

 private:
  const std::vector<dataflow::Column> columns_;
  const std::unique_ptr<WritableFile> file_;
  std::string text_;
};

// A draft is of no use after a crash, so it is not worth a sync.
class UnsyncedFile final : public WritableFile {
 public:
  explicit UnsyncedFile(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}

  Status Append(std::string_view bytes) override { return file_->Append(bytes); }
  Status Sync() override { return {}; }

 private:
  const std::unique_ptr<WritableFile> file_;
};

}  // namespace

dataflow::Type StoredType(const dataflow::Type& type) {
  using dataflow::Kind;
  if (type.is(Kind::kByte)) return {Kind::kShort};
  if (type.is(Kind::kArray)) return dataflow::ArrayOf(StoredType(type.element()));
  if (type.is(Kind::kMap)) return dataflow::MapOf({Kind::kString}, StoredType(type.element()));
  if (type.is(Kind::kNull) || (type.is_json() && type.members.empty())) return {Kind::kString};
  dataflow::Type stored = type;
  for (dataflow::Column& member : stored.members) member.type = StoredType(member.type);
  return stored;
}

RowFitter::RowFitter(std::span<const dataflow::Column> from, std::span<const dataflow::Column> to)
    : values_(to.size()) {
  using dataflow::Kind;
  StringMap<std::size_t> exact;
  StringMap<std::size_t> folded;
  for (std::size_t i = 0; i < from.size(); ++i) {
    exact.emplace(from[i].name, i);
    folded.emplace(FoldCase(from[i].name), i);
  }
  for (const auto& [name, type] : to) {
    Cell& cell = cells_.emplace_back();
    const auto found = folded.find(FoldCase(name));
    if (found == folded.end()) continue;
    cell.source = exact.contains(name) ? exact[name] : found->second;
    cell.type = from[cell.source].type;
    cell.change = Change::kNone;
    if (type.is(Kind::kString) && !cell.type.is(Kind::kString)) cell.change = Change::kToText;
    if (type.is_floating() && cell.type.is_integer()) cell.change = Change::kToDouble;
    if (type.is(Kind::kTimestamp)) cell.change = Change::kToMicroseconds;
  }
}

Row RowFitter::Fit(Row row) {
  constexpr plan::Ticks kMicrosecond = plan::kTicksPerSecond / 1'000'000;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    Cell& cell = cells_[i];
    if (cell.change == Change::kToNull) continue;
    plan::Value& value = values_[i] = row[cell.source];
    if (cell.change == Change::kNone || value.index() == 0) continue;
    if (cell.change == Change::kToText) {
      cell.text = dataflow::ToText(value, cell.type);
      value = cell.text;
    } else if (const auto number = std::get<std::int64_t>(value);
               cell.change == Change::kToDouble) {
      value = static_cast<double>(number);
    } else {
      value = number - number % kMicrosecond;
    }
  }
  return values_;
}

Result<std::unique_ptr<Draft>> Draft::Make(const Services& services, Endpoint::Kind kind,
                                           const external::Format& format,
                                           std::span<const dataflow::Column> columns) {
  auto draft = std::make_unique<Draft>(services.NewDraft());
  RETURN_IF_ERROR(FileSystem::Local().CreateFolder(services.draft_folder));
  ASSIGN_OR_RETURN(auto file, FileSystem::Local().Create(draft->path_));
  if (kind == Endpoint::Kind::kJson) {
    draft->writer_ = std::make_unique<JsonLinesWriter>(columns, std::move(file));
    return draft;
  }
  std::vector<external::Field> fields;
  arrow::FieldVector stored;
  for (const auto& [name, type] : columns) {
    fields.push_back({name, dataflow::PlanType(type)});
    stored.push_back(arrow::field(name, ArrowTypeFor(type)));
  }
  ASSIGN_OR_RETURN(draft->writer_,
                   external::RowWriter::Make(format, std::move(fields),
                                             std::make_unique<UnsyncedFile>(std::move(file)),
                                             arrow::schema(std::move(stored))));
  return draft;
}

Draft::~Draft() { std::ignore = FileSystem::Local().Remove(path_); }

Result<std::uint64_t> Draft::Publish(const external::Place& folder, const std::string& name) {
  RETURN_IF_ERROR(writer_->Finish());
  ASSIGN_OR_RETURN(const auto contents, FileSystem::Local().Open(path_));
  RETURN_IF_ERROR(folder.storage->Put(external::JoinPath(folder.path, name), *contents));
  return contents->size();
}

Result<external::Place> FindFolder(const Services& services, const Endpoint& sink) {
  ASSIGN_OR_RETURN(external::Place place, services.files.locations().Find(
                                              sink.location, sink.folder, {.may_use_files = true}));
  if (place.path.ends_with('/')) place.path.pop_back();
  return place;
}

Result<std::vector<std::string>> FilesIn(external::Storage& storage, const std::string& folder) {
  auto entries = storage.List(folder);
  std::vector<std::string> names;
  if (!entries && entries.error().code == ErrorCode::kNotFound) return names;
  RETURN_IF_ERROR(entries);
  for (external::Storage::Entry& entry : *entries) {
    if (!entry.is_folder) names.push_back(std::move(entry.name));
  }
  return names;
}

Status RemoveFile(const external::Place& folder, std::string_view name) {
  Status removed = folder.storage->Remove(external::JoinPath(folder.path, name));
  return !removed && removed.error().code == ErrorCode::kNotFound ? Status() : removed;
}

}  // namespace parallax::flow
