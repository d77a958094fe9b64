#include <algorithm>
#include <array>
#include <utility>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/unicode.h"
#include "document/parser.h"
#include "engine/kernels.h"
#include "plan/query_error.h"

namespace parallax::engine::kernels {
namespace {

using plan::QueryError;

constexpr Integer kUuidBytes = 16;
constexpr std::size_t kUuidCharacters = 36;

// T-SQL's names, and OpenSSL's.
constexpr auto kDigests = std::to_array<std::pair<Text, const char*>>({
    {"md5", "MD5"},
    {"sha", "SHA1"},
    {"sha1", "SHA1"},
    {"sha2_256", "SHA256"},
    {"sha2_512", "SHA512"},
});

Bytes AsBytes(Text text) { return {text.data(), text.size()}; }

}  // namespace

Result<OwnedBytes> ConcatBytes(Bytes a, Bytes b) {
  ASSIGN_OR_RETURN(std::string joined, Concat(a, b));
  return OwnedBytes{std::move(joined)};
}

Bytes SliceBytes(Bytes bytes, Integer position, Integer count) {
  if (position < 1) count = std::max<Integer>(count + position, 1) - 1;
  const Integer skipped = std::min(std::max<Integer>(position, 1) - 1, std::ssize(bytes));
  return AsBytes(bytes.substr(skipped, count));
}

OwnedBytes FitBytes(Bytes bytes, Integer length, bool pads, bool at_start) {
  const Integer kept = std::min(length, std::ssize(bytes));
  std::string fitted(bytes.substr(at_start ? bytes.size() - kept : 0, kept));
  if (pads) fitted.insert(at_start ? 0 : kept, length - kept, '\0');
  return {std::move(fitted)};
}

Bytes TrimZeros(Bytes bytes) { return AsBytes(bytes.substr(0, bytes.find_last_not_of('\0') + 1)); }

OwnedBytes TextToBytes(Text text, bool is_utf16) {
  if (!is_utf16) return {std::string(text)};
  OwnedBytes bytes;
  AppendUtf16(bytes, text);
  return bytes;
}

Result<std::string> BytesToText(Bytes bytes, bool is_utf16) {
  if (bytes.size() > limits::kComputedTextBytes) return TextTooLong();
  if (is_utf16) {
    const Integer even = (std::ssize(bytes) + 1) / 2 * 2;
    if (auto text = DecodeUtf16(FitBytes(bytes, even, true, false))) return *std::move(text);
  } else if (document::IsValidUtf8(bytes)) {
    return std::string(bytes);
  }
  return QueryError(8114,
                    "cannot convert {} to text: it is not {}; CONVERT's style 1 gives hexadecimal",
                    Abbreviate("0x" + EncodeHex(bytes)), is_utf16 ? "UTF-16" : "UTF-8");
}

Result<OwnedBytes> HexToBytes(Text text, bool has_prefix) {
  const Text digits = TrimEnd(text, " ");
  if (digits.empty()) return OwnedBytes();
  if (!has_prefix || EqualsIgnoreAsciiCase(digits.substr(0, 2), "0x")) {
    if (auto bytes = DecodeHex(digits.substr(has_prefix ? 2 : 0))) {
      return OwnedBytes{*std::move(bytes)};
    }
  }
  return QueryError(8114, "cannot convert '{}' to varbinary", Abbreviate(text));
}

Result<std::string> BytesToHex(Bytes bytes) {
  if (2 * bytes.size() > limits::kComputedTextBytes) return TextTooLong();
  return EncodeHex(bytes);
}

Integer BytesToInteger(Bytes bytes, Integer width) {
  const Integer spare = 64 - 8 * width;
  const std::uint64_t bits = LoadBigEndian<std::uint64_t>(FitBytes(bytes, 8, true, true)) << spare;
  return width == 1 ? static_cast<Integer>(bits >> spare) : static_cast<Integer>(bits) >> spare;
}

Result<Ticks> BytesToTime(Bytes bytes, plan::TypeKind kind) {
  const Integer bits = BytesToInteger(bytes, 8);
  Integer day = 0;
  Ticks time = 0;
  if (kind == plan::TypeKind::kDate) {
    day = LoadLittleEndian<std::uint32_t>(FitBytes(bytes, 4, true, false));
  } else if (kind == plan::TypeKind::kMinuteTime) {
    day = plan::kYear1900 / plan::kTicksPerDay + (bits >> 16 & 0xFFFF);
    time = (bits & 0xFFFF) * plan::kTicksPerMinute;
  } else {
    day = plan::kYear1900 / plan::kTicksPerDay + (bits >> 32);
    time = (bits & 0xFFFF'FFFF) * plan::kTicksPerSecond / 300;
  }
  if (day < 0 || day >= plan::kEndOfTime / plan::kTicksPerDay || time >= plan::kTicksPerDay) {
    return QueryError(210, "cannot convert {} to a date or time",
                      Abbreviate("0x" + EncodeHex(bytes)));
  }
  return FitTime(day * plan::kTicksPerDay + time, kind, 0);
}

Result<std::optional<OwnedBytes>> Hash(Text algorithm, Bytes bytes) {
  const std::string name = AsciiLower(TrimSpaces(algorithm));
  if (name == "md2" || name == "md4") {
    return Fail(ErrorCode::kUnsupported, "the hash {} is not supported", algorithm);
  }
  const auto* found = std::ranges::find(kDigests, name, &std::pair<Text, const char*>::first);
  if (found == kDigests.end()) return std::nullopt;
  return OwnedBytes{Digest(found->second, bytes)};
}

// Whatever follows the 36 characters is ignored.
Result<std::string> TextToUuid(Text text) {
  const bool has_braces = text.starts_with('{') && text.find('}') == kUuidCharacters + 1;
  const Text written = text.substr(has_braces ? 1 : 0, kUuidCharacters);
  std::string digits(written);
  std::erase(digits, '-');
  if (digits.size() == 2 * kUuidBytes) {
    std::string uuid = plan::UuidFromBytes(plan::UuidToBytes(written));
    if (EqualsIgnoreAsciiCase(uuid, written)) return uuid;
  }
  return QueryError(8169, "cannot convert '{}' to uniqueidentifier", Abbreviate(text));
}

std::string BytesToUuid(Bytes bytes) {
  return plan::UuidFromBytes(FitBytes(bytes, kUuidBytes, true, false));
}

std::string UuidKey(Text uuid) {
  const std::string bytes = plan::UuidToBytes(uuid);
  return EncodeHex(bytes.substr(10) + bytes.substr(8, 2) + bytes.substr(6, 2) + bytes.substr(4, 2) +
                   bytes.substr(0, 4));
}

}  // namespace parallax::engine::kernels
