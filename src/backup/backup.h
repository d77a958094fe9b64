#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backup/client.h"
#include "backup/manifest.h"
#include "backup/series.h"
#include "base/result.h"

namespace parallax::backup {

struct Backup {
  std::int64_t number = 0;
  Manifest manifest;
};

// Adds the server's present state to the series, copying only what that lacks. If it fails, or is
// killed, the series has what it had before.
[[nodiscard]] Result<Backup> TakeBackup(const Send& server, Series& series,
                                        const Progress& progress);

struct Finding {
  std::int64_t number = 0;
  std::vector<std::string> faults;  // None if the backup is whole.
};

// Reads every piece that a restore could need, once, and sets aside those that are damaged.
std::vector<Finding> CheckBackups(Series& series, const Progress& progress);

}  // namespace parallax::backup
