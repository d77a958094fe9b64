#include "store/catalog.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"

namespace parallax::store {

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

void Catalog::Put(const std::shared_ptr<const Container>& container) {
  databases.at(container->database_name).containers[container->name] = container;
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
    return Fail(ErrorCode::kInvalidArgument,
                "a {} name must be UTF-8 text with no /, \\, ?, #, control character or final space",
                kind);
  }
  return {};
}

}  // namespace parallax::store
