#pragma once

#include <optional>
#include <string>

#include "base/result.h"

namespace parallax::cli {

struct ExportArguments {
  std::string source;      // DB/CONTAINER
  std::string file = "-";  // For standard output.
  std::optional<std::string> format;
  bool overwrite = false;
};
[[nodiscard]] Status Export(const ExportArguments& arguments);

}  // namespace parallax::cli
