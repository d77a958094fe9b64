#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "backup/manifest.h"
#include "base/result.h"

namespace parallax::backup {

// Calls a route of a server with its account key. Gives the body of a 2xx response, and otherwise
// the server's own message as the error.
using Send = std::function<Result<std::string>(std::string_view method, std::string_view target,
                                               std::string_view body)>;

// Is told how many bytes of how many are done. May be null.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// The client's side of backup/snapshots.h. The server holds the snapshot until this ends.
// Not thread-safe.
class RemoteSnapshot {
 public:
  // With no `series`, it is no backup, and the server keeps no record. `previous` may be null.
  [[nodiscard]] static Result<std::unique_ptr<RemoteSnapshot>> Begin(
      Send server, std::string_view series = {}, const Manifest* previous = nullptr);
  RemoteSnapshot(const RemoteSnapshot&) = delete;
  RemoteSnapshot& operator=(const RemoteSnapshot&) = delete;
  ~RemoteSnapshot();

  const Manifest& manifest() const { return manifest_; }

  [[nodiscard]] Result<std::string> ReadPiece(std::size_t file, std::size_t piece) const;
  [[nodiscard]] Result<std::string> ReadWrites(std::size_t piece) const;

  // Says that it is safely in a backup.
  [[nodiscard]] Status Finish();

 private:
  RemoteSnapshot(Send server, Manifest manifest)
      : server_(std::move(server)), manifest_(std::move(manifest)) {}

  std::string Target() const { return "/api/snapshots/" + manifest_.id; }

  const Send server_;
  const Manifest manifest_;
  bool is_finished_ = false;
};

}  // namespace parallax::backup
