#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "plan/expression.h"
#include "plan/table.h"

// The relational plan to which every analytical language is lowered.
//
// An operator passes on all the columns of its input, unless it says which it gives. Columns that
// nothing refers to cost nothing and are not read.
namespace parallax::plan {

struct Definition {
  ColumnId column = 0;
  ExpressionPtr value;
};

struct Scan {
  std::size_t table = 0;  // In Query::tables.
};

// With no columns and one empty row, this is what a SELECT with no FROM reads.
struct Values {
  std::vector<ColumnId> columns;
  std::vector<Expressions> rows;
};

struct Filter {
  RelationPtr input;
  ExpressionPtr condition;
};

// Adds columns, which cannot refer to each other.
struct Project {
  RelationPtr input;
  std::vector<Definition> columns;
};

struct Measure {
  ColumnId column = 0;
  Type type;
  AggregateFunction function = AggregateFunction::kCountRows;
  Expressions arguments;
  bool is_distinct = false;
};

// Gives only its keys and measures, which may take over the ids of input columns. With no keys it
// gives one row; with no measures it is DISTINCT.
struct Aggregate {
  RelationPtr input;
  std::vector<Definition> keys;
  std::vector<Measure> measures;
};

enum class JoinKind : std::uint8_t { kCross, kInner, kLeft, kRight, kFull };

struct Join {
  JoinKind kind = JoinKind::kCross;
  RelationPtr left;
  RelationPtr right;
  ExpressionPtr condition;  // Null for kCross.
};

struct SortKey {
  ExpressionPtr value;
  bool is_descending = false;
  bool nulls_first = false;
};

// The order holds for a Limit directly above, and at the root.
struct Sort {
  RelationPtr input;
  std::vector<SortKey> keys;
};

struct Limit {
  RelationPtr input;
  std::int64_t offset = 0;
  std::optional<std::int64_t> count;
};

// Gives only `columns`, and keeps duplicates.
struct Union {
  struct Branch {
    RelationPtr input;
    Expressions values;  // One per column.
  };
  std::vector<ColumnId> columns;
  std::vector<Branch> branches;
};

struct Relation {
  std::variant<Scan, Values, Filter, Project, Aggregate, Join, Sort, Limit, Union> node;
};

template <typename Node>
RelationPtr MakeRelation(Node node) {
  return std::make_shared<const Relation>(std::move(node));
}

struct Output {
  std::string name;  // May be empty or repeated.
  ExpressionPtr value;
};

struct Query {
  std::vector<Table> tables;
  RelationPtr root;
  std::vector<Output> outputs;  // Never empty.
  bool is_explained = false;    // What is wanted is not its rows, but engine::Explain.
};

}  // namespace parallax::plan
