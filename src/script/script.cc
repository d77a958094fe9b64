#include "script/script.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/limits.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "script/server_api.js.h"

namespace parallax::script {
namespace {

using Role = Invocation::Role;

// With this long to go, operations are no longer accepted, so that a script can wind up.
constexpr auto kWindUpTime = std::chrono::seconds(1);

// A statement that sets a global to the script's function, as `adapter` wraps it. The source starts
// on the first line, so that messages count its lines rightly.
std::string Definition(const Script& script, std::string_view global, std::string_view adapter) {
  return Formatted("var {} = ({})((function () {{ var __script = {}\n; return __script; }})());",
                   global, adapter, script.source);
}

void AppendLog(std::string& log, std::string_view text) {
  std::size_t size = std::min(text.size(), limits::kScriptLogBytes - log.size());
  while (size > 0 && size < text.size() && IsUtf8Continuation(text[size])) --size;
  log += text.substr(0, size);
}

// The other half of this protocol is in server_api.js.
Result<std::string> Serve(Sandbox::Arguments arguments, Deadline deadline, Collection& collection,
                          std::string& log) {
  const auto at = [&](std::size_t i) { return i < arguments.size() ? arguments[i] : ""; };
  if (at(0) == "log") {
    AppendLog(log, at(1));
    return "";
  }
  if (!collection.has_room() || Deadline::clock::now() > deadline - kWindUpTime) return "";
  ASSIGN_OR_RETURN(const Collection::Reply reply,
                   collection.Perform({at(0), at(1), at(2), at(3), at(4), at(5), at(6)}));
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("status").Integer(reply.status);
  if (!reply.continuation.empty()) json.Key("continuation").String(reply.continuation);
  if (reply.status >= 400) {
    json.Key("message").String(reply.body);
  } else if (!reply.body.empty()) {
    json.Key("body").Json(reply.body);
  }
  json.EndObject();
  return text;
}

Status CheckBody(std::string_view json) {
  if (json.size() > limits::kPageBytes) {
    return Fail(ErrorCode::kTooLarge, "the body that it set has {} bytes, and the limit is {}",
                json.size(), limits::kPageBytes);
  }
  if (json.empty()) return {};
  return document::Parser().Parse(json).transform([](const document::Value*) {});
}

}  // namespace

Status CheckSyntax(const Script& script) {
  return Sandbox().CheckSyntax(script.name, Definition(script, "__main", "f => f"), NewDeadline());
}

Result<std::optional<std::string>> Run(const Script& script, const Invocation& invocation,
                                       Collection& collection, std::string& log) {
  static const std::string kApi(kServerApi);
  const Deadline deadline = invocation.deadline;
  Sandbox sandbox(
      [&](Sandbox::Arguments arguments) { return Serve(arguments, deadline, collection, log); });
  const std::string self_link = collection.self_link();
  const std::string name_link = collection.name_link();
  const std::string_view role = invocation.role == Role::kProcedure    ? "procedure"
                                : invocation.role == Role::kPreTrigger ? "pre"
                                                                       : "post";
  const std::string body_limit = std::to_string(limits::kPageBytes);
  const auto setting =
      std::to_array<std::string_view>({role, invocation.operation, invocation.request,
                                       invocation.response, self_link, name_link, body_limit});
  RETURN_IF_ERROR(sandbox.Evaluate("", kApi, deadline));
  RETURN_IF_ERROR(sandbox.Call("__prepare", setting, deadline));
  RETURN_IF_ERROR(sandbox.Evaluate(script.name, Definition(script, "__main", "__entry"), deadline));
  RETURN_IF_ERROR(sandbox.Call("__main", {}, deadline));
  ASSIGN_OR_RETURN(std::string body, sandbox.Call("__finish", {}, deadline));
  if (body == "unchanged") return std::nullopt;
  RETURN_IF_ERROR(CheckBody(body));
  return body;
}

Status Functions::Define(const Script& script, Deadline deadline) {
  constexpr std::string_view kOverJson =
      "f => (...texts) => JSON.stringify(f(...texts.map(t => t ? JSON.parse(t) : undefined)))";
  const std::string global = Formatted("__function{}", globals_.size());
  RETURN_IF_ERROR(sandbox_.Evaluate(script.name, Definition(script, global, kOverJson), deadline));
  globals_.emplace(script.name, global);
  return {};
}

Result<std::string> Functions::Call(std::string_view name, Sandbox::Arguments arguments,
                                    Deadline deadline) {
  return sandbox_.Call(globals_.find(name)->second, arguments, deadline);
}

}  // namespace parallax::script
