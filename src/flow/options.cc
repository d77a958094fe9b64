#include "flow/options.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/text.h"

namespace parallax::flow {

void Options::Set(std::string_view name, const document::Value& value) {
  if (value.exists() && !value.is(document::Type::kNull)) values_[std::string(name)] = &value;
}

const document::Value* Options::Take(std::string_view name) {
  const auto taken = values_.extract(std::string(name));
  return taken.empty() ? nullptr : taken.mapped();
}

const document::Value* Options::Take(std::string_view name, document::Type type,
                                     std::string_view wanted) {
  const document::Value* value = Take(name);
  if (value == nullptr || value->is(type)) return value;
  Refuse(ErrorCode::kInvalidArgument, Formatted("'{}' must be {}", name, wanted));
  return nullptr;
}

std::string Options::Text(std::string_view name, std::string_view fallback) {
  const document::Value* value = Take(name, document::Type::kString, "a string");
  return std::string(value != nullptr ? value->string() : fallback);
}

bool Options::Flag(std::string_view name, bool fallback) {
  const document::Value* value = Take(name, document::Type::kBoolean, "true or false");
  return value != nullptr ? value->boolean() : fallback;
}

std::int64_t Options::Number(std::string_view name, std::int64_t fallback) {
  const document::Value* value = Take(name, document::Type::kInteger, "an integer");
  return value != nullptr ? std::clamp<std::int64_t>(value->integer(), 0, INT32_MAX) : fallback;
}

std::vector<std::string> Options::Texts(std::string_view name) {
  const auto is_text = [](const document::Value& each) { return each.is(document::Type::kString); };
  const document::Value* value = Take(name);
  if (value == nullptr) return {};
  if (is_text(*value)) return {std::string(value->string())};
  if (value->is(document::Type::kArray) && std::ranges::all_of(*value, is_text))
    return value->strings();
  Refuse(ErrorCode::kInvalidArgument, Formatted("'{}' must be an array of strings", name));
  return {};
}

void Options::Ignore(std::string_view names) {
  for (const std::string_view name : Split(names, ' ')) Take(name);
}

void Options::IgnoreIfOff(std::string_view names) {
  for (const std::string_view name : Split(names, ' ')) {
    const document::Value* value = Take(name);
    if (value != nullptr &&
        (value->boolean() || value->number() != 0 || !value->string().empty() || !value->empty()))
      Refuse(ErrorCode::kUnsupported, Formatted("the option '{}' is not supported", name));
  }
}

void Options::Refuse(ErrorCode code, std::string message) {
  if (status_) status_ = std::unexpected(Error{code, std::move(message)});
}

Status Options::Finish() {
  if (!values_.empty())
    Refuse(ErrorCode::kUnsupported,
           Formatted("the option '{}' is not supported here", Abbreviate(values_.begin()->first)));
  return status_;
}

}  // namespace parallax::flow
