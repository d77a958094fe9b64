#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "lang/nosql/user_functions.h"
#include "script/script.h"

// A container's scripts, which the store keeps as children whose kind is the name of their feed.
namespace parallax::api::cosmos {

inline constexpr std::string_view kProcedures = "sprocs";
inline constexpr std::string_view kTriggers = "triggers";
inline constexpr std::string_view kFunctions = "udfs";

struct ScriptKind {
  std::string_view feed;
  std::string_view list_name;
  std::string_view noun;
  std::uint64_t rid_type = 0;

  // Requires one of the three feeds.
  static const ScriptKind& Of(std::string_view feed);
};

struct StoredScript {
  script::Script script;
  std::string trigger_type;  // This and the operation are in lower case.
  std::string trigger_operation;

  // From the resource as clients write it. Checks all but the source.
  [[nodiscard]] static Result<StoredScript> Parse(std::string_view feed,
                                                  const document::Value& resource);

  [[nodiscard]] static Result<StoredScript> Find(const Call& call, std::string_view feed,
                                                 std::string_view name);
};

// The name of the script that the request's path ends in.
[[nodiscard]] Result<std::string> ScriptNameOf(const Call& call);

std::string RidOf(const store::Container& container, const store::Child& script);

[[nodiscard]] std::unexpected<Error> NoSuchScript(std::string_view feed, std::string_view name);

// The error, saying which script it came from.
[[nodiscard]] std::unexpected<Error> ScriptFailed(std::string_view feed, std::string_view name,
                                                  Error error);

// The container's user-defined functions, for one run of one query on one thread. It costs nothing
// until one is called. Each call has limits::kScriptSeconds, unless there is a `deadline`.
class ContainerFunctions final : public lang::nosql::UserFunctions {
 public:
  explicit ContainerFunctions(const cosmos::Call& call,
                              std::optional<script::Deadline> deadline = {})
      : call_(call), deadline_(deadline) {}

  Result<std::string> Call(std::string_view name, std::span<const std::string> arguments) override;

 private:
  const cosmos::Call& call_;
  std::optional<script::Deadline> deadline_;
  std::optional<script::Functions> functions_;
};

}  // namespace parallax::api::cosmos
