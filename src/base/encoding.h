#pragma once

#include <bit>
#include <concepts>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace parallax {

static_assert(std::endian::native == std::endian::little);

template <typename Number>
void AppendLittleEndian(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

// Big-endian bytes sort as the numbers do.
template <std::unsigned_integral Number>
void AppendBigEndian(std::string& out, Number number) {
  AppendLittleEndian(out, std::byteswap(number));
}

// Requires bytes.size() >= sizeof(Number).
template <typename Number>
Number LoadLittleEndian(std::string_view bytes) {
  Number number;
  std::memcpy(&number, &bytes.front(), sizeof number);
  return number;
}

template <std::unsigned_integral Number>
Number LoadBigEndian(std::string_view bytes) {
  return std::byteswap(LoadLittleEndian<Number>(bytes));
}

// The standard alphabet, padded. Decoders give nothing for malformed text.
std::string EncodeBase64(std::string_view bytes);
std::optional<std::string> DecodeBase64(std::string_view text);

std::string EncodeHex(std::string_view bytes);  // Upper case.
std::optional<std::string> DecodeHex(std::string_view text);

// Escapes every byte but those that RFC 3986 calls unreserved.
std::string EncodePercent(std::string_view text);
std::optional<std::string> DecodePercent(std::string_view text);

// Sixteen bytes in the 8-4-4-4-12 form, in lower case.
void AppendUuid(std::string& out, std::string_view bytes);

}  // namespace parallax
