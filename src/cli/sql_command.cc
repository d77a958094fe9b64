#include <cstdio>
#include <cstring>

#include <unistd.h>

#include "base/limits.h"
#include "cli/api_client.h"
#include "cli/commands.h"
#include "cli/result_printer.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::cli {
namespace {

Result<std::string> ReadQuery(const std::string& argument) {
  std::string query = argument;
  if (argument == "-") {
    query.resize(limits::kQueryBytes + 1);
    query.resize(std::fread(query.data(), 1, query.size(), stdin));
    if (std::ferror(stdin) != 0) {
      return Fail(ErrorCode::kIo, "cannot read the query: {}", std::strerror(errno));
    }
  }
  if (query.size() > limits::kQueryBytes) {
    return Fail(ErrorCode::kTooLarge, "the query is longer than the limit of {} bytes",
                limits::kQueryBytes);
  }
  if (!document::IsValidUtf8(query)) {
    return Fail(ErrorCode::kInvalidArgument, "the query is not in UTF-8");
  }
  return query;
}

std::string Format(const document::Value& result, std::string_view format) {
  if (format == "json") return FormatJson(result);
  if (format == "csv") return FormatCsv(result, isatty(STDOUT_FILENO) != 0);
  return FormatTable(result);
}

}  // namespace

Status Sql(const SqlArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string query, ReadQuery(arguments.query));
  std::string request;
  document::JsonWriter json(request);
  json.BeginObject().Key("database").String(arguments.database);
  json.Key("query").String(query).EndObject();

  ASSIGN_OR_RETURN(ApiClient client, ApiClient::Connect());
  // A message may quote a stored value.
  ASSIGN_OR_RETURN(const std::string reply,
                   client.Post("/api/sql", request).transform_error([](Error error) {
                     error.message = EscapeControls(error.message);
                     return error;
                   }));
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* result, parser.ParseObject(reply));
  if ((*result)["columns"].empty()) {
    return Fail(ErrorCode::kInternal, "the server's reply is not a query result");
  }
  const std::string text = Format(*result, arguments.format);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return Fail(ErrorCode::kIo, "cannot write the result: {}", std::strerror(errno));
  }
  return {};
}

}  // namespace parallax::cli
