#include "lang/tsql/compiler.h"

#include <algorithm>

#include "base/limits.h"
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

// Finds what each name stands for, through any views, so that one snapshot can serve them all.
class Resolver {
 public:
  Status Resolve(const ast::Statement& statement, Environment& environment, BindContext& context) {
    context.environment = &environment;
    context.collation = environment.collation();
    context.now = environment.settings().now;
    context.tables.resize(statement.tables.size());
    for (std::size_t i = 0; i < context.tables.size(); ++i) {
      const ast::TableMention& mention = statement.tables[i];
      RETURN_IF_ERROR(
          Locate(mention.name.position, ResolveMention(mention, environment, context.tables[i])));
    }
    return {};
  }

  Status Snap(lake::Lake& lake, const std::optional<lake::AsOf>& as_of, bool may_name_all) {
    if (distinct_.empty()) return {};
    const auto snapshots = TakeSnapshots(lake, distinct_, as_of);
    if (!snapshots && !may_name_all && views_ > 0) {
      return Fail(snapshots.error().code, "a table under a view cannot be read {}",
                  as_of ? "as of that moment" : "at present");
    }
    if (!snapshots) return std::unexpected(snapshots.error());
    for (const auto& [table, index] : containers_) table->snapshot = (*snapshots)[index];
    return {};
  }

 private:
  Status ResolveMention(const ast::TableMention& mention, Environment& environment,
                        ResolvedTable& resolved) {
    NamedTable& table = resolved.table;
    if (mention.address) {
      ASSIGN_OR_RETURN(const auto container, environment.FindContainer(*mention.address));
      table = {{container->database_name, "dbo", container->name}, container};
    } else {
      ASSIGN_OR_RETURN(table, environment.FindTable(mention.name));
    }
    if (const auto* container = std::get_if<0>(&table.source)) {
      const store::ContainerId id = (*container)->id;
      const std::size_t index = std::ranges::find(distinct_, id) - distinct_.begin();
      if (index == distinct_.size()) distinct_.push_back(id);
      containers_.emplace_back(&resolved, index);
    }
    if (!std::holds_alternative<NamedTable::View>(table.source)) return {};
    if (++views_ > limits::kQueryTables) {
      return Fail(ErrorCode::kTooLarge, "the query reaches more than {} tables and views",
                  limits::kQueryTables);
    }
    if (std::ranges::contains(open_views_, table.name)) {
      return QueryError(4429, "the view '{}' refers to itself", table.name.back());
    }
    if (open_views_.size() == limits::kSubqueryDepth) {
      return QueryError(217, "views nest more than {} deep", limits::kSubqueryDepth);
    }
    open_views_.push_back(table.name);
    Status status = ResolveView(resolved);
    open_views_.pop_back();
    if (!status) return ViewFailure(table, environment, std::move(status).error());
    return {};
  }

  Status ResolveView(ResolvedTable& resolved) {
    ResolvedView& view = *(resolved.view = std::make_unique<ResolvedView>());
    ASSIGN_OR_RETURN(view.statement,
                     Parser::Parse(std::get<NamedTable::View>(resolved.table.source).query));
    return Resolve(view.statement, *resolved.table.inside, view.context);
  }

  std::vector<store::ContainerId> distinct_;
  std::vector<std::pair<ResolvedTable*, std::size_t>> containers_;  // With its place in distinct_.
  std::vector<std::vector<std::string>> open_views_;
  std::size_t views_ = 0;
};

class CatalogEnvironment final : public Environment {
 public:
  CatalogEnvironment(const Session& session, const store::Database* database)
      : catalog_(session.catalog), database_(database), settings_{plan::ToTicks(session.now)} {}

  const QuerySettings& settings() const override { return settings_; }
  plan::Collation collation() const override {
    return database_ != nullptr ? plan::Collation::kBinary : plan::Collation::kCaseInsensitive;
  }
  Result<NamedTable> FindTable(const ast::Name& name) override {
    ASSIGN_OR_RETURN(const auto* found, tsql::FindContainer(catalog_, database_, name));
    return NamedTable{{found->database_name, "dbo", found->name},
                      std::make_shared<const store::Container>(*found)};
  }
  Result<std::shared_ptr<const store::Container>> FindContainer(
      const ast::ContainerAddress& address) override {
    return catalog_.FindContainer(address.database, address.container);
  }
  Result<metastore::Entry> FindEntry(metastore::Kind, std::string_view name) override {
    return NotSupported(name);
  }
  bool reads_everything() const override { return true; }
  Result<plan::ExpressionPtr> FindVariable(std::string_view name) override {
    return NotSupported(std::format("the variable {}", name));
  }
  Result<plan::ExpressionPtr> CallFunction(std::string_view, const plan::Expressions&) override {
    return nullptr;
  }

 private:
  const store::Catalog& catalog_;
  const store::Database* database_;
  QuerySettings settings_;
};

}  // namespace

Result<plan::Query> Compile(const ast::Statement& statement, Environment& environment,
                            lake::Lake& lake) {
  Resolver resolver;
  BindContext context;
  RETURN_IF_ERROR(resolver.Resolve(statement, environment, context));
  RETURN_IF_ERROR(resolver.Snap(lake, statement.as_of, environment.reads_everything()));
  ASSIGN_OR_RETURN(plan::Query query, Binder::Bind(statement, context));
  query.is_explained = statement.is_explained;
  return query;
}

Result<plan::Query> Compile(std::string_view text, const Session& session) {
  ASSIGN_OR_RETURN(const store::Database* database,
                   FindDatabase(session.catalog, session.database));
  ASSIGN_OR_RETURN(const ast::Statement statement, Parser::Parse(text));
  CatalogEnvironment environment(session, database);
  return Compile(statement, environment, session.lake);
}

}  // namespace parallax::lang::tsql
