#include "store/catalog_keeper.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "store/catalog_codec.h"
#include "store/dropped_collection.h"
#include "store/internal_container.h"
#include "store/layout.h"

namespace parallax::store {
namespace {

using ContainerPointer = CatalogKeeper::ContainerPointer;

Result<Catalog> LoadCatalog(const Rocks& rocks) {
  Catalog catalog;
  for (const auto& [prefix, decode] : {std::pair(layout::kDatabasePrefix, &DecodeDatabase),
                                       std::pair(layout::kContainerPrefix, &DecodeContainer),
                                       std::pair(layout::kChildPrefix, &DecodeChild)}) {
    Rocks::Range entries(rocks, Family::kCatalog, std::string(prefix),
                         std::string(prefix) + '\xFF');
    while (true) {
      ASSIGN_OR_RETURN(const auto entry, entries.Next());
      if (!entry) break;
      RETURN_IF_ERROR(decode(entry->value, catalog));
    }
  }
  return catalog;
}

void EraseContainer(Rocks::Batch& batch, ContainerId id) {
  for (const std::string_view prefix :
       {layout::kContainerPrefix, layout::kLogEndPrefix, layout::kLogStartPrefix}) {
    batch.Delete(Family::kCatalog, layout::CatalogKey(prefix, id));
  }
  batch.DeleteRange(Family::kDocuments, layout::RowKey(id), layout::RowKey(id + 1));
  batch.DeleteRange(Family::kLog, layout::RowKey(id), layout::RowKey(id + 1));
}

// The notes that erasing a container must bring up to date. Only a collection has any.
class LossNotes {
 public:
  Status Add(const Rocks& rocks, const Container& container, Timestamp now) {
    if (!container.settings.collection) return {};
    const LostDrop drop = IsDropped(container.settings)
                              ? LostDrop{container.version, container.modified}
                              : LostDrop{kOfErasure, now};
    for (const std::string& database : {container.database_name, std::string()}) {
      const std::string key = std::string(layout::kNotePrefix) + LostDrop::NoteName(database);
      ASSIGN_OR_RETURN(const std::string note, rocks.GetText(key));
      if (LostDrop::Decode(note).sequence < drop.sequence) drops_[key] = drop;
    }
    return {};
  }

  void Write(Rocks::Batch& batch, Sequence erasure) const {
    for (const auto& [key, drop] : drops_) {
      const LostDrop lost{std::min(drop.sequence, erasure), drop.time};
      batch.Put(Family::kCatalog, key, lost.Encode());
    }
  }

 private:
  static constexpr Sequence kOfErasure = -1;

  std::map<std::string, LostDrop> drops_;
};

Status CheckHasNoViews(const Catalog& catalog, const Container& container) {
  const auto views = catalog.ViewsOf(container);
  if (views.empty()) return {};
  return Fail(ErrorCode::kInvalidArgument,
              "container '{}' is the source of the materialized view '{}': delete that first",
              container.name, views.front()->name);
}

void EraseChildren(Rocks::Batch& batch, std::span<const ParentId> ids) {
  for (const ParentId id : ids)
    batch.Delete(Family::kCatalog, layout::CatalogKey(layout::kChildPrefix, id));
}

std::unexpected<Error> DatabaseGone() {
  return Fail(ErrorCode::kNotFound, "the database has been deleted");
}

}  // namespace

Status CatalogKeeper::Load() {
  ASSIGN_OR_RETURN(last_id_, rocks_.GetNumber(layout::kLastIdKey));
  ASSIGN_OR_RETURN(Catalog loaded, LoadCatalog(rocks_));
  for (const auto& [id, container] : loaded.containers) {
    ASSIGN_OR_RETURN(const std::string end,
                     rocks_.GetText(layout::CatalogKey(layout::kLogEndPrefix, id)));
    committer_.AddContainer(id, layout::DecodeLogEnd(end));
  }
  catalog_ = std::make_shared<const Catalog>(std::move(loaded));
  return {};
}

Status CatalogKeeper::Reload() {
  ASSIGN_OR_RETURN(Catalog loaded, LoadCatalog(rocks_));
  catalog_ = std::make_shared<const Catalog>(std::move(loaded));
  return {};
}

Result<Database> CatalogKeeper::CreateDatabase(std::string_view name) {
  RETURN_IF_ERROR(CheckName("database", name));
  const std::scoped_lock lock(mutex_);
  Catalog next = *catalog();
  if (next.databases.contains(name)) {
    return Fail(ErrorCode::kAlreadyExists, "database '{}' already exists", name);
  }
  Database database{.id = ++last_id_, .name = std::string(name)};
  RETURN_IF_ERROR(
      Save(layout::kDatabasePrefix, database, [&] { return EncodeDatabase(database); }));
  next.databases[database.name] = database;
  Publish(std::move(next));
  return database;
}

Status CatalogKeeper::DeleteDatabase(DatabaseId id) {
  const std::scoped_lock lock(mutex_);
  const auto current = catalog();
  const Database* database = current->DatabaseWithId(id);
  if (database == nullptr) return DatabaseGone();
  std::vector<ContainerId> containers;
  LossNotes notes;
  for (const auto& [container_id, container] : current->containers) {
    if (container->database_id != id || IsDropped(container->settings)) continue;
    containers.push_back(container_id);
    RETURN_IF_ERROR(notes.Add(rocks_, *container, clock_.Now()));
  }
  Catalog next = *current;
  std::vector<ParentId> children;
  next.RemoveChildren(id, children);
  for (const ContainerId container : containers) next.RemoveChildren(container, children);
  RETURN_IF_ERROR(committer_.WriteAndWait(
      [&](Rocks::Batch& batch, Sequence sequence) {
        notes.Write(batch, sequence);
        batch.Delete(Family::kCatalog, layout::CatalogKey(layout::kDatabasePrefix, id));
        for (const ContainerId container : containers) EraseContainer(batch, container);
        EraseChildren(batch, children);
      },
      containers));
  next.databases.erase(database->name);
  for (const ContainerId container : containers) next.containers.erase(container);
  Publish(std::move(next));
  return {};
}

Result<ContainerPointer> CatalogKeeper::CreateContainer(DatabaseId database_id,
                                                        std::string_view name,
                                                        ContainerSettings settings) {
  RETURN_IF_ERROR(CheckName("container", name));
  const std::scoped_lock lock(mutex_);
  const auto current = catalog();
  const Database* database = current->DatabaseWithId(database_id);
  if (database == nullptr) return DatabaseGone();
  if (!IsInternal(settings) && database->containers.contains(name)) {
    return Fail(ErrorCode::kAlreadyExists, "container '{}' already exists", name);
  }
  if (settings.view && !current->containers.contains(settings.view->source))
    return Fail(ErrorCode::kNotFound, "the view's source has been deleted");
  RETURN_IF_ERROR(committer_.CheckWritable());
  committer_.AddContainer(++last_id_, {});
  return SaveContainer({.id = last_id_,
                        .database_id = database_id,
                        .name = std::string(name),
                        .database_name = database->name,
                        .settings = std::move(settings)});
}

Result<ContainerPointer> CatalogKeeper::ReplaceContainer(const Container& current,
                                                         ContainerSettings settings) {
  if (settings.partitioning != current.settings.partitioning && !IsDropped(settings)) {
    return Fail(ErrorCode::kInvalidArgument, "a container's partition key cannot be changed");
  }
  if (settings.unique_keys != current.settings.unique_keys) {
    return Fail(ErrorCode::kForbidden, "a container's unique keys cannot be changed");
  }
  if (settings.collection.has_value() != current.settings.collection.has_value()) {
    return Fail(ErrorCode::kForbidden,
                "'{}' is a MongoDB collection: change it through the MongoDB API", current.name);
  }
  if (settings.view != current.settings.view) {
    return Fail(ErrorCode::kInvalidArgument,
                "a view's definition is fixed when its container is made");
  }
  const std::scoped_lock lock(mutex_);
  const ContainerPointer latest = catalog()->ContainerWithId(current.id);
  if (latest == nullptr) return ContainerGone();
  if (latest->version != current.version) {
    return Fail(ErrorCode::kPreconditionFailed, "container '{}' has changed", current.name);
  }
  if (IsDropped(settings)) RETURN_IF_ERROR(CheckHasNoViews(*catalog(), current));
  Container replacement = current;
  replacement.settings = std::move(settings);
  return SaveContainer(std::move(replacement));
}

Status CatalogKeeper::DeleteContainer(ContainerId id) {
  const std::scoped_lock lock(mutex_);
  Catalog next = *catalog();
  const ContainerPointer container = next.ContainerWithId(id);
  if (container == nullptr) return ContainerGone();
  RETURN_IF_ERROR(CheckHasNoViews(next, *container));
  LossNotes notes;
  RETURN_IF_ERROR(notes.Add(rocks_, *container, clock_.Now()));
  std::vector<ParentId> children;
  next.RemoveChildren(id, children);
  RETURN_IF_ERROR(committer_.WriteAndWait(
      [&](Rocks::Batch& batch, Sequence sequence) {
        notes.Write(batch, sequence);
        EraseContainer(batch, id);
        EraseChildren(batch, children);
      },
      {&id, 1}));
  if (!IsInternal(container->settings))
    next.databases.at(container->database_name).containers.erase(container->name);
  next.containers.erase(id);
  Publish(std::move(next));
  return {};
}

Result<std::shared_ptr<const Child>> CatalogKeeper::PutChild(Child child,
                                                             const Store::ChildCheck& check) {
  const std::scoped_lock lock(mutex_);
  Catalog next = *catalog();
  if (!next.CanBeParent(child.parent)) {
    return Fail(ErrorCode::kNotFound, "the parent of '{}' has been deleted", child.name);
  }
  const Child* current = next.FindChild(child.parent, child.kind, child.name);
  RETURN_IF_ERROR(check(current));
  child.id = current != nullptr ? current->id : ++last_id_;
  RETURN_IF_ERROR(Save(layout::kChildPrefix, child, [&] { return EncodeChild(child); }));
  auto saved = std::make_shared<const Child>(std::move(child));
  next.children[saved->parent][saved->kind][saved->name] = saved;
  Publish(std::move(next));
  return saved;
}

Status CatalogKeeper::DeleteChild(ParentId parent, std::string_view kind, std::string_view name,
                                  const Store::ChildCheck& check) {
  const std::scoped_lock lock(mutex_);
  const auto current = catalog();
  const Child* child = current->FindChild(parent, kind, name);
  RETURN_IF_ERROR(check(child));
  if (child == nullptr) return {};
  Catalog next = *current;
  std::vector<ParentId> removed{child->id};
  next.children[parent][child->kind].erase(child->name);
  next.RemoveChildren(child->id, removed);
  RETURN_IF_ERROR(committer_.WriteAndWait(
      [&](Rocks::Batch& batch, Sequence) { EraseChildren(batch, removed); }));
  Publish(std::move(next));
  return {};
}

// Stamps an entry of the catalog and writes it.
template <typename Resource>
Status CatalogKeeper::Save(std::string_view prefix, Resource& resource,
                           const std::function<std::string()>& encode) {
  resource.modified = clock_.Now();
  return committer_.WriteAndWait([&](Rocks::Batch& batch, Sequence sequence) {
    resource.version = sequence;
    batch.Put(Family::kCatalog, layout::CatalogKey(prefix, resource.id), encode());
    batch.Put(Family::kCatalog, layout::kLastIdKey, layout::EncodeNumber(last_id_));
  });
}

Result<ContainerPointer> CatalogKeeper::SaveContainer(Container container) {
  RETURN_IF_ERROR(Save(layout::kContainerPrefix, container, [&] {
    if (!container.settings.analytical_ttl_seconds) {
      container.analytical_since = 0;
    } else if (container.analytical_since == 0) {
      container.analytical_since = container.version;
      container.rows_are_documents = true;
    }
    container.rows_are_documents &= container.settings.analytical_ttl_seconds == kKeepForever &&
                                    !MayArchive(container.settings);
    return EncodeContainer(container);
  }));
  auto saved = std::make_shared<const Container>(std::move(container));
  Catalog next = *catalog();
  next.Put(saved);
  Publish(std::move(next));
  return saved;
}

void CatalogKeeper::Publish(Catalog next) {
  catalog_ = std::make_shared<const Catalog>(std::move(next));
  // A follower that woke for the change's own commit may have looked too soon, so there is another.
  // The change is on disk whatever becomes of this one.
  std::ignore = committer_.WriteAndWait([](Rocks::Batch&, Sequence) {});
}

}  // namespace parallax::store
