#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "base/murmur.h"

// The bytes of a run. An index is rebuilt when kFormatVersion changes, so it needs no migration.
//
//   run       block..., summary, the summary's offset (8)
//   block     group..., each group's offset (2), their count (2), checksum (8)
//   group     up to kGroupEntries entries, of which the first shares nothing
//   entry     bytes shared with the last term, the rest of the term as text, created (less the last
//             one's, if the whole term is shared), version - created, rank (4)
//   summary   after, through, documents, entries, kills as text (a portable Roaring bitmap), common
//             paths as text (8 each), then offset, term as text and created for each block,
//             checksum (8)
//
// A number with no width is a varint, and text has its length first. The rest is little-endian.
namespace parallax::index::format {

inline constexpr int kFormatVersion = 1;
inline constexpr std::size_t kBlockBytes = 4096;
inline constexpr std::size_t kGroupEntries = 32;
inline constexpr std::size_t kMostVarintBytes = 10;

using GroupOffset = std::uint16_t;
using Checksum = std::uint64_t;

inline Checksum ChecksumOf(std::string_view bytes) { return Murmur128(bytes).first; }

// Gives the end of what it wrote.
inline char* PutVarint(char* out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

inline void AppendVarint(std::string& out, std::uint64_t number) {
  char bytes[kMostVarintBytes];  // NOLINT(modernize-avoid-c-arrays)
  out.append(bytes, PutVarint(bytes, number));
}

inline void AppendText(std::string& out, std::string_view text) {
  AppendVarint(out, text.size());
  out += text;
}

// Past the end, it gives zeros and empty text.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool is_at_end() const { return rest_.empty(); }

  std::uint64_t Varint() {
    std::uint64_t number = 0;
    for (int shift = 0; !rest_.empty() && shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  }

  std::string_view Text() { return Bytes(Varint()); }

  template <typename Number>
  Number Fixed() {
    const std::string_view bytes = Bytes(sizeof(Number));
    return bytes.size() == sizeof(Number) ? LoadLittleEndian<Number>(bytes) : 0;
  }

 private:
  std::string_view Bytes(std::size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  std::string_view rest_;
};

}  // namespace parallax::index::format
