#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "plan/aggregate.h"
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

struct SortKey {
  ExpressionPtr value;
  bool is_descending = false;
  bool nulls_first = false;
};

struct Measure {
  ColumnId column = 0;
  Type type;
  AggregateFunction function = AggregateFunction::kCountRows;
  Expressions arguments;
  bool is_distinct = false;
  std::vector<SortKey> order;  // In which it takes its values.
};

// Gives only its keys and measures, which may take over the ids of input columns. With no keys it
// gives one row; with no measures it is DISTINCT.
struct Aggregate {
  RelationPtr input;
  std::vector<Definition> keys;
  std::vector<Measure> measures;
  // If there are any, it groups once by each set of positions in `keys`, with null for the rest.
  std::vector<std::vector<std::size_t>> sets;
};

// The rows of its partition that a row's measure is taken over.
struct Frame {
  // Both are counted from the row, and are negative before it. Nothing means no bound.
  std::optional<std::int64_t> first;
  std::optional<std::int64_t> last;
  bool has_peers = false;  // Whether 0, then the only bound, covers all rows that tie with the row.

  bool operator==(const Frame&) const = default;
};

// Adds columns that depend on other rows, and cannot refer to each other.
struct Window {
  struct Column {
    Measure measure;
    Expressions partition;
    std::vector<SortKey> order;
    Frame frame;               // Without an order, it is the whole partition.
    bool skips_nulls = false;  // For kLag, kLead, kFirstValue and kLastValue.
  };
  RelationPtr input;
  std::vector<Column> columns;
};

// How values become rows, and the columns that those have. A null argument gives no rows.
enum class Expansion : std::uint8_t {
  kSeries,  // (first, last, step), all integers: the number.
  kSplit,   // (text, separator): the piece, and its position from 1.
  // (JSON text), for each member of an object or element of an array: its value as text, with a
  // string unquoted and null as null; its JsonKind; and its key, or its index from 0 as text.
  kJsonMembers,
  kJsonRecords,   // The same for an array. An object is one row, as if it were in an array.
  kJsonElements,  // (JSON array): each element as JSON, with null as null, and its index from 0.
  // (JSON array of arrays), for each index that any of them has: an array of their elements there,
  // with null for those that are too short, and the index.
  kZippedElements,
};

// Repeats each row for every row that its arguments expand to, and adds that one's columns.
struct Expand {
  RelationPtr input;
  Expansion expansion = Expansion::kSeries;
  Expressions arguments;
  std::vector<ColumnId> columns;
  bool keeps_empty = false;  // Whether a row that expands to none is kept, with nulls.
};

enum class JoinKind : std::uint8_t { kCross, kInner, kLeft, kRight, kFull };

struct Join {
  JoinKind kind = JoinKind::kCross;
  RelationPtr left;
  RelationPtr right;
  ExpressionPtr condition;  // Null for kCross, and if it is lateral.
  bool is_lateral = false;  // `right` may refer to `left`. Only for kCross and kLeft.
};

// The order holds for a Limit directly above, and at the root.
struct Sort {
  RelationPtr input;
  std::vector<SortKey> keys;
};

// Both numbers are constant, and neither null nor negative. Either may be absent.
struct Limit {
  RelationPtr input;
  ExpressionPtr offset;
  ExpressionPtr count;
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

// Gives the rows of one of Query::shared, under new ids. In that one's own `step`, it gives only
// the rows of the round before.
struct SharedScan {
  ColumnId shared = 0;
  std::vector<ColumnId> columns;
};

struct Relation {
  std::variant<Scan, Values, Filter, Project, Aggregate, Window, Expand, Join, Sort, Limit, Union,
               SharedScan>
      node;
};

template <typename Node>
RelationPtr MakeRelation(Node node) {
  return std::make_shared<const Relation>(std::move(node));
}

// Rows that are computed once, however often they are read. They may read those before them in
// Query::shared, but no column from outside.
struct Shared {
  ColumnId id = 0;  // Of no column.
  Union::Branch start;
  std::optional<Union::Branch> step;  // Adds rows in rounds, until a round has none.
};

struct Output {
  std::string name;  // May be empty or repeated.
  ExpressionPtr value;
};

struct Query {
  std::vector<Table> tables;
  RelationPtr root;
  std::vector<Output> outputs;  // Never empty.
  std::vector<Shared> shared;
  bool is_explained = false;  // What is wanted is not its rows, but engine::Explain.
};

}  // namespace parallax::plan
