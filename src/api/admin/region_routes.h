#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "document/json_writer.h"
#include "net/http.h"
#include "store/store.h"

namespace parallax::region {
class Node;
}

// The routes for regions. region/protocol.h has those that servers use among themselves, and
// docs/regions.md the rest.
namespace parallax::api::admin {

class MetricsText;

inline constexpr std::string_view kPageType = "application/vnd.parallax.commits";

struct RegionCall {
  region::Node& node;
  store::Store& store;
  const net::Request& request;
  std::string_view region;  // If the path names one.
};

[[nodiscard]] Result<std::string> JoinRegion(const RegionCall& call);
[[nodiscard]] Result<std::string> ShipCommits(const RegionCall& call);
[[nodiscard]] Result<std::string> TellPosition(const RegionCall& call);
[[nodiscard]] Result<std::string> HandOver(const RegionCall& call);

[[nodiscard]] Result<std::string> DescribeRegions(const RegionCall& call);
[[nodiscard]] Result<std::string> RemoveRegion(const RegionCall& call);
[[nodiscard]] Result<std::string> PromoteRegion(const RegionCall& call);
[[nodiscard]] Result<std::string> ReadConsistency(const RegionCall& call);
[[nodiscard]] Result<std::string> SetConsistency(const RegionCall& call);

// What DescribeRegions gives.
void WriteRole(document::JsonWriter& json, region::Node& node, const store::Store& store);
void AddRegionMetrics(MetricsText& text, region::Node& node, const store::Store& store);

}  // namespace parallax::api::admin
