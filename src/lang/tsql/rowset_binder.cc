#include "lang/tsql/rowset_binder.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lake/property.h"
#include "lake/suffix.h"
#include "lang/tsql/conversion.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/json_functions.h"

namespace parallax::lang::tsql {
namespace {

using plan::Call;
using plan::ExpressionPtr;
using plan::FileColumn;
using plan::Function;
using plan::JsonPath;
using plan::TypeKind;

constexpr std::int64_t kHexadecimalStyle = 1;

plan::Type Collated(plan::Type type, plan::Collation collation) {
  if (type.is(TypeKind::kText)) {
    type.collation = collation;
    type.collation_source = plan::CollationSource::kColumn;
  }
  return type;
}

JsonPath PathOf(const RowsetColumn& column) {
  return column.path.value_or(JsonPath{.steps = {column.name}});
}

// Moves the keys that `path` starts with out of it.
std::vector<std::string> TakeKeys(JsonPath& path) {
  std::vector<std::string> keys;
  auto step = path.steps.begin();
  for (; step != path.steps.end() && step->index() == 0; ++step) {
    keys.push_back(std::get<std::string>(std::move(*step)));
  }
  path.steps.erase(path.steps.begin(), step);
  return keys;
}

bool IsBounded(const plan::Type& type) {
  return (type.is(TypeKind::kText) || type.is(TypeKind::kBytes)) && type.length > 0;
}

ExpressionPtr Required(ExpressionPtr condition, const Error& error, ExpressionPtr value) {
  return plan::When(
      plan::Test(Function::kRequire,
                 {std::move(condition), plan::Integer(error.number), plan::Text(error.message)}),
      std::move(value));
}

// As CAST, but a value that is too long is an error.
Result<ExpressionPtr> Fit(ExpressionPtr value, const plan::Type& type, std::string_view name,
                          const ConversionOptions& options = {}) {
  if (!IsBounded(type)) return Convert(value, type, options);
  plan::Type unpadded = type;
  unpadded.is_padded = false;
  plan::Type unbounded = unpadded;
  unbounded.length = 0;
  ASSIGN_OR_RETURN(value, Convert(value, unbounded, options));
  ASSIGN_OR_RETURN(const ExpressionPtr cut, Convert(value, unpadded));
  const Error error = plan::TooLongForColumn(Abbreviate(name), type.length).error();
  const ExpressionPtr is_whole = plan::Test(Function::kEqual, {cut, value});
  return Convert(plan::Retype(unpadded, Required(is_whole, error, value)), type);
}

// What `path` finds in JSON text: a scalar or, if `type` is text, any value.
Result<ExpressionPtr> FromJson(const ExpressionPtr& json, JsonPath path, const plan::Type& type,
                               std::string_view name) {
  const ExpressionPtr written = plan::Text(path.ToString());
  ExpressionPtr value = JsonValue(json, written, /*is_capped=*/false);
  if (type.is(TypeKind::kText)) {
    path.is_strict = false;
    const ExpressionPtr nested = JsonQuery(json, plan::Text(path.ToString()));
    value = Call(value->type, Function::kCoalesce, {nested, value});
  }
  return Fit(value, type, name);
}

// Gives each value a column of its own.
BoundRowset Finish(std::size_t table, BoundRowset bound, ColumnRegistry& registry) {
  plan::Project project{plan::MakeRelation(plan::Scan{table})};
  for (NamedColumn& column : bound.columns) {
    if (column.value->kind == plan::Expression::Kind::kColumn) continue;
    project.columns.push_back({registry.NewId(), column.value});
    column.value = plan::Reference(column.value->type, project.columns.back().column);
  }
  bound.relation = project.columns.empty() ? project.input : plan::MakeRelation(std::move(project));
  return bound;
}

// --- Containers.

class ContainerColumns {
 public:
  ContainerColumns(std::size_t table, ColumnRegistry& registry)
      : table_(table), registry_(registry) {}

  Result<NamedColumn> Bind(const RowsetColumn& column, const plan::Type& type) {
    if (column.ordinal) return QueryError(102, "a container's columns have no ordinals");
    JsonPath path = PathOf(column);
    const std::vector<std::string> keys = TakeKeys(path);
    const std::optional<lake::Property> property =
        lake::FindProperty(registry_.SchemaOf(table_), keys);
    if (!property && path.is_strict) return std::unexpected(Miss(column));
    NamedColumn bound{column.name, plan::Null(type)};
    if (!property) return bound;
    if (!path.steps.empty()) {
      ASSIGN_OR_RETURN(bound.value, FromArray(*property, path, type, column));
      return bound;
    }
    if (type.is(TypeKind::kText)) {
      ASSIGN_OR_RETURN(bound.value, AsText(*property, type, column.name));
      // Only the text of a whole object leads on to its fields.
      const bool is_whole = property->text.type == lake::ColumnType::kJson && !type.is_padded;
      if (is_whole && !path.is_strict) bound.origin = {table_, keys};
    } else {
      ASSIGN_OR_RETURN(bound.value, OfType(*property, type, column.name));
    }
    if (path.is_strict) bound.value = Required(IsPresent(*property), Miss(column), bound.value);
    return bound;
  }

 private:
  ExpressionPtr Read(const lake::Column& column) { return registry_.Read(table_, column); }

  static Error Miss(const RowsetColumn& column) {
    return plan::JsonPathNotFound(PathOf(column)).error();
  }

  // Whether a row has the property, if only as a null.
  ExpressionPtr IsPresent(const lake::Property& property) {
    ExpressionPtr has_value = plan::IsNotNull(Read(property.text));
    if (property.plain.view == lake::Column::View::kOverflow) return has_value;
    lake::Column null = property.plain;
    null.view = lake::Column::View::kOneType;
    null.type = lake::ColumnType::kBoolean;
    null.suffix = lake::kNullSuffix;
    return plan::Test(Function::kOr, {has_value, plan::IsNotNull(Read(null))});
  }

  Result<ExpressionPtr> AsText(const lake::Property& property, const plan::Type& type,
                               std::string_view name) {
    if (property.text.type < lake::ColumnType::kString) {
      const ExpressionPtr number = Read(property.text);
      return Fit(number->type.is(TypeKind::kNull) ? number : ToJson(number), type, name);
    }
    lake::Column source = property.text;
    source.name = name;
    plan::Type unpadded = type;
    unpadded.is_padded = false;
    return Convert(plan::Retype(unpadded, registry_.Read(table_, source, type.length)), type);
  }

  // The values of the type that suits `type`, so that a stray one of another spoils nothing. If
  // the property began as another, such as numbers in quotes, those count too where they convert.
  Result<ExpressionPtr> OfType(const lake::Property& property, const plan::Type& type,
                               std::string_view name) {
    const bool is_numeric = type.is_number() || type.is(TypeKind::kBoolean);
    const std::vector<const lake::Column*> own = property.OfType(lake::SuffixOf(
        type.is_number() ? document::Type::kInteger
                         : (is_numeric ? document::Type::kBoolean : document::Type::kString)));
    plan::Expressions values;
    for (const lake::Column* column : own) {
      ASSIGN_OR_RETURN(values.emplace_back(), Fit(Read(*column), type, name));
    }
    const lake::Column& plain = property.plain;
    if (plain.type == lake::ColumnType::kAny ||
        (is_numeric && plain.is_stored() && (own.empty() || *own[0] != plain))) {
      ASSIGN_OR_RETURN(values.emplace_back(),
                       Fit(Read(plain), type, name, {.null_on_error = true}));
    }
    if (values.size() > 1) return Call(type, Function::kCoalesce, std::move(values));
    return values.empty() ? plan::Null(type) : values[0];
  }

  Result<ExpressionPtr> FromArray(const lake::Property& property, JsonPath rest,
                                  const plan::Type& type, const RowsetColumn& column) {
    const auto search = [&](ExpressionPtr array) {
      if (rest.is_strict) array = Required(plan::IsNotNull(array), Miss(column), array);
      return FromJson(array, rest, type, column.name);
    };
    if (property.plain.type == lake::ColumnType::kAny) {
      const ExpressionPtr text = Read(property.plain);
      const ExpressionPtr is_array = plan::Test(Function::kSimpleLike, {text, plan::Text("[%")});
      return search(plan::When(is_array, text));
    }
    const auto arrays = property.OfType(lake::SuffixOf(document::Type::kArray));
    if (arrays.empty() && rest.is_strict) return std::unexpected(Miss(column));
    if (arrays.empty()) return plan::Null(type);
    const lake::Column* array = arrays[0];
    // The text of a JSON array has one suffix for all numbers.
    auto* last = std::get_if<std::string>(&rest.steps.back());
    if (last != nullptr && array->root->representation == lake::Representation::kFullFidelity &&
        !array->root->holds_bson &&
        (*last == lake::kInt32Suffix || *last == lake::kInt64Suffix ||
         *last == lake::kFloat64Suffix)) {
      *last = lake::kNumberSuffix;
    }
    return search(Read(*array));
  }

  const std::size_t table_;
  ColumnRegistry& registry_;
};

// --- Files.

// The type in which to read a field that is wanted as `wanted`. The widest of its kind allows for
// later files that differ from the first.
plan::Type ReadingType(const plan::Type& stored, const plan::Type& wanted) {
  if (stored.is(TypeKind::kNull)) return wanted.is(TypeKind::kBytes) ? plan::kBytes : plan::kText;
  if (wanted.is(TypeKind::kText)) return plan::kText;
  if (stored.is_floating() || (stored.is_number() && wanted.is_floating())) return plan::kDouble;
  return stored.is_integer() ? plan::kInt64 : stored;
}

const external::Field* FindField(std::span<const external::Field> fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &external::Field::name);
  return found == fields.end() ? nullptr : &*found;
}

class FileColumns {
 public:
  FileColumns(const FileSource& source, std::vector<external::Field> fields,
              ColumnRegistry& registry)
      : source_(source),
        fields_(std::move(fields)),
        registry_(registry),
        table_(registry.AddFiles(source.table)) {}

  std::size_t table() const { return table_; }

  ExpressionPtr Read(FileColumn column) { return registry_.ReadFile(table_, std::move(column)); }

  ExpressionPtr Inferred(std::size_t index, plan::Collation collation) {
    const external::Field& field = fields_[index];
    const plan::Type type = field.type.is(TypeKind::kNull) ? plan::kText : field.type;
    return plan::Retype(Collated(type, collation), Read(Locate(field.name, index, type)));
  }

  Result<ExpressionPtr> Declared(const RowsetColumn& column, std::size_t index,
                                 const plan::Type& type) {
    return is_text() ? FromText(column, index, type) : FromField(column, type);
  }

 private:
  bool is_text() const { return source_.format.kind == external::Format::Kind::kCsv; }

  FileColumn Locate(const std::string& name, std::size_t position, const plan::Type& type) const {
    if (!is_text() || source_.format.csv.has_header) return {.type = type, .path = {name}};
    return {.kind = FileColumn::Kind::kPosition, .type = type, .position = position};
  }

  Result<ExpressionPtr> FromField(const RowsetColumn& column, const plan::Type& type) {
    JsonPath rest = PathOf(column);
    // Synapse also names a member as [address.city].
    if (const auto steps = Split(column.name, '.');
        !column.path && !FindField(fields_, column.name) && FindField(fields_, steps[0])) {
      rest.steps.clear();
      for (const std::string_view step : steps) rest.steps.emplace_back(std::string(step));
    }
    FileColumn read{.is_required = rest.is_strict};
    const external::Field* field = nullptr;
    auto step = rest.steps.begin();
    for (std::span<const external::Field> members = fields_;
         step != rest.steps.end() && step->index() == 0 && (field == nullptr || field->is_struct);
         ++step) {
      field = FindField(members, read.path.emplace_back(std::get<std::string>(*step)));
      members = field == nullptr ? std::span<const external::Field>() : field->members;
    }
    rest.steps.erase(rest.steps.begin(), step);
    const plan::Type stored = field == nullptr ? plan::Type() : field->type;
    read.type = rest.steps.empty() ? ReadingType(stored, type) : plan::kText;
    if (!rest.steps.empty()) return FromJson(Read(read), std::move(rest), type, column.name);
    return Fit(Read(read), type, column.name);
  }

  Result<ExpressionPtr> FromText(const RowsetColumn& column, std::size_t index,
                                 const plan::Type& type) {
    JsonPath rest = PathOf(column);
    if (column.path && !source_.format.csv.has_header) {
      return QueryError(102, "a path into delimited text needs HEADER_ROW = TRUE");
    }
    FileColumn read = Locate(std::get<std::string>(rest.steps[0]), index, plan::kText);
    if (column.ordinal) read = {FileColumn::Kind::kPosition, plan::kText, {}, *column.ordinal - 1};
    read.is_required = rest.is_strict;
    rest.steps.erase(rest.steps.begin());
    if (!rest.steps.empty()) return FromJson(Read(read), std::move(rest), type, column.name);
    if (type.is_integer()) read.type = plan::kInt64;
    if (type.is_floating()) read.type = plan::kDouble;
    ExpressionPtr value = Read(read);
    if (type.is(TypeKind::kText) || !read.type.is(TypeKind::kText)) {
      return Fit(value, type, column.name);
    }
    // CAST would make 0, or the year 1900, of a blank.
    const ExpressionPtr is_filled = plan::Test(
        Function::kNotEqual,
        {Call(plan::kText, Function::kTrimEnd, {value, plan::Text(" ")}), plan::Text("")});
    value = plan::When(is_filled, value);
    ConversionOptions options;
    if (type.is(TypeKind::kBytes)) options.style = kHexadecimalStyle;
    return Fit(value, type, column.name, options);
  }

  const FileSource& source_;
  const std::vector<external::Field> fields_;
  ColumnRegistry& registry_;
  const std::size_t table_;
};

}  // namespace

Result<BoundRowset> BindFiles(const FileSource& source, plan::Collation collation,
                              ColumnRegistry& registry) {
  std::vector<external::Field> fields;
  if (source.columns.empty() || source.format.kind != external::Format::Kind::kCsv) {
    ASSIGN_OR_RETURN(fields, source.table->Describe());
  }
  FileColumns columns(source, fields, registry);
  BoundRowset bound;
  if (source.columns.empty()) {
    if (fields.empty() || fields.size() > limits::kResultColumns) {
      return Fail(ErrorCode::kInvalidArgument, "'{}' has {} columns; name some with WITH",
                  source.table->name(), fields.size());
    }
    for (std::size_t i = 0; i < fields.size(); ++i) {
      bound.columns.push_back({fields[i].name, columns.Inferred(i, collation)});
    }
  }
  for (std::size_t i = 0; const RowsetColumn& column : source.columns) {
    const plan::Type type = Collated(column.type, column.collation.value_or(collation));
    ASSIGN_OR_RETURN(const ExpressionPtr value, columns.Declared(column, i++, type));
    bound.columns.push_back({column.name, plan::Retype(type, value)});
  }
  const plan::Type text = Collated(plan::NationalText(limits::kFilePathBytes), collation);
  const auto add_function = [&](std::string name, FileColumn::Kind kind, std::size_t position) {
    bound.functions.push_back({std::move(name), columns.Read({kind, text, {}, position})});
  };
  add_function("filename()", FileColumn::Kind::kFileName, 0);
  add_function("filepath()", FileColumn::Kind::kFilePath, 0);
  for (std::size_t i = 0; i < source.wildcards; ++i) {
    add_function(Formatted("filepath({})", i + 1), FileColumn::Kind::kWildcard, i);
  }
  return Finish(columns.table(), std::move(bound), registry);
}

Result<BoundRowset> BindContainer(std::size_t table, std::span<const RowsetColumn> columns,
                                  plan::Collation collation, ColumnRegistry& registry) {
  BoundRowset bound;
  if (columns.empty()) bound.columns = registry.TopLevelColumns(table);
  ContainerColumns binder(table, registry);
  for (const RowsetColumn& column : columns) {
    const plan::Type type = Collated(column.type, column.collation.value_or(collation));
    ASSIGN_OR_RETURN(NamedColumn named, binder.Bind(column, type));
    named.value = plan::Retype(type, named.value);
    bound.columns.push_back(std::move(named));
  }
  return Finish(table, std::move(bound), registry);
}

}  // namespace parallax::lang::tsql
