#include "lang/tsql/table_functions.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/json_functions.h"
#include "lang/tsql/types.h"
#include "plan/json_path.h"

namespace parallax::lang::tsql {
namespace {

using plan::Expansion;
using plan::ExpressionPtr;
using plan::Function;
using plan::Type;
using plan::TypeKind;

struct TableCall {
  // Numbers the expansion's next column.
  ExpressionPtr AddColumn(const Type& type) {
    return plan::Reference(type, rows.expand.columns.emplace_back(registry.NewId()));
  }

  Result<ExpressionPtr> TextArgument(std::size_t index) const {
    const ExpressionPtr& value = arguments[index];
    if (value->type.is(TypeKind::kText)) return value;
    if (value->type.is(TypeKind::kNull)) return plan::Null(plan::kText);
    return QueryError(8116, "argument {} of {} cannot be {}", index + 1, source.function,
                      TypeName(value->type));
  }

  const ast::TableSource& source;
  plan::Expressions arguments;
  ColumnRegistry& registry;
  ExpandedRows rows;
};

// A column of OPENJSON's WITH clause, for a record that the expansion gives as `value` and `kind`.
Result<ExpressionPtr> ReadJsonColumn(const ast::JsonColumn& column, const ExpressionPtr& value,
                                     const ExpressionPtr& kind) {
  plan::JsonPath path{.steps = {column.name}};
  if (column.path) {
    ASSIGN_OR_RETURN(path, plan::JsonPath::Parse(*column.path));
  }
  const Type& type = column.type;
  if (column.is_json && (!type.is(TypeKind::kText) || type.length != 0)) {
    return QueryError(13618, "the column '{}' is AS JSON, so it must be nvarchar(max)",
                      Abbreviate(column.name));
  }
  if (type.representation() == plan::Representation::kBytes) {
    return NotSupported(Formatted("a column of type {} in OPENJSON", TypeName(type)));
  }
  const ExpressionPtr first_container = plan::Option(plan::JsonKind::kArray);
  const ExpressionPtr is_scalar = plan::Test(Function::kLess, {kind, first_container});
  // A path can be followed only into a container. In an empty one it finds nothing, as it should.
  const auto unless_scalar = [&](ExpressionPtr scalar, ExpressionPtr container) {
    const Type text = container->type;
    return plan::Call(text, Function::kCase, {is_scalar, std::move(scalar), std::move(container)});
  };
  const ExpressionPtr text = plan::Text(path.ToString());
  if (path.steps.empty() && column.is_json) {
    return JsonQuery(unless_scalar(plan::Null(value->type), value), text);
  }
  if (path.steps.empty()) return Convert(unless_scalar(value, JsonValue(value, text, false)), type);
  const ExpressionPtr record = unless_scalar(plan::Text("[]"), value);
  if (column.is_json) return JsonQuery(record, text);
  return Convert(JsonValue(record, text, /*is_capped=*/false), type);
}

Status OpenJson(TableCall& call) {
  ASSIGN_OR_RETURN(ExpressionPtr json, call.TextArgument(0));
  Type text = TextFrom({&json, 1});
  text.is_national = true;
  if (call.arguments.size() > 1) {
    ASSIGN_OR_RETURN(const ExpressionPtr path, call.TextArgument(1));
    json = JsonQuery(json, path);
  }
  const std::vector<ast::JsonColumn>& schema = call.source.json_columns;
  call.rows.expand = {
      nullptr, schema.empty() ? Expansion::kJsonMembers : Expansion::kJsonRecords, {json}};
  Type key_type = plan::NationalText(4000);
  key_type.collation = plan::Collation::kBinary;
  const ExpressionPtr value = call.AddColumn(text);
  const ExpressionPtr kind = call.AddColumn(plan::kInt32);
  const ExpressionPtr key = call.AddColumn(key_type);
  if (schema.empty()) call.rows.columns = {{"key", key}, {"value", value}, {"type", kind}};
  for (const ast::JsonColumn& column : schema) {
    ASSIGN_OR_RETURN(ExpressionPtr field, ReadJsonColumn(column, value, kind));
    if (column.type.collation_source == plan::CollationSource::kExplicit) {
      ASSIGN_OR_RETURN(field, Collate(field, column.type.collation));
    }
    call.rows.columns.push_back({column.name, std::move(field)});
  }
  return {};
}

Status SplitString(TableCall& call) {
  ASSIGN_OR_RETURN(const ExpressionPtr text, call.TextArgument(0));
  ASSIGN_OR_RETURN(ExpressionPtr separator, call.TextArgument(1));
  Type type = TextFrom(std::array{text, separator});
  type.length = text->type.length;
  const ExpressionPtr length = plan::Call(plan::kInt64, Function::kLength, {separator});
  separator = plan::Checked(separator, plan::Test(Function::kEqual, {length, plan::Integer(1)}),
                            214, "STRING_SPLIT's separator must be one character");
  call.rows.expand = {nullptr, Expansion::kSplit, {text, separator}};
  call.rows.columns = {{"value", call.AddColumn(type)}, {"ordinal", call.AddColumn(plan::kInt64)}};

  const ExpressionPtr wanted = call.arguments.size() > 2 ? call.arguments[2] : plan::Null({});
  if (wanted->kind != plan::Expression::Kind::kLiteral) {
    return QueryError(8748, "STRING_SPLIT's third argument must be a constant");
  }
  const auto is = [&](bool flag) {
    return wanted->literal == plan::OwnedValue(flag) ||
           wanted->literal == plan::OwnedValue(std::int64_t{flag ? 1 : 0});
  };
  if (is(true)) return {};
  if (!is(false) && !wanted->is_null()) {
    return QueryError(4199, "STRING_SPLIT's third argument must be 0 or 1");
  }
  call.rows.columns.pop_back();
  return {};
}

// Decimals are counted without their point.
Status GenerateSeries(TableCall& call) {
  Type type = CommonType(call.arguments);
  if (type.is(TypeKind::kNull)) type = plan::kInt32;
  if (!type.is_integer() && !type.is(TypeKind::kDecimal)) {
    return QueryError(8116, "GENERATE_SERIES cannot take {}", TypeName(type));
  }
  ASSIGN_OR_RETURN(plan::Expressions bounds, ConvertAll(call.arguments, type));
  for (ExpressionPtr& bound : bounds) bound = plan::Call(plan::kInt64, Function::kCast, {bound});
  if (bounds.size() == 2) {
    const ExpressionPtr one = plan::Call(
        plan::kInt64, Function::kCast,
        {plan::Literal(plan::Decimal(plan::kMaxPrecision, 0), plan::PowerOfTen(type.scale))});
    const ExpressionPtr rises = plan::Test(Function::kLessOrEqual, bounds);
    bounds.push_back(plan::Call(plan::kInt64, Function::kCase,
                                {rises, one, plan::Call(plan::kInt64, Function::kNegate, {one})}));
  } else {
    const ExpressionPtr step =
        plan::Call(plan::kInt64, Function::kCoalesce, {bounds[2], plan::Integer(1)});
    bounds[2] = plan::Checked(bounds[2], plan::Test(Function::kNotEqual, {step, plan::Integer(0)}),
                              4199, "GENERATE_SERIES cannot take a step of 0");
  }
  call.rows.expand = {nullptr, Expansion::kSeries, std::move(bounds)};
  const ExpressionPtr number = call.AddColumn(plan::kInt64);
  call.rows.columns = {{"value", type.is_integer() ? plan::Retype({type.kind}, number)
                                                   : plan::Call(type, Function::kCast, {number})}};
  return {};
}

struct TableFunction {
  std::string_view name;
  std::size_t required = 0;  // It may have one more.
  Status (*lower)(TableCall&) = nullptr;
};

constexpr auto kTableFunctions = std::to_array<TableFunction>({
    {"GENERATE_SERIES", 2, GenerateSeries},
    {"OPENJSON", 1, OpenJson},
    {"STRING_SPLIT", 2, SplitString},
});

const TableFunction* Find(std::string_view name) {
  return std::ranges::find_if(kTableFunctions, [&](const TableFunction& each) {
    return EqualsIgnoreAsciiCase(each.name, name);
  });
}

}  // namespace

bool IsTableFunction(std::string_view name) { return Find(name) != kTableFunctions.end(); }

Result<ExpandedRows> CallTableFunction(const ast::TableSource& call, plan::Expressions arguments,
                                       ColumnRegistry& registry) {
  const TableFunction& function = *Find(call.function);
  if (arguments.size() < function.required || arguments.size() > function.required + 1) {
    return QueryError(arguments.size() < function.required ? 313 : 8144,
                      "{} takes {} or {} arguments", function.name, function.required,
                      function.required + 1);
  }
  TableCall state{call, std::move(arguments), registry};
  RETURN_IF_ERROR(function.lower(state));
  return std::move(state.rows);
}

}  // namespace parallax::lang::tsql
