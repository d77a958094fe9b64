#include "document/path.h"

namespace parallax::document {

std::optional<std::vector<PathStep>> ParsePath(std::string_view path) {
  std::vector<PathStep> steps;
  while (!path.empty() || steps.empty()) {
    if (!path.starts_with('/')) return std::nullopt;
    path.remove_prefix(1);
    const std::string_view name = path.substr(0, path.find('/'));
    if (name.empty()) return std::nullopt;
    if (name.starts_with('"') || name.starts_with('\'')) {
      const std::size_t closing_quote = path.find(path.front(), 1);
      if (closing_quote == std::string_view::npos) return std::nullopt;
      steps.emplace_back(std::string(path.substr(1, closing_quote - 1)));
      path.remove_prefix(closing_quote + 1);
    } else {
      steps.emplace_back(std::string(name), name == "*" || name == "?" || name == "[]");
      path.remove_prefix(name.size());
    }
  }
  return steps;
}

std::optional<std::vector<std::string>> ParsePropertyPath(std::string_view path) {
  auto steps = ParsePath(path);
  if (!steps) return std::nullopt;
  std::vector<std::string> properties;
  for (PathStep& step : *steps) {
    if (step.is_wildcard) return std::nullopt;
    properties.push_back(std::move(step.name));
  }
  return properties;
}

}  // namespace parallax::document
