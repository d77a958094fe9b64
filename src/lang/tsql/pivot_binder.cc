// PIVOT and UNPIVOT.

#include <algorithm>
#include <unordered_set>

#include "base/limits.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/comparison.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/types.h"
#include "plan/shaping.h"

namespace parallax::lang::tsql {
namespace {

using plan::ExpressionPtr;
using plan::Function;
using plan::MakeRelation;
using Kind = ast::Expression::Kind;

// The columns of the input, but for those that the rotation takes up.
Result<std::vector<NamedColumn>> OtherColumns(Scope& input, syntax::Position position,
                                              const plan::Expressions& taken) {
  std::unordered_set<plan::ColumnId> ids;
  for (const ExpressionPtr& value : taken) ids.insert(value->column);
  ASSIGN_OR_RETURN(auto columns, input.ExpandStar({.kind = Kind::kStar, .position = position}));
  std::erase_if(columns, [&](const NamedColumn& each) { return ids.contains(each.value->column); });
  return columns;
}

Result<ExpressionPtr> FindColumn(Scope& input, const ast::Name& name) {
  ASSIGN_OR_RETURN(const NamedColumn column, input.Resolve(name));
  RETURN_IF_ERROR(Locate(name.position, CheckHasType(column)));
  return column.value;
}

bool IsOfOneType(const plan::Type& a, const plan::Type& b) {
  return a.kind == b.kind && a.scale == b.scale;
}

}  // namespace

Result<Binder::Bound> Binder::BindRotation(const ast::TableSource& source, Scope* outer) {
  if (source.rotation->names.size() > limits::kResultColumns)
    return TooManyColumns(source.position);
  const bool was_in_step = is_in_step();
  Scope input(registry_, outer);
  ASSIGN_OR_RETURN(plan::RelationPtr relation, BindSource(source.sides[0], input, outer));
  RETURN_IF_ERROR(CountTerms(terms_ + 8 * source.rotation->names.size(), source.position));
  if (source.kind == ast::TableSource::Kind::kUnpivot) {
    RETURN_IF_ERROR(CountJoin(source.position));
    return BindUnpivot(*source.rotation, input, std::move(relation));
  }
  RETURN_IF_ERROR(CheckNotInStep(was_in_step, 4190, "PIVOT", source.position));
  return BindPivot(*source.rotation, input, std::move(relation));
}

Result<Binder::Bound> Binder::BindPivot(const ast::Rotation& pivot, Scope& input,
                                        plan::RelationPtr relation) {
  const ast::Expression& call = pivot.value;
  const KnownAggregate* known = call.kind == Kind::kCall ? FindAggregate(call.text) : nullptr;
  if (known == nullptr || known->over != KnownAggregate::Over::kOptional || call.clauses ||
      call.operands.size() != 1 || call.operands[0].kind != Kind::kColumn) {
    return At(call.position,
              QueryError(102, "PIVOT needs an aggregate of a column, as in SUM(total)"));
  }
  ASSIGN_OR_RETURN(const ExpressionPtr value, FindColumn(input, call.operands[0].name));
  ASSIGN_OR_RETURN(const ExpressionPtr label, FindColumn(input, pivot.label));
  Bound bound;
  ASSIGN_OR_RETURN(bound.columns, OtherColumns(input, call.position, {value, label}));
  Grouping grouping(registry_);
  for (NamedColumn& column : bound.columns) {
    column.value = grouping.AddKey(column.value);
    column.origin.reset();
  }
  if (bound.columns.empty()) grouping.GroupBySets(ast::GroupingSets(1));
  const auto add = [&](plan::Measure measure) { return grouping.AddMeasure(std::move(measure)); };
  for (const ast::Name& name : pivot.names) {
    if (name.parts.size() > 1) {
      return At(name.position, QueryError(102, "a value in PIVOT needs [brackets] around it"));
    }
    const ExpressionPtr wanted = plan::Literal(plan::NationalText(), name.parts[0]);
    ASSIGN_OR_RETURN(const ExpressionPtr matches,
                     Locate(name.position, Compare(Function::kEqual, label, wanted)));
    const AggregateCall cell{*known, {plan::When(matches, value)}, call.is_distinct, {}, add};
    ASSIGN_OR_RETURN(ExpressionPtr total, Locate(call.position, known->lower(cell)));
    bound.columns.push_back({name.parts[0], std::move(total)});
  }
  bound.relation = std::move(grouping).Finish(std::move(relation));
  Materialize(bound, input);
  return bound;
}

Result<Binder::Bound> Binder::BindUnpivot(const ast::Rotation& unpivot, Scope& input,
                                          plan::RelationPtr relation) {
  const syntax::Position position = unpivot.value.position;
  if (unpivot.value.kind != Kind::kColumn || unpivot.value.name.parts.size() > 1 ||
      unpivot.label.parts.size() > 1) {
    return At(position, QueryError(102, "UNPIVOT needs two new names, as in total FOR month"));
  }
  plan::Type label_type = plan::NationalText(128);
  label_type.collation = context_->collation;
  plan::Expressions values;
  for (const ast::Name& name : unpivot.names) {
    ASSIGN_OR_RETURN(const ExpressionPtr value, FindColumn(input, name));
    if (std::ranges::contains(values, value->column, &plan::Expression::column)) {
      return At(name.position, QueryError(277, "UNPIVOT has '{}' twice", name.ToString()));
    }
    if (!values.empty() && !IsOfOneType(values[0]->type, value->type)) {
      return At(name.position,
                QueryError(8167, "'{}' is {}, but the first column of UNPIVOT is {}",
                           name.ToString(), TypeName(value->type), TypeName(values[0]->type)));
    }
    values.push_back(value);
  }
  Bound bound;
  ASSIGN_OR_RETURN(bound.columns, OtherColumns(input, position, values));
  const plan::Type type = CommonType(values);
  ASSIGN_OR_RETURN(values, Locate(position, ConvertAll(std::move(values), type)));
  const ExpressionPtr chosen = plan::Reference(type, registry_.NewId());
  const ExpressionPtr label = plan::Reference(label_type, registry_.NewId());
  bound.columns.push_back({unpivot.value.name.parts[0], chosen});
  bound.columns.push_back({unpivot.label.parts[0], label});
  plan::Values rows{{chosen->column, label->column}};
  for (std::size_t i = 0; i < values.size(); ++i) {
    rows.rows.push_back({values[i], plan::Text(unpivot.names[i].parts.back())});
  }
  relation = plan::Applied(plan::JoinKind::kCross, relation, MakeRelation(std::move(rows)),
                           registry_.NewId());
  bound.relation = MakeRelation(plan::Filter{relation, plan::IsNotNull(chosen)});
  return bound;
}

}  // namespace parallax::lang::tsql
