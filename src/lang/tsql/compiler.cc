#include "lang/tsql/compiler.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/parser.h"

namespace parallax::lang::tsql {
namespace {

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
  explicit Resolver(std::vector<std::string> view_name) {
    if (!view_name.empty()) open_views_.push_back(std::move(view_name));
  }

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
    if (mention.rowset && !mention.address) {
      ASSIGN_OR_RETURN(resolved.files, OpenBulk(*mention.rowset, environment));
      return {};
    }
    if (mention.address) {
      ASSIGN_OR_RETURN(const auto container, environment.FindContainer(*mention.address));
      if (container->analytical_since == 0) {
        return NotFound(15893,
                        "container '{}' has no analytical store: to turn it on, run: parallax lake "
                        "ttl DB/CONTAINER forever",
                        container->name);
      }
      table = {{container->database_name, "dbo", container->name}, container};
    } else {
      ASSIGN_OR_RETURN(table, environment.FindTable(mention.name));
    }
    if (const auto* entry = std::get_if<metastore::Entry>(&table.source)) {
      auto files = OpenExternalTable(*entry, *table.inside);
      // The cause names files, which may be those of a container.
      if (!files && !environment.reads_everything()) {
        return Fail(files.error().code, "the files of '{}' cannot be read", table.name.back());
      }
      ASSIGN_OR_RETURN(resolved.files, std::move(files));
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
    const auto is_same = [&](const std::vector<std::string>& open) {
      return open[0] == table.name[0] &&
             std::ranges::equal(open, table.name, {}, FoldCase, FoldCase);
    };
    if (std::ranges::any_of(open_views_, is_same)) {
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

}  // namespace

Result<plan::Query> Compile(const ast::Statement& statement, Environment& environment,
                            lake::Lake& lake, std::vector<std::string> view_name) {
  Resolver resolver(std::move(view_name));
  BindContext context;
  RETURN_IF_ERROR(resolver.Resolve(statement, environment, context));
  RETURN_IF_ERROR(resolver.Snap(lake, statement.as_of, environment.reads_everything()));
  ASSIGN_OR_RETURN(plan::Query query, Binder::Bind(statement, context));
  query.is_explained = statement.is_explained;
  return query;
}

}  // namespace parallax::lang::tsql
