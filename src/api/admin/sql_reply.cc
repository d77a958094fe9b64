#include "api/admin/sql_reply.h"

#include "base/limits.h"
#include "lang/syntax/position.h"
#include "lang/tsql/types.h"
#include "plan/value.h"

namespace parallax::api::admin {
namespace {

using document::JsonWriter;
using plan::TypeKind;

constexpr std::size_t kPieceBytes = 64 * limits::kKibibyte;

void WriteCell(JsonWriter& json, const plan::Value& value, const plan::Type& type) {
  if (value.index() == 0) {
    json.Null();
  } else if (type.representation() == plan::Representation::kText) {
    json.String(std::get<std::string_view>(value));
  } else if (type.is_integer()) {
    json.Integer(std::get<std::int64_t>(value));
  } else if (type.is(TypeKind::kDouble)) {
    json.Double(std::get<double>(value));
  } else if (type.is(TypeKind::kBoolean)) {
    json.Boolean(std::get<bool>(value));
  } else if (type.is(TypeKind::kVariant)) {
    const auto inside = plan::Variant::Unpack(std::get<std::string_view>(value));
    WriteCell(json, inside.value, inside.type);
  } else {
    const std::string text = plan::FormatValue(value, type);
    type.is_number() ? json.Json(text) : json.String(text);
  }
}

void WriteColumns(JsonWriter& json, std::span<const sql::Column> columns) {
  json.BeginArray();
  for (const sql::Column& column : columns) {
    json.BeginObject().Key("name").String(column.name);
    json.Key("type").String(lang::tsql::TypeName(column.type)).EndObject();
  }
  json.EndArray();
}

void WriteMessage(JsonWriter& json, const sql::Message& message) {
  json.BeginObject();
  if (message.is_error()) json.Key("code").String(ErrorCodeName(message.code));
  std::string_view text = message.text;
  const auto position = lang::syntax::TakePosition(text);
  json.Key("message").String(message.is_error() ? text : message.text);
  if (message.number != 0) json.Key("number").Integer(message.number);
  json.Key("severity").Integer(message.severity).Key("state").Integer(message.state);
  json.Key("line").Integer(message.line);
  if (position && message.is_error()) json.Key("column").Integer(position->column);
  json.EndObject();
}

Status ErrorOf(const sql::Message& message) {
  return std::unexpected(Error{message.code, message.text, message.number});
}

}  // namespace

Status WholeReply::Start(std::string_view session) {
  json_.BeginObject();
  if (!session.empty()) json_.Key("session").String(session);
  return {};
}

Status WholeReply::OnColumns(std::span<const sql::Column> columns) {
  if (results_ > 0) json_.EndArray();
  if (results_ == 1) json_.Key("more").BeginArray();
  if (results_ > 1) json_.EndObject();
  if (results_++ > 0) json_.BeginObject();
  columns_.assign_range(columns);
  WriteColumns(json_.Key("columns"), columns);
  json_.Key("rows").BeginArray();
  return CheckSize();
}

Status WholeReply::OnRow(std::span<const plan::Value> row) {
  json_.BeginArray();
  for (std::size_t i = 0; i < row.size(); ++i) {
    WriteCell(json_, row[i], columns_[i].type);
    RETURN_IF_ERROR(CheckSize());
  }
  json_.EndArray();
  return {};
}

Status WholeReply::OnMessage(const sql::Message& message) {
  if (message.is_error() && !goes_on_) return ErrorOf(message);
  WriteMessage(message_json_, message);
  return CheckSize();
}

Status WholeReply::CheckSize() {
  const std::size_t bytes = body_.size() + messages_.size();
  if (bytes <= limits::kSqlResultBytes) return claim_.Resize(2 * bytes);  // It doubles as it grows.
  return Fail(ErrorCode::kTooLarge,
              "the result is larger than the limit of {} MiB; narrow it, or ask for a stream",
              limits::kSqlResultBytes / limits::kMebibyte);
}

Result<std::string> WholeReply::Finish(Status outcome) {
  RETURN_IF_ERROR(outcome);
  if (results_ == 0) RETURN_IF_ERROR(OnColumns({}));
  json_.EndArray();
  if (results_ > 1) json_.EndObject().EndArray();
  if (!messages_.empty()) json_.Key("messages").BeginArray().Json(messages_).EndArray();
  json_.EndObject();
  return std::move(body_);
}

void StreamedReply::AddLine(std::string_view key, const std::function<void(JsonWriter&)>& write) {
  JsonWriter json(lines_);
  write(json.BeginObject().Key(key));
  json.EndObject();
  lines_ += '\n';
}

Status StreamedReply::Start(std::string_view session) {
  if (session.empty()) return {};
  AddLine("session", [&](JsonWriter& json) { json.String(session); });
  return Flush();
}

Status StreamedReply::Flush() {
  Status status = send_(lines_);
  lines_.clear();
  return status;
}

Status StreamedReply::OnColumns(std::span<const sql::Column> columns) {
  columns_.assign_range(columns);
  AddLine("columns", [&](JsonWriter& json) { WriteColumns(json, columns); });
  return {};
}

Status StreamedReply::OnRow(std::span<const plan::Value> row) {
  JsonWriter json(lines_);
  json.BeginArray();
  for (std::size_t i = 0; i < row.size(); ++i) WriteCell(json, row[i], columns_[i].type);
  json.EndArray();
  lines_ += '\n';
  return lines_.size() < kPieceBytes ? Status() : Flush();
}

Status StreamedReply::OnCompletion(const sql::Completion& completion) {
  if (completion.kind >= sql::Completion::Kind::kAssignment && !completion.has_failed) return {};
  AddLine("done", [&](JsonWriter& json) {
    json.BeginObject().Key("rows");
    completion.row_count ? json.Integer(*completion.row_count) : json.Null();
    json.Key("failed").Boolean(completion.has_failed).EndObject();
  });
  return Flush();
}

Status StreamedReply::OnMessage(const sql::Message& message) {
  AddLine(message.is_error() ? "error" : "message",
          [&](JsonWriter& json) { WriteMessage(json, message); });
  has_said_why_ = message.is_error() && !goes_on_;
  return has_said_why_ ? ErrorOf(message) : Flush();
}

Status StreamedReply::OnDatabase(std::string_view /*from*/, std::string_view to) {
  AddLine("database", [&](JsonWriter& json) { json.String(to); });
  return Flush();
}

Result<std::string> StreamedReply::Finish(Status outcome) {
  if (!outcome && !has_said_why_) {
    const Error& error = outcome.error();
    AddLine("error", [&](JsonWriter& json) {
      WriteMessage(
          json,
          {.number = error.number, .severity = 16, .text = error.message, .code = error.code});
    });
  }
  AddLine("end", [](JsonWriter& json) { json.Boolean(true); });
  return std::move(lines_);
}

}  // namespace parallax::api::admin
