#include "lang/mongo/path.h"

#include "base/text.h"
#include "lang/mongo/limits.h"
#include "lang/mongo/path_walk.h"

namespace parallax::lang::mongo {
namespace {

void CollectDistinct(Value value, Steps steps, std::vector<Value>& out) {
  if (value.is_array() && (steps.empty() || !PositionOf(steps.front()))) {
    for (const auto& [name, element] : value) {
      if (steps.empty()) out.push_back(element);
      if (!steps.empty() && element.is_object()) CollectDistinct(element, steps, out);
    }
  } else if (value.exists() && !steps.empty()) {
    CollectDistinct(value[steps.front()], steps.subspan(1), out);
  } else if (value.exists()) {
    out.push_back(value);
  }
}

}  // namespace

std::optional<std::size_t> PositionOf(std::string_view step) {
  if (step.size() > 1 && step.front() == '0') return std::nullopt;
  return ParseNumber<std::size_t>(step);
}

Result<Path> ParseFieldPath(std::string_view dotted) {
  if (dotted.empty()) return Refuse(Code{40352}, "A field path cannot be empty");
  if (dotted.ends_with('.')) {
    return Refuse(Code{40353}, "The field path '{}' must not end with a '.'", Abbreviate(dotted));
  }
  if (dotted.contains('\0')) return Refuse(Code{16411}, "A field path cannot hold a null byte");
  Path path = Split(dotted, '.');
  if (path.size() > kMostLevels) {
    return Refuse(Code::kOverflow, "A field path has more than {} steps", kMostLevels);
  }
  for (const std::string_view step : path) {
    if (step.empty()) {
      return Refuse(Code{15998}, "The field path '{}' has an empty step", Abbreviate(dotted));
    }
    if (step.starts_with('$') && !IsDbRefField(step)) {
      return Refuse(Code{16410}, "No step of the field path '{}' may start with '$'",
                    Abbreviate(dotted));
    }
  }
  return path;
}

Value FindThroughObjects(Value document, const Path& path) {
  for (const std::string_view step : path) {
    if (!document.is_object()) return {};
    document = document[step];
  }
  return document;
}

void FindTested(Value document, const Path& path, std::vector<Value>& out) {
  const auto collect = [&](Value value) {
    out.push_back(value);
    return false;
  };
  PathWalk(collect, true).Any(document, path);
}

void FindDistinct(Value document, const Path& path, std::vector<Value>& out) {
  CollectDistinct(document, path, out);
}

}  // namespace parallax::lang::mongo
