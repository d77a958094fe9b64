#include "api/kusto/data_set.h"

#include <utility>

#include "base/crypto.h"
#include "base/format.h"
#include "document/json_writer.h"
#include "kusto/command.h"

namespace parallax::api::kusto {
namespace {

using document::JsonWriter;
using lang::kql::Rows;
using parallax::kusto::RowsOf;

// The severities of a status row.
constexpr std::int64_t kError = 2;
constexpr std::int64_t kInfo = 4;

// Version 1 has no kinds, but without this one the JavaScript SDK overlooks a failure.
constexpr std::string_view kStatusKind = "QueryCompletionInformation";

std::string_view CodeOf(const Error& error) {
  switch (error.code) {
    case ErrorCode::kInvalidArgument: return "General_BadRequest";
    case ErrorCode::kUnsupported: return "BadRequest_NotSupported";
    case ErrorCode::kNotFound: return "BadRequest_EntityNotFound";
    case ErrorCode::kAlreadyExists: return "BadRequest_EntityAlreadyExists";
    case ErrorCode::kTooLarge:
    case ErrorCode::kExhausted: return "LimitsExceeded";
    case ErrorCode::kTimedOut: return "RequestTimeout";
    case ErrorCode::kOverloaded: return "TooManyRequests";
    default: return ErrorCodeName(error.code);
  }
}

std::string Quoted(std::string_view text) {
  std::string json;
  JsonWriter(json).String(text);
  return json;
}

std::string StatusText(const std::optional<Error>& failure) {
  return failure ? failure->message : "Query completed successfully";
}

}  // namespace

std::string ErrorJson(const Error& error) {
  const bool may_pass = error.code == ErrorCode::kTimedOut || error.code == ErrorCode::kContended ||
                        error.code == ErrorCode::kOverloaded ||
                        error.code == ErrorCode::kUnavailable;
  std::string body;
  JsonWriter json(body);
  json.BeginObject().Key("error").BeginObject().Key("code").String(CodeOf(error));
  json.Key("message").String(error.message);
  json.Key("@type").String(Formatted("Parallax.{}", ErrorCodeName(error.code)));
  json.Key("@message").String(error.message).Key("@permanent").Boolean(!may_pass);
  json.EndObject().EndObject();
  return body;
}

void DataSet::Open(std::string_view kind, std::string_view name,
                   std::span<const lang::kql::Column> columns) {
  Close();
  JsonWriter json(body_ += ',');
  json.BeginObject();
  if (form_ == Form::kVersion2) {
    json.Key("FrameType").String("DataTable").Key("TableId").Integer(tables_);
    json.Key("TableKind").String(kind).Key("TableName").String(name);
  } else {
    json.Key("TableName").String(Formatted("Table_{}", tables_));
    if (kind == kStatusKind) json.Key("TableKind").String(kind);
  }
  ++tables_;
  json.Key("Columns").BeginArray();
  for (const lang::kql::Column& column : columns) {
    const routines::Type type = types_.emplace_back(routines::TypeOf(column.type));
    json.BeginObject().Key("ColumnName").String(column.name);
    if (const std::string_view full = routines::DotNetName(type); form_ != Form::kVersion2)
      json.Key("DataType").String(full.substr(full.rfind('.') + 1));
    json.Key("ColumnType").String(routines::TypeName(type)).EndObject();
  }
  json.EndArray().Key("Rows").BeginArray();
}

void DataSet::Close() {
  if (!std::exchange(types_, {}).empty()) body_ += "]}";
}

void DataSet::BeginTable(std::string_view name, std::span<const lang::kql::Column> columns,
                         std::string_view visualization) {
  results_.emplace_back(std::string(name.empty() ? "PrimaryResult" : name),
                        std::string(visualization));
  Open("PrimaryResult", results_.back().name, columns);
}

void DataSet::AddRow(std::span<const plan::Value> row) {
  body_ += body_.back() == '[' ? "[" : ",[";
  for (std::size_t i = 0; i < row.size(); ++i) {
    routines::AppendCell(body_, row[i], types_[i]);
    body_ += ',';
  }
  body_.back() = ']';
}

void DataSet::AddTable(std::string_view kind, std::string_view name, const Rows& rows) {
  Open(kind, name, rows.columns);
  for (const std::vector<plan::OwnedValue>& row : rows.values)
    AddRow(parallax::kusto::ViewRow(row));
  Close();
}

std::string DataSet::Finish(const std::string& request_id, Timestamp now,
                            const std::optional<Error>& failure) && {
  if (form_ == Form::kVersion2) {
    FinishVersion2(request_id, now, failure);
    return std::move(body_);
  }
  if (form_ == Form::kVersion1) FinishVersion1(request_id, now, failure);
  Close();
  body_.replace(0, 1, R"({"Tables":[)").append("]");
  if (failure) body_ += Formatted(R"(,"Exceptions":[{}])", Quoted(failure->message));
  return std::move(body_ += '}');
}

void DataSet::FinishVersion1(const std::string& request_id, Timestamp now,
                             const std::optional<Error>& failure) {
  Rows contents = RowsOf("Ordinal:long Kind Name Id PrettyName");
  const auto list = [&](const char* kind, const std::string& name) {
    contents.values.push_back({std::ssize(contents.values), kind, name, RandomUuid(), ""});
  };
  Rows properties = RowsOf("Value");
  for (const Table& result : results_) {
    list("QueryResult", result.name);
    properties.values.push_back(
        {result.visualization.empty() ? R"({"Visualization":null})" : result.visualization});
  }
  Rows status = RowsOf(
      "Timestamp:datetime Severity:int SeverityName StatusCode:int StatusDescription Count:int "
      "ClientActivityId");
  status.values.push_back({plan::ToTicks(now), failure ? kError : kInfo, failure ? "Error" : "Info",
                           std::int64_t{failure ? -1 : 0}, StatusText(failure), std::int64_t{1},
                           request_id});
  list("QueryProperties", "@ExtendedProperties");
  list("QueryStatus", "QueryStatus");
  AddTable("", "", properties);
  AddTable(kStatusKind, "", status);
  AddTable("", "", contents);
}

// One SDK looks for a failure among the rows, and another in the last frame.
void DataSet::FinishVersion2(const std::string& request_id, Timestamp now,
                             const std::optional<Error>& failure) {
  const std::string errors =
      failure ? Formatted(R"("OneApiErrors":[{}])", ErrorJson(*failure)) : "";
  if (failure) body_ += Formatted("{}{{{}}}", body_.back() == '[' ? "" : ",", errors);
  Rows status = RowsOf(
      "Timestamp:datetime ClientRequestId Level:int LevelName StatusCode:int EventTypeName "
      "Payload");
  status.values.push_back({plan::ToTicks(now), request_id, failure ? kError : kInfo,
                           failure ? "Error" : "Info", std::int64_t{failure ? -1 : 0}, "QueryInfo",
                           Formatted(R"({{"Count":1,"Text":{}}})", Quoted(StatusText(failure)))});
  AddTable(kStatusKind, kStatusKind, status);
  body_ +=
      Formatted(R"(,{{"FrameType":"DataSetCompletion","HasErrors":{},"Cancelled":false{}{}}}])",
                failure.has_value(), failure ? "," : "", errors);

  Rows properties = RowsOf("TableId:int Key Value:dynamic");
  for (std::int64_t id = 1; const Table& result : results_) {
    if (!result.visualization.empty())
      properties.values.push_back({id, "Visualization", Quoted(result.visualization)});
    ++id;
  }
  DataSet head(form_);
  head.tables_ = 0;
  head.body_ = R"([{"FrameType":"DataSetHeader","IsProgressive":false,"Version":"v2.0"})";
  head.AddTable("QueryProperties", "@ExtendedProperties", properties);
  body_.insert(0, head.body_);
}

}  // namespace parallax::api::kusto
