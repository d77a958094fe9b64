#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"

// The commands about backups, on the terms of commands.h.
namespace parallax::cli {

struct BackupArguments {
  std::string folder;
  std::optional<std::size_t> kept;  // How many backups to leave.
  // For a restore:
  std::string data_folder;
  std::string lake;
  std::optional<std::int64_t> number;
  std::optional<std::string> time;
};

[[nodiscard]] Status BackUp(const BackupArguments& arguments);
[[nodiscard]] Status Restore(const BackupArguments& arguments);
[[nodiscard]] Status ListBackups(const BackupArguments& arguments);
[[nodiscard]] Status CheckBackups(const BackupArguments& arguments);
[[nodiscard]] Status PruneBackups(const BackupArguments& arguments);

}  // namespace parallax::cli
