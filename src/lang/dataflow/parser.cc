#include "document/parser.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/format.h"
#include "base/text.h"
#include "lang/dataflow/ast.h"
#include "lang/syntax/precedence.h"

namespace parallax::lang::dataflow {
namespace {

using syntax::TokenKind;

constexpr auto kQuotings = std::to_array<syntax::Quoting>({
    {"'", "'", TokenKind::kString, syntax::Escapes::kBackslash},
    {"\"", "\"", TokenKind::kString, syntax::Escapes::kBackslash},
    {"`", "`", TokenKind::kString},
    {"{", "}", TokenKind::kQuotedName},
});
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"(",  ")",  "[",  "]", "}",  ",", ".",  ":",  ":=",  "=",  "@",
     "?",  "~>", "->", "+", "-",  "*", "/",  "%",  "===", "==", "<=>",
     "!=", "<",  "<=", ">", ">=", "!", "&&", "||", "&",   "|",  "^"});
constexpr syntax::Dialect kDialect{.quotings = kQuotings,
                                   .symbols = kSymbols,
                                   .line_comment = "//",
                                   .block_comments = syntax::BlockComments::kFlat,
                                   .parameter_marks = "$#",
                                   .word_marks = "$",
                                   .number_suffixes = true};

// Each stands for a function.
using ScriptOperator = syntax::Operator<std::string_view>;
constexpr auto kScriptOperators = [] {
  using enum syntax::Form;
  return std::to_array<ScriptOperator>({
      {"||", kList, 1, "or"},
      {"&&", kList, 2, "and"},
      {"|", kLeft, 3, "bitwiseOr"},
      {"^", kLeft, 4, "bitwiseXor"},
      {"&", kLeft, 5, "bitwiseAnd"},
      {"==", kLeft, 6, "equals"},
      {"===", kLeft, 6, "==="},
      {"!=", kLeft, 6, "notEquals"},
      {"<=>", kLeft, 6, "equalsIgnoreCase"},
      {"<", kLeft, 7, "lesser"},
      {"<=", kLeft, 7, "lesserOrEqual"},
      {">", kLeft, 7, "greater"},
      {">=", kLeft, 7, "greaterOrEqual"},
      {"+", kLeft, 8, "add"},
      {"-", kLeft, 8, "minus"},
      {"*", kLeft, 9, "multiply"},
      {"/", kLeft, 9, "divide"},
      {"%", kLeft, 9, "mod"},
      {"!", kPrefix, 10, "not"},
      {"-", kPrefix, 10, "negate"},
      {".", kMixed, 11},
      {"[", kMixed, 11, "at"},
      {"?", kMixed, 11},
  });
}();

Node LiteralNode(syntax::Position position, Kind kind, plan::OwnedValue value) {
  return {.position = position, .type = {kind}, .literal = std::move(value)};
}

Node Around(Node::Form form, syntax::Position position, std::string_view text, Node child) {
  Node node{form, position, std::string(text)};
  node.children.push_back(std::move(child));
  return node;
}

Result<Node> ReadNumber(const syntax::Token& token) {
  std::string_view digits = token.spelling;
  const bool is_hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  const char suffix = AsciiLower(digits.back());
  const bool is_real = !is_hexadecimal && (suffix == 'f' || suffix == 'd');
  if (is_real || suffix == 'l') digits.remove_suffix(1);
  if (is_hexadecimal) digits.remove_prefix(2);
  std::int64_t integer = 0;
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), integer, is_hexadecimal ? 16 : 10);
  if (!is_real && error == std::errc() && end == digits.end()) {
    const bool is_long = suffix == 'l' || integer > std::numeric_limits<std::int32_t>::max();
    return LiteralNode(token.position, is_long ? Kind::kLong : Kind::kInteger, integer);
  }
  const std::optional<double> real = ParseNumber<double>(digits);
  if (!real || is_hexadecimal || suffix == 'l') {
    return syntax::At(token.position,
                      Invalid("'{}' is not a number, or is too large", Abbreviate(token.spelling)));
  }
  Node node = LiteralNode(token.position, Kind::kDouble, *real);
  return suffix == 'f' ? Around(Node::Form::kCall, token.position, "toFloat", node) : node;
}

class ScriptParser {
 public:
  using Node = dataflow::Node;
  using Form = Node::Form;

  ScriptParser(std::vector<syntax::Token> tokens, bool is_inner)
      : tokens_(std::move(tokens), kDialect), is_inner_(is_inner) {}

  Result<Script> ParseAll() {
    Script script;
    if (tokens_.Accept("parameters (")) {
      while (!tokens_.Accept("}")) {
        if (!script.parameters.empty()) RETURN_IF_ERROR(tokens_.Expect(","));
        ASSIGN_OR_RETURN(script.parameters.emplace_back(), ParseParameter());
      }
    }
    while (!AtEnd()) {
      ASSIGN_OR_RETURN(script.steps.emplace_back(), ParseStep());
    }
    return script;
  }

  Result<Node> ParseWholeExpression() {
    ASSIGN_OR_RETURN(Node node, ParseExpression());
    if (!AtEnd()) return tokens_.Unexpected("an operator");
    return node;
  }

  // For ParseOperators.
  static const auto& operators() { return kScriptOperators; }

  Result<Node> ParseOperand() {
    const syntax::Token& token = tokens_.Peek();
    if (token.kind == TokenKind::kNumber) return ReadNumber(tokens_.Next());
    if (token.kind == TokenKind::kString) return ReadString(tokens_.Next());
    if (token.kind == TokenKind::kParameter || tokens_.Sees(":")) return ParseVariable();
    if (tokens_.Accept("[")) return ParseCollection(token.position);
    if (tokens_.Sees("(") || tokens_.Accept("@")) {
      Node group{Form::kStruct, token.position};
      RETURN_IF_ERROR(ParseArguments(group));
      const bool is_bracketed = token.spelling == "(" && group.children.size() == 1 &&
                                group.children[0].form < Form::kOption;
      return is_bracketed ? std::move(group.children[0]) : std::move(group);
    }
    if (!AtName()) return tokens_.Unexpected("an expression");
    return ParseNameOrCall();
  }

  Result<Node> Apply(const ScriptOperator& op, syntax::Position position,
                     std::vector<Node> operands) {
    Node node{Form::kCall, position, std::string(op.meaning), std::move(operands)};
    if (op.phrase == ".") {
      node.form = Form::kMember;
      ASSIGN_OR_RETURN(node.text, ParseName("the name of a member"));
    } else if (op.phrase == "?") {
      node.form = Form::kCast;
      ASSIGN_OR_RETURN(node.type, ParseType());
    } else if (op.phrase == "[") {
      ASSIGN_OR_RETURN(node.children.emplace_back(), ParseExpression());
      RETURN_IF_ERROR(tokens_.Expect("]"));
    }
    return node;
  }

 private:
  bool AtEnd() const { return tokens_.Peek().kind == TokenKind::kEnd; }
  bool AtName() const {
    return tokens_.Peek().kind == TokenKind::kWord || tokens_.Peek().kind == TokenKind::kQuotedName;
  }

  std::string TextSince(const syntax::Token& first) const {
    return {first.spelling.begin(), tokens_.Previous().spelling.end()};
  }

  Result<std::string> ParseName(std::string_view expected) {
    if (!AtName()) return tokens_.Unexpected(expected);
    return tokens_.Next().text;
  }

  Result<Node> ParseExpression() { return syntax::ParseOperators(tokens_, *this); }

  Result<Parameter> ParseParameter() {
    Parameter parameter;
    ASSIGN_OR_RETURN(parameter.name, ParseName("the name of a parameter, or '}'"));
    RETURN_IF_ERROR(tokens_.Expect("as"));
    ASSIGN_OR_RETURN(parameter.type, ParseType());
    if (tokens_.Accept("(")) {
      const syntax::Token& first = tokens_.Peek();
      ASSIGN_OR_RETURN(Node fallback, ParseExpression());
      parameter.fallback = std::make_shared<const Node>(std::move(fallback));
      parameter.fallback_text = TextSince(first);
      RETURN_IF_ERROR(tokens_.Expect(")"));
    }
    return parameter;
  }

  Result<Step> ParseStep() {
    const syntax::Token& first = tokens_.Peek();
    Step step{.position = first.position};
    while (!tokens_.Sees("(", 1) && (step.inputs.empty() || tokens_.Accept(","))) {
      ASSIGN_OR_RETURN(step.inputs.emplace_back(), ParseName("the name of a stream"));
      if (!tokens_.Accept("@")) continue;
      ASSIGN_OR_RETURN(const std::string branch, ParseName("the name of a branch"));
      step.inputs.back() += "@" + branch;
    }
    Node call{Form::kCall, tokens_.position()};
    ASSIGN_OR_RETURN(step.operation = call.text, ParseName("a transformation, such as derive"));
    RETURN_IF_ERROR(ParseArguments(call));
    step.call = std::make_shared<const Node>(std::move(call));
    RETURN_IF_ERROR(tokens_.Expect("~>"));
    ASSIGN_OR_RETURN(step.name, ParseName("a name for the stream"));
    if (tokens_.Accept("@ (")) {
      do {
        ASSIGN_OR_RETURN(step.branches.emplace_back(), ParseName("the name of a branch"));
      } while (tokens_.Accept(","));
      RETURN_IF_ERROR(tokens_.Expect(")"));
    }
    step.text = TextSince(first);
    return step;
  }

  Status ParseArguments(Node& call) {
    RETURN_IF_ERROR(tokens_.Expect("("));
    if (tokens_.Accept(")")) return {};
    do {
      ASSIGN_OR_RETURN(call.children.emplace_back(), ParseArgument());
    } while (tokens_.Accept(","));
    if (!tokens_.Accept(")")) return tokens_.Unexpected("',' or ')'");
    return {};
  }

  Result<Node> ParseArgument() {
    const syntax::Token& first = tokens_.Peek();
    if (AtName() && tokens_.Sees("as", 1)) return ParseDeclaration();
    if (AtName() && (tokens_.Sees(":", 1) || tokens_.Sees(":=", 1))) {
      tokens_.Next();
      const Form form = tokens_.Next().spelling == ":" ? Form::kOption : Form::kLocal;
      ASSIGN_OR_RETURN(Node value, ParseExpression());
      return Around(form, first.position, first.text, std::move(value));
    }
    ASSIGN_OR_RETURN(Node node, ParseExpression());
    if (!tokens_.Accept("=")) return node;
    node = Around(Form::kAssignment, first.position, "", std::move(node));
    ASSIGN_OR_RETURN(node.children.emplace_back(), ParseExpression());
    return node;
  }

  Result<Node> ParseDeclaration() {
    Node node{Form::kDeclaration, tokens_.position()};
    ASSIGN_OR_RETURN(node.text, ParseName("the name of a column"));
    RETURN_IF_ERROR(tokens_.Expect("as"));
    ASSIGN_OR_RETURN(node.type, ParseType());
    while (tokens_.Peek().kind == TokenKind::kString && node.children.size() < 2) {
      node.children.push_back(LiteralNode(node.position, Kind::kString, tokens_.Next().text));
    }
    return node;
  }

  Result<Type> ParseType() {
    return tokens_.Nested([&]() -> Result<Type> {
      ASSIGN_OR_RETURN(Type type, tokens_.Accept("(")   ? ParseStructType()
                                  : tokens_.Accept("[") ? ParseMapType()
                                                        : ParseScalarType());
      while (tokens_.Accept("[ ]")) {
        RETURN_IF_ERROR(tokens_.Deepen());
        type = ArrayOf(std::move(type));
      }
      return type;
    });
  }

  Result<Type> ParseStructType() {
    Type type{Kind::kStruct};
    while (!tokens_.Accept(")")) {
      if (!type.members.empty()) RETURN_IF_ERROR(tokens_.Expect(","));
      ASSIGN_OR_RETURN(Node member, ParseDeclaration());
      if (!member.children.empty()) {
        return syntax::At(member.position, Unsupported("a format for a member of a structure"));
      }
      type.members.push_back({std::move(member.text), std::move(member.type)});
    }
    return type;
  }

  Result<Type> ParseMapType() {
    ASSIGN_OR_RETURN(Type key, ParseScalarType());
    RETURN_IF_ERROR(tokens_.Expect(","));
    ASSIGN_OR_RETURN(Type value, ParseType());
    RETURN_IF_ERROR(tokens_.Expect("]"));
    return MapOf(std::move(key), std::move(value));
  }

  Result<Type> ParseScalarType() {
    const std::optional<Kind> kind = FindKind(tokens_.Peek().spelling);
    if (!kind) return tokens_.Unexpected("a type, such as string");
    const syntax::Position position = tokens_.Next().position;
    if (kind != Kind::kDecimal) return Type{*kind};
    if (!tokens_.Sees("(") || !tokens_.Sees(",", 2)) return DecimalOf(10, 2);
    const auto precision = ParseNumber<int>(tokens_.Peek(1).spelling);
    const auto scale = ParseNumber<int>(tokens_.Peek(3).spelling);
    tokens_.Take(4);
    RETURN_IF_ERROR(tokens_.Expect(")"));
    return syntax::Locate(position, DecimalOf(precision.value_or(0), scale.value_or(-1)));
  }

  Result<Node> ParseVariable() {
    Node node{Form::kVariable, tokens_.position(), tokens_.Next().text};
    if (node.text.size() > 1) return node;
    ASSIGN_OR_RETURN(const std::string name, ParseName("a name"));
    node.text += name;
    return node;
  }

  // An array, or a map of key -> value.
  Result<Node> ParseCollection(syntax::Position position) {
    if (tokens_.Accept("-> ]") || tokens_.Accept(": ]")) {
      return Node{Form::kCall, position, "associate"};
    }
    Node node{Form::kCall, position, "array"};
    while (!tokens_.Accept("]")) {
      if (!node.children.empty() && !tokens_.Accept(",")) return tokens_.Unexpected("',' or ']'");
      ASSIGN_OR_RETURN(node.children.emplace_back(), ParseExpression());
      if (node.children.size() == 1 && tokens_.Sees("->")) node.text = "associate";
      if (node.text == "array") continue;
      RETURN_IF_ERROR(tokens_.Expect("->"));
      ASSIGN_OR_RETURN(node.children.emplace_back(), ParseExpression());
    }
    return node;
  }

  Result<Node> ParseNameOrCall() {
    const syntax::Token& first = tokens_.Next();
    Node node{Form::kName, first.position, first.text};
    if (tokens_.Peek().spelling.starts_with('#')) {
      node.form = Form::kCacheCall;
      node.stream = std::exchange(node.text, tokens_.Next().text.substr(1));
    } else if (first.kind == TokenKind::kWord && tokens_.Sees("(")) {
      node.form = Form::kCall;
    }
    if (!node.is(Form::kName)) RETURN_IF_ERROR(ParseArguments(node));
    while (node.is(Form::kName) && tokens_.Accept("@")) {
      node.stream.append(node.stream.empty() ? "" : "@").append(node.text);
      ASSIGN_OR_RETURN(node.text, ParseName("the name of a column"));
    }
    return node;
  }

  // Between double quotes, {expression} stands for its value.
  Result<Node> ReadString(const syntax::Token& token) const {
    const auto piece = [&](std::string_view text) {
      return LiteralNode(token.position, Kind::kString, std::string(text));
    };
    std::string_view rest = token.text;
    if (!token.spelling.starts_with('"') || !rest.contains('{')) return piece(rest);
    if (is_inner_) return syntax::At(token.position, Unsupported("interpolation inside a string"));
    Node joined{Form::kCall, token.position, "concat"};
    for (std::size_t open = rest.find('{'); open != std::string_view::npos; open = rest.find('{')) {
      std::size_t close = open + 1;
      for (int depth = 1; close < rest.size(); ++close) {
        depth += rest[close] == '{' ? 1 : rest[close] == '}' ? -1 : 0;
        if (depth == 0) break;
      }
      if (close == rest.size()) return InvalidAt(joined, "a '{{' in the string has no '}}'");
      ASSIGN_OR_RETURN(Node inner, ParseInnerExpression(rest.substr(open + 1, close - open - 1),
                                                        token.position));
      joined.children.push_back(piece(rest.substr(0, open)));
      joined.children.push_back(Around(Form::kCall, token.position, "toString", std::move(inner)));
      rest.remove_prefix(close + 1);
    }
    joined.children.push_back(piece(rest));
    return joined;
  }

  syntax::TokenStream tokens_;
  bool is_inner_;
};

}  // namespace

const Node* Node::FindClause(std::string_view name) const {
  const auto found =
      std::ranges::find_if(children, [&](const Node& each) { return each.is_call(name); });
  return found == children.end() ? nullptr : &*found;
}

const Node* Node::FindOption(std::string_view name) const {
  const auto found = std::ranges::find_if(
      children, [&](const Node& each) { return each.is(Form::kOption) && each.text == name; });
  return found == children.end() ? nullptr : found->children.data();
}

Result<Script> ParseSteps(std::string_view text) {
  if (!document::IsValidUtf8(text)) return Invalid("the script is not valid UTF-8");
  // Braces quote names, except for those around the parameters, which the lexer must not see.
  std::string copy(text);
  constexpr std::size_t kMostTried = 16;  // Those before it are in comments.
  std::size_t brace = text.find('{');
  for (std::size_t i = 0; i < kMostTried && brace != std::string::npos; ++i) {
    // A comment that has not ended would swallow the mark.
    const std::string start = copy.substr(0, brace) + "(";
    const auto tokens = syntax::Tokenize(start, kDialect);
    if (tokens && tokens->size() > 2) {
      if (tokens->size() == 3 && tokens->front().spelling == "parameters") copy[brace] = '(';
      break;
    }
    brace = text.find('{', brace + 1);
  }
  ASSIGN_OR_RETURN(std::vector<syntax::Token> tokens, syntax::Tokenize(copy, kDialect));
  return ScriptParser(std::move(tokens), false).ParseAll();
}

Result<Node> ParseInnerExpression(std::string_view text, syntax::Position position) {
  Result<std::vector<syntax::Token>> tokens = syntax::Tokenize(text, kDialect);
  if (!tokens) {
    std::string_view message = tokens.error().message;
    syntax::TakePosition(message);
    return syntax::At(position, Invalid("{}", message));
  }
  for (syntax::Token& token : *tokens) token.position = position;
  return ScriptParser(*std::move(tokens), true).ParseWholeExpression();
}

}  // namespace parallax::lang::dataflow
