#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "cli/api_client.h"
#include "cli/result_printer.h"
#include "cli/sql_script.h"
#include "document/parser.h"

namespace parallax::cli {

// A session on the server, whose results are printed as they come. Not thread-safe.
class SqlSession {
 public:
  SqlSession(ApiClient client, std::string database, ResultFormat format)
      : client_(std::move(client)), database_(std::move(database)), format_(format) {}
  SqlSession(const SqlSession&) = delete;
  SqlSession& operator=(const SqlSession&) = delete;
  ~SqlSession();

  // Prints the batch's errors too, with their lines in `source`, and then fails with no message.
  [[nodiscard]] Status Run(const SqlBatch& batch, std::string_view source);
  // Stops at the first batch that fails.
  [[nodiscard]] Status RunFile(const std::string& path);

  // Makes Run fail at once, which cancels its batch, until ClearInterrupt. Safe in a signal
  // handler.
  void Interrupt() {
    is_interrupted_ = true;
    client_.Interrupt();
  }
  bool ClearInterrupt() { return is_interrupted_.exchange(false); }  // True if there was one.

  const std::string& database() const { return database_; }
  void set_format(ResultFormat format) { format_ = format; }

 private:
  // What is known of one reply.
  struct Reply {
    const SqlBatch& batch;
    std::string_view source;
    std::string unfinished_line;
    std::unique_ptr<ResultPrinter> printer;  // During a result set.
    bool is_result_shown = false;
    bool has_failed = false;
    bool has_ended = false;
  };

  Status RunOnce(const SqlBatch& batch, std::string_view source);
  Status Receive(std::string_view bytes, Reply& reply);
  Status Handle(const document::Value& event, Reply& reply);
  ResultPrinter& ShowResult(Reply& reply);
  Status Say(std::string_view text, bool is_error);
  Status Flush();

  ApiClient client_;
  std::string database_;
  ResultFormat format_;
  std::string id_;  // Empty until the server has given one.
  document::Parser parser_;
  std::string output_;
  bool has_printed_result_ = false;
  std::atomic<bool> is_interrupted_ = false;
};

}  // namespace parallax::cli
