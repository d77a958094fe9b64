#include "lang/kql/compiler.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "lang/kql/binder.h"
#include "lang/kql/errors.h"
#include "lang/kql/functions/functions.h"
#include "lang/kql/lexer.h"
#include "lang/kql/parser.h"

namespace parallax::lang::kql {
namespace {

using plan::ExpressionPtr;
using Kind = ast::Node::Kind;

constexpr auto kCharts = std::to_array<std::string_view>(
    {"anomalychart", "areachart", "barchart", "card", "columnchart", "ladderchart", "linechart",
     "piechart", "pivotchart", "plotly", "scatterchart", "stackedareachart", "table", "timechart",
     "timeline", "timepivot", "treemap"});

struct ChartProperty {
  std::string_view name;
  std::string_view fallback = "null";
  bool is_list = false;
};

// In a query they are written in lower case.
constexpr auto kChartProperties = std::to_array<ChartProperty>({
    {"Title"},
    {"XColumn"},
    {"Series", "null", true},
    {"YColumns", "null", true},
    {"AnomalyColumns", "null", true},
    {"XTitle"},
    {"YTitle"},
    {"XAxis"},
    {"YAxis"},
    {"Legend"},
    {"YSplit"},
    {"Accumulate", "false"},
    {"Kind"},
    {"Ymin", R"("NaN")"},
    {"Ymax", R"("NaN")"},
    {"Xmin"},
    {"Xmax"},
});

// A parameter's text is a literal, such as datetime(2020-01-01), or just its value. It is never
// read as any other kind of expression.
Result<ExpressionPtr> ParseParameter(std::string_view text, Type type) {
  if (type == Type::kString) return plan::Text(text);
  if (Result<syntax::TokenStream> tokens = Tokenize(text)) {
    const Result<ast::NodePtr> node = Parser(*tokens).ParseExpression();
    if (node && (*node)->is(Kind::kLiteral) && tokens->Peek().kind == syntax::TokenKind::kEnd) {
      if (Result<ExpressionPtr> value = ConvertImplicitly((*node)->literal, type)) return value;
    }
  }
  return ParseLiteral(type, text);
}

}  // namespace

Result<Program> Binder::Bind(std::span<const ast::Statement> statements) {
  Program program;
  Scope* scope = &scopes_.emplace_back(nullptr, std::string(request_.database));
  for (const ast::Statement& statement : statements) {
    RETURN_IF_ERROR(Within(statement.position, [&]() -> Status {
      switch (statement.kind) {
        case ast::Statement::Kind::kLet: scope = Let(statement, scope); break;
        case ast::Statement::Kind::kDeclare:
          for (const ast::Parameter& each : statement.parameters) {
            RETURN_IF_ERROR(Declare(each, scope));
          }
          break;
        case ast::Statement::Kind::kSet:
          program.options[statement.name] = statement.setting;
          if (statement.name == "query_now") {
            ASSIGN_OR_RETURN(const auto now, ParseLiteral(Type::kDateTime, statement.setting));
            now_ = ConstantInteger(now).value_or(now_);
          }
          break;
        case ast::Statement::Kind::kExpression: return AddResult(*statement.value, scope, program);
      }
      return {};
    }));
  }
  if (program.results.empty()) return Invalid("the query has no tabular expression");
  return program;
}

Status Binder::Declare(const ast::Parameter& parameter, Scope*& scope) {
  const std::string name = Abbreviate(parameter.name);
  if (!parameter.type) return Invalid("the query parameter '{}' cannot be a table", name);
  const auto given = request_.parameters.find(parameter.name);
  Result<ExpressionPtr> value = Invalid("it was given no value, and has no default");
  if (given != request_.parameters.end()) {
    value = ParseParameter(given->second, *parameter.type);
  } else if (parameter.fallback) {
    ASSIGN_OR_RETURN(const ExpressionPtr fallback, BindConstant(*parameter.fallback, scope));
    value = ConvertImplicitly(fallback, *parameter.type);
  }
  if (!value) return WithContext(Formatted("the query parameter '{}'", name), value.error());
  scope = NewScope(scope, parameter.name);
  scope->value = {*value};
  return {};
}

Status Binder::AddResult(const Node& node, Scope* scope, Program& program) {
  visualization_.clear();
  joins_ = 0;
  ASSIGN_OR_RETURN(Table table, BindTable(node, scope));
  if (table.columns.empty()) return Invalid("the result has no columns");
  if (const auto most = program.options.find("query_take_max_records");
      most != program.options.end()) {
    const auto count = ParseNumber<std::int64_t>(most->second);
    if (count.value_or(-1) < 0) return Invalid("query_take_max_records must be a count");
    planner_.Take(table, *count);
  }
  const bool is_named = node.is(Kind::kPipeline) && node.operations.back().name == "as";
  program.results.push_back(
      {is_named ? table.name : "", planner_.MakeQuery(table), visualization_});
  return {};
}

Status Binder::Render(const Operation& operation, Scope* scope, Table& table) {
  const std::string& chart = operation.options.at("name");
  if (!std::ranges::contains(kCharts, chart)) {
    return NotSupported(Formatted("the visualization '{}'", Abbreviate(chart)));
  }
  std::map<std::string_view, plan::Expressions> given;
  for (const ast::Item& item : operation.keys) {
    const auto* property = std::ranges::find_if(kChartProperties, [&](const ChartProperty& each) {
      return EqualsIgnoreAsciiCase(each.name, item.names[0]);
    });
    if (property == kChartProperties.end()) {
      return NotSupported(Formatted("the property '{}' of render", Abbreviate(item.names[0])));
    }
    const Node& value = *item.value;
    const bool is_word = value.is(Kind::kName) && (table.Find(value.text) != nullptr ||
                                                   FindName(scope, value.text) == nullptr);
    ASSIGN_OR_RETURN(given[property->name].emplace_back(),
                     is_word ? plan::Text(value.text) : BindConstant(value, scope));
  }
  visualization_.clear();
  document::JsonWriter json(visualization_);
  json.BeginObject().Key("Visualization").String(chart);
  for (const ChartProperty& property : kChartProperties) {
    const plan::Expressions& values = given[property.name];
    ExpressionPtr value = values.empty() ? Absent(Type::kDynamic) : values.back();
    if (property.is_list && !values.empty()) {
      ASSIGN_OR_RETURN(value, CallFunction("pack_array", values));
    }
    value = Convert(value, Type::kDynamic);
    const auto* text = std::get_if<std::string>(&value->literal);
    json.Key(property.name).Json(text != nullptr ? *text : property.fallback);
  }
  json.Key("IsQuerySorted").Boolean(table.is_serialized && !table.is_numbered).EndObject();
  return {};
}

// Which tables a request reads is known only once it is bound, so each is first taken as it is met.
// Unless they turn out to be of one moment, it is bound again with a snapshot of them all.
Result<Program> Compile(const Request& request, Environment& environment, lake::Lake& lake) {
  ASSIGN_OR_RETURN(syntax::TokenStream tokens, Tokenize(request.text));
  ASSIGN_OR_RETURN(const std::vector<ast::Statement> statements, Parser(tokens).ParseQuery());
  Snapshots snapshots;
  while (true) {
    const std::size_t known = snapshots.size();
    ASSIGN_OR_RETURN(Program program,
                     Binder(request, environment, lake, snapshots).Bind(statements));
    if (snapshots.size() <= std::max(known, 1UZ)) return program;
    std::vector<store::ContainerId> containers;
    for (const auto& [container, snapshot] : snapshots) containers.push_back(container);
    ASSIGN_OR_RETURN(std::vector<lake::Snapshot> together, lake.TakeSnapshots(containers));
    bool are_same = true;
    for (std::size_t i = 0; i < containers.size(); ++i) {
      are_same &= snapshots[containers[i]].version == together[i].version;
      snapshots[containers[i]] = std::move(together[i]);
    }
    if (are_same) return program;
  }
}

}  // namespace parallax::lang::kql
