#include "engine/dense_groups.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include <arrow/array.h>

#include "plan/shaping.h"

namespace parallax::engine {
namespace {

using plan::AggregateFunction;
using plan::ColumnId;
using plan::Expression;
using plan::ExpressionPtr;
using plan::Function;
using plan::RelationPtr;

constexpr ColumnId kFirstCodeColumn = 3U << 30;  // Above those of a SplitAggregate.
constexpr std::size_t kMostCodedColumns = 16;
// A filter may leave few rows, and to set up a group costs about as much as to test so many.
constexpr std::size_t kFilteredRowsPerGroup = 32;
constexpr std::size_t kSetBytesPerRow =
    4;  // So many are cleared and counted as fast as it is read.
constexpr std::int64_t kShortDictionary = 4096;
constexpr double kAnyNumber = std::numeric_limits<double>::infinity();

// A value as an integer from 1 to below `size`, with null or 0 for null.
struct Dense {
  ExpressionPtr number;
  double size = kAnyNumber;
  std::optional<std::size_t> coded;  // For text, its position in the scan's Coding.
};

// The filters and projections over a container's table that an aggregate reads.
struct AggregatedTable {
  static std::optional<AggregatedTable> Below(const plan::Aggregate& aggregate,
                                              const plan::Query& query) {
    AggregatedTable found;
    const plan::Relation* at = aggregate.input.get();
    for (; !std::holds_alternative<plan::Scan>(at->node); at = plan::InputOf(*at).get()) {
      if (const auto* project = std::get_if<plan::Project>(&at->node)) {
        for (const plan::Definition& each : project->columns)
          found.definitions.try_emplace(each.column, each.value.get());
      } else if (std::holds_alternative<plan::Filter>(at->node)) {
        found.is_filtered = true;
      } else {
        return std::nullopt;
      }
      found.steps.push_back(at);
    }
    found.table = std::get<plan::Scan>(at->node).table;
    return query.tables[found.table].files ? std::nullopt : std::optional(std::move(found));
  }

  std::size_t table = 0;
  std::vector<const plan::Relation*> steps;  // From the top down, without the scan.
  std::map<ColumnId, const Expression*> definitions;
  bool is_filtered = false;
};

// Rewrites one aggregate, to read a new mention of its table.
class DenseAggregate {
 public:
  DenseAggregate(const AggregatedTable& input, plan::Table table, PrunedTable pruned,
                 CodeBooks& books, ColumnId& next_column, DenseBudget& budget)
      : input_(input),
        table_(std::move(table)),
        pruned_(std::move(pruned)),
        books_(books),
        next_column_(next_column),
        budget_(budget) {
    table_.snapshot.version = pruned_.version;
    for (const lake::LivePart& live : pruned_.version->parts) rows_ += live.live_rows();
  }

  std::size_t most_groups() const {
    return input_.is_filtered ? rows_ / kFilteredRowsPerGroup : 2 * rows_;
  }

  RelationPtr Rewrite(plan::Aggregate aggregate, plan::Query& query,
                      std::vector<PrunedTable>& tables) && {
    plan::Project texts;
    double groups = 1;
    const bool may_use_dictionary =
        aggregate.keys.size() == 1 &&
        std::ranges::none_of(aggregate.measures, &plan::Measure::is_distinct);
    for (plan::Definition& key : aggregate.keys) {
      // Once there could be more groups than rows, no array will do.
      const Dense dense =
          groups <= static_cast<double>(rows_) ? DenseOf(*key.value, may_use_dictionary) : Dense();
      groups *= dense.size;
      if (!dense.coded) continue;
      const ColumnId code = next_column_++;
      texts.columns.push_back(
          {key.column,
           plan::Call(key.value->type, Function::kTextOfCode,
                      {plan::Reference(plan::kInt64, code), plan::Integer(std::ssize(tables)),
                       plan::Integer(static_cast<std::int64_t>(*dense.coded))})});
      key = {code, dense.number};
    }
    CountInSets(aggregate.measures, groups);

    aggregate.input = plan::MakeRelation(plan::Scan{tables.size()});
    for (const plan::Relation* step : input_.steps | std::views::reverse)
      aggregate.input = plan::WithInput(*step, aggregate.input);
    query.tables.push_back(std::move(table_));
    tables.push_back(std::move(pruned_));
    texts.input = plan::MakeRelation(std::move(aggregate));
    return texts.columns.empty() ? texts.input : plan::MakeRelation(std::move(texts));
  }

 private:
  void CountInSets(std::vector<plan::Measure>& measures, double groups) {
    const std::size_t most_bytes = std::min(budget_.set_bytes, rows_ * kSetBytesPerRow);
    double bits_left = 8.0 * static_cast<double>(most_bytes) / groups;
    for (plan::Measure& measure : measures) {
      if (measure.function != AggregateFunction::kCount || !measure.is_distinct || bits_left < 1)
        continue;
      const Dense dense = DenseOf(*measure.arguments[0]);
      if (dense.number != nullptr && dense.size <= bits_left) {
        bits_left -= dense.size;
        budget_.set_bytes -= static_cast<std::size_t>(dense.size * groups / 8);
        const ExpressionPtr size = plan::Integer(static_cast<std::int64_t>(dense.size));
        measure = {
            measure.column, measure.type, AggregateFunction::kCountCodes, {dense.number, size}};
      } else if (dense.coded) {
        const ExpressionPtr is_text =
            plan::Test(Function::kNotEqual, {dense.number, plan::Integer(0)});
        measure.arguments = {plan::When(is_text, dense.number)};
      }
    }
  }

  Dense DenseOf(const Expression& value, bool may_use_dictionary = false) {
    const Expression* at = &value;
    bool is_null_empty = false;
    while (at->kind != Expression::Kind::kColumn || input_.definitions.contains(at->column)) {
      if (at->kind == Expression::Kind::kColumn) {
        at = input_.definitions.at(at->column);
      } else if (plan::IsOrEmpty(*at)) {
        at = at->arguments[0].get();
        is_null_empty = true;
      } else {
        return {};
      }
    }
    const auto column = std::ranges::find(table_.columns, at->column, &plan::Table::Column::id);
    if (column == table_.columns.end() || !column->source.is_stored()) return {};
    switch (column->source.type) {
      case lake::ColumnType::kBoolean: return {.size = 3};
      case lake::ColumnType::kInteger: return OfIntegers(*column);
      case lake::ColumnType::kString:
        if (may_use_dictionary && HasShortDictionary(column->source)) return {};
        return OfTexts(*column, is_null_empty);
      default: return {};
    }
  }

  // DuckDB groups by one such column faster than by its codes. The first block stands for all.
  bool HasShortDictionary(const lake::Column& column) const {
    if (pruned_.version->segments().empty()) return false;
    const lake::Part& first = *pruned_.version->parts.front().part;
    const auto values = first.Blocks().and_then([&](const std::vector<lake::Block>& blocks) {
      return first.Read(blocks.front(), column.fields);
    });
    const auto dictionary = values && *values != nullptr ? (*values)->data()->dictionary : nullptr;
    return dictionary != nullptr && dictionary->length <= kShortDictionary;
  }

  Dense OfIntegers(const plan::Table::Column& column) const {
    const lake::Bounds bounds = pruned_.version->BoundsOf(column.source.fields);
    const auto* least = std::get_if<std::int64_t>(&bounds.min);
    const auto* greatest = std::get_if<std::int64_t>(&bounds.max);
    if (least == nullptr || greatest == nullptr) return {};
    const ExpressionPtr offset =
        plan::Call(plan::kInt64, Function::kSubtract,
                   {plan::Reference(plan::kInt64, column.id), plan::Integer(*least)});
    return {plan::Call(plan::kInt64, Function::kAdd, {offset, plan::Integer(1)}),
            static_cast<double>(plan::Wide{*greatest} - *least + 2)};
  }

  Dense OfTexts(const plan::Table::Column& column, bool is_null_empty) {
    Coding& coding = pruned_.coding;
    if (column.most_characters > 0 || coding.credits.size() == kMostCodedColumns) return {};
    const auto coded = books_.Code(
        {table_.snapshot, column.source, is_null_empty, input_.is_filtered}, coding, budget_.books);
    if (coded == nullptr) return {};
    table_.columns.push_back({next_column_, coded->column()});
    return {plan::Reference(plan::kInt64, next_column_++), static_cast<double>(coded->size),
            coding.columns.size() - 1};
  }

  const AggregatedTable& input_;
  plan::Table table_;
  PrunedTable pruned_;
  CodeBooks& books_;
  ColumnId& next_column_;
  DenseBudget& budget_;
  std::size_t rows_ = 0;
};

// Walks down from the root through unions, and operators that have one input.
class DenseRewriter {
 public:
  DenseRewriter(const plan::Query& query, std::vector<PrunedTable>& tables, CodeBooks& books,
                DenseBudget budget)
      : query_(query), tables_(tables), books_(books), budget_(std::move(budget)) {}

  DenseQuery Finish() && {
    query_.root = Visit(query_.root);
    return {std::move(query_), most_groups_.value_or(0)};
  }

 private:
  RelationPtr Visit(const RelationPtr& relation) {
    if (const auto* both = std::get_if<plan::Union>(&relation->node)) return VisitUnion(*both);
    if (const auto* filter = std::get_if<plan::Filter>(&relation->node)) {
      NoteTested(*filter->condition);
    } else if (const auto* project = std::get_if<plan::Project>(&relation->node)) {
      NoteTestedThrough(project->columns);
    } else if (const auto* aggregate = std::get_if<plan::Aggregate>(&relation->node)) {
      // A condition on a key goes down to the scan, where it needs the text.
      const bool is_key_tested = NoteTestedThrough(aggregate->keys);
      if (const auto input = AggregatedTable::Below(*aggregate, query_))
        return is_key_tested || !aggregate->sets.empty() ? relation : Rewrite(*aggregate, *input);
    }
    const RelationPtr input = plan::InputOf(*relation);
    return input != nullptr ? plan::WithInput(*relation, Visit(input)) : relation;
  }

  RelationPtr VisitUnion(plan::Union both) {
    for (plan::Union::Branch& branch : both.branches) {
      for (std::size_t i = 0; i < both.columns.size(); ++i) {
        if (tested_.contains(both.columns[i])) NoteTested(*branch.values[i]);
      }
      branch.input = Visit(branch.input);
    }
    return plan::MakeRelation(std::move(both));
  }

  RelationPtr Rewrite(const plan::Aggregate& aggregate, const AggregatedTable& input) {
    DenseAggregate dense(input, query_.tables[input.table], tables_[input.table], books_,
                         next_column_, budget_);
    most_groups_ = std::min(dense.most_groups(), most_groups_.value_or(dense.most_groups()));
    return std::move(dense).Rewrite(aggregate, query_, tables_);
  }

  void NoteTested(const Expression& value) {
    if (value.kind == Expression::Kind::kColumn) tested_.insert(value.column);
    for (const ExpressionPtr& argument : value.arguments) NoteTested(*argument);
  }

  // False if no condition reads any of them.
  bool NoteTestedThrough(const std::vector<plan::Definition>& definitions) {
    bool is_any_tested = false;
    for (const plan::Definition& each : definitions) {
      if (!tested_.contains(each.column)) continue;
      NoteTested(*each.value);
      is_any_tested = true;
    }
    return is_any_tested;
  }

  plan::Query query_;
  std::vector<PrunedTable>& tables_;
  CodeBooks& books_;
  DenseBudget budget_;
  std::set<ColumnId> tested_;  // By the filters met so far.
  ColumnId next_column_ = kFirstCodeColumn;
  std::optional<std::size_t> most_groups_;
};

}  // namespace

DenseQuery MakeDense(const plan::Query& query, std::vector<PrunedTable>& tables, CodeBooks& books,
                     DenseBudget budget) {
  return DenseRewriter(query, tables, books, std::move(budget)).Finish();
}

}  // namespace parallax::engine
