#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "api/common/account_key.h"
#include "base/clock.h"
#include "base/result.h"

namespace parallax::api::studio {

// Gives browsers their session tokens. Thread-safe.
class SignIn {
 public:
  // Both must outlive it.
  SignIn(const AccountKey& key, const Clock& clock) : key_(key), clock_(clock) {}

  // An address at `endpoint` that signs one browser in, within a day. Browsers remember addresses,
  // so it has a code that is worthless once used, and in the fragment, which they never send.
  std::string MakeLink(std::string_view endpoint, KeyRole role);

  // Takes {code} or {key}, and gives {token, readOnly}.
  [[nodiscard]] Result<std::string> StartSession(std::string_view body);

 private:
  struct Link {
    std::string code;
    KeyRole role;
    Timestamp expiry;
  };

  Result<KeyRole> Redeem(std::string_view code);

  const AccountKey& key_;
  const Clock& clock_;
  std::mutex mutex_;
  std::deque<Link> links_;  // Oldest first. Guarded by mutex_.
};

}  // namespace parallax::api::studio
