#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lang/nosql/ast.h"
#include "lang/nosql/context.h"
#include "lang/nosql/summary_plan.h"
#include "lang/nosql/user_functions.h"

namespace parallax::lang::nosql {

// Which groups to work out, in the order of their keys, so that a page need not hold them all.
struct GroupWindow {
  std::string_view from_key;
  std::size_t count = std::numeric_limits<std::size_t>::max();
  std::optional<std::string> next_key;  // Set to that of the first group beyond, if there is one.
};

// Runs bound trees. Loops push their rows to a callback, which returns false to end them; they then
// give false too, as they do once the context has failed.
class Evaluator {
 public:
  using Next = std::function<bool()>;
  using RowSink = std::function<bool(const Value&)>;
  // Gives each document to the sink. What the sink gets is valid only during the call.
  using Documents = std::function<bool(const RowSink&)>;

  Evaluator(Context& context, std::size_t slots, Documents documents = {},
            UserFunctions* user_functions = nullptr)
      : context_(context),
        slots_(slots),
        documents_(std::move(documents)),
        user_functions_(user_functions) {}

  Value Evaluate(const Expression& expression);

  Value& slot(std::size_t index) { return slots_[index]; }

  // Gives a summary to the sink that `Documents` got, in place of the documents that it stands for.
  bool Offer(const SummaryPlan& plan, const Summary& summary, const RowSink& sink);

  // FROM, JOIN and WHERE: calls `next` with the aliases' slots set to each match.
  bool ForEachMatch(const Select& select, const Next& next);

  // With GROUP BY too: calls `visit` with the group's slots set. Requires select.is_grouped().
  bool ForEachGroup(const Select& select, GroupWindow& window,
                    const std::function<bool(const std::string& key)>& visit);

  // All but ORDER BY. Undefined rows are left out.
  bool ForEachRow(const Select& select, const RowSink& sink);

 private:
  bool Join(const Select& select, std::size_t source_index, const Next& next);
  bool Matches(const Select& select);
  void Accumulate(const Select& select, std::vector<Accumulator>& accumulators);
  Value Call(const Expression& call);
  Value CallUser(const Expression& call);
  Value Construct(const Expression& constructor);
  Value Subquery(const Expression& expression);
  Value Checked(Value value);

  Context& context_;
  std::vector<Value> slots_;
  std::vector<Value> arguments_;  // A stack, so that calls allocate nothing.
  Documents documents_;
  UserFunctions* user_functions_;
  const SummaryPlan* summary_plan_ = nullptr;  // These two are set during Offer.
  const Summary* summary_ = nullptr;
};

// Empty for undefined. Fails the context if JSON cannot spell the value.
std::string ToJson(const Value& value, Context& context);

}  // namespace parallax::lang::nosql
