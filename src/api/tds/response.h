#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/tds/login.h"
#include "api/tds/value_writer.h"
#include "base/result.h"
#include "sql/listener.h"
#include "sql/session.h"

namespace parallax::api::tds {

// Writes the tokens that answer one message.
class Response final : public sql::Listener {
 public:
  // Called when enough has gathered. It removes what it sends, and may block.
  using SendPart = std::function<Status(std::string& tokens)>;

  Response(bool reads_utf8, SendPart send_part)
      : reads_utf8_(reads_utf8), send_part_(std::move(send_part)) {}

  // Says that it is a reply to calls, whose ends are marked otherwise than a batch's.
  void ExpectCalls() { answers_calls_ = true; }

  void AcknowledgeLogin(const Login& login, std::string_view database, std::size_t packet_bytes);
  void AcknowledgeReset();
  [[nodiscard]] Status EndCall(const sql::CallOutcome& outcome,
                               std::span<const sql::Parameter> parameters);
  void Fail(const Error& error, int severity = 16);
  void Abandon();  // Ends it as a failure, with no message.

  // The tokens that have not been sent. Nothing may be added afterwards.
  std::string Finish();

  // A whole message, which comes after the response that the client has cancelled, if any.
  static std::string AttentionAcknowledgement();

  Status OnColumns(std::span<const sql::Column> columns) override;
  Status OnRow(std::span<const plan::Value> row) override;
  Status OnCompletion(const sql::Completion& completion) override;
  Status OnMessage(const sql::Message& message) override;
  Status OnReturn(std::int32_t status) override;
  Status OnDatabase(std::string_view from, std::string_view to) override;
  Status OnTransaction(sql::TransactionEvent event, std::uint64_t id) override;

  bool has_error() const { return has_error_; }

 private:
  enum class Token : std::uint8_t;
  enum class Change : std::uint8_t;

  struct Done {
    Token token;
    std::uint16_t status = 0;
    std::uint16_t command = 0;
    std::uint64_t row_count = 0;
  };

  static void PutDone(std::string& out, const Done& done);

  void Hold(const Done& done);
  void ReleaseHeld();
  void Begin(Token token);
  void PutSized(Token token, std::string_view content);
  void PutMessage(const sql::Message& message);
  void PutTextChange(Change change, std::string_view from, std::string_view to);
  void PutBytesChange(Change change, std::string_view from, std::string_view to);
  Status SendIfFull();

  const bool reads_utf8_;
  const SendPart send_part_;
  bool answers_calls_ = false;
  bool has_error_ = false;
  std::string out_;
  // A DONE says whether anything follows it, so it waits here until that is known.
  std::optional<Done> held_;
  std::vector<ValueWriter> columns_;  // Of the result set that is under way.
};

}  // namespace parallax::api::tds
