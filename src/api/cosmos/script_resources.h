#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/cosmos/call.h"
#include "base/result.h"
#include "document/json_writer.h"
#include "lang/nosql/user_functions.h"
#include "script/script.h"

// A container's scripts, which the store keeps as children whose kind is the name of their feed.
namespace parallax::api::cosmos {

inline constexpr std::string_view kProcedures = "sprocs";
inline constexpr std::string_view kTriggers = "triggers";
inline constexpr std::string_view kFunctions = "udfs";

struct StoredScript {
  script::Script script;
  std::string trigger_type;  // This and the operation are in lower case.
  std::string trigger_operation;

  // From the resource as clients write it. Checks all but the name and the source.
  [[nodiscard]] static Result<StoredScript> Parse(std::string_view feed,
                                                  const document::Value& resource);

  [[nodiscard]] static Result<StoredScript> Find(const Call& call, std::string_view feed,
                                                 std::string_view name);
};

// As ChildKind asks.
Status KeepScript(const Call& call, const document::Value& resource, document::JsonWriter& json);
Status AdmitScript(const store::Child& script, const store::Children& siblings);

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
