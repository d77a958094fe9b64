#include "api/cosmos/child_kind.h"

#include <algorithm>
#include <array>

#include "api/cosmos/permissions.h"
#include "api/cosmos/resource_path.h"
#include "api/cosmos/resources.h"
#include "api/cosmos/script_resources.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using store::ResourceId;

constexpr auto kKinds = std::to_array<ChildKind>({
    {kProcedures, "StoredProcedures", "stored procedure", 8, KeepScript, AdmitScript},
    {kTriggers, "Triggers", "trigger", 7, KeepScript, AdmitScript},
    {kFunctions, "UserDefinedFunctions", "user-defined function", 6, KeepScript, AdmitScript},
    {kUsers, "Users", "user", 0, KeepUser, nullptr, DecorateUser},
    {kPermissions, "Permissions", "permission", 0, KeepPermission, AdmitPermission,
     DecoratePermission},
});

}  // namespace

const ChildKind& ChildKind::Of(std::string_view feed) {
  return *std::ranges::find(kKinds, feed, &ChildKind::feed);
}

Parent Parent::Of(const Call& call) {
  if (call.container != nullptr) {
    return {call.container->id, ResourceId::Of(*call.container).ToString(),
            store::SelfLink(*call.container)};
  }
  const std::string link = SelfLink(*call.database);
  if (call.feed == kUsers) {
    return {call.database->id, ResourceId::Of(*call.database).ToString(), link};
  }
  const std::string rid = RidOf(call, *call.user);
  return {call.user->id, rid, Formatted("{}users/{}/", link, rid)};
}

std::string RidOf(const Call& call, const store::Child& child) {
  if (call.container != nullptr) {
    return ResourceId::Of(*call.container, ChildKind::Of(child.kind).rid_type << 60 | child.id)
        .ToString();
  }
  // A user's is laid out as a container's, less the mark, and a permission's as a document's.
  std::string bytes;
  AppendLittleEndian(bytes, call.database->id);
  AppendBigEndian(bytes, child.kind == kUsers ? child.id : child.parent);
  if (child.kind == kPermissions) AppendLittleEndian<std::uint64_t>(bytes, child.id);
  return store::EncodeRid(bytes);
}

Result<const store::Child*> FindChild(const Call& call) {
  const store::Children& children = call.catalog->ChildrenOf(Parent::Of(call).id, call.feed);
  const auto found =
      call.is_by_rid
          ? std::ranges::find_if(
                children, [&](const auto& each) { return RidOf(call, *each.second) == call.id; })
          : children.find(call.id);
  if (found == children.end()) return NoSuchChild(call.feed, call.id);
  return found->second.get();
}

std::unexpected<Error> NoSuchChild(std::string_view feed, std::string_view name) {
  return Fail(ErrorCode::kNotFound, "there is no {} '{}'", ChildKind::Of(feed).noun,
              Abbreviate(name));
}

}  // namespace parallax::api::cosmos
