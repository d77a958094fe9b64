#include "api/cosmos/access.h"

#include "api/common/bearer.h"
#include "api/cosmos/resource_path.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"

namespace parallax::api::cosmos {
namespace {

Status CheckPartition(const Grant& grant, const Call& call) {
  if (grant.partition.empty()) return {};
  const Result<store::PartitionKey> partition = call.Partition();
  if (partition && store::DocumentKey::Of(*partition, "").bytes == grant.partition) return {};
  return Fail(ErrorCode::kForbidden,
              "the resource token is for one partition key, and the request must name that key");
}

// The Python SDK names a partition's change feed by its hash alone.
bool ListsByHash(const Grant& grant, Access access, const Call& call) {
  const std::string start = DecodeHex(call.request.Header("x-ms-start-epk")).value_or("");
  const std::string end = DecodeHex(call.request.Header("x-ms-end-epk")).value_or("");
  if (access != Access::kRead || !call.id.empty() || start.empty() ||
      !grant.partition.starts_with(start))
    return false;
  std::string next = start;
  for (auto byte = next.rbegin(); byte != next.rend() && ++*byte == 0;) ++byte;
  return call.request.Header(kPartitionKeyHeader).empty() && (end == start || end == next);
}

// For a grant on one document or script.
Status CheckResource(const Grant& grant, const Call& call) {
  if (call.feed != grant.feed || call.id.empty() || NameOf(call).value_or("") != grant.name) {
    return NotCovered();
  }
  if (call.HasTriggers()) {
    return Fail(ErrorCode::kForbidden, "a resource token for one resource cannot run triggers");
  }
  if (call.request.method != "PUT") return {};
  ASSIGN_OR_RETURN(const document::Value* body, call.BodyObject());
  if ((*body)["id"].string() == grant.name) return {};
  return Fail(ErrorCode::kForbidden, "a resource token for one resource cannot change its id");
}

Status AuthorizeToken(const Grant& grant, Access access, const Call& call) {
  if (access == Access::kConnect) return {};
  if (access == Access::kOwner || access == Access::kInspect || call.container == nullptr ||
      call.container->id != grant.container) {
    return NotCovered();
  }
  if (access == Access::kDescribe) return {};
  if (Changes(access) && !grant.can_write) {
    return Fail(ErrorCode::kForbidden, "the resource token's permission is only to read");
  }
  if (access == Access::kExecute) {
    return grant.feed.empty() ? CheckPartition(grant, call) : NotCovered();
  }
  // Other callers run a container's scripts in other partitions, so those belong to none.
  if (!grant.partition.empty() && call.feed != kDocuments) return NotCovered();
  if (!ListsByHash(grant, access, call)) RETURN_IF_ERROR(CheckPartition(grant, call));
  return grant.feed.empty() ? Status() : CheckResource(grant, call);
}

}  // namespace

Result<Caller> Authenticate(const Call& call, std::span<const std::string> steps) {
  const std::string header = DecodePercent(call.request.Header("authorization")).value_or("");
  std::string_view type;
  std::string_view secret;
  for (const std::string_view part : Split(header, '&')) {
    if (part.starts_with("type=")) type = part.substr(5);
    if (part.starts_with("sig=")) secret = part.substr(4);
  }
  if (type == "master") {
    return CheckSignature(call.request, secret, steps, *call.key, call.store.clock().Now());
  }
  if (type == "resource") return RedeemToken(call, secret);
  if (const auto session = FindSession(BearerToken(header), *call.key, call.store.clock().Now()))
    return Signer{*session};
  return Fail(ErrorCode::kUnauthorized,
              "{}the request needs an authorization header that is signed with a key, or a "
              "resource token",
              type == "aad" ? "Entra ID is not supported: " : "");
}

Status Authorize(const Caller& caller, Access access, const Call& call) {
  if (const auto* grant = std::get_if<Grant>(&caller)) return AuthorizeToken(*grant, access, call);
  if (std::get<Signer>(caller).bearer.role() == KeyRole::kAccount || !Changes(access)) return {};
  return Fail(ErrorCode::kForbidden,
              "the read-only key cannot write, run a stored procedure or read a permission");
}

std::string TitleOf(const Caller& caller, const store::Catalog& catalog) {
  if (const auto* signer = std::get_if<Signer>(&caller)) return signer->bearer.Title();
  const store::Child& permission = *std::get<Grant>(caller).permission;
  for (const auto& [database_name, database] : catalog.databases) {
    for (const auto& [name, user] : catalog.ChildrenOf(database.id, kUsers)) {
      if (user->id == permission.parent)
        return Formatted("token {}/{}/{}", database_name, name, permission.name);
    }
  }
  return "token " + permission.name;
}

std::unexpected<Error> NotCovered() {
  return Fail(ErrorCode::kForbidden, "the resource token's permission does not cover this request");
}

}  // namespace parallax::api::cosmos
