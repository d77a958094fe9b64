#include "mongo/collections.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "document/bson_builder.h"
#include "lang/mongo/errors.h"
#include "mongo/reaper.h"
#include "store/dropped_collection.h"
#include "store/item.h"
#include "store/replication.h"

namespace parallax::mongo {
namespace {

using lang::mongo::Code;
using lang::mongo::Refuse;

constexpr store::Sequence kNoSequenceLimit = std::numeric_limits<store::Sequence>::max();

// Returns once all that is staged is on disk, and wakes whatever waits for a commit.
Status CommitNothing(store::Store& store) { return store.WriteNote("nothing", std::nullopt); }

Status CheckStoreName(std::string_view kind, std::string_view name) {
  const Status checked = store::CheckName(kind, name);
  return checked ? checked : Refuse(Code::kInvalidNamespace, "{}", checked.error().message);
}

}  // namespace

Collections::Collections(store::Store& store, index::Indexes& indexes, std::size_t cache_bytes)
    : store_(store),
      indexes_(indexes),
      pages_(store, cache_bytes),
      writers_(std::make_shared<std::promise<void>>()),
      readable_through_(kNoSequenceLimit) {}

Collections::~Collections() = default;

Result<std::unique_ptr<Collections>> Collections::Open(store::Store& store, index::Indexes& indexes,
                                                       std::size_t cache_bytes) {
  std::unique_ptr<Collections> collections(new Collections(store, indexes, cache_bytes));
  if (store.replication().is_read_only()) return collections;  // Clearing up is for the primary.
  const auto catalog = store.catalog();
  for (const auto& [id, container] : catalog->containers) {
    if (!container->settings.collection) continue;
    std::vector<store::Sequence> unfinished;
    for (const store::CollectionIndex& index : container->settings.collection->indexes) {
      if (!index.is_ready) unfinished.push_back(index.id);
    }
    if (unfinished.empty()) continue;
    ASSIGN_OR_RETURN(const CollectionPointer collection, collections->Of(container));
    RETURN_IF_ERROR(collections->RemoveIndexes(*collection, unfinished));
  }
  collections->reaper_ = std::make_unique<Reaper>(*collections);
  return collections;
}

Result<CollectionPointer> Collections::Find(std::string_view database, std::string_view name) {
  const auto catalog = store_.catalog();
  const auto parent = catalog->databases.find(database);
  if (parent == catalog->databases.end()) return nullptr;
  const auto found = parent->second.containers.find(name);
  if (found == parent->second.containers.end()) return nullptr;
  if (!found->second->settings.collection) {
    return Refuse(Code::kIllegalOperation,
                  "{}.{} is a container of the NoSQL API, and not a MongoDB collection", database,
                  name);
  }
  return Of(found->second);
}

Result<CollectionPointer> Collections::Of(std::shared_ptr<const store::Container> container) {
  const std::scoped_lock lock(mutex_);
  const auto found = parsed_.find(container->id);
  if (found != parsed_.end() && found->second->container().version == container->version)
    return found->second;
  const auto catalog = store_.catalog();
  std::erase_if(parsed_,
                [&](const auto& each) { return !catalog->containers.contains(each.first); });
  ASSIGN_OR_RETURN(const CollectionPointer collection, Collection::Of(std::move(container)));
  return parsed_[collection->id()] = collection;
}

Result<CollectionPointer> Collections::Latest(const Collection& collection) {
  // In this order, since a drop clears the first only once the second shows it.
  const bool is_dropping = dropping_ == collection.id();
  auto container = store_.catalog()->ContainerWithId(collection.id());
  if (is_dropping || container == nullptr || store::IsDropped(container->settings))
    return Refuse(Code::kNamespaceNotFound, "{} has been dropped", collection.name());
  return Of(std::move(container));
}

void Collections::Transact(const Collection& collection, const Body& body,
                           store::Store::Done done) {
  const auto writing = writers_.load();
  const Result<CollectionPointer> latest = Latest(collection);
  if (!latest) return done(std::unexpected(latest.error()));
  last_written_ = collection.id();
  store_.Transact(
      collection.id(),
      [&](store::Transaction& transaction) {
        transaction.AllowWritesToCollection();
        return body(**latest, transaction);
      },
      std::move(done));
}

std::future<Status> Collections::StartTransaction(const Collection& collection, const Body& body) {
  std::promise<Status> outcome;
  std::future<Status> future = outcome.get_future();
  Transact(collection, body, [outcome = std::move(outcome)](const auto& result) mutable {
    outcome.set_value(result.transform([](const store::Transaction*) {}));
  });
  return future;
}

bson::Value Collections::ClusterTime() const {
  const Result<store::LogEnd> end = store_.EndOfLog(last_written_);
  return ClusterTimeOf(store_.clock().Now(),
                       end && end->sequence != 0 ? end->sequence : store_.committed());
}

bson::Value ClusterTimeOf(Timestamp time, store::Sequence sequence) {
  return bson::Value::Timestamp(static_cast<std::uint32_t>(store::EpochSeconds(time)),
                                static_cast<std::uint32_t>(sequence));
}

Result<CollectionPointer> Collections::Create(std::string_view database, std::string_view name,
                                              std::string options,
                                              std::optional<std::int32_t> analytical_ttl) {
  RETURN_IF_ERROR(CheckStoreName("database", database));
  RETURN_IF_ERROR(CheckStoreName("collection", name));
  if (name.contains('$') || (name.starts_with("system.") && name != "system.js")) {
    return Refuse(Code::kInvalidNamespace,
                  "a collection's name cannot have a $ or begin with 'system.', as '{}' does",
                  name);
  }
  store::ContainerSettings settings{.analytical_ttl_seconds = analytical_ttl};
  settings.collection.emplace().options = std::move(options);
  // What a copy of the collection gets, unless it is given a partition key.
  ASSIGN_OR_RETURN(settings.partitioning,
                   store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"}));

  const std::scoped_lock lock(definition_mutex_);
  const Result<store::Database> made = store_.CreateDatabase(database);
  if (!made && made.error().code != ErrorCode::kAlreadyExists) return std::unexpected(made.error());
  const auto catalog = store_.catalog();
  ASSIGN_OR_RETURN(const store::Database* parent, catalog->FindDatabase(database));
  auto container = store_.CreateContainer(parent->id, name, std::move(settings));
  if (!container && container.error().code == ErrorCode::kAlreadyExists)
    return Refuse(Code::kNamespaceExists, "Collection {}.{} already exists.", database, name);
  return std::move(container).and_then([this](auto created) { return Of(std::move(created)); });
}

Result<CollectionPointer> Collections::FindOrCreate(std::string_view database,
                                                    std::string_view name) {
  while (true) {
    Result<CollectionPointer> found = Find(database, name);
    if (found && *found == nullptr) found = Create(database, name);
    if (found || lang::mongo::CodeOf(found.error()) != Code::kNamespaceExists) return found;
  }
}

Result<CollectionPointer> Collections::Change(const Collection& collection, const Edit& edit) {
  const std::scoped_lock lock(definition_mutex_);
  while (true) {
    ASSIGN_OR_RETURN(const CollectionPointer latest, Latest(collection));
    store::ContainerSettings settings = latest->container().settings;
    RETURN_IF_ERROR(edit(latest->container(), settings));
    const auto saved = store_.ReplaceContainer(latest->container(), std::move(settings));
    // The analytical TTL can be changed from elsewhere.
    if (!saved && saved.error().code == ErrorCode::kPreconditionFailed) continue;
    if (!saved) return std::unexpected(saved.error());
    RETURN_IF_ERROR(AwaitWriters());
    return Of(*saved);
  }
}

// The last writer to let go of the promise breaks it.
Status Collections::AwaitWriters() {
  const std::future<void> gone =
      writers_.exchange(std::make_shared<std::promise<void>>())->get_future();
  gone.wait();
  return CommitNothing(store_);
}

Status Collections::Drop(const Collection& collection) {
  const std::scoped_lock lock(definition_mutex_);
  ASSIGN_OR_RETURN(const CollectionPointer latest, Latest(collection));
  return Retire(latest->container(), /*ends_database=*/false);
}

Status Collections::DropDatabase(std::string_view name) {
  const std::scoped_lock lock(definition_mutex_);
  auto catalog = store_.catalog();
  const store::Database* database = catalog->FindDatabase(name).value_or(nullptr);
  if (database == nullptr) return {};
  const store::DatabaseId id = database->id;
  std::vector<const store::Container*> collections;
  for (const auto& [each, container] : database->containers) {
    if (!container->settings.collection) continue;
    // Found now, so that the database is not left half dropped.
    if (const auto views = catalog->ViewsOf(*container); !views.empty()) {
      return Refuse(Code::kIllegalOperation, "'{}' is the source of the materialized view '{}'",
                    each, views.front()->name);
    }
    collections.push_back(container.get());
  }
  for (const store::Container* container : collections)
    RETURN_IF_ERROR(Retire(*container, /*ends_database=*/container == collections.back()));

  catalog = store_.catalog();
  const bool has_others = std::ranges::any_of(catalog->containers, [&](const auto& each) {
    return each.second->database_id == id && !store::IsDropped(each.second->settings);
  });
  return has_others ? Status() : store_.DeleteDatabase(id);
}

Status Collections::Retire(const store::Container& container, bool ends_database) {
  if (!has_had_streams_) return store_.DeleteContainer(container.id);
  store::ContainerSettings dropped;
  bson::Builder(dropped.collection.emplace().options)
      .Boolean(kEndsDatabaseOption, ends_database)
      .Finish();
  // No change may come after the drop, and no stream may pass it before the catalog shows it.
  dropping_ = container.id;
  readable_through_ = store_.committed();
  const Status retired = AwaitWriters().and_then([&] {
    return store_.ReplaceContainer(container, std::move(dropped)).transform([](const auto&) {});
  });
  readable_through_ = kNoSequenceLimit;
  dropping_ = 0;
  RETURN_IF_ERROR(CommitNothing(store_));
  return retired;
}

}  // namespace parallax::mongo
