#include "api/cosmos/script_resources.h"

#include <algorithm>
#include <array>

#include "api/cosmos/child_kind.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"

namespace parallax::api::cosmos {
namespace {

constexpr auto kTriggerOperations =
    std::to_array<std::string_view>({"all", "create", "replace", "update", "upsert", "delete"});

}  // namespace

Result<StoredScript> StoredScript::Parse(std::string_view feed, const document::Value& resource) {
  const std::string_view noun = ChildKind::Of(feed).noun;
  StoredScript stored{
      {std::string(resource["id"].string()), std::string(resource["body"].string())},
      AsciiLower(resource["triggerType"].string()),
      AsciiLower(resource["triggerOperation"].string())};
  if (stored.script.source.empty()) {
    return Fail(ErrorCode::kInvalidArgument, "a {} needs a body: the text of a function", noun);
  }
  if (feed != kTriggers) return stored;
  if (stored.trigger_type != "pre" && stored.trigger_type != "post") {
    return Fail(ErrorCode::kInvalidArgument, "triggerType must be Pre or Post");
  }
  if (!std::ranges::contains(kTriggerOperations, stored.trigger_operation)) {
    return Fail(ErrorCode::kInvalidArgument,
                "triggerOperation must be All, Create, Replace, Update, Upsert or Delete");
  }
  return stored;
}

Result<StoredScript> StoredScript::Find(const Call& call, std::string_view feed,
                                        std::string_view name) {
  const store::Child* child = call.catalog->FindChild(call.container->id, feed, name);
  if (child == nullptr) return NoSuchChild(feed, name);
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* resource, parser.ParseObject(child->body));
  return Parse(feed, *resource);
}

Status KeepScript(const Call& call, const document::Value& resource, document::JsonWriter& json) {
  ASSIGN_OR_RETURN(const StoredScript stored, StoredScript::Parse(call.feed, resource));
  if (const Status checked = script::CheckSyntax(stored.script); !checked) {
    return ScriptFailed(call.feed, stored.script.name, checked.error());
  }
  for (const document::Value& property : resource) {
    if (property.key() != "id" && !property.key().starts_with('_')) {
      json.Key(property.key()).Write(property);
    }
  }
  return {};
}

Status AdmitScript(const store::Child& script, const store::Children& siblings) {
  if (siblings.size() < limits::kScriptsPerKind || siblings.contains(script.name)) return {};
  return Fail(ErrorCode::kForbidden, "a container can have at most {} {}s", limits::kScriptsPerKind,
              ChildKind::Of(script.kind).noun);
}

std::unexpected<Error> ScriptFailed(std::string_view feed, std::string_view name, Error error) {
  return WithContext(Formatted("{} '{}'", ChildKind::Of(feed).noun, name), std::move(error));
}

Result<std::string> ContainerFunctions::Call(std::string_view name,
                                             std::span<const std::string> arguments) {
  const script::Deadline deadline = deadline_.value_or(script::NewDeadline());
  const auto blame = [&](Error error) {
    return ScriptFailed(kFunctions, name, std::move(error)).error();
  };
  if (!functions_) functions_.emplace();
  if (!functions_->has(name)) {
    const Result<StoredScript> stored = StoredScript::Find(call_, kFunctions, name);
    if (!stored) return Fail(ErrorCode::kInvalidArgument, "{}", stored.error().message);
    RETURN_IF_ERROR(functions_->Define(stored->script, deadline).transform_error(blame));
  }
  const std::vector<std::string_view> texts(arguments.begin(), arguments.end());
  return functions_->Call(name, texts, deadline).transform_error(blame);
}

}  // namespace parallax::api::cosmos
