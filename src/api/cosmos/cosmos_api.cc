#include "api/cosmos/cosmos_api.h"

#include <algorithm>
#include <array>
#include <variant>

#include "api/common/http.h"
#include "api/common/route_event.h"
#include "api/cosmos/access.h"
#include "api/cosmos/change_feed.h"
#include "api/cosmos/query_routes.h"
#include "api/cosmos/region_gate.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/resource_path.h"
#include "api/cosmos/routes.h"
#include "api/cosmos/session.h"
#include "base/format.h"
#include "base/text.h"
#include "region/node.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using enum Access;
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

}  // namespace

struct Route {
  std::string_view method;  // As MethodOf gives it, or CHANGES for a GET of the change feed.
  std::string_view pattern;
  Access access;
  std::variant<Quick, Blocking, Write> handler;
};

namespace {

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/dbs/*/colls/*/docs/*", kRead, Quick{ReadDocument}},
    {"POST", "/dbs/*/colls/*/docs", kWrite, Write{CreateDocument}},
    {"PUT", "/dbs/*/colls/*/docs/*", kWrite, Write{ReplaceDocument}},
    {"DELETE", "/dbs/*/colls/*/docs/*", kWrite, Write{DeleteDocument}},
    {"GET", "/dbs/*/colls/*/docs", kRead, Blocking{ListDocuments}},
    {"CHANGES", "/dbs/*/colls/*/docs", kRead, Blocking{ReadChangeFeed}},
    {"QUERY", "/dbs/*/colls/*/docs", kRead, Blocking{QueryDocuments}},
    {"PLAN", "/dbs/*/colls/*/docs", kDescribe, Blocking{QueryDocuments}},
    {"PATCH", "/dbs/*/colls/*/docs/*", kWrite, Write{PatchDocument, Weight::kHeavy}},
    {"BATCH", "/dbs/*/colls/*/docs", kWrite, Write{RunBatch, Weight::kHeavy}},
    {"POST", "/dbs/*/colls/*/sprocs/*", kExecute, Write{ExecuteProcedure, Weight::kScript}},
    {"POST", "/dbs/*/colls/*/operations/partitionkeydelete", kExecute, Blocking{DeletePartition}},
    {"GET", "/dbs/*/colls/*/sprocs", kRead, Blocking{ListChildren}},
    {"QUERY", "/dbs/*/colls/*/sprocs", kRead, Blocking{ListChildren}},
    {"POST", "/dbs/*/colls/*/sprocs", kWrite, Blocking{CreateChild}},
    {"GET", "/dbs/*/colls/*/sprocs/*", kRead, Blocking{ReadChild}},
    {"PUT", "/dbs/*/colls/*/sprocs/*", kWrite, Blocking{ReplaceChild}},
    {"DELETE", "/dbs/*/colls/*/sprocs/*", kWrite, Blocking{DeleteChild}},
    {"GET", "/dbs/*/colls/*/triggers", kRead, Blocking{ListChildren}},
    {"QUERY", "/dbs/*/colls/*/triggers", kRead, Blocking{ListChildren}},
    {"POST", "/dbs/*/colls/*/triggers", kWrite, Blocking{CreateChild}},
    {"GET", "/dbs/*/colls/*/triggers/*", kRead, Blocking{ReadChild}},
    {"PUT", "/dbs/*/colls/*/triggers/*", kWrite, Blocking{ReplaceChild}},
    {"DELETE", "/dbs/*/colls/*/triggers/*", kWrite, Blocking{DeleteChild}},
    {"GET", "/dbs/*/colls/*/udfs", kRead, Blocking{ListChildren}},
    {"QUERY", "/dbs/*/colls/*/udfs", kRead, Blocking{ListChildren}},
    {"POST", "/dbs/*/colls/*/udfs", kWrite, Blocking{CreateChild}},
    {"GET", "/dbs/*/colls/*/udfs/*", kRead, Blocking{ReadChild}},
    {"PUT", "/dbs/*/colls/*/udfs/*", kWrite, Blocking{ReplaceChild}},
    {"DELETE", "/dbs/*/colls/*/udfs/*", kWrite, Blocking{DeleteChild}},
    {"GET", "/dbs/*/colls/*/conflicts", kRead, Quick{ListConflicts}},
    {"QUERY", "/dbs/*/colls/*/conflicts", kRead, Quick{ListConflicts}},
    {"GET", "/dbs/*/colls/*/conflicts/*", kRead, Quick{NoSuchConflict}},
    {"DELETE", "/dbs/*/colls/*/conflicts/*", kWrite, Quick{NoSuchConflict}},
    {"GET", "/dbs/*/colls/*/pkranges", kDescribe, Quick{ListRanges}},
    {"GET", "/dbs/*/colls/*", kDescribe, Quick{ReadContainer}},
    {"PUT", "/dbs/*/colls/*", kWrite, Blocking{ReplaceContainer}},
    {"DELETE", "/dbs/*/colls/*", kWrite, Blocking{DeleteContainer}},
    {"GET", "/dbs/*/colls", kInspect, Blocking{ListContainers}},
    {"QUERY", "/dbs/*/colls", kInspect, Blocking{ListContainers}},
    {"POST", "/dbs/*/colls", kOwner, Blocking{CreateContainer}},
    {"GET", "/dbs/*/users", kInspect, Blocking{ListChildren}},
    {"QUERY", "/dbs/*/users", kInspect, Blocking{ListChildren}},
    {"POST", "/dbs/*/users", kOwner, Blocking{CreateChild}},
    {"GET", "/dbs/*/users/*", kInspect, Blocking{ReadChild}},
    {"PUT", "/dbs/*/users/*", kOwner, Blocking{ReplaceChild}},
    {"DELETE", "/dbs/*/users/*", kOwner, Blocking{DeleteChild}},
    // Every reply about a permission holds a new token.
    {"GET", "/dbs/*/users/*/permissions", kOwner, Blocking{ListChildren}},
    {"QUERY", "/dbs/*/users/*/permissions", kOwner, Blocking{ListChildren}},
    {"POST", "/dbs/*/users/*/permissions", kOwner, Blocking{CreateChild}},
    {"GET", "/dbs/*/users/*/permissions/*", kOwner, Blocking{ReadChild}},
    {"PUT", "/dbs/*/users/*/permissions/*", kOwner, Blocking{ReplaceChild}},
    {"DELETE", "/dbs/*/users/*/permissions/*", kOwner, Blocking{DeleteChild}},
    {"GET", "/dbs/*", kInspect, Quick{ReadDatabase}},
    {"DELETE", "/dbs/*", kOwner, Blocking{DeleteDatabase}},
    {"GET", "/dbs", kInspect, Blocking{ListDatabases}},
    {"QUERY", "/dbs", kInspect, Blocking{ListDatabases}},
    {"POST", "/dbs", kOwner, Blocking{CreateDatabase}},
    {"GET", "/offers", kInspect, Blocking{ListOffers}},
    {"QUERY", "/offers", kInspect, Blocking{ListOffers}},
    {"GET", "/offers/*", kInspect, Blocking{ReadOffer}},
    {"PUT", "/offers/*", kOwner, Blocking{ReplaceOffer}},
    {"GET", "", kConnect, Quick{ReadAccount}},
});

// The HTTP method, unless its headers make a POST a PLAN, a QUERY or a BATCH.
std::string_view MethodOf(const net::Request& request) {
  if (request.method != "POST") return request.method;
  if (IsQuery(request)) return request.Flag(kPlanHeader) ? "PLAN" : "QUERY";
  return request.Flag("x-ms-cosmos-is-batch-request") ? "BATCH" : "POST";
}

Result<const Route*> FindRoute(const net::Request& request, std::span<const std::string> steps) {
  std::string pattern;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].contains('/') && i % 2 == 0) {
      return Fail(ErrorCode::kInvalidArgument, "'{}' is not a kind of resource",
                  Abbreviate(steps[i]));
    }
    pattern.append("/").append(i % 2 == 0 || steps[i - 1] == "operations" ? steps[i] : "*");
  }
  std::string_view method = MethodOf(request);
  if (pattern.ends_with("/docs") && AsksForChanges(request)) {
    if (method != "GET")
      return Fail(ErrorCode::kUnsupported, "the change feed is read only with GET");
    method = "CHANGES";
  }
  const auto* route = std::ranges::find_if(
      kRoutes, [&](const Route& each) { return each.method == method && each.pattern == pattern; });
  if (route == kRoutes.end()) {
    return Fail(ErrorCode::kUnsupported, "{} {} is not supported", Abbreviate(method),
                Abbreviate(pattern));
  }
  return route;
}

// Clients that speak these would otherwise be told of a bad signature, or of bad JSON.
Status CheckDialect(const net::Request& request, std::span<const std::string> steps) {
  if (!steps.empty() && steps.front() == "addresses") {
    return Fail(ErrorCode::kUnsupported, "direct mode is not supported: choose gateway mode");
  }
  if (request.body.starts_with('\x80')) {
    return Fail(ErrorCode::kUnsupported, "the .NET SDK's binary encoding is not supported");
  }
  return {};
}

Status CheckIntendedContainer(const Call& call) {
  const std::string_view intended = call.request.Header("x-ms-cosmos-intended-collection-rid");
  if (intended.empty() || call.container == nullptr || call.feed == "colls" ||
      intended == store::ResourceId::Of(*call.container).ToString()) {
    return {};
  }
  return WithSubStatus(
      Fail(ErrorCode::kInvalidArgument, "the container has been deleted and made again"),
      kContainerRecreated);
}

// About databases, containers, scripts, users or offers, and closed to the read-only key.
bool IsAdministrative(const Route& route) {
  return route.access == kOwner ||
         (route.access == kWrite && std::holds_alternative<Blocking>(route.handler));
}

template <typename Outcome>
void Audit(audit::Log& log, const Route& route, const Call& call, const Outcome& outcome) {
  if (!IsAdministrative(route)) return;
  audit::Event event = RouteEvent(call.request, call.who, "Cosmos", route.pattern);
  if (route.method == "QUERY") {
    event.action = Formatted("QUERY {}", route.pattern);
    event.is_routine = true;
  }
  log.Record(event, outcome);
}

Status FindAndAuthorize(Call& call, const Caller& caller, Access access,
                        std::span<const std::string> steps) {
  const auto* signer = std::get_if<Signer>(&caller);
  if (signer != nullptr) {
    call.signer = signer->bearer.key;
    call.is_by_rid = signer->is_by_rid;
  }
  if (const Status found = FindResources(call, steps); !found) {
    return signer != nullptr ? std::unexpected(found.error()) : NotCovered();
  }
  RETURN_IF_ERROR(Authorize(caller, access, call));
  if (const auto* grant = std::get_if<Grant>(&caller)) call.key_prefix = grant->partition;
  return CheckIntendedContainer(call);
}

Result<Caller> Identify(const Call& call, std::span<const std::string> steps, audit::Log& log) {
  Result<Caller> caller = Authenticate(call, steps);
  if (!caller) log.Record(audit::SignIn(call.request.address, "Cosmos"), caller);
  return caller;
}

// Finds the call's route and its resources, if the caller may use them.
Result<const Route*> Admit(Call& call, audit::Log& log) {
  ASSIGN_OR_RETURN(const std::vector<std::string> steps, PathSteps(call.request.path));
  RETURN_IF_ERROR(CheckDialect(call.request, steps));
  const Result<Caller> caller = Identify(call, steps, log);
  if (!caller) return std::unexpected(caller.error());
  ASSIGN_OR_RETURN(const Route* route, FindRoute(call.request, steps));
  if (IsAdministrative(*route)) call.who = TitleOf(*caller, *call.catalog);
  const Status allowed = FindAndAuthorize(call, *caller, route->access, steps);
  if (allowed) return route;
  Audit(log, *route, call, allowed);
  return std::unexpected(allowed.error());
}

bool MayReadDocuments(const Route& route, const Call& call) {
  if (call.feed == kDocuments) return route.access == kRead || route.method == "BATCH";
  return call.feed == "sprocs" && route.access == kExecute;
}

bool IsChange(const Route& route) {
  return Changes(route.access) && route.method != "GET" && route.method != "QUERY";
}

std::optional<RegionWait> WaitOnRegion(const Result<const Route*>& admitted, const Call& call,
                                       const region::Freshness& freshness) {
  using enum RegionWait::Read;
  if (!admitted) {
    const Error& error = admitted.error();
    const bool may_be_stale = error.code == ErrorCode::kNotFound ||
                              error.code == ErrorCode::kForbidden ||
                              error.number == kContainerRecreated;
    return may_be_stale ? RegionWait::Of(call, kUnknown, freshness) : std::nullopt;
  }
  const Route& route = **admitted;
  if (IsChange(route) || route.access == kConnect || route.method == "PLAN") return std::nullopt;
  return RegionWait::Of(call, call.feed == kDocuments ? kItems : kMetadata, freshness);
}

net::Response ToResponse(Answer answer) {
  return answer ? *std::move(answer) : ErrorResponse(answer.error());
}

}  // namespace

void CosmosApi::Handle(const net::Request& request, net::Reply reply) const {
  if (const Status started = Start(request, reply); !started) reply(ErrorResponse(started.error()));
}

Status CosmosApi::CheckCaller(const net::Request& request) const {
  const Call call{.request = request, .store = store_, .catalog = store_.catalog(), .key = &key_};
  ASSIGN_OR_RETURN(const std::vector<std::string> steps, PathSteps(request.path));
  RETURN_IF_ERROR(Identify(call, steps, audit_));
  return {};
}

Status CosmosApi::Start(const net::Request& request, net::Reply& reply,
                        const std::stop_token* resumed) const {
  Call call{.request = request,
            .store = store_,
            .catalog = store_.catalog(),
            .key = &key_,
            .indexes = &indexes_,
            .collections = &collections_,
            .read_ahead = &read_ahead_,
            .columns = columns_,
            .check_settings = &check_settings_,
            .node = &node_};
  const Result<const Route*> admitted = Admit(call, audit_);
  if (admitted && ((*admitted)->method == "QUERY" || (*admitted)->method == "CHANGES"))
    call.client_gone = resumed != nullptr ? *resumed : request.watch_for_disconnect();
  if (auto wait = resumed == nullptr && node_.is_region()
                      ? WaitOnRegion(admitted, call, node_.freshness())
                      : std::nullopt) {
    node_.freshness().Hold(wait->need, [this, &request, wait = *wait, gone = call.client_gone,
                                        reply = std::move(reply)](const Status& waited) mutable {
      const Status started =
          wait.Outcome(waited).and_then([&] { return Start(request, reply, &gone); });
      if (!started) reply(ErrorResponse(started.error()));
    });
    return {};
  }
  ASSIGN_OR_RETURN(const Route* route, admitted);
  // Otherwise a write could first be told of a conflict with what the region has.
  if (IsChange(*route)) RETURN_IF_ERROR(store_.replication().CheckWritable());
  if (call.feed == kDocuments) RETURN_IF_ERROR(CheckConsistencyLevel(call));
  if (!MayReadDocuments(*route, call) || !ViewGate::Stops(call))
    return Dispatch(*route, std::move(call), reply);
  view_gate_.Hold(call, [this, route, call, reply = std::move(reply)](Status status) mutable {
    if (status) status = Dispatch(*route, std::move(call), reply);
    if (!status) reply(ErrorResponse(status.error()));
  });
  return {};
}

Status CosmosApi::Dispatch(const Route& route, Call&& call, net::Reply& reply) const {
  const bool is_of_documents = call.feed == kDocuments;
  if (const auto* write = std::get_if<Write>(&route.handler)) {
    if (route.method != "DELETE") RETURN_IF_ERROR(backpressure_.AdmitWrite(call.container->id));
    const Weight weight = call.HasTriggers() ? Weight::kScript : write->weight;
    if (weight == Weight::kLight && !scheduler_.has_claims()) return write->run(call, reply);
    ASSIGN_OR_RETURN(auto ticket, backpressure_.AdmitToQueue());
    Schedule(weight, write->run, std::move(call), std::move(reply), std::move(ticket));
    return {};
  }
  if (is_of_documents) RETURN_IF_ERROR(CheckSessionToken(call));
  if (const auto* quick = std::get_if<Quick>(&route.handler)) {
    reply(ToResponse(quick->run(call)));
    return {};
  }
  ASSIGN_OR_RETURN(auto ticket, backpressure_.AdmitToQueue());
  workers_.Submit([this, &route, ticket = std::move(ticket), is_of_documents,
                   call = std::move(call), reply = std::move(reply)]() mutable {
    Answer answer = std::get<Blocking>(route.handler).run(call);
    Audit(audit_, route, call, answer);
    net::Response response = ToResponse(std::move(answer));
    // The Java SDK fails on a token of several ranges, which only its plan requests would get.
    if (is_of_documents && !call.request.Flag(kPlanHeader)) AddCurrentSession(response, call);
    reply(std::move(response));
  });
  return {};
}

void CosmosApi::Schedule(Weight weight, WriteRoute run, Call call, net::Reply reply,
                         Backpressure::Ticket ticket) const {
  // A request with no partition key either needs none, or is refused as soon as it runs.
  const std::string partition = Formatted(
      "{} {}", call.container->id, call.Partition().value_or(store::PartitionKey()).encoded_values);
  if (weight == Weight::kScript)
    call.on_conflict = [this, partition] { scheduler_.Claim(partition); };
  scheduler_.Schedule(weight, partition,
                      [this, run, weight, ticket = std::move(ticket), call = std::move(call),
                       reply = std::move(reply)]() mutable {
                        // A line of scripts could keep a stopping server for minutes.
                        Status started =
                            weight == Weight::kScript ? backpressure_.CheckOpen() : Status();
                        if (started) started = run(call, reply);
                        if (!started) reply(ErrorResponse(started.error()));
                      });
}

}  // namespace parallax::api::cosmos
