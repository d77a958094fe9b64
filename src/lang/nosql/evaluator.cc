#include "lang/nosql/evaluator.h"

#include <algorithm>
#include <map>

#include "base/limits.h"

namespace parallax::lang::nosql {
namespace {

using Op = Expression::Op;

Value Index(const Value& parent, const Value& index) {
  if (index.is(Kind::kString)) return parent.Property(index.string());
  const std::int64_t element = index.integer().value_or(-1);
  return element < 0 ? Value() : parent.Element(element);
}

struct Group {
  std::vector<Value> keys;
  std::vector<Accumulator> accumulators;
};

}  // namespace

Value Evaluator::Evaluate(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.op) {
    case Op::kConstant: return expression.constant;
    case Op::kSlot: return slots_[expression.slot];
    case Op::kProperty:
    case Op::kIndex: {
      const Value parent = Evaluate(operands[0]);
      if (!context_.Spend(parent.bytes() / 8)) return {};
      return expression.op == Op::kProperty ? parent.Property(expression.name)
                                            : Index(parent, Evaluate(operands[1]));
    }
    case Op::kCall: return Call(expression);
    case Op::kUserCall: return CallUser(expression);
    case Op::kAmong: {
      const Value needle = Evaluate(operands[0]);
      if (!needle.is_defined() || !context_.Spend(needle.bytes())) return {};
      return Value::Boolean(std::ranges::binary_search(expression.identities, IdentityOf(needle)));
    }
    case Op::kAnd:
    case Op::kOr: {
      Verdict verdict(expression.op == Op::kOr);
      for (const Expression& operand : operands) {
        if (!verdict.Add(Evaluate(operand))) break;
      }
      return verdict.result();
    }
    case Op::kCoalesce:
      for (const Expression& operand : operands) {
        if (Value value = Evaluate(operand); value.is_defined()) return value;
      }
      return {};
    case Op::kConditional: return Evaluate(operands[Evaluate(operands[0]).is_true() ? 1 : 2]);
    case Op::kArray:
    case Op::kObject: return Construct(expression);
    case Op::kOnlyRow:
    case Op::kFirstRow:
    case Op::kLastRow:
    case Op::kAnyRow:
    case Op::kAllRows: return Subquery(expression);
    case Op::kName:
    case Op::kAggregate: break;
  }
  std::unreachable();
}

Value Evaluator::Call(const Expression& call) {
  const std::size_t base = arguments_.size();
  for (const Expression& operand : call.operands) {
    Value argument = Evaluate(operand);
    context_.Spend(argument.bytes());
    arguments_.push_back(std::move(argument));
  }
  Value result;
  if (context_.ok()) {
    result = Checked(call.function->Call({std::span(arguments_).subspan(base), context_}));
    if (!context_.ok())
      context_.error() = syntax::At(call.position, std::unexpected(context_.error())).error();
  }
  arguments_.resize(base);
  return result;
}

Value Evaluator::CallUser(const Expression& call) {
  std::vector<std::string> arguments;
  std::size_t bytes = 0;
  for (const Expression& operand : call.operands) {
    bytes += arguments.emplace_back(ToJson(Evaluate(operand), context_)).size();
    if (!context_.Allow(bytes)) return {};
  }
  const Result<std::string> result = user_functions_->Call(call.name, arguments);
  if (!result) return context_.Fail(syntax::At(call.position, std::unexpected(result.error())));
  context_.Spend(limits::kMebibyte);  // It may have been slow, so look at the clock.
  return context_.Allow(result->size()) ? ParseJson(*result) : Value();
}

Value Evaluator::Construct(const Expression& constructor) {
  const bool is_array = constructor.op == Op::kArray;
  Value::Builder builder(is_array ? Kind::kArray : Kind::kObject);
  for (std::size_t i = 0; i < constructor.operands.size() && context_.Spend(); ++i) {
    builder.Add(is_array ? std::string_view() : constructor.keys[i],
                Evaluate(constructor.operands[i]));
  }
  return Checked(builder.Finish());
}

Value Evaluator::Subquery(const Expression& expression) {
  if (expression.op == Op::kAllRows) {
    Value::Builder rows(Kind::kArray);
    ForEachRow(*expression.subquery, [&](const Value& row) {
      rows.Add(row);
      return true;
    });
    return Checked(rows.Finish());
  }
  Value kept;
  ForEachRow(*expression.subquery, [&](const Value& row) {
    if (expression.op == Op::kOnlyRow && kept.is_defined()) {
      context_.Fail(
          syntax::At(expression.position,
                     Fail(ErrorCode::kInvalidArgument,
                          "the subquery gives more than one row: use ARRAY, FIRST or LAST")));
    }
    kept = row;
    return expression.op == Op::kOnlyRow || expression.op == Op::kLastRow;
  });
  return expression.op == Op::kAnyRow ? Value::Boolean(kept.is_defined()) : kept;
}

// Values share their parts, so a few steps could otherwise make one too large or deep to write out.
Value Evaluator::Checked(Value value) {
  if (value.depth() > limits::kQueryDepth) {
    return context_.Fail(Fail(ErrorCode::kExhausted,
                              "the query makes a value more than {} levels deep",
                              limits::kQueryDepth));
  }
  return context_.Allow(value.bytes()) ? std::move(value) : Value();
}

bool Evaluator::Offer(const SummaryPlan& plan, const Summary& summary, const RowSink& sink) {
  summary_plan_ = &plan;
  summary_ = &summary;
  const bool goes_on = sink(plan.DocumentFor(summary));
  summary_ = nullptr;
  return goes_on;
}

bool Evaluator::Matches(const Select& select) {
  const auto holds = [&](const Expression* condition) { return Evaluate(*condition).is_true(); };
  if (select.scans && summary_ != nullptr)
    return std::ranges::all_of(summary_plan_->conditions, holds);
  return !select.where || holds(&*select.where);
}

void Evaluator::Accumulate(const Select& select, std::vector<Accumulator>& accumulators) {
  const bool is_summary = select.scans && summary_ != nullptr;
  for (std::size_t i = 0; i < select.aggregates.size(); ++i) {
    if (const auto measure = is_summary ? summary_plan_->measures[i] : std::nullopt) {
      accumulators[i].Add(summary_->tallies[*measure]);
      continue;
    }
    const Value value = Evaluate(select.aggregates[i].operands[0]);
    if (context_.Spend(value.bytes()))
      accumulators[i].Add(value, is_summary ? summary_->documents : 1);
  }
}

bool Evaluator::ForEachMatch(const Select& select, const Next& next) {
  if (!select.scans) return Join(select, 0, next);
  return documents_([&](const Value& document) {
    slots_[kDocumentSlot] = document;
    return Join(select, 0, next);
  });
}

bool Evaluator::Join(const Select& select, std::size_t source_index, const Next& next) {
  if (!context_.Spend()) return false;
  if (source_index == select.sources.size()) {
    const bool matches = Matches(select);
    return context_.ok() && (!matches || next());
  }
  const Source& source = select.sources[source_index];
  const auto bind = [&](std::string_view /*name*/, const Value& value) {
    slots_[source.slot] = value;
    return Join(select, source_index + 1, next);
  };
  const auto take = [&](const Value& value) {
    if (source.iterates) return !value.is(Kind::kArray) || value.ForEach(bind);
    return !value.is_defined() || bind({}, value);
  };
  if (source.collection.op == Op::kOnlyRow) return ForEachRow(*source.collection.subquery, take);
  return take(Evaluate(source.collection)) && context_.ok();
}

bool Evaluator::ForEachGroup(const Select& select, GroupWindow& window,
                             const std::function<bool(const std::string& key)>& visit) {
  std::map<std::string, Group> groups;
  const auto bytes_of = [&](const std::string& key) {
    return key.size() + 2 * sizeof(Group) + select.group_by.size() * sizeof(Value) +
           select.aggregates.size() * sizeof(Accumulator);
  };
  std::vector<Value> keys;
  std::string key;
  const auto find_group = [&]() -> Group& {
    const auto [found, is_new] = groups.try_emplace(key);
    if (!is_new) return found->second;
    context_.Hold(bytes_of(key));
    for (const Value& value : keys) found->second.keys.push_back(value.Owned());
    for (const Expression& call : select.aggregates)
      found->second.accumulators.emplace_back(call.aggregate, context_);
    return found->second;
  };
  if (select.group_by.empty() && window.from_key.empty()) find_group();  // Even with no rows.

  ForEachMatch(select, [&] {
    keys.clear();
    key.clear();
    for (const Expression& expression : select.group_by) {
      AppendIdentity(key, keys.emplace_back(Evaluate(expression)));
      if (!context_.Allow(key.size())) return false;
    }
    if (!context_.Spend(key.size()) || key < window.from_key ||
        (window.next_key && key >= *window.next_key))
      return true;
    Accumulate(select, find_group().accumulators);
    if (groups.size() > window.count) {
      window.next_key = std::move(groups.extract(std::prev(groups.end())).key());
      context_.Release(bytes_of(*window.next_key));
    }
    return true;
  });

  bool goes_on = true;
  for (auto& [group_key, group] : groups) {
    context_.Release(bytes_of(group_key));
    std::size_t slot = select.first_group_slot;
    for (Value& value : group.keys) slots_[slot++] = std::move(value);
    for (Accumulator& accumulator : group.accumulators)
      slots_[slot++] = Checked(accumulator.Finish());
    goes_on = goes_on && context_.Spend() && visit(group_key);
  }
  return goes_on && context_.ok();
}

bool Evaluator::ForEachRow(const Select& select, const RowSink& sink) {
  if (select.limit == 0) return true;
  ValueSet seen(context_);
  std::uint64_t count = 0;
  bool goes_on = true;  // Reaching the limit ends this loop, but not the caller's.
  const auto project = [&] {
    const Value row = Evaluate(select.projection);
    if (!row.is_defined() || (select.is_distinct && !seen.Insert(row)) || ++count <= select.offset)
      return true;
    goes_on = context_.ok() && sink(row);
    return goes_on && count - select.offset != select.limit;
  };
  if (select.is_grouped()) {
    GroupWindow all;
    ForEachGroup(select, all, [&](const std::string& /*key*/) { return project(); });
  } else {
    ForEachMatch(select, std::cref(project));
  }
  return goes_on && context_.ok();
}

std::string ToJson(const Value& value, Context& context) {
  std::string json;
  if (value.is_defined() && !value.AppendJson(json)) {
    context.Fail(Fail(ErrorCode::kInvalidArgument,
                      "the result {} holds NaN or an infinity, which JSON cannot",
                      Abbreviate(json)));
  }
  context.Spend(json.size());
  return json;
}

}  // namespace parallax::lang::nosql
