#include "api/tds/response.h"

#include <array>
#include <string>
#include <utility>

#include "api/tds/bytes.h"
#include "api/tds/channel.h"
#include "base/encoding.h"
#include "base/limits.h"
#include "sql/system/identity.h"

namespace parallax::api::tds {

enum class Response::Token : std::uint8_t {
  kReturnStatus = 0x79,
  kColumns = 0x81,
  kError = 0xAA,
  kInfo = 0xAB,
  kReturnValue = 0xAC,
  kLoginAck = 0xAD,
  kFeatureAck = 0xAE,
  kRow = 0xD1,
  kChange = 0xE3,
  kDone = 0xFD,
  kDoneProcedure = 0xFE,
  kDoneInProcedure = 0xFF,
};

enum class Response::Change : std::uint8_t {
  kDatabase = 1,
  kLanguage = 2,
  kPacketSize = 4,
  kCollation = 7,
  kBegin = 8,
  kCommit = 9,
  kRollback = 10,
  kReset = 18,
};

namespace {

constexpr std::size_t kSendBytes = 64 * limits::kKibibyte;
constexpr std::size_t kMostMessageUnits = 4000;

enum DoneStatus : std::uint8_t { kMore = 0x01, kFailed = 0x02, kCounted = 0x10, kAttention = 0x20 };

// Drivers tell a count of rows changed from one of rows read by these. By Completion::Kind.
constexpr std::array<std::uint16_t, 6> kCommands = {0xC1, 0xC3, 0xC5, 0xC4, 0xC1, 0};
constexpr std::uint16_t kExecuteCommand = 0xE0;

void PutDescription(std::string& out, const ValueWriter& writer, bool is_nullable) {
  Put<std::uint32_t>(out, 0);  // No user-defined type.
  Put<std::uint16_t>(out, is_nullable ? 1 : 0);
  writer.PutTypeInfo(out);
}

std::unexpected<Error> TooLong(std::string_view what, std::size_t index) {
  return plan::QueryError(8152, "the value of {} {} is too long for its type", what, index + 1);
}

}  // namespace

void Response::AcknowledgeLogin(const Login& login, std::string_view database,
                                std::size_t packet_bytes) {
  PutTextChange(Change::kDatabase, "master", database);
  // Clients encode varchar parameters as this says.
  PutBytesChange(Change::kCollation, {}, reads_utf8_ ? kUtf8Collation : kLatin1Collation);
  PutTextChange(Change::kLanguage, {}, "us_english");
  std::string ack{1};  // The language is T-SQL.
  AppendBigEndian(ack, login.protocol_version);
  PutName(ack, "Microsoft SQL Server");  // Some drivers choose their dialect by this.
  PutSized(Token::kLoginAck, ack + ServerVersion());
  PutTextChange(Change::kPacketSize, std::to_string(Channel::kDefaultPacketBytes),
                std::to_string(packet_bytes));
  if (!reads_utf8_) return;
  Begin(Token::kFeatureAck);
  Put<std::uint8_t>(out_, kUtf8Feature);
  Put<std::uint32_t>(out_, 1);
  Put<bool>(out_, true);
  Put<std::uint8_t>(out_, kEndOfOptions);
}

void Response::AcknowledgeReset() { PutBytesChange(Change::kReset, {}, {}); }

Status Response::EndCall(const sql::CallOutcome& outcome,
                         std::span<const sql::Parameter> parameters) {
  if (outcome.has_failed) {
    Abandon();
    return SendIfFull();
  }
  Begin(Token::kReturnStatus);
  Put<std::int32_t>(out_, outcome.status);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].is_output) continue;
    const ValueWriter writer(parameters[i].type, reads_utf8_);
    std::string output;
    Put<std::uint16_t>(output, i);
    PutName(output, parameters[i].name);
    Put<bool>(output, true);  // A parameter, and not a function's result.
    PutDescription(output, writer, true);
    if (!writer.PutValue(output, plan::View(parameters[i].value))) return TooLong("parameter", i);
    Begin(Token::kReturnValue);
    out_ += output;
    RETURN_IF_ERROR(SendIfFull());
  }
  Hold({.token = Token::kDoneProcedure, .command = kExecuteCommand});
  return SendIfFull();
}

void Response::Fail(const Error& error, int severity) {
  PutMessage({.number = error.number, .severity = severity, .text = error.message});
  Abandon();
}

void Response::Abandon() {
  if (answers_calls_ && !columns_.empty()) Hold({Token::kDoneInProcedure, kFailed});
  Hold({answers_calls_ ? Token::kDoneProcedure : Token::kDone, kFailed});
}

std::string Response::Finish() {
  if (!held_ || held_->token == Token::kDoneInProcedure) Hold({Token::kDone});
  PutDone(out_, *held_);
  return std::move(out_);
}

std::string Response::AttentionAcknowledgement() {
  std::string out;
  PutDone(out, {Token::kDone, kAttention});
  return out;
}

Status Response::OnColumns(std::span<const sql::Column> columns) {
  Begin(Token::kColumns);
  Put<std::uint16_t>(out_, columns.size());
  columns_.clear();
  for (const sql::Column& column : columns) {
    PutDescription(out_, columns_.emplace_back(column.type, reads_utf8_), column.is_nullable);
    PutName(out_, column.name);
  }
  return SendIfFull();
}

Status Response::OnRow(std::span<const plan::Value> row) {
  Begin(Token::kRow);
  const std::size_t start = out_.size() - 1;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (columns_[i].PutValue(out_, row[i])) continue;
    out_.resize(start);
    return TooLong("column", i);
  }
  return SendIfFull();
}

Status Response::OnCompletion(const sql::Completion& completion) {
  const bool has_news = !columns_.empty() || completion.row_count || completion.has_failed;
  if (!has_news) return {};
  Hold({.token = completion.is_in_procedure ? Token::kDoneInProcedure : Token::kDone,
        .status = static_cast<std::uint16_t>((completion.has_failed ? kFailed : 0) |
                                             (completion.row_count ? kCounted : 0)),
        .command = kCommands[std::to_underlying(completion.kind)],
        .row_count = static_cast<std::uint64_t>(completion.row_count.value_or(0))});
  return SendIfFull();
}

Status Response::OnMessage(const sql::Message& message) {
  PutMessage(message);
  return SendIfFull();
}

Status Response::OnReturn(std::int32_t status) { return EndCall({.status = status}, {}); }

Status Response::OnDatabase(std::string_view from, std::string_view to) {
  PutTextChange(Change::kDatabase, from, to);
  return SendIfFull();
}

Status Response::OnTransaction(sql::TransactionEvent event, std::uint64_t id) {
  std::string descriptor;
  Put<std::uint64_t>(descriptor, id);
  if (event == sql::TransactionEvent::kBegin) {
    PutBytesChange(Change::kBegin, {}, descriptor);
  } else {
    const bool is_commit = event == sql::TransactionEvent::kCommit;
    PutBytesChange(is_commit ? Change::kCommit : Change::kRollback, descriptor, {});
  }
  return SendIfFull();
}

void Response::PutDone(std::string& out, const Done& done) {
  Put<Token>(out, done.token);
  Put<std::uint16_t>(out, done.status);
  Put<std::uint16_t>(out, done.command);
  Put<std::uint64_t>(out, done.row_count);
}

void Response::Hold(const Done& done) {
  ReleaseHeld();
  held_ = done;
  columns_.clear();
}

void Response::ReleaseHeld() {
  if (!held_) return;
  held_->status |= kMore;
  PutDone(out_, *std::exchange(held_, std::nullopt));
}

void Response::Begin(Token token) {
  ReleaseHeld();
  out_ += static_cast<char>(token);
}

void Response::PutSized(Token token, std::string_view content) {
  Begin(token);
  Put<std::uint16_t>(out_, content.size());
  out_ += content;
}

void Response::PutMessage(const sql::Message& message) {
  has_error_ |= message.is_error();
  std::string content;
  Put<std::int32_t>(content, message.shown_number());
  Put<std::uint8_t>(content, message.state);
  Put<std::uint8_t>(content, message.severity);
  PutText<std::uint16_t>(content, message.text, kMostMessageUnits);
  PutName(content, sql::system::kServerName);
  PutName(content, message.procedure);
  Put<std::uint32_t>(content, message.line);
  PutSized(message.is_error() ? Token::kError : Token::kInfo, content);
}

void Response::PutTextChange(Change change, std::string_view from, std::string_view to) {
  std::string content{static_cast<char>(change)};
  PutName(content, to);
  PutName(content, from);
  PutSized(Token::kChange, content);
}

void Response::PutBytesChange(Change change, std::string_view from, std::string_view to) {
  std::string content{static_cast<char>(change)};
  for (const std::string_view value : {to, from}) {
    Put<std::uint8_t>(content, value.size());
    content += value;
  }
  PutSized(Token::kChange, content);
}

Status Response::SendIfFull() { return out_.size() < kSendBytes ? Status() : send_part_(out_); }

}  // namespace parallax::api::tds
