#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"
#include "script/sandbox.h"

// Cosmos's stored procedures, triggers and user-defined functions. Failures are the Sandbox's.
namespace parallax::script {

struct Script {
  std::string name;
  std::string source;  // A function, which declarations of its helpers may follow.
};

// Runs none of it.
[[nodiscard]] Status CheckSyntax(const Script& script);

// The documents that a procedure or trigger works on.
class Collection {
 public:
  // All of it comes from the script, unchecked.
  struct Request {
    std::string_view operation;  // Create, Upsert, Replace, Delete, Read, List or Query.
    std::string_view link;
    std::string_view body;  // A document, or {query, parameters}.
    std::string_view if_match;
    std::string_view if_none_match;
    std::string_view continuation;
    std::string_view page_size;
  };

  struct Reply {
    int status = 200;  // As in HTTP.
    std::string body;  // JSON, or nothing. From status 400 up, a message for the script.
    std::string continuation;
  };

  virtual ~Collection() = default;

  virtual std::string self_link() const = 0;
  virtual std::string name_link() const = 0;

  // False tells the script to wind up, since the transaction is nearly as large as it may be.
  virtual bool has_room() const = 0;

  // A failure ends the script.
  [[nodiscard]] virtual Result<Reply> Perform(const Request& request) = 0;
};

// One run of a procedure or trigger. Bodies are JSON, or empty.
struct Invocation {
  enum class Role : std::uint8_t { kProcedure, kPreTrigger, kPostTrigger };

  Role role = Role::kProcedure;
  std::string_view operation;  // That a trigger fires on, such as Create.
  std::string_view request;    // For a procedure, the array of its arguments.
  std::string_view response;
  Deadline deadline;
};

// Gives the body that the script may set: the request for a pre-trigger, and otherwise the
// response. That is nothing if the script left it alone, so that its numbers need not pass through
// doubles. What the script logs is added to `log`, up to limits::kScriptLogBytes, even if it fails.
[[nodiscard]] Result<std::optional<std::string>> Run(const Script& script,
                                                     const Invocation& invocation,
                                                     Collection& collection, std::string& log);

// The user-defined functions of one query. Must stay on the thread that made it.
class Functions {
 public:
  bool has(std::string_view name) const { return globals_.contains(name); }

  [[nodiscard]] Status Define(const Script& script, Deadline deadline);

  // The arguments and the result are JSON, or empty for undefined. Requires has(name).
  [[nodiscard]] Result<std::string> Call(std::string_view name, Sandbox::Arguments arguments,
                                         Deadline deadline);

 private:
  Sandbox sandbox_;
  StringMap<std::string> globals_;  // What the sandbox calls each function.
};

}  // namespace parallax::script
