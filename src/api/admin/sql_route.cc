#include "api/admin/sql_route.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>
#include <utility>
#include <vector>

#include "api/admin/sql_reply.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lang/tsql/batch/batch.h"

namespace parallax::api::admin {
namespace {

using document::Type;
using document::Value;

// For the request before this one, which may have been cancelled only just now.
constexpr std::chrono::seconds kPatience(5);

struct Property {
  std::string_view name;
  Type type;
  std::string_view wanted;
};

constexpr auto kProperties = std::to_array<Property>({
    {"query", Type::kString, "a string"},
    {"database", Type::kString, "a string"},
    {"parameters", Type::kObject, "an object"},
    {"session", Type::kString, "a string"},
    {"stream", Type::kBoolean, "true or false"},
    {"continueOnError", Type::kBoolean, "true or false"},
    {"readOnly", Type::kBoolean, "true or false"},
});

Status CheckRequest(const Value& request) {
  for (const Value& given : request) {
    const auto* property = std::ranges::find(kProperties, given.key(), &Property::name);
    if (property == kProperties.end()) {
      return Fail(ErrorCode::kUnsupported, "the property '{}' is not supported",
                  Abbreviate(given.key()));
    }
    if (given.is(property->type) || given.is(Type::kNull)) continue;
    return Fail(ErrorCode::kInvalidArgument, "'{}' must be {}", property->name, property->wanted);
  }
  if (!request["query"].is(Type::kString)) {
    return Fail(ErrorCode::kInvalidArgument, "the request needs a 'query'");
  }
  return {};
}

// The arguments of sp_executesql. An array or an object is passed as its JSON text.
Result<std::vector<sql::Parameter>> ArgumentsOf(const Value& request) {
  std::vector<sql::Parameter> arguments(2, {.type = plan::NationalText()});
  std::string declarations;
  for (const Value& given : request["parameters"]) {
    sql::Parameter& parameter = arguments.emplace_back(std::string(given.key()));
    if (!parameter.name.starts_with('@')) parameter.name.insert(0, "@");
    const auto alone = lang::tsql::batch::ParseParameters(parameter.name + " int");
    if (!alone || alone->front().name != parameter.name) {
      return Fail(ErrorCode::kInvalidArgument, "'{}' cannot name a parameter",
                  Abbreviate(given.key()));
    }
    const auto set = [&](const plan::Type& type, std::string_view spelling,
                         plan::OwnedValue value) {
      parameter.type = type;
      parameter.value = std::move(value);
      declarations +=
          Formatted("{}{} {}", declarations.empty() ? "" : ",", parameter.name, spelling);
    };
    switch (given.type()) {
      case Type::kBoolean: set(plan::kBoolean, "bit", given.boolean()); break;
      case Type::kInteger: set(plan::kInt64, "bigint", given.integer()); break;
      case Type::kDouble: set(plan::kDouble, "float", given.number()); break;
      case Type::kNull: set(plan::NationalText(), "nvarchar(max)", {}); break;
      default:
        set(plan::NationalText(), "nvarchar(max)",
            std::string(given.is(Type::kString) ? given.string() : given.json()));
    }
  }
  arguments[0].value = std::string(request["query"].string());
  arguments[1].value = std::move(declarations);
  return arguments;
}

Status RunOn(sql::Session& session, const Value& request, SqlReply& reply,
             const std::stop_token& stop) {
  if (request["parameters"].empty())
    return session.RunScript(request["query"].string(), reply, stop);
  ASSIGN_OR_RETURN(std::vector<sql::Parameter> arguments, ArgumentsOf(request));
  RETURN_IF_ERROR(session.Call("sp_executesql", arguments, reply, stop));
  return {};
}

std::unexpected<Error> NoSuchSession() {
  return Fail(ErrorCode::kNotFound,
              "there is no such session: it was closed, or made way for newer ones");
}

}  // namespace

Result<std::string> SqlRoutes::Run(const net::Request& request, const Bearer& bearer,
                                   const std::stop_token& stop) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* parsed, parser.ParseObject(request.body));
  const Value& body = *parsed;
  RETURN_IF_ERROR(CheckRequest(body));
  const KeyRole key = body["readOnly"].boolean() ? KeyRole::kReadOnly : bearer.role();
  const std::string_view token = body["session"].string();
  ASSIGN_OR_RETURN(const std::shared_ptr<Kept> kept,
                   token.empty() ? Open(request, bearer, key, body["database"].string(),
                                        body["session"].is(Type::kString))
                                 : Find(token, key));
  const std::unique_lock lock(kept->in_use, kPatience);
  if (!lock) return Fail(ErrorCode::kAlreadyExists, "the session is running another request");

  const bool goes_on = body["continueOnError"].boolean();
  WholeReply whole(goes_on);
  StreamedReply streamed(goes_on, [&](std::string_view lines) {
    const std::stop_token running = kept->session->stop_token();
    return request.send_piece(lines, running.stop_possible() ? running : stop);
  });
  SqlReply& reply = body["stream"].boolean() ? static_cast<SqlReply&>(streamed) : whole;
  Status outcome =
      reply.Start(kept->token).and_then([&] { return RunOn(*kept->session, body, reply, stop); });
  const bool is_over = !outcome && outcome.error().number == sql::kSessionKilled;
  Result<std::string> last = reply.Finish(std::move(outcome));
  // Nobody can use a session whose token they were never given.
  if (is_over || (!last && token.empty())) std::ignore = CloseSession(kept->token);
  if (!last || &reply == &whole) return last;
  RETURN_IF_ERROR(request.send_piece(*last, stop));
  return "";
}

Result<std::shared_ptr<SqlRoutes::Kept>> SqlRoutes::Open(const net::Request& request,
                                                         const Bearer& bearer, KeyRole key,
                                                         std::string_view database, bool is_kept) {
  const std::string_view program = request.Header("user-agent");
  auto kept = std::make_shared<Kept>("", key);
  ASSIGN_OR_RETURN(
      kept->session,
      service_.Open(SqlRole(key), database,
                    {.program = document::IsValidUtf8(program) ? Abbreviate(program) : "",
                     .address = std::string(request.address),
                     .is_encrypted = request.is_tls,
                     .credential = {bearer.Title(), bearer.key->revoked}}));
  if (!is_kept) return kept;
  kept->token = EncodeHex(RandomBytes(16));
  const std::scoped_lock lock(mutex_);
  // Each key has its own share, so that a reader cannot close the owner's sessions.
  auto peers = kept_ | std::views::filter([&](auto& each) { return each.second->key == key; });
  if (std::cmp_equal(std::ranges::distance(peers), limits::kKeptSqlSessions)) {
    const auto last_use = [](auto& each) { return each.second->last_use; };
    kept_.erase(std::ranges::min_element(peers, {}, last_use).base());
  }
  kept->last_use = ++uses_;
  return kept_[kept->token] = kept;
}

Result<std::shared_ptr<SqlRoutes::Kept>> SqlRoutes::Find(std::string_view token, KeyRole key) {
  const std::scoped_lock lock(mutex_);
  const auto found = kept_.find(token);
  if (found == kept_.end() || found->second->key != key) return NoSuchSession();
  found->second->last_use = ++uses_;
  return found->second;
}

Result<std::string> SqlRoutes::CloseSession(std::string_view token) {
  const std::scoped_lock lock(mutex_);
  if (kept_.erase(std::string(token)) == 0) return NoSuchSession();
  return "{}";
}

std::string SqlRoutes::ListQueries() const {
  const Timestamp now = Clock::System().Now();
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("queries").BeginArray();
  for (const sql::Activity& session : service_.ListSessions()) {
    if (!session.request) continue;
    const auto& [text, started, rows] = *session.request;
    json.BeginObject().Key("id").Integer(session.session_id).Key("login").String(session.login);
    json.Key("database").String(session.database).Key("protocol").String(session.client.protocol);
    json.Key("program").String(session.client.program).Key("host").String(session.client.host);
    json.Key("started").String(Formatted("{:%FT%T}Z", started));
    json.Key("seconds").Double(std::chrono::duration<double>(now - started).count());
    json.Key("rows").Integer(rows).Key("text").String(text).EndObject();
  }
  json.EndArray().EndObject();
  return body;
}

Result<std::string> SqlRoutes::CancelQuery(std::string_view id) const {
  const std::optional<int> number = ParseNumber<int>(id);
  if (!number)
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not the id of a query", Abbreviate(id));
  RETURN_IF_ERROR(service_.Cancel(*number));
  return "{}";
}

}  // namespace parallax::api::admin
