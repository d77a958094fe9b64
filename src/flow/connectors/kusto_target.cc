#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "flow/connectors/rows.h"
#include "flow/connectors/staged_target.h"
#include "kusto/rows.h"
#include "kusto/tables.h"

namespace parallax::flow {
namespace {

routines::Type KustoTypeOf(const dataflow::Type& type) {
  using routines::Type;
  if (type.is(dataflow::Kind::kBoolean)) return Type::kBool;
  if (type.is(dataflow::Kind::kDecimal)) return Type::kDecimal;
  if (type.is_integer()) return type.is(dataflow::Kind::kLong) ? Type::kLong : Type::kInt;
  if (type.is_floating()) return Type::kReal;
  if (type.is_time()) return Type::kDateTime;
  return type.is_json() || type.is(dataflow::Kind::kNull) ? Type::kDynamic : Type::kString;
}

class KustoTarget final : public StagedTarget {
 public:
  using StagedTarget::StagedTarget;

  Status Commit(const Load& load) override {
    RETURN_IF_ERROR(RefuseRetractions(load));
    RETURN_IF_ERROR(AddColumns(load.replaces && table_.container != 0
                                   ? std::span<const dataflow::Column>()
                                   : load.columns));
    kusto::Entity next = table_;
    if (load.replaces) {
      ASSIGN_OR_RETURN(const store::Sequence last, services().tables.LastWrite(table_));
      if (last != 0 && !load.may_clear) return NotEmpty(sink());
      if (sink().recreates || load.is_mirror()) DropOtherColumns(next, load.columns);
      RETURN_IF_ERROR(Extend(next, load.columns));
    }
    ASSIGN_OR_RETURN(kusto::Mapper mapper, kusto::Mapper::Make(next, /*is_json=*/true, ""));
    const std::unique_ptr<Spool> spool = NewSpool();
    document::Parser parser;
    std::string json;
    RETURN_IF_ERROR(load.rows([&](Row row, Marker) -> Status {
      json.clear();
      AppendObject(json, row, load.columns);
      ASSIGN_OR_RETURN(const document::Value* record, parser.Parse(json));
      ASSIGN_OR_RETURN(const std::string stored, mapper.MapJson(*record, spool->records() + 1));
      spool->record().Bytes(stored);
      return spool->EndRecord(stored.size());
    }));
    return load.replaces ? Replace(std::move(next), *spool, load)
                         : Drain(*spool, load.progress, load.stop);
  }

 private:
  static std::vector<std::string> RowsIn(std::string_view block) {
    std::vector<std::string> rows;
    for (Unpacker records(block); !records.empty();) rows.emplace_back(records.Bytes());
    return rows;
  }

  static Status Extend(kusto::Entity& table, std::span<const dataflow::Column> columns) {
    for (const dataflow::Column& column : columns) {
      if (table.FindColumn(column.name) != nullptr) continue;
      RETURN_IF_ERROR(
          table.MergeColumn({column.name, routines::PlanType(KustoTypeOf(column.type))}));
    }
    return {};
  }

  // So that they come back with the types that the flow gives now, if it still gives them.
  void DropOtherColumns(kusto::Entity& table, std::span<const dataflow::Column> columns) const {
    for (const auto& declared : table_.columns) {
      const auto given = std::ranges::find(columns, declared.column.name, &dataflow::Column::name);
      const routines::Type type = routines::TypeOf(declared.column.type);
      const bool is_same = given != columns.end() && KustoTypeOf(given->type) == type;
      const bool takes_all = type == routines::Type::kString || type == routines::Type::kDynamic;
      const bool is_widened =
          given != columns.end() && (given->type.is(dataflow::Kind::kAny)
                                         ? !takes_all
                                         : routines::IsInteger(type) && given->type.is_floating());
      if (sink().recreates ? !is_same : is_widened) table.DropColumn(declared.column.name);
    }
  }

  Status Find() {
    ASSIGN_OR_RETURN(directory_, services().tables.Read(sink().database));
    table_ = {.name = sink().name};
    if (directory_->Find(sink().name) == nullptr) return directory_->CheckIsFree(sink().name);
    ASSIGN_OR_RETURN(const kusto::Entity* found,
                     directory_->Get(kusto::Entity::Kind::kTable, sink().name));
    table_ = *found;
    return {};
  }

  // Makes the table too, if there is none.
  Status AddColumns(std::span<const dataflow::Column> columns) {
    ASSIGN_OR_RETURN(kusto::Tables::Editor editor, services().tables.Edit(sink().database));
    RETURN_IF_ERROR(Find());
    kusto::Entity next = table_;
    RETURN_IF_ERROR(Extend(next, columns));
    if (next.columns.size() == table_.columns.size()) return {};
    RETURN_IF_ERROR(editor.Put(std::move(next)));
    return Find();
  }

  // The rows go to a new container, which the table takes at one moment.
  Status Replace(kusto::Entity next, Spool& spool, const Load& load) {
    kusto::Tables& tables = services().tables;
    RETURN_IF_ERROR(directory_->CheckHasNoViews(table_.name));
    RETURN_IF_ERROR(spool.Finish(/*is_durable=*/false));
    if (load.is_mirror()) {
      Progress spoiled = progress();
      spoiled.layout = Progress::kSpoiled;
      RETURN_IF_ERROR(Save(spoiled));
    }
    ASSIGN_OR_RETURN(next.container, tables.MakeContainer(*directory_, table_.name));
    Status filled;
    for (std::size_t i = 0; filled && i < spool.blocks(); ++i) {
      filled = spool.Read(i).and_then([&](const std::string& block) -> Status {
        RETURN_IF_ERROR(AwaitRoom(next.container, load.stop));
        return tables.Fill(next.container, RowsIn(block));
      });
    }
    auto editor = filled.and_then([&] { return tables.Edit(sink().database); });
    const kusto::Entity* current = editor ? editor->directory().Find(table_.name) : nullptr;
    if (current == nullptr || current->key != table_.key || current->version != table_.version) {
      std::ignore = tables.store().DeleteContainer(next.container);
      RETURN_IF_ERROR(editor);
      return Fail(ErrorCode::kContended, "a command changed {} meanwhile", sink().shown);
    }
    RETURN_IF_ERROR(editor->Put(std::move(next)));
    return Find().and_then([&] { return Save(load.progress); });
  }

  Result<std::optional<std::string>> ReadMemo() override {
    RETURN_IF_ERROR(Find());
    if (table_.container == 0) return std::nullopt;
    return services().tables.ReadMemo(table_, MemoOf(owner()));
  }

  store::ContainerId container() const override { return table_.container; }

  Status Apply(std::string_view block, std::string memo) override {
    return services().tables.Append(*directory_, table_, RowsIn(block),
                                    {{MemoOf(owner()), std::move(memo)}});
  }

  std::shared_ptr<const kusto::Directory> directory_;
  kusto::Entity table_;  // With no container if it does not exist.
};

}  // namespace

std::unique_ptr<Target> MakeKustoTarget(const Services& services, Endpoint sink,
                                        std::string owner) {
  return std::make_unique<KustoTarget>(services, std::move(sink), std::move(owner));
}

}  // namespace parallax::flow
