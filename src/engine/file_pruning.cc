#include "engine/file_pruning.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <unordered_set>
#include <utility>

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "engine/constant_rows.h"
#include "engine/expression_writer.h"

namespace parallax::engine {
namespace {

using plan::Expression;
using plan::FileColumn;
using Columns = std::unordered_set<plan::ColumnId>;

constexpr plan::ColumnId kIndexId = std::numeric_limits<plan::ColumnId>::max();
const FileColumn kIndexColumn{.kind = FileColumn::Kind::kPosition, .type = plan::kInt64};

// A row for each file of another set, with its constants and its index. It opens none of them.
class Listing final : public plan::FileSet {
 public:
  explicit Listing(std::shared_ptr<const plan::FileSet> listed) : listed_(std::move(listed)) {}

  std::string name() const override { return listed_->name(); }
  std::size_t file_count() const override { return listed_->file_count(); }
  std::uint64_t EstimateRows(std::size_t /*file*/) const override { return 1; }
  bool IsConstant(const FileColumn& /*column*/) const override { return true; }

  Result<plan::OwnedValue> ConstantIn(std::size_t file, const FileColumn& column) const override {
    if (column == kIndexColumn) return static_cast<std::int64_t>(file);
    return listed_->ConstantIn(file, column);
  }

  Result<std::unique_ptr<plan::FileReader>> Open(
      std::size_t /*file*/, std::vector<FileColumn> /*columns*/) const override {
    return ReaderOf(
        arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector()), 1, arrow::ArrayVector()));
  }

 private:
  const std::shared_ptr<const plan::FileSet> listed_;
};

bool NeedsOnly(const Expression& value, const Columns& known) {
  if (value.kind == Expression::Kind::kColumn) return known.contains(value.column);
  return std::ranges::all_of(value.arguments, [&](const plan::ExpressionPtr& argument) {
    return NeedsOnly(*argument, known);
  });
}

bool IsDecidedBy(const Expression& value, const Columns& known) {
  return IsRepeatable(value) && NeedsOnly(value, known);
}

void CollectDecided(const Expression& condition, const Columns& known, plan::Expressions& parts) {
  if (condition.kind == Expression::Kind::kCall && condition.function == plan::Function::kAnd) {
    for (const plan::ExpressionPtr& part : condition.arguments) CollectDecided(*part, known, parts);
  } else if (IsDecidedBy(condition, known)) {
    parts.push_back(std::make_shared<const Expression>(condition));
  }
}

}  // namespace

std::optional<plan::Query> QueryForFiles(const plan::Table& table,
                                         std::span<const plan::Project* const> projects,
                                         std::span<const Expression* const> conditions) {
  plan::Table listing{.files = std::make_shared<Listing>(table.files),
                      .file_columns = {{kIndexId, kIndexColumn}}};
  Columns known;
  for (const plan::Table::ColumnInFiles& column : table.file_columns) {
    if (!table.files->IsConstant(column.source)) continue;
    listing.file_columns.push_back(column);
    known.insert(column.id);
  }
  plan::RelationPtr relation = plan::MakeRelation(plan::Scan{0});
  for (const plan::Project* project : projects | std::views::reverse) {
    plan::Project decided{relation};
    for (const plan::Definition& definition : project->columns) {
      if (!IsDecidedBy(*definition.value, known)) continue;
      decided.columns.push_back(definition);
      known.insert(definition.column);
    }
    if (!decided.columns.empty()) relation = plan::MakeRelation(std::move(decided));
  }
  plan::Expressions parts;
  for (const Expression* condition : conditions) CollectDecided(*condition, known, parts);
  if (parts.empty()) return std::nullopt;
  plan::Query query;
  query.tables.push_back(std::move(listing));
  query.root = plan::MakeRelation(
      plan::Filter{relation, plan::Call(plan::kBoolean, plan::Function::kAnd, std::move(parts))});
  query.outputs.push_back({"", plan::Reference(plan::kInt64, kIndexId)});
  return query;
}

}  // namespace parallax::engine
