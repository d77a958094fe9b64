#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"

// JSON as SQL reads it: in place, and only as far as needed. Unlike a document, it may repeat a
// key, and have numbers of any size. Views point into the text that was given.
namespace parallax::plan {

// Such as `strict $.a[0]."odd key"`.
struct JsonPath {
  using Step = std::variant<std::string, std::size_t>;  // A key, or an index from 0.

  // Only a path for a change may start with `append`.
  [[nodiscard]] static Result<JsonPath> Parse(std::string_view text, bool may_append = false);
  std::string ToString() const;

  bool appends = false;
  bool is_strict = false;
  std::vector<Step> steps;
};

// Numbered as OPENJSON's `type` column is.
enum class JsonKind : std::uint8_t { kNull, kString, kNumber, kBoolean, kArray, kObject };

// A value that is known to be well formed.
struct JsonItem {
  JsonKind kind = JsonKind::kNull;
  std::string_view json;

  bool is_scalar() const { return kind < JsonKind::kArray; }
  // A string without its quotes and escapes, and anything else as it was written.
  std::string Text() const;
};

struct JsonMember {
  JsonItem key;  // In an array, an empty view at the start of the value.
  JsonItem value;
};

// Fails unless all of `json` is one value.
[[nodiscard]] Result<JsonItem> ParseJson(std::string_view json);

// Empty if nothing is there, even for a strict path. Of repeated keys, the first counts. Fails
// unless `json` starts as an object or an array, and is well formed as far as the search went.
[[nodiscard]] Result<std::optional<JsonItem>> FindJson(std::string_view json,
                                                       std::span<const JsonPath::Step> steps);

// The error for a strict path that finds nothing.
std::unexpected<Error> JsonPathNotFound(const JsonPath& path);

// In order. A scalar has none.
std::vector<JsonMember> ListJson(const JsonItem& container);

// What goes between a JSON string's quotes. As in SQL Server, '/' is escaped too.
std::string EscapeJson(std::string_view text);

}  // namespace parallax::plan
