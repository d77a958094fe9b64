#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

// The commands for one container's analytical store. `target` is DB/CONTAINER.
namespace parallax::cli {

struct LakeArguments {
  std::string target;
  std::string ttl;  // "forever", "off" or seconds.
  bool discard_archive = false;
  std::vector<std::string> keys;
  std::optional<std::string> where;
  bool is_confirmed = false;
  std::string format = "table";
  std::string representation;
  std::string path;
  std::string type;
};

[[nodiscard]] Status ShowTable(const LakeArguments& arguments);
[[nodiscard]] Status FlushTable(const LakeArguments& arguments);
// These two return once the table is built, or repartitioned.
[[nodiscard]] Status SetAnalyticalTtl(const LakeArguments& arguments);
[[nodiscard]] Status SetPartitioning(const LakeArguments& arguments);
[[nodiscard]] Status Purge(const LakeArguments& arguments);

// These are in schema_commands.cc.
[[nodiscard]] Status ShowSchema(const LakeArguments& arguments);
[[nodiscard]] Status SetRepresentation(const LakeArguments& arguments);
[[nodiscard]] Status SetPlainType(const LakeArguments& arguments);

}  // namespace parallax::cli
