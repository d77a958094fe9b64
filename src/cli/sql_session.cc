#include "cli/sql_session.h"

#include <cstdio>
#include <print>
#include <utility>

#include <unistd.h>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"

namespace parallax::cli {

using document::Value;

SqlSession::~SqlSession() {
  if (!id_.empty()) std::ignore = client_.Send("DELETE", "/api/sql/sessions/" + id_);
}

Status SqlSession::Run(const SqlBatch& batch, std::string_view source) {
  for (std::int64_t i = 0; i < batch.repeats; ++i) RETURN_IF_ERROR(RunOnce(batch, source));
  return {};
}

Status SqlSession::RunFile(const std::string& path) {
  return ForEachBatchInFile(
      path, [&](const SqlBatch& batch) { return Run(batch, path == "-" ? "" : path); });
}

Status SqlSession::RunOnce(const SqlBatch& batch, std::string_view source) {
  if (is_interrupted_) return Fail(ErrorCode::kCancelled, "cancelled");
  std::string request;
  document::JsonWriter json(request);
  json.BeginObject().Key("query").String(batch.text).Key("stream").Boolean(true);
  json.Key("session").String(id_);
  if (id_.empty()) json.Key("database").String(database_);
  json.EndObject();

  Reply reply{batch, source};
  Status status = client_
                      .Send("POST", "/api/sql", request,
                            [&](std::string_view bytes) { return Receive(bytes, reply); })
                      .transform([](auto&&) {});
  if (reply.printer && !is_interrupted_) reply.printer->Abandon();
  RETURN_IF_ERROR(Flush());
  if (!status && status.error().code == ErrorCode::kNotFound && !id_.empty()) {
    id_.clear();
    status.error().message =
        "the server has ended the session, so nothing was run; the next statement starts another, "
        "in the same database but without its settings and temporary tables";
  }
  if (!status) status.error().message = EscapeControls(status.error().message);
  RETURN_IF_ERROR(status);
  if (!reply.has_ended) return Fail(ErrorCode::kUnavailable, "the server's reply was cut short");
  if (reply.has_failed) return Fail(ErrorCode::kInvalidArgument, "");
  return {};
}

Status SqlSession::Receive(std::string_view bytes, Reply& reply) {
  if (is_interrupted_) return Fail(ErrorCode::kCancelled, "cancelled");
  for (std::size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    ASSIGN_OR_RETURN(const Value* event,
                     parser_.Parse(reply.unfinished_line.append(bytes.substr(0, end))));
    RETURN_IF_ERROR(Handle(*event, reply));
    reply.unfinished_line.clear();
    bytes.remove_prefix(end + 1);
  }
  reply.unfinished_line += bytes;
  return Flush();
}

Status SqlSession::Handle(const Value& event, Reply& reply) {
  if (event.is(document::Type::kArray)) {
    if (!reply.printer) return Fail(ErrorCode::kInternal, "the server sent a row with no columns");
    ShowResult(reply).AddRow(event);
  } else if (const Value& columns = event["columns"]; columns.exists()) {
    reply.is_result_shown = false;
    reply.printer = ResultPrinter::Make(format_, columns, isatty(STDOUT_FILENO) != 0, output_);
  } else if (const Value& done = event["done"]; done.exists()) {
    const std::int64_t rows = done["rows"].integer();
    if (reply.printer) {
      ShowResult(reply).Finish();
      reply.printer.reset();
    } else if (done["rows"].is_number() && format_ == ResultFormat::kTable) {
      output_ += Formatted("({} row{} affected)\n", rows, rows == 1 ? "" : "s");
    }
  } else if (const Value& error = event["error"]; error.exists()) {
    reply.has_failed = true;
    if (reply.printer) std::exchange(reply.printer, nullptr)->Abandon();
    const std::uint64_t line = reply.batch.first_line + error["line"].integer() - 1;
    const std::int64_t number = error["number"].integer();
    return Say(
        Formatted("{}{}{}: error{}: {}", reply.source, reply.source.empty() ? "line " : ":", line,
                  number == 0 ? "" : Formatted(" {}", number), error["message"].string()),
        /*is_error=*/true);
  } else if (const Value& remark = event["message"]; remark.exists()) {
    return Say(remark["message"].string(), /*is_error=*/false);
  }
  if (event["session"].exists()) id_ = event["session"].string();
  if (event["database"].exists()) database_ = event["database"].string();
  reply.has_ended |= event["end"].exists();
  return {};
}

// A result does not begin until it has something to show.
ResultPrinter& SqlSession::ShowResult(Reply& reply) {
  if (!std::exchange(reply.is_result_shown, true)) BeginResult();
  return *reply.printer;
}

// Nothing but rows may go where a program reads them.
Status SqlSession::Say(std::string_view text, bool is_error) {
  RETURN_IF_ERROR(Flush());
  std::FILE* stream = is_error || format_ != ResultFormat::kTable ? stderr : stdout;
  for (const std::string_view line : Split(text, '\n')) {
    std::println(stream, "{}", EscapeControls(line.substr(0, line.find_last_not_of('\r') + 1)));
  }
  return Flush();
}

}  // namespace parallax::cli
