#include "jobs/link/follower.h"

#include "base/crypto.h"
#include "base/packing.h"

namespace parallax::jobs::link {
namespace {

std::string NoteOf(JobId job) { return "link/" + std::to_string(job); }

}  // namespace

Result<Bookmark> Bookmark::Load(const store::Store& store, JobId job) {
  ASSIGN_OR_RETURN(const std::optional<std::string> note, store.ReadNote(NoteOf(job)));
  if (!note) return Fresh();
  Unpacker fields(*note);
  return Bookmark{std::string(fields.Bytes()), std::string(fields.Bytes())};
}

Status Bookmark::Erase(store::Store& store, JobId job) {
  return store.WriteNote(NoteOf(job), std::nullopt);
}

Bookmark Bookmark::Fresh() { return {.generation = RandomUuid()}; }

Status Bookmark::Save(store::Store& store, JobId job) const {
  return store.WriteNote(NoteOf(job), Packer().Bytes(generation).Bytes(resume_token).Finish());
}

Status Follower::Skip(const Name& name, const Error& error) {
  if (error.code != ErrorCode::kAlreadyExists && error.code != ErrorCode::kInvalidArgument &&
      error.code != ErrorCode::kUnsupported) {
    return std::unexpected(error);
  }
  skipped_[name] = error.message;
  return {};
}

}  // namespace parallax::jobs::link
