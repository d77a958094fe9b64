#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

// The two messages that open a connection.
namespace parallax::api::tds {

enum class Encryption : std::uint8_t { kLoginOnly, kOn, kNone, kRequired };

struct PreLogin {
  Encryption encryption = Encryption::kNone;
  bool has_mars = false;
};

[[nodiscard]] Result<PreLogin> ParsePreLogin(std::string_view body);
std::string PreLoginReply(const PreLogin& agreed);

// SQL Server's major and minor version, and its build number.
std::string ServerVersion();

struct Login {
  std::uint32_t protocol_version = 0;  // The one that will be spoken.
  std::size_t packet_bytes = 0;        // As asked for. 0 leaves it to the server.
  std::string host;
  std::string user;
  std::string password;
  std::string program;
  std::string library;
  std::string database;
  bool reads_utf8 = false;
};

// Refuses, by name, old versions of TDS and every way to log in but with a password.
[[nodiscard]] Result<Login> ParseLogin(std::string_view body);

inline constexpr std::uint8_t kUtf8Feature = 0x0A;
inline constexpr std::uint8_t kEndOfOptions = 0xFF;

}  // namespace parallax::api::tds
