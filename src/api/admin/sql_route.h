#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "api/common/bearer.h"
#include "base/result.h"
#include "net/http.h"
#include "sql/service.h"

namespace parallax::api::admin {

inline sql::Role SqlRole(KeyRole key) {
  return key == KeyRole::kAccount ? sql::Role::kOwner : sql::Role::kReader;
}

// /api/sql and /api/queries, whose bodies docs/sql-objects.md gives. Thread-safe.
class SqlRoutes {
 public:
  explicit SqlRoutes(sql::Service& service) : service_(service) {}

  sql::Service& service() const { return service_; }

  // Blocks until the script has finished, or `stop` has cancelled it.
  [[nodiscard]] Result<std::string> Run(const net::Request& request, const Bearer& bearer,
                                        const std::stop_token& stop);
  [[nodiscard]] Result<std::string> CloseSession(std::string_view token);

  std::string ListQueries() const;
  [[nodiscard]] Result<std::string> CancelQuery(std::string_view id) const;

 private:
  // A session, which may be kept between requests.
  struct Kept {
    std::string token;  // Empty if it is not.
    KeyRole key = KeyRole::kAccount;
    std::timed_mutex in_use;
    std::unique_ptr<sql::Session> session;  // Guarded by in_use.
    std::uint64_t last_use = 0;             // Guarded by mutex_.
  };

  Result<std::shared_ptr<Kept>> Open(const net::Request& request, const Bearer& bearer, KeyRole key,
                                     std::string_view database, bool is_kept);
  Result<std::shared_ptr<Kept>> Find(std::string_view token, KeyRole key);

  sql::Service& service_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Kept>, std::less<>> kept_;  // Guarded by mutex_.
  std::uint64_t uses_ = 0;                                          // Guarded by mutex_.
};

}  // namespace parallax::api::admin
