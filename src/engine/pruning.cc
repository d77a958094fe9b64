#include "engine/pruning.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "engine/file_pruning.h"
#include "engine/segment_ranges.h"

namespace parallax::engine {
namespace {

using plan::Expression;
using plan::ExpressionPtr;

// The conditions of one scan are tried on each file, so longer ones are left to the scan itself.
constexpr std::size_t kMostTerms = 2000;

// Walks down a plan with the conditions that a row must pass to have any effect on the result.
class Pruner {
 public:
  explicit Pruner(const plan::Query& query) : query_(query), needed_(query.tables.size()) {
    for (const plan::Output& output : query.outputs) VisitSubqueries(output.value);
    Visit(query.root, {});
    for (const plan::Shared& shared : query.shared) {
      VisitBranch(shared.start);
      if (shared.step) VisitBranch(*shared.step);
    }
  }

  bool Needs(std::size_t table, std::size_t segment) const {
    return !needed_[table] || needed_[table]->contains(segment);
  }

  // Null if any file may be needed.
  const plan::Query* ChoiceOfFiles(std::size_t table) const {
    const auto found = choices_.find(table);
    return found == choices_.end() || !found->second ? nullptr : &*found->second;
  }

 private:
  using Conditions = std::vector<const Expression*>;

  void Visit(const plan::RelationPtr& relation, const Conditions& conditions) {
    std::visit([&](const auto& node) { VisitNode(node, conditions); }, relation->node);
  }

  void VisitSubqueries(const ExpressionPtr& value) {
    if (value == nullptr) return;
    if (value->relation != nullptr) Visit(value->relation, {});
    VisitSubqueries(value->arguments);
  }

  void VisitSubqueries(const plan::Expressions& values) {
    for (const ExpressionPtr& value : values) VisitSubqueries(value);
  }

  void VisitSubqueries(std::span<const plan::SortKey> keys) {
    for (const plan::SortKey& key : keys) VisitSubqueries(key.value);
  }

  void VisitSubqueries(const plan::Measure& measure) {
    VisitSubqueries(measure.arguments);
    VisitSubqueries(measure.order);
  }

  void VisitBranch(const plan::Union::Branch& branch) {
    VisitSubqueries(branch.values);
    Visit(branch.input, {});
  }

  static Conditions With(Conditions conditions, const ExpressionPtr& condition) {
    if (condition == nullptr) return conditions;
    std::size_t terms = condition->terms;
    for (const Expression* each : conditions) terms += each->terms;
    if (terms <= kMostTerms) conditions.push_back(condition.get());
    return conditions;
  }

  void VisitNode(const plan::Scan& scan, const Conditions& conditions) {
    const plan::Table& table = query_.tables[scan.table];
    if (table.files) {
      const auto [choice, is_first] = choices_.try_emplace(scan.table);
      choice->second = is_first ? QueryForFiles(table, projects_, conditions) : std::nullopt;
      return;
    }
    std::set<std::size_t>& needed =
        needed_[scan.table] ? *needed_[scan.table] : needed_[scan.table].emplace();
    const std::span segments = table.snapshot.version->segments();
    SegmentRanges ranges(table, projects_);
    for (std::size_t i = 0; i < segments.size(); ++i) {
      const RangeOfColumn columns = ranges.In(segments[i].segment());
      const auto may_pass = [&](const Expression* each) { return MayBeTrue(*each, columns); };
      if (std::ranges::all_of(conditions, may_pass)) needed.insert(i);
    }
  }

  void VisitNode(const plan::Filter& filter, const Conditions& conditions) {
    VisitSubqueries(filter.condition);
    Visit(filter.input, With(conditions, filter.condition));
  }

  void VisitNode(const plan::Project& project, const Conditions& conditions) {
    for (const plan::Definition& each : project.columns) VisitSubqueries(each.value);
    projects_.push_back(&project);
    Visit(project.input, conditions);
    projects_.pop_back();
  }

  void VisitNode(const plan::Sort& sort, const Conditions& conditions) {
    VisitSubqueries(sort.keys);
    Visit(sort.input, conditions);
  }

  // A side whose rows are all kept ignores the join's own condition. A side that may be filled with
  // nulls ignores those from above, since a row that it lacks would still show.
  void VisitNode(const plan::Join& join, const Conditions& conditions) {
    using enum plan::JoinKind;
    VisitSubqueries(join.condition);
    const auto for_side = [&](plan::JoinKind keeps_it, plan::JoinKind keeps_other) {
      if (join.kind == kFull) return Conditions();
      if (join.kind == keeps_it) return conditions;
      return With(join.kind == keeps_other ? Conditions() : conditions, join.condition);
    };
    Visit(join.left, for_side(kLeft, kRight));
    Visit(join.right, for_side(kRight, kLeft));
  }

  void VisitNode(const plan::Aggregate& aggregate, const Conditions& /*conditions*/) {
    for (const plan::Definition& key : aggregate.keys) VisitSubqueries(key.value);
    for (const plan::Measure& measure : aggregate.measures) VisitSubqueries(measure);
    Visit(aggregate.input, {});
  }

  void VisitNode(const plan::Window& window, const Conditions& /*conditions*/) {
    for (const plan::Window::Column& column : window.columns) {
      VisitSubqueries(column.measure);
      VisitSubqueries(column.partition);
      VisitSubqueries(column.order);
    }
    Visit(window.input, {});
  }

  void VisitNode(const plan::Expand& expand, const Conditions& conditions) {
    VisitSubqueries(expand.arguments);
    Visit(expand.input, conditions);
  }

  void VisitNode(const plan::SharedScan& /*scan*/, const Conditions& /*conditions*/) {}

  void VisitNode(const plan::Limit& limit, const Conditions& /*conditions*/) {
    Visit(limit.input, {});
  }

  void VisitNode(const plan::Union& all, const Conditions& /*conditions*/) {
    for (const plan::Union::Branch& branch : all.branches) VisitBranch(branch);
  }

  void VisitNode(const plan::Values& values, const Conditions& /*conditions*/) {
    for (const plan::Expressions& row : values.rows) VisitSubqueries(row);
  }

  const plan::Query& query_;
  std::vector<std::optional<std::set<std::size_t>>> needed_;   // By table, once it has been met.
  std::map<std::size_t, std::optional<plan::Query>> choices_;  // By table of files.
  std::vector<const plan::Project*> projects_;  // Those above the node being visited.
};

std::shared_ptr<const lake::TableVersion> PruneSegments(const Pruner& pruner, std::size_t table,
                                                        const lake::TableVersion& whole) {
  lake::TableVersion pruned{whole.sequence, whole.schema};
  for (std::size_t i = 0; i < whole.segment_count; ++i) {
    if (pruner.Needs(table, i) && whole.parts[i].live_rows() > 0)
      pruned.parts.push_back(whole.parts[i]);
  }
  pruned.segment_count = pruned.parts.size();
  pruned.parts.append_range(whole.tail());
  return std::make_shared<const lake::TableVersion>(std::move(pruned));
}

// A condition may fail for a file whose rows would never have met it. Then all files are read.
std::vector<std::size_t> ChooseFiles(const plan::FileSet& set, const plan::Query* choice,
                                     const PlanRunner& run) {
  std::vector<std::size_t> files;
  const RowSink keep = [&](std::span<const plan::Value> row) {
    files.push_back(std::get<std::int64_t>(row[0]));
    return Status();
  };
  if (choice == nullptr || !run(*choice, keep)) return AllFilesOf(set);
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<std::size_t> AllFilesOf(const plan::FileSet& set) {
  return std::views::iota(0UZ, set.file_count()) | std::ranges::to<std::vector>();
}

std::vector<PrunedTable> PruneFiles(const plan::Query& query, const PlanRunner& run) {
  const Pruner pruner(query);
  std::vector<PrunedTable> pruned(query.tables.size());
  for (std::size_t i = 0; i < pruned.size(); ++i) {
    if (const plan::Table& table = query.tables[i]; table.files) {
      pruned[i].files = ChooseFiles(*table.files, pruner.ChoiceOfFiles(i), run);
    } else {
      pruned[i].version = PruneSegments(pruner, i, *table.snapshot.version);
    }
  }
  return pruned;
}

plan::Query Explain(const plan::Query& query, std::span<const PrunedTable> tables) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"table", "files_read", "files_skipped", "rows_in_files_read", "rows_in_memory"});
  const auto count_rows = [](std::span<const lake::LivePart> parts) {
    std::size_t rows = 0;
    for (const lake::LivePart& live : parts) rows += live.live_rows();
    return plan::Integer(static_cast<std::int64_t>(rows));
  };
  plan::Values values;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (const auto& set = query.tables[i].files) {
      const auto read = std::ssize(tables[i].files);
      values.rows.push_back({plan::Text(set->name()), plan::Integer(read),
                             plan::Integer(static_cast<std::int64_t>(set->file_count()) - read),
                             plan::Null(plan::kInt64), plan::Integer(0)});
      continue;
    }
    const lake::Snapshot& snapshot = query.tables[i].snapshot;
    const std::span read = tables[i].version->segments();
    values.rows.push_back(
        {plan::Text(snapshot.name), plan::Integer(std::ssize(read)),
         plan::Integer(std::ssize(snapshot.version->segments()) - std::ssize(read)),
         count_rows(read), count_rows(tables[i].version->tail())});
  }
  const bool has_tables = !values.rows.empty();
  // VALUES needs a row, even if none is to be shown.
  if (!has_tables)
    values.rows = {
        {plan::Text(""), count_rows({}), count_rows({}), count_rows({}), count_rows({})}};
  plan::Query explained;
  for (plan::ColumnId id = 0; id < kNames.size(); ++id) {
    values.columns.push_back(id);
    explained.outputs.push_back(
        {std::string(kNames[id]), plan::Reference(values.rows[0][id]->type, id)});
  }
  explained.root = plan::MakeRelation(
      plan::Filter{plan::MakeRelation(std::move(values)), plan::Boolean(has_tables)});
  return explained;
}

}  // namespace parallax::engine
