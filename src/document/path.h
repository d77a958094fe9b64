#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Paths as Cosmos writes them in a container's settings: /address/city, /"odd/name", /tags/[]/?.
namespace parallax::document {

struct PathStep {
  std::string name;
  bool is_wildcard = false;  // The name is *, ? or [], and was not quoted.

  bool operator==(const PathStep&) const = default;
};

// Nothing if the path is malformed or has no step.
std::optional<std::vector<PathStep>> ParsePath(std::string_view path);

// The same, for a path that may hold no wildcard.
std::optional<std::vector<std::string>> ParsePropertyPath(std::string_view path);

}  // namespace parallax::document
