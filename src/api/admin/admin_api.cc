#include "api/admin/admin_api.h"

#include <algorithm>
#include <array>
#include <optional>
#include <stop_token>

#include "api/admin/export_route.h"
#include "api/admin/import_route.h"
#include "api/admin/job_routes.h"
#include "api/admin/lake_routes.h"
#include "api/admin/region_routes.h"
#include "api/admin/schema_routes.h"
#include "api/admin/security_routes.h"
#include "api/admin/spark_routes.h"
#include "api/admin/verify_route.h"
#include "api/common/bearer.h"
#include "api/common/http.h"
#include "api/common/route_event.h"
#include "backup/snapshots.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "flow/flows.h"
#include "jobs/link/links.h"
#include "jobs/mirror/view.h"
#include "region/node.h"
#include "store/replication.h"

namespace parallax::api::admin {
namespace {

// What the stars of a route's pattern stood for.
using Names = std::vector<std::string>;

struct Call {
  const net::Request& request;
  Names names;
  Bearer bearer;
  std::stop_token stop;  // For an analytical route.
};

struct Route {
  std::string_view method;
  std::string_view pattern;
  std::string_view parameters;  // Those that it takes, separated by spaces.
  bool is_analytical;
  Result<std::string> (*run)(const AdminApi&, const Call&);
  KeyRole least_key = KeyRole::kAccount;
  std::string_view content_type;  // Of the reply, if that is not JSON.
};

Result<std::string> Sql(const AdminApi& api, const Call& call) {
  return api.sql.Run(call.request, call.bearer, call.stop);
}

Result<std::string> CloseSession(const AdminApi& api, const Call& call) {
  return api.sql.CloseSession(call.names[0]);
}

Result<std::string> Queries(const AdminApi& api, const Call& /*call*/) {
  return api.sql.ListQueries();
}

Result<std::string> CancelQuery(const AdminApi& api, const Call& call) {
  return api.sql.CancelQuery(call.names[0]);
}

Result<std::string> Import(const AdminApi& api, const Call& call) {
  const std::string overwrite =
      AsciiLower(call.request.QueryParameter("overwrite").value_or("false"));
  if (overwrite != "true" && overwrite != "false") {
    return Fail(ErrorCode::kInvalidArgument, "overwrite must be true or false");
  }
  const auto existing = api.store.catalog()->FindContainer(call.names[0], call.names[1]);
  RETURN_IF_ERROR(api.backpressure.AdmitWrite(existing ? (*existing)->id : 0));
  return RunImport(api.store,
                   {call.names[0], call.names[1], call.request.QueryParameter("partitionKey"),
                    overwrite == "true"},
                   call.request.body);
}

Result<std::string> Export(const AdminApi& api, const Call& call) {
  RETURN_IF_ERROR(api.vitals.node.AwaitAccountLevel());
  ASSIGN_OR_RETURN(const auto container,
                   api.store.catalog()->FindContainer(call.names[0], call.names[1]));
  if (container->settings.view) {
    RETURN_IF_ERROR(jobs::mirror::AwaitView(api.store, api.jobs, *container,
                                            jobs::mirror::kReadPatience, call.stop));
  }
  RETURN_IF_ERROR(SendDocuments(api.store, container->id, call.request, call.stop));
  return "";
}

// An action that changes no row and no setting may be for one of KQL's own tables too.
template <auto kAction, bool kTakesKustoTable = false>
Result<std::string> OnTable(const AdminApi& api, const Call& call) {
  auto container =
      kTakesKustoTable ? api.kusto_tables.FindContainer(call.names[0], call.names[1]) : nullptr;
  if (container == nullptr) {
    ASSIGN_OR_RETURN(container, api.store.catalog()->FindContainer(call.names[0], call.names[1]));
  }
  return kAction({api.store, api.indexes, api.lake, api.engine, api.sql.service(), *container,
                  call.request.body, call.stop});
}

Result<std::string> Apply(const AdminApi& api, const Call& call) {
  return ApplyJob(api.jobs, call.request.body);
}

Result<std::string> Jobs(const AdminApi& api, const Call& /*call*/) { return ListJobs(api.jobs); }

template <auto kAction>
Result<std::string> OnJob(const AdminApi& api, const Call& call) {
  return kAction(api.jobs, call.names[0]);
}

Result<std::string> Replay(const AdminApi& api, const Call& call) {
  return ReplayJob(api.jobs, call.names[0], call.request.body);
}

Result<std::string> CutOver(const AdminApi& api, const Call& call) {
  ASSIGN_OR_RETURN(const auto paths, api.links.CutOver(api.jobs, call.names[0], call.stop));
  std::string body;
  document::JsonWriter(body).BeginObject().Key("containers").Strings(paths).EndObject();
  return body;
}

Result<std::string> RunFlow(const AdminApi& api, const Call& call) {
  return api.flows.QueueRun(api.jobs, call.names[0], call.request.body);
}

Result<std::string> FlowRuns(const AdminApi& api, const Call& call) {
  return api.flows.ListRuns(call.names[0]);
}

Result<std::string> DescribeFlow(const AdminApi& /*api*/, const Call& call) {
  return flow::Flows::Describe(call.request.body);
}

Result<std::string> PreviewFlow(const AdminApi& api, const Call& call) {
  return api.flows.Preview(call.request.body, call.stop);
}

Result<std::string> Verify(const AdminApi& api, const Call& call) {
  return RunVerify({api.store, api.lake, api.indexes, api.jobs, api.links}, call.request.body,
                   call.stop);
}

Result<std::string> BeginSnapshot(const AdminApi& api, const Call& call) {
  return api.snapshots.Begin(call.request.body);
}

Result<std::string> ReadSnapshotFile(const AdminApi& api, const Call& call) {
  return api.snapshots.ReadPiece(call.names[0], call.names[1], call.names[2]);
}

Result<std::string> ReadSnapshotWrites(const AdminApi& api, const Call& call) {
  return api.snapshots.ReadWrites(call.names[0], call.names[1]);
}

template <bool kIsBackedUp>
Result<std::string> EndSnapshot(const AdminApi& api, const Call& call) {
  return api.snapshots.End(call.names[0], kIsBackedUp);
}

template <auto kAction>
Result<std::string> ForSpark(const AdminApi& api, const Call& call) {
  return (api.spark.*kAction)(call.names, call.request.body);
}

Result<std::string> ShowVitals(const AdminApi& api, const Call& /*call*/) {
  return api.vitals.Json();
}

Result<std::string> ShowMetrics(const AdminApi& api, const Call& /*call*/) {
  return api.metrics.Text();
}

Result<std::string> Keys(const AdminApi& api, const Call& call) {
  return ListKeys(api.key, api.vitals.node, call.request.QueryParameter("region"));
}

Result<std::string> Regenerate(const AdminApi& api, const Call& call) {
  RETURN_IF_ERROR(api.store.replication().CheckWritable());
  return RegenerateKey(api.key, api.vitals.node, call.names[0]);
}

Result<std::string> AuditLines(const AdminApi& api, const Call& call) {
  return ReadAudit(api.audit, call.request.QueryParameter("last"));
}

template <auto kAction>
Result<std::string> ForRegions(const AdminApi& api, const Call& call) {
  return kAction({api.vitals.node, api.store, call.request,
                  call.names.empty() ? std::string_view() : call.names[0]});
}

// The audit log has every route that needs the account key.
constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "api/audit", "last", false, AuditLines},
    {"GET", "api/export/*/*", "", true, Export, KeyRole::kReadOnly},
    {"GET", "api/consistency", "", false, ForRegions<ReadConsistency>, KeyRole::kReadOnly},
    {"PUT", "api/consistency", "", false, ForRegions<SetConsistency>},
    {"POST", "api/flows/describe", "", false, DescribeFlow, KeyRole::kReadOnly},
    {"POST", "api/flows/preview", "", true, PreviewFlow},
    {"POST", "api/import/*/*", "partitionKey overwrite", false, Import},
    {"GET", "api/jobs", "", false, Jobs, KeyRole::kReadOnly},
    {"POST", "api/jobs", "", false, Apply},
    {"GET", "api/jobs/*", "", false, OnJob<ReadJob>, KeyRole::kReadOnly},
    {"DELETE", "api/jobs/*", "", false, OnJob<DeleteJob>},
    {"POST", "api/jobs/*/cutover", "", true, CutOver},
    {"POST", "api/jobs/*/pause", "", false, OnJob<PauseJob>},
    {"POST", "api/jobs/*/replay", "", false, Replay},
    {"POST", "api/jobs/*/resume", "", false, OnJob<ResumeJob>},
    {"POST", "api/jobs/*/run", "", false, RunFlow},
    {"GET", "api/jobs/*/runs", "", false, FlowRuns, KeyRole::kReadOnly},
    {"GET", "api/keys", "region", false, Keys},
    {"POST", "api/keys/*/regenerate", "", false, Regenerate},
    {"GET", "api/lake/*/*", "", false, OnTable<DescribeTable, true>, KeyRole::kReadOnly},
    {"POST", "api/lake/*/*/flush", "", false, OnTable<FlushTable, true>},
    {"PUT", "api/lake/*/*/partitioning", "", false, OnTable<SetPartitioning>},
    {"POST", "api/lake/*/*/purge", "", true, OnTable<PurgeRows>},
    {"PUT", "api/lake/*/*/representation", "", true, OnTable<SetRepresentation>},
    {"GET", "api/lake/*/*/schema", "", true, OnTable<DescribeSchema>, KeyRole::kReadOnly},
    {"PUT", "api/lake/*/*/ttl", "", false, OnTable<SetAnalyticalTtl>},
    {"PUT", "api/lake/*/*/type", "", true, OnTable<SetPlainType>},
    {"POST", "api/promote", "", false, ForRegions<PromoteRegion>},
    {"GET", "api/queries", "", false, Queries, KeyRole::kReadOnly},
    {"DELETE", "api/queries/*", "", false, CancelQuery},
    {"POST", "api/snapshots", "", false, BeginSnapshot},
    {"DELETE", "api/snapshots/*", "", false, EndSnapshot<false>},
    {"GET", "api/snapshots/*/files/*/*", "", false, ReadSnapshotFile, KeyRole::kAccount,
     "application/octet-stream"},
    {"POST", "api/snapshots/*/finish", "", false, EndSnapshot<true>},
    {"POST", "api/snapshots/*/writes/*", "", false, ReadSnapshotWrites, KeyRole::kAccount,
     "application/octet-stream"},
    {"GET", "api/regions", "", false, ForRegions<DescribeRegions>, KeyRole::kReadOnly},
    {"PUT", "api/regions/*", "epoch term after", false, ForRegions<JoinRegion>, KeyRole::kAccount,
     kPageType},
    {"DELETE", "api/regions/*", "", false, ForRegions<RemoveRegion>},
    {"POST", "api/regions/*/commits", "epoch term after", false, ForRegions<ShipCommits>,
     KeyRole::kAccount, kPageType},
    {"POST", "api/regions/*/handover", "epoch term after", false, ForRegions<HandOver>,
     KeyRole::kAccount, kPageType},
    {"GET", "api/regions/*/position", "epoch term after", false, ForRegions<TellPosition>,
     KeyRole::kAccount, kPageType},
    {"GET", "api/spark/catalog", "", false, ForSpark<&SparkRoutes::ListTables>, KeyRole::kReadOnly},
    {"DELETE", "api/spark/catalog/*", "", false, ForSpark<&SparkRoutes::Drop>},
    {"PUT", "api/spark/catalog/*/*", "", false, ForSpark<&SparkRoutes::PutTable>},
    {"PUT", "api/spark/catalog/*/*/from/*", "", false, ForSpark<&SparkRoutes::PutTable>},
    {"DELETE", "api/spark/catalog/*/*", "", false, ForSpark<&SparkRoutes::Drop>},
    {"POST", "api/spark/plan", "", true, ForSpark<&SparkRoutes::PlanScan>, KeyRole::kReadOnly},
    {"POST", "api/spark/rows", "", true, ForSpark<&SparkRoutes::ReadRows>, KeyRole::kReadOnly,
     "application/vnd.apache.arrow.stream"},
    {"POST", "api/spark/snapshot", "", true, ForSpark<&SparkRoutes::TakeSnapshot>,
     KeyRole::kReadOnly},
    {"POST", "api/sql", "", true, Sql, KeyRole::kReadOnly},
    {"DELETE", "api/sql/sessions/*", "", false, CloseSession, KeyRole::kReadOnly},
    {"GET", "api/status", "", false, ShowVitals, KeyRole::kReadOnly},
    {"POST", "api/verify", "", true, Verify, KeyRole::kReadOnly},
    {"GET", "metrics", "", false, ShowMetrics, KeyRole::kReadOnly,
     "text/plain; version=0.0.4; charset=utf-8"},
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

Status CheckParameters(const net::Request& request, const Route& route) {
  for (const std::string_view pair : Split(request.query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (pair.empty()) continue;
    const auto value = request.QueryParameter(name);
    if (!std::ranges::contains(Split(route.parameters, ' '), name) || !value ||
        !document::IsValidUtf8(*value)) {
      return Fail(ErrorCode::kInvalidArgument, "the parameter '{}' is unknown or malformed",
                  EncodePercent(Abbreviate(name)));
    }
  }
  return {};
}

// An import is about documents, unless it makes their container.
std::optional<audit::Event> EventOf(const AdminApi& api, const Route& route, const Call& call) {
  if (route.least_key != KeyRole::kAccount) return std::nullopt;
  // A region asks many times a second. Its joining is recorded.
  if (route.run == ForRegions<ShipCommits> || route.run == ForRegions<TellPosition>)
    return std::nullopt;
  net::Request request = call.request;
  if (route.run == Import) {
    if (api.store.catalog()->FindContainer(call.names[0], call.names[1])) return std::nullopt;
    request.body = {};
  }
  audit::Event event =
      RouteEvent(request, call.bearer.Title(), "HTTP", Formatted("/{}", route.pattern));
  event.is_routine |= route.run == ReadSnapshotWrites;
  return event;
}

Result<std::string> RunRoute(const AdminApi& api, const Route& route, Call& call) {
  std::stop_source either;
  const auto stop = [&] { either.request_stop(); };
  const std::stop_callback on_disconnect(call.stop, stop);
  const std::stop_callback on_revocation(call.bearer.key->revoked, stop);
  call.stop = either.get_token();
  const std::optional<audit::Event> event = EventOf(api, route, call);
  // It may have waited for a thread while its key was regenerated.
  Result<std::string> body = call.bearer.key->is_revoked()
                                 ? Fail(ErrorCode::kUnauthorized, "the key has been regenerated")
                                 : route.run(api, call);
  if (event) api.audit.Record(*event, body);
  return body;
}

// A session that could learn a key would outlive its own end.
Status Authorize(const Bearer& bearer, const Route& route) {
  if (bearer.is_session && route.pattern.starts_with("api/keys"))
    return Fail(ErrorCode::kForbidden, "this route needs a key, not a session of Studio");
  return RequireRole(bearer, route.least_key);
}

Result<std::pair<const Route*, Call>> Admit(const AdminApi& api, const net::Request& request) {
  ASSIGN_OR_RETURN(const Bearer bearer, AdmitBearer(request, api.key, api.audit));
  ASSIGN_OR_RETURN(const std::vector<std::string> steps, PathSteps(request.path));
  for (const Route& route : kRoutes) {
    std::optional<Names> names = Match(route, steps);
    if (!names || route.method != request.method) continue;
    Call call{request, *std::move(names), bearer};
    if (const Status allowed = Authorize(bearer, route); !allowed) {
      if (const auto event = EventOf(api, route, call)) api.audit.Record(*event, allowed);
      return std::unexpected(allowed.error());
    }
    RETURN_IF_ERROR(CheckParameters(request, route));
    return std::pair(&route, std::move(call));
  }
  return Fail(ErrorCode::kNotFound, "there is no route {} {}", Abbreviate(request.method),
              Abbreviate(request.path));
}

}  // namespace

void AdminApi::Handle(const net::Request& request, net::Reply reply) const {
  auto admitted = Admit(*this, request);
  if (!admitted) return reply(ErrorResponse(admitted.error()));
  const Route* route = admitted->first;
  Call& call = admitted->second;
  if (route->is_analytical) call.stop = request.watch_for_disconnect();
  (route->is_analytical ? analytics_workers : workers)
      .Submit([this, route, call = std::move(call), reply = std::move(reply)]() mutable {
        Result<std::string> body = RunRoute(*this, *route, call);
        if (!body) return reply(ErrorResponse(body.error()));
        net::Response response(200, *std::move(body));
        if (!route->content_type.empty()) response.AddHeader("Content-Type", route->content_type);
        reply(std::move(response));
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
