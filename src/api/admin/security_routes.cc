#include "api/admin/security_routes.h"

#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "document/json_writer.h"
#include "region/node.h"

namespace parallax::api::admin {
namespace {

constexpr std::size_t kUsualAuditLines = 100;
constexpr std::size_t kMostAuditLines = 10'000;

constexpr auto kKeyProperties = std::to_array<std::pair<std::string_view, KeyName>>({
    {"primary", KeyName::kPrimary},
    {"secondary", KeyName::kSecondary},
    {"primaryReadOnly", KeyName::kPrimaryReadOnly},
    {"secondaryReadOnly", KeyName::kSecondaryReadOnly},
});

std::string DescribeKeys(const AccountKey& keys, std::span<const std::string> stale_regions) {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject();
  for (const auto& [property, name] : kKeyProperties) {
    const Key* key = keys.Get(name);
    key != nullptr ? json.Key(property).String(key->text) : json.Key(property).Null();
  }
  if (!stale_regions.empty()) json.Key("staleRegions").Strings(stale_regions);
  json.EndObject();
  return body;
}

}  // namespace

std::string ListKeys(const AccountKey& keys, region::Node& node,
                     const std::optional<std::string>& region) {
  if (region) node.publisher().NoteKeysAsked(*region);
  return DescribeKeys(keys, {});
}

Result<std::string> RegenerateKey(AccountKey& keys, region::Node& node, std::string_view name) {
  if (name != "primary" && name != "secondary") {
    return Fail(ErrorCode::kInvalidArgument,
                "the key to regenerate is primary or secondary: a read-only key changes with it");
  }
  RETURN_IF_ERROR(keys.Regenerate(name == "primary" ? KeyName::kPrimary : KeyName::kSecondary));
  return DescribeKeys(keys, node.publisher().AwaitKeysTaken());
}

Result<std::string> ReadAudit(audit::Log& log, const std::optional<std::string>& last) {
  const std::size_t count = last ? ParseNumber<std::size_t>(*last).value_or(0) : kUsualAuditLines;
  if (count == 0 || count > kMostAuditLines) {
    return Fail(ErrorCode::kInvalidArgument,
                "last must be from 1 to {}: for more, read the files in the data folder's audit/",
                kMostAuditLines);
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> lines, log.Last(count));
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("events").BeginArray();
  for (const std::string& line : lines) json.Json(line);
  json.EndArray().EndObject();
  return body;
}

}  // namespace parallax::api::admin
