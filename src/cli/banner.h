#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/server_registry.h"

namespace parallax::cli {

// How a client on this machine reaches a server that listens on `host`.
std::string Authority(const std::string& host, std::uint16_t port);

// What a server that has started tells its user, on standard output.
struct Banner {
  void Print() const;

  const LocalServer& server;
  std::string authority;
  bool allows_plain_text = false;
  std::string studio_link;
  std::string key;
  std::string read_only_key;
  std::optional<std::uint16_t> sql_port;
  std::optional<std::uint16_t> mongo_port;
};

}  // namespace parallax::cli
