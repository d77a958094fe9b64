#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/dataflow/ast.h"
#include "lang/dataflow/planner.h"
#include "lang/dataflow/values.h"

namespace parallax::lang::dataflow {

// The measures of one aggregate, pivot or window step, as its expressions ask for them.
struct Aggregation {
  Fields keys;  // What names mean first, outside a measure.
  bool is_window = false;
  ExpressionPtr filter;        // If set, the rows that measures are now taken over.
  plan::Window::Column shape;  // Of a window: its partition, order and frame.
  std::vector<plan::Window::Column> measures;
};

// Turns expressions over one stream into values. It may add to the stream's relation.
class Binder {
 public:
  // How `name = value` and a bare column are taken.
  struct Mapping {
    bool skips_repeated_inputs = false;
    bool skips_repeated_outputs = false;
    bool keeps_repeats = false;  // Otherwise a name that is given twice is an error.
  };

  Binder(Planner& planner, Stream& stream) : planner_(planner), stream_(stream) {}

  Planner& planner() const { return planner_; }
  Stream& stream() const { return stream_; }

  [[nodiscard]] Bound Bind(const Node& node);
  [[nodiscard]] Bound BindAs(const Node& node, Kind kind);
  // For a node that uses no column. Gives a literal, of that kind unless it is kNull.
  [[nodiscard]] Bound BindConstant(const Node& node, Kind kind = Kind::kNull);
  // With more names in scope, such as #item.
  [[nodiscard]] Bound BindWith(const Node& node, const Fields& variables);
  // As BindWith, in the body of a loop. #item is then #item_1 too, or #item_2 in a loop within one.
  [[nodiscard]] Bound BindInLoop(const Node& node, const Fields& variables);

  // Takes `name = value`, a column or member as it is, and each(...) with its column pattern.
  [[nodiscard]] Result<Fields> BindFields(std::span<const Node* const> nodes, Mapping mapping);
  [[nodiscard]] Result<Fields> BindFieldsOf(const Node& clause, Mapping mapping);
  // The columns that a match(...) holds of.
  [[nodiscard]] Result<Fields> Match(const Node& condition, const Fields& candidates);

  // Null if there is none. Fails if there are several.
  [[nodiscard]] Result<const Field*> FindColumn(std::string_view name,
                                                std::string_view stream = {}) const;

  Aggregation* aggregation = nullptr;  // Null where there may be no aggregate.
  bool may_unfold = false;
  std::size_t loop_depth = 0;

 private:
  struct Mapped {
    Field field;
    std::string input;  // The column that it only renames, if any.
  };

  Bound BindNode(const Node& node);
  Bound BindName(const Node& node);
  Bound BindVariable(const Node& node);
  const Value* FindVariable(std::string_view name) const;

  Result<Mapped> BindField(const Node& node);
  Result<std::vector<Mapped>> BindPattern(const Node& each);
  Result<Fields> MembersOf(const Node& node);

  Planner& planner_;
  Stream& stream_;
  Fields variables_;  // The innermost is last.
};

// Gives a value of that kind, where one can stand for it with no conversion being asked for.
[[nodiscard]] Bound Coerce(const Value& value, Kind kind);

// An array is itself, and a drifted value is taken for one.
[[nodiscard]] Bound AsArray(const Value& value);

}  // namespace parallax::lang::dataflow
