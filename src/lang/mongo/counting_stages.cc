// The stages that are short for a $group.

#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "lang/mongo/expression.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/stage.h"

namespace parallax::lang::mongo {
namespace {

// A $group, and then a sort by one field.
Result<Stage> SortedGroupingStage(Value fields, const Variables& variables, std::string_view by,
                                  int direction) {
  std::string order;
  ASSIGN_OR_RETURN(const Sort sort, Sort::Parse(Builder(order).Int32(by, direction).Finish()));
  ASSIGN_OR_RETURN(const Stage group, ParseGroup({"$group", fields, variables}));
  return Stage{.open = [group, sort](StreamPtr input, std::int64_t most,
                                     Environment& environment) -> Result<StreamPtr> {
    ASSIGN_OR_RETURN(StreamPtr groups, group.open(std::move(input), 0, environment));
    return sort.Apply(std::move(groups), most, environment.spill_folder());
  }};
}

bool IsPathOrCall(Value value) {
  const std::string_view text = value.is_object() ? FirstName(value) : value.string();
  return text.starts_with('$') && text.size() > 1;
}

Result<std::vector<Value>> ReadBoundaries(Value boundaries, const Variables& variables,
                                          std::deque<Expression>& constants) {
  if (!boundaries.is_array()) return Needs(40200, "$bucket", "an array of boundaries", boundaries);
  std::vector<Value> values;
  for (const auto& [index, source] : boundaries) {
    ASSIGN_OR_RETURN(constants.emplace_back(), ExpressionParser(variables).Parse(source));
    if (!constants.back().is_constant())
      return Needs(40191, "$bucket", "constant boundaries", source);
    values.push_back(constants.back().constant);
  }
  if (values.size() < 2) return Needs(40192, "$bucket", "at least two boundaries", boundaries);
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (bson::Rank(values[i - 1].type()) != bson::Rank(values[i].type())) {
      return Needs(40193, "$bucket", "boundaries of one type", boundaries);
    }
    if (!Less(values[i - 1], values[i]))
      return Needs(40194, "$bucket", "rising boundaries", boundaries);
  }
  return values;
}

// The _id is a $switch, whose cases are that the value lies from one bound up to the next.
void AddBucketId(Builder& group, Value by, std::span<const Value> bounds, Value other) {
  const auto compare = [&](std::string_view op, Value bound) {
    group.BeginObject().BeginArray(op).String("", "$$by");
    group.BeginObject().Add("$literal", bound).End().End().End();
  };
  group.BeginObject("_id").BeginObject("$let").BeginObject("vars").Add("by", by).End();
  group.BeginObject("in").BeginObject("$switch").BeginArray("branches");
  for (std::size_t i = 1; i < bounds.size(); ++i) {
    group.BeginObject().BeginObject("case").BeginArray("$and");
    compare("$lt", bounds[i]);
    compare("$gte", bounds[i - 1]);
    group.End().End().BeginObject("then").Add("$literal", bounds[i - 1]).End().End();
  }
  group.End().Add("default", other).End().End().End().End();
}

}  // namespace

Result<Stage> ParseCount(const StageSource& source) {
  const Value operand = source.operand;
  const std::string_view name = operand.string();
  if (!operand.is_string()) return Needs(40156, "$count", "a string", operand);
  if (name.empty()) return Needs(40157, "$count", "a field's name", operand);
  if (name.starts_with('$')) return Needs(40158, "$count", "a name with no $ first", operand);
  if (name.contains('\0')) return Needs(40159, "$count", "a name with no null byte", operand);
  if (name.contains('.')) return Needs(40160, "$count", "a name with no dot", operand);
  if (name == "_id") return Needs(9039800, "$count", "a name other than _id", operand);
  return Stage{.open = [name](StreamPtr input, std::int64_t /*most*/, Environment& /*unused*/) {
    return StreamFrom(
        [input = std::move(input), name, buffer = std::string()]() mutable -> Result<Value> {
          if (input == nullptr) return Value();
          std::int64_t count = 0;
          RETURN_IF_ERROR(Drain(*std::exchange(input, nullptr), [&](Value /*document*/) {
            ++count;
            return Status();
          }));
          return count > 0 ? Builder(buffer).Integer(name, count).Finish() : Value();
        });
  }};
}

Result<Stage> ParseSortByCount(const StageSource& source) {
  const Value by = source.operand;
  if (!IsPathOrCall(by)) {
    return Needs(by.is_object()   ? 40147
                 : by.is_string() ? 40148
                                  : 40149,
                 "$sortByCount", "a path or an expression", by);
  }
  std::string fields;
  Builder group(fields);
  group.Add("_id", by).BeginObject("count").Int32("$sum", 1).End();
  return SortedGroupingStage(group.Finish(), source.variables, "count", -1);
}

Result<Stage> ParseBucket(const StageSource& source) {
  static const Parameters kBucket{
      40201, 40197, {{"groupBy", 40198}, {"boundaries", 40198}, {"default"}, {"output"}}};
  ASSIGN_OR_RETURN(const auto given, kBucket.Read(source.name, source.operand));
  const Value by = given[0];
  const Value output = given[3];
  if (!IsPathOrCall(by)) return Needs(40202, "$bucket", "a path or an expression as groupBy", by);
  std::deque<Expression> constants;
  ASSIGN_OR_RETURN(const auto bounds, ReadBoundaries(given[1], source.variables, constants));
  ASSIGN_OR_RETURN(const Expression other, ExpressionParser(source.variables).Parse(given[2]));
  if (!other.is_absent() && !other.is_constant())
    return Needs(40195, "$bucket", "a constant default", given[2]);
  if (other.is_constant() && !Less(other.constant, bounds.front()) &&
      Less(other.constant, bounds.back())) {
    return Needs(40199, "$bucket", "a default outside its boundaries", given[2]);
  }
  if (output.exists() && !output.is_object())
    return Needs(40196, "$bucket", "an object as output", output);

  std::string fields;
  Builder group(fields);
  AddBucketId(group, by, bounds, given[2]);
  output.exists() ? group.AddAll(output) : group.BeginObject("count").Int32("$sum", 1).End();
  return SortedGroupingStage(group.Finish(), source.variables, "_id", 1);
}

}  // namespace parallax::lang::mongo
