#include "api/studio/studio_api.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "api/admin/admin_api.h"
#include "api/admin/lake_routes.h"
#include "api/common/bearer.h"
#include "api/common/http.h"
#include "api/common/route_event.h"
#include "api/studio/catalog.h"
#include "api/studio/dashboards.h"
#include "api/studio/page.h"
#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"

namespace parallax::api::studio {
namespace {

constexpr std::string_view kPagePrefix = "/studio/";
constexpr std::string_view kApiPrefix = "/api/studio/";

struct Call {
  StudioApi& api;
  const net::Request& request;
  std::string name;  // What the star of the route's pattern stood for.
  std::stop_token stop;
  Bearer bearer;
};

using Body = Result<std::string>;

net::Response Respond(Body body) {
  return body ? net::Response(200, *std::move(body)) : admin::ErrorResponse(body.error());
}

// A session cannot make links, or it could renew itself for ever.
Body NewLink(const Call& call) {
  if (call.bearer.is_session) return Fail(ErrorCode::kForbidden, "only a key can make a link");
  const std::string_view host = call.request.Header("host");
  if (!document::IsValidUtf8(host)) return Fail(ErrorCode::kInvalidArgument, "Host is not text");
  const std::string endpoint = Formatted("http{}://{}", call.request.is_tls ? "s" : "", host);
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject()
      .Key("link")
      .String(call.api.sign_in.MakeLink(endpoint, *call.bearer.key))
      .EndObject();
  return body;
}

Body SignOut(const Call& call) {
  if (!call.bearer.is_session)
    return Fail(ErrorCode::kInvalidArgument, "only a session can be ended: a key is regenerated");
  const net::Request& request = call.request;
  const Status ended =
      call.api.key.sessions().End(*call.bearer.key, BearerToken(request.Header("authorization")));
  if (call.bearer.role() == KeyRole::kAccount) {
    call.api.audit.Record(
        {{call.bearer.Title(), std::string(request.address), "HTTP"}, "sign out", "Studio"}, ended);
  }
  RETURN_IF_ERROR(ended);
  return "{}";
}

Body ImportUpload(const Call& call) {
  return call.api.uploads.Import(call.name, call.request, call.stop);
}

struct Route {
  std::string_view method;
  std::string_view pattern;
  KeyRole least_key;
  Body (*run)(const Call&);  // Null for the one that waits.
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "activity", KeyRole::kReadOnly,
     [](const Call& call) -> Body { return call.api.activity.Json(); }},
    {"GET", "catalog", KeyRole::kReadOnly,
     [](const Call& call) -> Body {
       return DescribeCatalog(call.api.store, call.api.kusto_tables);
     }},
    {"GET", "dashboards", KeyRole::kReadOnly,
     [](const Call& call) -> Body { return ListDashboards(call.api.store); }},
    {"PUT", "dashboards/*", KeyRole::kAccount,
     [](const Call& call) { return PutDashboard(call.api.store, call.name, call.request.body); }},
    {"DELETE", "dashboards/*", KeyRole::kAccount,
     [](const Call& call) { return DeleteDashboard(call.api.store, call.name); }},
    {"POST", "imports/*", KeyRole::kAccount, ImportUpload},
    {"POST", "links", KeyRole::kReadOnly, NewLink},
    {"DELETE", "session", KeyRole::kReadOnly, SignOut},
    {"GET", "storage", KeyRole::kReadOnly,
     [](const Call& call) -> Body {
       return DescribeStorage(call.api.store, call.api.lake, call.api.data_folder);
     }},
    {"POST", "tail", KeyRole::kReadOnly,
     [](const Call& call) { return ReadTail(call.api.store, call.request.body); }},
    {"POST", "uploads", KeyRole::kAccount,
     [](const Call& call) { return call.api.uploads.Begin(call.request.body); }},
    {"POST", "uploads/*", KeyRole::kAccount,
     [](const Call& call) { return call.api.uploads.Append(call.name, call.request.body); }},
    {"DELETE", "uploads/*", KeyRole::kAccount,
     [](const Call& call) { return call.api.uploads.Discard(call.name); }},
    {"POST", "wait", KeyRole::kReadOnly, nullptr},
});

// The pieces of an upload are only documents on their way.
template <typename Outcome>
void Audit(const Route& route, const Call& call, const Outcome& outcome) {
  if (route.least_key != KeyRole::kAccount || route.pattern.starts_with("uploads")) return;
  call.api.audit.Record(RouteEvent(call.request, call.bearer.Title(), "HTTP",
                                   Formatted("{}{}", kApiPrefix, route.pattern)),
                        outcome);
}

Result<const Route*> Admit(Call& call) {
  const net::Request& request = call.request;
  ASSIGN_OR_RETURN(call.bearer, AdmitBearer(request, call.api.key, call.api.audit));
  ASSIGN_OR_RETURN(const std::vector<std::string> steps,
                   PathSteps(request.path.substr(kApiPrefix.size())));
  std::string pattern = steps.empty() ? "" : steps.front();
  for (std::size_t i = 1; i < steps.size(); ++i) pattern += "/*";
  const auto* route = std::ranges::find_if(kRoutes, [&](const Route& each) {
    return each.method == request.method && each.pattern == pattern;
  });
  if (route == kRoutes.end()) {
    return Fail(ErrorCode::kNotFound, "there is no route {} {}", Abbreviate(request.method),
                Abbreviate(request.path));
  }
  if (const Status allowed = RequireRole(call.bearer, route->least_key); !allowed) {
    Audit(*route, call, allowed);
    return std::unexpected(allowed.error());
  }
  call.name = steps.back();
  return route;
}

// Takes {database, after}, and gives the {sequence} of the latest change once that differs.
void AwaitChange(ChangeWatch& watch, std::string_view body, net::Reply reply) {
  using document::Type;
  document::Parser parser;
  const auto request =
      admin::ReadBody(parser, body, {{"database", Type::kString}, {"after", Type::kInteger}});
  if (!request) return reply(admin::ErrorResponse(request.error()));
  const document::Value& after = (**request)["after"];
  watch.Await(std::string((**request)["database"].string()),
              after.exists() ? std::optional<store::Sequence>(after.integer()) : std::nullopt,
              [reply = std::move(reply)](store::Sequence latest) mutable {
                reply(net::Response(200, Formatted(R"({{"sequence":{}}})", latest)));
              });
}

void StartSession(StudioApi& api, const net::Request& request, net::Reply reply) {
  const Result<const Key*> key = api.sign_in.Admit(request);
  if (!key) return reply(admin::ErrorResponse(key.error()));
  api.workers.Submit([&api, &request, key = *key, reply = std::move(reply)]() mutable {
    reply(Respond(api.sign_in.StartSession(request, *key)));
  });
}

// What needs no key.
net::Response AnswerForPage(const net::Request& request) {
  if (request.method != "GET" && request.method != "HEAD")
    return admin::ErrorResponse({ErrorCode::kNotFound, "Studio's files can only be read"});
  if (!request.path.starts_with(kPagePrefix))
    return net::Response(302).AddHeader("Location", kPagePrefix);
  Result<net::Response> file = ServeFile(request.path.substr(kPagePrefix.size()));
  return file ? *std::move(file) : admin::ErrorResponse(file.error());
}

}  // namespace

bool StudioApi::Serves(const net::Request& request) {
  const std::string_view path = request.path;
  if (path == "/") return request.Header("sec-fetch-dest") == "document";
  return path == "/studio" || path.starts_with(kPagePrefix) || path.starts_with(kApiPrefix);
}

void StudioApi::Handle(const net::Request& request, net::Reply reply) {
  if (request.method == "POST" && request.path == "/studio/session")
    return StartSession(*this, request, std::move(reply));
  if (!request.path.starts_with(kApiPrefix)) return reply(AnswerForPage(request));
  Call call{*this, request};
  const Result<const Route*> route = Admit(call);
  if (!route) return reply(admin::ErrorResponse(route.error()));
  const auto run = (*route)->run;
  if (run == nullptr) return AwaitChange(watch, request.body, std::move(reply));
  if (run == ImportUpload) call.stop = request.watch_for_disconnect();
  (run == ImportUpload ? importers : workers)
      .Submit([route = *route, call = std::move(call), reply = std::move(reply)]() mutable {
        Body body = route->run(call);
        Audit(*route, call, body);
        reply(Respond(std::move(body)));
      });
}

}  // namespace parallax::api::studio
