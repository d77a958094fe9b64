#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/encoding.h"
#include "base/unicode.h"
#include "plan/query_error.h"

// The fields that TDS messages are made of. Names in capitals are those of [MS-TDS].
namespace parallax::api::tds {

inline constexpr int kProtocolError = 4002;

[[nodiscard]] inline std::unexpected<Error> Malformed(std::string_view what) {
  return plan::QueryError(kProtocolError, "the incoming TDS stream is incorrect: {}", what);
}

[[nodiscard]] inline std::unexpected<Error> Unsupported(std::string_view what) {
  constexpr int kNotSupported = 40515;
  return std::unexpected(
      Error{ErrorCode::kUnsupported, std::string(what) + " is not supported", kNotSupported});
}

// Takes fields from the front of a message. After a fault, such as reading past the end, every
// field is zero or empty, so it is enough to check once, before any of them is relied on.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  [[nodiscard]] Status Check() const {
    if (fault_.empty()) return {};
    return Malformed(fault_);
  }

  std::string_view Bytes(std::size_t count) {
    if (count > rest_.size()) return Fault("the message ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T Number() {
    const std::string_view bytes = Bytes(sizeof(T));
    return bytes.empty() ? T{} : LoadLittleEndian<T>(bytes);
  }

  std::uint8_t Byte() { return Number<std::uint8_t>(); }

  // UTF-16, given as UTF-8.
  std::string Text(std::size_t units) {
    std::optional<std::string> text = DecodeUtf16(Bytes(2 * units));
    return text ? *std::move(text) : std::string(Fault("text has half of a surrogate pair"));
  }

 private:
  std::string_view Fault(std::string_view fault) {
    if (fault_.empty()) fault_ = fault;
    return rest_ = {};
  }

  std::string_view rest_;
  std::string_view fault_;
};

template <typename T>
void Put(std::string& out, std::type_identity_t<T> number) {
  AppendLittleEndian(out, number);
}

// Overwrites the number at `at`.
template <typename T>
void Patch(std::string& out, std::size_t at, std::type_identity_t<T> number) {
  std::memcpy(out.data() + at, &number, sizeof number);
}

// A count of UTF-16 code units, and the text, cut after a whole character if it has too many.
template <typename Count>
void PutText(std::string& out, std::string_view utf8, std::size_t most_units) {
  const std::size_t count_at = out.size();
  Put<Count>(out, 0);
  const std::size_t start = out.size();
  AppendUtf16(out, utf8);
  if (out.size() - start > 2 * most_units) {
    out.resize(start + 2 * most_units);
    if ((out.back() & 0xFC) == 0xD8) out.resize(out.size() - 2);
  }
  Patch<Count>(out, count_at, (out.size() - start) / 2);
}

// B_VARCHAR. Clients have room for no longer a name than SQL Server allows.
inline void PutName(std::string& out, std::string_view name) {
  PutText<std::uint8_t>(out, name, 128);
}

}  // namespace parallax::api::tds
