#include "api/cosmos/resource_path.h"

#include "api/cosmos/child_kind.h"
#include "api/cosmos/document_write.h"
#include "api/cosmos/replies.h"
#include "base/text.h"
#include "store/internal_container.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using store::ResourceId;

Status FindDatabase(Call& call) {
  const std::optional<ResourceId> rid = ResourceId::Parse(call.id);
  call.is_by_rid = call.is_by_rid || (rid && !call.catalog->databases.contains(call.id));
  if (!call.is_by_rid) {
    ASSIGN_OR_RETURN(call.database, call.catalog->FindDatabase(call.id));
    return {};
  }
  if (rid && rid->container == 0) call.database = call.catalog->DatabaseWithId(rid->database);
  if (call.database != nullptr) return {};
  return Fail(ErrorCode::kNotFound, "there is no database '{}'", Abbreviate(call.id));
}

Status FindContainer(Call& call) {
  if (!call.is_by_rid) {
    ASSIGN_OR_RETURN(call.container, call.catalog->FindContainer(call.database->name, call.id));
    return {};
  }
  call.container =
      call.catalog->ContainerWithId(ResourceId::Parse(call.id).value_or(ResourceId()).container);
  if (call.container != nullptr && call.container->database_id == call.database->id &&
      !store::IsInternal(call.container->settings)) {
    return {};
  }
  return Fail(ErrorCode::kNotFound, "there is no container with the rid '{}'", Abbreviate(call.id));
}

// Finds what the call's feed and id name, if that can have resources below it.
Status FindParent(Call& call, std::size_t level) {
  if (level == 0 && call.feed == "dbs") return FindDatabase(call);
  if (level != 1 || call.database == nullptr) return {};
  if (call.feed == "colls") return FindContainer(call);
  if (call.feed == kUsers) {
    ASSIGN_OR_RETURN(call.user, FindChild(call));
  }
  return {};
}

}  // namespace

Status FindResources(Call& call, std::span<const std::string> steps) {
  for (std::size_t i = 0; i < steps.size(); i += 2) {
    call.feed = steps[i];
    call.id.clear();
    if (i + 1 == steps.size()) break;
    call.id = steps[i + 1];
    if (Status found = FindParent(call, i / 2); !found) {
      return WithSubStatus(std::unexpected(found.error()),
                           i + 2 < steps.size() ? kParentMissing : 0);
    }
  }
  return {};
}

Result<std::string> NameOf(const Call& call) {
  if (!call.is_by_rid) return call.id;
  if (call.feed != kDocuments) {
    ASSIGN_OR_RETURN(const store::Child* child, FindChild(call));
    return child->name;
  }
  ASSIGN_OR_RETURN(const store::PartitionKey partition, call.Partition());
  return DocumentNameOf(call, partition);
}

Result<std::string> DocumentNameOf(const Call& call, const store::PartitionKey& partition) {
  if (!call.is_by_rid) return call.id;
  const std::optional<ResourceId> rid = ResourceId::Parse(call.id);
  if (!rid || rid->container != call.container->id) return NoSuchDocument();
  ASSIGN_OR_RETURN(const store::DocumentKey key, KeyCreatedAt(call, partition, rid->item));
  return key.bytes.substr(store::DocumentKey::Of(partition, "").bytes.size());
}

}  // namespace parallax::api::cosmos
