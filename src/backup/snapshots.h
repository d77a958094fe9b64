#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "backup/capture.h"
#include "base/result.h"

namespace parallax::backup {

// Notes whose names start with this say which backups the account has had.
inline constexpr std::string_view kSeriesNotePrefix = "backup/";

// The server's side of a backup: the snapshots that clients are copying. Each member is a route
// under /api/snapshots, and gives the body of its reply. Thread-safe.
class Snapshots {
 public:
  // What `sources` names must outlive it.
  explicit Snapshots(Sources sources);
  ~Snapshots();

  // Gives a Manifest. A backup names its `series`, and the `previous` backup there, if any, with
  // the `version` of that. It is refused unless this server's history has that backup in it.
  [[nodiscard]] Result<std::string> Begin(std::string_view request_body);

  [[nodiscard]] Result<std::string> ReadPiece(const std::string& id, std::string_view file,
                                              std::string_view piece);

  // The pieces of the writes since the previous backup must be asked for in order. The one after
  // the last is empty, or else kLostWrites.
  [[nodiscard]] Result<std::string> ReadWrites(const std::string& id, std::string_view piece);

  // Once a snapshot has become a backup, the server keeps the writes that follow it.
  [[nodiscard]] Result<std::string> End(const std::string& id, bool is_backed_up);

 private:
  struct Lease;

  [[nodiscard]] Status Extend(const std::string& series, std::string_view previous,
                              const std::string& id);
  [[nodiscard]] Result<std::shared_ptr<Lease>> Renew(const std::string& id);
  void EndAbandoned(const std::stop_token& stop);

  const Sources sources_;
  const std::filesystem::path links_;

  std::mutex beginning_mutex_;  // Held for the whole of Begin. Taken before mutex_.
  std::mutex mutex_;
  std::condition_variable_any has_begun_;
  std::map<std::string, std::shared_ptr<Lease>> leases_;  // Guarded by mutex_.
  std::jthread reaper_;
};

}  // namespace parallax::backup
