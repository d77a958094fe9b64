#include "sql/evaluator.h"

#include <algorithm>
#include <span>
#include <utility>

#include "engine/folding.h"
#include "lang/tsql/conversion.h"

namespace parallax::sql {

Status Evaluator::Run(const plan::Query& query, const engine::RowSink& sink) const {
  const auto folded = stop.stop_requested() ? std::nullopt : engine::FoldRow(query);
  if (!folded) return engine.Run(query, sink, stop);
  std::vector<plan::Value> row(folded->size());
  std::ranges::transform(*folded, row.begin(), plan::View);
  return sink(row);
}

Result<plan::OwnedValue> Evaluator::Evaluate(const plan::ExpressionPtr& expression) const {
  if (expression->kind == plan::Expression::Kind::kLiteral) return expression->literal;
  plan::OwnedValue value;
  const auto keep = [&](std::span<const plan::Value> row) {
    value = plan::Own(row[0]);
    return Status();
  };
  RETURN_IF_ERROR(
      Run({.root = plan::MakeRelation(plan::Values{.rows = {{}}}), .outputs = {{"", expression}}},
          keep));
  return value;
}

Result<plan::OwnedValue> Evaluator::Coerce(const Constant& constant, const plan::Type& to) const {
  if (constant.is_null() || constant.type == to) return constant.value;
  return lang::tsql::ConvertImplicitly(plan::Literal(constant.type, constant.value), to)
      .and_then([&](const plan::ExpressionPtr& converted) { return Evaluate(converted); });
}

Result<std::string> Evaluator::AsText(const Constant& constant) const {
  ASSIGN_OR_RETURN(plan::OwnedValue text, Coerce(constant, plan::NationalText()));
  return text.index() == 0 ? "" : std::get<std::string>(std::move(text));
}

Result<std::int64_t> Evaluator::AsInteger(const Constant& constant) const {
  ASSIGN_OR_RETURN(const plan::OwnedValue integer, Coerce(constant, plan::kInt64));
  return integer.index() == 0 ? 0 : std::get<std::int64_t>(integer);
}

}  // namespace parallax::sql
