#pragma once

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>

#include "base/result.h"
#include "cli/api_client.h"
#include "cli/result_printer.h"
#include "cli/sql_script.h"

namespace parallax::cli {

// What the sessions of `parallax sql` and `parallax kql` share. Not thread-safe.
class ClientSession {
 public:
  ClientSession(ApiClient client, std::string database, ResultFormat format)
      : client_(std::move(client)), database_(std::move(database)), format_(format) {}
  ClientSession(const ClientSession&) = delete;
  ClientSession& operator=(const ClientSession&) = delete;

  // Makes what is being run fail at once, which cancels it, until ClearInterrupt. Safe in a signal
  // handler.
  void Interrupt() {
    is_interrupted_ = true;
    client_.Interrupt();
  }
  bool ClearInterrupt() { return is_interrupted_.exchange(false); }  // True if there was one.

  const std::string& database() const { return database_; }
  void set_format(ResultFormat format) { format_ = format; }

 protected:
  ~ClientSession() = default;

  // A blank line parts each result from the one before.
  void BeginResult() {
    if (std::exchange(has_printed_result_, true) && format_ != ResultFormat::kJson) output_ += '\n';
  }

  Status Flush() {
    const bool is_written =
        std::fwrite(output_.data(), 1, output_.size(), stdout) == output_.size();
    output_.clear();
    if (is_written && std::fflush(stdout) == 0) return {};
    return Fail(ErrorCode::kIo, "cannot write the result: {}", std::strerror(errno));
  }

  ApiClient client_;
  std::string database_;
  ResultFormat format_;
  std::string output_;
  std::atomic<bool> is_interrupted_ = false;

 private:
  bool has_printed_result_ = false;
};

}  // namespace parallax::cli
