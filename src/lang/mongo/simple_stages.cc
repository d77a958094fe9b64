// The stages that need no other collection, and hold no groups.

#include <utility>
#include <vector>

#include "base/encoding.h"
#include "base/text.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/projection.h"
#include "lang/mongo/stage.h"

namespace parallax::lang::mongo {
namespace {

Stage Projecting(Projection projection) {
  return {.transform = [projection = std::move(projection)](
                           Value document,
                           std::string& buffer) { return projection.Apply(document, buffer); },
          .keeps_count = true};
}

// Whether $redact keeps, drops or looks into an object, which is its expression's first variable.
Result<std::string_view> Verdict(const Expression& expression, Context& context, Value object) {
  context.Bind(0, object);
  ASSIGN_OR_RETURN(const Value verdict, Evaluate(expression, context));
  for (const std::string_view known : {"keep", "prune", "descend"}) {
    if (verdict.string() == known) return context.EndTurn({}, 0).transform([&] { return known; });
  }
  return Needs(17053, "$redact", "$$KEEP, $$PRUNE or $$DESCEND", verdict);
}

Status WriteRedacted(const Expression& expression, Context& context, const Field& part,
                     Builder& out) {
  const auto& [name, value] = part;
  ASSIGN_OR_RETURN(const std::string_view verdict, value.is_object()
                                                       ? Verdict(expression, context, value)
                                                   : value.is_array() ? "descend"
                                                                      : "keep");
  if (verdict == "keep") out.Add(name, value);
  if (verdict != "descend") return {};
  out.Begin(name, value.type());
  for (const Field& field : value) RETURN_IF_ERROR(WriteRedacted(expression, context, field, out));
  out.End();
  return {};
}

class UnwindStream final : public Stream {
 public:
  struct Settings {
    Path path;
    Path index_path;  // Empty if the index is not wanted.
    bool keeps_empty = false;
  };

  UnwindStream(StreamPtr input, const Settings& settings, Environment& environment)
      : input_(std::move(input)), settings_(settings), environment_(environment) {}

  Result<Value> Next() override {
    while (element_ == bson::FieldsEnd()) {
      ASSIGN_OR_RETURN(document_, input_->Next());
      if (!document_.exists()) return document_;
      const Value value = FindThroughObjects(document_, settings_.path);
      index_ = 0;
      if (value.is_array()) element_ = value.begin();
      if (value.is_array() && value.empty() && settings_.keeps_empty) {
        return WithIndex(WithElement({}), Value::Null());
      }
      if (!value.is_array() && (settings_.keeps_empty || !value.is_nullish())) {
        return WithIndex(document_, Value::Null());
      }
    }
    RETURN_IF_ERROR(environment_.Tick());
    const Value unwound = WithElement(element_->value);
    ++element_;
    return WithIndex(unwound, Value::Int64(index_++));
  }

 private:
  Value WithElement(Value element) {
    return WithValueAt(document_, settings_.path, element, buffer_);
  }

  Value WithIndex(Value document, Value index) {
    if (settings_.index_path.empty()) return document;
    return WithValueAt(document, settings_.index_path, index, indexed_);
  }

  StreamPtr input_;
  const Settings& settings_;
  Environment& environment_;
  Value document_;
  bson::FieldIterator element_ = Value().begin();
  std::int64_t index_ = 0;
  std::string buffer_, indexed_;
};

void AddWithValueAt(Builder& out, Value object, std::span<const std::string_view> path,
                    Value value) {
  const auto write = [&](Value present) {
    if (path.size() == 1) {
      out.Add(path.front(), value);
    } else {
      out.BeginObject(path.front());
      AddWithValueAt(out, present.is_object() ? present : Value(), path.subspan(1), value);
      out.End();
    }
  };
  auto field = object.begin();
  while (field != object.end() && field->name != path.front()) ++field;
  if (field == object.end()) {
    out.AddAll(object);
    return write({});
  }
  out.AddEncoded({object.begin().encoded().begin(), field.encoded().begin()});
  write(field->value);
  out.AddEncoded({field.encoded().end(), object.bytes().end() - 1});
}

}  // namespace

Value WithValueAt(Value document, const Path& path, Value value, std::string& buffer) {
  buffer.clear();
  Builder out(buffer);
  AddWithValueAt(out, document, path, value);
  return out.Finish();
}

Stage::Transform Matching(Filter filter) {
  return [filter = std::move(filter)](Value document, std::string& /*buffer*/) {
    return filter.Matches(document).transform(
        [&](bool passes) { return passes ? document : Value(); });
  };
}

Result<Stage> ParseMatch(const StageSource& source) {
  if (!source.operand.is_object()) return Needs(15959, "$match", "an object", source.operand);
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(source.operand, source.variables));
  return Stage{.transform = Matching(filter), .filter = filter, .changes = Path()};
}

Result<Stage> ParseProject(const StageSource& source) {
  return Projection::ParseStage(source.operand, source.variables).transform(Projecting);
}

Result<Stage> ParseAddFields(const StageSource& source) {
  ASSIGN_OR_RETURN(
      Stage stage,
      Projection::ParseAdditions(source.operand, source.variables).transform(Projecting));
  stage.changes.emplace();
  for (const Field& field : source.operand) stage.changes->push_back(field.name);
  return stage;
}

Result<Stage> ParseUnsetStage(const StageSource& source) {
  const Value operand = source.operand;
  if (!operand.is_string() && !operand.is_array()) {
    return Needs(31002, "$unset", "a string or an array", operand);
  }
  if (operand.is_array() && operand.empty()) return Needs(31119, "$unset", "some field", operand);
  std::string buffer;
  Builder fields(buffer);
  for (const Value name : operand.is_array() ? Elements(operand) : std::vector{operand}) {
    if (!name.is_string()) return Needs(31120, "$unset", "strings", name);
    if (name.string().contains('\0')) return Needs(16411, "$unset", "no null byte", name);
    fields.Boolean(name.string(), false);
  }
  return Projection::ParseStage(fields.Finish(), source.variables).transform(Projecting);
}

Result<Stage> ParseReplaceRoot(const StageSource& source) {
  static const Parameters kReplaceRoot{40229, 40415, {{"newRoot", 40414}}};
  Value root = source.operand;
  if (source.name == "$replaceRoot") {
    ASSIGN_OR_RETURN(const auto given, kReplaceRoot.Read(source.name, source.operand));
    root = given[0];
  }
  ASSIGN_OR_RETURN(Expression expression, ExpressionParser(source.variables).Parse(root));
  auto transform = [expression = std::move(expression), name = source.name](
                       Value document, std::string& buffer) -> Result<Value> {
    Context context(document);
    ASSIGN_OR_RETURN(const Value next, Evaluate(expression, context));
    if (!next.is_object()) return Needs(40228, name, "an object as the new root", next);
    return Value::Object(buffer.assign(next.bytes()));
  };
  return Stage{.transform = std::move(transform), .keeps_count = true};
}

Result<Stage> ParseRedact(const StageSource& source) {
  Variables variables = source.variables;
  variables.Define("KEEP", Value::String("keep"));
  variables.Define("PRUNE", Value::String("prune"));
  variables.Define("DESCEND", Value::String("descend"));
  ExpressionParser parser(variables);
  parser.Declare("CURRENT");
  ASSIGN_OR_RETURN(Expression expression, parser.Parse(source.operand));
  return Stage{.transform = [expression = std::move(expression)](
                                Value document, std::string& buffer) -> Result<Value> {
    Context context(document);
    buffer.clear();
    Builder holder(buffer);
    RETURN_IF_ERROR(WriteRedacted(expression, context, {"", document}, holder));
    return holder.Finish().At(0);
  }};
}

Result<Stage> ParseLimit(const StageSource& source) {
  const std::int64_t limit = WholeNumber(source.operand).value_or(-1);
  if (limit <= 0) {
    return Needs(limit == 0 ? 15958 : 5107201, "$limit", "a whole number above 0", source.operand);
  }
  const auto open = [limit](StreamPtr input, std::int64_t /*most*/, Environment& /*unused*/) {
    return StreamFrom([input = std::move(input), left = limit]() mutable -> Result<Value> {
      if (left == 0) return Value();
      --left;
      return input->Next();
    });
  };
  return Stage{.open = open, .limit = limit};
}

Result<Stage> ParseSkip(const StageSource& source) {
  const std::int64_t skip = WholeNumber(source.operand).value_or(-1);
  if (skip < 0) return Needs(5107200, "$skip", "a whole number from 0", source.operand);
  const auto open = [skip](StreamPtr input, std::int64_t /*most*/, Environment& /*unused*/) {
    return StreamFrom([input = std::move(input), left = skip]() mutable -> Result<Value> {
      for (; left > 0; --left) {
        ASSIGN_OR_RETURN(const Value skipped, input->Next());
        if (!skipped.exists()) return skipped;
      }
      return input->Next();
    });
  };
  return Stage{.open = open, .skip = skip, .keeps_count = skip == 0};
}

Result<Stage> ParseSort(const StageSource& source) {
  if (!source.operand.is_object()) return Needs(15973, "$sort", "an object", source.operand);
  if (source.operand.empty()) return Refuse(Code{15976}, "$sort needs at least one key");
  if (source.operand["$natural"].exists()) return Refuse(Code{16410}, "$sort cannot use $natural");
  ASSIGN_OR_RETURN(const Sort sort, Sort::Parse(source.operand));
  const auto open = [sort](StreamPtr input, std::int64_t most, Environment& environment) {
    return sort.Apply(std::move(input), most, environment.spill_folder());
  };
  return Stage{.open = open, .sort = sort, .changes = Path()};
}

Result<Stage> ParseSample(const StageSource& source) {
  static const Parameters kSample{28745, 28748, {{"size", 28749}}};
  ASSIGN_OR_RETURN(const auto given, kSample.Read(source.name, source.operand));
  if (!given[0].is_number()) return Needs(28746, "$sample", "a number as its size", given[0]);
  const std::int64_t size = Truncated(given[0]).value_or(0);
  if (size <= 0) return Needs(28747, "$sample", "a size above 0", given[0]);
  return Stage{.open = [size](StreamPtr input, std::int64_t /*most*/, Environment& environment) {
    return SortedBy(std::move(input), size, environment.spill_folder(),
                    [](std::string& key, Value) {
                      AppendLittleEndian(key, RandomFraction());
                      return Status();
                    });
  }};
}

Result<Stage> ParseUnwind(const StageSource& source) {
  static const Parameters kUnwind{
      15981, 28811, {{"path", 28812}, {"preserveNullAndEmptyArrays"}, {"includeArrayIndex"}}};
  std::vector<Value> given = {source.operand, {}, {}};
  if (!source.operand.is_string()) {
    ASSIGN_OR_RETURN(given, kUnwind.Read(source.name, source.operand));
  }
  const Value path = given[0];
  const Value index = given[2];
  if (!path.is_string()) return Needs(28808, "$unwind", "a string as its path", path);
  if (given[1].exists() && !given[1].is(Type::kBoolean)) {
    return Needs(28809, "preserveNullAndEmptyArrays", "a boolean", given[1]);
  }
  if (index.exists() && (index.string().empty() || index.string().starts_with('$'))) {
    return Needs(index.string().empty() ? 28810 : 28822, "includeArrayIndex", "a field's name",
                 index);
  }
  if (!path.string().starts_with('$')) {
    return Needs(path.string().empty() ? 28812 : 28818, "$unwind", "a path that starts with $",
                 path);
  }
  UnwindStream::Settings settings{.keeps_empty = given[1].boolean()};
  ASSIGN_OR_RETURN(settings.path, ParseFieldPath(path.string().substr(1)));
  ASSIGN_OR_RETURN(settings.index_path, index.exists() ? ParseFieldPath(index.string()) : Path());
  return Stage{.open =
                   [settings](StreamPtr input, std::int64_t /*most*/, Environment& environment) {
                     return StreamPtr(
                         std::make_unique<UnwindStream>(std::move(input), settings, environment));
                   },
               .changes = Path{settings.path.front(), index.string()}};
}

Result<Stage> ParseDocuments(const StageSource& source) {
  ASSIGN_OR_RETURN(const Expression expression,
                   ExpressionParser(source.variables).Parse(source.operand));
  return Stage{.open = [expression](StreamPtr /*none*/, std::int64_t /*most*/,
                                    Environment& /*unused*/) -> Result<StreamPtr> {
    Context context(Value::EmptyObject());
    ASSIGN_OR_RETURN(const Value array, Evaluate(expression, context));
    if (!array.is_array()) return Needs(5858203, "$documents", "an array", array);
    std::vector<std::string> documents;
    for (const auto& [index, document] : array) {
      if (!document.is_object()) return Needs(40228, "$documents", "objects", document);
      documents.emplace_back(document.bytes());
    }
    return StreamOf(std::move(documents));
  }};
}

}  // namespace parallax::lang::mongo
