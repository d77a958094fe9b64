#include "lake/delta_log.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "lake/delta_checkpoint.h"
#include "lake/object_mirror.h"
#include "lake/sealed_json.h"

namespace parallax::lake {
namespace {

constexpr std::size_t kVersionDigits = 20;
constexpr std::string_view kCommitSuffix = ".json";
constexpr std::string_view kCheckpointSuffix = ".checkpoint.parquet";

std::string NameOf(std::int64_t version, std::string_view suffix) {
  return Formatted("{:0{}}{}", version, kVersionDigits, suffix);
}

// Also of a draft, whose name starts with a dot.
std::optional<std::int64_t> VersionIn(std::string_view name) {
  return ParseNumber<std::int64_t>(name.substr(name.starts_with('.') ? 1 : 0, kVersionDigits));
}

// The last file of a kind, up to a version. Gives -1 if there is none.
std::int64_t FindLast(std::span<const std::string> names, std::string_view suffix,
                      std::int64_t through) {
  std::int64_t last = -1;
  for (const std::string& name : names) {
    const std::int64_t version = VersionIn(name).value_or(-1);
    if (version > last && version <= through && name == NameOf(version, suffix)) last = version;
  }
  return last;
}

// True if these sorted names are all that it takes to read a version.
bool Reaches(std::span<const std::string> names, std::int64_t version) {
  for (std::int64_t next = FindLast(names, kCheckpointSuffix, version) + 1; next <= version;
       ++next) {
    if (!std::ranges::binary_search(names, NameOf(next, kCommitSuffix))) return false;
  }
  return true;
}

Status Apply(const std::filesystem::path& path, const Result<std::string>& actions,
             DeltaState& state) {
  const Status applied =
      actions.and_then([&](const auto& text) { return ApplyActions(text, state); });
  if (applied) return {};
  Error error = applied.error();
  if (error.code != ErrorCode::kUnavailable) error.code = ErrorCode::kCorruption;
  if (error.message.contains(path.native())) return std::unexpected(std::move(error));
  return WithContext(Formatted("cannot apply {}", path.string()), std::move(error));
}

// By name, which is also the order in which they must appear.
Result<std::map<std::string, std::string>> CheckpointFiles(const DeltaState& state) {
  const std::string actions = WriteActions({}, state, Operation::kOptimize);
  std::map<std::string, std::string> files;
  ASSIGN_OR_RETURN(files[NameOf(state.version, kCheckpointSuffix)], EncodeCheckpoint(actions));
  files["_last_checkpoint"] = Formatted(R"({{"version":{},"size":{}}})", state.version,
                                        std::ranges::count(actions, '\n') - 1);
  return files;
}

}  // namespace

std::string DeltaLog::CommitName(std::int64_t version) { return NameOf(version, kCommitSuffix); }

std::int64_t DeltaLog::LastVersion(std::span<const std::string> names) {
  constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max();
  return std::max(FindLast(names, kCommitSuffix, kAny), FindLast(names, kCheckpointSuffix, kAny));
}

Result<std::vector<std::string>> DeltaLog::ListFor(std::int64_t version) const {
  if (mirror_ != nullptr) {
    ASSIGN_OR_RETURN(std::vector<std::string> local, mirror_->ListLocal(folder_));
    if (Reaches(local, version)) return local;
  }
  return files_->List(folder_);
}

Result<DeltaLog::Found> DeltaLog::Read(std::int64_t version) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFor(version));
  return Replay(names, version);
}

Result<DeltaLog::Found> DeltaLog::ReadLast(std::int64_t known) const {
  const Result<std::vector<std::string>> names = ListFor(known);
  if (!names && names.error().code == ErrorCode::kNotFound) return Found();
  RETURN_IF_ERROR(names);
  return Replay(*names, LastVersion(*names));
}

Result<DeltaLog::Found> DeltaLog::Replay(std::span<const std::string> names,
                                         std::int64_t last) const {
  Found found;
  if (const std::int64_t start = FindLast(names, kCheckpointSuffix, last); start >= 0) {
    const std::filesystem::path path = folder_ / NameOf(start, kCheckpointSuffix);
    RETURN_IF_ERROR(Apply(path, files_->Open(path).and_then(DecodeCheckpoint), found.state));
    found.checkpoint = found.state.version = start;
  }
  while (found.state.version < last) RETURN_IF_ERROR(Advance(found.state));
  return found;
}

Status DeltaLog::Advance(DeltaState& state) const {
  const std::filesystem::path path = folder_ / NameOf(++state.version, kCommitSuffix);
  return Apply(path, ReadSealedJson(*files_, path, kCommitOpening), state);
}

Result<Timestamp> DeltaLog::TimeOf(std::int64_t version) const {
  ASSIGN_OR_RETURN(
      const std::string commit,
      ReadSealedJson(*files_, folder_ / NameOf(version, kCommitSuffix), kCommitOpening));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* first,
                   parser.ParseObject(std::string_view(commit).substr(0, commit.find('\n'))));
  return Timestamp(std::chrono::milliseconds((*first)["commitInfo"]["timestamp"].integer()));
}

// Not WriteAtomically, which can still fail after readers have seen the file.
Status DeltaLog::Commit(const DeltaState& previous, const DeltaState& next,
                        Operation operation) const {
  const std::string name = NameOf(next.version, kCommitSuffix);
  const std::filesystem::path draft = folder_ / Formatted(".{}.draft", name);
  RETURN_IF_ERROR(files_->CreateFolder(folder_));
  RETURN_IF_ERROR(files_->SyncFolder(folder_.parent_path()));  // The names of the new files.
  ASSIGN_OR_RETURN(const auto file, files_->Create(draft));
  RETURN_IF_ERROR(file->Append(SealJson(WriteActions(previous, next, operation), kCommitOpening)));
  RETURN_IF_ERROR(file->Sync());
  return files_->Rename(draft, folder_ / name);
}

Status DeltaLog::Sync() const { return files_->SyncFolder(folder_); }

Status DeltaLog::WriteCheckpoint(const DeltaState& state) const {
  ASSIGN_OR_RETURN(const auto files, CheckpointFiles(state));
  for (const auto& [name, contents] : files)
    RETURN_IF_ERROR(files_->WriteAtomically(folder_ / name, contents));
  return {};
}

Result<std::map<std::string, std::string>> DeltaLog::StartingAt(const DeltaState& state) {
  ASSIGN_OR_RETURN(auto files, CheckpointFiles(state));
  files[CommitName(state.version)] =
      SealJson(WriteActions({}, state, Operation::kWrite), kCommitOpening);
  std::map<std::string, std::string> log;
  for (auto& [name, contents] : files)
    log[Formatted("{}/{}", kFolderName, name)] = std::move(contents);
  return log;
}

Status DeltaLog::RemoveBefore(std::int64_t version) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files_->List(folder_));
  const std::int64_t start = FindLast(names, kCheckpointSuffix, version);
  for (const std::string& name : names) {
    if (VersionIn(name).value_or(start) < start) RETURN_IF_ERROR(files_->Remove(folder_ / name));
  }
  return {};
}

}  // namespace parallax::lake
