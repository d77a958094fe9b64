#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

// Austin Appleby's MurmurHash3 with seed 0, which Cosmos clients use to place partition keys.
namespace parallax {

std::uint32_t Murmur32(std::string_view bytes);

// The x64 variant, as its low and high halves.
std::pair<std::uint64_t, std::uint64_t> Murmur128(std::string_view bytes);

}  // namespace parallax
