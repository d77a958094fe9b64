#include "api/cosmos/cosmos_api.h"

#include <algorithm>
#include <array>
#include <variant>

#include "api/common/http.h"
#include "api/cosmos/query_routes.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "api/cosmos/session.h"
#include "api/cosmos/signature.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using store::ResourceId;
using Weight = Scheduler::Weight;

// Runs on the network thread.
struct Quick {
  Answer (*run)(const Call&);
};
// Runs on a worker.
struct Blocking {
  Answer (*run)(const Call&);
};
// Starts where the scheduler says, and is answered by the commit thread.
struct Write {
  Status (*run)(const Call&, net::Reply&);
  Weight weight = Weight::kLight;
};

struct Route {
  std::string_view method;  // As MethodOf gives it.
  std::string_view pattern;
  std::variant<Quick, Blocking, Write> handler;
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/dbs/*/colls/*/docs/*", Quick{ReadDocument}},
    {"POST", "/dbs/*/colls/*/docs", Write{CreateDocument}},
    {"PUT", "/dbs/*/colls/*/docs/*", Write{ReplaceDocument}},
    {"DELETE", "/dbs/*/colls/*/docs/*", Write{DeleteDocument}},
    {"GET", "/dbs/*/colls/*/docs", Blocking{ListDocuments}},
    {"QUERY", "/dbs/*/colls/*/docs", Blocking{QueryDocuments}},
    {"PATCH", "/dbs/*/colls/*/docs/*", Write{PatchDocument, Weight::kHeavy}},
    {"BATCH", "/dbs/*/colls/*/docs", Write{RunBatch, Weight::kHeavy}},
    {"POST", "/dbs/*/colls/*/sprocs/*", Write{ExecuteProcedure, Weight::kScript}},
    {"GET", "/dbs/*/colls/*/sprocs", Blocking{ListScripts}},
    {"QUERY", "/dbs/*/colls/*/sprocs", Blocking{QueryScripts}},
    {"POST", "/dbs/*/colls/*/sprocs", Blocking{CreateScript}},
    {"GET", "/dbs/*/colls/*/sprocs/*", Blocking{ReadScript}},
    {"PUT", "/dbs/*/colls/*/sprocs/*", Blocking{ReplaceScript}},
    {"DELETE", "/dbs/*/colls/*/sprocs/*", Blocking{DeleteScript}},
    {"GET", "/dbs/*/colls/*/triggers", Blocking{ListScripts}},
    {"QUERY", "/dbs/*/colls/*/triggers", Blocking{QueryScripts}},
    {"POST", "/dbs/*/colls/*/triggers", Blocking{CreateScript}},
    {"GET", "/dbs/*/colls/*/triggers/*", Blocking{ReadScript}},
    {"PUT", "/dbs/*/colls/*/triggers/*", Blocking{ReplaceScript}},
    {"DELETE", "/dbs/*/colls/*/triggers/*", Blocking{DeleteScript}},
    {"GET", "/dbs/*/colls/*/udfs", Blocking{ListScripts}},
    {"QUERY", "/dbs/*/colls/*/udfs", Blocking{QueryScripts}},
    {"POST", "/dbs/*/colls/*/udfs", Blocking{CreateScript}},
    {"GET", "/dbs/*/colls/*/udfs/*", Blocking{ReadScript}},
    {"PUT", "/dbs/*/colls/*/udfs/*", Blocking{ReplaceScript}},
    {"DELETE", "/dbs/*/colls/*/udfs/*", Blocking{DeleteScript}},
    {"GET", "/dbs/*/colls/*/pkranges", Quick{ListRanges}},
    {"GET", "/dbs/*/colls/*", Quick{ReadContainer}},
    {"PUT", "/dbs/*/colls/*", Blocking{ReplaceContainer}},
    {"DELETE", "/dbs/*/colls/*", Blocking{DeleteContainer}},
    {"GET", "/dbs/*/colls", Blocking{ListContainers}},
    {"QUERY", "/dbs/*/colls", Blocking{QueryContainers}},
    {"POST", "/dbs/*/colls", Blocking{CreateContainer}},
    {"GET", "/dbs/*", Quick{ReadDatabase}},
    {"DELETE", "/dbs/*", Blocking{DeleteDatabase}},
    {"GET", "/dbs", Blocking{ListDatabases}},
    {"QUERY", "/dbs", Blocking{QueryDatabases}},
    {"POST", "/dbs", Blocking{CreateDatabase}},
    {"GET", "", Quick{ReadAccount}},
});

// The HTTP method, unless its headers make a POST a QUERY or a BATCH.
std::string_view MethodOf(const net::Request& request) {
  if (request.method != "POST") return request.method;
  if (IsQuery(request)) return "QUERY";
  return request.Flag("x-ms-cosmos-is-batch-request") ? "BATCH" : "POST";
}

Result<const Route*> FindRoute(const net::Request& request, std::span<const std::string> steps) {
  std::string pattern;
  for (std::size_t i = 0; i < steps.size(); ++i)
    pattern.append("/").append(i % 2 == 0 ? steps[i] : "*");
  if (pattern.ends_with("/docs") && !request.Header("a-im").empty()) {
    return Fail(ErrorCode::kUnsupported, "the change feed is not supported");
  }
  const std::string_view method = MethodOf(request);
  const auto* route = std::ranges::find_if(
      kRoutes, [&](const Route& each) { return each.method == method && each.pattern == pattern; });
  if (route == kRoutes.end()) {
    return Fail(ErrorCode::kUnsupported, "{} {} is not supported", Abbreviate(method),
                Abbreviate(pattern));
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
  if (call.database == nullptr)
    return Fail(ErrorCode::kNotFound, "there is no database '{}'", step);
  return {};
}

Status FindContainer(Call& call, const std::string& step) {
  if (!call.is_by_rid) {
    ASSIGN_OR_RETURN(call.container, call.catalog->FindContainer(call.database->name, step));
    return {};
  }
  call.container =
      call.catalog->ContainerWithId(ResourceId::Parse(step).value_or(ResourceId()).container);
  if (call.container == nullptr || call.container->database_id != call.database->id) {
    return Fail(ErrorCode::kNotFound, "there is no container with the rid '{}'", Abbreviate(step));
  }
  return {};
}

Status FindResources(Call& call, std::span<const std::string> steps) {
  for (const auto& [index, find] :
       {std::pair(1UZ, &FindDatabase), std::pair(3UZ, &FindContainer)}) {
    if (index >= steps.size()) return {};
    if (Status found = find(call, steps[index]); !found) {
      return WithSubStatus(std::unexpected(found.error()),
                           index + 1 < steps.size() ? kParentMissing : 0);
    }
  }
  if (steps.size() > 4) call.feed = steps[4];
  if (steps.size() > 5) call.id = steps[5];
  const std::string_view intended = call.request.Header("x-ms-cosmos-intended-collection-rid");
  if (steps.size() > 4 && !intended.empty() &&
      intended != ResourceId::Of(*call.container).ToString()) {
    return WithSubStatus(
        Fail(ErrorCode::kInvalidArgument, "the container has been deleted and made again"),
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
  ASSIGN_OR_RETURN(const SignedLink link,
                   CheckSignature(request, steps, key_, store_.clock().Now()));
  ASSIGN_OR_RETURN(const Route* route, FindRoute(request, steps));
  Call call{.request = request,
            .store = store_,
            .catalog = store_.catalog(),
            .is_by_rid = link == SignedLink::kByRid};
  RETURN_IF_ERROR(FindResources(call, steps));
  const bool is_of_documents = call.feed == "docs";
  if (is_of_documents) RETURN_IF_ERROR(CheckConsistencyLevel(call));

  if (const auto* write = std::get_if<Write>(&route->handler)) {
    const Weight weight = call.HasTriggers() ? Weight::kScript : write->weight;
    if (weight == Weight::kLight && !scheduler_.has_claims()) return write->run(call, reply);
    Schedule(weight, write->run, std::move(call), std::move(reply));
    return {};
  }
  if (is_of_documents) RETURN_IF_ERROR(CheckSessionToken(call));
  if (const auto* quick = std::get_if<Quick>(&route->handler)) {
    reply(ToResponse(quick->run(call)));
    return {};
  }
  if (route->method == "QUERY") call.client_gone = request.watch_for_disconnect();
  workers_.Submit([run = std::get<Blocking>(route->handler).run, is_of_documents,
                   call = std::move(call), reply = std::move(reply)]() mutable {
    net::Response response = ToResponse(run(call));
    // The Java SDK fails on a token of several ranges, which only its plan requests would get.
    if (is_of_documents && !call.request.Flag(kPlanHeader)) AddCurrentSession(response, call);
    reply(std::move(response));
  });
  return {};
}

void CosmosApi::Schedule(Weight weight, WriteRoute run, Call call, net::Reply reply) const {
  // A request with no partition key either needs none, or is refused as soon as it runs.
  const std::string partition = std::format(
      "{} {}", call.container->id, call.Partition().value_or(store::PartitionKey()).encoded_values);
  if (weight == Weight::kScript)
    call.on_conflict = [this, partition] { scheduler_.Claim(partition); };
  scheduler_.Schedule(weight, partition,
                      [run, call = std::move(call), reply = std::move(reply)]() mutable {
                        if (const Status started = run(call, reply); !started)
                          reply(ErrorResponse(started.error()));
                      });
}

}  // namespace parallax::api::cosmos
