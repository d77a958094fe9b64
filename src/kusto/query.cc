#include "kusto/query.h"

#include <algorithm>
#include <map>
#include <shared_mutex>
#include <string>
#include <utility>

#include "base/format.h"
#include "kusto/summary.h"
#include "kusto/view_state.h"
#include "lang/kql/lexer.h"

namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;

class StoredNames final : public kql::Environment {
 public:
  // If `trusts_states`, a view's state that is up to date is read alone. Check IsOfOneMoment then.
  StoredNames(const Call& call, const Extras& extras, bool trusts_states)
      : call_(call),
        extras_(extras),
        trusts_states_(trusts_states),
        states_lock_(call.service.view_states, std::defer_lock) {}

  Result<std::optional<kql::Entity>> Find(std::string_view database,
                                          std::string_view name) override {
    if (name == "$command_results" && extras_.command_results) return extras_.command_results;
    if (const auto part = parts_.find(name); part != parts_.end()) return part->second;
    // A query that reads no table needs no database.
    if (database.empty()) return std::nullopt;
    ASSIGN_OR_RETURN(const Directory* directory, Open(database));
    const Entity* entity = FindEntity(*directory, name);
    if (entity == nullptr || entity->kind == Kind::kDatabase)
      return FindContainer(*directory, name, 0);
    if (entity->kind == Kind::kFunction) return entity->function;
    if (entity->kind == Kind::kView) return FindView(*directory, *entity);
    return Stored(*entity, directory->OldestSecond(*entity, store().clock().Now()));
  }

  // False if the source of a state that was read alone has been written since.
  bool IsOfOneMoment() const {
    return std::ranges::all_of(trusted_, [&](const auto& each) {
      return store().EndOfLog(each.first).value_or({}).sequence <= each.second;
    });
  }

  Result<std::vector<std::string>> ListTables(std::string_view database) override {
    return Open(database).transform(&Directory::TableNames);
  }

  Status Run(const plan::Query& query, const engine::RowSink& sink) override {
    return call_.service.engine.Run(query, sink, call_.stop);
  }

 private:
  const store::Store& store() const { return call_.service.tables.store(); }

  kql::StoredTable Stored(const Entity& table, std::int64_t oldest_second) const {
    if (extras_.containers_read != nullptr) extras_.containers_read->insert(table.container);
    return {table.container, table.columns, oldest_second};
  }

  // Gives a name by which a view's text can read `rows`.
  std::string NamePart(kql::Entity rows) {
    const std::string name = Formatted("$part {}", parts_.size());
    parts_.emplace(name, std::move(rows));
    return kql::QuoteName(name);
  }

  Result<std::optional<kql::Entity>> FindView(const Directory& directory, const Entity& view) {
    const Timestamp now = store().clock().Now();
    if (const std::optional<Summary> summary = Summary::Of(directory, view)) {
      if (!states_lock_) states_lock_.lock();
      ASSIGN_OR_RETURN(const auto state, ViewState::Read(store(), directory, view));
      if (state && state->IsUsable(directory, view, now))
        return ReadState(*summary, *state,
                         Stored(*directory.Find(view.source), view.oldest_second));
    }
    const std::int64_t oldest = directory.OldestSecond(view, now);
    const Result<const Entity*> table = directory.Get(Kind::kTable, view.source);
    if (!table && directory.FindContainer(view.source) == nullptr) {
      return Fail(ErrorCode::kNotFound, "'{}', the source of the materialized view '{}', is gone",
                  view.source, view.name);
    }
    const std::string source =
        NamePart(table ? Stored(**table, oldest) : *FindContainer(directory, view.source, oldest));
    return kql::StoredFunction{.body = Formatted("{{let {} = {};{}", kql::QuoteName(view.source),
                                                 source, view.function.body.substr(1))};
  }

  Result<kql::Entity> ReadState(const Summary& summary, const ViewState& state,
                                kql::StoredTable source) {
    ASSIGN_OR_RETURN(const store::LogEnd end, store().EndOfLog(source.container));
    const bool is_whole = trusts_states_ && end.sequence <= state.checkpoint;
    std::string rows = NamePart(Stored(state.table, 0));
    if (is_whole) {
      trusted_.emplace_back(source.container, state.checkpoint);
    } else {
      source.after = state.checkpoint;
      rows = Formatted("union {}, ({}{})", rows, NamePart(std::move(source)), summary.partial());
    }
    return kql::StoredFunction{
        .body = Formatted("{{{}{}}}", rows, summary.Finish(state.table.Schema(), is_whole))};
  }

  Result<const Directory*> Open(std::string_view database) {
    std::shared_ptr<const Directory>& directory = directories_[std::string(database)];
    if (directory == nullptr) {
      ASSIGN_OR_RETURN(directory, call_.service.tables.Read(database));
    }
    return directory.get();
  }

  const Entity* FindEntity(const Directory& directory, std::string_view name) const {
    const bool is_draft = extras_.draft != nullptr && extras_.draft->name == name &&
                          directory.database->name == call_.request.database;
    return is_draft ? extras_.draft : directory.Find(name);
  }

  // For one with no analytical store, the lake's error will say how to turn that on.
  static std::optional<kql::Entity> FindContainer(const Directory& directory, std::string_view name,
                                                  std::int64_t oldest_second) {
    const auto found = directory.database->containers.find(name);
    if (found == directory.database->containers.end()) return std::nullopt;
    return kql::StoredTable{.container = found->second->id, .oldest_second = oldest_second};
  }

  const Call& call_;
  const Extras& extras_;
  const bool trusts_states_;
  std::shared_lock<std::shared_mutex> states_lock_;
  std::vector<std::pair<store::ContainerId, store::Sequence>> trusted_;  // Sources, and their ends.
  std::map<std::string, kql::Entity, std::less<>> parts_;
  std::map<std::string, std::shared_ptr<const Directory>> directories_;
};

}  // namespace

Result<kql::Program> Compile(const Call& call, std::string_view database, std::string_view text,
                             const Extras& extras) {
  const store::Store& store = call.service.tables.store();
  for (bool is_first = true;; is_first = false) {
    const auto catalog = store.catalog();
    StoredNames names(call, extras, is_first);
    Result<kql::Program> program =
        kql::Compile({text, database, call.now, call.request.parameters}, names, call.service.lake);
    if (program && !names.IsOfOneMoment()) continue;
    // A table that is replaced meanwhile loses the container that was found for it.
    if (program || program.error().code != ErrorCode::kNotFound || catalog == store.catalog() ||
        call.stop.stop_requested()) {
      return program;
    }
  }
}

std::vector<kql::Column> ColumnsOf(const plan::Query& query) {
  std::vector<kql::Column> columns;
  columns.reserve(query.outputs.size());
  for (const plan::Output& output : query.outputs)
    columns.emplace_back(output.name, output.value->type);
  return columns;
}

Result<std::vector<kql::Column>> FindColumns(const Call& call, const Directory& directory,
                                             std::string_view name) {
  if (const Entity* table = directory.Find(name); table != nullptr && table->kind == Kind::kTable)
    return table->Schema();
  ASSIGN_OR_RETURN(const kql::Program program,
                   Compile(call, directory.database->name, kql::QuoteName(name)));
  return ColumnsOf(program.results.front().query);
}

}  // namespace parallax::kusto
