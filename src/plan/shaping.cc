#include "plan/shaping.h"

#include <algorithm>
#include <set>
#include <utility>

namespace parallax::plan {
namespace {

void CollectConjuncts(const ExpressionPtr& condition, Expressions& conjuncts) {
  if (condition->kind != Expression::Kind::kCall || condition->function != Function::kAnd) {
    conjuncts.push_back(condition);
    return;
  }
  for (const ExpressionPtr& operand : condition->arguments) CollectConjuncts(operand, conjuncts);
}

bool MayNeed(const Expression& value, const std::set<ColumnId>& columns) {
  if (value.kind == Expression::Kind::kColumn) return columns.contains(value.column);
  return value.relation != nullptr ||
         std::ranges::any_of(value.arguments, [&](const ExpressionPtr& argument) {
           return MayNeed(*argument, columns);
         });
}

bool LeadsToExpand(const Relation& relation) {
  const auto* project = std::get_if<Project>(&relation.node);
  return project != nullptr ? LeadsToExpand(*project->input)
                            : std::holds_alternative<Expand>(relation.node);
}

template <typename Node>
RelationPtr FilteredAround(Node node, const std::set<ColumnId>& added,
                           const ExpressionPtr& condition) {
  Expressions above;
  Expressions below;
  for (ExpressionPtr& conjunct : Conjuncts(condition)) {
    (MayNeed(*conjunct, added) ? above : below).push_back(std::move(conjunct));
  }
  if (!below.empty()) node.input = Filtered(node.input, Test(Function::kAnd, std::move(below)));
  RelationPtr relation = MakeRelation(std::move(node));
  if (above.empty()) return relation;
  return MakeRelation(Filter{std::move(relation), Test(Function::kAnd, std::move(above))});
}

// Pairs each row of `left` with the numbers of the rows of `values`, and picks values by those.
RelationPtr WithEachRow(RelationPtr left, const Values& values, ColumnId spare) {
  Values numbers{{spare}};
  for (std::int64_t row = 0; row < std::ssize(values.rows); ++row) {
    numbers.rows.push_back({Integer(row)});
  }
  Project picked;
  for (std::size_t column = 0; column < values.columns.size(); ++column) {
    if (std::ranges::all_of(values.rows, [&](const Expressions& row) {
          return row[column]->kind == Expression::Kind::kLiteral;
        })) {
      numbers.columns.push_back(values.columns[column]);
      for (std::size_t row = 0; row < values.rows.size(); ++row) {
        numbers.rows[row].push_back(values.rows[row][column]);
      }
      continue;
    }
    Expressions choices;
    for (std::size_t row = 0; row < values.rows.size(); ++row) {
      choices.push_back(Test(Function::kEqual, {Reference(kInt64, spare), numbers.rows[row][0]}));
      choices.push_back(values.rows[row][column]);
    }
    const Type type = choices.back()->type;
    choices.push_back(Null(type));
    picked.columns.push_back(
        {values.columns[column], Call(type, Function::kCase, std::move(choices))});
  }
  picked.input =
      MakeRelation(Join{JoinKind::kCross, std::move(left), MakeRelation(std::move(numbers))});
  return picked.columns.empty() ? picked.input : MakeRelation(std::move(picked));
}

}  // namespace

bool IsOrEmpty(const Expression& value) {
  return value.kind == Expression::Kind::kCall && value.function == Function::kCoalesce &&
         value.arguments.size() == 2 && value.type.is(TypeKind::kText) &&
         value.arguments[1]->literal == OwnedValue(std::string());
}

RelationPtr InputOf(const Relation& relation) {
  return std::visit(
      [](const auto& node) -> RelationPtr {
        if constexpr (requires { node.input; }) return node.input;
        return nullptr;
      },
      relation.node);
}

RelationPtr WithInput(Relation relation, RelationPtr input) {
  std::visit(
      [&](auto& node) {
        if constexpr (requires { node.input; }) node.input = std::move(input);
      },
      relation.node);
  return std::make_shared<const Relation>(std::move(relation));
}

Expressions Conjuncts(const ExpressionPtr& condition) {
  Expressions conjuncts;
  CollectConjuncts(condition, conjuncts);
  return conjuncts;
}

RelationPtr Filtered(RelationPtr input, const ExpressionPtr& condition) {
  if (!LeadsToExpand(*input)) return MakeRelation(Filter{std::move(input), condition});
  if (const auto* expand = std::get_if<Expand>(&input->node)) {
    return FilteredAround(*expand, {expand->columns.begin(), expand->columns.end()}, condition);
  }
  const auto& project = std::get<Project>(input->node);
  std::set<ColumnId> added;
  for (const Definition& definition : project.columns) added.insert(definition.column);
  return FilteredAround(project, added, condition);
}

RelationPtr Applied(JoinKind kind, RelationPtr left, RelationPtr right, ColumnId spare) {
  if (const auto* values = std::get_if<Values>(&right->node)) {
    return WithEachRow(std::move(left), *values, spare);
  }
  if (const auto* project = std::get_if<Project>(&right->node)) {
    const auto* input = std::get_if<Values>(&project->input->node);
    if (input != nullptr && input->columns.empty()) {
      return MakeRelation(Project{std::move(left), project->columns});
    }
  }
  return MakeRelation(Join{kind, std::move(left), std::move(right), nullptr, /*is_lateral=*/true});
}

}  // namespace parallax::plan
