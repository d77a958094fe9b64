#include "lang/nosql/binder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "base/limits.h"
#include "lang/nosql/evaluator.h"
#include "lang/nosql/parser.h"
#include "lang/nosql/words.h"

namespace parallax::lang::nosql {
namespace {

using Op = Expression::Op;

template <typename... Args>
std::unexpected<Error> Refuse(const Expression& culprit, std::format_string<const Args&...> format,
                              const Args&... arguments) {
  return syntax::At(culprit.position, Fail(ErrorCode::kInvalidArgument, format, arguments...));
}

bool IsConstant(const Expression& expression) { return expression.op == Op::kConstant; }

// `replacement` keeps the place and the spelling of what it replaces.
void ReplaceNode(Expression& expression, Expression replacement) {
  replacement.position = expression.position;
  replacement.text = expression.text;
  expression = std::move(replacement);
}

// What a chain of properties and indexes starts from.
Expression& RootOf(Expression& path) {
  return path.op == Op::kProperty || path.op == Op::kIndex ? RootOf(path.operands[0]) : path;
}

// As /a/b, or empty if it is not made of the document's properties.
std::string PolicyPath(const Expression& path) {
  if (path.op != Op::kProperty) return "";
  const std::string parent = PolicyPath(path.operands[0]);
  return parent.empty() && !path.operands[0].is_document() ? "" : parent + "/" + path.name;
}

class Binder {
 public:
  explicit Binder(const Settings& settings) : settings_(settings) {
    context_.is_planar = settings.is_planar;
  }

  std::size_t slots() const { return slots_; }

  // `reads_container` is for the outermost query, and for a subquery that is its first source.
  Status BindSelect(Select& select, bool reads_container) {
    const std::size_t outer_names = names_.size();
    for (Source& source : select.sources) {
      RETURN_IF_ERROR(
          BindSource(select, source, reads_container && &source == select.sources.data()));
      if (source.alias.empty()) continue;
      if (std::ranges::contains(std::span(names_).subspan(outer_names), source.alias,
                                &Name::first)) {
        return Refuse(source.collection, "the alias '{}' is used twice", Abbreviate(source.alias));
      }
      names_.emplace_back(source.alias, source.slot);
    }
    if (select.where) RETURN_IF_ERROR(BindExpression(*select.where));
    for (Expression& key : select.group_by) RETURN_IF_ERROR(BindExpression(key));
    if (select.is_ranked) {
      RETURN_IF_ERROR(BindRanking(select));
    } else {
      for (SortKey& key : select.order_by) RETURN_IF_ERROR(BindSortKey(key));
    }
    RETURN_IF_ERROR(BindProjection(select));
    names_.resize(outer_names);
    return {};
  }

 private:
  using Name = std::pair<std::string, std::size_t>;

  Status BindSource(Select& select, Source& source, bool reads_container) {
    Expression& collection = source.collection;
    if (reads_container && collection.op == Op::kOnlyRow) {
      RETURN_IF_ERROR(BindSubquery(collection, true));
    } else {
      if (reads_container) {
        Expression& container = RootOf(collection);
        if (container.op != Op::kName)
          return Refuse(container, "FROM must start with a name for the container, or a subquery");
        ReplaceNode(container, {.op = Op::kSlot, .slot = kDocumentSlot});
        select.scans = true;
      }
      RETURN_IF_ERROR(BindExpression(collection));
    }
    source.slot = collection.op == Op::kSlot && !source.iterates ? collection.slot : slots_++;
    return {};
  }

  Status BindSubquery(Expression& expression, bool reads_container) {
    if (!expression.subquery->order_by.empty())
      return Refuse(expression, "ORDER BY is not supported in a subquery");
    return BindSelect(*expression.subquery, reads_container);
  }

  Status BindSortKey(SortKey& key) {
    Expression& expression = key.expression;
    const bool is_path = RootOf(expression).op == Op::kName;
    if (!is_path && !expression.is_score() && !expression.calls("ST_DISTANCE")) {
      return Refuse(
          expression,
          "ORDER BY takes a property path; to sort by an expression, make it a computed property");
    }
    RETURN_IF_ERROR(BindExpression(expression));
    if (is_path || !expression.calls("VectorDistance")) return {};
    if (key.has_direction)
      return Refuse(expression,
                    "ORDER BY VectorDistance takes no direction: the nearest come first");
    key.is_descending = !IsNearestLeast(expression);
    return {};
  }

  // Leaves a sort key for each score.
  Status BindRanking(Select& select) {
    Expression ranking = std::move(select.order_by[0].expression);
    select.order_by.clear();
    if (select.sources.size() != 1 || select.sources[0].slot != kDocumentSlot ||
        select.is_distinct || !select.group_by.empty() || HasAggregate(select.projection)) {
      return Refuse(ranking,
                    "ORDER BY RANK takes whole documents, with no JOIN, DISTINCT or aggregate");
    }
    if (!ranking.calls("RRF")) return BindScore(select, std::move(ranking), 1);
    std::vector<Expression>& scores = ranking.operands;
    Value weights;
    if (scores.back().op != Op::kCall) {
      RETURN_IF_ERROR(BindExpression(scores.back()));
      weights = scores.back().constant;
      scores.pop_back();
      const auto is_number = [](std::string_view, const Value& each) {
        return each.is(Kind::kNumber);
      };
      if (!weights.is(Kind::kArray) || weights.Count() != scores.size() ||
          !weights.ForEach(is_number))
        return Refuse(ranking, "RRF takes scores, and then may take an array of a weight for each");
    }
    if (scores.size() > kMostScores) return Refuse(ranking, "RRF may have {} scores", kMostScores);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      RETURN_IF_ERROR(BindScore(select, std::move(scores[i]),
                                weights.is_defined() ? weights.Element(i).number() : 1));
    }
    return {};
  }

  Status BindScore(Select& select, Expression score, double weight) {
    const bool is_text = score.calls("FullTextScore");
    if (!is_text && !score.calls("VectorDistance"))
      return Refuse(score, "ORDER BY RANK takes FullTextScore, VectorDistance, or RRF of those");
    for (Expression& operand : score.operands) {
      RETURN_IF_ERROR(BindExpression(operand));
      if (is_text && &operand != score.operands.data() && !operand.constant.is_defined())
        return Refuse(operand, "a term of FullTextScore must be a constant or a parameter");
    }
    if (!is_text) ApplyEmbeddingPolicy(score);
    select.order_by.push_back(
        {.expression = std::move(score), .is_descending = weight >= 0, .weight = std::abs(weight)});
    return {};
  }

  Status BindProjection(Select& select) {
    Expression& projection = select.projection;
    if (select.shape == Select::Shape::kStar) {
      if (select.sources.size() != 1 || !select.group_by.empty()) {
        return Refuse(projection, "SELECT * needs a FROM, and can have neither JOIN nor GROUP BY");
      }
      projection.op = Op::kSlot;
      projection.slot = select.sources[0].slot;
      projection.text = select.sources[0].alias;
      return {};
    }
    if (select.shape == Select::Shape::kValue) {
      RETURN_IF_ERROR(BindExpression(projection, true));
    } else {
      for (Expression& item : projection.operands) RETURN_IF_ERROR(BindExpression(item, true));
    }
    if (select.group_by.empty() && !HasAggregate(projection)) return {};
    if (!select.group_by.empty() && !select.order_by.empty()) {
      return Refuse(select.order_by[0].expression, "ORDER BY cannot be used with GROUP BY");
    }
    select.order_by.clear();  // There is one row at most.
    select.first_group_slot = slots_;
    slots_ += select.group_by.size();
    if (select.shape == Select::Shape::kValue) return Regroup(select, projection, false);
    for (Expression& item : projection.operands) RETURN_IF_ERROR(Regroup(select, item, false));
    return {};
  }

  static bool HasAggregate(const Expression& expression) {
    return expression.op == Op::kAggregate ||
           std::ranges::any_of(expression.operands, HasAggregate);
  }

  // Rewrites part of a projection in terms of the group's slots.
  Status Regroup(Select& select, Expression& expression, bool is_in_subquery) {
    if (expression.op == Op::kAggregate && !is_in_subquery) {
      Expression slot{.op = Op::kSlot,
                      .position = expression.position,
                      .text = expression.text,
                      .slot = slots_++};
      select.aggregates.push_back(std::exchange(expression, std::move(slot)));
      return {};
    }
    for (std::size_t i = 0; i < select.group_by.size(); ++i) {
      if (!context_.Spend(select.group_by[i].constant.bytes())) return context_.status();
      if (!SameExpression(select.group_by[i], expression)) continue;
      ReplaceNode(expression, {.op = Op::kSlot, .slot = select.first_group_slot + i});
      return {};
    }
    if (expression.op == Op::kSlot &&
        std::ranges::contains(select.sources, expression.slot, &Source::slot)) {
      return Refuse(expression,
                    "'{}' is used outside both the aggregates and the GROUP BY expressions",
                    Abbreviate(expression.text));
    }
    Status status;
    ForEachChild(expression, [&](Expression& child) {
      if (status) status = Regroup(select, child, is_in_subquery || expression.subquery != nullptr);
    });
    return status;
  }

  Status BindExpression(Expression& expression, bool allows_aggregates = false) {
    if (++terms_ > kMostTerms)
      return Refuse(expression, "the query has more than {} terms", kMostTerms);
    if (expression.op == Op::kName) return BindName(expression);
    if (expression.subquery) return BindSubquery(expression, false);
    if (expression.op == Op::kAggregate && !std::exchange(allows_aggregates, false)) {
      return Refuse(expression, "an aggregate belongs in the SELECT list, and outside any other");
    }
    for (Expression& operand : expression.operands)
      RETURN_IF_ERROR(BindExpression(operand, allows_aggregates));
    if (expression.op == Op::kIndex && expression.operands[1].constant.is(Kind::kString) &&
        IsConstant(expression.operands[1])) {
      expression.op = Op::kProperty;
      expression.name = expression.operands[1].constant.string();
      expression.operands.pop_back();
      context_.Hold(expression.name.size());
    }
    if (expression.op == Op::kProperty && expression.operands[0].is_document())
      return BindDocumentProperty(expression);
    if (expression.calls("FullTextScore") || expression.calls("RRF"))
      return Refuse(expression, "{} belongs in ORDER BY RANK", expression.function->name);
    if (expression.calls("VectorDistance")) ApplyEmbeddingPolicy(expression);
    if (expression.op == Op::kCall && expression.function->name.contains("FullText"))
      RETURN_IF_ERROR(ApplyTextPolicy(expression));
    Simplify(expression);
    return context_.status();
  }

  Status BindName(Expression& name) {
    const auto innermost_first = names_ | std::views::reverse;
    const auto found = std::ranges::find(innermost_first, name.name, &Name::first);
    if (found == innermost_first.end())
      return Refuse(name, "'{}' is not an alias from FROM or JOIN", Abbreviate(name.name));
    ReplaceNode(name, {.op = Op::kSlot, .slot = found->second});
    return {};
  }

  Status BindDocumentProperty(Expression& property) {
    const auto& computed = settings_.computed_properties;
    const auto found =
        std::ranges::find(computed, property.name, &Settings::ComputedProperty::name);
    if (found == computed.end() || is_in_computed_property_) return context_.status();
    if (!context_.Hold(found->query.size())) return context_.status();
    ASSIGN_OR_RETURN(Select definition, Parse(found->query, {}));
    is_in_computed_property_ = true;
    RETURN_IF_ERROR(BindSelect(definition, true));
    is_in_computed_property_ = false;
    ReplaceNode(property, std::move(definition.projection));
    return {};
  }

  // A call that names no distance function takes that of the path.
  void ApplyEmbeddingPolicy(Expression& call) const {
    auto& operands = call.operands;
    const auto policy =
        std::ranges::find_if(settings_.embeddings, [&](const Settings::Embedding& embedding) {
          return embedding.path == PolicyPath(operands[0]) ||
                 embedding.path == PolicyPath(operands[1]);
        });
    if (policy == settings_.embeddings.end()) return;
    if (operands.size() > 3 && (!IsConstant(operands[3]) ||
                                operands[3].constant.Property("distanceFunction").is_defined()))
      return;
    if (operands.size() == 2) operands.push_back({.constant = Value::Boolean(false)});
    operands.resize(4);
    operands[3].constant = Value::Builder(Kind::kObject)
                               .Add("distanceFunction", Value::String(policy->distance_function))
                               .Finish();
  }

  // Each language has functions of its own.
  Status ApplyTextPolicy(Expression& call) const {
    const auto& paths = settings_.text_paths;
    const auto path =
        std::ranges::find(paths, PolicyPath(call.operands[0]), &Settings::TextPath::path);
    ASSIGN_OR_RETURN(
        const std::size_t language,
        FindTextLanguage(path != paths.end() ? path->language : settings_.text_language));
    const std::span<const Function> functions = SearchFunctions(language);
    call.function = &*std::ranges::find(functions, call.function->name, &Function::name);
    return {};
  }

  void Simplify(Expression& expression) {
    auto& operands = expression.operands;
    const bool is_pure = expression.op != Op::kSlot && expression.op != Op::kAggregate &&
                         expression.op != Op::kUserCall &&
                         (expression.op != Op::kCall || !expression.function->is_volatile);
    if (is_pure && std::ranges::all_of(operands, IsConstant)) {
      ReplaceNode(expression, {.constant = Evaluator(context_, 0).Evaluate(expression)});
    } else if (expression.calls("ARRAY_CONTAINS") && operands.size() == 2 &&
               operands[0].constant.is(Kind::kArray) && IsConstant(operands[0])) {
      MakeAmong(expression, 1, Value(operands[0].constant));
    } else if (expression.calls("IN") &&
               std::ranges::all_of(operands | std::views::drop(1), [](const Expression& choice) {
                 return IsConstant(choice) && choice.constant.is_defined();
               })) {
      Value::Builder choices(Kind::kArray);
      for (const Expression& choice : operands | std::views::drop(1)) choices.Add(choice.constant);
      MakeAmong(expression, 0, choices.Finish());
    }
  }

  // So that a long list is searched rather than walked.
  void MakeAmong(Expression& call, std::size_t needle, const Value& choices) {
    Expression among{.op = Op::kAmong, .constant = choices};
    choices.ForEach([&](std::string_view, const Value& choice) {
      return context_.Hold(among.identities.emplace_back(IdentityOf(choice)).size() +
                           sizeof(std::string));
    });
    std::ranges::sort(among.identities);
    among.operands.push_back(std::move(call.operands[needle]));
    ReplaceNode(call, std::move(among));
  }

  // More than the longest query has, so that only computed properties can reach it.
  static constexpr std::size_t kMostTerms = limits::kNoSqlQueryBytes;
  // Each score is a query that works out all the others too.
  static constexpr std::size_t kMostScores = 16;

  const Settings& settings_;
  Context context_{std::chrono::seconds(limits::kNoSqlSeconds)};
  std::vector<Name> names_;
  std::size_t slots_ = kDocumentSlot + 1;
  std::size_t terms_ = 0;
  bool is_in_computed_property_ = false;
};

}  // namespace

Result<std::size_t> Bind(Select& select, const Settings& settings) {
  Binder binder(settings);
  RETURN_IF_ERROR(binder.BindSelect(select, true));
  return binder.slots();
}

Status CheckComputedProperty(std::string_view query) {
  ASSIGN_OR_RETURN(Select select, Parse(query, {}));
  const bool is_plain = select.shape == Select::Shape::kValue && select.sources.size() == 1 &&
                        !select.sources[0].iterates &&
                        select.sources[0].collection.op == Op::kName && !select.is_distinct &&
                        !select.limit && !select.where && select.group_by.empty() &&
                        select.order_by.empty();
  const auto is_unfit = [](const Expression& part) {
    return part.subquery || part.op == Op::kAggregate || part.op == Op::kUserCall ||
           (part.op == Op::kCall && part.function->is_volatile);
  };
  if (!is_plain || AnyWithin(select.projection, is_unfit)) {
    return Fail(ErrorCode::kInvalidArgument,
                "write SELECT VALUE ... FROM c, with no other clause, subquery, aggregate, udf, "
                "clock or RAND");
  }
  RETURN_IF_ERROR(Bind(select, {}));
  return {};
}

bool MayBeSystemProperty(std::string_view name) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"_attachments", "_etag", "_lsn", "_rid", "_self", "_ts"});
  return std::ranges::contains(kNames, name);
}

}  // namespace parallax::lang::nosql
