#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>

#include "api/common/account_key.h"
#include "base/result.h"

// The server's side of SCRAM-SHA-256 (RFC 5802 and RFC 7677), with any key as the password.
namespace parallax::api::mongo {

inline constexpr std::string_view kMechanism = "SCRAM-SHA-256";
inline constexpr std::string_view kUser = "parallax";

// What one login must remember between its two steps.
struct Challenge {
  std::string message;  // For the client.
  std::string header;
  std::string client_first;
  std::string nonce;
  bool knows_user = false;
};

struct Admission {
  const Key* key = nullptr;
  std::string message;  // For the client, to prove that the server has the key too.
};

// Every failure is the same error, so it tells nothing of the cause. Thread-safe.
class Scram {
 public:
  explicit Scram(const AccountKey& key);

  [[nodiscard]] Result<Challenge> Begin(std::string_view client_first) const;
  [[nodiscard]] Result<Admission> Finish(const Challenge& challenge,
                                         std::string_view client_final) const;

 private:
  struct Verifier {
    const Key* key = nullptr;
    std::string stored_key;
    std::string server_key;
  };

  Verifier VerifierOf(const Key& key) const;

  const AccountKey& key_;
  const std::string salt_;  // One for all keys, since it is sent before any is known.
  mutable std::mutex mutex_;
  mutable std::array<Verifier, AccountKey::kNames.size()> verifiers_;  // Guarded by mutex_.
};

}  // namespace parallax::api::mongo
