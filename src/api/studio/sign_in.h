#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "api/common/account_key.h"
#include "audit/log.h"
#include "base/clock.h"
#include "base/result.h"
#include "net/http.h"

namespace parallax::api::studio {

// Gives browsers their session tokens. Thread-safe.
class SignIn {
 public:
  // All must outlive it.
  SignIn(const AccountKey& keys, audit::Log& audit, const Clock& clock)
      : keys_(keys), audit_(audit), clock_(clock) {}

  // An address at `endpoint` that signs one browser in, within a day. Browsers remember addresses,
  // so it has a code that is worthless once used, and in the fragment, which they never send.
  // A link of the local key is one of the primary, whose sessions outlast a restart.
  std::string MakeLink(std::string_view endpoint, const Key& key);

  // The key that a request with {code} or {key} proves.
  [[nodiscard]] Result<const Key*> Admit(const net::Request& request);
  // Gives {token, readOnly}. Blocks.
  std::string StartSession(const net::Request& request, const Key& key);

 private:
  struct Link {
    std::string code;
    const Key* key;
    Timestamp expiry;
  };

  Result<const Key*> Redeem(std::string_view code);
  Result<const Key*> Prove(std::string_view body);

  const AccountKey& keys_;
  audit::Log& audit_;
  const Clock& clock_;
  std::mutex mutex_;
  std::deque<Link> links_;  // Oldest first. Guarded by mutex_.
};

}  // namespace parallax::api::studio
