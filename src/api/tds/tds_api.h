#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include "net/stream_server.h"
#include "sql/service.h"

namespace parallax::api::tds {

// Speaks TDS 7.3, 7.4 and 8.0, the protocol of SQL Server. Thread-safe.
class TdsApi {
 public:
  // Unless it allows clear text, every connection is encrypted from its login to its end.
  TdsApi(sql::Service& service, bool allows_clear_text)
      : service_(service), allows_clear_text_(allows_clear_text) {}

  // Returns when the connection is over.
  void Serve(net::Peer& peer);

  // From now on, a request ends its connection, with an error that drivers know to be transient.
  void Close() { is_closed_ = true; }

 private:
  class Conversation;

  // Only so many requests are at work at once. False, with no turn taken, if `stop` is requested
  // first.
  bool TakeTurn(const std::string& login, const std::stop_token& stop);
  void EndTurn(const std::string& login);

  sql::Service& service_;
  const bool allows_clear_text_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<std::size_t> sessions_ = 0;

  std::mutex mutex_;
  std::condition_variable_any turn_ended_;
  std::size_t running_ = 0;                              // Guarded by mutex_.
  std::map<std::string, std::size_t> running_by_login_;  // Likewise.
};

}  // namespace parallax::api::tds
