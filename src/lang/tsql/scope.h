#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "base/text.h"
#include "lang/tsql/ast.h"
#include "lang/tsql/columns.h"
#include "lang/tsql/grouping.h"

namespace parallax::lang::tsql {

// The names that one SELECT can see: its FROM clause, then those of the queries around it.
// Errors come with their position.
class Scope {
 public:
  // What the window functions of a SELECT need.
  struct Windows {
    const ast::Select& select;
    Windowing& windowing;
    plan::Expressions partition;  // Comes before that of each window.
  };

  Scope(ColumnRegistry& registry, Scope* outer) : registry_(registry), outer_(outer) {}

  // Any tail of `name`, such as {"dbo", "orders"}, qualifies the table's columns.
  [[nodiscard]] Status AddStoredTable(const ast::Name& name, std::size_t table);
  // A star leaves out the last `hidden` of its columns.
  [[nodiscard]] Status AddDerivedTable(const ast::Name& name, std::vector<NamedColumn> columns,
                                       std::size_t hidden = 0);

  // An ON clause sees only the tables of its own join. 0 shows them all again.
  std::size_t table_count() const { return sources_.size(); }
  void ShowTablesFrom(std::size_t first) { first_visible_ = first; }

  // In a.b, `a` is a table if it has such a column, and otherwise a column with the field `b`.
  [[nodiscard]] Result<NamedColumn> Resolve(const ast::Name& name);
  // Whether Resolve would look no further out than here.
  bool Has(const ast::Name& name);
  [[nodiscard]] Result<std::vector<NamedColumn>> ExpandStar(const ast::Expression& star);

  // Counts the columns in `value`, which stands in for a resolved `name`, as resolved here too.
  void Mention(const plan::Expression& value, const ast::Name& name);

  // The name of the table that a resolved column is from, or "" if it is of none here.
  std::string TableOf(const NamedColumn& column) const;

  // Whether a column was resolved in this scope, and not in one further out.
  bool Owns(plan::ColumnId column) const { return mentions_.contains(column); }
  // How many names have been resolved from here or from a subquery, in this scope and beyond it.
  std::size_t own_mentions() const { return own_mentions_; }
  std::size_t outer_mentions() const { return outer_mentions_; }

  // Set while expressions are about groups, not rows. Only then may they have aggregates.
  Grouping* grouping() const { return grouping_; }
  void set_grouping(Grouping* grouping) { grouping_ = grouping; }

  // Set while expressions may have window functions.
  const Windows* windows() const { return windows_; }
  void set_windows(const Windows* windows) { windows_ = windows; }

  // Set inside an aggregate or a window function.
  bool is_in_call() const { return is_in_call_; }
  void set_in_call(bool is_in_call) { is_in_call_ = is_in_call; }

  // Restates `value` in terms of the group, if there is one.
  [[nodiscard]] Result<plan::ExpressionPtr> OverGroups(const plan::ExpressionPtr& value) const;

  Scope* outer() const { return outer_; }

 private:
  struct Source {
    std::vector<std::string> name;  // Folded.
    std::string label;              // Its last part, as it was written.
    std::optional<std::size_t> table;
    std::vector<NamedColumn> columns;  // Of a derived table.
    StringMap<std::size_t> by_name;    // Folded.
    std::size_t hidden = 0;

    bool IsCalled(std::span<const std::string> qualifier) const;
  };

  Status Add(const ast::Name& name, Source source);
  Result<std::optional<NamedColumn>> FindHere(const ast::Name& name, bool may_guess);
  Result<std::optional<NamedColumn>> FindIn(const Source& source, std::span<const std::string> path,
                                            bool may_guess);

  ColumnRegistry& registry_;
  Scope* outer_;
  std::vector<Source> sources_;
  std::size_t first_visible_ = 0;
  Grouping* grouping_ = nullptr;
  const Windows* windows_ = nullptr;
  bool is_in_call_ = false;
  std::unordered_map<plan::ColumnId, ast::Name> mentions_;  // The latest of each column.
  std::size_t own_mentions_ = 0;
  std::size_t outer_mentions_ = 0;
};

}  // namespace parallax::lang::tsql
