#include "base/encoding.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

#include "base/text.h"

namespace parallax {
namespace {

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::string_view kHexDigits = "0123456789ABCDEF";

constexpr auto kBase64Values = [] {
  std::array<int, 256> values{};
  values.fill(-1);
  for (int value = 0; const unsigned char digit : kBase64Digits) values[digit] = value++;
  return values;
}();

// The byte spelt by the first two characters of `text`.
std::optional<char> HexByte(std::string_view text) {
  if (text.size() < 2) return std::nullopt;
  std::uint8_t byte = 0;
  if (std::from_chars(text.begin(), text.begin() + 2, byte, 16).ptr != text.begin() + 2) {
    return std::nullopt;
  }
  return static_cast<char>(byte);
}

}  // namespace

std::string EncodeBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  std::size_t size = 0;
  unsigned buffer = 0;
  int bits = 0;
  for (const unsigned char byte : bytes) {
    buffer = buffer << 8 | byte;
    for (bits += 8; bits >= 6; bits -= 6) text[size++] = kBase64Digits[buffer >> (bits - 6) & 63];
  }
  if (bits > 0) text[size] = kBase64Digits[buffer << (6 - bits) & 63];
  return text;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);
  std::string bytes;
  bytes.reserve(text.size() * 3 / 4);
  unsigned buffer = 0;
  int bits = 0;
  for (const unsigned char digit : text) {
    if (kBase64Values[digit] < 0) return std::nullopt;
    buffer = buffer << 6 | kBase64Values[digit];
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(buffer >> bits);
    }
  }
  return bytes;
}

std::string EncodeHex(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    text += kHexDigits[byte >> 4];
    text += kHexDigits[byte & 15];
  }
  return text;
}

std::optional<std::string> DecodeHex(std::string_view text) {
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(2)) {
    const auto byte = HexByte(text);
    if (!byte) return std::nullopt;
    bytes += *byte;
  }
  return bytes;
}

std::string EncodePercent(std::string_view text) {
  std::string encoded;
  for (const char& c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("-._~").contains(c)) {
      encoded += c;
    } else {
      encoded += '%' + EncodeHex({&c, 1});
    }
  }
  return encoded;
}

std::optional<std::string> DecodePercent(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    const auto byte = HexByte(text.substr(at + 1));
    if (!byte) return std::nullopt;
    decoded.append(text.substr(0, at)).push_back(*byte);
    text.remove_prefix(at + 3);
  }
  decoded += text;
  return decoded;
}

void AppendUuid(std::string& out, std::string_view bytes) {
  constexpr std::array kPlaces = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<char, 36> text{};
  text.fill('-');
  for (std::size_t i = 0; i < kPlaces.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    text[kPlaces[i]] = kDigits[byte >> 4];
    text[kPlaces[i] + 1] = kDigits[byte & 15];
  }
  out.append(text.data(), text.size());
}

}  // namespace parallax
