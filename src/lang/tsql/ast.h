#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lang/syntax/position.h"
#include "plan/plan.h"

// A T-SQL statement as it was written.
namespace parallax::lang::tsql {
struct Rowset;
}

namespace parallax::lang::tsql::ast {

using syntax::Position;

struct CallClauses;
struct Query;

struct Name {
  Position position;
  std::vector<std::string> parts;  // A part that was left out, as in db..t, is empty.

  std::string ToString() const;
};

// A container as OPENROWSET names it.
struct ContainerAddress {
  std::string database;
  std::string container;
  std::optional<std::string> key;
  std::optional<std::string> credential;
  bool is_server_credential = false;
};

struct Expression {
  enum class Kind : std::uint8_t {
    kNull,
    kNumber,  // In `text`.
    kString,  // In `text`, of `type`.
    kColumn,  // `name`, which may go on into nested fields.
    kStar,    // With any qualifier in `name`.
    kPlus,
    kMinus,
    kArithmetic,  // `function` says which.
    kCase,        // Condition, result, condition, result..., otherwise.
    kSimpleCase,  // The same with values for conditions, after the value to compare them with.
    kCast,        // The value and any style, to `type`.
    kCall,        // Of the function in `text`.
    kVariable,    // @name or @@name, in `text`.
    kSubquery,
    kAll,  // ALL or ANY before a subquery, on the right of a comparison.
    kAny,

    // Conditions, which in T-SQL are not values.
    kAnd,
    kOr,
    kNot,
    kComparison,  // `function` says which.
    kIsNull,
    kBetween,
    kLike,  // Text, pattern and any escape.
    kIn,
    kInSubquery,
    kExists,
  };

  Kind kind = Kind::kNull;
  Position position;
  std::vector<Expression> operands;
  std::string text;
  Name name;
  plan::Type type;
  plan::Function function = plan::Function::kAdd;
  bool is_distinct = false;  // For kCall.
  bool is_try = false;       // For kCast.
  std::unique_ptr<Query> query;
  std::unique_ptr<CallClauses> clauses;  // For a kCall that has any.

  bool is_condition() const { return kind >= Kind::kAnd; }
  bool IsQuantified() const;  // A comparison with ALL or ANY.
  bool IsLiteral() const;     // With any sign or CAST.
};

struct OrderItem {
  Expression value;
  bool is_descending = false;
};

struct Window {
  Position position;
  std::string base;  // The name of a window that this one adds to, if any.
  std::vector<Expression> partition;
  std::vector<OrderItem> order;
  std::optional<plan::Frame> frame;
};

// What may follow the arguments of an aggregate or a window function.
struct CallClauses {
  std::optional<bool> ignores_nulls;
  std::vector<OrderItem> within_group;
  std::optional<Window> over;
};

// Of OPENJSON's WITH clause.
struct JsonColumn {
  Position position;
  std::string name;
  plan::Type type;
  std::optional<std::string> path;
  bool is_json = false;
};

// PIVOT (aggregate FOR label IN (names)), or UNPIVOT (value FOR label IN (names)).
struct Rotation {
  Expression value;
  Name label;
  std::vector<Name> names;
};

struct TableSource {
  enum class Kind : std::uint8_t {
    kTable,
    kCommonTable,
    kDerived,
    kValues,
    kFunction,
    kPivot,
    kUnpivot,
    kJoin
  };

  Kind kind = Kind::kTable;
  Position position;
  std::size_t index = 0;  // In Statement::tables or Statement::common_tables.
  std::optional<std::string> alias;
  std::vector<std::string> column_names;
  std::unique_ptr<Query> query;
  std::vector<std::vector<Expression>> rows;

  std::string function;
  std::vector<Expression> arguments;
  std::vector<JsonColumn> json_columns;
  std::unique_ptr<Rotation> rotation;

  plan::JoinKind join = plan::JoinKind::kCross;
  bool is_applied = false;
  std::vector<TableSource> sides;  // Left and right, or the one that is rotated.
  std::optional<Expression> condition;
};

struct SelectItem {
  Expression value;
  std::optional<std::string> alias;
};

struct Top {
  Expression count;
  bool is_percent = false;
  bool has_ties = false;
};

// Of positions in Select::group_by.
using GroupingSets = std::vector<std::vector<std::size_t>>;

struct Select {
  bool is_distinct = false;
  std::optional<Top> top;
  std::vector<SelectItem> items;
  std::vector<TableSource> from;
  std::optional<Expression> where;
  std::vector<Expression> group_by;
  GroupingSets grouping_sets;  // With ROLLUP and CUBE written out. A plain GROUP BY has one.
  std::optional<Expression> having;
  std::map<std::string, Window> windows;  // By folded name.

  bool IsOneRow() const;  // It has a select list and nothing else.
};

// A SELECT or a query in brackets, and how it is joined to the terms before it.
struct Term {
  enum class Operator : std::uint8_t { kUnionAll, kUnion, kExcept, kIntersect };

  Position position;
  Operator joined_by = Operator::kUnionAll;
  bool is_recursive = false;  // It mentions the common table expression that it is part of.
  std::unique_ptr<Select> select;
  std::unique_ptr<Query> query;
};

struct ForJson {
  Position position;
  bool is_auto = false;
  std::optional<std::string> root;
  bool includes_nulls = false;
  bool is_array = true;
};

struct Query {
  std::vector<Term> terms;
  std::vector<OrderItem> order_by;
  std::optional<Expression> offset;
  std::optional<Expression> fetch;
  std::optional<ForJson> for_json;
};

struct CommonTable {
  std::string name;
  std::vector<std::string> column_names;
  std::unique_ptr<Query> query;
  std::size_t mentions = 0;  // From outside itself.
};

struct TableMention {
  Name name;
  std::optional<ContainerAddress> address;  // In place of the name, which gives only the position.
  std::shared_ptr<const Rowset> rowset;     // If it is an OPENROWSET.
};

// The @a of SELECT @a = 1, which is also the alias of that item.
struct Assignment {
  Name variable;
  std::vector<std::string> reads;  // The variables in its value.
};

struct Statement {
  std::vector<CommonTable> common_tables;
  std::unique_ptr<Query> query;
  std::vector<TableMention> tables;  // Every mention of a named table, wherever it is.
  std::vector<Assignment> assignments;
  std::vector<Name> variables;  // Each use of one, but as the target of an assignment.
  std::optional<lake::AsOf> as_of;
  std::int64_t max_recursion = 100;  // 0 means no limit.
  bool is_explained = false;
};

}  // namespace parallax::lang::tsql::ast
