#include "flow/connectors/delta_history.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/log.h"
#include "base/memory_file.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "flow/connectors/draft.h"
#include "lake/deletion_bitmap.h"
#include "lake/delta_checkpoint.h"
#include "lake/delta_log.h"
#include "lake/sealed_json.h"

namespace parallax::flow {
namespace {

constexpr std::int64_t kCommitsPerCheckpoint = 20;
constexpr std::string_view kCheckpointEnding = ".checkpoint.parquet";
constexpr std::string_view kPlainProtocol = R"({"minReaderVersion":1,"minWriterVersion":2})";
constexpr std::string_view kVectorProtocol =
    R"({"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"],)"
    R"("writerFeatures":["deletionVectors","appendOnly","invariants"]})";
constexpr std::string_view kVectorSetting = "delta.enableDeletionVectors";

void AddAction(std::string& actions, std::string_view name, std::string_view members) {
  actions += Formatted("{{\"{}\":{}}}\n", name, members);
}

void AddTransactions(std::string& actions, const DeltaHistory::Transactions& transactions) {
  for (const auto& [application, version] : transactions) {
    std::string members;
    document::JsonWriter(members)
        .BeginObject()
        .Key("appId")
        .String(application)
        .Key("version")
        .Integer(version)
        .EndObject();
    AddAction(actions, "txn", members);
  }
}

// The log holds the bitmap itself, so no file has to be written for it, or cleaned up.
std::string InlineVector(const roaring::Roaring& dead) {
  std::string bitmap = lake::EncodeBitmap(dead);
  const std::size_t bytes = bitmap.size();
  bitmap.resize((bytes + 3) / 4 * 4);
  return Formatted(
      R"({{"storageType":"i","pathOrInlineDv":"{}","sizeInBytes":{},"cardinality":{}}})",
      lake::EncodeZ85(bitmap), bytes, dead.cardinality());
}

// The members that `add` and `remove` share, in an object that is left open.
void BeginFileAction(document::JsonWriter& json, const external::DeltaVersion::File& file) {
  document::Parser parser;
  const auto logged = parser.ParseObject(file.action);
  json.BeginObject().Key("path").String(logged ? (**logged)["path"].string() : file.path);
  json.Key("partitionValues").Json("{}").Key("size").Integer(static_cast<std::int64_t>(file.bytes));
  json.Key("dataChange").Boolean(true);
  if (!file.deletion_vector.empty()) json.Key("deletionVector").Json(file.deletion_vector);
}

void AddRemoval(std::string& actions, const external::DeltaVersion::File& file, std::int64_t now) {
  std::string members;
  document::JsonWriter json(members);
  BeginFileAction(json, file);
  json.Key("deletionTimestamp").Integer(now).Key("extendedFileMetadata").Boolean(true).EndObject();
  AddAction(actions, "remove", members);
}

void AddFile(std::string& actions, DataFile& file, std::int64_t now) {
  if (!file.dead.isEmpty()) file.logged.deletion_vector = InlineVector(file.dead);
  std::string members;
  document::JsonWriter json(members);
  BeginFileAction(json, file.logged);
  json.Key("modificationTime").Integer(now);
  json.Key("stats").String(Formatted(R"({{"numRecords":{}}})", file.rows)).EndObject();
  AddAction(actions, "add", members);
  file.logged.action = std::move(members);
  file.has_new_deaths = false;
}

std::optional<std::int64_t> VersionOfLogFile(std::string_view name) {
  return ParseNumber<std::int64_t>(name.substr(0, name.find('.')));
}

}  // namespace

Result<DeltaHistory> DeltaHistory::Read(const external::Place& table) {
  DeltaHistory history;
  history.table_ = table;
  ASSIGN_OR_RETURN(const auto names, FilesIn(*table.storage, history.LogPath("")));
  if (names.empty()) return history;
  ASSIGN_OR_RETURN(history.latest_, external::ReadDeltaLog(table, /*is_for_writer=*/true));
  RETURN_IF_ERROR(history.CheckFeatures());
  for (external::DeltaVersion::File& logged : std::exchange(history.latest_.files, {})) {
    ASSIGN_OR_RETURN(history.files.emplace_back(), DataFile::Of(table, std::move(logged)));
  }
  history.table_.stop = {};
  return history;
}

Status DeltaHistory::CheckFeatures() const {
  constexpr auto kHarmless =
      std::to_array<std::string_view>({"deletionVectors", "appendOnly", "invariants"});
  const auto refuse = [](std::string_view feature) {
    return Fail(ErrorCode::kUnsupported, "writing to a Delta table with {} is not supported",
                Abbreviate(feature));
  };
  if (!latest_.partition_columns.empty()) return refuse("partition columns");
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* protocol, parser.ParseObject(latest_.protocol));
  if (const std::int64_t writer = (*protocol)["minWriterVersion"].integer();
      writer > 2 && writer != 7)
    return refuse(Formatted("writer version {}", writer));
  for (const document::Value& feature : (*protocol)["writerFeatures"]) {
    if (!std::ranges::contains(kHarmless, feature.string())) return refuse(feature.string());
  }
  ASSIGN_OR_RETURN(const document::Value* metadata, parser.ParseObject(latest_.metadata));
  if ((*metadata)["configuration"]["delta.appendOnly"].string() == "true")
    return refuse("delta.appendOnly");
  return {};
}

std::string DeltaHistory::LogPath(std::string_view name) const {
  return external::JoinPath(external::JoinPath(table_.path, lake::DeltaLog::kFolderName), name);
}

Result<bool> DeltaHistory::HasCommit(std::int64_t version) const {
  const auto file = table_.storage->Open(LogPath(lake::DeltaLog::CommitName(version)));
  if (!file && file.error().code == ErrorCode::kNotFound) return false;
  return file.transform([](const auto&) { return true; });
}

Result<std::string> DeltaHistory::ReadCommit(std::int64_t version) const {
  ASSIGN_OR_RETURN(const auto file,
                   table_.storage->Open(LogPath(lake::DeltaLog::CommitName(version))));
  const Status checked = lake::CheckSealedJson(*file, lake::kCommitOpening, lake::Seal::kIfPresent);
  if (!checked) return WithContext(lake::DeltaLog::CommitName(version), checked.error());
  std::string text(file->size(), '\0');
  RETURN_IF_ERROR(file->ReadAt(0, text));
  return text;
}

Status DeltaHistory::PutInLog(const std::string& name, std::string contents) const {
  return table_.storage->Put(LogPath(name), MemoryFile(std::move(contents)));
}

Result<bool> DeltaHistory::IsCurrent() const {
  ASSIGN_OR_RETURN(const bool has_next, HasCommit(version() + 1));
  return has_next || version() < 0 ? !has_next : HasCommit(version());
}

Status DeltaHistory::UpdateHeader(const Change& change, std::string& actions) {
  const bool is_new = version() < 0;
  const bool adopts_vectors = !latest_.protocol.contains("deletionVectors") &&
                              std::ranges::any_of(files, &DataFile::has_new_deaths);
  if (is_new || adopts_vectors) {
    latest_.protocol = adopts_vectors ? kVectorProtocol : kPlainProtocol;
    AddAction(actions, "protocol", latest_.protocol);
  } else if (change.schema == latest_.schema) {
    return {};
  }
  if (is_new) {
    latest_.metadata = Formatted(
        R"({{"id":"{}","format":{{"provider":"parquet","options":{{}}}},"partitionColumns":[],"createdTime":{}}})",
        RandomUuid(), change.time.time_since_epoch().count());
  }
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* before,
                   parser.ParseObject(std::exchange(latest_.metadata, "")));
  document::JsonWriter json(latest_.metadata);
  json.BeginObject().Key("schemaString").String(latest_.schema = change.schema);
  for (const document::Value& member : *before) {
    if (member.key() != "schemaString" && member.key() != "configuration")
      json.Key(member.key()).Write(member);
  }
  json.Key("configuration").BeginObject();
  for (const document::Value& setting : (*before)["configuration"]) {
    if (!adopts_vectors || setting.key() != kVectorSetting) json.Key(setting.key()).Write(setting);
  }
  if (adopts_vectors) json.Key(kVectorSetting).String("true");
  json.EndObject().EndObject();
  AddAction(actions, "metaData", latest_.metadata);
  return {};
}

Status DeltaHistory::Commit(const Change& change) {
  const std::int64_t now = change.time.time_since_epoch().count();
  std::string actions;
  AddAction(actions, "commitInfo",
            Formatted(R"({{"timestamp":{},"operation":"WRITE","engineInfo":"Parallax"}})", now));
  RETURN_IF_ERROR(UpdateHeader(change, actions));
  for (const external::DeltaVersion::File& file : change.removed) AddRemoval(actions, file, now);
  for (DataFile& file : files) {
    const bool is_new = file.logged.action.empty();
    if (file.has_new_deaths && !is_new) AddRemoval(actions, file.logged, now);
    if (file.has_new_deaths || is_new) AddFile(actions, file, now);
  }
  AddTransactions(actions, change.transactions);
  {
    // Storage cannot refuse to replace a file, so this server's flows take turns at one table.
    static std::array<std::mutex, 64> tables;
    const std::scoped_lock lock(tables[StringHash()(table_.path) % tables.size()]);
    ASSIGN_OR_RETURN(const bool is_current, IsCurrent());
    if (!is_current)
      return Fail(ErrorCode::kContended, "another writer changed the table meanwhile");
    RETURN_IF_ERROR(PutInLog(lake::DeltaLog::CommitName(++latest_.number),
                             lake::SealJson(actions, lake::kCommitOpening)));
  }
  for (const auto& [application, number] : change.transactions)
    latest_.transactions[application] = number;
  if (version() == 0 || version() % kCommitsPerCheckpoint != 0) return {};
  const Status tidied =
      WriteCheckpoint().and_then([&] { return Vacuum(change.time - change.retention); });
  if (!tidied)
    log::Warning(Formatted("cannot tidy the Delta table {}: {}", table_.Shown(table_.path),
                           tidied.error().message));
  return {};
}

Status DeltaHistory::WriteCheckpoint() const {
  std::string actions;
  AddAction(actions, "protocol", latest_.protocol);
  AddAction(actions, "metaData", latest_.metadata);
  for (const DataFile& file : files) AddAction(actions, "add", file.logged.action);
  AddTransactions(actions, latest_.transactions);
  ASSIGN_OR_RETURN(std::string contents, lake::EncodeCheckpoint(actions));
  RETURN_IF_ERROR(
      PutInLog(Formatted("{:020}{}", version(), kCheckpointEnding), std::move(contents)));
  return PutInLog("_last_checkpoint", Formatted(R"({{"version":{},"size":{}}})", version(),
                                                std::ranges::count(actions, '\n')));
}

// Makes the last checkpoint from before `oldest` the start of the log.
Status DeltaHistory::Vacuum(Timestamp oldest) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, FilesIn(*table_.storage, LogPath("")));
  document::Parser parser;
  std::int64_t start = -1;
  for (const std::string& name : names) {
    const std::optional<std::int64_t> number = VersionOfLogFile(name);
    if (!number || !name.ends_with(kCheckpointEnding)) continue;
    const std::string commit = ReadCommit(*number).value_or("");
    const auto first = parser.ParseObject(commit.substr(0, commit.find('\n')));
    const std::int64_t time = first ? (**first)["commitInfo"]["timestamp"].integer() : 0;
    if (time > oldest.time_since_epoch().count()) break;
    if (time != 0) start = *number;
  }
  for (const std::string& name : names) {
    const std::int64_t number = VersionOfLogFile(name).value_or(start + 1);
    if (number <= start && name == lake::DeltaLog::CommitName(number))
      RETURN_IF_ERROR(RemoveFilesEndedBy(number));
    if (number < start) RETURN_IF_ERROR(table_.storage->Remove(LogPath(name)));
  }
  return {};
}

Status DeltaHistory::RemoveFilesEndedBy(std::int64_t version) const {
  ASSIGN_OR_RETURN(const std::string commit, ReadCommit(version));
  std::set<std::string> removed;
  std::set<std::string> kept;
  document::Parser parser;
  for (const std::string_view line : Split(TrimWhitespace(commit), '\n')) {
    ASSIGN_OR_RETURN(const document::Value* action, parser.ParseObject(line));
    removed.insert(DecodePercent((*action)["remove"]["path"].string()).value_or(""));
    kept.insert(DecodePercent((*action)["add"]["path"].string()).value_or(""));
  }
  for (const DataFile& file : files) kept.insert(file.logged.path);
  for (const std::string& path : removed) {
    if (path.ends_with(".parquet") && !kept.contains(path))
      RETURN_IF_ERROR(RemoveFile(table_, path));
  }
  return {};
}

}  // namespace parallax::flow
