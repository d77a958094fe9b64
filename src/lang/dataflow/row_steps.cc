// The transformations that take one row at a time.

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "lang/dataflow/steps.h"
#include "plan/shaping.h"

namespace parallax::lang::dataflow {
namespace {

// Makes the stream's columns those of mapColumn(...), if there is one.
Status MapColumns(const StepCall& call, Stream& stream) {
  Binder::Mapping mapping{.keeps_repeats = true};
  ASSIGN_OR_RETURN(mapping.skips_repeated_inputs, call.Option<bool>("skipDuplicateMapInputs"));
  ASSIGN_OR_RETURN(mapping.skips_repeated_outputs, call.Option<bool>("skipDuplicateMapOutputs"));
  if (const Node* clause = call.node.FindClause("mapColumn")) {
    ASSIGN_OR_RETURN(Fields columns, Binder(call.planner, stream).BindFieldsOf(*clause, mapping));
    call.planner.DefineAll(stream, columns);
    stream.columns = std::move(columns);
  } else if (mapping.skips_repeated_inputs || mapping.skips_repeated_outputs) {
    std::set<std::string> names;
    std::erase_if(stream.columns,
                  [&](const Field& each) { return !names.insert(each.name).second; });
  }
  return {};
}

void PutAll(Planner& planner, Stream& stream, Fields columns) {
  planner.DefineAll(stream, columns);
  for (Field& each : columns) stream.Put(std::move(each));
}

Result<Field*> NeedColumn(const Binder& binder, const Node& name) {
  ASSIGN_OR_RETURN(const Field* found,
                   Place(name.position, binder.FindColumn(name.text, name.stream)));
  if (found == nullptr) return InvalidAt(name, "there is no column '{}'", name.text);
  Fields& columns = binder.stream().columns;
  return &columns[found - columns.data()];
}

// The column's name, and then each member.
Result<std::vector<const Node*>> StepsOfPath(const Node& node) {
  if (node.is(Node::Form::kName)) return std::vector{&node};
  if (!node.is(Node::Form::kMember))
    return InvalidAt(node, "expected a column, or a path such as a.b");
  ASSIGN_OR_RETURN(std::vector<const Node*> steps, StepsOfPath(node.children[0]));
  steps.push_back(&node);
  return steps;
}

// Gives `value` as it is in each row, once every array on the way to the end of `path` has been
// unrolled. A row is dropped if one of the first `required` steps has an empty array.
Bound UnrollPath(Planner& planner, Stream& stream, Value value, std::span<const Node* const> path,
                 std::ptrdiff_t required) {
  if (path.empty() || value.type.is(Kind::kArray)) {
    ASSIGN_OR_RETURN(const Value array, AsArray(value));
    value = planner.Unroll(stream, array, required <= 0);
  }
  if (path.empty()) return value;
  const Column* declared = FindNamed(value.type.members, path[0]->text);
  const std::string& name = declared != nullptr ? declared->name : path[0]->text;
  const std::optional<Value> member = FindMember(value, name);
  if (!member) return InvalidAt(*path[0], "there is no member '{}'", name);
  Fields parts(1, {name});
  ASSIGN_OR_RETURN(parts[0].value,
                   UnrollPath(planner, stream, *member, path.subspan(1), required - 1));
  if (value.parts) parts.append_range(*value.parts);
  value.parts = std::make_shared<const Fields>(std::move(parts));
  value.is_stored = false;  // So the unrolled member is forgotten once the whole is a column.
  return value;
}

Status UnrollColumn(Binder& binder, const Node& node, std::ptrdiff_t required) {
  if (node.is_call("match") || node.is_call("each")) {
    const Node& test = node.is_call("each") && node.children.size() == 1 ? node.children[0] : node;
    ASSIGN_OR_RETURN(const Fields columns, binder.Match(test, binder.stream().columns));
    for (const Field& each : columns) {
      RETURN_IF_ERROR(
          UnrollColumn(binder, {Node::Form::kName, node.position, each.name}, required));
    }
    return {};
  }
  RETURN_IF_ERROR(binder.planner().CountTerms(1));
  ASSIGN_OR_RETURN(const std::vector<const Node*> path, StepsOfPath(node));
  ASSIGN_OR_RETURN(Field * column, NeedColumn(binder, *path[0]));
  ASSIGN_OR_RETURN(column->value,
                   Place(node.position, UnrollPath(binder.planner(), binder.stream(), column->value,
                                                   std::span(path).subspan(1), required)));
  return {};
}

// The columns that become rows.
Result<Fields> ColumnsToUnpivot(const StepCall& call, const Fields& all, const Fields& kept) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, call.Strings("pivotValues"));
  Fields columns;
  for (const std::string& name : names) {
    const Field* found = FindNamed(all, name);
    columns.push_back({name, found != nullptr ? found->value : Constant({}, {})});
  }
  if (!names.empty()) return columns;
  std::ranges::copy_if(all, std::back_inserter(columns), [&](const Field& each) {
    return std::ranges::none_of(kept, [&](const Field& key) {
      return key.name == each.name ||
             (key.value.expression == each.value.expression && !FindNamed(all, key.name));
    });
  });
  if (columns.empty()) return Invalid("no column is left to unpivot");
  return columns;
}

}  // namespace

Result<Stream> BindDerive(StepCall& call) {
  Stream& stream = call.inputs[0];
  Binder binder(call.planner, stream);
  binder.may_unfold = true;
  ASSIGN_OR_RETURN(Fields columns, binder.BindFields(call.Rest(), {.keeps_repeats = true}));
  PutAll(call.planner, stream, std::move(columns));
  return std::move(stream);
}

// parse(name = text ? type) and stringify(name = value ? string) only convert.
Result<Stream> BindParse(StepCall& call) {
  RETURN_IF_ERROR(call.Choice("format", {"json"}));
  RETURN_IF_ERROR(
      call.Choice("documentForm", {"singleDocument", "documentPerLine", "arrayOfDocuments"}));
  return BindDerive(call);
}

Result<Stream> BindSelect(StepCall& call) {
  RETURN_IF_ERROR(call.CheckOnly({"mapColumn"}));
  RETURN_IF_ERROR(MapColumns(call, call.inputs[0]));
  return std::move(call.inputs[0]);
}

Result<Stream> BindFilter(StepCall& call) {
  Stream& stream = call.inputs[0];
  ASSIGN_OR_RETURN(const ExpressionPtr condition, call.Condition(stream));
  Planner::Where(stream, condition);
  return std::move(stream);
}

// A last branch that has no condition takes the rows that no other does.
Result<Stream> BindSplit(StepCall& call) {
  Stream& stream = call.inputs[0];
  const std::vector<std::string>& branches = call.step.branches;
  const std::vector<const Node*> conditions = call.Rest();
  if (branches.size() != conditions.size() && branches.size() != conditions.size() + 1) {
    return Invalid("the split has {} conditions, but {} branches", conditions.size(),
                   branches.size());
  }
  if (call.stream == call.step.name) {
    return Invalid("name a branch of '{}', such as {}@{}", call.stream, call.stream, branches[0]);
  }
  const std::size_t own =
      std::ranges::find(branches, call.stream.substr(call.step.name.size() + 1)) - branches.begin();
  ASSIGN_OR_RETURN(const bool takes_every_match, call.Option<bool>("disjoint"));
  Expressions tests{plan::Boolean(true)};
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    ASSIGN_OR_RETURN(const Value test,
                     Binder(call.planner, stream).BindAs(*conditions[i], Kind::kBoolean));
    if (i == own) tests.push_back(test.expression);
    if (i < own && (!takes_every_match || own == conditions.size())) {
      tests.push_back(plan::Test(Function::kNot, {IsTrue(test.expression)}));
    }
  }
  Planner::Where(stream, plan::Test(Function::kAnd, std::move(tests)));
  return std::move(stream);
}

Result<Stream> BindAlterRow(StepCall& call) {
  // In the order of Marker.
  constexpr auto kRules =
      std::to_array<std::string_view>({"insertIf", "updateIf", "upsertIf", "deleteIf"});
  Stream& stream = call.inputs[0];
  Expressions choices;
  for (const Node* rule : call.Rest()) {
    const auto* found = std::ranges::find(kRules, rule->text);
    if (found == kRules.end() || !rule->is(Node::Form::kCall) || rule->children.size() != 1) {
      return InvalidAt(*rule,
                       "expected insertIf, updateIf, upsertIf or deleteIf, with a condition");
    }
    ASSIGN_OR_RETURN(const Value test,
                     Binder(call.planner, stream).BindAs(rule->children[0], Kind::kBoolean));
    choices.append_range(std::array{test.expression, plan::Integer(found - kRules.begin())});
  }
  if (choices.empty()) return Invalid("alterRow needs a rule, such as upsertIf(true())");
  choices.push_back(stream.MarkerOrInsert());
  stream.marker =
      call.planner.Define(stream, Make({Kind::kLong}, Function::kCase, std::move(choices)))
          .expression;
  return std::move(stream);
}

Result<Stream> BindCast(StepCall& call) {
  Stream& stream = call.inputs[0];
  RETURN_IF_ERROR(call.CheckOnly({"output"}));
  ASSIGN_OR_RETURN(const std::span<const Node> declarations, call.Declarations("output"));
  ASSIGN_OR_RETURN(const bool marks_errors, call.Option<bool>("errors"));
  Fields columns;
  Expressions failures{stream.has_error ? stream.has_error : plan::Boolean(false)};
  for (const Node& each : declarations) {
    ASSIGN_OR_RETURN(const Field* column, NeedColumn({call.planner, stream}, each));
    ASSIGN_OR_RETURN(const Value value, ConvertAsDeclared(column->value, each));
    columns.push_back({column->name, value});
    failures.push_back(
        plan::Test(Function::kAnd, {plan::IsNotNull(column->value.expression),
                                    plan::Test(Function::kIsNull, {value.expression})}));
  }
  if (marks_errors) {
    stream.has_error =
        call.planner.Define(stream, Make({Kind::kBoolean}, Function::kOr, failures)).expression;
  }
  PutAll(call.planner, stream, std::move(columns));
  return std::move(stream);
}

// unroll(path [, root]), or unrollMultiple(path...)
Result<Stream> BindFlatten(StepCall& call) {
  Stream& stream = call.inputs[0];
  const bool is_multiple = call.node.FindClause("unrollMultiple") != nullptr;
  const std::string_view name = is_multiple ? "unrollMultiple" : "unroll";
  RETURN_IF_ERROR(call.CheckOnly({name, "mapColumn"}));
  ASSIGN_OR_RETURN(const Node* clause, call.NeedClause(name));
  std::span<const Node> paths = clause->children;
  std::vector<const Node*> root;
  if (!is_multiple && paths.size() > 1) {
    ASSIGN_OR_RETURN(const std::vector<const Node*> path, StepsOfPath(paths[0]));
    ASSIGN_OR_RETURN(root, StepsOfPath(paths[1]));
    const auto text = [](const Node* each) { return FoldCase(each->text); };
    if (paths.size() > 2 || std::ranges::mismatch(root, path, {}, text, text).in1 != root.end()) {
      return InvalidAt(paths[1], "the root must be the unrolled array, or an array that holds it");
    }
    paths = paths.first(1);
  }
  Binder binder(call.planner, stream);
  for (const Node& path : paths) RETURN_IF_ERROR(UnrollColumn(binder, path, std::ssize(root)));
  RETURN_IF_ERROR(MapColumns(call, stream));
  call.planner.DefineAll(stream, stream.columns);
  return std::move(stream);
}

Result<Stream> BindUnpivot(StepCall& call) {
  Stream& stream = call.inputs[0];
  RETURN_IF_ERROR(call.CheckOnly({"output", "ungroupBy"}));
  ASSIGN_OR_RETURN(const std::span<const Node> outputs, call.Declarations("output"));
  if (outputs.size() > 2) return Unsupported("an unpivot to several columns of values");
  if (outputs.size() < 2) return Invalid("unpivot needs output(key as string, value as type)");
  const Node* ungroup = call.node.FindClause("ungroupBy");
  ASSIGN_OR_RETURN(Fields kept, ungroup != nullptr
                                    ? Binder(call.planner, stream).BindFieldsOf(*ungroup, {})
                                    : Fields());
  ASSIGN_OR_RETURN(const Fields columns, ColumnsToUnpivot(call, stream.columns, kept));
  call.planner.DefineAll(stream, kept);
  const Value place = call.planner.NewColumn({Kind::kLong});
  const Value key = call.planner.NewColumn(outputs[0].type);
  const Value value = call.planner.NewColumn(outputs[1].type);
  plan::Values rows{{place.expression->column, key.expression->column, value.expression->column}};
  for (const Field& each : columns) {
    ASSIGN_OR_RETURN(const Value name, ConvertAsDeclared(StringConstant(each.name), outputs[0]));
    ASSIGN_OR_RETURN(const Value cell, ConvertAsDeclared(each.value, outputs[1]));
    rows.rows.push_back({plan::Integer(std::ssize(rows.rows)), name.expression, cell.expression});
  }
  stream.relation =
      plan::Applied(plan::JoinKind::kCross, stream.relation, plan::MakeRelation(std::move(rows)),
                    call.planner.NewColumn({}).expression->column);
  ASSIGN_OR_RETURN(const bool drops_nulls, call.Option<bool>("ignoreNullPivots"));
  if (drops_nulls) Planner::Where(stream, plan::IsNotNull(value.expression));
  if (!stream.order.empty()) stream.order.push_back({place.expression});
  stream.columns = std::move(kept);
  stream.columns.append_range(
      std::array<Field, 2>{{{outputs[0].text, key}, {outputs[1].text, value}}});
  return std::move(stream);
}

// input(...) lists the columns that the target has.
Result<Stream> BindSink(StepCall& call) {
  Stream& stream = call.inputs[0];
  RETURN_IF_ERROR(call.CheckOnly({"input", "mapColumn"}));
  RETURN_IF_ERROR(MapColumns(call, stream));
  ASSIGN_OR_RETURN(const std::span<const Node> declared, call.Declarations("input"));
  ASSIGN_OR_RETURN(const bool allows_drift, call.Option("allowSchemaDrift", true));
  ASSIGN_OR_RETURN(const bool validates, call.Option<bool>("validateSchema"));
  std::set<std::string> names;
  for (const Node& each : declared) {
    if (validates && FindNamed(stream.columns, each.text) == nullptr) {
      return InvalidAt(each, "the sink is given no column '{}'", each.text);
    }
    names.insert(FoldCase(each.text));
  }
  if (!allows_drift && !declared.empty() && call.node.FindClause("mapColumn") == nullptr) {
    std::erase_if(stream.columns,
                  [&](const Field& each) { return !names.contains(FoldCase(each.name)); });
  }
  names.clear();
  for (const Field& each : stream.columns) {
    if (names.insert(each.name).second) continue;
    return Invalid(
        "the sink '{}' is given two columns named '{}'; rename one, or set skipDuplicateMapOutputs",
        call.step.name, each.name);
  }
  return std::move(stream);
}

}  // namespace parallax::lang::dataflow
