#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lake/schema.h"
#include "lang/kql/functions/values.h"
#include "plan/plan.h"

namespace parallax::lang::kql {

// A property of a container's documents. While a value has one, a path through it reads only the
// nested column.
struct Origin {
  std::size_t table = 0;                    // In plan::Query::tables.
  std::vector<const lake::Field*> parents;  // From a child of the root, down to the object.
  std::vector<std::string> keys;            // More than one only in the residual.
  // The values of its first type, if that is a scalar. They are null where absent, even strings.
  plan::ExpressionPtr plain;
  bool has_conflict = false;  // Whether it has had values of several types.
};

// A bound expression, or a column.
struct Value {
  plan::ExpressionPtr value;
  std::string name;  // Empty if it has none yet.
  std::shared_ptr<const Origin> origin;

  Type type() const { return TypeOf(value); }
};
using Values = std::vector<Value>;

// A relation and the size of its tree, with all sharing written out.
struct Subplan {
  plan::RelationPtr relation;
  std::size_t terms = 0;
  std::size_t height = 0;
};

// Inside mv-apply and partition, all the subtables are one relation, and each operator keeps to the
// rows that have the same key.
struct Subtables {
  plan::ExpressionPtr key;
  Subplan all;  // Has a row for each subtable, whose key is `each`.
  plan::ExpressionPtr each;
  bool may_be_empty = false;  // Whether some subtable may have lost all its rows.
};

// A bound tabular expression.
struct Table {
  Subplan plan;
  Values columns;

  // The plan's operators keep no order, so it is carried here until a limit, a row function, a list
  // or the result needs it. Unless the table is serialized, only lists do.
  std::vector<plan::SortKey> order;
  bool is_serialized = false;
  bool is_numbered = false;  // Whether the order is that of one rising number with no ties.

  Subtables subtables;  // Has no key outside mv-apply and partition.
  std::string name;     // For `withsource`, `search` and results.

  const Value* Find(std::string_view column) const;
  // Replaces the column of the same name where it stands, or else adds one.
  void Put(Value column);
  plan::Expressions SubtableKeys() const;
};

// Hands out names that differ from all before them.
class Names {
 public:
  Names() = default;
  explicit Names(const Values& taken);

  // `name` if it is free, and otherwise name1, name2... For no name, Column1, Column2...
  std::string Take(std::string_view name);
  bool Has(std::string_view name) const { return taken_.contains(name); }

 private:
  std::set<std::string, std::less<>> taken_;
  std::map<std::string, int> last_numbers_;
};

// In `pattern`, '*' stands for any text.
bool MatchesPattern(std::string_view name, std::string_view pattern);

}  // namespace parallax::lang::kql
