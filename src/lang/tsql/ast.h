#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lang/syntax/position.h"
#include "plan/plan.h"

// A T-SQL statement as it was written.
namespace parallax::lang::tsql::ast {

using syntax::Position;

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

  bool is_condition() const { return kind >= Kind::kAnd; }
};

struct TableSource {
  enum class Kind : std::uint8_t { kTable, kCommonTable, kDerived, kValues, kJoin };

  Kind kind = Kind::kTable;
  Position position;
  std::size_t index = 0;  // In Statement::tables or Statement::common_tables.
  std::optional<std::string> alias;
  std::vector<std::string> column_names;
  std::unique_ptr<Query> query;
  std::vector<std::vector<Expression>> rows;

  plan::JoinKind join = plan::JoinKind::kCross;
  std::vector<TableSource> sides;  // Left and right.
  std::optional<Expression> condition;
};

struct SelectItem {
  Expression value;
  std::optional<std::string> alias;
};

struct Select {
  bool is_distinct = false;
  std::optional<std::int64_t> top;
  std::vector<SelectItem> items;
  std::vector<TableSource> from;
  std::optional<Expression> where;
  std::vector<Expression> group_by;
  std::optional<Expression> having;
};

// A SELECT or a query in brackets, and how it is joined to the terms before it.
struct Term {
  Position position;
  bool keeps_duplicates = true;
  std::unique_ptr<Select> select;
  std::unique_ptr<Query> query;
};

struct OrderItem {
  Expression value;
  bool is_descending = false;
};

struct Query {
  std::vector<Term> terms;  // More than one make a UNION.
  std::vector<OrderItem> order_by;
  std::optional<std::int64_t> offset;
  std::optional<std::int64_t> fetch;
};

struct CommonTable {
  std::string name;
  std::vector<std::string> column_names;
  std::unique_ptr<Query> query;
};

struct TableMention {
  Name name;
  std::optional<ContainerAddress> address;  // In place of the name, which gives only the position.
};

struct Statement {
  std::vector<CommonTable> common_tables;
  std::unique_ptr<Query> query;
  std::vector<TableMention> tables;    // Every mention of a named table, wherever it is.
  std::vector<std::string> assigned;   // The variables of SELECT @a = 1. Each is its item's alias.
  std::vector<std::string> variables;  // Those that it reads.
  std::optional<lake::AsOf> as_of;
  bool is_explained = false;
};

}  // namespace parallax::lang::tsql::ast
