// Columns that are found by a name or a position that need not exist, and what a row is marked as.

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"
#include "lang/dataflow/functions.h"
#include "routines/dynamic.h"

namespace parallax::lang::dataflow {
namespace {

Value OrNull(const std::optional<Value>& value) { return value.value_or(Constant({}, {})); }

// Those that have been in the stream that this argument names, or else all.
Result<Fields> ColumnsOfStream(Call& call, std::size_t argument, bool by_origin = false) {
  ASSIGN_OR_RETURN(const std::string stream, call.Known<std::string>(argument));
  Fields columns = call.binder.stream().columns;
  std::erase_if(columns, [&](const Field& each) {
    return !stream.empty() && (by_origin ? each.origin != stream : !each.HasBeenIn(stream));
  });
  return columns;
}

template <bool kByOrigin>
Result<std::optional<Value>> SeekName(Call& call) {
  ASSIGN_OR_RETURN(const std::string name, call.Known<std::string>(0));
  ASSIGN_OR_RETURN(const Fields columns, ColumnsOfStream(call, 1, kByOrigin));
  const Field* found = FindNamed(columns, name);
  return found != nullptr ? std::optional(found->value) : std::nullopt;
}

Result<std::optional<Value>> SeekPath(Call& call) {
  ASSIGN_OR_RETURN(const std::string path, call.Known<std::string>(0));
  ASSIGN_OR_RETURN(const Fields columns, ColumnsOfStream(call, 1));
  const std::vector<std::string_view> keys = Split(path, '.');
  const Field* column = FindNamed(columns, keys[0]);
  if (column == nullptr || keys.size() > limits::kDocumentDepth) return std::nullopt;
  std::optional<Value> value = column->value;
  for (std::size_t i = 1; value && i < keys.size(); ++i) value = FindMember(*value, keys[i]);
  return value;
}

template <auto kSeek>
Bound ValueOrNull(Call& call) {
  return kSeek(call).transform(OrNull);
}

template <auto kSeek>
Bound IsFound(Call& call) {
  ASSIGN_OR_RETURN(const std::optional<Value> found, kSeek(call));
  return Constant({Kind::kBoolean}, found.has_value());
}

template <bool kByOrigin>
Bound ColumnsByNames(Call& call) {
  ASSIGN_OR_RETURN(const std::string json, call.Known<std::string>(0));
  ASSIGN_OR_RETURN(const Fields columns, ColumnsOfStream(call, 1, kByOrigin));
  Fields parts;
  for (const auto& [key, name] : plan::ListJson({plan::JsonKind::kArray, json})) {
    const Field* found = FindNamed(columns, name.Text());
    if (found == nullptr) return Constant({}, {});
    parts.push_back(*found);
  }
  return MakeSpread(std::move(parts));
}

Bound ColumnByPosition(Call& call) {
  ASSIGN_OR_RETURN(const std::int64_t position, call.Known<std::int64_t>(0));
  const Fields& columns = call.binder.stream().columns;
  return position >= 1 && position <= std::ssize(columns) ? columns[position - 1].value
                                                          : OrNull({});
}

Bound MemberByName(Call& call) {
  ASSIGN_OR_RETURN(const std::string name, call.Known<std::string>(1));
  return OrNull(FindMember(call.values[0], name));
}

template <bool kByOrigin>
Bound AllColumns(Call& call) {
  return ColumnsOfStream(call, 0, kByOrigin).transform(MakeSpread);
}

Bound NamesOfColumns(Call& call) {
  ASSIGN_OR_RETURN(const Fields columns, ColumnsOfStream(call, 0));
  ASSIGN_OR_RETURN(const bool only_drifted, call.Known<bool>(1));
  routines::Dynamic::Array names;
  for (const Field& each : columns) {
    if (each.is_drifted || !only_drifted) names.emplace_back(each.name);
  }
  return Constant(ArrayOf({Kind::kString}), routines::Dynamic(names).ToJson());
}

Bound BindText(Call& call) {
  ASSIGN_OR_RETURN(const std::string text, call.Known<std::string>(0));
  ASSIGN_OR_RETURN(const Node node, ParseInnerExpression(text, call.nodes[0].position));
  return call.binder.Bind(node);
}

Status CheckFirstStream(Call& call) {
  ASSIGN_OR_RETURN(const std::int64_t side, call.Known<std::int64_t>(0, 1));
  if (side != 1) return Unsupported("the mark of any stream but the first");
  return {};
}

template <Marker kMarker>
Bound IsMarked(Call& call) {
  RETURN_IF_ERROR(CheckFirstStream(call));
  return Make({Kind::kBoolean}, Function::kEqual,
              {call.binder.stream().MarkerOrInsert(), plan::Option(kMarker)});
}

Bound HasCastError(Call& call) {
  RETURN_IF_ERROR(CheckFirstStream(call));
  const ExpressionPtr& has_error = call.binder.stream().has_error;
  return Value{has_error ? IsTrue(has_error) : plan::Boolean(false), {Kind::kBoolean}};
}

// With no side, whether both had a row.
Bound IsMatched(Call& call) {
  const auto& matches = call.binder.stream().matches;
  if (!matches[0]) return Invalid("isMatch() must come after a lookup or a join");
  ASSIGN_OR_RETURN(const std::int64_t side, call.Known<std::int64_t>(0));
  if (side < 0 || side > 2) return Invalid("the stream of isMatch() is 1 or 2");
  if (side > 0) return Value{plan::IsNotNull(matches[side - 1]), {Kind::kBoolean}};
  return Make({Kind::kBoolean}, Function::kAnd,
              {plan::IsNotNull(matches[0]), plan::IsNotNull(matches[1])});
}

constexpr auto kColumnFunctions = std::to_array<Builtin>({
    {"byItem", "xs", MemberByName},
    {"byName", "s|s", ValueOrNull<SeekName<false>>},
    {"byNames", "a|s", ColumnsByNames<false>},
    {"byOrigin", "s|s", ValueOrNull<SeekName<true>>},
    {"byOrigins", "a|s", ColumnsByNames<true>},
    {"byPath", "s|s", ValueOrNull<SeekPath>},
    {"byPosition", "i", ColumnByPosition},
    {"columnNames", "|sb", NamesOfColumns},
    {"columns", "|s", AllColumns<false>},
    {"expr", "s", BindText},
    {"hasColumn", "s|s", IsFound<SeekName<false>>},
    {"hasPath", "s|s", IsFound<SeekPath>},
    {"isDelete", "|i", IsMarked<Marker::kDelete>},
    {"isError", "|i", HasCastError},
    {"isInsert", "|i", IsMarked<Marker::kInsert>},
    {"isMatch", "|i", IsMatched},
    {"isUpdate", "|i", IsMarked<Marker::kUpdate>},
    {"isUpsert", "|i", IsMarked<Marker::kUpsert>},
    {"originColumns", "s", AllColumns<true>},
});

}  // namespace

std::span<const Builtin> ColumnFunctions() { return kColumnFunctions; }

}  // namespace parallax::lang::dataflow
