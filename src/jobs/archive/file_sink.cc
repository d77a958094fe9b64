#include "jobs/archive/file_sink.h"

#include <utility>

#include "base/format.h"
#include "base/limits.h"
#include "document/json_writer.h"

namespace parallax::jobs::archive {
namespace {

// A file stops growing once its rows take this much memory, or span this much time.
constexpr std::size_t kFullBytes = 4 * limits::kMebibyte;
constexpr auto kLongestSpan = std::chrono::days(1);

std::string PartitionKeyOf(const store::Container& container, const document::Value& document) {
  // There, `id` does not tell the `_id`s 1 and "1" apart.
  if (container.settings.collection) return Formatted("[{}]", document["_id"].json());
  std::string key;
  document::JsonWriter json(key);
  json.BeginArray();
  for (const std::vector<std::string>& path : container.settings.partitioning.properties()) {
    const document::Value& value = document.At(path);
    // One key has one spelling, however its documents wrote it.
    if (value.is_number()) {
      json.Double(value.number());
    } else if (value.is(document::Type::kString)) {
      json.String(value.string());
    } else {
      json.Json(value.exists() ? value.json() : "{}");
    }
  }
  json.EndArray();
  return key;
}

}  // namespace

Result<std::optional<Checkpoint>> FileSink::Open() {
  CloseFile();
  return folder_.Open();
}

Status FileSink::Write(Batch& batch, const std::stop_token& stop) {
  std::vector<Row> added;
  for (const Event& event : batch.events) {
    ASSIGN_OR_RETURN(std::optional<Row> row, RowOf(event, stop));
    if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the job was stopped");
    if (row) added.push_back(*std::move(row));
  }
  if (added.empty()) return folder_.Commit(batch.checkpoint);

  if (!rows_.empty() &&
      (added.front().time - rows_.front().time >= kLongestSpan || !folder_.Has(FileName()))) {
    CloseFile();
  }
  for (Row& row : added) bytes_ += rows_.emplace_back(std::move(row)).bytes();
  RETURN_IF_ERROR(folder_.Commit(batch.checkpoint, FileName(), [this](auto file) {
    return format_.write(rows_, std::move(file));
  }));
  if (bytes_ >= kFullBytes) CloseFile();
  return {};
}

Result<std::optional<Row>> FileSink::RowOf(const Event& event, const std::stop_token& stop) {
  const store::Change& change = event.change;
  Row row{.sequence = change.stamp.sequence, .time = change.stamp.time, .operation = "upsert"};
  std::string_view body = change.body;
  if (auto shaped = Shape({change.key, change.stamp, body}, stop); !shaped) {
    row.operation = "unfit";
    row.document = body;
    warnings_ = {Formatted("{} was kept as it is, in a row marked unfit: {}",
                           mirror::NameDocument(*mapping_.spec().source, body),
                           shaped.error().message)};
  } else if (std::optional<std::string>& document = *shaped) {
    row.document = *std::move(document);
  } else {
    // The document has gone or dropped out, which matters only if the files have it.
    if (!event.previous) return std::nullopt;
    body = event.previous->body;
    const auto before = Shape({change.key, event.previous->stamp, body}, stop);
    if (before && !*before) return std::nullopt;
    row.operation = change.kind == store::Change::Kind::kExpire ? "expire" : "delete";
  }
  ASSIGN_OR_RETURN(const document::Value* source, parser_.Parse(body));
  row.id = (*source)["id"].string();
  row.partition_key = PartitionKeyOf(*mapping_.spec().source, *source);
  return row;
}

Result<std::optional<std::string>> FileSink::Shape(const mirror::Version& version,
                                                   const std::stop_token& stop) {
  if (version.body.empty()) return std::nullopt;
  if (!mapping_.spec().query && !mapping_.spec().soft_delete) return std::string(version.body);
  ASSIGN_OR_RETURN(std::optional<store::Item> item, mapping_.RowOfDocument(version, stop));
  return item ? std::optional(std::move(item->body)) : std::nullopt;
}

std::string FileSink::FileName() const {
  return Formatted("{:020}.{}", rows_.front().sequence, format_.extension);
}

void FileSink::CloseFile() {
  rows_ = std::vector<Row>();
  bytes_ = 0;
}

}  // namespace parallax::jobs::archive
