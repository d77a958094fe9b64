#include "backup/client.h"

#include <algorithm>
#include <tuple>

#include "base/format.h"
#include "document/json_writer.h"

namespace parallax::backup {

Result<std::unique_ptr<RemoteSnapshot>> RemoteSnapshot::Begin(Send server, std::string_view series,
                                                              const Manifest* previous) {
  std::string request;
  document::JsonWriter json(request);
  json.BeginObject();
  if (!series.empty()) json.Key("series").String(series);
  if (previous != nullptr) {
    json.Key("previous").String(previous->id);
    json.Key("version").Integer(static_cast<std::int64_t>(previous->image.version));
  }
  json.EndObject();
  ASSIGN_OR_RETURN(const std::string reply, server("POST", "/api/snapshots", request));
  Result<Manifest> manifest = Manifest::Decode(reply);
  if (!manifest) return WithContext("cannot read the server's snapshot", manifest.error());
  return std::unique_ptr<RemoteSnapshot>(
      new RemoteSnapshot(std::move(server), *std::move(manifest)));
}

RemoteSnapshot::~RemoteSnapshot() {
  if (!is_finished_) std::ignore = server_("DELETE", Target(), "");  // Or else it will time out.
}

Result<std::string> RemoteSnapshot::ReadPiece(std::size_t file, std::size_t piece) const {
  ASSIGN_OR_RETURN(std::string bytes,
                   server_("GET", Formatted("{}/files/{}/{}", Target(), file, piece), ""));
  const File& entry = manifest_.files[file];
  if (bytes.size() != std::min<std::uint64_t>(kPieceBytes, entry.bytes - piece * kPieceBytes))
    return Fail(ErrorCode::kUnavailable, "a piece of {} came with the wrong size", entry.path);
  return bytes;
}

Result<std::string> RemoteSnapshot::ReadWrites(std::size_t piece) const {
  return server_("POST", Formatted("{}/writes/{}", Target(), piece), "");
}

Status RemoteSnapshot::Finish() {
  is_finished_ = true;
  return server_("POST", Target() + "/finish", "").transform([](const std::string&) {});
}

}  // namespace parallax::backup
