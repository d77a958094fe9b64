#include "backup/snapshots.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "jobs/fields.h"

namespace parallax::backup {
namespace {

constexpr std::size_t kMostSnapshots = 8;
// A snapshot keeps files from being removed, so one whose client has gone must not last.
constexpr auto kLongestSilence = std::chrono::minutes(5);
constexpr auto kReapingPace = std::chrono::seconds(10);
constexpr auto kBeginFields = std::to_array<std::string_view>({"series", "previous", "version"});

}  // namespace

struct Snapshots::Lease {
  std::string series;
  std::unique_ptr<Capture> capture;
  std::chrono::steady_clock::time_point renewed;  // Guarded by Snapshots::mutex_.

  std::mutex writes_mutex;  // Guards these two.
  std::unique_ptr<store::WriteReader> writes;
  std::size_t next_writes = 0;
};

Snapshots::Snapshots(Sources sources)
    : sources_(std::move(sources)),
      links_(sources_.data / "snapshots"),
      reaper_(std::bind_front(&Snapshots::EndAbandoned, this)) {
  std::ignore = FileSystem::Local().Remove(links_);  // Whatever stays takes only room.
}

Snapshots::~Snapshots() = default;

Result<std::string> Snapshots::Begin(std::string_view request_body) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* request,
                   parser.Parse(request_body.empty() ? "{}" : request_body));
  RETURN_IF_ERROR(jobs::CheckFields(*request, kBeginFields, "the request"));
  const std::string series((*request)["series"].string());
  const std::string_view previous = (*request)["previous"].string();
  if (!request->empty() && !(IsId(series) && (previous.empty() || IsId(previous))))
    return Fail(ErrorCode::kInvalidArgument, "'series' and 'previous' must be ids");

  const std::scoped_lock turn(beginning_mutex_);
  const std::string id = NewId();
  if (!series.empty()) RETURN_IF_ERROR(Extend(series, previous, id));
  {
    // A series has one client at a time, so any other snapshot of it has been abandoned.
    const std::scoped_lock lock(mutex_);
    std::erase_if(leases_, [&](const auto& each) {
      return !series.empty() && each.second->series == series;
    });
    if (leases_.size() >= kMostSnapshots)
      return Fail(ErrorCode::kOverloaded, "{} snapshots are being copied already", kMostSnapshots);
  }
  const auto lease = std::make_shared<Lease>(series);
  ASSIGN_OR_RETURN(lease->capture, Capture::Take(sources_, id, links_ / id));
  Manifest manifest = lease->capture->manifest();
  store::Imager& imager = sources_.store.imager();
  if (series.empty()) imager.Release(id);
  const auto version = static_cast<std::uint64_t>((*request)["version"].integer());
  if (!previous.empty() && imager.IsHeld(series) && version < manifest.image.version) {
    manifest.follows = previous;
    lease->writes = imager.ReadWrites(version, manifest.image.version);
  }
  const std::scoped_lock lock(mutex_);
  lease->renewed = std::chrono::steady_clock::now();
  leases_[id] = lease;
  has_begun_.notify_all();
  return manifest.Encode();
}

// The note is in the backup itself, so a server restored from the last one can go on with the
// series. It names the one before too, in case the client fails.
Status Snapshots::Extend(const std::string& series, std::string_view previous,
                         const std::string& id) {
  const std::string name = std::string(kSeriesNotePrefix) + series;
  ASSIGN_OR_RETURN(const std::optional<std::string> known, sources_.store.ReadNote(name));
  if (!previous.empty() && !known) {
    return Fail(ErrorCode::kPreconditionFailed,
                "the folder has the backups of another account: give this one a folder of its own");
  }
  if (!previous.empty() && !known->contains(previous)) {
    return Fail(ErrorCode::kPreconditionFailed,
                "the folder's last backup is not this server's last, so their histories have "
                "diverged, as after a restore to an earlier time: back up to a new folder");
  }
  return sources_.store.WriteNote(name, Formatted("{} {}", previous, id));
}

Result<std::shared_ptr<Snapshots::Lease>> Snapshots::Renew(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = leases_.find(id);
  if (found == leases_.end()) {
    return Fail(ErrorCode::kNotFound,
                "there is no such snapshot: one ends with the server, or after {} unused",
                kLongestSilence);
  }
  found->second->renewed = std::chrono::steady_clock::now();
  return found->second;
}

Result<std::string> Snapshots::ReadPiece(const std::string& id, std::string_view file,
                                         std::string_view piece) {
  ASSIGN_OR_RETURN(const auto lease, Renew(id));
  return lease->capture->ReadPiece(ParseNumber<std::size_t>(file).value_or(SIZE_MAX),
                                   ParseNumber<std::size_t>(piece).value_or(SIZE_MAX));
}

Result<std::string> Snapshots::ReadWrites(const std::string& id, std::string_view piece) {
  ASSIGN_OR_RETURN(const auto lease, Renew(id));
  const std::scoped_lock lock(lease->writes_mutex);
  if (lease->writes == nullptr || ParseNumber<std::size_t>(piece) != lease->next_writes)
    return Fail(ErrorCode::kNotFound, "that is not the next piece of the snapshot's writes");
  ++lease->next_writes;
  const Result<std::string> writes = lease->writes->Next(kPieceBytes);
  if (writes && !writes->empty()) return CompressWrites(*writes);
  lease->writes.reset();
  return std::string(writes ? "" : kLostWrites);
}

Result<std::string> Snapshots::End(const std::string& id, bool is_backed_up) {
  ASSIGN_OR_RETURN(const auto lease, Renew(id));
  if (is_backed_up && !lease->series.empty())
    RETURN_IF_ERROR(sources_.store.imager().Keep(id, lease->series));
  const std::scoped_lock lock(mutex_);
  leases_.erase(id);
  return "{}";
}

void Snapshots::EndAbandoned(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_begun_.wait(lock, stop, [this] { return !leases_.empty(); }) &&
         !stop.stop_requested()) {
    has_begun_.wait_for(lock, stop, kReapingPace, [] { return false; });
    const auto oldest = std::chrono::steady_clock::now() - kLongestSilence;
    std::erase_if(leases_, [&](const auto& each) { return each.second->renewed < oldest; });
  }
}

}  // namespace parallax::backup
