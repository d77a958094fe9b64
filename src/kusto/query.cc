#include "kusto/query.h"

#include <map>
#include <string>
#include <utility>

#include "base/format.h"
#include "lang/kql/lexer.h"

namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;

// With a view's name after it, this names the rows of its source that the view covers.
constexpr std::string_view kSourcePrefix = "$source of ";

class StoredNames final : public kql::Environment {
 public:
  StoredNames(const Call& call, const Extras& extras) : call_(call), extras_(extras) {}

  Result<std::optional<kql::Entity>> Find(std::string_view database,
                                          std::string_view name) override {
    if (name == "$command_results" && extras_.command_results) return extras_.command_results;
    // A query that reads no table needs no database.
    if (database.empty()) return std::nullopt;
    ASSIGN_OR_RETURN(const Directory* directory, Open(database));
    const bool is_source = name.starts_with(kSourcePrefix);
    const Entity* entity =
        FindEntity(*directory, name.substr(is_source ? kSourcePrefix.size() : 0));
    if (entity == nullptr || entity->kind == Kind::kDatabase)
      return FindContainer(*directory, name, 0);
    if (entity->kind == Kind::kFunction) return entity->function;
    if (entity->kind == Kind::kView && !is_source) {
      return kql::StoredFunction{
          .body = Formatted("{{let {} = {};{}", kql::QuoteName(entity->source),
                            kql::QuoteName(std::string(kSourcePrefix).append(name)),
                            entity->function.body.substr(1))};
    }
    const std::int64_t oldest =
        directory->OldestSecond(*entity, call_.service.tables.store().clock().Now());
    const Entity* table = is_source ? directory->Find(entity->source) : entity;
    if (table != nullptr && table->kind == Kind::kTable) {
      if (extras_.containers_read != nullptr) extras_.containers_read->insert(table->container);
      return kql::StoredTable{table->container, table->columns, oldest};
    }
    if (directory->FindContainer(entity->source) != nullptr)
      return FindContainer(*directory, entity->source, oldest);
    return Fail(ErrorCode::kNotFound, "'{}', the source of the materialized view '{}', is gone",
                entity->source, entity->name);
  }

  Result<std::vector<std::string>> ListTables(std::string_view database) override {
    return Open(database).transform(&Directory::TableNames);
  }

  Status Run(const plan::Query& query, const engine::RowSink& sink) override {
    return call_.service.engine.Run(query, sink, call_.stop);
  }

 private:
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
  std::map<std::string, std::shared_ptr<const Directory>> directories_;
};

}  // namespace

Result<kql::Program> Compile(const Call& call, std::string_view database, std::string_view text,
                             const Extras& extras) {
  const store::Store& store = call.service.tables.store();
  while (true) {
    const auto catalog = store.catalog();
    StoredNames names(call, extras);
    Result<kql::Program> program =
        kql::Compile({text, database, call.now, call.request.parameters}, names, call.service.lake);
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
