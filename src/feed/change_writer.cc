#include "feed/change_writer.h"

#include <ranges>
#include <string_view>
#include <vector>

namespace parallax::feed {
namespace {

using store::Change;

std::string_view OperationOf(const Change& change) {
  if (change.is_removal()) return R"("delete")";
  return change.kind == Change::Kind::kCreate ? R"("create")" : R"("replace")";
}

}  // namespace

void ChangeWriter::AppendDocument(std::string& out, const Change& change) const {
  items_.Append(out, change.stamp, change.body);
  out.back() = ',';
  out.append(R"("_lsn":)").append(std::to_string(change.stamp.lsn)).push_back('}');
}

Status ChangeWriter::AppendEnvelope(std::string& out, const Change& change,
                                    const std::optional<store::Document>& previous) {
  if (change.is_removal() && !previous)
    return Fail(ErrorCode::kExpired, "the version that a delete removed is no longer kept");
  out.append(R"({"current":)");
  if (change.is_removal()) {
    out.append("{}");
  } else {
    items_.Append(out, change.stamp, change.body);
  }
  out.append(R"(,"metadata":{"operationType":)").append(OperationOf(change));
  out.append(R"(,"lsn":)").append(std::to_string(change.stamp.lsn));
  out.append(R"(,"crts":)").append(std::to_string(store::EpochSeconds(change.stamp.time)));
  if (previous) out.append(R"(,"previousImageLSN":)").append(std::to_string(previous->stamp.lsn));
  if (previous && change.is_removal()) {
    document::JsonWriter json(out += ',');
    json.Key("timeToLiveExpired").Boolean(change.kind == Change::Kind::kExpire);
    RETURN_IF_ERROR(WriteIdentity(json, previous->body));
  }
  out += '}';
  if (previous) items_.Append(out.append(R"(,"previous":)"), previous->stamp, previous->body);
  out += '}';
  return {};
}

Status ChangeWriter::WriteIdentity(document::JsonWriter& json, std::string_view body) {
  ASSIGN_OR_RETURN(const document::Value* object, parser_.ParseBody(body));
  json.Key("id").Write((*object)["id"]).Key("partitionKey").BeginObject();
  for (const std::vector<std::string>& path : partitioning_.properties()) {
    const document::Value& value = object->At(path);
    if (value.exists())
      json.Key(std::ranges::to<std::string>(std::views::join_with(path, '/'))).Write(value);
  }
  json.EndObject();
  return {};
}

}  // namespace parallax::feed
