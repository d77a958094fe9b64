#include <deque>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "base/text.h"
#include "lang/mongo/accumulator.h"
#include "lang/mongo/expression.h"
#include "lang/mongo/sorter.h"
#include "lang/mongo/stage.h"

namespace parallax::lang::mongo {
namespace {

constexpr std::size_t kLeastTableBytes = limits::kMebibyte;  // However short memory is.

struct GroupOutput {
  std::string_view name;
  const AccumulatorKind* kind = nullptr;
  Expression input;
  Expression n;  // Its root is the group's _id.
  Sort order;
};

struct Grouping {
  std::string source;
  Expression id;
  std::vector<GroupOutput> outputs;
};

Status ParseGroupOutput(Value operand, ExpressionParser& parser, GroupOutput& output) {
  using Form = AccumulatorKind::Form;
  static const Parameters kSorted{5788001, 5788002, {{"output", 5788004}, {"sortBy", 5788005}}};
  static const Parameters kSortedCounted{
      5788001, 5788002, {{"output", 5788004}, {"sortBy", 5788005}, {"n", 5788003}}};
  const std::string_view name = output.kind->name;
  Value n = Value::Int32(1);
  if (operand.is_array()) return Refuse(Code{40237}, "{} takes one argument in $group", name);
  if (output.kind->form == Form::kNothing) {
    if (!operand.is_object() || !operand.empty())
      return Needs(14, name, "an empty object", operand);
    operand = Value::Int32(1);
  } else if (output.kind->form == Form::kCounted) {
    ASSIGN_OR_RETURN(const auto given, CountedParameters(name).Read(name, operand));
    operand = given[0];
    n = given[1];
  } else if (output.kind->form != Form::kValue) {
    const bool is_counted = output.kind->form == Form::kSortedCounted;
    ASSIGN_OR_RETURN(const auto given, (is_counted ? kSortedCounted : kSorted).Read(name, operand));
    if (!given[1].is_object()) return Needs(10065, name, "an object as sortBy", given[1]);
    ASSIGN_OR_RETURN(output.order, Sort::Parse(given[1]));
    operand = given[0];
    if (is_counted) n = given[2];
  }
  ASSIGN_OR_RETURN(output.n, parser.Parse(n));
  ASSIGN_OR_RETURN(output.input, parser.Parse(operand));
  if (output.n.constant.exists()) RETURN_IF_ERROR(CountToKeep(name, output.n.constant));
  return {};
}

Result<const AccumulatorKind*> KindOfOutput(std::string_view name, Value call) {
  const std::string shown = Abbreviate(name);
  if (!call.is_object() || !FirstName(call).starts_with('$')) {
    return Refuse(Code{40234}, "The field '{}' must be an accumulator", shown);
  }
  if (name.contains('.')) return Refuse(Code{40235}, "The name '{}' cannot contain '.'", shown);
  if (name.starts_with('$'))
    return Refuse(Code{40236}, "The name '{}' cannot start with '$'", shown);
  if (call.size() != 1) return Refuse(Code{40238}, "The field '{}' must be one accumulator", shown);
  const std::string_view op = FirstName(call);
  if (const AccumulatorKind* kind = FindAccumulator(op)) return kind;
  if (op == "$accumulator" || op == "$median" || op == "$percentile") return Unsupported(op);
  return Refuse(Code{15952}, "Unknown group operator '{}'", Abbreviate(op));
}

Status CheckGroupId(Value id) {
  for (const auto& [name, value] :
       id.is_object() && !FirstName(id).starts_with('$') ? id : Value()) {
    if (value.is_number() || value.is(Type::kBoolean)) {
      return Refuse(Code{17390}, "The _id of $group takes expressions, not {{{}: {}}}",
                    Abbreviate(name), Describe(value));
    }
  }
  return {};
}

Result<std::shared_ptr<const Grouping>> ParseGrouping(Value fields, const Variables& variables) {
  if (!fields.is_object()) return Needs(15947, "$group", "an object", fields);
  auto grouping = std::make_shared<Grouping>(std::string(fields.bytes()));
  ExpressionParser parser(variables);
  std::set<std::string_view> names;
  for (const auto& [name, value] : Value::Object(grouping->source)) {
    if (!names.insert(name).second) {
      return Refuse(Code{name == "_id" ? 15948 : 16406}, "$group has '{}' twice", Abbreviate(name));
    }
    if (name == "_id") {
      RETURN_IF_ERROR(CheckGroupId(value));
      ASSIGN_OR_RETURN(grouping->id, parser.Parse(value));
    } else {
      GroupOutput& output = grouping->outputs.emplace_back(name);
      ASSIGN_OR_RETURN(output.kind, KindOfOutput(name, value));
      RETURN_IF_ERROR(ParseGroupOutput(value.At(0), parser, output));
    }
  }
  if (grouping->id.is_absent()) return Refuse(Code{15955}, "$group needs an _id");
  return grouping;
}

// Groups are gathered in a hash table until that has used its memory. From then on, documents of
// any other group are sorted by key, and those groups are made one at a time at the end.
class GroupStream final : public GatheringStream {
 public:
  GroupStream(StreamPtr input, const Grouping& grouping, Environment& environment)
      : input_(std::move(input)),
        grouping_(grouping),
        environment_(environment),
        spill_folder_(environment.spill_folder()),
        overflow_(spill_folder_, 0) {}

  Result<Value> Next() override {
    if (input_ != nullptr) {
      RETURN_IF_ERROR(
          Drain(*std::exchange(input_, nullptr), [this](Value d) { return Gather(d); }));
      by_key_ = decltype(by_key_)();
      ASSIGN_OR_RETURN(next_record_, overflow_.Next());
    }
    if (groups_.empty() && next_record_) RETURN_IF_ERROR(GatherOneFromOverflow());
    if (groups_.empty()) return Value();
    Result<Value> document = Finish(groups_.front());
    groups_.pop_front();
    return document;
  }

  std::size_t held_bytes() const override { return bytes_ + overflow_.held_bytes(); }

 private:
  struct Group {
    OwnedValue id;
    std::vector<std::unique_ptr<Accumulator>> accumulators;
  };

  Result<Value> IdOf(Value document) {
    context_.Reset(document);
    const Expression& id = grouping_.id;
    if (id.kind != Expression::Kind::kObject || id.arguments.size() != 1) {
      return Evaluate(id, context_).transform(OrNull);
    }
    // MongoDB groups by a lone field's value, so that here too missing is null.
    ASSIGN_OR_RETURN(const Value value, Evaluate(id.arguments[0], context_));
    return context_.Finish(Builder(context_.Buffer()).Add(id.path[0], OrNull(value)));
  }

  Status Gather(Value document) {
    RETURN_IF_ERROR(environment_.Tick());
    if (grouping_.id.is_constant() && !groups_.empty()) {
      context_.Reset(document);
      return Accumulate(groups_.front());
    }
    ASSIGN_OR_RETURN(const Value id, IdOf(document));
    key_.clear();
    bson::AppendKey(key_, id);
    if (const auto found = by_key_.find(key_); found != by_key_.end())
      return Accumulate(*found->second);
    is_full_ = is_full_ || bytes_ > kMostStageBytes;
    if (!is_full_ && bytes_ > kLeastTableBytes) {
      // It asks for twice as much, so that the groups that it has can still grow.
      const Status room = claim_.Resize(2 * bytes_);
      if (spill_folder_.empty()) RETURN_IF_ERROR(Status(room));
      is_full_ = !room;
    }
    if (is_full_) {
      RETURN_IF_ERROR(CheckCanSpill(spill_folder_));
      return overflow_.Add(key_, document.bytes());
    }
    RETURN_IF_ERROR(StartGroup(id));
    by_key_.emplace(key_, &groups_.back());
    return Accumulate(groups_.back());
  }

  Status GatherOneFromOverflow() {
    bytes_ = 0;
    claim_.Insist(0);
    key_ = next_record_->key;
    while (next_record_ && next_record_->key == key_) {
      ASSIGN_OR_RETURN(const Value id, IdOf(Value::Object(next_record_->payload)));
      if (groups_.empty()) RETURN_IF_ERROR(StartGroup(id));
      RETURN_IF_ERROR(Accumulate(groups_.back()));
      ASSIGN_OR_RETURN(next_record_, overflow_.Next());
    }
    return {};
  }

  Status StartGroup(Value id) {
    constexpr std::size_t kBytesPerPart = 128;
    bytes_ += 2 * key_.size() + (1 + grouping_.outputs.size()) * kBytesPerPart;
    Group& group = groups_.emplace_back(OwnedValue(id));
    group.accumulators.reserve(grouping_.outputs.size());
    Context of_id(id.is_object() ? id : Value::EmptyObject());
    for (const GroupOutput& output : grouping_.outputs) {
      ASSIGN_OR_RETURN(const Value n, Evaluate(output.n, of_id));
      ASSIGN_OR_RETURN(const std::size_t count, CountToKeep(output.kind->name, n));
      group.accumulators.push_back(output.kind->make(count));
    }
    return {};
  }

  Status Accumulate(Group& group) {
    for (std::size_t i = 0; i < grouping_.outputs.size(); ++i) {
      const GroupOutput& output = grouping_.outputs[i];
      ASSIGN_OR_RETURN(const Value value, Evaluate(output.input, context_));
      order_.clear();
      if (output.kind->form >= AccumulatorKind::Form::kSorted) {
        RETURN_IF_ERROR(output.order.AppendKey(order_, context_.root()));
      }
      RETURN_IF_ERROR(group.accumulators[i]->Add(value, order_, bytes_));
    }
    if (bytes_ <= kLeastTableBytes * 2) return {};
    if (bytes_ <= kMostGroupBytes) return claim_.Grow(bytes_);
    return Refuse(Code::kExceededMemoryLimit, "The values that $group keeps take more than {} MiB",
                  kMostGroupBytes / limits::kMebibyte);
  }

  Result<Value> Finish(Group& group) {
    context_.Reset({});
    Builder document(context_.Buffer());
    document.Add("_id", group.id.get());
    for (std::size_t i = 0; i < grouping_.outputs.size(); ++i) {
      ASSIGN_OR_RETURN(const Value value, group.accumulators[i]->Finish(context_));
      document.Add(grouping_.outputs[i].name, value);
    }
    return CheckComputed(document.Finish());
  }

  StreamPtr input_;
  const Grouping& grouping_;
  Environment& environment_;
  std::filesystem::path spill_folder_;
  Context context_;
  std::string key_, order_;

  std::deque<Group> groups_;
  StringMap<Group*> by_key_;
  std::size_t bytes_ = 0;
  memory::Claim claim_{memory::Use::kKept, "$group"};

  bool is_full_ = false;
  Sorter overflow_;
  std::optional<Sorter::Record> next_record_;
};

}  // namespace

Result<Stage> ParseGroup(const StageSource& source) {
  ASSIGN_OR_RETURN(const auto grouping, ParseGrouping(source.operand, source.variables));
  return Stage{.open = [grouping](StreamPtr input, std::int64_t /*most*/,
                                  Environment& environment) {
    return HeldOrSpooled(std::make_unique<GroupStream>(std::move(input), *grouping, environment),
                         environment.spill_folder());
  }};
}

}  // namespace parallax::lang::mongo
