#include "jobs/archive/folder.h"

#include <algorithm>
#include <vector>

#include "base/format.h"
#include "base/output_freeze.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lake/sealed_json.h"

namespace parallax::jobs::archive {
namespace {

// Readers of a folder pass over names that start with an underscore.
constexpr std::string_view kMarker = "_checkpoint";
constexpr std::string_view kDraftPrefix = "_draft-";

std::string DraftName(const Checkpoint& checkpoint) {
  return std::string(kDraftPrefix) + checkpoint.Encode();
}

bool IsData(const std::string& name) { return !name.starts_with('_') && !name.starts_with('.'); }

}  // namespace

Result<Folder::Marker> Folder::ReadMarker() const {
  const Result<std::vector<std::string>> names = files_.List(path_);
  if (!names && names.error().code == ErrorCode::kNotFound) return Marker();
  if (!names) return std::unexpected(names.error());
  if (!std::ranges::contains(*names, kMarker)) {
    if (std::ranges::none_of(*names, IsData)) return Marker();
    return Fail(ErrorCode::kAlreadyExists, "{} is not empty, and has no {}", path_.string(),
                kMarker);
  }
  ASSIGN_OR_RETURN(const std::string text, lake::ReadSealedJson(files_, path_ / kMarker));
  document::Parser parser;
  const auto json = parser.ParseObject(text);
  if (!json) return WithContext((path_ / kMarker).string(), json.error());
  const document::Value& saved = **json;
  if (saved["job"].integer() != job_)
    return Fail(ErrorCode::kAlreadyExists, "{} has the files of another copy", path_.string());
  ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Decode(saved["checkpoint"].string()));
  return Marker{checkpoint, std::filesystem::path(saved["file"].string()).filename(),
                saved["replays"].integer()};
}

Status Folder::WriteMarker(const Marker& marker) {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("job").Integer(job_).Key("checkpoint").String(marker.checkpoint.Encode());
  json.Key("file").String(marker.file).Key("replays").Integer(marker.replays).EndObject();
  const std::shared_lock thawed(OutputFreeze());
  RETURN_IF_ERROR(files_.WriteAtomically(path_ / kMarker, lake::SealJson(text)));
  marker_ = marker;
  return {};
}

Status Folder::ShowCommittedFile() {
  const std::shared_lock thawed(OutputFreeze());
  RETURN_IF_ERROR(files_.Rename(path_ / DraftName(marker_.checkpoint), path_ / marker_.file));
  return files_.SyncFolder(path_);
}

Result<Checkpoint> Folder::Open() {
  ASSIGN_OR_RETURN(const Marker marker, ReadMarker());
  RETURN_IF_ERROR(files_.CreateFolder(path_));
  RETURN_IF_ERROR(WriteMarker(marker));  // It claims the folder, and what was read is now durable.
  ASSIGN_OR_RETURN(const std::vector<std::string> names, files_.List(path_));
  for (const std::string& name : names) {
    if (name == DraftName(marker.checkpoint) && !marker.file.empty()) {
      RETURN_IF_ERROR(ShowCommittedFile());
    } else if (name.starts_with(kDraftPrefix)) {
      RETURN_IF_ERROR(files_.Remove(path_ / name));
    }
  }
  return marker.checkpoint;
}

Status Folder::Commit(const Checkpoint& checkpoint, const std::string& name, const Writer& write) {
  RETURN_IF_ERROR(files_.Create(path_ / DraftName(checkpoint)).and_then(write));
  RETURN_IF_ERROR(files_.SyncFolder(path_));
  RETURN_IF_ERROR(WriteMarker({checkpoint, name, marker_.replays}));
  return ShowCommittedFile();
}

Status Folder::Commit(const Checkpoint& checkpoint) {
  return WriteMarker({checkpoint, "", marker_.replays});
}

Status Folder::SetFilesAside() {
  RETURN_IF_ERROR(Open());
  const std::int64_t replays = marker_.replays + 1;
  const std::filesystem::path aside = path_ / Formatted("_before-replay-{}", replays);
  ASSIGN_OR_RETURN(std::vector<std::string> names, files_.List(path_));
  std::erase_if(names, std::not_fn(IsData));
  if (!names.empty()) {
    const std::shared_lock thawed(OutputFreeze());
    RETURN_IF_ERROR(files_.CreateFolder(aside));
    for (const std::string& name : names)
      RETURN_IF_ERROR(files_.Rename(path_ / name, aside / name));
    RETURN_IF_ERROR(files_.SyncFolder(aside));
    RETURN_IF_ERROR(files_.SyncFolder(path_));
  }
  return WriteMarker({.replays = replays});
}

}  // namespace parallax::jobs::archive
