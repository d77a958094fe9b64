#pragma once

#include <cstdint>
#include <string_view>

#include "document/json_writer.h"
#include "document/value.h"

// The names of types in the full-fidelity representation, as Synapse spells them.
namespace parallax::lake {

// Its field is an integer, and holds 0 for each null: that is what Spark sees in Synapse.
inline constexpr std::string_view kNullSuffix = "NULL";
inline constexpr std::string_view kNumberSuffix = "num";

// BSON's own types. JSON has one type of number, which these divide by value if a query asks.
inline constexpr std::string_view kInt32Suffix = "int32";
inline constexpr std::string_view kInt64Suffix = "int64";
inline constexpr std::string_view kFloat64Suffix = "float64";

// Empty for a missing value.
std::string_view SuffixOf(document::Type type);

// How the values of a table are written as JSON.
struct Style {
  enum class Form : std::uint8_t {
    kExact,    // As the shredder takes them.
    kPlain,    // The same, but BSON's tagged values are as their fields hold them.
    kWrapped,  // As kPlain, with each in its wrapper: [1] is {"array":[{"num":1}]}.
  };

  std::string_view SuffixOf(const document::Value& value) const;

  void Write(const document::Value& value, document::JsonWriter& json) const;
  // The same without the outermost wrapper: [{"num":1}].
  void WriteContents(const document::Value& value, document::JsonWriter& json) const;

  bool holds_bson = false;  // As in Field.
  Form form = Form::kExact;
};

}  // namespace parallax::lake
