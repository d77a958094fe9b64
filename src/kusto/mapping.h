#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "document/parser.h"
#include "plan/json_path.h"

namespace parallax::kusto {

enum class Transform : std::uint8_t {
  kNone,
  kUnixSeconds,
  kUnixMilliseconds,
  kUnixMicroseconds,
  kUnixNanoseconds,
  kDropMappedFields,
  kBagArrayToDictionary,
  kSourceLocation,
  kSourceLineNumber,
};

// Where in a record each column's value is.
struct Mapping {
  struct Rule {
    std::string column;
    std::string type;  // For a column that the table lacks. May be empty.
    // At most one of these three is set.
    std::string path;
    std::optional<std::size_t> ordinal;
    std::optional<std::string> constant;
    std::vector<plan::JsonPath::Step> steps;  // Of the path.
    Transform transform = Transform::kNone;
  };

  // Takes a JSON array of rules, in any of Kusto's spellings.
  [[nodiscard]] static Result<Mapping> Parse(std::string_view text, bool is_json);
  std::string ToJson() const;
  std::string_view kind() const { return is_json ? "Json" : "Csv"; }

  std::string name;
  bool is_json = true;
  std::vector<Rule> rules;
  Timestamp modified;
};

// As Kusto reads mappings and policies: with either quote, bare keys, comments and final commas.
[[nodiscard]] Result<const document::Value*> ParseLooseJson(document::Parser& parser,
                                                            std::string_view text);

}  // namespace parallax::kusto
