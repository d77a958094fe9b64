#include "api/cosmos/script_resources.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "document/parser.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

constexpr auto kKinds = std::to_array<ScriptKind>({
    {kProcedures, "StoredProcedures", "stored procedure", 8},
    {kTriggers, "Triggers", "trigger", 7},
    {kFunctions, "UserDefinedFunctions", "user-defined function", 6},
});

constexpr auto kTriggerOperations =
    std::to_array<std::string_view>({"all", "create", "replace", "update", "upsert", "delete"});

}  // namespace

const ScriptKind& ScriptKind::Of(std::string_view feed) {
  return *std::ranges::find(kKinds, feed, &ScriptKind::feed);
}

Result<StoredScript> StoredScript::Parse(std::string_view feed, const document::Value& resource) {
  const std::string_view noun = ScriptKind::Of(feed).noun;
  StoredScript stored{
      {std::string(resource["id"].string()), std::string(resource["body"].string())},
      AsciiLower(resource["triggerType"].string()),
      AsciiLower(resource["triggerOperation"].string())};
  RETURN_IF_ERROR(store::CheckName(noun, stored.script.name));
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
  if (child == nullptr) return NoSuchScript(feed, name);
  thread_local document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* resource, parser.ParseObject(child->body));
  return Parse(feed, *resource);
}

Result<std::string> ScriptNameOf(const Call& call) {
  if (!call.is_by_rid) return call.id;
  for (const auto& [name, child] : call.catalog->ChildrenOf(call.container->id, call.feed)) {
    if (RidOf(*call.container, *child) == call.id) return name;
  }
  return NoSuchScript(call.feed, call.id);
}

std::string RidOf(const store::Container& container, const store::Child& script) {
  return store::ResourceId::Of(container, ScriptKind::Of(script.kind).rid_type << 60 | script.id)
      .ToString();
}

std::unexpected<Error> NoSuchScript(std::string_view feed, std::string_view name) {
  return Fail(ErrorCode::kNotFound, "the container has no {} '{}'", ScriptKind::Of(feed).noun,
              Abbreviate(name));
}

std::unexpected<Error> ScriptFailed(std::string_view feed, std::string_view name, Error error) {
  return WithContext(std::format("{} '{}'", ScriptKind::Of(feed).noun, name), std::move(error));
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
