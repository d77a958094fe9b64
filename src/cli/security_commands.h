#pragma once

#include <string>

#include "base/result.h"

namespace parallax::cli {

struct KeysArguments {
  std::string regenerated;  // Empty to change none.
  std::string format = "table";
};
[[nodiscard]] Status Keys(const KeysArguments& arguments);

struct AuditArguments {
  int last = 100;
  std::string format = "table";
};
[[nodiscard]] Status ShowAudit(const AuditArguments& arguments);

}  // namespace parallax::cli
