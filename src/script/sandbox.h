#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::script {

using Deadline = std::chrono::steady_clock::time_point;

// limits::kScriptSeconds from now.
Deadline NewDeadline();

// A JavaScript engine with the standard library and nothing else: no files, network, timers or
// modules, and UTC as its time zone. Only text goes in and out.
//
// A run includes the promise jobs that it starts. It fails with kTimedOut at its deadline, with
// kExhausted past limits::kScriptMemoryBytes, and with kInvalidArgument for an exception or a
// rejection that nothing handled; that error has the exception's `number`, if any. A script cannot
// catch the first two. After any failure the sandbox is spent, and repeats that failure.
//
// Must stay on the thread that made it. A host may use other sandboxes, but not this one.
class Sandbox {
 public:
  using Arguments = std::span<const std::string_view>;

  // What scripts know as __host(...texts). A failure ends the run, as __abort(exception) does.
  using Host = std::function<Result<std::string>(Arguments)>;

  explicit Sandbox(Host host = nullptr);
  ~Sandbox();

  // Messages say where a fault is by `name` and line, except in code that has no name.
  [[nodiscard]] Status CheckSyntax(const std::string& name, const std::string& code,
                                   Deadline deadline);
  [[nodiscard]] Status Evaluate(const std::string& name, const std::string& code,
                                Deadline deadline);

  // Calls a global function. Gives its result if that is a string, and otherwise the empty string.
  [[nodiscard]] Result<std::string> Call(const std::string& function, Arguments arguments,
                                         Deadline deadline);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace parallax::script
