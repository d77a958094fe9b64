#include "kusto/summary.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/format.h"
#include "lang/kql/lexer.h"
#include "routines/types.h"

namespace parallax::kusto {
namespace {

using lang::syntax::Token;
using lang::syntax::TokenKind;
using Tokens = std::span<const Token>;

// Each with its variants, such as project-away.
constexpr auto kRowOperators =
    std::to_array<std::string_view>({"where", "filter", "extend", "project", "parse", "mv"});
// What they give depends on more than the row.
constexpr auto kUnsteadyNames = std::to_array<std::string_view>(
    {"ago", "apply", "bin_auto", "database", "materialized_view", "new_guid", "next", "now", "prev",
     "rand", "table", "toscalar", "union"});

constexpr auto kMerges = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"count", "sum"},
    {"countif", "sum"},
    {"sum", "sum"},
    {"sumif", "sum"},
    {"avg", "avg"},
    {"avgif", "avg"},
    {"min", "min"},
    {"minif", "minif"},
    {"max", "max"},
    {"maxif", "max"},
    {"binary_all_and", "binary_all_and"},
    {"binary_all_or", "binary_all_or"},
    {"binary_all_xor", "binary_all_xor"},
    {"arg_max", "arg_max"},
    {"arg_min", "arg_min"},
    {"take_any", "take_any"},
});

bool GivesSeveral(std::string_view merge) {
  return merge.starts_with("arg_") || merge == "take_any";
}

// The pieces between each `separator` that is outside all brackets.
std::vector<Tokens> SplitAt(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> pieces;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view spelling = tokens[i].spelling;
    if (spelling == "(" || spelling == "[" || spelling == "{") ++depth;
    if (spelling == ")" || spelling == "]" || spelling == "}") --depth;
    if (depth != 0 || spelling != separator) continue;
    pieces.push_back(tokens.subspan(start, i - start));
    start = i + 1;
  }
  pieces.push_back(tokens.subspan(start));
  return pieces;
}

std::string_view TextOf(Tokens tokens) { return kql::TextBetween(tokens.front(), tokens.back()); }

// A column that has the name of a table counts too, which only costs speed.
bool IsUnsteady(const Directory& directory, const Token& token) {
  return (token.kind == TokenKind::kWord && std::ranges::contains(kUnsteadyNames, token.text)) ||
         (!token.text.empty() && (directory.Find(token.text) != nullptr ||
                                  directory.FindContainer(token.text) != nullptr));
}

// What follows the source's name in a view's query. Empty if it starts otherwise.
std::vector<Token> OperatorsOf(const Entity& view) {
  Result<lang::syntax::TokenStream> stream = kql::Tokenize(view.function.body);
  if (!stream || !stream->Accept("{") || kql::ParseName(*stream).value_or("") != view.source ||
      !stream->Accept("|")) {
    return {};
  }
  std::vector<Token> tokens;
  while (stream->Peek(1).kind != TokenKind::kEnd && !stream->Sees("; }"))
    tokens.push_back(stream->Next());
  return tokens;
}

struct AggregateCall {
  std::string_view merge;
  std::vector<Tokens> arguments;
};

// Nothing unless the item is one call, of an aggregate that can be merged, and perhaps its name.
std::optional<AggregateCall> ReadAggregate(Tokens item) {
  const Tokens call = SplitAt(item, "=").back();
  if (call.size() < 3 || call[1].spelling != "(") return std::nullopt;
  const auto* known =
      std::ranges::find(kMerges, call[0].spelling, &decltype(kMerges)::value_type::first);
  const std::vector<Tokens> around_end = SplitAt(call.subspan(1), ")");
  if (known == kMerges.end() || around_end.size() != 2 || !around_end[1].empty())
    return std::nullopt;
  return AggregateCall{known->second, SplitAt(call.subspan(2, call.size() - 3), ",")};
}

// The sum and the count that an average is merged from.
std::string AverageTerms(const AggregateCall& call, std::size_t number) {
  return Formatted(
      ", ['$sum{0}']=sumif(todouble({1}), {2})"
      ", ['$count{0}']=countif(({2}) and isnotnull(todouble({1})))",
      number, TextOf(call.arguments[0]),
      call.arguments.size() > 1 ? TextOf(call.arguments[1]) : "true");
}

std::string NameList(std::span<const kql::Column> columns) {
  std::string list;
  for (const kql::Column& column : columns)
    list.append(list.empty() ? "" : ", ").append(kql::QuoteName(column.name));
  return list;
}

}  // namespace

std::optional<Summary> Summary::Of(const Directory& directory, const Entity& view) {
  const std::vector<Token> tokens = OperatorsOf(view);
  if (!directory.Get(Entity::Kind::kTable, view.source) || tokens.empty() ||
      std::ranges::any_of(tokens, std::bind_front(IsUnsteady, std::cref(directory)))) {
    return std::nullopt;
  }
  const std::vector<Tokens> operators = SplitAt(tokens, "|");
  for (const Tokens each : std::span(operators).first(operators.size() - 1)) {
    if (!std::ranges::contains(kRowOperators, each.front().spelling)) return std::nullopt;
  }
  const Tokens last = operators.back();
  if (last.front().spelling != "summarize") return std::nullopt;

  Summary summary;
  const std::vector<Tokens> around_by = SplitAt(last.subspan(1), "by");
  std::string averages;
  for (const Tokens item :
       around_by[0].empty() ? std::vector<Tokens>() : SplitAt(around_by[0], ",")) {
    const std::optional<AggregateCall> call = ReadAggregate(item);
    if (!call) return std::nullopt;
    summary.merges_.push_back(call->merge);
    if (call->merge == "avg") averages += AverageTerms(*call, summary.averages_++);
  }
  if (std::ranges::count_if(summary.merges_, GivesSeveral) > 1) return std::nullopt;
  std::string_view keys = "['$all']=0";
  if (around_by.size() > 1) {
    keys = TextOf(around_by[1]);
    for (const Tokens key : SplitAt(around_by[1], ",")) {
      const std::string_view start = key.front().spelling;
      if (start == "*" || start == "(" || TextOf(key).contains("series_")) return std::nullopt;
      ++summary.keys_;
    }
  }
  const Token& last_of_items = last[around_by[0].size()];
  summary.partial_ =
      Formatted(" | {}{} by {}", kql::TextBetween(tokens.front(), last_of_items), averages, keys);
  return summary;
}

std::optional<std::string> Summary::Aggregates(std::span<const kql::Column> state) const {
  const std::size_t extras = 2 * averages_;
  if (state.size() < state_keys() + merges_.size() + extras) return std::nullopt;
  auto rest = state.subspan(state_keys(), state.size() - state_keys() - extras);
  const std::size_t widest = rest.size() + 1 - merges_.size();
  std::string text;
  std::size_t averages = 0;
  for (const std::string_view merge : merges_) {
    const auto columns = rest.first(GivesSeveral(merge) ? widest : 1);
    rest = rest.subspan(columns.size());
    const routines::Type type = routines::TypeOf(columns[0].type);
    // A string is never null, so one that no row gave would be the least.
    if (merge == "minif" && type == routines::Type::kString) return std::nullopt;
    if (merge == "avg" && type != routines::Type::kReal) return std::nullopt;
    const std::string names = NameList(columns);
    text += text.empty() ? "" : ", ";
    text += merge == "avg"
                ? Formatted("{0}=sum(['$sum{1}']) / sum(['$count{1}'])", names, averages++)
                : Formatted("({0})={1}({0})", names, merge == "minif" ? "min" : merge);
  }
  for (const kql::Column& extra : state.last(extras))
    text += Formatted(", {0}=sum({0})", kql::QuoteName(extra.name));
  return rest.empty() ? std::optional(text) : std::nullopt;
}

std::optional<std::string> Summary::Merge(std::span<const kql::Column> state) const {
  return Aggregates(state).transform([&](const std::string& aggregates) {
    return Formatted(" | summarize {} by {}", aggregates, NameList(state.first(state_keys())));
  });
}

std::string Summary::Finish(std::span<const kql::Column> state, bool is_merged) const {
  const auto shown = state.first(state.size() - 2 * averages_).subspan(state_keys() - keys_);
  // With no keys there is always a row, even if the state has none.
  const std::string merge = keys_ == 0  ? " | summarize " + *Aggregates(state)
                            : is_merged ? ""
                                        : *Merge(state);
  return Formatted("{} | project {}", merge, NameList(shown));
}

}  // namespace parallax::kusto
