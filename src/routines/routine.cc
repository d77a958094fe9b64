#include "routines/routine.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"

namespace parallax::routines {
namespace {

using Kind = Parameter::Kind;

void AddParameter(Entry& entry, Text written) {
  constexpr auto kKinds = std::to_array<Text>({"", "text", "array", "bag", "json"});
  const Text name = written.substr(0, written.find_first_of("?=."));
  const Text suffix = written.substr(name.size());
  Parameter& parameter = entry.parameters.emplace_back();
  if (const auto* kind = std::ranges::find(kKinds, name); kind != kKinds.end()) {
    parameter.kind = static_cast<Kind>(kind - kKinds.begin());
  }
  parameter.type = FindType(name).value_or(name == "text" ? Type::kString : Type::kDynamic);
  if (suffix.starts_with('=')) {
    const Type from = parameter.type == Type::kDynamic ? Type::kDynamic : Type::kString;
    const plan::Value text = suffix == "=" ? plan::Value() : suffix.substr(1);
    parameter.fallback = ConvertValue(text, from, parameter.type);
  }
  if (suffix.empty()) entry.least_arguments = entry.parameters.size();
  entry.most_arguments =
      suffix == "..." ? std::numeric_limits<std::size_t>::max() : entry.parameters.size();
}

Entry ReadSignature(const Routine& routine, Integer number) {
  Entry entry{routine, number};
  const std::size_t arrow = routine.signature.find("-> ");
  for (const Text piece : Split(routine.signature.substr(0, arrow), ',')) {
    if (const Text written = TrimWhitespace(piece); !written.empty()) AddParameter(entry, written);
  }
  const Text written = routine.signature.substr(arrow + 3);
  entry.gives_text = written == "text";
  const std::optional<Type> result = entry.gives_text ? Type::kString : FindType(written);
  entry.result = result.value_or(Type::kDynamic);
  entry.gives_json = !result;
  return entry;
}

const std::vector<Entry>& Entries() {
  static const std::vector<Entry> kEntries = [] {
    std::vector<Entry> entries;
    for (const auto family : kFamilies) {
      for (const Routine& routine : family()) {
        entries.push_back(ReadSignature(routine, std::ssize(entries)));
      }
    }
    return entries;
  }();
  return kEntries;
}

plan::OwnedValue ToValue(Dynamic& result, const Entry& entry) {
  if (result.is_null()) return {};
  if (entry.result == Type::kDynamic && !entry.gives_json) return result.ToJson();
  if (const auto* flag = result.get<bool>()) return *flag;
  if (entry.result == Type::kReal) return result.number().value_or(0);
  if (const auto* integer = result.get<Integer>()) return *integer;
  std::string& text = *result.get<std::string>();
  if (entry.result == Type::kDecimal) return ConvertValue(Text(text), Type::kString, entry.result);
  if (entry.gives_json && text == "null") return {};
  return std::move(text);
}

}  // namespace

const Entry* FindRoutine(Text name) {
  const auto found =
      std::ranges::find(Entries(), name, [](const Entry& entry) { return entry.routine.name; });
  return found == Entries().end() ? nullptr : &*found;
}

Call::Call(Integer number, std::size_t argument_count, std::size_t most_bytes)
    : entry_(number == kConversion ? nullptr : &Entries().at(number)),
      most_bytes_(most_bytes),
      values_(argument_count),
      trees_(argument_count) {}

bool Call::flag(std::size_t index) const { return std::get<bool>(values_[index]); }
Integer Call::integer(std::size_t index) const { return std::get<Integer>(values_[index]); }
plan::Wide Call::decimal(std::size_t index) const { return std::get<plan::Wide>(values_[index]); }
double Call::real(std::size_t index) const { return std::get<double>(values_[index]); }
Text Call::text(std::size_t index) const { return std::get<Text>(values_[index]); }

std::vector<const Dynamic*> Call::Flatten(std::size_t first) const {
  std::vector<const Dynamic*> values;
  for (std::size_t i = first; i < size(); ++i) {
    if (const auto* elements = dynamic(i).get<Array>()) {
      for (const Dynamic& element : *elements) values.push_back(&element);
    } else {
      values.push_back(&dynamic(i));
    }
  }
  return values;
}

Status Call::CheckSize(plan::Wide bytes) const {
  if (bytes <= most_bytes_) return {};
  return Fail(ErrorCode::kTooLarge, "a string or a dynamic value would be longer than {} MiB",
              most_bytes_ / limits::kMebibyte);
}

Result<bool> Call::Prepare() {
  std::size_t parsed_bytes = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    const Parameter& parameter = entry_->parameter(i);
    const bool is_null = values_[i].index() == 0;
    if (parameter.type != Type::kDynamic || parameter.kind == Kind::kJson) {
      if (is_null) return false;
      continue;
    }
    const Text json = is_null ? "null" : text(i);
    RETURN_IF_ERROR(CheckSize((parsed_bytes += json.size()) / 2));
    Tree& tree = trees_[i];
    if (json.begin() != tree.json.begin() || json.end() != tree.json.end()) {
      ASSIGN_OR_RETURN(tree.value, Dynamic::Parse(json));
      tree.json = json;
      derived_.reset();
    }
    if (parameter.kind == Kind::kArray && tree.value.get<Array>() == nullptr) return false;
    if (parameter.kind == Kind::kBag && tree.value.get<Bag>() == nullptr) return false;
  }
  return true;
}

Result<plan::OwnedValue> Call::Evaluate() {
  if (entry_ == nullptr) {
    return ConvertValue(values_[0], static_cast<Type>(integer(1)), static_cast<Type>(integer(2)));
  }
  ASSIGN_OR_RETURN(const bool has_result, Prepare());
  ASSIGN_OR_RETURN(Dynamic result, has_result ? entry_->routine.function(*this) : Out());
  if (result.is_null() && entry_->result == Type::kString && !entry_->gives_text)
    return std::string();
  return ToValue(result, *entry_);
}

Result<plan::OwnedValue> Call::Run() {
  Result<plan::OwnedValue> result = Evaluate();
  if (const auto* text = result ? std::get_if<std::string>(&*result) : nullptr) {
    RETURN_IF_ERROR(CheckSize(text->size()));
  }
  return result;
}

}  // namespace parallax::routines
