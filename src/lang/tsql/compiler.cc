#include "lang/tsql/compiler.h"

#include <algorithm>

#include "base/text.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/parser.h"

namespace parallax::lang::tsql {
namespace {

std::unexpected<Error> NotFound(int number, std::string message) {
  return std::unexpected(Error{ErrorCode::kNotFound, std::move(message), number});
}

// The entry with exactly this name or else the only one in another case. Null if there is none.
template <typename Map>
Result<const typename Map::mapped_type*> FindIgnoringCase(const Map& map, std::string_view name) {
  if (const auto exact = map.find(name); exact != map.end()) return &exact->second;
  const std::string folded = FoldCase(name);
  const typename Map::value_type* match = nullptr;
  for (const auto& entry : map) {
    if (FoldCase(entry.first) != folded) continue;
    if (match != nullptr) {
      return Fail(ErrorCode::kInvalidArgument,
                  "'{}' could be '{}' or '{}'; write it as one of them", name, match->first,
                  entry.first);
    }
    match = &entry;
  }
  return match != nullptr ? &match->second : nullptr;
}

// Null for master, unless a document database has taken that name.
Result<const store::Database*> FindDatabase(const store::Catalog& catalog, std::string_view name) {
  ASSIGN_OR_RETURN(const store::Database* database, FindIgnoringCase(catalog.databases, name));
  if (database != nullptr || name.empty() || EqualsIgnoreAsciiCase(name, "master")) return database;
  return NotFound(911, std::format("there is no database '{}'", Abbreviate(name)));
}

Result<const store::Container*> FindContainer(const store::Catalog& catalog,
                                              const store::Database* database,
                                              const ast::Name& name) {
  const std::vector<std::string>& parts = name.parts;
  if (parts.size() > 3) return NotSupported("a table name with more than three parts");
  if (parts.size() == 3) {
    ASSIGN_OR_RETURN(database, FindDatabase(catalog, parts[0]));
  }
  const auto invalid = [&](std::string_view reason) {
    return NotFound(208, std::format("invalid object name '{}': {}", name.ToString(), reason));
  };
  const std::string schema = parts.size() > 1 ? AsciiLower(parts[parts.size() - 2]) : "";
  if (schema == "sys" || schema == "information_schema") return NotSupported(name.ToString());
  if (database == nullptr || !(schema.empty() || schema == "dbo")) {
    return invalid("choose a database, or write database.dbo.container");
  }
  ASSIGN_OR_RETURN(const auto* container, FindIgnoringCase(database->containers, parts.back()));
  if (container != nullptr) return container->get();
  return invalid(std::format("database '{}' has no such container", database->name));
}

Result<std::vector<lake::Snapshot>> TakeSnapshots(lake::Lake& lake,
                                                  std::span<const store::ContainerId> containers,
                                                  const std::optional<lake::AsOf>& as_of) {
  if (!as_of) return lake.TakeSnapshots(containers);
  if (std::holds_alternative<std::int64_t>(*as_of) && containers.size() > 1) {
    return Fail(ErrorCode::kInvalidArgument,
                "each table numbers its own versions: to read several, use FOR TIMESTAMP AS OF");
  }
  std::vector<lake::Snapshot> snapshots;
  for (const store::ContainerId container : containers) {
    ASSIGN_OR_RETURN(snapshots.emplace_back(), lake.TakePastSnapshot(container, *as_of));
  }
  return snapshots;
}

}  // namespace

Result<plan::Query> Compile(std::string_view text, const Session& session) {
  ASSIGN_OR_RETURN(const store::Database* database,
                   FindDatabase(session.catalog, session.database));
  ASSIGN_OR_RETURN(const ast::Statement statement, Parser::Parse(text));
  BindContext context{.collation = database != nullptr ? plan::Collation::kBinary
                                                       : plan::Collation::kCaseInsensitive,
                      .now = plan::ToTicks(session.now)};

  std::vector<store::ContainerId> distinct;
  std::vector<std::size_t> snapshot_of;
  for (const ast::Name& name : statement.tables) {
    ASSIGN_OR_RETURN(const store::Container* container,
                     Locate(name.position, FindContainer(session.catalog, database, name)));
    context.tables.push_back({container->database_name, container->name});
    snapshot_of.push_back(std::ranges::find(distinct, container->id) - distinct.begin());
    if (snapshot_of.back() == distinct.size()) distinct.push_back(container->id);
  }
  if (!distinct.empty()) {
    ASSIGN_OR_RETURN(const auto snapshots, TakeSnapshots(session.lake, distinct, statement.as_of));
    for (std::size_t i = 0; i < snapshot_of.size(); ++i) {
      context.tables[i].snapshot = snapshots[snapshot_of[i]];
    }
  }
  ASSIGN_OR_RETURN(plan::Query query, Binder::Bind(statement, context));
  query.is_explained = statement.is_explained;
  return query;
}

}  // namespace parallax::lang::tsql
