#include "api/admin/sql_route.h"

#include <span>

#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "engine/engine.h"
#include "lang/tsql/compiler.h"
#include "lang/tsql/types.h"
#include "plan/calendar.h"

namespace parallax::api::admin {
namespace {

Status CheckRequest(const document::Value& request) {
  for (const document::Value& property : request) {
    if (property.key() == "database" || property.key() == "query") continue;
    return Fail(ErrorCode::kUnsupported, "the property '{}' is not supported",
                Abbreviate(property.key()));
  }
  const document::Value& database = request["database"];
  if (!request["query"].is(document::Type::kString) ||
      (database.type() > document::Type::kNull && !database.is(document::Type::kString))) {
    return Fail(ErrorCode::kInvalidArgument, "'query', and 'database' if given, must be strings");
  }
  return {};
}

void WriteCell(document::JsonWriter& json, const plan::Value& value, const plan::Type& type) {
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    json.String(*text);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    type.is_temporal() ? json.String(plan::FormatIsoTime(*integer, type)) : json.Integer(*integer);
  } else if (const auto* number = std::get_if<double>(&value)) {
    json.Double(*number);
  } else if (const auto* decimal = std::get_if<plan::Wide>(&value)) {
    json.Json(plan::FormatDecimal(*decimal, type.scale));
  } else if (const auto* boolean = std::get_if<bool>(&value)) {
    json.Boolean(*boolean);
  } else {
    json.Null();
  }
}

Result<std::string> WriteResult(engine::Engine& engine, const plan::Query& query,
                                const std::stop_token& stop) {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("columns").BeginArray();
  for (const plan::Output& output : query.outputs) {
    json.BeginObject().Key("name").String(output.name);
    json.Key("type").String(lang::tsql::TypeName(output.value->type)).EndObject();
  }
  json.EndArray().Key("rows").BeginArray();
  const auto write_row = [&](std::span<const plan::Value> row) -> Status {
    json.BeginArray();
    for (std::size_t i = 0; i < row.size(); ++i) {
      WriteCell(json, row[i], query.outputs[i].value->type);
      if (body.size() <= limits::kSqlResultBytes) continue;
      return Fail(ErrorCode::kTooLarge,
                  "the result is larger than the limit of {} MiB; narrow it, or page through it "
                  "with OFFSET and FETCH",
                  limits::kSqlResultBytes / limits::kMebibyte);
    }
    json.EndArray();
    return {};
  };
  RETURN_IF_ERROR(engine.Run(query, write_row, stop));
  json.EndArray().EndObject();
  return body;
}

}  // namespace

Result<std::string> RunSql(const store::Store& store, lake::Lake& lake, engine::Engine& engine,
                           std::string_view request_body, const std::stop_token& stop) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* request, parser.ParseObject(request_body));
  RETURN_IF_ERROR(CheckRequest(*request));
  const std::shared_ptr<const store::Catalog> catalog = store.catalog();
  const lang::tsql::Session session{*catalog, lake, (*request)["database"].string(),
                                    store.clock().Now()};
  ASSIGN_OR_RETURN(const plan::Query query,
                   lang::tsql::Compile((*request)["query"].string(), session));
  ASSIGN_OR_RETURN(const plan::Query shown,
                   query.is_explained ? engine.Explain(query, stop) : query);
  return WriteResult(engine, shown, stop);
}

}  // namespace parallax::api::admin
