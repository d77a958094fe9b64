#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/operator.h"

namespace parallax::lang::mongo {
namespace {

constexpr auto kOperatorsNotOffered = std::to_array<std::string_view>({"$createObjectId",
                                                                       "$createUUID",
                                                                       "$currentDate",
                                                                       "$deserializeEJSON",
                                                                       "$function",
                                                                       "$hash",
                                                                       "$hexHash",
                                                                       "$median",
                                                                       "$meta",
                                                                       "$percentile",
                                                                       "$serializeEJSON",
                                                                       "$sigmoid",
                                                                       "$similarityCosine",
                                                                       "$similarityDotProduct",
                                                                       "$similarityEuclidean",
                                                                       "$subtype",
                                                                       "$toArray",
                                                                       "$toHashedIndexKey",
                                                                       "$toObject",
                                                                       "$toUUID",
                                                                       "$top",
                                                                       "$topN",
                                                                       "$bottom",
                                                                       "$bottomN"});

bool IsNonAscii(char c) { return static_cast<unsigned char>(c) >= 0x80; }

// Names that start with a capital are the system's.
Status CheckNameOfVariable(std::string_view name, bool allows_capital) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || IsNonAscii(c); };
  const auto is_allowed = [&](char c) {
    return is_letter(AsciiLower(c)) || (c >= '0' && c <= '9') || c == '_';
  };
  if (!name.empty() && is_letter(allows_capital ? AsciiLower(name[0]) : name[0]) &&
      std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return Refuse(Code::kFailedToParse, "'{}' is not a valid name for a variable", Abbreviate(name));
}

bool IsPath(Value source) { return source.is_string() && source.string().starts_with('$'); }

// Spares a long list of scalars from being parsed one by one.
bool IsLiteral(Value source) {
  for (const auto& [index, element] : source) {
    if (source.is_object() || !element.empty() || IsPath(element)) return false;
  }
  return true;
}

Result<Expression> Computed(const Expression& expression, Context& context) {
  ASSIGN_OR_RETURN(const Value value, Evaluate(expression, context));
  return Expression::Constant(value);
}

}  // namespace

Status CheckVariableName(std::string_view name) {
  return CheckNameOfVariable(name, name == "CURRENT");
}

std::size_t ExpressionParser::Declare(std::string_view name) {
  locals_.push_back(name);
  return locals_.size() - 1;
}

Result<Expression> ExpressionParser::Parse(Value source) {
  if (!source.exists()) return Expression();
  if (IsPath(source)) return ParsePath(source.string());
  if (IsLiteral(source)) return Expression{.kind = Expression::Kind::kConstant, .constant = source};

  const std::size_t uses_before = uses_of_variables_;
  ASSIGN_OR_RETURN(Expression expression, source.is_array() ? ParseCall(*FindOperator("[]"), source)
                                                            : ParseObject(source));
  const bool is_known = std::ranges::all_of(expression.arguments, [](const Expression& argument) {
    return argument.is_constant() || argument.is_absent();
  });
  if (!is_known || (expression.op != nullptr && expression.op->name == "$rand")) return expression;

  // A failure that depends on a variable may be in a branch that is never taken.
  Result<Expression> constant = Fold(expression);
  return constant || uses_of_variables_ == uses_before ? constant : expression;
}

Result<Expression> ExpressionParser::Fold(const Expression& expression) {
  // Memory is counted across all constants, since a short expression can make a large one.
  const Context::Mark before = constants_.mark();
  Result<Expression> folded = Computed(expression, constants_);
  constants_.Rewind(before);
  if (folded) RETURN_IF_ERROR(constants_.Count(folded->constant));
  return folded;
}

Result<Expression> ExpressionParser::ParsePath(std::string_view text) {
  if (text == "$") return Refuse(Code{16872}, "'$' by itself is not a valid field path");
  if (!text.starts_with("$$")) {
    ASSIGN_OR_RETURN(Path path, ParseFieldPath(text.substr(1)));
    return ParseVariable("CURRENT", std::move(path));
  }
  const std::string_view name = text.substr(2, text.find('.') - 2);
  RETURN_IF_ERROR(CheckNameOfVariable(name, true));
  ASSIGN_OR_RETURN(Path path, ParseFieldPath(text.substr(2)));
  path.erase(path.begin());
  return ParseVariable(name, std::move(path));
}

Result<Expression> ExpressionParser::ParseVariable(std::string_view name, Path path) {
  Expression found{.kind = Expression::Kind::kLocalPath, .path = std::move(path)};
  for (found.slot = locals_.size(); found.slot-- > 0;) {
    if (locals_[found.slot] == name) return found;
  }
  found.kind = Expression::Kind::kRootPath;
  if (name == "ROOT" || name == "CURRENT") return found;

  std::optional<Value> value = variables_.Find(name);
  if (name == "NOW") value = Value::Date(variables_.now().time_since_epoch().count());
  if (name == "REMOVE") value = Value();
  if (name == "CLUSTER_TIME" || name == "USER_ROLES" || name == "SEARCH_META") {
    return Unsupported(Formatted("$${}", name));
  }
  if (!value) return Refuse(Code{17276}, "Use of undefined variable: {}", Abbreviate(name));
  ++uses_of_variables_;
  constants_.set_root(*value);
  return Fold(found);
}

Result<Expression> ExpressionParser::ParseObject(Value object) {
  const auto [first, arguments] = *object.begin();
  if (first.starts_with('$')) {
    if (object.size() != 1) {
      return Refuse(Code{15983}, "An object that is an expression must have exactly one field: {}",
                    Describe(object));
    }
    if (const Operator* op = FindOperator(first)) return ParseCall(*op, arguments);
    if (std::ranges::contains(kOperatorsNotOffered, first)) return Unsupported(first);
    return Refuse(Code::kInvalidPipelineOperator, "Unrecognized expression '{}'",
                  Abbreviate(first));
  }

  Expression parsed{.kind = Expression::Kind::kObject};
  std::set<std::string_view> names;
  for (const auto& [name, value] : object) {
    if (name.empty()) return Refuse(Code{15998}, "A field of an object cannot have an empty name");
    if (name.contains('.')) {
      return Refuse(Code{16412}, "The field name '{}' may not contain '.'", Abbreviate(name));
    }
    RETURN_IF_ERROR(ParseFieldPath(name));
    if (!names.insert(name).second) {
      return Refuse(Code{16406}, "An object has the field '{}' twice", Abbreviate(name));
    }
    parsed.path.push_back(name);
    ASSIGN_OR_RETURN(parsed.arguments.emplace_back(), Parse(value));
  }
  return parsed;
}

Result<Expression> ExpressionParser::ParseCall(const Operator& op, Value arguments) {
  Expression call{.kind = Expression::Kind::kCall, .op = &op};
  if (op.parse != nullptr) {
    RETURN_IF_ERROR(op.parse(*this, arguments, call));
  } else {
    RETURN_IF_ERROR(op.named.list.empty() ? ParseListed(arguments, call)
                                          : ParseNamed(arguments, call));
  }
  if (op.prepare != nullptr) RETURN_IF_ERROR(op.prepare(call));
  return call;
}

Status ExpressionParser::Append(Value source, Expression& call) {
  ASSIGN_OR_RETURN(Expression argument, Parse(source));
  call.arguments.push_back(std::move(argument));
  return {};
}

Status ExpressionParser::ParseListed(Value arguments, Expression& call) {
  for (const Value source : arguments.is_array() ? Elements(arguments) : std::vector{arguments}) {
    RETURN_IF_ERROR(Append(source, call));
  }
  const Operator& op = *call.op;
  const std::size_t count = call.arguments.size();
  if (count >= op.least && count <= op.most) return {};
  if (op.least == op.most) {
    return Refuse(Code{16020}, "Expression {} takes exactly {} arguments, but was given {}",
                  op.name, op.least, count);
  }
  return Refuse(Code{28667}, "Expression {} takes from {} to {} arguments, but was given {}",
                op.name, op.least, op.most, count);
}

Status ExpressionParser::ParseNamed(Value arguments, Expression& call) {
  ASSIGN_OR_RETURN(const auto sources, call.op->named.Read(call.op->name, arguments));
  for (const Value source : sources) RETURN_IF_ERROR(Append(source, call));
  return {};
}

}  // namespace parallax::lang::mongo
