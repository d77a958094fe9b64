#include "engine/sql_writer.h"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "engine/expansions.h"
#include "engine/functions.h"
#include "engine/relation_spelling.h"
#include "engine/sql_spelling.h"

namespace parallax::engine {
namespace {

using plan::AggregateFunction;
using plan::Expression;
using plan::ExpressionPtr;
using plan::Function;
using Kind = Expression::Kind;

// True where DuckDB gives an infinity in place of an error.
bool MayBeInfinite(const Expression& call) {
  return call.kind == Kind::kCall && call.type.is(plan::TypeKind::kDouble) &&
         (call.function == Function::kAdd || call.function == Function::kSubtract ||
          call.function == Function::kMultiply || call.function == Function::kDivide ||
          call.function == Function::kExp);
}

void CollectConjuncts(const Expression& condition, std::vector<const Expression*>& conjuncts) {
  if (condition.kind != Kind::kCall || condition.function != Function::kAnd) {
    conjuncts.push_back(&condition);
    return;
  }
  for (const ExpressionPtr& operand : condition.arguments) CollectConjuncts(*operand, conjuncts);
}

// DuckDB would pass over a null even where it is asked for the row itself.
bool SkipsNulls(const plan::Window::Column& window) {
  const plan::Expressions& arguments = window.measure.arguments;
  return window.skips_nulls &&
         (arguments.size() < 2 || arguments[1]->literal != plan::OwnedValue(std::int64_t{0}));
}

bool HasFrame(const plan::Window::Column& window) {
  const AggregateFunction function = window.measure.function;
  return !window.order.empty() &&
         (function < AggregateFunction::kRowNumber || function >= AggregateFunction::kFirstValue);
}

// Column N of the plan is vN in the SQL.
class SqlWriter {
 public:
  Statement Write(const plan::Query& query) && {
    plan::Expressions outputs;
    for (const plan::Output& output : query.outputs) outputs.push_back(output.value);
    if (!query.shared.empty()) sql_ += "WITH RECURSIVE ";
    WriteEach(query.shared, ", ", [&](const plan::Shared& shared) { WriteShared(shared); });
    WriteSelect(outputs, *query.root);
    return FillInScans(query.tables);
  }

 private:
  // Which columns a scan needs is known only at the end.
  struct PendingScan {
    std::size_t offset = 0;  // In sql_.
    std::size_t table = 0;
  };

  Statement FillInScans(std::span<const plan::Table> tables) const {
    Statement statement;
    std::vector<std::string> selects;
    for (const plan::Table& table : tables) {
      TableScan& scan = statement.scans.emplace_back(table.snapshot);
      std::string list;
      const auto select = [&](plan::ColumnId id, const auto& column, auto& columns) {
        if (!used_.contains(id)) return;
        list += std::format("{}c{} AS v{}", list.empty() ? "" : ", ", columns.size(), id);
        columns.push_back(column);
      };
      for (const auto& column : table.columns) select(column.id, column, scan.columns);
      for (const auto& [id, source] : table.file_columns) select(id, source, scan.files.columns);
      scan.files.set = table.files;
      selects.push_back(std::format("SELECT {} FROM {}({})", list.empty() ? "1" : list,
                                    table.files ? kFileScanFunction : kScanFunction,
                                    selects.size()));
    }
    std::size_t copied = 0;
    for (const auto& [offset, table] : pending_scans_) {
      statement.sql.append(sql_, copied, offset - copied).append(selects[table]);
      copied = offset;
    }
    statement.sql.append(sql_, copied);
    return statement;
  }

  void WriteEach(const auto& items, std::string_view separator, auto write) {
    std::string_view before;
    for (const auto& item : items) {
      sql_ += std::exchange(before, separator);
      write(item);
    }
  }

  void WriteList(std::span<const ExpressionPtr> values, std::string_view separator = ", ") {
    WriteEach(values, separator, [&](const ExpressionPtr& value) { WriteValue(*value); });
  }

  void WriteName(plan::ColumnId column) { sql_ += std::format("v{}", column); }

  void WriteAlias(plan::ColumnId column) {
    sql_ += " AS ";
    WriteName(column);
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
    WriteEach(columns, ", ", [&](plan::ColumnId column) { WriteName(column); });
    sql_ += ")";
  }

  // --- Expressions.

  void WriteValue(const Expression& value) {
    if (!MayBeInfinite(value)) return WriteUnchecked(value);
    sql_.append(kCheckFinite).append("(");
    WriteUnchecked(value);
    sql_ += ")";
  }

  // For a place from which an infinity would spread to a result that is checked.
  void WriteUnchecked(const Expression& value) {
    switch (value.kind) {
      case Kind::kLiteral: sql_ += SqlLiteral(value.literal, value.type); return;
      case Kind::kColumn: used_.insert(value.column); return WriteName(value.column);
      case Kind::kCall: return WriteCall(value);
      case Kind::kScalarSubquery: sql_ += "("; break;
      case Kind::kExists: sql_ += "EXISTS ("; break;
      case Kind::kAnySubquery:
        sql_ += "(";
        WriteValue(*value.arguments[0]);
        sql_.append(NativeSpelling(value).separator).append("ANY (");
        break;
    }
    const std::span arguments(value.arguments);
    WriteSelect(arguments.last(arguments.empty() ? 0 : 1), *value.relation);
    sql_ += value.kind == Kind::kAnySubquery ? "))" : ")";
  }

  // The optimizer takes minutes over thousands of conjuncts, so it is shown only the first few,
  // and nothing that it could rewrite into many.
  void WriteCondition(const Expression& condition) {
    constexpr std::size_t kMostShown = 32;
    constexpr std::size_t kMostTerms = 512;
    std::vector<const Expression*> conjuncts;
    CollectConjuncts(condition, conjuncts);
    for (std::size_t i = 0; i < conjuncts.size(); ++i) {
      if (i > 0) sql_ += " AND ";
      if (i == kMostShown) sql_.append(kOpaque).append("(");
      const Expression& conjunct = *conjuncts[i];
      const bool is_hidden = conjunct.terms > kMostTerms && (conjunct.function == Function::kOr ||
                                                             conjunct.function == Function::kNot);
      sql_.append(is_hidden ? kOpaque : "").append("(");
      WriteValue(conjunct);
      sql_ += ")";
    }
    if (conjuncts.size() > kMostShown) sql_ += ")";
  }

  void WriteCall(const Expression& call) {
    const std::span arguments(call.arguments);
    if (const std::string_view kernel = KernelName(call.function); !kernel.empty()) {
      sql_.append(call.null_on_error ? kNullOnErrorPrefix : "").append(kernel).append("(");
      WriteList(arguments);
      sql_ += ")";
    } else if (call.function == Function::kCast || call.function == Function::kIntegerToText) {
      sql_ += call.null_on_error ? "TRY_CAST(" : "CAST(";
      WriteValue(*arguments[0]);
      sql_.append(" AS ").append(SqlType(call.type)).append(")");
    } else if (call.function == Function::kIn) {
      sql_ += "(";
      WriteValue(*arguments[0]);
      sql_ += " IN (";
      WriteList(arguments.subspan(1));
      sql_ += "))";
    } else if (call.function == Function::kCase) {
      WriteCase(arguments);
    } else {
      WriteNative(call);
    }
  }

  void WriteCase(std::span<const ExpressionPtr> arguments) {
    sql_ += "(CASE";
    for (; arguments.size() > 1; arguments = arguments.subspan(2)) {
      sql_ += " WHEN ";
      WriteList(arguments.first(2), " THEN ");
    }
    sql_ += " ELSE ";
    WriteValue(*arguments[0]);
    sql_ += " END)";
  }

  void WriteNative(const Expression& call) {
    const Spelling spelling = NativeSpelling(call);
    const bool spreads_infinity = MayBeInfinite(call) && call.function != Function::kDivide &&
                                  call.function != Function::kExp;
    sql_ += spelling.open;
    WriteEach(call.arguments, spelling.separator, [&](const ExpressionPtr& argument) {
      spreads_infinity ? WriteUnchecked(*argument) : WriteValue(*argument);
    });
    sql_ += spelling.close;
  }

  void WriteOrder(std::span<const plan::SortKey> keys) {
    if (!keys.empty()) sql_ += " ORDER BY ";
    WriteEach(keys, ", ", [&](const plan::SortKey& key) {
      WriteValue(*key.value);
      sql_.append(key.is_descending ? " DESC" : " ASC");
      sql_.append(key.nulls_first ? " NULLS FIRST" : " NULLS LAST");
    });
  }

  void WriteMeasure(const plan::Measure& measure, const plan::Window::Column* window = nullptr) {
    const bool is_double = measure.type.representation() == plan::Representation::kDouble;
    // The cast narrows a sum of integers, which DuckDB gives in 128 bits.
    sql_.append(is_double ? kCheckFinite : "CAST").append("(");
    sql_.append(AggregateName(measure.function)).append(measure.is_distinct ? "(DISTINCT " : "(");
    if (measure.function == AggregateFunction::kIsLeftOut) {
      sql_ += std::format("k{}", measure.arguments[0]->column);
    } else if (measure.function == AggregateFunction::kSum ||
               measure.function == AggregateFunction::kAverage) {
      WriteUnchecked(*measure.arguments[0]);
    } else {
      WriteList(measure.arguments);
    }
    WriteOrder(measure.order);
    sql_ += window != nullptr && SkipsNulls(*window) ? " IGNORE NULLS)" : ")";
    if (window != nullptr) WriteOver(*window);
    sql_ += is_double ? ")" : std::format(" AS {})", SqlType(measure.type));
    WriteAlias(measure.column);
  }

  void WriteOver(const plan::Window::Column& window) {
    sql_ += window.partition.empty() ? " OVER (" : " OVER (PARTITION BY ";
    WriteList(window.partition);
    WriteOrder(window.order);
    if (HasFrame(window)) sql_.append(" ").append(SqlFrame(window.frame));
    sql_ += ")";
  }

  // --- Relations.

  void WriteSelect(std::span<const ExpressionPtr> values, const plan::Relation& relation) {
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
      WriteCondition(*filter->condition);
    }
    if (sort != nullptr) WriteOrder(sort->keys);
    if (limit == nullptr) return;
    WriteRowCount(" LIMIT ", limit->count);
    WriteRowCount(" OFFSET ", limit->offset);
  }

  void WriteRowCount(std::string_view clause, const ExpressionPtr& rows) {
    constexpr std::int64_t kMostRows = std::int64_t{1} << 61;  // DuckDB refuses twice as many.
    if (!rows) return;
    sql_.append(clause).append("least(");
    WriteValue(*rows);
    sql_ += std::format(", {})", kMostRows);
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

  void WriteNode(const plan::Scan& scan) { pending_scans_.push_back({sql_.size(), scan.table}); }

  void WriteNode(const plan::Values& values) {
    if (values.columns.empty()) {
      sql_ += "SELECT 1";
      return;
    }
    sql_ += "SELECT * FROM (VALUES (";
    WriteEach(values.rows, "), (", [&](const plan::Expressions& row) { WriteList(row); });
    sql_ += ")";
    WriteColumnNames(values.columns);
  }

  void WriteNode(const plan::Project& project) {
    sql_ += "SELECT *, ";
    WriteDefinitions(project.columns);
    WriteClauses(*project.input);
  }

  void WriteNode(const plan::Aggregate& aggregate) {
    if (!aggregate.sets.empty()) return WriteGroupingSets(aggregate);
    sql_ += "SELECT ";
    WriteDefinitions(aggregate.keys);
    if (!aggregate.keys.empty() && !aggregate.measures.empty()) sql_ += ", ";
    WriteEach(aggregate.measures, ", ", [&](const auto& measure) { WriteMeasure(measure); });
    if (aggregate.keys.empty() && aggregate.measures.empty()) sql_ += "count_star()";
    sql_ += " FROM ";
    WriteSource(*aggregate.input);
    for (std::size_t i = 1; i <= aggregate.keys.size(); ++i) {
      sql_ += std::format("{}{}", i == 1 ? " GROUP BY " : ", ", i);
    }
  }

  // The key for column N is first computed as kN, so that the sets can name it.
  void WriteGroupingSets(const plan::Aggregate& aggregate) {
    sql_ += "SELECT ";
    for (const plan::Definition& key : aggregate.keys) {
      sql_ += std::format("k{0} AS v{0}, ", key.column);
    }
    WriteEach(aggregate.measures, ", ", [&](const auto& measure) { WriteMeasure(measure); });
    sql_ += " FROM (SELECT *";
    for (const plan::Definition& key : aggregate.keys) {
      sql_ += ", ";
      WriteValue(*key.value);
      sql_ += std::format(" AS k{}", key.column);
    }
    WriteClauses(*aggregate.input);
    sql_ += ") GROUP BY GROUPING SETS ((";
    WriteEach(aggregate.sets, "), (", [&](const std::vector<std::size_t>& set) {
      WriteEach(set, ", ",
                [&](std::size_t key) { sql_ += std::format("k{}", aggregate.keys[key].column); });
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
      sql_ += std::format(", item.c{} AS v{}", i, expand.columns[i]);
    }
    sql_ += std::format(" FROM (SELECT *, unnest({}({}, {}, ", kExpandFunction,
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
    sql_ += std::format(" {} JOIN {}", JoinName(join.kind), join.is_lateral ? "LATERAL " : "");
    WriteSource(*join.right);
    if (join.kind == plan::JoinKind::kCross) return;
    sql_ += " ON ";
    join.is_lateral ? void(sql_ += "true") : WriteCondition(*join.condition);
  }

  void WriteNode(const plan::Union& node) {
    sql_ += "SELECT * FROM (";
    WriteEach(node.branches, " UNION ALL ", [&](const auto& branch) { WriteBranch(branch); });
    WriteColumnNames(node.columns);
  }

  void WriteNode(const plan::SharedScan& scan) {
    sql_ += std::format("SELECT * FROM (FROM s{}", scan.shared);
    WriteColumnNames(scan.columns);
  }

  void WriteBranch(const plan::Union::Branch& branch) {
    sql_ += "(";
    WriteSelect(branch.values, *branch.input);
    sql_ += ")";
  }

  void WriteShared(const plan::Shared& shared) {
    sql_ += std::format("s{}(", shared.id);
    for (std::size_t i = 0; i < shared.start.values.size(); ++i) {
      sql_ += std::format("{}c{}", i == 0 ? "" : ", ", i);
    }
    sql_ += shared.step ? ") AS (" : ") AS MATERIALIZED (";
    WriteBranch(shared.start);
    if (shared.step) {
      sql_ += " UNION ALL ";
      WriteBranch(*shared.step);
    }
    sql_ += ") ";
  }

  std::string sql_;
  std::unordered_set<plan::ColumnId> used_;
  std::vector<PendingScan> pending_scans_;
};

}  // namespace

Statement WriteSql(const plan::Query& query) { return SqlWriter().Write(query); }

}  // namespace parallax::engine
