#include "base/limits.h"
#include "document/json_writer.h"
#include "jobs/archive/row.h"
#include "lang/nosql/date_time.h"

namespace parallax::jobs::archive {

Status WriteJsonLines(std::span<const Row> rows, std::unique_ptr<WritableFile> file) {
  std::string lines;
  for (const Row& row : rows) {
    document::JsonWriter json(lines);
    json.BeginObject().Key("sequence").Integer(static_cast<std::int64_t>(row.sequence));
    json.Key("time").String(lang::nosql::FormatInstant(row.time, "yyyy-MM-ddTHH:mm:ss.fffZ"));
    json.Key("operation").String(row.operation).Key("id").String(row.id);
    json.Key("partitionKey").Json(row.partition_key);
    json.Key("document").Json(row.document.empty() ? std::string_view("null") : row.document);
    json.EndObject();
    lines += '\n';
    if (lines.size() < limits::kMebibyte) continue;
    RETURN_IF_ERROR(file->Append(lines));
    lines.clear();
  }
  RETURN_IF_ERROR(file->Append(lines));
  return file->Sync();
}

}  // namespace parallax::jobs::archive
