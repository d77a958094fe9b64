#include <limits>
#include <span>
#include <vector>

#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "region/node.h"

namespace parallax::api::cosmos {
namespace {

// Any server's port takes TLS, so a client that came by it is not sent on in plain text.
void WriteLocations(document::JsonWriter& json, std::span<const region::Location> locations,
                    bool is_tls) {
  json.BeginArray();
  for (auto [name, endpoint] : locations) {
    if (is_tls && endpoint.starts_with("http:")) endpoint.insert(4, "s");
    json.BeginObject().Key("name").String(name);
    json.Key("databaseAccountEndpoint").String(endpoint).EndObject();
  }
  json.EndArray();
}

void WriteConsistency(document::JsonWriter& json, const region::Consistency& account) {
  json.BeginObject().Key("defaultConsistencyLevel").String(region::LevelName(account.level));
  if (account.level == region::Level::kBoundedStaleness) {
    constexpr store::Sequence kNoBound = std::numeric_limits<std::int32_t>::max();
    json.Key("maxIntervalInSeconds").Integer(account.most_age.count()).Key("maxStalenessPrefix");
    json.Integer(static_cast<std::int64_t>(account.most_changes.value_or(kNoBound)));
  }
  json.EndObject();
}

}  // namespace

Answer ReadAccount(const Call& call) {
  // Clients move to the address given here, so it must be the one by which they came.
  const std::string_view host = call.request.Header("host");
  if (host.empty() || !document::IsValidUtf8(host)) {
    return Fail(ErrorCode::kInvalidArgument, "the request needs a Host header");
  }
  const std::string endpoint = Formatted("http{}://{}/", call.request.is_tls ? "s" : "", host);

  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("id").String("parallax").Key("_rid").String("parallax");
  json.Key("_self").String("").Key("_dbs").String("//dbs/");
  json.Key("media").String("//media/").Key("addresses").String("//addresses/");
  ASSIGN_OR_RETURN(const std::vector<region::Location> locations, call.node->Locations(endpoint));
  WriteLocations(json.Key("writableLocations"), std::span(locations).first(1), call.request.is_tls);
  WriteLocations(json.Key("readableLocations"), locations, call.request.is_tls);
  json.Key("enableMultipleWriteLocations").Boolean(false);
  WriteConsistency(json.Key("userConsistencyPolicy"), region::Consistency::Of(*call.catalog));
  json.Key("userReplicationPolicy")
      .Json(R"({"asyncReplication":false,"minReplicaSetSize":1,"maxReplicasetSize":1})");
  json.Key("systemReplicationPolicy").Json(R"({"minReplicaSetSize":1,"maxReplicasetSize":1})");
  json.Key("readPolicy").Json(R"({"primaryReadCoefficient":1,"secondaryReadCoefficient":1})");
  // .NET plans some queries for itself, within these.
  json.Key("queryEngineConfiguration")
      .String(Formatted(
          R"({{"maxSqlQueryInputLength":{},"maxJoinsPerSqlQuery":{},"maxLogicalAndPerSqlQuery":2000,)"
          R"("maxLogicalOrPerSqlQuery":2000,"maxUdfRefPerSqlQuery":10,)"
          R"("maxInExpressionItemsCount":16000,"sqlAllowAggregateFunctions":true,)"
          R"("sqlAllowGroupByClause":true,"sqlAllowLike":true,"sqlAllowSubQuery":true,)"
          R"("sqlAllowScalarSubQuery":true,"sqlAllowTop":true,"allowNewKeywords":true,)"
          R"("sqlAllowNonFiniteNumbers":false}})",
          limits::kNoSqlQueryBytes, limits::kNoSqlJoins));
  json.EndObject();
  return MakeResponse(200, std::move(body));
}

}  // namespace parallax::api::cosmos
