#include "jobs/fields.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "lang/nosql/date_time.h"

namespace parallax::jobs {
namespace {

using document::Type;
using document::Value;

std::string Join(std::span<const std::string_view> words) {
  std::string list;
  for (const std::string_view word : words) list.append(list.empty() ? "" : ", ").append(word);
  return list;
}

std::unexpected<Error> MustBe(std::string_view name, std::string_view what) {
  return Fail(ErrorCode::kInvalidArgument, "'{}' must be {}", name, what);
}

}  // namespace

Status CheckFields(const Value& object, std::span<const std::string_view> known,
                   std::string_view what) {
  if (!object.is(Type::kObject))
    return Fail(ErrorCode::kInvalidArgument, "{} must be a JSON object", what);
  for (const Value& field : object) {
    if (!std::ranges::contains(known, field.key())) {
      return Fail(ErrorCode::kInvalidArgument, "{} has no field '{}'; it takes {}", what,
                  Abbreviate(field.key()), Join(known));
    }
  }
  return {};
}

Result<std::string_view> TextField(const Value& object, std::string_view name,
                                   std::optional<std::string_view> fallback) {
  const Value& field = object[name];
  if (!field.exists()) {
    if (fallback) return *fallback;
    return Fail(ErrorCode::kInvalidArgument, "'{}' is missing", name);
  }
  if (field.string().empty()) return MustBe(name, "a string that is not empty");
  return field.string();
}

Result<std::string_view> ChoiceField(const Value& object, std::string_view name,
                                     std::span<const std::string_view> choices) {
  const Value& field = object[name];
  if (!field.exists()) return choices.front();
  if (std::ranges::contains(choices, field.string())) return field.string();
  return MustBe(name, "one of " + Join(choices));
}

Result<std::int64_t> IntegerField(const Value& object, std::string_view name, std::int64_t least,
                                  std::int64_t most, std::int64_t fallback) {
  const Value& field = object[name];
  if (!field.exists()) return fallback;
  if (field.is(Type::kInteger) && field.integer() >= least && field.integer() <= most)
    return field.integer();
  return MustBe(name, Formatted("a whole number from {} to {}", least, most));
}

Result<bool> FlagField(const Value& object, std::string_view name, bool fallback) {
  const Value& field = object[name];
  if (!field.exists()) return fallback;
  if (field.is(Type::kBoolean)) return field.boolean();
  return MustBe(name, "true or false");
}

Result<Start> StartField(const Value& object, std::string_view name, std::string_view fallback) {
  ASSIGN_OR_RETURN(const std::string_view text, TextField(object, name, fallback));
  if (text == "beginning") return Start{Start::Kind::kBeginning};
  if (text == "now") return Start{Start::Kind::kNow};
  if (const auto instant = lang::nosql::ParseInstant(text))
    return Start{Start::Kind::kTime, std::chrono::floor<std::chrono::milliseconds>(*instant)};
  return MustBe(name, "beginning, now, or a time such as 2030-01-31T12:00:00Z");
}

Result<std::shared_ptr<const store::Container>> SourceContainer(const Value& object,
                                                                const store::Catalog& catalog) {
  ASSIGN_OR_RETURN(const std::string_view database, TextField(object, "database"));
  ASSIGN_OR_RETURN(const std::string_view container, TextField(object, "container"));
  return catalog.FindContainer(database, container);
}

}  // namespace parallax::jobs
