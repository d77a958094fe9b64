#include "lang/mongo/projection.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <utility>

#include "base/text.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/limits.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/predicate.h"

namespace parallax::lang::mongo {

enum class ShapeMode : std::uint8_t {
  kUndecided,
  kInclusion,  // Fields that are not named are dropped.
  kExclusion,
  kAddition,
};

// What becomes of one field, or of the whole document.
struct Shape {
  enum class Kind : std::uint8_t { kNested, kKept, kDropped, kComputed, kSliced, kElement };

  const Shape* Find(std::string_view field) const {
    constexpr std::size_t kMostScanned = 8;
    if (children.size() <= kMostScanned) {
      const auto found = std::ranges::find(children, field, &Shape::name);
      return found != children.end() ? &*found : nullptr;
    }
    const auto found = places.find(field);
    return found != places.end() ? &children[found->second] : nullptr;
  }

  std::string_view name;
  Kind kind = Kind::kNested;
  std::vector<Shape> children;
  std::map<std::string_view, std::size_t> places;  // In `children`.
  bool computes = false;                           // Here or below.
  bool is_positional = false;                      // Here or below.

  Expression expression;
  std::optional<Predicate> element_test;
  std::int64_t start = 0;
  std::size_t count = 0;
};

struct Projection::Tree {
  std::string fields;
  ShapeMode mode = ShapeMode::kUndecided;
  Shape root;
  Filter filter;  // Only if there is a positional operator.
};

namespace {

class ShapeParser {
 public:
  using Kind = Shape::Kind;

  // `filter` is null for a stage, which has none of find's operators.
  ShapeParser(Projection::Tree& tree, const Filter* filter, const Variables& variables)
      : tree_(tree), filter_(filter), variables_(variables), expressions_(variables) {}

  Status Parse() {
    RETURN_IF_ERROR(ParseFields(Value::Object(tree_.fields), {}));
    const Shape* id = tree_.root.Find("_id");
    if (tree_.mode == ShapeMode::kUndecided) {
      const bool includes =
          (id != nullptr && id->kind == Kind::kKept) || (has_element_ && !has_slice_);
      tree_.mode = includes ? ShapeMode::kInclusion : ShapeMode::kExclusion;
    }
    if (tree_.mode != ShapeMode::kInclusion || id != nullptr) return {};
    return Place({"_id"}, {.kind = Kind::kKept});
  }

 private:
  bool is_addition() const { return tree_.mode == ShapeMode::kAddition; }

  Status ParseFields(Value fields, const Path& parent) {
    for (auto [dotted, value] : fields) {
      const bool is_positional = dotted.ends_with(".$") && !is_addition();
      if (is_positional) dotted.remove_suffix(2);
      if (dotted.contains(".$.") && !is_addition()) {
        return Refuse(Code{31394}, "The positional operator can only end a projection's path");
      }
      if (is_addition() && !parent.empty() && dotted.contains('.')) {
        return Refuse(Code{40183}, "The dotted name '{}' cannot be in a nested object",
                      Abbreviate(dotted));
      }
      ASSIGN_OR_RETURN(Path path, ParseFieldPath(dotted));
      path.insert(path.begin(), parent.begin(), parent.end());
      if (path.size() > kMostLevels) {
        return Refuse(Code::kOverflow, "A field path has more than {} steps", kMostLevels);
      }
      RETURN_IF_ERROR(is_positional ? ParsePositional(path, value) : ParseField(path, value));
    }
    return {};
  }

  Status ParseField(const Path& path, Value value) {
    const std::string_view first = value.is_object() ? FirstName(value) : "";
    if (value.is_object() && !first.starts_with('$') && !(value.empty() && is_addition())) {
      if (value.empty()) return Refuse(Code{51270}, "An empty object is not a projection");
      return ParseFields(value, path);
    }
    if (!is_addition() && (value.is_number() || value.is(Type::kBoolean))) {
      const bool keeps = value.truthy();
      RETURN_IF_ERROR(Place(path, {.kind = keeps ? Kind::kKept : Kind::kDropped}));
      if (path == Path{"_id"}) return {};
      return keeps ? Decide(ShapeMode::kInclusion, 31253, path)
                   : Decide(ShapeMode::kExclusion, 31254, path);
    }
    if (first.starts_with('$') && value.size() != 1) {
      return Needs(is_addition() ? 40181 : 16410, "An expression", "exactly one field", value);
    }
    if (filter_ != nullptr && first == "$elemMatch") return ParseElementMatch(path, value);
    if (filter_ != nullptr && first == "$slice") {
      if (std::optional<Shape> slice = SliceOf(value.At(0))) {
        has_slice_ = true;
        return Place(path, *std::move(slice));
      }
    }
    const bool is_call = value.is_object() && !is_addition();
    if (is_call) RETURN_IF_ERROR(Decide(ShapeMode::kInclusion, 31252, path));
    ASSIGN_OR_RETURN(Expression expression, expressions_.Parse(value));
    RETURN_IF_ERROR(Place(
        path, {.kind = Kind::kComputed, .computes = true, .expression = std::move(expression)}));
    return is_addition() ? Status() : Decide(ShapeMode::kInclusion, 31310, path);
  }

  // Empty if it is not find's $slice, and so may be the expression of that name.
  static std::optional<Shape> SliceOf(Value operand) {
    const auto whole = [](Value number) -> std::int64_t {
      using Limits = std::numeric_limits<std::int32_t>;
      return IsNan(number) ? 0 : std::clamp<double>(number.number(), Limits::min(), Limits::max());
    };
    Shape slice{.kind = Kind::kSliced};
    if (operand.is_number()) {
      slice.start = std::min<std::int64_t>(whole(operand), 0);
      slice.count = std::abs(whole(operand));
      return slice;
    }
    if (!operand.is_array() || operand.size() != 2 || !operand.At(0).is_number() ||
        whole(operand.At(1)) <= 0) {
      return std::nullopt;
    }
    slice.start = whole(operand.At(0));
    slice.count = whole(operand.At(1));
    return slice;
  }

  Status ParseElementMatch(const Path& path, Value condition) {
    if (!condition.At(0).is_object())
      return Needs(31274, "$elemMatch", "an object", condition.At(0));
    if (path.size() > 1) return Refuse(Code{31275}, "$elemMatch cannot project a nested field");
    if (tree_.root.is_positional) {
      return Refuse(Code{31255}, "A projection cannot have both $elemMatch and $");
    }
    has_element_ = true;
    ASSIGN_OR_RETURN(Predicate test, ParseValuePredicate(condition, variables_));
    return Place(path, {.kind = Kind::kElement, .computes = true, .element_test = std::move(test)});
  }

  Status ParsePositional(const Path& path, Value value) {
    if (value.is_object()) return Refuse(Code{31271}, "The positional operator takes no object");
    if (!value.is_number() && !value.is(Type::kBoolean)) {
      return Refuse(Code{31308}, "The positional operator takes no literal");
    }
    if (!value.truthy()) return Refuse(Code{31395}, "The positional operator cannot exclude");
    if (filter_ == nullptr) return Refuse(Code{31324}, "$project has no positional operator");
    if (tree_.root.is_positional) return Refuse(Code{31276}, "A projection can have only one $");
    if (has_element_) return Refuse(Code{31256}, "A projection cannot have both $elemMatch and $");
    tree_.filter = *filter_;
    RETURN_IF_ERROR(Place(path, {.kind = Kind::kKept, .is_positional = true}));
    return Decide(ShapeMode::kInclusion, 31253, path);
  }

  Status Decide(ShapeMode mode, int if_mixed, const Path& path) {
    if (tree_.mode == ShapeMode::kUndecided) tree_.mode = mode;
    if (tree_.mode == mode) return {};
    return Refuse(Code{if_mixed}, "A projection cannot both include and exclude fields, as at '{}'",
                  Abbreviate(path.back()));
  }

  Status Place(const Path& path, Shape leaf) {
    Shape* shape = &tree_.root;
    for (const std::string_view& step : path) {
      shape->computes |= leaf.computes;
      shape->is_positional |= leaf.is_positional;
      const auto [place, is_new] = shape->places.try_emplace(step, shape->children.size());
      shape = is_new ? &shape->children.emplace_back(step) : &shape->children[place->second];
      const bool is_last = &step == &path.back();
      if (!is_new && (is_last || shape->kind != Kind::kNested)) {
        return Refuse(Code{is_addition() ? 40176
                           : is_last     ? 31250
                                         : 31249},
                      "Path collision at '{}'", Abbreviate(step));
      }
    }
    leaf.name = shape->name;
    *shape = std::move(leaf);
    return {};
  }

  Projection::Tree& tree_;
  const Filter* filter_;
  const Variables& variables_;
  ExpressionParser expressions_;
  bool has_slice_ = false, has_element_ = false;
};

// Writes the new shape of one document.
class Shaper {
 public:
  using Kind = Shape::Kind;

  Shaper(const Projection::Tree& tree, Value document, std::string& buffer)
      : tree_(tree), context_(document), out_(buffer) {}

  Result<Value> Run() {
    RETURN_IF_ERROR(WriteFields(tree_.root, context_.root()));
    return tree_.root.computes ? CheckComputed(out_.Finish()) : out_.Finish();
  }

 private:
  Status WriteFields(const Shape& shape, Value object) {
    std::vector<bool> is_written(shape.computes ? shape.children.size() : 0);
    for (auto field = object.begin(); field != object.end(); ++field) {
      const Shape* child = shape.Find(field->name);
      if (child == nullptr) {
        if (tree_.mode != ShapeMode::kInclusion) out_.AddEncoded(field.encoded());
      } else if (HoldsItsPlace(*child)) {
        RETURN_IF_ERROR(Write(*child, field->value));
        if (shape.computes) is_written[child - shape.children.data()] = true;
      }
    }
    for (std::size_t i = 0; i < is_written.size(); ++i) {
      const Shape& child = shape.children[i];
      if (is_written[i] || !child.computes) continue;
      RETURN_IF_ERROR(Write(child, child.kind == Kind::kElement ? object[child.name] : Value()));
    }
    return {};
  }

  bool HoldsItsPlace(const Shape& shape) const {
    return tree_.mode != ShapeMode::kInclusion ||
           (shape.kind != Kind::kComputed && shape.kind != Kind::kElement);
  }

  // The first array on the path of the positional operator is cut down to the element that matched.
  Status WriteMatched(const Shape& shape, Value array) {
    ASSIGN_OR_RETURN(const auto position, tree_.filter.MatchedPosition(context_.root()));
    const Value element = position ? array.At(*position) : Value();
    if (!element.exists()) {
      return Refuse(Code{position ? 51247 : 51246},
                    "The positional operator found no element of '{}' that the filter matched",
                    Abbreviate(shape.name));
    }
    has_matched_ = true;
    std::string buffer;
    return Write(shape, Builder(buffer, Type::kArray).Push(element).Finish());
  }

  Status Write(const Shape& shape, Value value) {
    if (shape.is_positional && value.is_array() && !has_matched_) return WriteMatched(shape, value);
    switch (shape.kind) {
      case Kind::kNested: return WriteNested(shape, value);
      case Kind::kKept: out_.Add(shape.name, value); break;
      case Kind::kDropped: break;
      case Kind::kComputed: {
        ASSIGN_OR_RETURN(const Value computed, Evaluate(shape.expression, context_));
        out_.Add(shape.name, computed);
        return context_.EndTurn({}, out_.size());
      }
      case Kind::kSliced:
        if (!value.is_array()) return Write({shape.name, Kind::kKept}, value);
        WriteArray(shape, Slice(Elements(value), shape.start, shape.count));
        break;
      case Kind::kElement: {
        Matcher matcher;
        ASSIGN_OR_RETURN(const bool has_one, matcher.Run(*shape.element_test, value));
        if (has_one) WriteArray(shape, {{value.At(*matcher.position())}});
        break;
      }
    }
    return {};
  }

  void WriteArray(const Shape& shape, std::span<const Value> elements) {
    out_.BeginArray(shape.name);
    for (const Value element : elements) out_.Push(element);
    out_.End();
  }

  Status WriteNested(const Shape& shape, Value value) {
    if (value.is_array()) {
      out_.BeginArray(shape.name);
      for (const Field& element : value) RETURN_IF_ERROR(WriteNested(shape, element.value));
      out_.End();
    } else if (value.is_object() || shape.computes) {
      out_.BeginObject(shape.name);
      RETURN_IF_ERROR(WriteFields(shape, value));
      out_.End();
    } else if (tree_.mode != ShapeMode::kInclusion) {
      out_.Add(shape.name, value);
    }
    return {};
  }

  const Projection::Tree& tree_;
  Context context_;
  Builder out_;
  bool has_matched_ = false;
};

Result<std::shared_ptr<const Projection::Tree>> ParseShape(Value fields, ShapeMode mode,
                                                           const Filter* filter,
                                                           const Variables& variables) {
  if (fields.empty()) return nullptr;
  RETURN_IF_ERROR(CheckTerms(fields));
  auto tree = std::make_shared<Projection::Tree>(std::string(fields.bytes()), mode);
  RETURN_IF_ERROR(ShapeParser(*tree, filter, variables).Parse());
  return tree;
}

}  // namespace

Result<Projection> Projection::Parse(Value fields, const Filter& filter,
                                     const Variables& variables) {
  if (fields.exists() && !fields.is_object()) return Needs(14, "A projection", "an object", fields);
  Projection projection;
  ASSIGN_OR_RETURN(projection.tree_, ParseShape(fields, ShapeMode::kUndecided, &filter, variables));
  return projection;
}

Result<Projection> Projection::ParseStage(Value fields, const Variables& variables) {
  if (!fields.is_object()) return Needs(15969, "$project", "an object", fields);
  if (fields.empty()) return Refuse(Code{51272}, "$project needs at least one field");
  Projection projection;
  ASSIGN_OR_RETURN(projection.tree_, ParseShape(fields, ShapeMode::kUndecided, nullptr, variables));
  return projection;
}

Result<Projection> Projection::ParseAdditions(Value fields, const Variables& variables) {
  if (!fields.is_object()) return Needs(40272, "$addFields", "an object", fields);
  Projection projection;
  ASSIGN_OR_RETURN(projection.tree_, ParseShape(fields, ShapeMode::kAddition, nullptr, variables));
  return projection;
}

Result<Value> Projection::Apply(Value document, std::string& buffer) const {
  if (tree_ == nullptr) return document;
  buffer.clear();
  return Shaper(*tree_, document, buffer).Run();
}

}  // namespace parallax::lang::mongo
