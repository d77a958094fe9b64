#pragma once

#include <cstdint>
#include <string_view>

// What clients are told of the server. The version is the one that every Azure SQL service reports,
// so they go by the edition to know what they may send.
namespace parallax::sql::system {

inline constexpr std::string_view kServerName = "Parallax";
inline constexpr std::uint8_t kMajorVersion = 12;
inline constexpr std::uint16_t kBuildNumber = 2000;
inline constexpr std::string_view kProductVersion = "12.0.2000.8";
inline constexpr int kEngineEdition = 11;  // Synapse's serverless pool.

}  // namespace parallax::sql::system
