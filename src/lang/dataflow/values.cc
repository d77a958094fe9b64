#include "lang/dataflow/values.h"

#include <algorithm>

#include "base/text.h"
#include "routines/routine.h"

namespace parallax::lang::dataflow {

bool Field::HasBeenIn(std::string_view stream) const {
  return std::ranges::any_of(streams, [&](std::string_view each) {
    return each == stream || each.substr(0, each.find('@')) == stream;
  });
}

Value Constant(const Type& type, plan::OwnedValue value) {
  return {plan::Literal(PlanType(type), std::move(value)), type};
}

Value StringConstant(std::string_view text) { return Constant({Kind::kString}, std::string(text)); }

Value Make(const Type& type, Function function, Expressions arguments, bool null_on_error) {
  return {plan::Call(PlanType(type), function, std::move(arguments), null_on_error), type};
}

Value CallRoutine(const Type& type, std::string_view name, Expressions arguments) {
  const routines::Entry& entry = *routines::FindRoutine(name);
  for (std::size_t i = arguments.size(); i < entry.parameters.size(); ++i) {
    const routines::Parameter& parameter = entry.parameters[i];
    if (!parameter.fallback) break;
    arguments.push_back(plan::Literal(routines::PlanType(parameter.type), *parameter.fallback));
  }
  arguments.insert(arguments.begin(), plan::Integer(entry.number));
  return Make(type, Function::kRoutine, std::move(arguments));
}

Value When(ExpressionPtr condition, const Value& value) {
  return {plan::When(std::move(condition), value.expression), value.type};
}

ExpressionPtr IsTrue(ExpressionPtr condition) {
  return plan::Test(Function::kCoalesce, {std::move(condition), plan::Boolean(false)});
}

// In halves, so that many texts make no tall tree.
ExpressionPtr Concatenate(std::span<const ExpressionPtr> texts) {
  if (texts.size() == 1) return texts[0];
  const std::size_t half = texts.size() / 2;
  return Make({Kind::kString}, Function::kConcat,
              {Concatenate(texts.first(half)), Concatenate(texts.subspan(half))})
      .expression;
}

// Nearly all names are told apart by a letter of ASCII, before any other comes.
bool IsSameName(std::string_view a, std::string_view b) {
  for (std::size_t i = 0; i < a.size() && i < b.size(); ++i) {
    if (((a[i] | b[i]) & 0x80) != 0) return FoldCase(a) == FoldCase(b);
    if (AsciiLower(a[i]) != AsciiLower(b[i])) return false;
  }
  return a.size() == b.size();
}

template <typename Named>
const Named* FindNamed(const std::vector<Named>& all, std::string_view name) {
  auto found = std::ranges::find(all, name, &Named::name);
  if (found != all.end()) return &*found;
  found = std::ranges::find_if(all, [&](const Named& each) { return IsSameName(each.name, name); });
  return found == all.end() ? nullptr : &*found;
}
template const Column* FindNamed(const std::vector<Column>&, std::string_view);
template const Field* FindNamed(const Fields&, std::string_view);

std::set<plan::ColumnId> FreeColumns(const plan::Expression& expression) {
  if (expression.kind == plan::Expression::Kind::kColumn) return {expression.column};
  if (expression.relation != nullptr) return {};
  const bool is_loop = expression.function == Function::kMapElements ||
                       expression.function == Function::kReduceElements;
  std::set<plan::ColumnId> columns;
  for (std::size_t i = 0; i < expression.arguments.size(); ++i) {
    std::set<plan::ColumnId> inner = FreeColumns(*expression.arguments[i]);
    if (is_loop && i >= 1 && i <= 3) {
      inner.erase(expression.arguments[1]->column);
      inner.erase(expression.arguments[2]->column);
    }
    columns.merge(inner);
  }
  return columns;
}

}  // namespace parallax::lang::dataflow
