#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lang/kql/environment.h"
#include "lang/kql/functions/values.h"
#include "lang/syntax/position.h"

// A query as it was written. Only the binder can tell whether a name or a call stands for a value
// or for a table, so both are Nodes.
namespace parallax::lang::kql::ast {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

// One of a list, such as `(a, b) = f(x)` or `x desc nulls first`.
struct Item {
  std::vector<std::string> names;
  NodePtr value;
  std::optional<Type> type;
  std::optional<bool> is_descending;
  std::optional<bool> nulls_first;
  bool orders_digits = false;  // granny-asc or granny-desc.
  NodePtr fallback;            // make-series's `default`, or top-nested's `with others`.
  NodePtr count;               // Of a level of top-nested.
};

// A tabular operator. Its parser says which of the members it fills.
struct Operation {
  std::string name;  // Of synonyms, always the same one.
  syntax::Position position;
  std::map<std::string, std::string, std::less<>> options;  // Such as kind=inner. Hints are gone.
  NodePtr subject;
  NodePtr count;
  std::vector<Item> items;
  std::vector<Item> keys;
  std::vector<NodePtr> operands;
  std::vector<Column> schema;
  std::vector<Operation> subquery;
};

struct Parameter {
  std::string name;
  std::optional<Type> type;     // A table has none.
  std::vector<Column> columns;  // That a table must have.
  NodePtr fallback;
};

struct Statement {
  enum class Kind : std::uint8_t { kLet, kSet, kDeclare, kExpression };

  Kind kind = Kind::kExpression;
  syntax::Position position;
  std::string name;
  std::string setting;
  NodePtr value;
  std::vector<Parameter> parameters;
};

struct Function {
  bool is_view = false;
  std::vector<Parameter> parameters;
  std::vector<Statement> lets;
  NodePtr result;
};

struct Node {
  enum class Kind : std::uint8_t {
    kLiteral,
    kName,
    kPattern,   // A name with wildcards, or `*` alone.
    kCall,      // Of the function that `text` names.
    kNamed,     // An argument written as `text = operand`.
    kOperator,  // Spelled as `text`.
    kAccess,    // To operands[1] of operands[0].
    kPipeline,  // From operands[0] or, with no operands, from the first of `operations`.
    kFunction,
  };

  Kind kind = Kind::kLiteral;
  syntax::Position position;
  std::string text;
  std::vector<NodePtr> operands;
  plan::ExpressionPtr literal;
  NodePtr database;  // Of a name, a pattern or a call that follows database(...).
  std::vector<Operation> operations;
  std::shared_ptr<const Function> function;

  bool is(Kind other) const { return kind == other; }
  bool is_star() const { return kind == Kind::kPattern && text == "*"; }
};

inline NodePtr Make(Node node) { return std::make_shared<const Node>(std::move(node)); }

}  // namespace parallax::lang::kql::ast
