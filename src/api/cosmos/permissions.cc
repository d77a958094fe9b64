#include "api/cosmos/permissions.h"

#include <algorithm>
#include <array>
#include <vector>

#include "api/cosmos/document_write.h"
#include "api/cosmos/resource_path.h"
#include "api/cosmos/resource_token.h"
#include "api/cosmos/script_resources.h"
#include "base/text.h"
#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;

constexpr std::string_view kPartitionProperty = "resourcePartitionKey";

// A misspelt partition key, if ignored, would open the whole container.
Status CheckProperties(const Value& resource, std::initializer_list<std::string_view> known) {
  for (const Value& property : resource) {
    if (property.key().starts_with('_') || std::ranges::contains(known, property.key())) continue;
    return Fail(ErrorCode::kUnsupported, "the property '{}' is not supported",
                Abbreviate(property.key()));
  }
  return {};
}

// A call as if for the permission's resource.
Result<Call> FollowLink(const Call& call, std::string_view link) {
  if (link.starts_with('/')) link.remove_prefix(1);
  if (link.ends_with('/')) link.remove_suffix(1);
  const std::vector<std::string_view> pieces = Split(link, '/');
  const std::vector<std::string> steps(pieces.begin(), pieces.end());
  constexpr std::array kFeeds = {kDocuments, kProcedures, kTriggers, kFunctions};
  const bool is_inside =
      steps.size() == 6 && std::ranges::contains(kFeeds, steps[4]) && !steps[5].empty();
  if ((steps.size() != 4 && !is_inside) || steps[0] != "dbs" || steps[2] != "colls") {
    return Fail(ErrorCode::kInvalidArgument,
                "a permission's resource must be the link of a container, a document or a script, "
                "such as dbs/shop/colls/orders");
  }
  Call target{.request = call.request, .store = call.store, .catalog = call.catalog};
  RETURN_IF_ERROR(FindResources(target, steps));
  if (target.database != call.database) {
    return Fail(ErrorCode::kInvalidArgument,
                "a permission's resource must be in its user's database");
  }
  if (!is_inside) target.feed.clear();
  return target;
}

// The partition key, as an array, of a document that is linked to by rid. Otherwise empty.
Result<std::string> PartitionOfRid(const Call& target) {
  const auto rid = store::ResourceId::Parse(target.id);
  if (target.feed != kDocuments || !target.is_by_rid || !rid) return "";
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
    ASSIGN_OR_RETURN(const auto key,
                     target.store.FindCreated(target.container->id, range, rid->item));
    if (!key) continue;
    ASSIGN_OR_RETURN(const auto document, target.store.Read(target.container->id, *key));
    if (!document) break;
    document::Parser parser;
    ASSIGN_OR_RETURN(const Value* body, parser.Parse(document->body));
    std::string values;
    JsonWriter json(values);
    json.BeginArray();
    for (const auto& path : target.container->settings.partitioning.properties())
      json.Json(body->At(path).exists() ? body->At(path).json() : "{}");
    json.EndArray();
    return values;
  }
  return NoSuchDocument();
}

// `values` is the partition key as an array, or empty.
Result<Grant> GrantOn(const Call& target, std::string_view values) {
  Grant grant{.container = target.container->id, .feed = target.feed};
  const bool is_document = target.feed == kDocuments;
  if (!grant.feed.empty() && is_document == values.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "a permission on a document's name needs a {}, and one on a script cannot have one",
                kPartitionProperty);
  }
  if (values.empty()) {
    ASSIGN_OR_RETURN(grant.name, grant.feed.empty() ? Result<std::string>() : NameOf(target));
    return grant;
  }
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* array, parser.Parse(values));
  const auto partition = target.container->settings.partitioning.KeyFromValues(*array);
  if (!partition) return WithContext(kPartitionProperty, partition.error());
  grant.partition = store::DocumentKey::Of(*partition, "").bytes;
  if (is_document) {
    ASSIGN_OR_RETURN(grant.name, DocumentNameOf(target, *partition));
  }
  return grant;
}

}  // namespace

Status KeepUser(const Call& /*call*/, const Value& resource, JsonWriter& /*json*/) {
  return CheckProperties(resource, {"id"});
}

Status DecorateUser(const Call& /*call*/, const store::Child& /*user*/, JsonWriter& json) {
  json.Key("_permissions").String("permissions/");
  return {};
}

Status KeepPermission(const Call& call, const Value& resource, JsonWriter& json) {
  RETURN_IF_ERROR(TokenLifetime(call));
  RETURN_IF_ERROR(
      CheckProperties(resource, {"id", "permissionMode", "resource", kPartitionProperty}));
  const std::string mode = AsciiLower(resource["permissionMode"].string());
  if (mode != "all" && mode != "read") {
    return Fail(ErrorCode::kInvalidArgument, "permissionMode must be All or Read");
  }
  const Value& key = resource[kPartitionProperty];
  std::string values(key.is(Type::kNull) ? "" : key.json());
  if (!values.empty() && !key.is(Type::kArray)) values = '[' + values + ']';
  ASSIGN_OR_RETURN(const Call target, FollowLink(call, resource["resource"].string()));
  if (values.empty()) {
    ASSIGN_OR_RETURN(values, PartitionOfRid(target));
  }
  ASSIGN_OR_RETURN(Grant grant, GrantOn(target, values));
  grant.can_write = mode == "all";

  json.Key("permissionMode").String(grant.can_write ? "All" : "Read");
  json.Key("resource").Write(resource["resource"]);
  if (!values.empty()) json.Key(kPartitionProperty).Json(values);
  grant.Write(json.Key(Grant::kProperty));
  return {};
}

Status AdmitPermission(const store::Child& permission, const store::Children& siblings) {
  const Grant grant = Grant::Of(permission);
  for (const auto& [name, sibling] : siblings) {
    Grant other = Grant::Of(*sibling);
    other.can_write = grant.can_write;
    if (name != permission.name && other == grant) {
      return Fail(ErrorCode::kAlreadyExists,
                  "the user already has the permission '{}' on this resource", name);
    }
  }
  return {};
}

Status DecoratePermission(const Call& call, const store::Child& permission, JsonWriter& json) {
  ASSIGN_OR_RETURN(const std::string token, MintToken(call, permission));
  json.Key("_token").String(token);
  return {};
}

}  // namespace parallax::api::cosmos
