#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "base/format.h"
#include "base/limits.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::api::cosmos {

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
  for (const std::string_view list : {"writableLocations", "readableLocations"}) {
    json.Key(list).BeginArray().BeginObject().Key("name").String("Local");
    json.Key("databaseAccountEndpoint").String(endpoint).EndObject().EndArray();
  }
  json.Key("enableMultipleWriteLocations").Boolean(false);
  json.Key("userConsistencyPolicy").Json(R"({"defaultConsistencyLevel":"Session"})");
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
