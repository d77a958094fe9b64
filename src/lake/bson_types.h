#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "document/json_writer.h"
#include "document/value.h"

// How the table of a collection holds BSON's types. The lake sees each document as
// document::AsExactJson writes it, and so does the residual.
namespace parallax::lake {

inline constexpr std::string_view kDateSuffix = "date";
inline constexpr std::string_view kDecimalSuffix = "decimal128";

// An int, a long, a double or a decimal.
bool IsBsonNumber(std::string_view suffix);

// A type that is written as an object with a tag, such as {"$oid": "..."}.
struct TaggedType {
  std::string_view tag;
  std::string_view suffix;
  document::Type field_type;
};

std::span<const TaggedType> TaggedTypes();

// Such a value, as its field holds it. Points into the value that it was read from.
struct TaggedValue {
  enum class Fit : std::uint8_t {
    kExact,
    kInPart,    // The field has only the gist, such as a binary without its subtype.
    kNotAtAll,  // A double that is not finite, or a date past the year 9999. `text` has it.
  };

  const TaggedType* type = nullptr;  // Null if the value has no tag.
  Fit fit = Fit::kExact;
  std::int64_t integer = 0;
  std::string_view text;
};

TaggedValue ReadTagged(const document::Value& value);

// Null for a suffix whose values have no tag.
const TaggedType* TaggedTypeOf(std::string_view suffix);

// The inverse of ReadTagged. Requires a value that fits exactly.
void WriteTagged(const TaggedValue& value, document::JsonWriter& json);

}  // namespace parallax::lake
