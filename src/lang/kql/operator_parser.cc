#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/kql/declarations.h"
#include "lang/kql/errors.h"
#include "lang/kql/lexer.h"
#include "lang/kql/parser.h"

namespace parallax::lang::kql {

using ast::Operation;
using syntax::TokenKind;
using Kind = ast::Node::Kind;

struct Parser::Syntax {
  std::string_view name;
  Status (Parser::*parse)(Operation&);
  std::string_view options;  // With spaces between them. Any operator takes hints.
  std::string_view synonym;
};

Result<ast::NodePtr> Parser::ParsePipeline() {
  ast::Node pipeline{Kind::kPipeline, tokens_.position()};
  if (SeesSource()) {
    ASSIGN_OR_RETURN(pipeline.operations.emplace_back(), ParseOperation(true));
  } else {
    ASSIGN_OR_RETURN(pipeline.operands.emplace_back(), ParseExpression());
    if (!tokens_.Sees("|")) return pipeline.operands.front();
  }
  while (tokens_.Accept("|")) {
    ASSIGN_OR_RETURN(pipeline.operations.emplace_back(), ParseOperation(false));
  }
  return ast::Make(std::move(pipeline));
}

// These words are names too, where no operator could go on as the text does.
bool Parser::SeesSource() const {
  if (tokens_.Sees("range")) return SeesNameAnd("from", 1);
  if (tokens_.Sees("macro - expand")) return true;
  constexpr auto kWords = std::to_array<std::string_view>(
      {"print", "union", "search", "find", "evaluate", "externaldata", "external_data"});
  constexpr auto kOpeners = std::to_array<std::string_view>({"(", "[", "*", "-", "+"});
  const syntax::Token& next = tokens_.Peek(1);
  return std::ranges::contains(kWords, tokens_.Peek().spelling) && next.kind != TokenKind::kEnd &&
         (next.kind != TokenKind::kSymbol || std::ranges::contains(kOpeners, next.spelling));
}

bool Parser::SeesEndOfOperation() const {
  return tokens_.Peek().kind == TokenKind::kEnd || tokens_.Sees("|") || tokens_.Sees(";") ||
         tokens_.Sees(")") || tokens_.Sees("}");
}

Result<Operation> Parser::ParseOperation(bool is_source) {
  static constexpr auto kSyntaxes = std::to_array<Syntax>({
      {"as", &Parser::ParseAlias},
      {"count", &Parser::ParseOptionalAlias},
      {"datatable", &Parser::ParseDataTable},
      {"distinct", &Parser::ParseColumns},
      {"evaluate", &Parser::ParseEvaluate},
      {"extend", &Parser::ParseOptionalColumns},
      {"getschema", &Parser::ParseGetSchema},
      {"invoke", &Parser::ParseSubject},
      {"join", &Parser::ParseJoin, "kind"},
      {"lookup", &Parser::ParseJoin, "kind"},
      {"make-series", &Parser::ParseMakeSeries, "kind"},
      {"mv-apply", &Parser::ParseApply, "with_itemindex", "mvapply"},
      {"mv-expand", &Parser::ParseExpansion, "kind bagexpansion with_itemindex", "mvexpand"},
      {"parse", &Parser::ParseTextPattern, "kind flags"},
      {"parse-kv", &Parser::ParseKeyValues},
      {"parse-where", &Parser::ParseTextPattern, "kind flags"},
      {"partition", &Parser::ParsePartition},
      {"print", &Parser::ParseColumns},
      {"project", &Parser::ParseColumns},
      {"project-away", &Parser::ParsePatterns},
      {"project-by-names", &Parser::ParseColumns},
      {"project-keep", &Parser::ParsePatterns},
      {"project-rename", &Parser::ParseColumns},
      {"project-reorder", &Parser::ParsePatterns},
      {"range", &Parser::ParseRange},
      {"render", &Parser::ParseRender},
      {"sample", &Parser::ParseCount},
      {"sample-distinct", &Parser::ParseCountOf},
      {"search", &Parser::ParseSearch, "kind"},
      {"serialize", &Parser::ParseOptionalColumns},
      {"sort", &Parser::ParseSort, "", "order"},
      {"summarize", &Parser::ParseSummarize},
      {"take", &Parser::ParseCount, "", "limit"},
      {"top", &Parser::ParseTop},
      {"top-hitters", &Parser::ParseCountOf},
      {"top-nested", &Parser::ParseTopNested},
      {"union", &Parser::ParseTables, "kind withsource isfuzzy"},
      {"where", &Parser::ParseSubject, "", "filter"},
  });
  Operation operation{.position = tokens_.position()};
  if (tokens_.Peek().kind != TokenKind::kWord) return tokens_.Unexpected("an operator");
  const std::string name = ParseHyphenated();
  const auto* syntax = std::ranges::find_if(
      kSyntaxes, [&](const Syntax& each) { return each.name == name || each.synonym == name; });
  if (syntax == kSyntaxes.end()) {
    return At(operation.position, NotSupported(Formatted("the operator '{}'", Abbreviate(name))));
  }
  if (!is_source && (name == "print" || name == "range" || name == "datatable")) {
    return At(operation.position, Invalid("{} takes no input, so it cannot follow '|'", name));
  }
  operation.name = syntax->name;
  RETURN_IF_ERROR(ParseOptions(syntax->options, operation));
  const bool was_in_search = std::exchange(is_in_search_, name == "search");
  RETURN_IF_ERROR(tokens_.Nested([&] { return (this->*syntax->parse)(operation); }));
  is_in_search_ = was_in_search;
  return operation;
}

std::string Parser::ParseHyphenated() {
  std::string word = tokens_.Peek().text;
  while (tokens_.Sees("-", 1) && Touches(1) && Touches(2) &&
         tokens_.Peek(2).kind == TokenKind::kWord) {
    word += "-" + tokens_.Peek(2).text;
    tokens_.Next();
    tokens_.Next();
  }
  tokens_.Next();
  return word;
}

Status Parser::ParseOptions(std::string_view allowed, Operation& operation) {
  const std::vector<std::string_view> names = Split(allowed, ' ');
  while (true) {
    const bool is_hint = tokens_.Sees("=", 3) && tokens_.Accept("hint .");
    if (!tokens_.Sees("=", 1) ||
        !(is_hint || std::ranges::contains(names, tokens_.Peek().spelling))) {
      return {};
    }
    const std::string name = tokens_.Next().text;
    tokens_.Next();
    const TokenKind kind = tokens_.Peek().kind;
    const bool is_literal = kind == TokenKind::kString || kind == TokenKind::kNumber;
    ASSIGN_OR_RETURN(std::string value, is_literal ? tokens_.Next().text : ParseName(tokens_));
    if (!is_hint) operation.options[name] = std::move(value);
  }
}

// --- Parts of several operators.

Result<ast::Item> Parser::ParseItem() {
  ast::Item item;
  const auto parse_name = [&]() -> Status {
    ASSIGN_OR_RETURN(item.names.emplace_back(), ParseName(tokens_));
    return {};
  };
  const bool has_one = SeesNameAnd(")", 1) && tokens_.Sees(") =", tokens_.Sees("[", 1) ? 4 : 2);
  if (tokens_.Sees("(") && (has_one || SeesNameAnd(",", 1))) {
    RETURN_IF_ERROR(ParseBracketed("(", ")", parse_name));
  } else if (SeesNameAnd("=")) {
    RETURN_IF_ERROR(parse_name());
  }
  if (!item.names.empty()) RETURN_IF_ERROR(tokens_.Expect("="));
  ASSIGN_OR_RETURN(item.value, ParseExpression());
  return item;
}

Status Parser::ParseDirection(ast::Item& item) {
  if (tokens_.Sees("asc") || tokens_.Sees("desc")) {
    item.is_descending = tokens_.Next().text == "desc";
  }
  if (!tokens_.Accept("nulls")) return {};
  item.nulls_first = tokens_.Accept("first");
  return *item.nulls_first ? Status() : tokens_.Expect("last");
}

Status Parser::ParseItems(std::vector<ast::Item>& items) {
  return ParseList([&]() -> Status {
    ASSIGN_OR_RETURN(items.emplace_back(), ParseItem());
    return {};
  });
}

Status Parser::ParseAfter(std::string_view keyword, Node& value) {
  RETURN_IF_ERROR(tokens_.Expect(keyword));
  ASSIGN_OR_RETURN(value, ParseExpression());
  return {};
}

// with (name = value, ...), into `keys`. A value with no name goes on with the one before.
Status Parser::ParseProperties(Operation& operation) {
  if (!tokens_.Accept("with")) return {};
  return ParseBracketed("(", ")", [&]() -> Status {
    if (operation.keys.empty() && !SeesNameAnd("=")) return tokens_.Unexpected("a property");
    ASSIGN_OR_RETURN(ast::Item item, ParseItem());
    if (item.names.empty()) item.names = operation.keys.back().names;
    operation.keys.push_back(std::move(item));
    return {};
  });
}

Status Parser::ParseSubquery(Operation& operation) {
  RETURN_IF_ERROR(tokens_.Expect("("));
  do {
    ASSIGN_OR_RETURN(operation.subquery.emplace_back(), ParseOperation(false));
  } while (tokens_.Accept("|"));
  return tokens_.Expect(")");
}

// --- Each operator, after its name and options.

Status Parser::ParseGetSchema(Operation& operation) {
  return tokens_.Sees("kind") ? At(operation.position, NotSupported("getschema with a kind"))
                              : Status();
}

Status Parser::ParseSubject(Operation& operation) {
  ASSIGN_OR_RETURN(operation.subject, ParseExpression());
  return {};
}

Status Parser::ParseCount(Operation& operation) {
  ASSIGN_OR_RETURN(operation.count, ParseExpression());
  return {};
}

// options["name"]
Status Parser::ParseAlias(Operation& operation) {
  ASSIGN_OR_RETURN(operation.options["name"], ParseName(tokens_));
  return {};
}

Status Parser::ParseOptionalAlias(Operation& operation) {
  return tokens_.Accept("as") ? ParseAlias(operation) : Status();
}

Status Parser::ParseColumns(Operation& operation) { return ParseItems(operation.items); }

Status Parser::ParseOptionalColumns(Operation& operation) {
  return SeesEndOfOperation() ? Status() : ParseColumns(operation);
}

Status Parser::ParsePatterns(Operation& operation) {
  return ParseList([&]() -> Status {
    ast::Item& item = operation.items.emplace_back();
    ASSIGN_OR_RETURN(item.value, ParsePattern());
    if (operation.name != "project-reorder") return {};
    item.orders_digits = tokens_.Accept("granny -");
    return ParseDirection(item);
  });
}

// by keys
Status Parser::ParseSort(Operation& operation) {
  RETURN_IF_ERROR(tokens_.Expect("by"));
  return ParseList([&]() -> Status {
    ASSIGN_OR_RETURN(operation.keys.emplace_back().value, ParseExpression());
    return ParseDirection(operation.keys.back());
  });
}

// count by keys
Status Parser::ParseTop(Operation& operation) {
  RETURN_IF_ERROR(ParseCount(operation));
  return ParseSort(operation);
}

// count of keys[0] [by subject]
Status Parser::ParseCountOf(Operation& operation) {
  RETURN_IF_ERROR(ParseCount(operation));
  RETURN_IF_ERROR(tokens_.Expect("of"));
  ASSIGN_OR_RETURN(operation.keys.emplace_back(), ParseItem());
  const bool has_weight = operation.name == "top-hitters" && tokens_.Sees("by");
  return has_weight ? ParseAfter("by", operation.subject) : Status();
}

// For each level: [count] of keys[i] [with others = fallback] by items[i]
Status Parser::ParseTopNested(Operation& operation) {
  return ParseList([&]() -> Status {
    if (!operation.keys.empty()) RETURN_IF_ERROR(tokens_.Expect("top - nested"));
    Node count;
    if (!tokens_.Sees("of")) {
      ASSIGN_OR_RETURN(count, ParseExpression());
    }
    RETURN_IF_ERROR(tokens_.Expect("of"));
    ASSIGN_OR_RETURN(operation.keys.emplace_back(), ParseItem());
    ast::Item& key = operation.keys.back();
    key.count = count;
    if (tokens_.Sees("with")) RETURN_IF_ERROR(ParseAfter("with others =", key.fallback));
    RETURN_IF_ERROR(tokens_.Expect("by"));
    ASSIGN_OR_RETURN(operation.items.emplace_back(), ParseItem());
    return ParseDirection(operation.items.back());
  });
}

// [items] [by keys]
Status Parser::ParseSummarize(Operation& operation) {
  if (!tokens_.Sees("by")) RETURN_IF_ERROR(ParseItems(operation.items));
  return tokens_.Accept("by") ? ParseItems(operation.keys) : Status();
}

// items on subject [from operands[0]] [to operands[1]] step operands[2] [by keys]
// The form with `in range(...)` sets options["range"].
Status Parser::ParseMakeSeries(Operation& operation) {
  RETURN_IF_ERROR(ParseList([&]() -> Status {
    ASSIGN_OR_RETURN(operation.items.emplace_back(), ParseItem());
    if (!tokens_.Sees("default")) return {};
    return ParseAfter("default =", operation.items.back().fallback);
  }));
  RETURN_IF_ERROR(tokens_.Expect("on"));
  ASSIGN_OR_RETURN(operation.subject, SeesNameAnd("in") ? ParseReference() : ParseExpression());
  std::vector<Node>& axis = operation.operands;
  axis.resize(3);
  if (tokens_.Sees("in")) {
    operation.options["range"];
    RETURN_IF_ERROR(ParseAfter("in range (", axis[0]));
    RETURN_IF_ERROR(ParseAfter(",", axis[1]));
    RETURN_IF_ERROR(ParseAfter(",", axis[2]));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  } else {
    if (tokens_.Sees("from")) RETURN_IF_ERROR(ParseAfter("from", axis[0]));
    if (tokens_.Sees("to")) RETURN_IF_ERROR(ParseAfter("to", axis[1]));
    RETURN_IF_ERROR(ParseAfter("step", axis[2]));
  }
  return tokens_.Accept("by") ? ParseItems(operation.keys) : Status();
}

// subject on keys
Status Parser::ParseJoin(Operation& operation) {
  ASSIGN_OR_RETURN(operation.subject, ParsePrimary());
  RETURN_IF_ERROR(tokens_.Expect("on"));
  return ParseItems(operation.keys);
}

// operands
Status Parser::ParseTables(Operation& operation) {
  return ParseList([&]() -> Status {
    ASSIGN_OR_RETURN(operation.operands.emplace_back(), ParsePattern());
    return {};
  });
}

// [in (operands)] subject
Status Parser::ParseSearch(Operation& operation) {
  if (tokens_.Accept("in (")) {
    RETURN_IF_ERROR(ParseTables(operation));
    RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  return ParseSubject(operation);
}

// items [limit count]
Status Parser::ParseExpansion(Operation& operation) {
  RETURN_IF_ERROR(ParseList([&]() -> Status {
    ASSIGN_OR_RETURN(operation.items.emplace_back(), ParseItem());
    if (!tokens_.Accept("to")) return {};
    RETURN_IF_ERROR(tokens_.Expect("typeof ("));
    ASSIGN_OR_RETURN(const plan::Type type, ParseType(tokens_));
    operation.items.back().type = routines::TypeOf(type);
    return tokens_.Expect(")");
  }));
  return tokens_.Sees("limit") ? ParseAfter("limit", operation.count) : Status();
}

Status Parser::ParseApply(Operation& operation) {
  RETURN_IF_ERROR(ParseExpansion(operation));
  RETURN_IF_ERROR(tokens_.Expect("on"));
  return ParseSubquery(operation);
}

// by subject (subquery)
Status Parser::ParsePartition(Operation& operation) {
  RETURN_IF_ERROR(tokens_.Expect("by"));
  ast::Node column{Kind::kName, tokens_.position()};
  ASSIGN_OR_RETURN(column.text, ParseName(tokens_));
  operation.subject = ast::Make(std::move(column));
  if (tokens_.Sees("{")) {
    return At(tokens_.position(), NotSupported("partition with a subquery in braces"));
  }
  return ParseSubquery(operation);
}

// subject with items, each of which is a name with a type, a string or `*`.
Status Parser::ParseTextPattern(Operation& operation) {
  RETURN_IF_ERROR(ParseSubject(operation));
  RETURN_IF_ERROR(tokens_.Expect("with"));
  do {
    ast::Item& item = operation.items.emplace_back();
    if (tokens_.Peek().kind == TokenKind::kString || tokens_.Sees("*")) {
      ASSIGN_OR_RETURN(item.value, ParseOperand());
      continue;
    }
    ASSIGN_OR_RETURN(item.names.emplace_back(), ParseName(tokens_));
    if (tokens_.Accept(":")) {
      ASSIGN_OR_RETURN(const plan::Type type, ParseType(tokens_));
      item.type = routines::TypeOf(type);
    }
  } while (!SeesEndOfOperation());
  return {};
}

// subject as (schema) [with (keys)]
Status Parser::ParseKeyValues(Operation& operation) {
  RETURN_IF_ERROR(ParseSubject(operation));
  RETURN_IF_ERROR(tokens_.Expect("as"));
  ASSIGN_OR_RETURN(operation.schema, ParseSchema(tokens_));
  return ParseProperties(operation);
}

// subject [: (schema)]. A `*` in the schema sets options["*"].
Status Parser::ParseEvaluate(Operation& operation) {
  if (!SeesNameAnd("(")) return tokens_.Unexpected("a call of a plugin");
  const std::string& plugin = tokens_.Peek().text;
  if (plugin != "pivot" && plugin != "bag_unpack") {
    return At(tokens_.position(), NotSupported(Formatted("the plugin '{}'", Abbreviate(plugin))));
  }
  ASSIGN_OR_RETURN(operation.subject, ParseReference());
  if (!tokens_.Accept(":")) return {};
  bool has_star = false;
  ASSIGN_OR_RETURN(operation.schema, ParseSchema(tokens_, &has_star));
  if (has_star) operation.options["*"];
  return {};
}

// options["name"] [with (keys)]
Status Parser::ParseRender(Operation& operation) {
  RETURN_IF_ERROR(ParseAlias(operation));
  while (SeesNameAnd("=")) {  // As it was written before there was `with`.
    ASSIGN_OR_RETURN(operation.keys.emplace_back(), ParseItem());
  }
  return ParseProperties(operation);
}

// options["name"] from operands[0] to operands[1] step operands[2]
Status Parser::ParseRange(Operation& operation) {
  RETURN_IF_ERROR(ParseAlias(operation));
  for (const std::string_view keyword : {"from", "to", "step"}) {
    RETURN_IF_ERROR(ParseAfter(keyword, operation.operands.emplace_back()));
  }
  return {};
}

// (schema) [operands]
Status Parser::ParseDataTable(Operation& operation) {
  ASSIGN_OR_RETURN(operation.schema, ParseSchema(tokens_));
  return ParseBracketed("[", "]", [&]() -> Status {
    ASSIGN_OR_RETURN(operation.operands.emplace_back(), ParseExpression());
    return {};
  });
}

}  // namespace parallax::lang::kql
