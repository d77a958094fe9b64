#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/filter.h"
#include "lang/mongo/path.h"
#include "lang/mongo/values.h"

// The inside of a filter.
namespace parallax::lang::mongo {

using ValueTest = std::function<Result<bool>(Value value)>;

// It points into the query that it was parsed from.
struct Predicate {
  enum class Kind : std::uint8_t {
    kAnd,
    kOr,
    kNor,
    kExpression,
    kTest,
    // The rest compare a value with the operand.
    kEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kIn,
    // Some element passes the children: as a document with fields, or as a value.
    kElementObject,
    kElementValue,
  };

  Kind kind = Kind::kAnd;
  // With no path, the predicate is about the very value that it is given.
  std::string_view dotted;
  Path path;
  bool opens_last_array = true;

  Value operand;
  std::vector<Value> set;  // Of kIn, sorted. Its children are its patterns.
  ValueTest test;
  std::vector<Predicate> children;
  std::optional<Expression> expression;
};

struct Filter::Tree {
  std::string query;
  Predicate root;
};

// `allows_expression` is false within arrays, where $expr has no document to be about.
Result<Predicate> ParsePredicate(Value query, const Variables& variables, bool allows_expression);

// Operators, such as {$gt: 1}, about the very value that is given.
Result<Predicate> ParseValuePredicate(Value operators, const Variables& variables);

// What $pull asks of each element: operators, a pattern, a query of its fields, or to be a value.
Result<ValueTest> ParseElementTest(Value condition, const Variables& variables);

Result<ValueTest> ParseJsonSchema(Value schema);

// Accepts the names and numbers of types, "number", and arrays of those.
Result<ValueTest> ParseTypeTest(Value types);

// One run of a predicate, over a document or a value.
class Matcher {
 public:
  Result<bool> Run(const Predicate& predicate, Value value) {
    const bool passes = Passes(predicate, value);
    return error_ ? Result<bool>(std::unexpected(*std::move(error_))) : passes;
  }

  // The place in an array by which the document passed, if there is one.
  std::optional<std::size_t> position() const { return position_; }

 private:
  bool Passes(const Predicate& predicate, Value value);
  bool PassesHere(const Predicate& predicate, Value value);
  bool AnyChildPasses(const Predicate& predicate, Value value);
  bool AllChildrenPass(const Predicate& predicate, Value value);
  bool AnyElementPasses(const Predicate& predicate, Value array);
  bool Check(const Result<bool>& outcome);

  std::optional<std::size_t> position_;
  std::optional<Error> error_;
};

// Whether the document {name: value} passes.
Result<bool> PassesAs(const Predicate& predicate, std::string_view name, Value value);

// Appends each path that the filter requires to be equal to one value, with that value.
void CollectEqualities(const Predicate& predicate, std::vector<Field>& out);

}  // namespace parallax::lang::mongo
