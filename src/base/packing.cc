#include "base/packing.h"

#include <iterator>

namespace parallax {

// The sign goes in the lowest bit. Then each byte has seven bits, and its top one says "more".
Packer& Packer::Number(std::int64_t number) {
  std::uint64_t bits = static_cast<std::uint64_t>(number) << 1;
  if (number < 0) bits = ~bits;
  for (; bits >= 0x80; bits >>= 7) out_ += static_cast<char>(bits | 0x80);
  out_ += static_cast<char>(bits);
  return *this;
}

Packer& Packer::Bytes(std::string_view bytes) {
  Number(std::ssize(bytes)).out_ += bytes;
  return *this;
}

std::int64_t Unpacker::Number() {
  std::uint64_t bits = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    bits |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return static_cast<std::int64_t>(bits % 2 == 0 ? bits >> 1 : ~(bits >> 1));
}

std::string_view Unpacker::Bytes() {
  const auto size = static_cast<std::size_t>(Number());
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(bytes.size());
  return bytes;
}

}  // namespace parallax
