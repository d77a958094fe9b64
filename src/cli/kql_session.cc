#include "cli/kql_session.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <unistd.h>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "kusto/script.h"
#include "lang/kql/lexer.h"

namespace parallax::cli {
namespace {

using document::Value;

// After a query's results come their properties, its status and a table of contents.
constexpr std::ptrdiff_t kTablesAfterResults = 3;

std::string ColumnsOf(const Value& table) {
  std::string text;
  document::JsonWriter json(text);
  json.BeginArray();
  for (const Value& column : table["Columns"])
    json.BeginObject().Key("name").String(column["ColumnName"].string()).EndObject();
  json.EndArray();
  return text;
}

}  // namespace

std::optional<SqlBatch> RequestGatherer::AddLine(std::string_view line) {
  text_.append(line) += '\n';
  return std::nullopt;
}

SqlBatch RequestGatherer::Take() { return {std::string(TrimWhitespace(std::exchange(text_, {})))}; }

bool RequestGatherer::is_empty() const { return TrimWhitespace(text_).empty(); }

bool RequestGatherer::seems_complete() const {
  const bool has_blank_line = text_.ends_with("\n\n");
  auto tokens = lang::kql::Tokenize(text_);
  if (!tokens || tokens->Sees(". ingest")) return has_blank_line;
  int depth = 0;
  bool starts_statement = true;
  bool needs_another = false;
  while (tokens->Peek().kind != lang::syntax::TokenKind::kEnd) {
    const std::string_view token = tokens->Next().spelling;
    if (starts_statement) needs_another = token == "let" || token == "set" || token == "declare";
    depth += token == "{" ? 1 : token == "}" ? -1 : 0;
    starts_statement = token == ";" && depth <= 0;
  }
  return starts_statement ? !needs_another && !is_empty() : has_blank_line && depth <= 0;
}

Status KqlSession::Run(const SqlBatch& batch, std::string_view source) {
  const std::string_view script = batch.text;
  if (!kusto::IsCommand(script)) return Send(script);
  const std::vector<std::string_view> commands = kusto::SplitScript(script);
  for (const std::string_view command : commands) {
    const bool holds_the_rest = command.starts_with(".execute");
    const Status sent = Send({command.begin(), holds_the_rest ? script.end() : command.end()});
    if (!sent && commands.size() > 1) {
      return WithContext(Formatted("the command at {}{}{}", source, source.empty() ? "line " : ":",
                                   std::count(script.begin(), command.begin(), '\n') + 1),
                         sent.error());
    }
    if (!sent || holds_the_rest) return sent;
  }
  return {};
}

Status KqlSession::RunFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadScript(path));
  return Run({std::move(text)}, path == "-" ? "" : path);
}

Status KqlSession::Check() {
  return Post("print 1").transform([](const std::string&) {});
}

Result<std::string> KqlSession::Post(std::string_view text) {
  if (is_interrupted_) return Fail(ErrorCode::kCancelled, "cancelled");
  if (!document::IsValidUtf8(text))
    return Fail(ErrorCode::kInvalidArgument, "the text is not in UTF-8");
  std::string request;
  document::JsonWriter json(request);
  json.BeginObject().Key("db").String(database_).Key("csl").String(text).EndObject();
  Result<std::string> body = client_.Post("/v1/rest/mgmt", request);
  // A message may quote a stored value.
  if (!body) body.error().message = EscapeControls(body.error().message);
  return body;
}

Status KqlSession::Send(std::string_view text) {
  ASSIGN_OR_RETURN(const std::string body, Post(text));
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* reply, parser.ParseObject(body));
  const Value& failures = (*reply)["Exceptions"];
  const Value& tables = (*reply)["Tables"];
  auto left = std::max<std::ptrdiff_t>(std::ranges::distance(tables) - kTablesAfterResults, 1);
  for (const Value& table : tables) {
    if (left-- == 0) break;
    document::Parser heading;
    ASSIGN_OR_RETURN(const Value* columns, heading.Parse(ColumnsOf(table)));
    BeginResult();
    const auto printer =
        ResultPrinter::Make(format_, *columns, isatty(STDOUT_FILENO) != 0, output_);
    for (const Value& row : table["Rows"]) printer->AddRow(row);
    left == 0 && !failures.empty() ? printer->Abandon() : printer->Finish();
    RETURN_IF_ERROR(Flush());
  }
  if (failures.empty()) return {};
  return Fail(ErrorCode::kTooLarge, "{}", (*failures.begin()).string());
}

}  // namespace parallax::cli
