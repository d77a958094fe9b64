#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/function.h"
#include "plan/type.h"
#include "plan/value.h"

namespace parallax::plan {

// Names a column throughout one query, so an expression means the same wherever it stands, and a
// subquery refers to its outer query as to anything else.
using ColumnId = std::uint32_t;

struct Expression;
struct Relation;
using ExpressionPtr = std::shared_ptr<const Expression>;
using RelationPtr = std::shared_ptr<const Relation>;
using Expressions = std::vector<ExpressionPtr>;

// Immutable, so subtrees may be shared. Made by the functions below.
struct Expression {
  enum class Kind : std::uint8_t {
    kLiteral,
    kColumn,
    kCall,
    kScalarSubquery,  // arguments[0] for the one row of `relation`, or null. More rows is an error.
    kExists,
    kAnySubquery,  // Whether `function` holds of its two arguments for some row of `relation`.
  };

  Kind kind = Kind::kLiteral;
  Type type;
  OwnedValue literal;
  ColumnId column = 0;
  Function function = Function::kAnd;
  bool null_on_error = false;  // For conversions. Errors in the arguments are still errors.
  Expressions arguments;
  RelationPtr relation;

  // Of the tree with all sharing written out. Front ends must bound both.
  std::size_t terms = 1;
  std::size_t height = 1;

  bool is_null() const { return kind == Kind::kLiteral && literal.index() == 0; }
};

ExpressionPtr Literal(const Type& type, OwnedValue value);
ExpressionPtr Null(const Type& type);
ExpressionPtr Boolean(bool value);
ExpressionPtr Integer(std::int64_t value);
ExpressionPtr Text(std::string_view value);
template <typename Enum>
ExpressionPtr Option(Enum value) {
  return Integer(std::to_underlying(value));
}

ExpressionPtr Reference(const Type& type, ColumnId column);
ExpressionPtr Call(const Type& type, Function function, Expressions arguments,
                   bool null_on_error = false);
ExpressionPtr Subquery(const Type& type, Expression::Kind kind, RelationPtr relation,
                       std::size_t relation_terms, Expressions arguments,
                       Function comparison = Function::kEqual);

// A call that gives a boolean.
ExpressionPtr Test(Function function, Expressions arguments);
ExpressionPtr IsNotNull(ExpressionPtr value);
// `value` where `condition` is true, and otherwise null.
ExpressionPtr When(ExpressionPtr condition, ExpressionPtr value);

// Both give `value`, or fail the query with that error number and message: one unless `condition`
// is true, and the other if `value` is null or past a limit that is not null.
ExpressionPtr Checked(ExpressionPtr value, ExpressionPtr condition, int number,
                      std::string_view message);
ExpressionPtr InRange(const ExpressionPtr& value, const OwnedValue& least,
                      const OwnedValue& greatest, int number, std::string_view message);

// True if it has neither columns nor subqueries.
bool IsConstant(const Expression& expression);

// The same value, read as another type of the same representation.
ExpressionPtr Retype(const Type& type, const ExpressionPtr& expression);

// True if both are the same computation. Their types may differ as Retype allows.
bool AreEquivalent(const Expression& a, const Expression& b);

}  // namespace parallax::plan
