#include "store/catalog.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"
#include "store/dropped_collection.h"

namespace parallax::store {

Status Container::CheckNotLinked() const {
  if (settings.link.empty()) return {};
  return Fail(ErrorCode::kForbidden,
              "'{}' is read-only until the cut-over of the link '{}': write to its source instead",
              name, settings.link);
}

Status Container::CheckWritable() const {
  RETURN_IF_ERROR(CheckNotLinked());
  if (settings.collection) {
    return Fail(ErrorCode::kForbidden,
                "'{}' is a MongoDB collection: write to it through the MongoDB API", name);
  }
  if (!settings.view) return {};
  return Fail(ErrorCode::kForbidden, "'{}' is a materialized view: write to its source instead",
              name);
}

Result<const Database*> Catalog::FindDatabase(std::string_view name) const {
  const auto found = databases.find(name);
  if (found == databases.end()) {
    return Fail(ErrorCode::kNotFound, "there is no database '{}'", Abbreviate(name));
  }
  return &found->second;
}

Result<std::shared_ptr<const Container>> Catalog::FindContainer(std::string_view database,
                                                                std::string_view name) const {
  ASSIGN_OR_RETURN(const Database* parent, FindDatabase(database));
  const auto found = parent->containers.find(name);
  if (found == parent->containers.end()) {
    return Fail(ErrorCode::kNotFound, "database '{}' has no container '{}'", database,
                Abbreviate(name));
  }
  return found->second;
}

const Database* Catalog::DatabaseWithId(DatabaseId id) const {
  for (const auto& [name, database] : databases) {
    if (database.id == id) return &database;
  }
  return nullptr;
}

std::shared_ptr<const Container> Catalog::ContainerWithId(ContainerId id) const {
  const auto found = containers.find(id);
  return found == containers.end() ? nullptr : found->second;
}

const Child* Catalog::FindChild(ParentId parent, std::string_view kind,
                                std::string_view name) const {
  const Children& siblings = ChildrenOf(parent, kind);
  const auto found = siblings.find(name);
  return found == siblings.end() ? nullptr : found->second.get();
}

const Children& Catalog::ChildrenOf(ParentId parent, std::string_view kind) const {
  static const Children kNone;
  const auto kinds = children.find(parent);
  if (kinds == children.end()) return kNone;
  const auto found = kinds->second.find(kind);
  return found == kinds->second.end() ? kNone : found->second;
}

bool Catalog::CanBeParent(ParentId id) const {
  if (id == Child::kAccount || containers.contains(id) || DatabaseWithId(id) != nullptr)
    return true;
  for (const auto& [parent, kinds] : children) {
    for (const auto& [kind, siblings] : kinds) {
      if (std::ranges::any_of(siblings, [&](const auto& each) { return each.second->id == id; }))
        return true;
    }
  }
  return false;
}

std::vector<const Container*> Catalog::ViewsOf(const Container& source) const {
  std::vector<const Container*> views;
  const auto database = databases.find(source.database_name);
  if (database == databases.end()) return views;
  for (const auto& [name, container] : database->second.containers) {
    const std::optional<ViewDefinition>& view = container->settings.view;
    if (view && view->source == source.id) views.push_back(container.get());
  }
  return views;
}

void Catalog::RemoveChildren(ParentId parent, std::vector<ParentId>& removed) {
  const auto kinds = children.extract(parent);
  if (kinds.empty()) return;
  for (const auto& [kind, siblings] : kinds.mapped()) {
    for (const auto& [name, child] : siblings) {
      removed.push_back(child->id);
      RemoveChildren(child->id, removed);
    }
  }
}

void Catalog::Put(const std::shared_ptr<const Container>& container) {
  if (!IsInternal(container->settings))
    databases.at(container->database_name).containers[container->name] = container;
  const auto database = databases.find(container->database_name);
  if (IsDropped(container->settings) && database != databases.end()) {
    std::erase_if(database->second.containers,
                  [&](const auto& named) { return named.second->id == container->id; });
  }
  containers[container->id] = container;
}

Status CheckName(std::string_view kind, std::string_view name) {
  const auto is_forbidden = [](char c) {
    return static_cast<unsigned char>(c) < ' ' || std::string_view("/\\?#").contains(c);
  };
  if (name.empty() || CountCharacters(name) > limits::kNameCharacters) {
    return Fail(ErrorCode::kInvalidArgument, "a {} name must have 1 to {} characters", kind,
                limits::kNameCharacters);
  }
  if (std::ranges::any_of(name, is_forbidden) || name.ends_with(' ') ||
      !document::IsValidUtf8(name)) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "a {} name must be UTF-8 text with no /, \\, ?, #, control character or final space", kind);
  }
  return {};
}

}  // namespace parallax::store
