#include "api/kusto/kusto_api.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/common/bearer.h"
#include "api/common/http.h"
#include "api/kusto/data_set.h"
#include "base/crypto.h"
#include "base/text.h"
#include "document/parser.h"
#include "kusto/command.h"

namespace parallax::api::kusto {
namespace {

using document::Type;
using document::Value;
using parallax::kusto::Request;
using parallax::kusto::Service;
using Form = DataSet::Form;

constexpr std::size_t kLongestHeaderKept = 256;

// Clients show the text of a 400, and hide that of a 404.
int StatusOf(ErrorCode code) {
  if (code == ErrorCode::kNotFound || code == ErrorCode::kAlreadyExists) return 400;
  if (code == ErrorCode::kTimedOut) return 504;
  if (code == ErrorCode::kContended) return 409;
  return HttpStatus(code) == 500 ? 520 : HttpStatus(code);
}

std::string HeaderText(const net::Request& request, std::string_view name) {
  const std::string_view text = request.Header(name).substr(0, kLongestHeaderKept);
  return document::IsValidUtf8(text) ? std::string(text) : "";
}

Status ReadProperties(const Value& properties, Request& request) {
  if (properties.type() <= Type::kNull) return {};
  if (!properties.is(Type::kObject))
    return Fail(ErrorCode::kInvalidArgument, "'properties' must be an object, or its JSON text");
  for (const Value& group : properties) {
    const std::string name = AsciiLower(group.key());
    if (name != "options" && name != "parameters") continue;
    if (!group.is(Type::kObject) && !group.is(Type::kNull))
      return Fail(ErrorCode::kInvalidArgument, "'{}' must be an object", group.key());
    for (const Value& value : group) {
      if (value.is(Type::kNull) && name == "options") continue;
      (name == "options" ? request.options : request.parameters)
          .emplace(value.key(), value.is(Type::kString) ? value.string() : value.json());
    }
  }
  return {};
}

Status ReadBody(std::string_view text, Request& request) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* body, parser.ParseObject(text));
  if (!(*body)["csl"].is(Type::kString))
    return Fail(ErrorCode::kInvalidArgument, "the request needs its text as the string 'csl'");
  request.text = (*body)["csl"].string();
  // That is what clients send when they have been given no database.
  if (const auto name = (*body)["db"].string(); name != "NetDefaultDB") request.database = name;
  const Value& properties = (*body)["properties"];
  if (!properties.is(Type::kString)) return ReadProperties(properties, request);
  if (properties.string().empty()) return {};
  document::Parser inner;
  ASSIGN_OR_RETURN(const Value* parsed, inner.Parse(properties.string()));
  return ReadProperties(*parsed, request);
}

Result<Request> ReadRequest(const net::Request& http, Form form, const Bearer& bearer,
                            std::string id) {
  const KeyRole role = bearer.role();
  Request request{.why_read_only = role != KeyRole::kAccount ? "it has the read-only key"
                                   : form != Form::kCommand  ? "it was not sent to /v1/rest/mgmt"
                                                             : "",
                  .client = {.program = HeaderText(http, "x-ms-app"),
                             .library = HeaderText(http, "x-ms-client-version"),
                             .address = std::string(http.address),
                             .protocol = "Kusto",
                             .is_encrypted = http.is_tls,
                             .request_id = std::move(id),
                             .credential = {bearer.Title(), bearer.key->revoked}}};
  RETURN_IF_ERROR(ReadBody(http.body, request));
  return request;
}

Result<std::string> Execute(Service& service, const Request& request, Form form,
                            const std::stop_token& stop) {
  const bool is_command = parallax::kusto::IsCommand(request.text);
  // Several results need the table of contents that only a query's response has.
  DataSet results(form == Form::kVersion2 ? form : is_command ? Form::kCommand : Form::kVersion1);
  const Status outcome = service.Execute(request, results, stop);
  const bool is_truncated = !outcome && outcome.error().code == ErrorCode::kTooLarge &&
                            outcome.error().number == parallax::kusto::kTruncated;
  if (!outcome && (!is_truncated || is_command)) return std::unexpected(outcome.error());
  return std::move(results).Finish(request.client.request_id, service.tables.store().clock().Now(),
                                   outcome ? std::nullopt : std::optional(outcome.error()));
}

Result<std::string> Ingest(Service& service, const net::Request& http, KeyRole role) {
  if (role != KeyRole::kAccount)
    return Fail(ErrorCode::kForbidden, "ingestion needs the account key, not the read-only one");
  ASSIGN_OR_RETURN(const std::vector<std::string> steps, PathSteps(http.path));
  if (steps.size() != 5)
    return Fail(ErrorCode::kInvalidArgument, "the route is /v1/rest/ingest/DATABASE/TABLE");
  parallax::kusto::DataOptions options{.is_streamed = true};
  for (const std::string_view pair : Split(http.query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    const std::optional<std::string> value = http.QueryParameter(name);
    if (pair.empty()) continue;
    if (name == "sourceKind")
      return Fail(ErrorCode::kUnsupported, "ingestion from a URI is not supported: send the data");
    if ((name != "streamFormat" && name != "mappingName") || !value ||
        !document::IsValidUtf8(*value))
      return Fail(ErrorCode::kInvalidArgument, "the parameters are streamFormat and mappingName");
    (name == "streamFormat" ? options.format : options.mapping) = *value;
  }
  RETURN_IF_ERROR(service.Ingest(steps[3], steps[4], http.body, options));
  DataSet results(Form::kCommand);
  results.BeginTable(
      "", parallax::kusto::RowsOf("ConsumedRecordsCount:long UpdatePolicyStatus").columns, "");
  return std::move(results).Finish("", {}, std::nullopt);
}

std::optional<Form> FormOf(std::string_view path) {
  if (path == "/v1/rest/mgmt") return Form::kCommand;
  if (path == "/v1/rest/query") return Form::kVersion1;
  return path == "/v2/rest/query" ? std::optional(Form::kVersion2) : std::nullopt;
}

}  // namespace

void KustoApi::Handle(const net::Request& request, net::Reply reply) const {
  const std::optional<Form> form = FormOf(request.path);
  // Clients ask for /v1/rest/auth/metadata with no token, and take a 404 as "no sign-in service".
  if (request.method != "POST" || (!form && !request.path.starts_with("/v1/rest/ingest/"))) {
    return reply(net::Response(
        404, ErrorJson({ErrorCode::kNotFound,
                        "the routes are POST /v1/rest/mgmt, /v1/rest/query, /v2/rest/query and "
                        "/v1/rest/ingest/DATABASE/TABLE"})));
  }
  const Result<Bearer> bearer = AdmitBearer(request, key, service.audit, "Kusto");
  if (!bearer) return reply(ErrorResponse(bearer.error()));
  std::string id = HeaderText(request, "x-ms-client-request-id");
  if (id.empty()) id = RandomUuid();
  auto answer = [id, reply = std::move(reply)](Result<std::string> body) mutable {
    net::Response response =
        body ? net::Response(200, *std::move(body)) : ErrorResponse(body.error());
    reply(std::move(response.AddHeader("x-ms-client-request-id", id)));
  };
  if (!form) {
    return workers.Submit(
        [this, &request, role = bearer->role(), answer = std::move(answer)]() mutable {
          answer(Ingest(service, request, role));
        });
  }
  Result<Request> read = ReadRequest(request, *form, *bearer, std::move(id));
  if (!read) return answer(std::unexpected(read.error()));
  // A command with no query in it must not wait behind queries, which it may be meant to cancel.
  const bool has_query = !parallax::kusto::IsCommand(read->text) || read->text.contains('|');
  (has_query ? analytics_workers : workers)
      .Submit(
          [this, read = *std::move(read), form = *form, stop = request.watch_for_disconnect(),
           answer = std::move(answer)]() mutable { answer(Execute(service, read, form, stop)); });
}

net::Response ErrorResponse(const Error& error) {
  return net::Response(StatusOf(error.code), ErrorJson(error));
}

}  // namespace parallax::api::kusto
