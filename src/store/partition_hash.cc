#include "store/partition_hash.h"

#include <bit>
#include <cstdint>

#include "base/encoding.h"
#include "base/murmur.h"
#include "base/text.h"

namespace parallax::store {
namespace {

using document::Type;
using document::Value;

constexpr char kNumberTag = 0x05;
constexpr char kStringTag = 0x08;
constexpr std::size_t kVersion1StringLength = 100;

char TagOf(const Value& value) {
  if (value.is(Type::kString)) return kStringTag;
  if (value.is_number()) return kNumberTag;
  if (value.is(Type::kBoolean)) return value.boolean() ? 0x03 : 0x02;
  return value.is(Type::kNull) ? 0x01 : 0x00;
}

void AppendTagged(std::string& out, const Value& value, std::string_view text, char text_end) {
  out += TagOf(value);
  if (value.is_number()) AppendLittleEndian(out, value.number());
  if (value.is(Type::kString)) out.append(text).push_back(text_end);
}

// Version 1 looks only at the first UTF-16 code units of a string.
std::string_view Version1Text(const Value& value) {
  const std::string_view text = value.string();
  std::size_t units = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (IsUtf8Continuation(text[at])) continue;
    units += static_cast<unsigned char>(text[at]) >= 0xF0 ? 2 : 1;
    if (units > kVersion1StringLength) return text.substr(0, at);
  }
  return text;
}

// Eight bits, then groups of seven whose low bit says that more follow. Sorts as the numbers do.
void AppendOrderedNumber(std::string& out, double number) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  auto bits = std::bit_cast<std::uint64_t>(number);
  bits = bits < kSign ? bits ^ kSign : ~bits + 1;
  out += kNumberTag;
  out += static_cast<char>(bits >> 56);
  bits <<= 8;
  do {
    const std::uint64_t group = bits >> 56 & 0xFE;
    bits <<= 7;
    out += static_cast<char>(bits != 0 ? group | 1 : group);
  } while (bits != 0);
}

void AppendOrderedText(std::string& out, std::string_view text) {
  out += kStringTag;
  for (const char byte : text.substr(0, kVersion1StringLength + 1)) {
    out += static_cast<char>(byte + 1);
  }
  if (text.size() <= kVersion1StringLength) out += '\0';
}

}  // namespace

std::string HashVersion1(std::span<const Value* const> values) {
  std::string hashed;
  for (const Value* value : values) AppendTagged(hashed, *value, Version1Text(*value), '\0');
  std::string key = Version1Prefix(Murmur32(hashed));
  for (const Value* value : values) {
    if (value->is_number()) {
      AppendOrderedNumber(key, value->number());
    } else if (value->is(Type::kString)) {
      AppendOrderedText(key, Version1Text(*value));
    } else {
      key += TagOf(*value);
    }
  }
  return key;
}

std::string HashVersion2(std::span<const Value* const> values) {
  std::string hashed;
  for (const Value* value : values) AppendKeyValue(hashed, *value);
  const auto [low, high] = Murmur128(hashed);
  std::string key;
  AppendBigEndian(key, high << 2 >> 2);
  AppendBigEndian(key, low);
  return key;
}

std::string Version1Prefix(std::uint32_t hash) {
  std::string prefix;
  AppendOrderedNumber(prefix, hash);
  return prefix;
}

void AppendKeyValue(std::string& out, const Value& value) {
  AppendTagged(out, value, value.string(), '\xFF');  // No UTF-8 text holds that byte.
}

}  // namespace parallax::store
