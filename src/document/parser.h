#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "document/value.h"

namespace parallax::document {

// Turns JSON text into values. Reuse one: it keeps its buffers. Not thread-safe.
class Parser {
 public:
  Parser();
  Parser(Parser&&) noexcept;
  Parser& operator=(Parser&&) noexcept;
  ~Parser();

  // Never gives null. The value is valid until the next call, and does not refer to `json`.
  // Refuses anything but one JSON value in UTF-8, and also what could not be kept faithfully: a
  // repeated property name, a number beyond the range of a double, nesting past kDocumentDepth.
  [[nodiscard]] Result<const Value*> Parse(std::string_view json);

  // As Parse, and refuses any value but an object.
  [[nodiscard]] Result<const Value*> ParseObject(std::string_view json);

  // A body from the store, in either format. BSON is read as AsJson writes it (extended_json.h).
  [[nodiscard]] Result<const Value*> ParseBody(std::string_view body);

 private:
  struct Buffers;
  std::unique_ptr<Buffers> buffers_;
};

// Tells the two formats of a stored body apart: BSON ends with a zero byte, and JSON has none.
constexpr bool IsBson(std::string_view body) { return body.ends_with('\0'); }

bool IsValidUtf8(std::string_view text);

}  // namespace parallax::document
