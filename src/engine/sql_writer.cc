#include "engine/sql_writer.h"

#include <span>
#include <utility>

#include "base/format.h"
#include "engine/constant_rows.h"
#include "engine/expansions.h"
#include "engine/expression_writer.h"
#include "engine/functions.h"
#include "engine/relation_spelling.h"

namespace parallax::engine {
namespace {

using plan::ExpressionPtr;

// With guards, the time to plan grows as about the fourth power of the number of subqueries.
constexpr std::size_t kMostGuardedSubqueries = 32;

class SqlWriter final : public ExpressionWriter {
 public:
  Statement Write(const plan::Query& query) && {
    tables_ = query.tables;
    plan::Expressions outputs;
    for (const plan::Output& output : query.outputs) outputs.push_back(output.value);
    if (!query.shared.empty()) sql_ += "WITH RECURSIVE ";
    WriteEach(query.shared, ", ", [&](const plan::Shared& shared) { WriteShared(shared); });
    WriteSelect(outputs, *query.root);
    if (!guards_subqueries_ || subqueries_ <= kMostGuardedSubqueries) return FillInScans();
    SqlWriter unguarded;
    unguarded.guards_subqueries_ = false;
    return std::move(unguarded).Write(query);
  }

 private:
  // Which columns a scan needs is known only at the end.
  struct PendingScan {
    std::size_t offset = 0;  // In sql_.
    std::size_t table = 0;
  };

  Statement FillInScans() const {
    Statement statement{.measures = measures_};
    std::vector<std::string> selects;
    for (const plan::Table& table : tables_) {
      TableScan& scan = statement.scans.emplace_back(table.snapshot);
      std::string list;
      const auto select = [&](plan::ColumnId id, const auto& column, auto& columns) {
        if (!used_.contains(id)) return;
        list += Formatted("{}c{} AS v{}", list.empty() ? "" : ", ", columns.size(), id);
        columns.push_back(column);
      };
      for (const auto& column : table.columns) select(column.id, column, scan.columns);
      for (const auto& [id, source] : table.file_columns) select(id, source, scan.files.columns);
      scan.files.set = table.files;
      selects.push_back(Formatted("SELECT {} FROM {}({})", list.empty() ? "1" : list,
                                  table.files ? kFileScanFunction : kScanFunction, selects.size()));
    }
    for (const FileScan& rows : constant_scans_) statement.scans.push_back({.files = rows});
    std::size_t copied = 0;
    for (const auto& [offset, table] : pending_scans_) {
      statement.sql.append(sql_, copied, offset - copied).append(selects[table]);
      copied = offset;
    }
    statement.sql.append(sql_, copied);
    return statement;
  }

  void WriteDefinitions(std::span<const plan::Definition> definitions) {
    WriteEach(definitions, ", ", [&](const plan::Definition& definition) {
      WriteValue(*definition.value);
      WriteAlias(definition.column);
    });
  }

  // Ends a derived table, and names its columns.
  void WriteColumnNames(std::span<const plan::ColumnId> columns) {
    sql_ += ") AS t(";
    WriteEach(columns, ", ", [&](plan::ColumnId column) { WriteNewName(column); });
    sql_ += ")";
  }

  void WriteSelect(std::span<const ExpressionPtr> values, const plan::Relation& relation) override {
    sql_ += values.empty() ? "SELECT 1" : "SELECT ";
    WriteList(values);
    WriteClauses(relation);
  }

  // From FROM on. The operators that SQL has as clauses, in its order, share one SELECT.
  void WriteClauses(const plan::Relation& relation) {
    const plan::Relation* input = &relation;
    const auto* limit = Peel<plan::Limit>(input);
    const auto* sort = Peel<plan::Sort>(input);
    const auto* filter = Peel<plan::Filter>(input);
    sql_ += " FROM ";
    WriteSource(*input);
    if (filter != nullptr) {
      sql_ += " WHERE ";
      WriteCondition(filter->condition);
    }
    if (sort != nullptr) WriteOrder(sort->keys);
    if (limit == nullptr) return;
    WriteRowCount(" LIMIT ", limit->count);
    WriteRowCount(" OFFSET ", limit->offset);
  }

  void WriteRowCount(std::string_view clause, const ExpressionPtr& rows) {
    constexpr std::int64_t kMostRows = std::int64_t{1} << 61;  // DuckDB refuses twice as many.
    if (!rows) return;
    // In a correlated subquery, DuckDB would refuse a count that fails as one that is not constant.
    sql_.append(clause).append("least(").append(kAtOnce).append("(");
    WriteValue(*rows);
    sql_ += Formatted("), {})", kMostRows);
  }

  template <typename Node>
  static const Node* Peel(const plan::Relation*& relation) {
    const Node* node = std::get_if<Node>(&relation->node);
    if (node != nullptr) relation = node->input.get();
    return node;
  }

  void WriteSource(const plan::Relation& relation) {
    sql_ += "(";
    std::visit(
        [&](const auto& node) {
          if constexpr (requires { WriteNode(node); }) {
            WriteNode(node);
          } else {
            sql_ += "SELECT *";
            WriteClauses(relation);
          }
        },
        relation.node);
    sql_ += ")";
  }

  void WriteNode(const plan::Scan& scan) {
    pending_scans_.push_back({sql_.size(), scan.table});
    for (const auto& column : tables_[scan.table].columns) defined_.push_back(column.id);
    for (const auto& column : tables_[scan.table].file_columns) defined_.push_back(column.id);
  }

  void WriteNode(const plan::Values& values) {
    if (values.columns.empty()) {
      sql_ += "SELECT 1";
      return;
    }
    if (std::optional<FileScan> scan = ScanOfConstants(values)) {
      sql_ += Formatted("SELECT * FROM (FROM {}({})", kFileScanFunction,
                        tables_.size() + constant_scans_.size());
      constant_scans_.push_back(*std::move(scan));
    } else {
      sql_ += "SELECT * FROM (VALUES (";
      WriteEach(values.rows, "), (", [&](const plan::Expressions& row) { WriteList(row); });
      sql_ += ")";
    }
    WriteColumnNames(values.columns);
  }

  void WriteNode(const plan::Project& project) {
    sql_ += "SELECT *, ";
    WriteDefinitions(project.columns);
    WriteClauses(*project.input);
  }

  void WriteNode(const plan::Aggregate& aggregate) {
    measures_ += aggregate.measures.size() + 1;
    if (!aggregate.sets.empty()) return WriteGroupingSets(aggregate);
    sql_ += "SELECT ";
    WriteDefinitions(aggregate.keys);
    if (!aggregate.keys.empty() && !aggregate.measures.empty()) sql_ += ", ";
    WriteEach(aggregate.measures, ", ", [&](const auto& measure) { WriteMeasure(measure); });
    if (aggregate.keys.empty() && aggregate.measures.empty()) sql_ += "count_star()";
    sql_ += " FROM ";
    WriteSource(*aggregate.input);
    for (std::size_t i = 1; i <= aggregate.keys.size(); ++i) {
      sql_ += Formatted("{}{}", i == 1 ? " GROUP BY " : ", ", i);
    }
  }

  // The key for column N is first computed as kN, so that the sets can name it.
  void WriteGroupingSets(const plan::Aggregate& aggregate) {
    sql_ += "SELECT ";
    for (const plan::Definition& key : aggregate.keys) {
      sql_ += Formatted("k{}", key.column);
      WriteAlias(key.column);
      sql_ += ", ";
    }
    WriteEach(aggregate.measures, ", ", [&](const auto& measure) { WriteMeasure(measure); });
    sql_ += " FROM (SELECT *";
    for (const plan::Definition& key : aggregate.keys) {
      sql_ += ", ";
      WriteValue(*key.value);
      sql_ += Formatted(" AS k{}", key.column);
    }
    WriteClauses(*aggregate.input);
    sql_ += ") GROUP BY GROUPING SETS ((";
    WriteEach(aggregate.sets, "), (", [&](const std::vector<std::size_t>& set) {
      WriteEach(set, ", ",
                [&](std::size_t key) { sql_ += Formatted("k{}", aggregate.keys[key].column); });
    });
    sql_ += "))";
  }

  void WriteNode(const plan::Window& window) {
    sql_ += "SELECT *, ";
    WriteEach(window.columns, ", ",
              [&](const plan::Window::Column& column) { WriteMeasure(column.measure, &column); });
    sql_ += " FROM ";
    WriteSource(*window.input);
  }

  // Unnesting a list streams, where a lateral join would first hash every text.
  void WriteNode(const plan::Expand& expand) {
    if (expand.expansion == plan::Expansion::kSeries) return WriteSeries(expand);
    sql_ += "SELECT * EXCLUDE (item)";
    for (std::size_t i = 0; i < expand.columns.size(); ++i) {
      sql_ += Formatted(", item.c{}", i);
      WriteAlias(expand.columns[i]);
    }
    sql_ += Formatted(" FROM (SELECT *, unnest({}({}, {}, ", kExpandFunction,
                      std::to_underlying(expand.expansion), expand.keeps_empty);
    WriteList(expand.arguments);
    sql_ += expand.arguments.size() == 1 ? ", '')) AS item FROM " : ")) AS item FROM ";
    WriteSource(*expand.input);
    sql_ += ")";
  }

  void WriteSeries(const plan::Expand& series) {
    sql_ += "SELECT * FROM ";
    WriteSource(*series.input);
    sql_.append(series.keeps_empty ? " LEFT" : "").append(" JOIN (FROM generate_series(");
    WriteList(series.arguments);
    sql_ += ")";
    WriteColumnNames(series.columns);
    sql_ += " ON true";
  }

  void WriteNode(const plan::Join& join) {
    sql_ += "SELECT * FROM ";
    WriteSource(*join.left);
    sql_ += Formatted(" {} JOIN {}", JoinName(join.kind), join.is_lateral ? "LATERAL " : "");
    WriteSource(*join.right);
    if (join.kind == plan::JoinKind::kCross) return;
    sql_ += " ON ";
    WriteCondition(join.is_lateral ? plan::Boolean(true) : join.condition);
  }

  void WriteNode(const plan::Union& node) {
    sql_ += "SELECT * FROM (";
    WriteEach(node.branches, " UNION ALL ", [&](const auto& branch) { WriteBranch(branch); });
    WriteColumnNames(node.columns);
  }

  void WriteNode(const plan::SharedScan& scan) {
    sql_ += Formatted("SELECT * FROM (FROM s{}", scan.shared);
    WriteColumnNames(scan.columns);
  }

  void WriteBranch(const plan::Union::Branch& branch) {
    sql_ += "(";
    WriteSelect(branch.values, *branch.input);
    sql_ += ")";
  }

  void WriteShared(const plan::Shared& shared) {
    sql_ += Formatted("s{}(", shared.id);
    for (std::size_t i = 0; i < shared.start.values.size(); ++i) {
      sql_ += Formatted("{}c{}", i == 0 ? "" : ", ", i);
    }
    sql_ += shared.step ? ") AS (" : ") AS MATERIALIZED (";
    WriteBranch(shared.start);
    if (shared.step) {
      sql_ += " UNION ALL ";
      WriteBranch(*shared.step);
    }
    sql_ += ") ";
  }

  std::span<const plan::Table> tables_;
  std::vector<PendingScan> pending_scans_;
  std::vector<FileScan> constant_scans_;  // Numbered after those of the tables.
  std::size_t measures_ = 0;
};

}  // namespace

Statement WriteSql(const plan::Query& query) { return SqlWriter().Write(query); }

}  // namespace parallax::engine
