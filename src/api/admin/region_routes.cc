#include "api/admin/region_routes.h"

#include <algorithm>
#include <cstdint>

#include "api/admin/lake_routes.h"
#include "api/admin/metrics_text.h"
#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "region/node.h"

namespace parallax::api::admin {
namespace {

using region::Publisher;

Result<region::Position> PositionIn(const net::Request& request) {
  const auto sequence = ParseNumber<store::Sequence>(request.QueryParameter("after").value_or(""));
  if (!sequence) return Fail(ErrorCode::kInvalidArgument, "'after' must be a sequence");
  return region::Position{request.QueryParameter("epoch").value_or(""),
                          request.QueryParameter("term").value_or(""), *sequence};
}

Result<std::string> PageFrom(const RegionCall& call, decltype(&Publisher::Commits) answer) {
  ASSIGN_OR_RETURN(const region::Position position, PositionIn(call.request));
  return (call.node.publisher().*answer)(call.region, position).transform(&region::Page::Encode);
}

// Nothing if it has not said where it is since the server started.
std::optional<std::int64_t> ChangesBehind(const Publisher::Member& member,
                                          const store::Store& store) {
  if (member.position == 0) return std::nullopt;
  return static_cast<std::int64_t>(store.committed() - member.position);
}

void WriteMembers(document::JsonWriter& json, region::Node& node, const store::Store& store) {
  const Publisher& publisher = node.publisher();
  json.Key("backlogBytes").Integer(static_cast<std::int64_t>(publisher.backlog_bytes()));
  json.Key("regions").BeginArray();
  for (const Publisher::Member& member : publisher.members()) {
    json.BeginObject().Key("name").String(member.location.name);
    json.Key("endpoint").String(member.location.endpoint);
    json.Key("connected").Boolean(member.is_connected).Key("changesBehind");
    const std::optional<std::int64_t> behind = ChangesBehind(member, store);
    (behind ? json.Integer(*behind) : json.Null()).EndObject();
  }
  json.EndArray();
}

void WriteFollowing(document::JsonWriter& json, region::Node& node, const store::Store& store) {
  const auto primary = region::Location::LoadPrimary(store).value_or(region::Location());
  json.Key("primary").BeginObject().Key("name").String(primary.name);
  json.Key("endpoint").String(primary.endpoint).EndObject();
  const auto health = node.health();
  json.Key("state").String(health ? region::Follower::StateName(health->state) : "detached");
  if (health && !health->error.empty()) json.Key("error").String(health->error);
  const region::Freshness::Lag lag = node.freshness().lag();
  json.Key("changesBehind").Integer(static_cast<std::int64_t>(lag.changes));
  json.Key("stalenessSeconds");
  lag.staleness ? json.Json(Formatted("{:.3f}", lag.staleness->count())) : json.Null();
}

}  // namespace

Result<std::string> JoinRegion(const RegionCall& call) {
  ASSIGN_OR_RETURN(const region::Position position, PositionIn(call.request));
  return call.node.publisher()
      .Join({std::string(call.region), std::string(call.request.body)}, position)
      .transform(&region::Page::Encode);
}

Result<std::string> ShipCommits(const RegionCall& call) {
  return PageFrom(call, &Publisher::Commits);
}

Result<std::string> TellPosition(const RegionCall& call) {
  return PageFrom(call, &Publisher::Locate);
}

Result<std::string> HandOver(const RegionCall& call) {
  return PageFrom(call, &Publisher::HandOver);
}

void WriteRole(document::JsonWriter& json, region::Node& node, const store::Store& store) {
  const bool is_region = node.is_region();
  json.BeginObject().Key("name").String(node.self().name);
  json.Key("role").String(is_region ? "region" : "primary");
  json.Key("epoch").String(store.replication().epochs().back().id);
  json.Key("sequence").Integer(static_cast<std::int64_t>(store.committed()));
  (is_region ? WriteFollowing : WriteMembers)(json, node, store);
  json.EndObject();
}

Result<std::string> DescribeRegions(const RegionCall& call) {
  std::string body;
  document::JsonWriter json(body);
  WriteRole(json, call.node, call.store);
  return body;
}

Result<std::string> RemoveRegion(const RegionCall& call) {
  RETURN_IF_ERROR(call.node.publisher().Remove(call.region));
  return "{}";
}

Result<std::string> PromoteRegion(const RegionCall& call) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* body,
                   ReadBody(parser, call.request.body, {{"force", document::Type::kBoolean}}));
  ASSIGN_OR_RETURN(const store::Epoch ended, call.node.Promote((*body)["force"].boolean()));
  return Formatted(R"({{"epoch":"{}","keptThrough":{}}})",
                   call.store.replication().epochs().back().id, ended.last);
}

Result<std::string> ReadConsistency(const RegionCall& call) {
  return region::Consistency::Of(*call.store.catalog()).ToJson();
}

Result<std::string> SetConsistency(const RegionCall& call) {
  ASSIGN_OR_RETURN(const auto consistency, region::Consistency::FromJson(call.request.body));
  RETURN_IF_ERROR(consistency.Save(call.store));
  return consistency.ToJson();
}

void AddRegionMetrics(MetricsText& text, region::Node& node, const store::Store& store) {
  text.Begin("is_region", "1 on a read region, and 0 on the primary.").Add({}, node.is_region());
  if (node.is_region()) {
    if (const auto staleness = node.freshness().lag().staleness) {
      text.Begin("region_staleness_seconds", "This region has every write older than this.")
          .Add({}, staleness->count());
    }
    return;
  }
  text.Begin("region_backlog_bytes", "Size of the commits kept for regions.")
      .Add({}, static_cast<double>(node.publisher().backlog_bytes()));
  const std::vector<Publisher::Member> members = node.publisher().members();
  text.Begin("region_connected", "1 if the region has asked for commits in the last 10 seconds.");
  for (const Publisher::Member& member : members)
    text.Add({{"region", member.location.name}}, member.is_connected);
  text.Begin("region_lag_changes", "Changes that the region does not have.");
  for (const Publisher::Member& member : members) {
    if (const auto behind = ChangesBehind(member, store))
      text.Add({{"region", member.location.name}}, static_cast<double>(*behind));
  }
}

}  // namespace parallax::api::admin
