#include "lake/delta_state.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/encoding.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lake/arrow_bridge.h"

namespace parallax::lake {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;

constexpr std::string_view kApplication = "parallax";
constexpr std::string_view kSchemaSetting = "parallax.schema";
constexpr std::string_view kDeletionVectorSetting = "delta.enableDeletionVectors";
constexpr std::string_view kSegmentTag = "parallax.segment";
constexpr std::array<std::string_view, 3> kOperationNames = {"WRITE", "DELETE", "OPTIMIZE"};

// --- Writing.

void WriteSparkType(JsonWriter& json, const Field& field) {
  if (field.type == Type::kObject) {
    json.BeginObject().Key("type").String("struct").Key("fields").BeginArray();
    for (const Field& child : field.children) {
      if (!child.is_stored()) continue;
      WriteSparkType(json.BeginObject().Key("name").String(child.stored_name).Key("type"), child);
      json.Key("nullable").Boolean(true).Key("metadata").BeginObject();
      if (child.key != child.stored_name) json.Key("parallax.property").String(child.key);
      json.EndObject().EndObject();
    }
    json.EndArray().EndObject();
  } else if (field.type == Type::kArray) {
    json.BeginObject().Key("type").String("array");
    WriteSparkType(json.Key("elementType"), field.children.front());
    json.Key("containsNull").Boolean(true).EndObject();
  } else {
    json.String(field.type == Type::kInteger ? "long" : TypeName(field.type));
  }
}

// One line of a commit, open for its members while this lives.
class Action : public JsonWriter {
 public:
  Action(std::string& commit, std::string_view name) : JsonWriter(commit), commit_(commit) {
    BeginObject().Key(name).BeginObject();
  }
  ~Action() { commit_ += "}}\n"; }

 private:
  std::string& commit_;
};

void WriteProtocol(std::string& commit, bool uses_deletion_vectors) {
  Action protocol(commit, "protocol");
  protocol.Key("minReaderVersion").Integer(uses_deletion_vectors ? 3 : 1);
  protocol.Key("minWriterVersion").Integer(uses_deletion_vectors ? 7 : 2);
  if (!uses_deletion_vectors) return;
  protocol.Key("readerFeatures").Json(R"(["deletionVectors"])");
  protocol.Key("writerFeatures").Json(R"(["deletionVectors"])");
}

void WriteMetadata(std::string& commit, const DeltaState& state) {
  const std::string spark_schema = SparkSchemaOf(WithHiddenFields(*state.schema));
  Action metadata(commit, "metaData");
  metadata.Key("id").String(state.table_id);
  metadata.Key("format").Json(R"({"provider":"parquet","options":{}})");
  metadata.Key("schemaString").String(spark_schema).Key("partitionColumns").Json("[]");
  metadata.Key("configuration").BeginObject();
  metadata.Key(kSchemaSetting).String(SerializeSchema(*state.schema));
  if (state.uses_deletion_vectors) metadata.Key(kDeletionVectorSetting).String("true");
  metadata.EndObject();
}

// The log names a file by a relative URI, so the escapes in a folder's name are escaped again.
std::string UriOf(std::string_view name) {
  std::string uri;
  for (const char c : name) uri += c == '%' ? std::string("%25") : std::string(1, c);
  return uri;
}

void WriteFileMembers(JsonWriter& action, const DeltaFile& file, bool is_data_change) {
  action.Key("path").String(UriOf(file.segment.name)).Key("partitionValues").Json("{}");
  action.Key("size").Integer(file.segment.bytes).Key("dataChange").Boolean(is_data_change);
  if (file.deletions) file.deletions->Describe(action.Key("deletionVector"));
}

// What Parallax needs to know of a file, and Delta has no place for.
std::string SegmentTag(const SegmentFile& segment) {
  std::string text;
  JsonWriter json(text);
  json.BeginObject().Key("rows").Integer(segment.extent.rows);
  json.Key("firstSequence").Integer(static_cast<std::int64_t>(segment.extent.first));
  json.Key("lastSequence").Integer(static_cast<std::int64_t>(segment.extent.last));
  json.Key("decodedBytes").Integer(segment.decoded_bytes);
  json.Key("partitioning").String(segment.placement.partitioning);
  json.Key("datedColumns").Strings(segment.placement.dated_columns);
  json.EndObject();
  return text;
}

void WriteAdd(std::string& commit, const DeltaFile& file, bool is_data_change, std::int64_t now) {
  Action add(commit, "add");
  WriteFileMembers(add, file, is_data_change);
  add.Key("modificationTime").Integer(now).Key("stats").String(file.segment.statistics);
  add.Key("tags").BeginObject().Key(kSegmentTag).String(SegmentTag(file.segment)).EndObject();
}

void WriteRemove(std::string& commit, const DeltaFile& file, bool is_data_change,
                 std::int64_t now) {
  Action remove(commit, "remove");
  WriteFileMembers(remove, file, is_data_change);
  remove.Key("deletionTimestamp").Integer(now).Key("extendedFileMetadata").Boolean(true);
}

// To Delta, a file with a new deletion vector is a different file.
bool Has(const DeltaState& state, const DeltaFile& file) {
  const auto found = state.files.find(file.segment.name);
  return found != state.files.end() && found->second.deletions == file.deletions;
}

// --- Reading.

Result<SegmentFile> ReadSegmentFile(const Value& add, const Value& tag) {
  const std::string name = DecodePercent(add["path"].string()).value_or("");
  const std::vector<std::string_view> steps = Split(name, '/');
  const bool is_inside =
      std::ranges::all_of(std::span(steps).first(steps.size() - 1),
                          [](std::string_view step) { return step.contains('='); });
  if (!is_inside || !steps.back().starts_with("part-") || tag["rows"].integer() <= 0) {
    return Fail(ErrorCode::kCorruption, "it adds a file that Parallax did not write");
  }
  return SegmentFile{.name = name,
                     .bytes = add["size"].integer(),
                     .decoded_bytes = tag["decodedBytes"].integer(),
                     .extent = {static_cast<std::uint32_t>(tag["rows"].integer()),
                                static_cast<store::Sequence>(tag["firstSequence"].integer()),
                                static_cast<store::Sequence>(tag["lastSequence"].integer())},
                     .statistics = std::string(add["stats"].string()),
                     .placement = {std::string(tag["partitioning"].string()),
                                   name.substr(0, name.size() - steps.back().size()),
                                   tag["datedColumns"].strings()}};
}

Status ApplyAdd(const Value& add, DeltaState& state) {
  const Value none;
  document::Parser parser;
  const Value& tag = *parser.ParseObject(add["tags"][kSegmentTag].string()).value_or(&none);
  DeltaFile file;
  ASSIGN_OR_RETURN(file.segment, ReadSegmentFile(add, tag));
  if (const Value& deletions = add["deletionVector"]; deletions.exists()) {
    ASSIGN_OR_RETURN(file.deletions, DeletionVector::FromDescription(deletions));
  }
  const std::string name = file.segment.name;
  state.files[name] = std::move(file);
  return {};
}

Status ApplyMetadata(const Value& metadata, DeltaState& state) {
  const Value& settings = metadata["configuration"];
  ASSIGN_OR_RETURN(Field schema, ParseSchema(settings[kSchemaSetting].string()));
  const auto system_fields = std::views::take(kSystemFields);
  if (!std::ranges::equal(schema.children | system_fields, EmptySchema().children | system_fields,
                          {}, &Field::key, &Field::key)) {
    return Fail(ErrorCode::kCorruption, "its schema lacks the system properties");
  }
  state.schema = std::make_shared<const Field>(std::move(schema));
  state.table_id = metadata["id"].string();
  state.uses_deletion_vectors = settings[kDeletionVectorSetting].exists();
  return {};
}

}  // namespace

std::string SparkSchemaOf(const Field& root) {
  std::string text;
  JsonWriter json(text);
  WriteSparkType(json, root);
  return text;
}

std::set<std::string> DeltaState::FileNames() const {
  std::set<std::string> names;
  for (const auto& [name, file] : files) {
    names.insert(name);
    if (file.deletions) names.insert(file.deletions->FileName());
  }
  return names;
}

Result<TableVersion> DeltaState::Load(TableFolder& folder) const {
  std::vector<LivePart> segments;
  for (const auto& [name, file] : files) {
    LivePart& live = segments.emplace_back(folder.Share(file.segment));
    if (!file.deletions) continue;
    ASSIGN_OR_RETURN(roaring::Roaring dead, file.deletions->Read(folder));
    live.dead = std::make_shared<const roaring::Roaring>(std::move(dead));
  }
  TableVersion table{sequence, schema};
  table.Replace({}, segments);
  return table;
}

std::string WriteActions(const DeltaState& previous, const DeltaState& next, Operation operation) {
  const std::int64_t milliseconds = next.time.time_since_epoch().count();
  const bool is_data_change = operation != Operation::kOptimize;
  const bool is_new_protocol =
      previous.version < 0 || next.uses_deletion_vectors != previous.uses_deletion_vectors;

  std::string commit;
  Action(commit, "commitInfo")
      .Key("timestamp")
      .Integer(milliseconds)
      .Key("operation")
      .String(next.version == 0 ? "CREATE TABLE" : kOperationNames[std::to_underlying(operation)]);
  if (is_new_protocol) WriteProtocol(commit, next.uses_deletion_vectors);
  if (is_new_protocol || *next.schema != *previous.schema) WriteMetadata(commit, next);
  // ApplyActions relies on this order: removals, additions, and last the transaction.
  for (const auto& [name, file] : previous.files) {
    if (!Has(next, file)) WriteRemove(commit, file, is_data_change, milliseconds);
  }
  for (const auto& [name, file] : next.files) {
    if (!Has(previous, file)) WriteAdd(commit, file, is_data_change, milliseconds);
  }
  Action(commit, "txn")
      .Key("appId")
      .String(kApplication)
      .Key("version")
      .Integer(static_cast<std::int64_t>(next.sequence))
      .Key("lastUpdated")
      .Integer(milliseconds);
  return commit;
}

Status ApplyActions(std::string_view lines, DeltaState& state) {
  document::Parser parser;
  bool is_whole = false;
  for (const std::string_view line : Split(TrimWhitespace(lines), '\n')) {
    ASSIGN_OR_RETURN(const Value* parsed, parser.ParseObject(line));
    const Value& action = *parsed;
    if (action["metaData"].exists()) RETURN_IF_ERROR(ApplyMetadata(action["metaData"], state));
    if (action["remove"].exists()) {
      state.files.erase(DecodePercent(action["remove"]["path"].string()).value_or(""));
    }
    if (action["add"].exists()) RETURN_IF_ERROR(ApplyAdd(action["add"], state));
    is_whole = action["txn"]["appId"].string() == kApplication;
    if (!is_whole) continue;
    state.sequence = action["txn"]["version"].integer();
    state.time = Timestamp(std::chrono::milliseconds(action["txn"]["lastUpdated"].integer()));
  }
  if (!is_whole || state.schema == nullptr) {
    return Fail(ErrorCode::kCorruption, "it is cut short, or another program wrote it");
  }
  return {};
}

}  // namespace parallax::lake
