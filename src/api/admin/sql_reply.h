#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "base/result.h"
#include "document/json_writer.h"
#include "sql/listener.h"

// What a batch does, as JSON. docs/sql-objects.md gives both forms.
namespace parallax::api::admin {

class SqlReply : public sql::Listener {
 public:
  // `session` is the token of one that is kept, or else empty.
  [[nodiscard]] virtual Status Start(std::string_view session) = 0;
  // The body of the response, or its last piece.
  [[nodiscard]] virtual Result<std::string> Finish(Status outcome) = 0;
};

// One object, or else the first error.
class WholeReply final : public SqlReply {
 public:
  explicit WholeReply(bool goes_on) : goes_on_(goes_on) {}

  Status Start(std::string_view session) override;
  Status OnColumns(std::span<const sql::Column> columns) override;
  Status OnRow(std::span<const plan::Value> row) override;
  Status OnCompletion(const sql::Completion& /*completion*/) override { return {}; }
  Status OnMessage(const sql::Message& message) override;
  Result<std::string> Finish(Status outcome) override;

 private:
  Status CheckSize();

  const bool goes_on_;  // After an error, as SQL Server does.
  std::string body_;
  document::JsonWriter json_{body_};
  std::string messages_;
  document::JsonWriter message_json_{messages_};
  std::vector<sql::Column> columns_;
  std::size_t results_ = 0;
  memory::Claim claim_{memory::Use::kAnalytics, "the result"};
};

// One JSON value a line, sent as the batch runs.
class StreamedReply final : public SqlReply {
 public:
  using Sender = std::function<Status(std::string_view lines)>;

  StreamedReply(bool goes_on, Sender send) : goes_on_(goes_on), send_(std::move(send)) {}

  Status Start(std::string_view session) override;
  Status OnColumns(std::span<const sql::Column> columns) override;
  Status OnRow(std::span<const plan::Value> row) override;
  Status OnCompletion(const sql::Completion& completion) override;
  Status OnMessage(const sql::Message& message) override;
  Status OnDatabase(std::string_view from, std::string_view to) override;
  Result<std::string> Finish(Status outcome) override;

 private:
  void AddLine(std::string_view key, const std::function<void(document::JsonWriter&)>& write);
  Status Flush();

  const bool goes_on_;
  const Sender send_;
  std::string lines_;
  std::vector<sql::Column> columns_;
  bool has_said_why_ = false;  // The error that ended the batch has been sent.
};

}  // namespace parallax::api::admin
