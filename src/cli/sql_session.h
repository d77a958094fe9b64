#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cli/client_session.h"
#include "cli/result_printer.h"
#include "cli/sql_script.h"
#include "document/parser.h"

namespace parallax::cli {

// A session on the server, whose results are printed as they come. Not thread-safe.
class SqlSession final : public ClientSession {
 public:
  using ClientSession::ClientSession;
  SqlSession(const SqlSession&) = delete;
  SqlSession& operator=(const SqlSession&) = delete;
  ~SqlSession();

  // Prints the batch's errors too, with their lines in `source`, and then fails with no message.
  [[nodiscard]] Status Run(const SqlBatch& batch, std::string_view source);
  // Stops at the first batch that fails.
  [[nodiscard]] Status RunFile(const std::string& path);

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

  std::string id_;  // Empty until the server has given one.
  document::Parser parser_;
};

}  // namespace parallax::cli
