#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "lake/lake.h"
#include "lang/tsql/aggregates.h"
#include "lang/tsql/ast.h"
#include "lang/tsql/columns.h"
#include "lang/tsql/environment.h"
#include "lang/tsql/file_source.h"
#include "lang/tsql/scope.h"
#include "plan/calendar.h"
#include "plan/plan.h"

namespace parallax::lang::tsql {

struct ResolvedView;

struct ResolvedTable {
  NamedTable table;
  lake::Snapshot snapshot;  // Of a container.
  std::unique_ptr<ResolvedView> view;
  std::optional<FileSource> files;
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

// Resolves a statement's names and types, and lowers it to a plan.
class Binder {
 public:
  [[nodiscard]] static Result<plan::Query> Bind(const ast::Statement& statement,
                                                const BindContext& context);

 private:
  // Each column's value is a plain reference to a column of the relation. Only BindTerm may give a
  // row of constants instead, with no relation.
  struct Bound {
    plan::RelationPtr relation;
    std::vector<NamedColumn> columns;
    std::vector<plan::SortKey> order;  // Of its ORDER BY.
    std::vector<std::string> tables;   // For FOR JSON AUTO: the one that each column is from.

    plan::RelationPtr Unsorted() const;  // For what applies `order` itself.
  };

  // A common table expression that is computed once.
  struct SharedTable {
    plan::ColumnId id = 0;
    std::vector<NamedColumn> columns;
  };

  // While the recursive parts of a common table expression are bound.
  struct Recursion {
    const ast::CommonTable* table = nullptr;
    SharedTable shared;
    std::size_t depth = 0;  // Of expressions, outside it.
    // Once the present part has mentioned the table: the round and the number of a row from there.
    plan::ExpressionPtr round;
    plan::ExpressionPtr row;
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
      : statement_(&statement), context_(&context), max_recursion_(statement.max_recursion) {}

  // In binder.cc.
  Result<Bound> BindQuery(const ast::Query& query, Scope* outer);
  Result<Bound> BindOrderedTerms(const ast::Query& query, Scope* outer);
  Result<Bound> BindSelect(const ast::Select& select, const ast::Query* whole, Scope* outer);
  Result<plan::RelationPtr> BindRowsOf(const ast::Select& select, bool is_grouped, Scope& scope);
  Result<std::vector<NamedColumn>> BindItems(const ast::Select& select, Scope& scope);
  // With no scope, as after a UNION, items can only name or number a column.
  Result<std::vector<Ordering>> BindOrder(std::span<const ast::OrderItem> items,
                                          std::span<const NamedColumn> columns, Scope* scope,
                                          const ast::Select* select);
  Result<Bound> BindForJson(const ast::ForJson& format, const Bound& bound);
  void Materialize(Bound& bound, const Scope& scope);
  void RemoveDuplicates(Bound& bound);
  static void Sort(Bound& bound, std::span<const Ordering> order);

  // In set_binder.cc.
  Result<Bound> BindTerms(std::span<const ast::Term> terms, Scope* outer);
  Result<Bound> BindIntersection(std::span<const ast::Term> terms, Scope* outer);
  Result<Bound> BindTerm(const ast::Term& term, Scope* outer);
  Result<Bound> Combine(std::vector<Bound> branches);
  Result<Bound> Sift(Bound left, Bound right, const ast::Term& term);  // EXCEPT or INTERSECT.
  Result<plan::ExpressionPtr> BindSubquery(const ast::Expression& node, Scope& scope);

  // In common_table_binder.cc.
  Result<Bound> BindCommonTable(const ast::CommonTable& table, syntax::Position position);
  Bound ReadShared(const SharedTable& table);
  Result<Bound> BindRecursion(const ast::CommonTable& table, syntax::Position position);
  Result<Bound> BindStep(const ast::Term& term);
  Result<Bound> ReadLastRound(syntax::Position position);
  bool is_in_step() const { return recursion_ != nullptr && recursion_->round; }
  // Refuses `what` if it is applied to the rows of the last round: if is_in_step() has come true.
  Status CheckNotInStep(bool was_in_step, int number, std::string_view what,
                        syntax::Position position) const;

  // In limit_binder.cc.
  Status BindTop(const ast::Top& top, Scope* outer, Bound& bound);
  Status BindOffset(const ast::Query& query, Scope* outer, Bound& bound);
  Result<plan::ExpressionPtr> BindRowCount(const ast::Expression& node, Scope* outer,
                                           bool is_offset);
  static void KeepPlaces(Bound& bound, const plan::ExpressionPtr& place,
                         const plan::ExpressionPtr& is_kept, Windowing& windowing);

  // In aggregate_binder.cc.
  static bool IsGrouped(const ast::Select& select, std::span<const ast::OrderItem> order_by);
  Status BindGroupBy(const ast::Select& select, Scope& scope, Grouping& grouping);
  Result<plan::ExpressionPtr> BindAggregate(const ast::Expression& call, Scope& scope);
  Result<plan::ExpressionPtr> BindWindowCall(const KnownAggregate& known,
                                             const ast::Expression& call, Scope& scope);
  Status BindArguments(const ast::Expression& call, Scope& scope, AggregateCall& bound);
  Result<plan::ExpressionPtr> BindArgument(const ast::Expression& node, Scope& scope);
  Result<std::vector<plan::SortKey>> BindInnerOrder(std::span<const ast::OrderItem> items,
                                                    Scope& scope);

  // In from_binder.cc. A source is added to `scope`, and sees `outer`: the queries around its
  // SELECT or, after APPLY, `scope` itself.
  Result<plan::RelationPtr> BindFrom(std::span<const ast::TableSource> from, Scope& scope);
  Result<plan::RelationPtr> BindSource(const ast::TableSource& source, Scope& scope, Scope* outer);
  Result<plan::RelationPtr> BindJoin(const ast::TableSource& join, Scope& scope, Scope* outer);
  Result<Bound> BindDerivedTable(const ast::TableSource& source, Scope* outer);
  Result<Bound> BindValues(const ast::TableSource& source, Scope* outer);
  Result<Bound> BindTableFunction(const ast::TableSource& call, Scope& scope,
                                  plan::RelationPtr input, bool keeps_empty);
  Result<plan::RelationPtr> AddToScope(const ast::TableSource& source, Bound bound, Scope& scope);
  // Gives columns `names`, if there are any, and a bare NULL its type.
  static Status NameColumns(std::vector<NamedColumn>& columns, std::span<const std::string> names);

  // In pivot_binder.cc.
  Result<Bound> BindRotation(const ast::TableSource& source, Scope* outer);
  Result<Bound> BindPivot(const ast::Rotation& pivot, Scope& input, plan::RelationPtr relation);
  Result<Bound> BindUnpivot(const ast::Rotation& unpivot, Scope& input, plan::RelationPtr relation);

  // In expression_binder.cc.
  Result<plan::ExpressionPtr> BindValue(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindCondition(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindWithinLimits(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindNode(const ast::Expression& node, Scope& scope);
  Result<plan::Expressions> BindOperands(const ast::Expression& node, Scope& scope);
  Result<plan::ExpressionPtr> BindCall(const ast::Expression& call, Scope& scope);

  // What the environment supplies, in environment_binder.cc.
  Result<plan::RelationPtr> BindNamedTable(const ast::TableSource& source, Scope& scope);
  Result<plan::RelationPtr> BindRowset(const ast::TableSource& source, const ast::Name& name,
                                       Scope& scope);
  Result<Bound> BindView(const ResolvedTable& resolved);
  Bound BindRows(const Rows& rows);
  void SuggestTypes(const ast::Expression& node, const plan::Expressions& operands) const;
  Result<plan::ExpressionPtr> BindSessionFunction(const ast::Expression& call, Scope& scope);

  // Most common table expressions are bound at each mention, so a short query can ask for a huge
  // plan. These count what the plan has, whatever the text had.
  Status CountTable(syntax::Position position);
  Status CountJoin(syntax::Position position);
  Status CountTerms(std::size_t terms, syntax::Position position);  // Takes the new total.
  Status CheckDepth(syntax::Position position) const;
  static std::unexpected<Error> TooDeep(syntax::Position position);
  static std::unexpected<Error> TooManyColumns(syntax::Position position);

  // Inside a view, these are the view's.
  const ast::Statement* statement_;
  const BindContext* context_;
  std::int64_t max_recursion_;
  ColumnRegistry registry_;
  std::vector<plan::Shared> shared_;
  std::map<const ast::CommonTable*, SharedTable> shared_tables_;
  Recursion* recursion_ = nullptr;
  std::size_t summaries_ = 0;  // Groupings and windows so far.
  std::size_t tables_ = 0;
  std::size_t joins_ = 0;
  std::size_t terms_ = 0;
  std::size_t depth_ = 0;  // Of expressions.
  std::size_t subquery_depth_ = 0;
  const ast::Expression* operand_of_any_type_ = nullptr;  // Of the CAST or IS NULL being bound.
};

}  // namespace parallax::lang::tsql
