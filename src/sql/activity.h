#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "audit/event.h"
#include "base/clock.h"

namespace parallax::sql {

// The number of the error that ends a session after KILL.
inline constexpr int kSessionKilled = 596;

enum class Role : std::uint8_t {
  kAnalyst,  // A login, which reads what it was granted.
  kReader,   // The read-only key, which reads everything and changes nothing.
  kOwner,    // The account key.
};

// The key or the login that a client has shown.
struct Credential {
  std::string title;        // For the audit log.
  std::stop_token revoked;  // Kills the session.
};

// What a client says of itself, and how it came.
struct Client {
  audit::Actor Actor() const { return {credential.title, address, protocol}; }

  std::string program;
  std::string host;
  std::string library;
  std::string address;
  std::string protocol = "HTTP";  // Or "TSQL" or "Kusto".
  bool is_encrypted = false;
  // KILL calls it, from another thread, to close the connection. It must not block. It is not
  // called once the session has been destroyed.
  std::function<void()> disconnect;
  std::string request_id;  // A Kusto client's own name for its request.
  Credential credential;
};

// One session at one moment.
struct Activity {
  struct Request {
    std::string text;  // With no secret in it.
    Timestamp started;
    std::int64_t rows = 0;  // Sent so far.
  };

  int session_id = 0;  // @@SPID: from 51 to 32767.
  std::string login;
  std::string database;
  Client client;  // Without `disconnect`.
  Timestamp opened;
  int open_transactions = 0;
  std::optional<Request> request;  // Nothing while it is idle.
};

}  // namespace parallax::sql
