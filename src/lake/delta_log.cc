#include "lake/delta_log.h"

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
constexpr std::string_view kFirstSequenceTag = "parallax.firstSequence";
constexpr std::string_view kLastSequenceTag = "parallax.lastSequence";

std::string CommitName(std::int64_t version) { return std::format("{:020}.json", version); }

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
  std::string spark_schema;
  JsonWriter schema_json(spark_schema);
  WriteSparkType(schema_json, WithHiddenFields(*state.schema));

  Action metadata(commit, "metaData");
  metadata.Key("id").String(state.table_id);
  metadata.Key("format").Json(R"({"provider":"parquet","options":{}})");
  metadata.Key("schemaString").String(spark_schema).Key("partitionColumns").Json("[]");
  metadata.Key("configuration").BeginObject();
  metadata.Key(kSchemaSetting).String(SerializeSchema(*state.schema));
  if (state.uses_deletion_vectors) metadata.Key(kDeletionVectorSetting).String("true");
  metadata.EndObject();
}

void WriteFileMembers(JsonWriter& action, const DeltaFile& file, bool is_data_change) {
  action.Key("path").String(file.segment.name).Key("partitionValues").Json("{}");
  action.Key("size").Integer(file.segment.bytes).Key("dataChange").Boolean(is_data_change);
  if (file.deletions) file.deletions->Describe(action.Key("deletionVector"));
}

void WriteAdd(std::string& commit, const DeltaFile& file, bool is_data_change, std::int64_t now) {
  const Part::Extent& extent = file.segment.extent;
  Action add(commit, "add");
  WriteFileMembers(add, file, is_data_change);
  add.Key("modificationTime").Integer(now);
  add.Key("stats").String(std::format(R"({{"numRecords":{}}})", extent.rows));
  add.Key("tags").BeginObject().Key(kFirstSequenceTag).String(std::to_string(extent.first));
  add.Key(kLastSequenceTag).String(std::to_string(extent.last)).EndObject();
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

Status ApplyAdd(const Value& add, DeltaState& state) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* stats, parser.ParseObject(add["stats"].string()));
  const auto first = ParseNumber<store::Sequence>(add["tags"][kFirstSequenceTag].string());
  const auto last = ParseNumber<store::Sequence>(add["tags"][kLastSequenceTag].string());
  const std::string name(add["path"].string());
  if (!first || !last || name.contains('/')) {
    return Fail(ErrorCode::kCorruption, "it adds a file that Parallax did not write");
  }
  const auto rows = static_cast<std::uint32_t>((*stats)["numRecords"].integer());
  DeltaFile file{.segment = {name, add["size"].integer(), {rows, *first, *last}}};
  if (const Value& deletions = add["deletionVector"]; deletions.exists()) {
    ASSIGN_OR_RETURN(file.deletions, DeletionVector::FromDescription(deletions));
  }
  state.files[name] = std::move(file);
  return {};
}

Status ApplyMetadata(const Value& metadata, DeltaState& state) {
  const Value& settings = metadata["configuration"];
  ASSIGN_OR_RETURN(Field schema, ParseSchema(settings[kSchemaSetting].string()));
  state.schema = std::make_shared<const Field>(std::move(schema));
  state.table_id = metadata["id"].string();
  state.uses_deletion_vectors = settings[kDeletionVectorSetting].exists();
  return {};
}

Status ApplyCommit(std::string_view commit, DeltaState& state) {
  document::Parser parser;
  bool is_whole = false;
  for (const std::string_view line : Split(TrimWhitespace(commit), '\n')) {
    ASSIGN_OR_RETURN(const Value* parsed, parser.ParseObject(line));
    const Value& action = *parsed;
    if (action["metaData"].exists()) RETURN_IF_ERROR(ApplyMetadata(action["metaData"], state));
    if (action["remove"].exists())
      state.files.erase(std::string(action["remove"]["path"].string()));
    if (action["add"].exists()) RETURN_IF_ERROR(ApplyAdd(action["add"], state));
    is_whole = action["txn"]["appId"].string() == kApplication;
    if (is_whole) state.sequence = action["txn"]["version"].integer();
  }
  if (!is_whole || state.schema == nullptr) {
    return Fail(ErrorCode::kCorruption, "it is cut short, or another program wrote it");
  }
  return {};
}

}  // namespace

Result<DeltaState> ReadDeltaLog(const TableFolder& folder) {
  const std::filesystem::path log_folder = folder.path() / kDeltaLogFolder;
  DeltaState state;
  const auto names = folder.files().List(log_folder);
  if (!names) {
    if (names.error().code == ErrorCode::kNotFound) return state;
    return std::unexpected(names.error());
  }
  for (const std::string& name : *names) {
    if (name.size() != CommitName(0).size() || !name.ends_with(".json")) continue;
    // Reading by the expected name is what finds a gap.
    const std::filesystem::path path = log_folder / CommitName(++state.version);
    const Status applied = folder.files().ReadWhole(path).and_then(
        [&](const std::string& commit) { return ApplyCommit(commit, state); });
    if (!applied) {
      return Fail(ErrorCode::kCorruption, "cannot apply {}: {}", path.string(),
                  applied.error().message);
    }
  }
  return state;
}

Status WriteDeltaCommit(const TableFolder& folder, const DeltaState& previous,
                        const DeltaState& next, Timestamp now) {
  const std::int64_t milliseconds = now.time_since_epoch().count();
  const bool is_first = previous.version < 0;
  const bool is_data_change = next.sequence != previous.sequence;
  const bool is_new_protocol =
      is_first || next.uses_deletion_vectors != previous.uses_deletion_vectors;

  std::string commit;
  Action(commit, "commitInfo")
      .Key("timestamp")
      .Integer(milliseconds)
      .Key("operation")
      .String(is_first         ? "CREATE TABLE"
              : is_data_change ? "WRITE"
                               : "OPTIMIZE");
  if (is_new_protocol) WriteProtocol(commit, next.uses_deletion_vectors);
  if (is_new_protocol || *next.schema != *previous.schema) WriteMetadata(commit, next);
  // ApplyCommit relies on this order: removals, additions, and last the transaction.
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
      .Integer(static_cast<std::int64_t>(next.sequence));

  const std::filesystem::path log_folder = folder.path() / kDeltaLogFolder;
  RETURN_IF_ERROR(folder.files().CreateFolder(log_folder));
  RETURN_IF_ERROR(folder.files().SyncFolder(folder.path()));  // The names of the new files.
  return folder.files().WriteAtomically(log_folder / CommitName(next.version), commit);
}

}  // namespace parallax::lake
