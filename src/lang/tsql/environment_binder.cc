#include <algorithm>
#include <utility>

#include "base/format.h"
#include "lang/tsql/binder.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/rowset_binder.h"

namespace parallax::lang::tsql {

namespace {

using plan::MakeRelation;

bool DropsNoRows(const plan::Relation& relation) {
  if (const auto* project = std::get_if<plan::Project>(&relation.node))
    return DropsNoRows(*project->input);
  return std::holds_alternative<plan::Scan>(relation.node);
}

}  // namespace

std::unexpected<Error> ViewFailure(const NamedTable& view, const Environment& caller, Error cause) {
  if (caller.reads_everything()) {
    return WithContext(Formatted("in the view '{}'", view.name.back()), std::move(cause));
  }
  return QueryError(4413, "could not use the view '{}' because of binding errors",
                    view.name.back());
}

Result<plan::RelationPtr> Binder::BindNamedTable(const ast::TableSource& source, Scope& scope) {
  const ResolvedTable& resolved = context_->tables[source.index];
  ast::Name name{source.position, resolved.table.name};
  if (source.alias) name.parts = {*source.alias};
  Bound bound;
  if (resolved.view) {
    Result<Bound> view = BindView(resolved);
    if (!view) {
      return At(source.position,
                ViewFailure(resolved.table, *context_->environment, std::move(view).error()));
    }
    bound = *std::move(view);
  } else if (const auto* rows = std::get_if<std::shared_ptr<const Rows>>(&resolved.table.source)) {
    bound = BindRows(**rows);
  } else if (resolved.files || statement_->tables[source.index].rowset) {
    return BindRowset(source, name, scope);
  } else {
    const std::size_t table = registry_.AddTable(resolved.snapshot, resolved.table.collation);
    RETURN_IF_ERROR(scope.AddStoredTable(name, table));
    return MakeRelation(plan::Scan{table});
  }
  RETURN_IF_ERROR(scope.AddDerivedTable(name, std::move(bound.columns)));
  return bound.relation;
}

Result<plan::RelationPtr> Binder::BindRowset(const ast::TableSource& source, const ast::Name& name,
                                             Scope& scope) {
  const ResolvedTable& resolved = context_->tables[source.index];
  const std::shared_ptr<const Rowset>& rowset = statement_->tables[source.index].rowset;
  const plan::Collation collation = rowset ? context_->collation : resolved.table.collation;
  if (!resolved.files && rowset->columns.empty() && source.column_names.empty()) {
    const std::size_t table = registry_.AddTable(resolved.snapshot, collation);
    RETURN_IF_ERROR(scope.AddStoredTable(name, table));
    return MakeRelation(plan::Scan{table});
  }
  ASSIGN_OR_RETURN(
      BoundRowset bound,
      Locate(source.position, resolved.files
                                  ? BindFiles(*resolved.files, collation, registry_)
                                  : BindContainer(registry_.AddTable(resolved.snapshot, collation),
                                                  rowset->columns, collation, registry_)));
  RETURN_IF_ERROR(CountTerms(terms_ + bound.columns.size(), source.position));
  RETURN_IF_ERROR(Locate(source.position, NameColumns(bound.columns, source.column_names)));
  bound.columns.append_range(bound.functions);
  RETURN_IF_ERROR(scope.AddDerivedTable(name, std::move(bound.columns), bound.functions.size()));
  return bound.relation;
}

Result<Binder::Bound> Binder::BindView(const ResolvedTable& resolved) {
  const ast::Statement* statement = std::exchange(statement_, &resolved.view->statement);
  const BindContext* context = std::exchange(context_, &resolved.view->context);
  Result<Bound> bound = BindQuery(*statement_->query, nullptr);
  statement_ = statement;
  context_ = context;
  if (!bound) return bound;
  const auto& view = std::get<NamedTable::View>(resolved.table.source);
  // No condition can be moved below a limit. One that fails on some value would otherwise tell
  // its author about rows that the view leaves out.
  if (!context_->environment->reads_everything() && resolved.table.inside->reads_everything() &&
      !DropsNoRows(*bound->relation)) {
    bound->relation =
        MakeRelation(plan::Limit{.input = bound->relation, .count = plan::Integer(INT64_MAX)});
  }
  RETURN_IF_ERROR(NameColumns(bound->columns, view.column_names));
  return bound;
}

Binder::Bound Binder::BindRows(const Rows& rows) {
  Bound bound;
  plan::Values node;
  plan::Expressions nulls;
  for (const ResultColumn& column : rows.columns) {
    node.columns.push_back(registry_.NewId());
    bound.columns.push_back({column.name, plan::Reference(column.type, node.columns.back())});
    nulls.push_back(plan::Null(column.type));
  }
  for (const std::vector<plan::OwnedValue>& row : rows.values) {
    plan::Expressions& values = node.rows.emplace_back(nulls);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].index() != 0) values[i] = plan::Literal(rows.columns[i].type, row[i]);
    }
  }
  if (rows.values.empty()) node.rows.push_back(std::move(nulls));
  bound.relation = MakeRelation(std::move(node));
  if (rows.values.empty()) {
    bound.relation = MakeRelation(plan::Filter{bound.relation, plan::Boolean(false)});
  }
  return bound;
}

void Binder::SuggestTypes(const ast::Expression& node, const plan::Expressions& operands) const {
  using Kind = ast::Expression::Kind;
  const auto has_type = [](const auto& operand) {
    return !operand->type.is(plan::TypeKind::kNull);
  };
  const auto typed = std::ranges::find_if(operands, has_type);
  const bool has_peer =
      typed != operands.end() && (node.is_condition() || node.kind == Kind::kArithmetic);
  if (!has_peer && node.kind != Kind::kCast) return;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (node.operands[i].kind != Kind::kVariable || has_type(operands[i])) continue;
    context_->environment->SuggestType(node.operands[i].text,
                                       has_peer ? (*typed)->type : node.type);
  }
}

Result<plan::ExpressionPtr> Binder::BindSessionFunction(const ast::Expression& call, Scope& scope) {
  // The operands of a function that is not known may be no values, as a date part is not.
  Result<plan::Expressions> arguments = BindOperands(call, scope);
  Result<plan::ExpressionPtr> value =
      context_->environment->CallFunction(call.text, arguments.value_or(plan::Expressions()));
  if (value && *value == nullptr) {
    auto failure = NotSupported(Formatted("the function {}", Abbreviate(call.text)));
    failure.error().number = 195;
    return At(call.position, std::move(failure));
  }
  RETURN_IF_ERROR(arguments);
  return Locate(call.position, std::move(value));
}

}  // namespace parallax::lang::tsql
