#include "api/cosmos/cosmos_api.h"

#include <algorithm>
#include <array>
#include <variant>

#include "api/common/http.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "api/cosmos/signature.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using store::ResourceId;

// Runs on the network thread.
struct Quick {
  Answer (*run)(const Call&);
};
// Runs on a worker.
struct Blocking {
  Answer (*run)(const Call&);
};
// Starts on the network thread, and is answered by the commit thread.
struct Write {
  Status (*run)(const Call&, net::Reply&);
};

struct Route {
  std::string_view method;
  std::string_view pattern;
  std::variant<Quick, Blocking, Write> handler;
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/dbs/*/colls/*/docs/*", Quick{ReadDocument}},
    {"POST", "/dbs/*/colls/*/docs", Write{CreateDocument}},
    {"PUT", "/dbs/*/colls/*/docs/*", Write{ReplaceDocument}},
    {"DELETE", "/dbs/*/colls/*/docs/*", Write{DeleteDocument}},
    {"GET", "/dbs/*/colls/*/docs", Blocking{ListDocuments}},
    {"GET", "/dbs/*/colls/*/pkranges", Quick{ListRanges}},
    {"GET", "/dbs/*/colls/*", Quick{ReadContainer}},
    {"PUT", "/dbs/*/colls/*", Blocking{ReplaceContainer}},
    {"DELETE", "/dbs/*/colls/*", Blocking{DeleteContainer}},
    {"GET", "/dbs/*/colls", Blocking{ListContainers}},
    {"POST", "/dbs/*/colls", Blocking{CreateContainer}},
    {"GET", "/dbs/*", Quick{ReadDatabase}},
    {"DELETE", "/dbs/*", Blocking{DeleteDatabase}},
    {"GET", "/dbs", Blocking{ListDatabases}},
    {"POST", "/dbs", Blocking{CreateDatabase}},
    {"GET", "", Quick{ReadAccount}},
});

// Headers that make a request mean something that Parallax does not do.
constexpr auto kRefusedHeaders = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"x-ms-documentdb-isquery", "NoSQL queries"},
    {"x-ms-cosmos-is-query-plan-request", "NoSQL queries"},
    {"x-ms-cosmos-is-batch-request", "batch and bulk requests"},
    {"x-ms-documentdb-pre-trigger-include", "triggers"},
    {"x-ms-documentdb-post-trigger-include", "triggers"},
});

Result<const Route*> FindRoute(const net::Request& request, std::span<const std::string> steps) {
  std::string pattern;
  for (std::size_t i = 0; i < steps.size(); ++i) pattern.append("/").append(i % 2 == 0 ? steps[i] : "*");
  for (const auto& [header, feature] : kRefusedHeaders) {
    const std::string_view value = request.Header(header);
    if (!value.empty() && !EqualsIgnoreAsciiCase(value, "false")) {
      return Fail(ErrorCode::kUnsupported, "{} are not supported", feature);
    }
  }
  if (pattern.ends_with("/docs") && !request.Header("a-im").empty()) {
    return Fail(ErrorCode::kUnsupported, "the change feed is not supported");
  }
  const auto* route = std::ranges::find_if(
      kRoutes, [&](const Route& each) { return each.method == request.method && each.pattern == pattern; });
  if (route == kRoutes.end()) {
    return Fail(ErrorCode::kUnsupported, "{} {} is not supported", Abbreviate(request.method), Abbreviate(pattern));
  }
  return route;
}

Status FindDatabase(Call& call, const std::string& step) {
  const std::optional<ResourceId> rid = ResourceId::Parse(step);
  call.is_by_rid = call.is_by_rid || (rid && !call.catalog->databases.contains(step));
  if (!call.is_by_rid) {
    ASSIGN_OR_RETURN(call.database, call.catalog->FindDatabase(step));
    return {};
  }
  if (rid && rid->container == 0) call.database = call.catalog->DatabaseWithId(rid->database);
  if (call.database == nullptr) return Fail(ErrorCode::kNotFound, "there is no database '{}'", step);
  return {};
}

Status FindContainer(Call& call, const std::string& step) {
  if (!call.is_by_rid) {
    ASSIGN_OR_RETURN(call.container, call.catalog->FindContainer(call.database->name, step));
    return {};
  }
  call.container = call.catalog->ContainerWithId(ResourceId::Parse(step).value_or(ResourceId()).container);
  if (call.container == nullptr || call.container->database_id != call.database->id) {
    return Fail(ErrorCode::kNotFound, "there is no container with the rid '{}'", Abbreviate(step));
  }
  return {};
}

Status FindResources(Call& call, std::span<const std::string> steps) {
  for (const auto& [index, find] : {std::pair(1UZ, &FindDatabase), std::pair(3UZ, &FindContainer)}) {
    if (index >= steps.size()) return {};
    if (Status found = find(call, steps[index]); !found) {
      return WithSubStatus(std::unexpected(found.error()), index + 1 < steps.size() ? kParentMissing : 0);
    }
  }
  if (steps.size() > 5) call.id = steps[5];
  const std::string_view intended = call.request.Header("x-ms-cosmos-intended-collection-rid");
  if (steps.size() > 4 && !intended.empty() && intended != ResourceId::Of(*call.container).ToString()) {
    return WithSubStatus(Fail(ErrorCode::kInvalidArgument, "the container has been deleted and made again"),
                         kContainerRecreated);
  }
  return {};
}

net::Response ToResponse(Answer answer) {
  return answer ? *std::move(answer) : ErrorResponse(answer.error());
}

}  // namespace

void CosmosApi::Handle(const net::Request& request, net::Reply reply) const {
  if (const Status started = Start(request, reply); !started) reply(ErrorResponse(started.error()));
}

Status CosmosApi::Start(const net::Request& request, net::Reply& reply) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> steps, PathSteps(request.path));
  ASSIGN_OR_RETURN(const SignedLink link, CheckSignature(request, steps, key_, store_.clock().Now()));
  ASSIGN_OR_RETURN(const Route* route, FindRoute(request, steps));
  Call call{.request = request, .store = store_, .catalog = store_.catalog(),
            .is_by_rid = link == SignedLink::kByRid};
  RETURN_IF_ERROR(FindResources(call, steps));

  if (const auto* write = std::get_if<Write>(&route->handler)) return write->run(call, reply);
  if (const auto* quick = std::get_if<Quick>(&route->handler)) {
    reply(ToResponse(quick->run(call)));
    return {};
  }
  workers_.Submit([run = std::get<Blocking>(route->handler).run, call = std::move(call),
                   reply = std::move(reply)]() mutable { reply(ToResponse(run(call))); });
  return {};
}

}  // namespace parallax::api::cosmos
