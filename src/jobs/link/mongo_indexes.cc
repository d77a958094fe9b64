#include "jobs/link/mongo_indexes.h"

#include <algorithm>

#include "base/format.h"
#include "document/bson_builder.h"
#include "mongo/collections.h"

namespace parallax::jobs::link {
namespace {

// A BSON array of the source's unique indexes.
constexpr std::string_view kUniqueIndexesMemo = "link/unique";

Result<mongo::CollectionPointer> CollectionOf(const Services& services,
                                              const store::Container& local) {
  ASSIGN_OR_RETURN(auto collection, services.collections.Find(local.database_name, local.name));
  if (collection != nullptr && collection->id() == local.id) return collection;
  return Fail(ErrorCode::kNotFound, "'{}' has been deleted", local.path());
}

Status MakeIndex(const Services& services, const mongo::Collection& collection,
                 bson::Value specification, bool may_be_unique) {
  std::string bytes;
  bson::Builder requests(bytes, bson::Type::kArray);
  requests.BeginObject();
  for (const bson::Field& option : specification) {
    if (may_be_unique || option.name != "unique") requests.Add(option);
  }
  RETURN_IF_ERROR(services.collections.CreateIndexes(collection, requests.End().Finish()));
  return {};
}

}  // namespace

Result<std::vector<std::string>> CopyIndexes(const Services& services,
                                             const store::Container& local,
                                             std::span<const std::string> indexes) {
  ASSIGN_OR_RETURN(const mongo::CollectionPointer collection, CollectionOf(services, local));
  std::vector<std::string> caveats;
  std::string unique_bytes;
  bson::Builder unique(unique_bytes, bson::Type::kArray);
  for (const std::string& bytes : indexes) {
    const bson::Value index = bson::Value::Object(bytes);
    const std::string_view name = index["name"].string();
    if (name == "_id_") continue;
    const mongo::IndexDefinition* copy = collection->FindIndex(index["name"]);
    if (copy != nullptr && copy->specification()["expireAfterSeconds"].number() !=
                               index["expireAfterSeconds"].number()) {
      RETURN_IF_ERROR(services.collections.DropIndexes(*collection, index["name"]));
    }
    if (const Status made = MakeIndex(services, *collection, index, false); !made) {
      caveats.push_back(Formatted("its index '{}' is not copied: {}", name, made.error().message));
    } else if (index["unique"].truthy()) {
      unique.Push(index);
    }
  }
  // One that the source has dropped would expire documents after the cut-over.
  for (const mongo::IndexDefinition& index : collection->indexes()) {
    const auto is_same = [&](const std::string& bytes) {
      return bson::Value::Object(bytes)["name"].string() == index.name();
    };
    if (index.expire_after_seconds && std::ranges::none_of(indexes, is_same))
      RETURN_IF_ERROR(services.collections.DropIndexes(*collection, index.specification()["name"]));
  }
  unique.Finish();
  RETURN_IF_ERROR(services.store.TransactAndWait(local.id, [&](store::Transaction& transaction) {
    return transaction.ReadMemo(kUniqueIndexesMemo).and_then([&](const std::string* saved) {
      if (saved != nullptr && *saved == unique_bytes) return Status();
      return transaction.WriteMemo(kUniqueIndexesMemo, unique_bytes);
    });
  }));
  return caveats;
}

Status EnforceUniqueIndexes(const Services& services, const store::Container& local) {
  std::string saved;
  RETURN_IF_ERROR(services.store.ScanMemos(local.id, kUniqueIndexesMemo,
                                           [&](std::string_view, std::string_view value) {
                                             saved = value;
                                             return false;
                                           }));
  if (saved.empty()) return {};
  ASSIGN_OR_RETURN(const mongo::CollectionPointer collection, CollectionOf(services, local));
  for (const bson::Field& index : bson::Value::Array(saved)) {
    RETURN_IF_ERROR(services.collections.DropIndexes(*collection, index.value["name"]));
    RETURN_IF_ERROR(MakeIndex(services, *collection, index.value, true));
  }
  return {};
}

}  // namespace parallax::jobs::link
