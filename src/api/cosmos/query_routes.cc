#include "api/cosmos/query_routes.h"

#include <algorithm>

#include "api/cosmos/query_scope.h"
#include "api/cosmos/query_settings.h"
#include "api/cosmos/script_resources.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "index/source.h"
#include "index/targets.h"
#include "store/resource_id.h"
#include "summary/column_source.h"

namespace parallax::api::cosmos {
namespace {

using document::Type;
using document::Value;
using index::Target;
using lang::nosql::Query;

Result<Query> Compile(const Value& body, lang::nosql::Settings settings) {
  const Value& parameters = body["parameters"];
  if (!body["query"].is(Type::kString) ||
      !(parameters.is(Type::kArray) || parameters.is(Type::kNull) || !parameters.exists())) {
    return Fail(ErrorCode::kInvalidArgument,
                R"(a query is sent as {{"query": "SELECT ...", "parameters": [...]}})");
  }
  return Query::Compile(body["query"].string(), parameters, std::move(settings));
}

Result<lang::nosql::ResumeFilter> ReadResumeFilter(const Value& json) {
  lang::nosql::ResumeFilter filter{.is_exclusive = json["exclude"].boolean()};
  for (const Value& key : json["value"]) filter.keys.push_back(&key);
  if (json["rid"].string().empty()) return filter;
  const std::optional<store::ResourceId> rid = store::ResourceId::Parse(json["rid"].string());
  if (!rid)
    return Fail(ErrorCode::kInvalidArgument, "the resumeFilter's rid is not that of a document");
  filter.created = rid->item;
  return filter;
}

// The Java SDK always asks for these, and fails unless every count is there.
std::string Metrics(const lang::nosql::Page& page,
                    std::chrono::duration<double, std::milli> elapsed) {
  std::size_t output_bytes = 0;
  for (const std::string& row : page.rows) output_bytes += row.size();
  // As Cosmos has it: the share of the documents read that were wanted.
  const double utilization = page.documents_read == 0
                                 ? 1
                                 : std::min(1.0, static_cast<double>(page.rows.size()) /
                                                     static_cast<double>(page.documents_read));
  return Formatted(
      "totalExecutionTimeInMs={:.2f};retrievedDocumentCount={};retrievedDocumentSize={};"
      "outputDocumentCount={};outputDocumentSize={};indexUtilizationRatio={:.2f}",
      elapsed.count(), page.documents_read, page.bytes_read, page.rows.size(), output_bytes,
      utilization);
}

Answer RunPage(const Call& call, const Value& body, const Query& query,
               lang::nosql::DocumentSource& source, FeedPage page,
               lang::nosql::RunOptions options = {}) {
  options.continuation = call.request.Header("x-ms-continuation");
  options.clock = &call.store.clock();
  ContainerFunctions functions(call);
  if (call.feed == "docs") options.user_functions = &functions;
  options.stop = call.client_gone;
  ASSIGN_OR_RETURN(options.page_rows, call.PageSize());
  if (body["resumeFilter"].is(Type::kObject)) {
    ASSIGN_OR_RETURN(options.resume_filter, ReadResumeFilter(body["resumeFilter"]));
  }
  const auto started = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const lang::nosql::Page result, query.Run(source, options));
  for (const std::string& row : result.rows) page.Add().append(row);
  net::Response response = std::move(page).Finish(result.continuation);
  if (call.request.Flag("x-ms-documentdb-populatequerymetrics")) {
    response.AddHeader("x-ms-documentdb-query-metrics",
                       Metrics(result, std::chrono::steady_clock::now() - started));
  }
  return response;
}

// The columns do not say which range a row is in, so they serve only the whole container.
std::unique_ptr<lang::nosql::SummarySource> SummariesFor(const Call& call, const Query& query,
                                                         const KeySpan& scope) {
  const store::PartitionScheme& scheme = call.container->settings.partitioning;
  const bool is_whole = scope.start == scheme.RangeStart(0) &&
                        scope.end == scheme.RangeStart(store::kRangesPerContainer);
  if (call.columns == nullptr || !is_whole || !query.takes_summaries()) return nullptr;
  return call.columns->SourceFor(*call.container, call.client_gone);
}

struct HashRange {
  std::string min;
  std::string max;
  bool includes_max = false;
};

// Ascending and disjoint. Clients need at least one, even if no document can match.
std::vector<HashRange> RangesOf(const Query& query, const store::ContainerSettings& settings) {
  if (settings.collection) return {{"", "\xFF"}};
  const auto targets = query.reads_documents()
                           ? index::TargetsOf(query.condition(), settings.partitioning)
                           : std::vector<Target>();
  if (!targets) return {{"", "\xFF"}};
  std::vector<HashRange> ranges;
  for (const Target& target : *targets) {
    if (!ranges.empty() && target.hash <= ranges.back().max) continue;
    ranges.emplace_back(target.hash, target.is_whole_key ? target.hash : target.span.end,
                        target.is_whole_key);
  }
  if (ranges.empty()) ranges.push_back({.includes_max = true});
  return ranges;
}

Answer Plan(const Call& call, const Query& query) {
  const std::vector<HashRange> ranges = RangesOf(query, call.container->settings);
  // All the partitions under the start of a hierarchical key lie in one range.
  const bool is_one_range = !call.request.Header(kPartitionKeyHeader).empty() ||
                            (ranges.size() == 1 && ranges[0].max != "\xFF");
  ASSIGN_OR_RETURN(
      const std::string info,
      query.ClientPlan(
          is_one_range,
          call.request.Header("x-ms-cosmos-supported-query-features").contains("DCount")));
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("partitionedQueryExecutionInfoVersion").Integer(2);
  json.Key(query.is_ranked() ? "hybridSearchQueryInfo" : "queryInfo").Json(info);
  json.Key("queryRanges").BeginArray();
  for (const HashRange& range : ranges) {
    json.BeginObject()
        .Key("min")
        .String(EncodeHex(range.min))
        .Key("max")
        .String(EncodeHex(range.max));
    json.Key("isMinInclusive")
        .Boolean(true)
        .Key("isMaxInclusive")
        .Boolean(range.includes_max)
        .EndObject();
  }
  json.EndArray().EndObject();
  return MakeResponse(200, std::move(body));
}

}  // namespace

bool IsQuery(const net::Request& request) {
  return request.method == "POST" &&
         (request.Flag("x-ms-documentdb-isquery") || request.Flag(kPlanHeader) ||
          request.Header("content-type").starts_with("application/query+json"));
}

Answer QueryDocuments(const Call& call) {
  ASSIGN_OR_RETURN(const Value* body, call.BodyObject());
  ASSIGN_OR_RETURN(const Query query, Compile(*body, QuerySettingsOf(*call.container)));
  if (call.request.Flag(kPlanHeader)) return Plan(call, query);
  ASSIGN_OR_RETURN(KeySpan scope, KeySpanOf(call));
  // Rows are kept for later pages only while nothing can have changed them.
  lang::nosql::RunOptions options;
  if (!call.container->settings.default_ttl_seconds) {
    ASSIGN_OR_RETURN(const store::LogEnd end, call.store.EndOfLog(call.container->id));
    options.read_ahead = call.read_ahead;
    options.request_name =
        Formatted("{} {} {} {} {}", call.container->version, end.sequence, EncodeHex(scope.start),
                  EncodeHex(scope.end), call.request.body);
  }
  const auto summaries = SummariesFor(call, query, scope);
  options.summaries = summaries.get();
  index::IndexedSource source(*call.indexes, *call.container, std::move(scope));
  return RunPage(call, *body, query, source,
                 FeedPage(store::ResourceId::Of(*call.container).ToString(), "Documents"),
                 std::move(options));
}

Answer QueryResources(const Call& call, lang::nosql::DocumentList& resources, FeedPage page) {
  ASSIGN_OR_RETURN(const Value* body, call.BodyObject());
  ASSIGN_OR_RETURN(const Query query, Compile(*body, {}));
  return RunPage(call, *body, query, resources, std::move(page));
}

}  // namespace parallax::api::cosmos
