#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"
#include "lang/tsql/ast.h"
#include "lang/tsql/columns.h"
#include "lang/tsql/environment.h"
#include "lang/tsql/scope.h"
#include "plan/calendar.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

struct ResolvedView;

struct ResolvedTable {
  NamedTable table;
  lake::Snapshot snapshot;  // Of a container.
  std::unique_ptr<ResolvedView> view;
};

struct BindContext {
  Environment* environment = nullptr;
  std::vector<ResolvedTable> tables;  // One for each of Statement::tables.
  plan::Collation collation = plan::Collation::kBinary;
  plan::Ticks now = 0;
};

struct ResolvedView {
  ast::Statement statement;
  BindContext context;
};

// Says that a view could not be used, and why, unless that might name what `caller` may not see.
[[nodiscard]] std::unexpected<Error> ViewFailure(const NamedTable& view, const Environment& caller,
                                                 Error cause);

// Resolves a statement's names and types, and lowers it to a plan. Queries are in binder.cc,
// FROM clauses in from_binder.cc, and expressions in expression_binder.cc.
class Binder {
 public:
  [[nodiscard]] static Result<plan::Query> Bind(const ast::Statement& statement,
                                                const BindContext& context);

 private:
  // Each column's value is a plain reference to a column of the relation.
  struct Bound {
    plan::RelationPtr relation;
    std::vector<NamedColumn> columns;
  };

  // An ORDER BY item: a column of the result, or else an expression that is not among them.
  struct Ordering {
    std::size_t column = 0;
    plan::ExpressionPtr value;
    bool is_descending = false;
  };

  // Counts one level of nesting while it lives.
  class Deeper {
   public:
    explicit Deeper(std::size_t& depth) : depth_(++depth) {}
    Deeper(const Deeper&) = delete;
    Deeper& operator=(const Deeper&) = delete;
    ~Deeper() { --depth_; }

   private:
    std::size_t& depth_;
  };

  Binder(const ast::Statement& statement, const BindContext& context)
      : statement_(&statement), context_(&context) {}

  Result<Bound> BindQuery(const ast::Query& query, Scope* outer);
  Result<Bound> BindUnion(const ast::Query& query, Scope* outer);
  Result<Bound> BindSelect(const ast::Select& select, std::span<const ast::OrderItem> order_by,
                           Scope* outer);
  Status BindGroupBy(const ast::Select& select, Scope& scope, Grouping& grouping);
  Result<std::vector<NamedColumn>> BindItems(const ast::Select& select, Scope& scope);
  // With no scope, as after a UNION, items can only name or number a column.
  Result<std::vector<Ordering>> BindOrder(std::span<const ast::OrderItem> items,
                                          std::span<const NamedColumn> columns, Scope* scope,
                                          bool is_distinct);
  Result<Bound> Combine(std::vector<Bound> branches);
  void Materialize(Bound& bound, const Scope& scope);
  void RemoveDuplicates(Bound& bound);
  static void Sort(Bound& bound, std::span<const Ordering> order);

  Result<plan::RelationPtr> BindFrom(std::span<const ast::TableSource> from, Scope& scope);
  Result<plan::RelationPtr> BindSource(const ast::TableSource& source, Scope& scope);
  Result<plan::RelationPtr> BindJoin(const ast::TableSource& join, Scope& scope);
  Result<plan::RelationPtr> BindDerivedTable(const ast::TableSource& source, Scope& scope);
  Result<Bound> BindValues(const ast::TableSource& source, Scope* outer);

  Result<plan::ExpressionPtr> BindValue(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindCondition(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindWithinLimits(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindNode(const ast::Expression& node, Scope& scope);
  Result<plan::Expressions> BindOperands(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindCall(const ast::Expression& call, Scope& scope);
  Result<plan::ExpressionPtr> BindAggregate(const ast::Expression& call, Scope& scope);
  Result<plan::ExpressionPtr> BindSubquery(const ast::Expression& node, Scope& scope);

  // What the environment supplies, in environment_binder.cc.
  Result<plan::RelationPtr> BindNamedTable(const ast::TableSource& source, Scope& scope);
  Result<Bound> BindView(const ResolvedTable& resolved);
  Bound BindRows(const Rows& rows);
  Result<plan::ExpressionPtr> BindSessionFunction(const ast::Expression& call, Scope& scope);

  // A common table expression is bound at each mention, so a short query can ask for a huge plan.
  // These count what the plan has, whatever the text had.
  Status CountTable(syntax::Position position);
  Status CountJoin(syntax::Position position);
  Status CountTerms(std::size_t terms, syntax::Position position);  // Takes the new total.
  Status CheckDepth(syntax::Position position) const;
  static std::unexpected<Error> TooDeep(syntax::Position position);
  static std::unexpected<Error> TooManyColumns(syntax::Position position);

  // Inside a view, these are the view's.
  const ast::Statement* statement_;
  const BindContext* context_;
  ColumnRegistry registry_;
  std::size_t tables_ = 0;
  std::size_t joins_ = 0;
  std::size_t terms_ = 0;
  std::size_t depth_ = 0;  // Of expressions.
  std::size_t subquery_depth_ = 0;
  const ast::Expression* operand_of_any_type_ = nullptr;  // Of the CAST or IS NULL being bound.
};

}  // namespace parallax::lang::tsql
