#include "base/murmur.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace parallax {
namespace {

// Consumes one little-endian word, padded with zeros if the bytes run out.
template <typename Word>
Word TakeWord(std::string_view& bytes) {
  Word word = 0;
  const std::size_t size = std::min(bytes.size(), sizeof word);
  if (size > 0) std::memcpy(&word, &bytes.front(), size);
  bytes.remove_prefix(size);
  return word;
}

std::uint64_t Avalanche(std::uint64_t hash) {
  hash = (hash ^ hash >> 33) * 0xff51afd7ed558ccd;
  hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
  return hash ^ hash >> 33;
}

}  // namespace

std::uint32_t Murmur32(std::string_view bytes) {
  const auto length = static_cast<std::uint32_t>(bytes.size());
  std::uint32_t hash = 0;
  while (!bytes.empty()) {
    const bool is_whole_block = bytes.size() >= 4;
    hash ^= std::rotl(TakeWord<std::uint32_t>(bytes) * 0xcc9e2d51, 15) * 0x1b873593;
    if (is_whole_block) hash = std::rotl(hash, 13) * 5 + 0xe6546b64;
  }
  hash ^= length;
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

std::pair<std::uint64_t, std::uint64_t> Murmur128(std::string_view bytes) {
  constexpr std::uint64_t kFirst = 0x87c37b91114253d5;
  constexpr std::uint64_t kSecond = 0x4cf5ad432745937f;
  const std::uint64_t length = bytes.size();
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  while (!bytes.empty()) {
    const bool is_whole_block = bytes.size() >= 16;
    low ^= std::rotl(TakeWord<std::uint64_t>(bytes) * kFirst, 31) * kSecond;
    if (is_whole_block) low = (std::rotl(low, 27) + high) * 5 + 0x52dce729;
    high ^= std::rotl(TakeWord<std::uint64_t>(bytes) * kSecond, 33) * kFirst;
    if (is_whole_block) high = (std::rotl(high, 31) + low) * 5 + 0x38495ab5;
  }
  low ^= length;
  high ^= length;
  low += high;
  high = Avalanche(high + low);
  low = Avalanche(low) + high;
  return {low, high + low};
}

}  // namespace parallax
