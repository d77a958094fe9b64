#include "engine/scan.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <ranges>

#include <duckdb/main/client_context_state.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/table_filter_functions.hpp>
#include <duckdb/planner/table_filter_set.hpp>

#include "base/format.h"
#include "engine/scan_column.h"
#include "lake/table_version.h"

namespace parallax::engine {
namespace {

using duckdb::ClientContext;
using duckdb::ExpressionFilter;
using duckdb::idx_t;
using duckdb::LogicalType;

const lake::Column kNullColumn;

struct Scans final : duckdb::ClientContextState {
  static Scans& Of(ClientContext& context) {
    return *context.registered_state->GetOrCreate<Scans>(std::string(kScanFunction));
  }

  std::vector<std::shared_ptr<const TableScan>> scans;
};

// The unit of work for a thread.
struct LiveBlock {
  const lake::LivePart* live = nullptr;
  lake::Block block;
};

struct BoundScan final : duckdb::TableFunctionData {
  const lake::Column& ColumnAt(duckdb::column_t index) const {
    return index < scan->columns.size() ? scan->columns[index].source : kNullColumn;
  }

  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<BoundScan>(*this);
  }
  bool Equals(const FunctionData& other) const override {
    return scan == other.Cast<BoundScan>().scan;
  }
  bool SupportStatementCache() const override { return false; }

  std::shared_ptr<const TableScan> scan;
  std::vector<LiveBlock> blocks;
  idx_t live_rows = 0;
};

struct SharedProgress final : duckdb::GlobalTableFunctionState {
  idx_t MaxThreads() const override { return std::max<idx_t>(blocks.size(), 1); }

  std::vector<LiveBlock> blocks;  // In the order to scan them.
  std::atomic<idx_t> next_block = 0;
};

// The moving cut-off of a top-N, if `condition` offers one for the bare column. DuckDB means it for
// skipping blocks, but trying it on rows spares fetching nearly all of their other columns.
const duckdb::DynamicFilterData* FindCutoff(const duckdb::Expression& condition, bool is_optional) {
  if (const auto inner = ExpressionFilter::GetOptionalFilterChild(condition))
    return FindCutoff(*inner, true);
  if (condition.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    const auto& call = condition.Cast<duckdb::BoundFunctionExpression>();
    const bool is_cutoff = is_optional &&
                           call.Function().GetName() == duckdb::DynamicFilterScalarFun::NAME &&
                           ExpressionFilter::IsSimpleFilterColumnRef(*call.GetChildren().front());
    return is_cutoff ? call.BindInfo()->Cast<duckdb::DynamicFilterFunctionData>().filter_data.get()
                     : nullptr;
  }
  // The only OR around a cut-off is the one that lets NULL through, as PassesCutoff does too.
  const duckdb::DynamicFilterData* found = nullptr;
  duckdb::ExpressionIterator::EnumerateChildren(condition, [&](const duckdb::Expression& part) {
    if (found == nullptr) found = FindCutoff(part, is_optional);
  });
  return found;
}

// The lists of choices, such as IN, that `condition` offers for skipping blocks. DuckDB tests each
// row against them later, which for a short list is much slower than to test a dictionary.
void FindChoices(const duckdb::Expression& condition,
                 std::vector<const duckdb::Expression*>& choices) {
  using enum duckdb::ExpressionType;
  if (condition.GetExpressionType() == CONJUNCTION_AND) {
    duckdb::ExpressionIterator::EnumerateChildren(
        condition, [&](const duckdb::Expression& part) { FindChoices(part, choices); });
  }
  const auto inner = ExpressionFilter::GetOptionalFilterChild(condition);
  if (!inner || inner->CanThrow() || FindCutoff(*inner, true) != nullptr) return;
  if (inner->GetExpressionType() == COMPARE_IN || inner->GetExpressionType() == CONJUNCTION_OR)
    choices.push_back(inner.get());
}

std::size_t CountTerms(const duckdb::Expression& value) {
  std::size_t terms = 1;
  duckdb::ExpressionIterator::EnumerateChildren(
      value, [&](const duckdb::Expression& part) { terms += CountTerms(part); });
  return terms;
}

// An ordinary condition for where the cut-off stands now.
duckdb::unique_ptr<ExpressionFilter> PassesCutoff(const duckdb::DynamicFilterData& cutoff,
                                                  const LogicalType& type) {
  if (!cutoff.initialized) {
    return duckdb::make_uniq<ExpressionFilter>(
        duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(true)));
  }
  const duckdb::BoundReferenceExpression column(type, 0);
  return duckdb::make_uniq<ExpressionFilter>(duckdb::make_uniq<duckdb::BoundConjunctionExpression>(
      duckdb::ExpressionType::CONJUNCTION_OR, cutoff.ToExpression(column),
      ExpressionFilter::CreateNullCheckExpression(column.Copy(),
                                                  duckdb::ExpressionType::OPERATOR_IS_NULL)));
}

// Starting where the best values are brings a top-N's cut-off close to its end at once, and then
// the statistics of most other blocks rule them out.
void PutMostPromisingFirst(std::vector<LiveBlock>& blocks, const lake::Column& column,
                           const duckdb::DynamicFilterData& cutoff) {
  using enum duckdb::ExpressionType;
  if (!column.is_stored()) return;
  const bool wants_high = cutoff.comparison_type == COMPARE_GREATERTHAN ||
                          cutoff.comparison_type == COMPARE_GREATERTHANOREQUALTO;
  std::multimap<lake::Bounds::Limit, LiveBlock> by_limit;
  for (const LiveBlock& each : blocks) {
    lake::Bounds bounds = ValueOrThrow(each.live->part->BoundsOf(each.block, column.fields));
    by_limit.emplace(std::move(wants_high ? bounds.max : bounds.min), each);
  }
  std::ranges::copy(by_limit | std::views::values, blocks.begin());
  if (wants_high) std::ranges::reverse(blocks);
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> Start(ClientContext& /*context*/,
                                                           duckdb::TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<BoundScan>();
  auto progress = duckdb::make_uniq<SharedProgress>();
  progress->blocks = bound.blocks;
  if (!input.filters) return progress;
  for (auto& entry : *input.filters) {
    if (const auto* cutoff = FindCutoff(*entry.Filter().Cast<ExpressionFilter>().expr, false)) {
      PutMostPromisingFirst(progress->blocks, bound.ColumnAt(input.column_ids[entry.GetIndex()]),
                            *cutoff);
    }
  }
  return progress;
}

// One thread's share of a scan. A column of a block is read only once some row needs it.
class Scanner final : public duckdb::LocalTableFunctionState {
 public:
  Scanner(ClientContext& context, const duckdb::TableFunctionInitInput& input)
      : context_(context),
        bound_(input.bind_data->Cast<BoundScan>()),
        outputs_(input.projection_ids) {
    for (const duckdb::column_t id : input.column_ids) {
      columns_.push_back(&bound_.ColumnAt(id));
      const bool is_named = id < bound_.scan->columns.size();
      most_characters_.push_back(is_named ? bound_.scan->columns[id].most_characters : 0);
    }
    if (outputs_.empty()) {
      outputs_.resize(columns_.size());
      std::iota(outputs_.begin(), outputs_.end(), 0);
    }
    if (input.filters) {
      for (auto& entry : *input.filters) {
        const auto& condition = entry.Filter().Cast<ExpressionFilter>();
        AddFilter(entry.GetIndex(), condition.Copy());
        if (const auto* cutoff = FindCutoff(*condition.expr, false)) {
          AddFilter(entry.GetIndex(), PassesCutoff(*cutoff, TypeAt(entry.GetIndex())));
          filters_.back().cutoff = cutoff;
        }
        std::vector<const duckdb::Expression*> choices;
        FindChoices(*condition.expr, choices);
        for (const duckdb::Expression* each : choices) {
          AddFilter(entry.GetIndex(), duckdb::make_uniq<ExpressionFilter>(each->Copy()));
          filters_.back().column_filter.optional_terms = CountTerms(*each);
        }
      }
    }
    if (bound_.scan->snapshot.oldest_visible_second > 0) HideExpiredRows();
    // Conditions that can fail go last, so that the others shield them.
    std::ranges::stable_sort(filters_, {}, [](const Filter& filter) {
      return filter.column_filter.condition->expr->CanThrow();
    });
    duckdb::vector<LogicalType> types;
    for (const Filter& filter : filters_) types.push_back(TypeAt(filter.column));
    if (!types.empty()) scratch_.Initialize(context, types);
  }

  // Leaves `output` empty at the end.
  void Next(SharedProgress& progress, duckdb::DataChunk& output) {
    while (offset_ < current_.block.rows || TakeBlock(progress)) {
      if (context_.IsInterrupted()) throw duckdb::InterruptException();
      Rows rows = NextLiveRows();
      scratch_.Reset();
      for (idx_t i = 0; i < filters_.size() && rows.count > 0; ++i) {
        if (!filters_[i].passes_whole_block) {
          Reader(filters_[i].column).Filter(filters_[i].column_filter, rows, scratch_.data[i]);
        }
      }
      if (rows.count == 0) continue;
      for (idx_t i = 0; i < output.ColumnCount(); ++i) {
        Reader(outputs_[i]).Emit(rows, output.data[i]);
        if (const std::size_t most = most_characters_[outputs_[i]]; most > 0) {
          CheckLengths(output.data[i], rows.count, most, columns_[outputs_[i]]->name);
        }
      }
      output.SetChildCardinality(rows.count);
      for (const auto& credit : bound_.scan->coding.credits)
        credit->fetch_add(static_cast<std::int64_t>(rows.count), std::memory_order_relaxed);
      return;
    }
  }

 private:
  struct Filter {
    idx_t column = 0;
    ColumnFilter column_filter;
    const duckdb::DynamicFilterData* cutoff = nullptr;  // If set, it is read again for each block.
    bool passes_whole_block = false;
  };

  LogicalType TypeAt(idx_t column) const { return VectorType(columns_[column]->type); }

  ColumnFilter Prepare(duckdb::unique_ptr<ExpressionFilter> condition) const {
    auto state = duckdb::TableFilterState::Initialize(context_, *condition);
    return {std::move(condition), std::move(state)};
  }

  void AddFilter(idx_t column, duckdb::unique_ptr<ExpressionFilter> condition) {
    filters_.push_back({column, Prepare(std::move(condition))});
  }

  void HideExpiredRows() {
    const lake::Snapshot& snapshot = bound_.scan->snapshot;
    const std::string name(lake::kTimestampColumn);
    timestamps_ = lake::FindColumn(*snapshot.schema, {&name, 1}).value_or(kNullColumn);
    columns_.push_back(&timestamps_);
    AddFilter(columns_.size() - 1, ExpressionFilter::CreateComparisonFilter(
                                       duckdb::ExpressionType::COMPARE_GREATERTHANOREQUALTO,
                                       duckdb::Value::BIGINT(snapshot.oldest_visible_second)));
  }

  bool TakeBlock(SharedProgress& progress) {
    for (idx_t index = progress.next_block++; index < progress.blocks.size();
         index = progress.next_block++) {
      if (!MayMatch(progress.blocks[index])) continue;
      current_ = progress.blocks[index];
      offset_ = 0;
      readers_.clear();
      readers_.resize(columns_.size());
      next_dead_ = current_.live->dead->begin();
      next_dead_->move_equalorlarger(current_.block.first_row);
      return true;
    }
    return false;
  }

  bool MayMatch(const LiveBlock& candidate) {
    using enum duckdb::FilterPropagateResult;
    for (Filter& filter : filters_) {
      if (filter.cutoff != nullptr) {
        filter.column_filter = Prepare(PassesCutoff(*filter.cutoff, TypeAt(filter.column)));
      }
      const auto verdict = filter.column_filter.condition->CheckStatistics(
          context_,
          BlockStatistics(*candidate.live->part, candidate.block, *columns_[filter.column]));
      if (verdict == FILTER_ALWAYS_FALSE || verdict == FILTER_FALSE_OR_NULL) return false;
      filter.passes_whole_block = verdict == FILTER_ALWAYS_TRUE;
    }
    return true;
  }

  Rows NextLiveRows() {
    const std::uint32_t span =
        std::min<std::uint32_t>(STANDARD_VECTOR_SIZE, current_.block.rows - offset_);
    const std::uint32_t first_row = current_.block.first_row + offset_;
    Rows rows{.offset = offset_, .span = span, .count = span};
    offset_ += span;
    auto& dead = *next_dead_;
    const auto next_dead_position = [&] {
      return dead.i.has_value ? std::min(*dead - first_row, span) : span;
    };
    if (next_dead_position() == span) return rows;

    rows.selection.Initialize(span);
    duckdb::sel_t* live = rows.selection.data();
    for (std::uint32_t position = 0; position < span; ++position) {
      for (const std::uint32_t stop = next_dead_position(); position < stop;) *live++ = position++;
      if (position < span) ++dead;
    }
    rows.count = live - rows.selection.data();
    return rows;
  }

  ScanColumn& Reader(idx_t column) {
    std::optional<ScanColumn>& reader = readers_[column];
    return reader ? *reader
                  : reader.emplace(*current_.live->part, current_.block, *columns_[column]);
  }

  ClientContext& context_;
  const BoundScan& bound_;
  std::vector<const lake::Column*> columns_;
  std::vector<std::size_t> most_characters_;
  duckdb::vector<idx_t> outputs_;  // Indexes into columns_.
  lake::Column timestamps_;
  std::vector<Filter> filters_;
  duckdb::DataChunk scratch_;  // A vector for each filter.

  LiveBlock current_;
  std::uint32_t offset_ = 0;
  std::vector<std::optional<ScanColumn>> readers_;
  std::optional<roaring::Roaring::const_iterator> next_dead_;
};

duckdb::unique_ptr<duckdb::FunctionData> Bind(ClientContext& context,
                                              duckdb::TableFunctionBindInput& input,
                                              duckdb::vector<LogicalType>& types,
                                              duckdb::vector<duckdb::Identifier>& names) {
  auto bound = duckdb::make_uniq<BoundScan>();
  bound->scan = FindScan(context, input.inputs.at(0).GetValue<std::uint32_t>());
  for (idx_t i = 0; i < std::max<idx_t>(bound->scan->columns.size(), 1); ++i) {
    types.push_back(VectorType(bound->ColumnAt(i).type));
    names.emplace_back(Formatted("c{}", i));
  }
  for (const lake::LivePart& live : bound->scan->snapshot.version->parts) {
    if (live.live_rows() == 0) continue;
    bound->live_rows += live.live_rows();
    for (const lake::Block& block : ValueOrThrow(live.part->Blocks())) {
      bound->blocks.push_back({&live, block});
    }
  }
  return bound;
}

// The planner makes most use of the range of an integer column: to group by it without hashing.
duckdb::unique_ptr<duckdb::BaseStatistics> TableStatistics(ClientContext& /*context*/,
                                                           const duckdb::FunctionData* data,
                                                           duckdb::column_t index) {
  const auto& bound = data->Cast<BoundScan>();
  const lake::Column& column = bound.ColumnAt(index);
  if (column.type != lake::ColumnType::kInteger || bound.blocks.empty()) return nullptr;
  auto statistics = duckdb::BaseStatistics::CreateEmpty(LogicalType::BIGINT);
  for (const LiveBlock& each : bound.blocks) {
    statistics.Merge(BlockStatistics(*each.live->part, each.block, column));
  }
  return statistics.CanHaveNoNull() ? statistics.ToUnique() : nullptr;
}

duckdb::TableFunction MakeScanFunction() {
  duckdb::TableFunction function(
      duckdb::Identifier(std::string(kScanFunction)), {LogicalType::INTEGER},
      [](ClientContext&, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
        input.local_state->Cast<Scanner>().Next(input.global_state->Cast<SharedProgress>(), output);
      },
      Bind);
  function.init_global = Start;
  function.init_local =
      [](duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput& input,
         duckdb::GlobalTableFunctionState*) -> duckdb::unique_ptr<duckdb::LocalTableFunctionState> {
    return duckdb::make_uniq<Scanner>(context.client, input);
  };
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* data) {
    const idx_t rows = data->Cast<BoundScan>().live_rows;
    return duckdb::make_uniq<duckdb::NodeStatistics>(rows, rows);
  };
  function.get_virtual_columns = RowOnlyColumn;
  function.statistics = TableStatistics;
  function.projection_pushdown = true;
  function.filter_pushdown = true;
  function.filter_prune = true;
  function.pushdown_expression = [](ClientContext&, const duckdb::LogicalGet&,
                                    duckdb::Expression& condition) {
    return !condition.CanThrow();
  };
  return function;
}

}  // namespace

void RegisterScanFunction(duckdb::Connection& connection) {
  duckdb::ExtensionLoader(*connection.context->db, "parallax").RegisterFunction(MakeScanFunction());
  RegisterFileScanFunction(connection);
}

std::shared_ptr<const TableScan> FindScan(ClientContext& context, std::size_t index) {
  return Scans::Of(context).scans.at(index);
}

void SetScans(duckdb::Connection& connection, std::vector<TableScan> scans) {
  auto& shared = Scans::Of(*connection.context).scans;
  shared.clear();
  for (TableScan& scan : scans)
    shared.push_back(std::make_shared<const TableScan>(std::move(scan)));
}

}  // namespace parallax::engine
