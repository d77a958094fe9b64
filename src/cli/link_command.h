#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"

// The commands about links, on the terms of commands.h.
namespace parallax::cli {

struct LinkArguments {
  std::string connection_string;  // "-" for standard input.
  std::string name;               // Empty to make one up.
  std::string database;
  std::string container;
  std::string certificate_file;
  std::optional<std::int64_t> request_units_per_second;
  std::optional<std::int64_t> poll_milliseconds;
  std::optional<std::int64_t> reconcile_seconds;
};
// Returns once the first load is done.
[[nodiscard]] Status Link(const LinkArguments& arguments);

[[nodiscard]] Status CutOver(const std::string& link);

}  // namespace parallax::cli
