#include "api/admin/admin_api.h"

#include <algorithm>
#include <array>

#include "api/admin/import_route.h"
#include "api/admin/sql_route.h"
#include "api/common/http.h"
#include "base/crypto.h"
#include "base/text.h"
#include "document/json_writer.h"

namespace parallax::api::admin {
namespace {

// What the stars of a route's pattern stood for.
using Names = std::vector<std::string>;

struct Route {
  std::string_view method;
  std::string_view pattern;
  bool is_analytical;
  Result<std::string> (*run)(const AdminApi&, const net::Request&, const Names&);
};

Result<std::string> Sql(const AdminApi& api, const net::Request& request, const Names& /*names*/) {
  return RunSql(api.store, api.lake, api.engine, request.body);
}

Result<std::string> Import(const AdminApi& api, const net::Request& request, const Names& names) {
  return RunImport(api.store,
                   {names[0], names[1], request.QueryParameter("partitionKey"),
                    request.QueryParameter("overwrite") == "true"},
                   request.body);
}

Result<std::string> Flush(const AdminApi& api, const net::Request& /*request*/, const Names& names) {
  ASSIGN_OR_RETURN(const auto container, api.store.catalog()->FindContainer(names[0], names[1]));
  ASSIGN_OR_RETURN(const lake::FlushedTable table, api.lake.Flush(container->id));
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("location").String(table.location.string());
  json.Key("version").Integer(table.version).EndObject();
  return body;
}

constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "api/import/*/*", false, Import},
    {"POST", "api/lake/*/*/flush", false, Flush},
    {"POST", "api/sql", true, Sql},
});

std::optional<Names> Match(const Route& route, std::span<const std::string> steps) {
  const std::vector<std::string_view> pattern = Split(route.pattern, '/');
  if (pattern.size() != steps.size()) return std::nullopt;
  Names names;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (pattern[i] == "*") {
      names.push_back(steps[i]);
    } else if (pattern[i] != steps[i]) {
      return std::nullopt;
    }
  }
  return names;
}

Result<std::pair<const Route*, Names>> Admit(const net::Request& request, const AccountKey& key) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view authorization = request.Header("authorization");
  if (!EqualsIgnoreAsciiCase(authorization.substr(0, kScheme.size()), kScheme) ||
      !SecretsEqual(authorization.substr(kScheme.size()), key.text())) {
    return Fail(ErrorCode::kUnauthorized, "the request needs the account key, as Authorization: Bearer KEY");
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> steps, PathSteps(request.path));
  for (const Route& route : kRoutes) {
    std::optional<Names> names = Match(route, steps);
    if (names && route.method == request.method) return std::pair(&route, *std::move(names));
  }
  return Fail(ErrorCode::kNotFound, "there is no route {} {}", Abbreviate(request.method), Abbreviate(request.path));
}

}  // namespace

void AdminApi::Handle(const net::Request& request, net::Reply reply) const {
  auto admitted = Admit(request, key);
  if (!admitted) return reply(ErrorResponse(admitted.error()));
  const Route* route = admitted->first;
  (route->is_analytical ? analytics_workers : workers)
      .Submit([this, &request, route, names = std::move(admitted->second), reply = std::move(reply)]() mutable {
        Result<std::string> body = route->run(*this, request, names);
        reply(body ? net::Response(200, *std::move(body)) : ErrorResponse(body.error()));
      });
}

net::Response ErrorResponse(const Error& error) {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("error").BeginObject().Key("code").String(ErrorCodeName(error.code));
  json.Key("message").String(error.message);
  if (error.number != 0) json.Key("number").Integer(error.number);
  json.EndObject().EndObject();
  return net::Response(HttpStatus(error.code), std::move(body));
}

}  // namespace parallax::api::admin
