#include "kusto/mapping.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "lang/kql/lexer.h"

namespace parallax::kusto {
namespace {

using document::Value;
using Rule = Mapping::Rule;

// In the order of Transform.
constexpr auto kTransformNames = std::to_array<std::string_view>(
    {"None", "DateTimeFromUnixSeconds", "DateTimeFromUnixMilliseconds",
     "DateTimeFromUnixMicroseconds", "DateTimeFromUnixNanoseconds", "DropMappedFields",
     "PropertyBagArrayToDictionary", "SourceLocation", "SourceLineNumber"});

// Takes .name, ['name'], .['name'] or [0] from the start of `rest`.
std::optional<plan::JsonPath::Step> TakeStep(std::string_view& rest) {
  if (rest.starts_with(".[")) rest.remove_prefix(1);
  if (rest.starts_with('.')) {
    const std::string_view name = rest.substr(1, rest.find_first_of(".[", 1) - 1);
    rest.remove_prefix(1 + name.size());
    if (name.empty() || name == "*") return std::nullopt;
    return std::string(name);
  }
  const bool is_quoted = rest.starts_with("['") || rest.starts_with("[\"");
  const std::size_t mark_size = is_quoted ? 2 : 1;
  const std::size_t end = rest.find(is_quoted ? std::string{rest[1], ']'} : "]", mark_size);
  if (!rest.starts_with('[') || end == std::string_view::npos) return std::nullopt;
  const std::string_view inside = rest.substr(mark_size, end - mark_size);
  rest.remove_prefix(end + mark_size);
  if (is_quoted) return std::string(inside);
  return ParseNumber<std::size_t>(inside);
}

Status SetPath(Rule& rule, std::string_view path) {
  if (!path.starts_with('$')) {
    rule.constant = path;
    return {};
  }
  rule.path = path;
  for (std::string_view rest = path.substr(1); !rest.empty();) {
    std::optional<plan::JsonPath::Step> step = TakeStep(rest);
    if (!step) {
      return Fail(ErrorCode::kInvalidArgument,
                  "the path {} is not made of steps such as .name, ['a name'] and [0]; wildcards "
                  "and filters are not supported",
                  Abbreviate(path));
    }
    rule.steps.push_back(*std::move(step));
  }
  return {};
}

Status SetProperty(Rule& rule, const Value& property, bool is_json) {
  const std::string key = AsciiLower(property.key());
  const std::string_view text =
      property.is(document::Type::kString) ? property.string() : property.json();
  if (property.is(document::Type::kNull) || text.empty()) return {};
  if (key == "column" || key == "name") {
    rule.column = text;
  } else if (key == "datatype" || key == "csltype") {
    rule.type = text;
  } else if (key == "constvalue") {
    rule.constant = text;
  } else if (key == "path" && is_json) {
    return SetPath(rule, text);
  } else if (key == "ordinal" && !is_json) {
    rule.ordinal = ParseNumber<std::size_t>(text);
    if (!rule.ordinal)
      return Fail(ErrorCode::kInvalidArgument, "{} is no ordinal", Abbreviate(text));
  } else if (key == "transform") {
    const auto* found = std::ranges::find_if(
        kTransformNames, [&](std::string_view name) { return EqualsIgnoreAsciiCase(name, text); });
    if (found == kTransformNames.end())
      return Fail(ErrorCode::kUnsupported, "the transform '{}' is not supported", Abbreviate(text));
    rule.transform = static_cast<Transform>(found - kTransformNames.begin());
  } else if (key == "properties" && property.is(document::Type::kObject)) {
    for (const Value& inner : property) RETURN_IF_ERROR(SetProperty(rule, inner, is_json));
  } else {
    return Fail(ErrorCode::kInvalidArgument, "a {} mapping has no property '{}'",
                is_json ? "JSON" : "CSV", Abbreviate(property.key()));
  }
  return {};
}

Result<Rule> ParseRule(const Value& object, bool is_json) {
  if (!object.is(document::Type::kObject))
    return Fail(ErrorCode::kInvalidArgument, "it is not an object");
  Rule rule;
  for (const Value& property : object) RETURN_IF_ERROR(SetProperty(rule, property, is_json));
  if (rule.column.empty()) return Fail(ErrorCode::kInvalidArgument, "it names no Column");
  const bool has_place = !rule.path.empty() || rule.ordinal;
  if (rule.transform < Transform::kSourceLocation && has_place == rule.constant.has_value()) {
    return Fail(ErrorCode::kInvalidArgument, "it needs either {} or a ConstValue",
                is_json ? "a Path" : "an Ordinal");
  }
  const bool needs_path = rule.transform == Transform::kDropMappedFields ||
                          rule.transform == Transform::kBagArrayToDictionary;
  if (needs_path && rule.path.empty())
    return Fail(ErrorCode::kInvalidArgument, "its transform needs a Path");
  return rule;
}

}  // namespace

Result<Mapping> Mapping::Parse(std::string_view text, bool is_json) {
  document::Parser parser;
  const Result<const Value*> array = ParseLooseJson(parser, text);
  if (!array) return WithContext("cannot read the mapping", array.error());
  if (!(*array)->is(document::Type::kArray))
    return Fail(ErrorCode::kInvalidArgument, "a mapping must be a JSON array");
  Mapping mapping{.is_json = is_json};
  std::set<std::string> columns;
  for (const Value& element : **array) {
    Result<Rule> rule = ParseRule(element, is_json);
    if (rule && !columns.insert(rule->column).second) {
      rule = Fail(ErrorCode::kInvalidArgument, "the column '{}' is mapped twice",
                  Abbreviate(rule->column));
    }
    if (!rule) {
      return WithContext(Formatted("in element {} of the mapping", mapping.rules.size() + 1),
                         rule.error());
    }
    mapping.rules.push_back(*std::move(rule));
  }
  return mapping;
}

std::string Mapping::ToJson() const {
  std::string text;
  document::JsonWriter json(text);
  json.BeginArray();
  for (const Rule& rule : rules) {
    json.BeginObject().Key("column").String(rule.column).Key("datatype").String(rule.type);
    json.Key("Properties").BeginObject();
    if (!rule.path.empty()) json.Key("Path").String(rule.path);
    if (rule.ordinal) json.Key("Ordinal").String(std::to_string(*rule.ordinal));
    if (rule.constant) json.Key("ConstValue").String(*rule.constant);
    if (rule.transform != Transform::kNone)
      json.Key("Transform").String(kTransformNames[std::to_underlying(rule.transform)]);
    json.EndObject().EndObject();
  }
  json.EndArray();
  return text;
}

Result<const Value*> ParseLooseJson(document::Parser& parser, std::string_view text) {
  using lang::syntax::TokenKind;
  if (const auto strict = parser.Parse(text)) return strict;
  ASSIGN_OR_RETURN(lang::syntax::TokenStream tokens, lang::kql::Tokenize(text));
  std::string json;
  while (tokens.Peek().kind != TokenKind::kEnd) {
    const lang::syntax::Token& token = tokens.Next();
    if (token.kind == TokenKind::kString || (token.kind == TokenKind::kWord && tokens.Sees(":"))) {
      document::JsonWriter(json).String(token.text);
    } else if (token.spelling != "," || !(tokens.Sees("]") || tokens.Sees("}"))) {
      json.append(token.spelling).append(token.kind == TokenKind::kSymbol ? "" : " ");
    }
  }
  return parser.Parse(json);
}

}  // namespace parallax::kusto
