#include "api/cosmos/patch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <span>

#include "api/cosmos/query_settings.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"

namespace parallax::api::cosmos {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;
using Verb = Patch::Verb;
using Steps = std::span<const std::string>;

// In the order of Verb.
constexpr auto kVerbs =
    std::to_array<std::string_view>({"add", "set", "replace", "remove", "incr", "move"});

// The value is valid until this thread's next call.
Result<const Value*> ParseBody(std::string_view body) {
  thread_local document::Parser parser;
  return parser.ParseObject(body);
}

// A JSON pointer, in which ~0 stands for ~ and ~1 for /.
Result<std::vector<std::string>> ParsePointer(const Value& pointer) {
  const std::string_view text = pointer.string();
  if (!text.starts_with('/') || text == "/") {
    return Fail(ErrorCode::kInvalidArgument, "a path must name a property, as /address/city does");
  }
  std::vector<std::string> steps;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '/') {
      if (steps.size() > limits::kDocumentDepth) {
        return Fail(ErrorCode::kInvalidArgument, "the path is deeper than any document can be");
      }
      steps.emplace_back();
    } else if (text[i] != '~') {
      steps.back() += text[i];
    } else if (const std::string_view code = text.substr(++i, 1); code == "0" || code == "1") {
      steps.back() += code == "0" ? '~' : '/';
    } else {
      return Fail(ErrorCode::kInvalidArgument, "a ~ in a path must be written as ~0");
    }
  }
  return steps;
}

Result<std::vector<std::string>> ParsePath(const store::Container& container,
                                           const Value& pointer) {
  ASSIGN_OR_RETURN(std::vector<std::string> path, ParsePointer(pointer));
  if (path.front() == "id" || store::IsSystemProperty(path.front())) {
    return Fail(ErrorCode::kInvalidArgument, "the property {} cannot be patched", path.front());
  }
  if (std::ranges::contains(container.settings.partitioning.properties(), path)) {
    return Fail(ErrorCode::kInvalidArgument, "the partition key cannot be patched");
  }
  return path;
}

// The place that `step` names among the children of `parent`. Their count means a new one.
Result<std::size_t> PlaceOf(const Value& parent, std::string_view step) {
  if (parent.is(Type::kObject)) {
    return std::distance(parent.begin(), std::ranges::find(parent, step, &Value::key));
  }
  if (!parent.is(Type::kArray)) {
    return Fail(ErrorCode::kInvalidArgument, "'{}' is inside neither an object nor an array",
                Abbreviate(step));
  }
  const std::size_t length = std::ranges::distance(parent);
  const auto index = step == "-" ? length : ParseNumber<std::size_t>(step);
  if (!index || *index > length) {
    return Fail(ErrorCode::kInvalidArgument, "'{}' is not an index of this array of {}",
                Abbreviate(step), length);
  }
  return *index;
}

std::unexpected<Error> Absent(std::string_view step) {
  return Fail(ErrorCode::kInvalidArgument, "the document has nothing at '{}'", Abbreviate(step));
}

// Null if only the last step is absent.
Result<const Value*> Find(const Value& parent, Steps path) {
  ASSIGN_OR_RETURN(const std::size_t place, PlaceOf(parent, path.front()));
  const auto child = std::next(parent.begin(), static_cast<std::ptrdiff_t>(place));
  if (path.size() == 1) return child == parent.end() ? nullptr : &*child;
  if (child == parent.end()) return Absent(path.front());
  return Find(*child, path.subspan(1));
}

// Writes `parent` with one add, set, replace or remove made at `path`.
Status Rewrite(const Value& parent, Steps path, Verb verb, std::string_view value,
               JsonWriter& out) {
  const bool is_array = parent.is(Type::kArray);
  const auto named = [&](std::string_view key) -> JsonWriter& {
    return is_array ? out : out.Key(key);
  };
  ASSIGN_OR_RETURN(std::size_t place, PlaceOf(parent, path.front()));
  is_array ? out.BeginArray() : out.BeginObject();
  auto child = parent.begin();
  for (; place > 0; --place, ++child) named((*child).key()).Json((*child).json());

  const bool exists = child != parent.end();
  if (!exists && (path.size() > 1 || verb == Verb::kReplace || verb == Verb::kRemove)) {
    return Absent(path.front());
  }
  if (path.size() > 1) {
    RETURN_IF_ERROR(Rewrite(*child, path.subspan(1), verb, value, named(path.front())));
  } else if (verb != Verb::kRemove) {
    named(path.front()).Json(value);
  }
  const bool inserts = is_array && verb == Verb::kAdd && path.size() == 1;
  if (exists && !inserts) ++child;

  for (; child != parent.end(); ++child) named((*child).key()).Json((*child).json());
  is_array ? out.EndArray() : out.EndObject();
  return {};
}

Result<std::string> Edited(const Value& root, Steps path, Verb verb, std::string_view value = {}) {
  std::string body;
  body.reserve(root.json().size() + value.size() + path.back().size() + sizeof R"(,"":)");
  JsonWriter out(body);
  RETURN_IF_ERROR(Rewrite(root, path, verb, value, out));
  return body;
}

// Some clients spell every increment as a fraction, such as 1.0.
std::optional<std::int64_t> WholeValue(const Value& number) {
  if (number.is(Type::kInteger)) return number.integer();
  const double value = number.number();
  if (value != std::trunc(value) || std::abs(value) >= 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

// True of an integer that is past 64 bits, and that a double would round.
bool IsLongInteger(const Value& number) {
  return number.is(Type::kDouble) && number.json().find_first_of(".eE") == std::string_view::npos &&
         number.is_rounded_by_double();
}

Result<std::string> Sum(const Value& current, std::string_view increment_json) {
  if (!current.is_number()) {
    return Fail(ErrorCode::kInvalidArgument, "{} is not a number", Abbreviate(current.json()));
  }
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const Value* increment, parser.Parse(increment_json));
  const std::optional<std::int64_t> left = WholeValue(current);
  const std::optional<std::int64_t> right = WholeValue(*increment);
  std::int64_t whole = 0;
  if (IsLongInteger(current) || IsLongInteger(*increment) ||
      (left && right && __builtin_add_overflow(*left, *right, &whole))) {
    return Fail(ErrorCode::kInvalidArgument, "the sum cannot be worked out in 64-bit integers");
  }
  if (left && right) return std::to_string(whole);
  const double sum = current.number() + increment->number();
  if (!std::isfinite(sum)) return Fail(ErrorCode::kInvalidArgument, "the sum is past any double");
  std::string text;
  JsonWriter(text).Double(sum);
  return text;
}

Status CheckCondition(const lang::nosql::Query& condition, const store::Container& container,
                      const store::Document& document) {
  std::string json;
  store::AppendItem(json, container, document.stamp, document.body);
  ASSIGN_OR_RETURN(const Value* root, ParseBody(json));
  ASSIGN_OR_RETURN(
      const bool is_met,
      condition.Matches(*root, {.time_limit = std::chrono::seconds(limits::kScriptSeconds)}));
  if (is_met) return {};
  return Fail(ErrorCode::kPreconditionFailed, "the document does not meet the patch's condition");
}

}  // namespace

Result<Patch> Patch::Parse(const store::Container& container, const Value& request) {
  const Value& operations = request.is(Type::kArray) ? request : request["operations"];
  if (!operations.is(Type::kArray) || operations.empty() ||
      std::cmp_greater(std::ranges::distance(operations), limits::kPatchOperations)) {
    return Fail(ErrorCode::kInvalidArgument, "a patch needs an array of 1 to {} operations",
                limits::kPatchOperations);
  }
  Patch patch;
  for (const Value& json : operations) {
    const std::string label =
        Formatted("patch operation {} ({} {})", patch.operations_.size() + 1,
                  Abbreviate(json["op"].string()), Abbreviate(json["path"].string()));
    Result<Operation> operation = ParseOperation(container, json);
    if (!operation) return WithContext(label, operation.error());
    patch.operations_.emplace_back(*std::move(operation)).label = label;
  }
  if (const Value& condition = request["condition"];
      condition.exists() && !condition.is(Type::kNull)) {
    if (!condition.is(Type::kString)) {
      return Fail(ErrorCode::kInvalidArgument, "a patch's condition must be a string");
    }
    auto filter = lang::nosql::Query::CompileFilter(condition.string(), QuerySettingsOf(container));
    if (!filter) return WithContext("the patch's condition", filter.error());
    patch.condition_ = *std::move(filter);
  }
  return patch;
}

Result<Patch::Operation> Patch::ParseOperation(const store::Container& container,
                                               const Value& json) {
  const auto* verb = std::ranges::find(kVerbs, json["op"].string());
  if (verb == kVerbs.end()) {
    return Fail(ErrorCode::kInvalidArgument, "op must be add, set, replace, remove, incr or move");
  }
  Operation operation{.verb = static_cast<Verb>(verb - kVerbs.begin())};
  ASSIGN_OR_RETURN(operation.path, ParsePath(container, json["path"]));
  if (operation.verb == Verb::kMove) {
    if (!json["from"].exists()) return Fail(ErrorCode::kInvalidArgument, "it needs a from path");
    ASSIGN_OR_RETURN(operation.from, ParsePath(container, json["from"]));
    if (json["path"].string().starts_with(std::string(json["from"].string()) + '/')) {
      return Fail(ErrorCode::kInvalidArgument, "a value cannot be moved into itself");
    }
  } else if (operation.verb != Verb::kRemove) {
    const Value& value = json["value"];
    if (!value.exists()) return Fail(ErrorCode::kInvalidArgument, "it needs a value");
    if (operation.verb == Verb::kIncrement && !value.is_number()) {
      return Fail(ErrorCode::kInvalidArgument, "its value must be a number");
    }
    JsonWriter(operation.value).Write(value);
  }
  return operation;
}

Result<store::Item> Patch::Apply(const store::Container& container,
                                 const store::Document& document) const {
  if (condition_) RETURN_IF_ERROR(CheckCondition(*condition_, container, document));
  std::string body;
  for (const Operation& operation : operations_) {
    Result<std::string> next = Perform(operation, body.empty() ? document.body : body);
    if (!next) return WithContext(operation.label, next.error());
    body = *std::move(next);
  }
  ASSIGN_OR_RETURN(const Value* root, ParseBody(body));
  return store::MakeItem(container, *root);
}

Result<std::string> Patch::Perform(const Operation& operation, std::string_view body) {
  ASSIGN_OR_RETURN(const Value* root, ParseBody(body));
  if (operation.verb == Verb::kIncrement) {
    ASSIGN_OR_RETURN(const Value* current, Find(*root, operation.path));
    ASSIGN_OR_RETURN(const std::string sum,
                     current == nullptr ? operation.value : Sum(*current, operation.value));
    return Edited(*root, operation.path, Verb::kSet, sum);
  }
  if (operation.verb == Verb::kMove) {
    ASSIGN_OR_RETURN(const Value* source, Find(*root, operation.from));
    if (source == nullptr) return Absent(operation.from.back());
    const std::string moved(source->json());
    ASSIGN_OR_RETURN(const std::string without, Edited(*root, operation.from, Verb::kRemove));
    ASSIGN_OR_RETURN(root, ParseBody(without));
    return Edited(*root, operation.path, Verb::kAdd, moved);
  }
  return Edited(*root, operation.path, operation.verb, operation.value);
}

}  // namespace parallax::api::cosmos
