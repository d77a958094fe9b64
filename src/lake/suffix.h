#pragma once

#include <string_view>

#include "document/json_writer.h"
#include "document/value.h"

// The names of types in the full-fidelity representation, as Synapse spells them.
namespace parallax::lake {

// Its field is an integer, and holds 0 for each null: that is what Spark sees in Synapse.
inline constexpr std::string_view kNullSuffix = "NULL";
inline constexpr std::string_view kNumberSuffix = "num";

// JSON has one type of number. Queries may still ask for these, which divide it by value.
inline constexpr std::string_view kInt32Suffix = "int32";
inline constexpr std::string_view kInt64Suffix = "int64";
inline constexpr std::string_view kFloat64Suffix = "float64";

// Empty for a missing value.
std::string_view SuffixOf(document::Type type);

// Writes [1] as {"array":[{"num":1}]}.
void WriteWrapped(const document::Value& value, document::JsonWriter& json);
// The same without the outermost wrapper: [{"num":1}].
void WriteWithWrappedContents(const document::Value& value, document::JsonWriter& json);

}  // namespace parallax::lake
