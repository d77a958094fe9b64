#include "engine/expression_writer.h"

#include <algorithm>

#include "base/format.h"
#include "engine/expansions.h"
#include "engine/functions.h"
#include "engine/relation_spelling.h"
#include "engine/sql_spelling.h"
#include "plan/shaping.h"

namespace parallax::engine {
namespace {

using plan::AggregateFunction;
using plan::Expression;
using plan::ExpressionPtr;
using plan::Function;
using Kind = Expression::Kind;

// True where DuckDB gives an infinity in place of an error.
bool MayBeInfinite(const Expression& call) {
  return call.kind == Kind::kCall && call.type.is(plan::TypeKind::kDouble) && !call.type.is_ieee &&
         (call.function == Function::kAdd || call.function == Function::kSubtract ||
          call.function == Function::kMultiply || call.function == Function::kDivide ||
          call.function == Function::kExp);
}

// DuckDB would pass over a null even where it is asked for the row itself.
bool SkipsNulls(const plan::Window::Column& window) {
  const plan::Expressions& arguments = window.measure.arguments;
  return window.skips_nulls &&
         (arguments.size() < 2 || arguments[1]->literal != plan::OwnedValue(std::int64_t{0}));
}

bool HasFrame(const plan::Window::Column& window) {
  const AggregateFunction function = window.measure.function;
  return !window.order.empty() &&
         (function < AggregateFunction::kRowNumber || function >= AggregateFunction::kFirstValue);
}

}  // namespace

bool IsRepeatable(const Expression& value) {
  return value.relation == nullptr && value.function != Function::kNewUuid &&
         value.function != Function::kRandom &&
         std::ranges::all_of(value.arguments,
                             [](const ExpressionPtr& argument) { return IsRepeatable(*argument); });
}

void ExpressionWriter::WriteList(std::span<const ExpressionPtr> values,
                                 std::string_view separator) {
  WriteEach(values, separator, [&](const ExpressionPtr& value) { WriteValue(*value); });
}

void ExpressionWriter::WriteName(plan::ColumnId column) { sql_ += Formatted("v{}", column); }

void ExpressionWriter::WriteNewName(plan::ColumnId column) {
  defined_.push_back(column);
  WriteName(column);
}

void ExpressionWriter::WriteAlias(plan::ColumnId column) {
  sql_ += " AS ";
  WriteNewName(column);
}

void ExpressionWriter::WriteValue(const Expression& value) {
  if (!MayBeInfinite(value)) return WriteUnchecked(value);
  sql_.append(kCheckFinite).append("(");
  WriteUnchecked(value);
  sql_ += ")";
}

void ExpressionWriter::WriteUnchecked(const Expression& value) {
  switch (value.kind) {
    case Kind::kLiteral: sql_ += SqlLiteral(value.literal, value.type); return;
    case Kind::kColumn:
      used_.insert(value.column);
      mentioned_.push_back(value.column);
      return WriteName(value.column);
    case Kind::kCall:
      return !guards_.empty() && plan::IsConstant(value) ? WriteWhenReached(value)
                                                         : WriteCall(value);
    case Kind::kScalarSubquery:
    case Kind::kExists:
    case Kind::kAnySubquery: return WriteSubquery(value);
  }
}

// The optimizer takes minutes over thousands of conjuncts, so it is shown only the first few,
// and nothing that it could rewrite into many.
void ExpressionWriter::WriteCondition(const ExpressionPtr& condition) {
  constexpr std::size_t kMostShown = 32;
  constexpr std::size_t kMostTerms = 512;
  const plan::Expressions conjuncts = plan::Conjuncts(condition);
  for (std::size_t i = 0; i < conjuncts.size(); ++i) {
    if (i > 0) sql_ += " AND ";
    if (i == kMostShown) sql_.append(kOpaque).append("(");
    const Expression& conjunct = *conjuncts[i];
    const bool is_hidden = conjunct.terms > kMostTerms && (conjunct.function == Function::kOr ||
                                                           conjunct.function == Function::kNot);
    sql_.append(is_hidden ? kOpaque : "").append("(");
    WriteValue(conjunct);
    sql_ += ")";
  }
  if (conjuncts.size() > kMostShown) sql_ += ")";
}

// The optimizer computes constants, and would fail on one in a branch that no row takes.
void ExpressionWriter::WriteWhenReached(const Expression& call) {
  sql_.append(kWhenReached).append("(");
  WriteCall(call);
  sql_ += ")";
}

void ExpressionWriter::WriteCall(const Expression& call) {
  const std::span arguments(call.arguments);
  if (const std::string_view kernel = KernelName(call); !kernel.empty()) {
    sql_.append(call.null_on_error ? kNullOnErrorPrefix : "").append(kernel).append("(");
    WriteList(arguments);
    sql_ += ")";
  } else if (call.function == Function::kCast || call.function == Function::kIntegerToText) {
    sql_ += call.null_on_error ? "TRY_CAST(" : "CAST(";
    WriteValue(*arguments[0]);
    sql_.append(" AS ").append(SqlType(call.type)).append(")");
  } else if (call.function == Function::kIn) {
    sql_ += "(";
    WriteValue(*arguments[0]);
    sql_ += " IN (";
    WriteList(arguments.subspan(1));
    sql_ += "))";
  } else if (call.function == Function::kNot && arguments[0]->kind == Expression::Kind::kCall &&
             arguments[0]->function == Function::kIsDistinct) {
    sql_ += "(";  // Only when it is spelled so can a join hash it.
    WriteList(arguments[0]->arguments, " IS NOT DISTINCT FROM ");
    sql_ += ")";
  } else if (plan::IsOrEmpty(call)) {
    sql_.append(kOrEmpty).append("(");
    WriteValue(*arguments[0]);
    sql_ += ")";
  } else if (call.function == Function::kMapElements ||
             call.function == Function::kReduceElements) {
    WriteOverElements(call);
  } else if (call.function == Function::kCase) {
    WriteCase(call);
  } else if (call.function == Function::kCoalesce && !plan::IsConstant(call)) {
    WriteCoalesce(call);
  } else {
    WriteNative(call);
  }
}

void ExpressionWriter::WriteOverElements(const Expression& call) {
  const bool reduces = call.function == Function::kReduceElements;
  const plan::Expressions& arguments = call.arguments;
  sql_ += Formatted("{}(list_transform({}({}, false, ",
                    reduces ? "list_reduce" : "list_aggregate(list_transform", kExpandFunction,
                    std::to_underlying(plan::Expansion::kJsonElements));
  WriteValue(*arguments[0]);
  sql_ += ", ''), lambda e: e.c0), lambda ";
  WriteNewName(arguments[reduces ? 2 : 1]->column);
  sql_ += ", ";
  WriteNewName(arguments[reduces ? 1 : 2]->column);
  sql_ += ": ";
  WriteValue(*arguments[3]);
  if (reduces) {
    sql_ += ", ";
    WriteValue(*arguments[4]);
  }
  sql_ += reduces ? ")" : "), 'string_agg', ',')";
}

void ExpressionWriter::WriteCase(const Expression& call) {
  const bool has_guards = !plan::IsConstant(call);
  const std::size_t outer_guards = guards_.size();
  std::span arguments(call.arguments);
  sql_ += "(CASE";
  for (; arguments.size() > 1; arguments = arguments.subspan(2)) {
    sql_ += " WHEN ";
    WriteValue(*arguments[0]);
    sql_ += " THEN ";
    if (has_guards) guards_.push_back({arguments[0], true});
    WriteValue(*arguments[1]);
    if (has_guards) guards_.back().is_true = false;
  }
  sql_ += " ELSE ";
  WriteValue(*arguments[0]);
  sql_ += " END)";
  guards_.resize(outer_guards);
}

// DuckDB computes a term that occurs twice for every row, even in a later argument of coalesce,
// but not in a branch of CASE. So such an argument goes in a branch that is always taken.
void ExpressionWriter::WriteCoalesce(const Expression& call) {
  constexpr std::size_t kMostRepeatedTerms = 32;
  const ExpressionPtr& first = call.arguments[0];
  const bool may_repeat = first->terms <= kMostRepeatedTerms && IsRepeatable(*first);
  const std::size_t outer_guards = guards_.size();
  sql_ += "coalesce(";
  WriteEach(call.arguments, ", ", [&](const ExpressionPtr& argument) {
    const bool is_plain = argument->height <= (plan::IsConstant(*argument) ? 2 : 1);
    WriteValue(&argument == &first || is_plain || !may_repeat
                   ? *argument
                   : *plan::When(plan::Test(Function::kIsNull, {first}), argument));
    guards_.push_back({plan::IsNotNull(argument), false});
  });
  sql_ += ")";
  guards_.resize(outer_guards);
}

void ExpressionWriter::WriteNative(const Expression& call) {
  const Spelling spelling = NativeSpelling(call);
  const bool spreads_infinity =
      MayBeInfinite(call) && call.function != Function::kDivide && call.function != Function::kExp;
  sql_ += spelling.open;
  WriteEach(call.arguments, spelling.separator, [&](const ExpressionPtr& argument) {
    spreads_infinity ? WriteUnchecked(*argument) : WriteValue(*argument);
  });
  sql_ += spelling.close;
}

void ExpressionWriter::WriteOrder(std::span<const plan::SortKey> keys) {
  if (!keys.empty()) sql_ += " ORDER BY ";
  WriteEach(keys, ", ", [&](const plan::SortKey& key) {
    WriteValue(*key.value);
    sql_.append(key.is_descending ? " DESC" : " ASC");
    sql_.append(key.nulls_first ? " NULLS FIRST" : " NULLS LAST");
  });
}

void ExpressionWriter::WriteMeasure(const plan::Measure& measure,
                                    const plan::Window::Column* window) {
  const bool is_finite = measure.type.is_floating() && !measure.type.is_ieee;
  // The cast narrows a sum of integers, which DuckDB gives in 128 bits.
  sql_.append(is_finite ? kCheckFinite : "CAST").append("(");
  sql_.append(AggregateName(measure.function)).append(measure.is_distinct ? "(DISTINCT " : "(");
  if (measure.function == AggregateFunction::kIsLeftOut) {
    sql_ += Formatted("k{}", measure.arguments[0]->column);
  } else if (measure.function == AggregateFunction::kSum ||
             measure.function == AggregateFunction::kAverage) {
    WriteUnchecked(*measure.arguments[0]);
  } else {
    WriteList(measure.arguments);
  }
  WriteOrder(measure.order);
  sql_ += window != nullptr && SkipsNulls(*window) ? " IGNORE NULLS)" : ")";
  if (window != nullptr) WriteOver(*window);
  sql_ += is_finite ? ")" : Formatted(" AS {})", SqlType(measure.type));
  WriteAlias(measure.column);
}

void ExpressionWriter::WriteOver(const plan::Window::Column& window) {
  sql_ += window.partition.empty() ? " OVER (" : " OVER (PARTITION BY ";
  WriteList(window.partition);
  WriteOrder(window.order);
  if (HasFrame(window)) sql_.append(" ").append(SqlFrame(window.frame));
  sql_ += ")";
}

}  // namespace parallax::engine
