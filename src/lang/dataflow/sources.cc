// A source step: the columns that its data has, as its declarations and drift shape them.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lake/schema.h"
#include "lang/dataflow/steps.h"

namespace parallax::lang::dataflow {
namespace {

Field ReadProperty(const Value& document, const std::string& name, const Type& type) {
  Value value = ValueAtKey(document, plan::Text(name), type);
  if (type.is(Kind::kDouble)) {
    value.json = ValueAtKey(document, plan::Text(name), {Kind::kAny}).expression;
  }
  value.is_stored = true;
  return {name, std::move(value)};
}

// Adds the properties of a column of JSON objects: those in `shape`, and any others that are
// declared and not among `columns`.
void AddProperties(Fields& columns, const Value& document, const Type& shape,
                   std::span<const Node> declared) {
  for (const auto& [name, type] : shape.members)
    columns.push_back(ReadProperty(document, name, type));
  for (const Node& each : declared) {
    if (FindNamed(columns, each.text) != nullptr) continue;
    columns.push_back(ReadProperty(document, each.text, {Kind::kAny}));
  }
}

Stream ScanFiles(Planner& planner, const FileRows& rows, std::span<const Node> declared) {
  Stream stream{plan::MakeRelation(plan::Scan{planner.tables().size()})};
  plan::Table& table = planner.tables().emplace_back(plan::Table{.files = rows.files});
  const auto read = [&](const FileRows::Field& field) {
    Value value = planner.NewColumn(TypeOf(field.source.type));
    table.file_columns.push_back({value.expression->column, field.source});
    return value;
  };
  for (const FileRows::Field& field : rows.fields) {
    const Value value = read(field);
    stream.columns.push_back(
        {field.name, field.source.type.is_json ? Convert(value, field.shape) : value});
  }
  if (rows.documents) {
    AddProperties(stream.columns, read(*rows.documents), rows.documents->shape, declared);
    std::ranges::rotate(stream.columns, stream.columns.begin() + std::ssize(rows.fields));
  }
  return stream;
}

// Properties past the table's limit on columns are in no schema, so only its rows can name them.
Result<Stream> ScanTable(Planner& planner, const Source& source, std::span<const Node> declared,
                         bool wants_drift) {
  const auto& snapshot = std::get<lake::Snapshot>(source.rows);
  ASSIGN_OR_RETURN(Stream stream,
                   ScanSnapshot(planner, snapshot, declared, wants_drift && source.types_arrays));
  if (!snapshot.schema->overflowed) return stream;
  const Value overflow = stream.columns.back().value;
  stream.columns.pop_back();
  Type shape;
  if (wants_drift) RETURN_IF_ERROR(planner.ObserveColumn(stream, overflow, shape));
  AddProperties(stream.columns, overflow, shape, declared);
  return stream;
}

// The declared type, with whatever other members the data has.
Type WithDrift(Type declared, const Type& found) {
  if (declared.kind != found.kind) return declared;
  if (declared.is(Kind::kArray)) return ArrayOf(WithDrift(declared.element(), found.element()));
  if (!declared.is(Kind::kStruct)) return declared;
  for (const Column& each : found.members) {
    const Column* known = FindNamed(declared.members, each.name);
    if (known == nullptr) {
      declared.members.push_back(each);
    } else {
      declared.members[known - declared.members.data()] = {each.name,
                                                           WithDrift(known->type, each.type)};
    }
  }
  return declared;
}

// A value of the data as one of the declared type, whose members still read only their own fields.
Value Conform(const Value& value, const Type& type) {
  if (value.type == type) return value;
  // A string is not JSON just because it looks like it.
  if (value.type.is(Kind::kString) && value.is_stored && type.is_json() && !type.is(Kind::kAny)) {
    return Constant(type, {});
  }
  Value conformed =
      value.json && !type.is_floating() ? FromJson(value.json, type) : Convert(value, type);
  if (type.is(Kind::kArray)) conformed.is_stored = value.is_stored;
  if (!value.parts || !type.is(Kind::kStruct)) return conformed;
  Fields parts;
  for (const Column& member : type.members) {
    const Field* part = FindNamed(*value.parts, member.name);
    parts.push_back({member.name, part != nullptr ? Conform(part->value, member.type)
                                                  : Constant(member.type, {})});
  }
  conformed.parts = std::make_shared<const Fields>(std::move(parts));
  conformed.is_stored = true;
  return conformed;
}

Bound ReadDeclared(const Value& value, const Node& declaration, bool allows_drift) {
  if (!declaration.children.empty()) return ConvertAsDeclared(value, declaration);
  const Value conformed = Conform(value, WithDrift(declaration.type, value.type));
  // Nothing can drift into an array of scalars.
  const Type& type = declaration.type;
  const bool is_closed = type.is(Kind::kArray) && !type.element().is_json();
  return allows_drift && !is_closed ? conformed : Reshape(conformed, type);
}

// Gives each drifted column of strings the narrowest type that all its values have.
Status InferTypes(Planner& planner, Stream& stream, std::span<Field> columns) {
  constexpr std::array kCandidates = {Kind::kLong, Kind::kDouble, Kind::kBoolean, Kind::kDate,
                                      Kind::kTimestamp};
  constexpr std::array kForms = {
      R"(^-?(0|[1-9]\d{0,17})$)", R"(^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?$)",
      "(?i)^(true|false)$", R"(^\d{4}-\d\d-\d\d$)", R"(^\d{4}-\d\d-\d\d[T ]\d)"};
  plan::Aggregate aggregate{stream.relation};
  Values answers;
  std::vector<Value*> texts;
  for (Field& each : columns) {
    if (!each.is_drifted || !each.value.type.is(Kind::kString) || each.value.is_stored) continue;
    const ExpressionPtr& text = texts.emplace_back(&each.value)->expression;
    for (std::size_t i = 0; i < kCandidates.size(); ++i) {
      const Value fits =
          CallRoutine({Kind::kBoolean}, "$flow_matches", {text, plan::Text(kForms[i])});
      const ExpressionPtr converts =
          plan::IsNotNull(Convert(each.value, {kCandidates[i]}).expression);
      answers.push_back(planner.NewColumn({Kind::kBoolean}));
      aggregate.measures.push_back(
          {answers.back().expression->column,
           plan::kBoolean,
           plan::AggregateFunction::kMin,
           {plan::When(plan::Test(Function::kNotEqual, {text, plan::Text("")}),
                       plan::Test(Function::kAnd, {fits.expression, converts}))}});
    }
  }
  if (texts.empty()) return {};
  ASSIGN_OR_RETURN(const std::vector<Row> rows,
                   planner.Fetch({plan::MakeRelation(aggregate)}, answers, 1));
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto own = std::span(rows[0]).subspan(i * kCandidates.size(), kCandidates.size());
    const auto first = std::ranges::find(own, plan::OwnedValue(true));
    if (first != own.end()) *texts[i] = Convert(*texts[i], {kCandidates[first - own.begin()]});
  }
  return {};
}

// Whether the data has been seen to have properties, and not that one.
bool Lacks(const Source& source, const Fields& found, const std::string& name) {
  const auto* rows = std::get_if<FileRows>(&source.rows);
  if (rows == nullptr)
    return found.size() > lake::kSystemFields + 1 && FindNamed(found, name) == nullptr;
  if (!rows->documents) return !found.empty() && FindNamed(found, name) == nullptr;
  const std::vector<Column>& seen = rows->documents->shape.members;
  return !seen.empty() && FindNamed(seen, name) == nullptr &&
         !std::ranges::contains(rows->fields, name, &FileRows::Field::name);
}

// A source that declares nothing would otherwise have no columns.
Result<bool> AllowsDrift(const StepCall& call) {
  if (!call.NeedClause("output")) return true;
  return call.Option<bool>("allowSchemaDrift");
}

// The declared columns, and then any that have drifted in.
Result<Fields> ShownColumns(const StepCall& call, const Source& source, const Fields& found) {
  ASSIGN_OR_RETURN(const std::span<const Node> declared, call.Declarations("output"));
  ASSIGN_OR_RETURN(const bool allows_drift, AllowsDrift(call));
  ASSIGN_OR_RETURN(const bool validates, call.Option<bool>("validateSchema"));

  Fields columns;
  std::vector<bool> is_declared(found.size());
  for (const Node& each : declared) {
    const Field* field = FindNamed(found, each.text);
    Value value = field != nullptr ? field->value : Constant({}, {});
    if (validates && Lacks(source, found, each.text)) {
      return InvalidAt(each, "the source '{}' has no column '{}'", call.step.name, each.text);
    }
    if (field != nullptr) is_declared[field - found.data()] = true;
    ASSIGN_OR_RETURN(value, ReadDeclared(value, each, allows_drift));
    RETURN_IF_ERROR(call.planner.CountTerms(value.expression->terms));
    columns.push_back({each.text, std::move(value)});
  }
  for (std::size_t i = 0; allows_drift && i < found.size(); ++i) {
    if (is_declared[i] || std::ranges::contains(source.hidden, found[i].name)) continue;
    columns.emplace_back(found[i]).is_drifted = true;
  }
  return columns;
}

}  // namespace

Result<Stream> BindSource(StepCall& call) {
  Planner& planner = call.planner;
  RETURN_IF_ERROR(call.CheckOnly({"output"}));
  ASSIGN_OR_RETURN(const std::span<const Node> declared, call.Declarations("output"));
  ASSIGN_OR_RETURN(const Source* source, planner.OpenSource(call.step));
  ASSIGN_OR_RETURN(const bool allows_drift, AllowsDrift(call));
  const auto* rows = std::get_if<FileRows>(&source->rows);
  ASSIGN_OR_RETURN(Stream stream, rows != nullptr
                                      ? ScanFiles(planner, *rows, declared)
                                      : ScanTable(planner, *source, declared, allows_drift));
  planner.DefineAll(stream, stream.columns);
  const Fields found = std::move(stream.columns);
  ASSIGN_OR_RETURN(stream.columns, ShownColumns(call, *source, found));
  ASSIGN_OR_RETURN(const bool infers, call.Option<bool>("inferDriftedColumnTypes"));
  if (infers) RETURN_IF_ERROR(InferTypes(planner, stream, stream.columns));
  planner.DefineAll(stream, stream.columns);
  const auto value_of = [&](std::string_view name) {
    const auto field = std::ranges::find(found, name, &Field::name);
    return field == found.end() ? Constant({}, {}) : field->value;
  };
  for (const std::string& name : source->carried) stream.carried.push_back({name, value_of(name)});
  planner.DefineAll(stream, stream.carried);
  if (!source->marker.empty()) stream.marker = value_of(source->marker).expression;
  if (source->has_versions) {
    for (const Field& each : stream.carried) stream.order.push_back({each.value.expression});
  } else if (const Value rid = value_of(lake::kRidColumn); !rid.expression->is_null()) {
    if (const Value id = value_of("id"); !id.expression->is_null())
      stream.order.push_back({id.expression});
    stream.order.push_back({rid.expression});
  }
  ASSIGN_OR_RETURN(const std::int64_t limit, call.Option<std::int64_t>("limit", -1));
  if (limit >= 0) {
    stream.is_sorted = !stream.order.empty();
    Planner::Take(stream, limit);
    stream.is_sorted = false;
  }
  return stream;
}

}  // namespace parallax::lang::dataflow
