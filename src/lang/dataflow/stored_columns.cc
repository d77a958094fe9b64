// A table of the lake as a stream. Each property is one column, whatever types it has had, and a
// path through objects reads only the field at its end.

#include <algorithm>
#include <map>

#include "base/text.h"
#include "lake/column.h"
#include "lake/suffix.h"
#include "lang/dataflow/steps.h"

namespace parallax::lang::dataflow {
namespace {

using FieldPath = std::vector<const lake::Field*>;

// The fields of one property: itself and its siblings, or what its wrapper holds.
struct StoredProperty {
  std::string key;
  const lake::Field* whole = nullptr;  // The first, or the wrapper.
  std::vector<FieldPath> typed;        // From the object down.
};

void AddTypedFields(const lake::Field& field, std::vector<FieldPath>& typed) {
  if (!field.is_wrapper && field.type != document::Type::kNull) typed.push_back({&field});
  for (const lake::Field& wrapped : field.children) {
    if (field.is_wrapper && wrapped.key != lake::kNullSuffix) typed.push_back({&field, &wrapped});
  }
}

std::vector<StoredProperty> PropertiesOf(const lake::Field& object) {
  std::vector<StoredProperty> properties;
  std::map<std::string_view, std::size_t> places;
  for (const lake::Field& field : object.children) {
    const auto [place, is_new] = places.emplace(field.key, properties.size());
    if (is_new) properties.push_back({field.key, &field});
    AddTypedFields(field, properties[place->second].typed);
  }
  return properties;
}

Type TypeOfFields(const std::vector<FieldPath>& typed);

Type TypeOfField(const lake::Field& field) {
  if (field.type == document::Type::kArray) {
    std::vector<FieldPath> elements;
    for (const lake::Field& element : field.children) AddTypedFields(element, elements);
    return ArrayOf(TypeOfFields(elements));
  }
  if (field.overflowed) return {Kind::kAny};
  Type type{KindOfJson(field.type)};
  for (const StoredProperty& each : PropertiesOf(field))
    type.members.push_back({each.key, TypeOfFields(each.typed)});
  return type;
}

Type TypeOfFields(const std::vector<FieldPath>& typed) {
  Type type;
  for (const FieldPath& path : typed) type = Unify(std::move(type), TypeOfField(*path.back()));
  return type;
}

class SnapshotReader {
 public:
  SnapshotReader(Planner& planner, const lake::Snapshot& snapshot, std::span<const Node> declared,
                 bool types_arrays)
      : planner_(planner),
        declared_(declared),
        types_arrays_(types_arrays),
        table_(planner.tables().size()),
        root_(*snapshot.schema) {
    planner.tables().push_back({snapshot});
    relation_ = plan::MakeRelation(plan::Scan{table_});
  }

  Result<Stream> Scan() {
    ASSIGN_OR_RETURN(Fields columns, ReadMembers({}, root_));
    std::ranges::rotate(columns, columns.begin() + lake::kSystemFields);
    if (root_.overflowed) {
      const lake::Column rest{.type = lake::ColumnType::kString,
                              .view = lake::Column::View::kOverflow};
      columns.push_back({std::string(lake::kOverflowColumn), Read(rest, {Kind::kAny})});
    }
    return Stream{relation_, std::move(columns)};
  }

 private:
  Value Read(lake::Column column, const Type& type) {
    column.root = &root_;
    Value value = planner_.NewColumn(type);
    planner_.tables()[table_].columns.push_back({value.expression->column, std::move(column)});
    return value;
  }

  Result<Fields> ReadMembers(const FieldPath& parents, const lake::Field& object) {
    Fields members;
    for (const StoredProperty& each : PropertiesOf(object)) {
      ASSIGN_OR_RETURN(Value value, ReadProperty(parents, each));
      value.is_stored = true;
      members.push_back({each.key, std::move(value)});
    }
    return members;
  }

  Value ReadScalar(FieldPath path, const FieldPath& rest) {
    path.append_range(rest);
    const lake::Field& field = *path.back();
    return Read({field.name, lake::ColumnTypeOf(field.type), path}, {KindOfJson(field.type)});
  }

  // The text view has every value as JSON but strings, which it does not quote.
  ExpressionPtr ReadJson(const FieldPath& parents, const StoredProperty& property) {
    Expressions choices;
    for (const FieldPath& path : property.typed) {
      if (path.back()->type == document::Type::kString)
        choices.push_back(ToJson(ReadScalar(parents, path)));
    }
    lake::Column text{property.key, lake::ColumnType::kString, parents};
    text.fields.push_back(property.whole);
    text.view = lake::Column::View::kText;
    choices.push_back(Read(std::move(text), {Kind::kAny}).expression);
    return choices.size() == 1 ? choices[0]
                               : Make({Kind::kAny}, Function::kCoalesce, choices).expression;
  }

  Bound ReadProperty(const FieldPath& parents, const StoredProperty& property) {
    Value value{nullptr, TypeOfFields(property.typed)};
    if (value.type.is(Kind::kNull)) return Constant({}, {});
    if (!value.type.is_json()) {
      Expressions choices;
      for (const FieldPath& path : property.typed) {
        choices.push_back(Convert(ReadScalar(parents, path), value.type).expression);
      }
      value.expression = choices.size() == 1
                             ? choices[0]
                             : Make(value.type, Function::kCoalesce, choices).expression;
      if (value.type.is(Kind::kDouble)) value.json = ReadJson(parents, property);
      return value;
    }
    value.expression = ReadJson(parents, property);
    const bool is_declared =
        parents.empty() && std::ranges::contains(declared_, property.key, &Node::text);
    if (value.type.is(Kind::kArray) && !is_declared) {
      RETURN_IF_ERROR(WidenElements(property.key, value));
    } else if (value.type.is(Kind::kStruct) && property.typed.size() == 1) {
      FieldPath path = parents;
      path.append_range(property.typed[0]);
      ASSIGN_OR_RETURN(Fields members, ReadMembers(path, *path.back()));
      for (std::size_t i = 0; i < members.size(); ++i)
        value.type.members[i].type = members[i].value.type;
      value.parts = std::make_shared<const Fields>(std::move(members));
    }
    return value;
  }

  // The schema has only the first type of an array's elements, so the rows must be asked. That is
  // done if its name is in the script, or the sink needs it: any other is only passed on whole.
  Status WidenElements(std::string_view key, Value& array) {
    const auto mentions = [name = FoldCase(key)](const Step& step) {
      return FoldCase(step.text).contains(name);
    };
    if (!types_arrays_ && std::ranges::none_of(planner_.invocation().script.steps, mentions))
      return {};
    return planner_.ObserveColumn({relation_}, array, array.type);
  }

  Planner& planner_;
  std::span<const Node> declared_;
  bool types_arrays_;
  std::size_t table_;
  const lake::Field& root_;
  plan::RelationPtr relation_;
};

}  // namespace

Result<Stream> ScanSnapshot(Planner& planner, const lake::Snapshot& snapshot,
                            std::span<const Node> declared, bool types_arrays) {
  return SnapshotReader(planner, snapshot, declared, types_arrays).Scan();
}

}  // namespace parallax::lang::dataflow
