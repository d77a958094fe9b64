#include "script/sandbox.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include <quickjs/quickjs.h>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "script/confinement.h"

namespace parallax::script {
namespace {

constexpr std::size_t kHostArguments = 8;
constexpr std::size_t kMessageBytes = 4 * limits::kKibibyte;

void* Reallocate(JSMallocState* state, void* memory, std::size_t bytes) {
  auto& confinement = *static_cast<Confinement*>(state->opaque);
  void* result = nullptr;
  if (bytes == 0) {
    confinement.Free(memory);
  } else {
    result = confinement.Reallocate(memory, bytes);
  }
  state->malloc_size = confinement.bytes_in_use();  // Paces the collector.
  return result;
}

constexpr JSMallocFunctions kAllocator{
    [](JSMallocState* state, std::size_t bytes) {
      return Reallocate(state, nullptr, std::max<std::size_t>(bytes, 1));
    },
    [](JSMallocState* state, void* memory) { Reallocate(state, memory, 0); }, Reallocate,
    Confinement::SizeOf};

// QuickJS spells half a surrogate pair as if it were a character, which UTF-8 does not allow.
std::string WellFormed(std::string_view text) {
  std::string utf8(text);
  for (std::size_t i = utf8.find('\xED'); i != std::string::npos; i = utf8.find('\xED', i + 1)) {
    if (static_cast<unsigned char>(utf8[i + 1]) >= 0xA0) utf8.replace(i, 3, "\uFFFD");
  }
  return utf8;
}

// The innermost place in named code, from a trace with lines such as "at f (name:3:14)".
std::string PlaceIn(std::string_view stack) {
  for (std::string_view frame : Split(stack, '\n')) {
    frame = TrimWhitespace(frame);
    if (!frame.starts_with("at ")) continue;
    frame.remove_prefix(frame.ends_with(')') ? frame.find('(') + 1 : 3);
    const std::vector<std::string_view> parts = Split(frame, ':');
    if (parts.size() >= 3 && !parts.front().empty()) {
      return Formatted(" (line {} of {})", Abbreviate(parts[parts.size() - 2]),
                       Abbreviate(parts.front()));
    }
  }
  return "";
}

}  // namespace

// Whatever touches QuickJS runs inside the confinement, and so keeps no local with a destructor.
// Nothing needs releasing on a path that abandons the run.
class Sandbox::Engine {
 public:
  explicit Engine(Host host) : host_(std::move(host)) {}

  Status Evaluate(const std::string& name, const std::string& code, int flags, Deadline deadline) {
    return Run(deadline,
               [&] { Release(JS_Eval(context_, code.c_str(), code.size(), name.c_str(), flags)); });
  }

  Result<std::string> Call(const std::string& name, Arguments arguments, Deadline deadline) {
    std::vector<JSValue> values(arguments.size());
    std::string text;
    RETURN_IF_ERROR(Run(deadline, [&] {
      std::ranges::transform(arguments, values.begin(), [&](auto each) { return NewText(each); });
      const JSValue function = Checked(JS_GetPropertyStr(context_, global_, name.c_str()));
      const JSValue result = Checked(JS_Call(context_, function, JS_UNDEFINED,
                                             static_cast<int>(values.size()), values.data()));
      if (JS_IsString(result) != 0) {
        const std::string_view view = TextOf(result);
        Outside([&] { text = WellFormed(view); });
        Release(view);
      }
      for (const JSValue value : values) Release(value);
      Release(function);
      Release(result);
    }));
    return text;
  }

 private:
  Status Run(Deadline deadline, const std::function<void()>& step) {
    if (failure_) return std::unexpected(*failure_);
    const Confinement::Ending ending = confinement_.Run(deadline, [this, &step] {
      if (context_ == nullptr) Start();
      JS_UpdateStackTop(runtime_);
      step();
      RunJobs();
    });
    if (ending == Confinement::Ending::kReturned) return {};
    if (!confinement_.room()) failure_ = confinement_.room().error();
    if (!failure_) failure_ = FailureOf(ending).error();
    return std::unexpected(*failure_);
  }

  static std::unexpected<Error> FailureOf(Confinement::Ending ending) {
    switch (ending) {
      case Confinement::Ending::kOutOfTime:
        return Fail(ErrorCode::kTimedOut, "it ran past the time limit of {} seconds",
                    limits::kScriptSeconds);
      case Confinement::Ending::kOutOfMemory:
        return Fail(ErrorCode::kExhausted, "it went past the memory limit of {} MB",
                    limits::kScriptMemoryBytes / limits::kMebibyte);
      default: return Fail(ErrorCode::kUnavailable, "the system has no timer to limit it with");
    }
  }

  void Start() {
    runtime_ = JS_NewRuntime2(&kAllocator, &confinement_);
    JS_SetMaxStackSize(runtime_, limits::kScriptStackBytes);
    JS_SetHostPromiseRejectionTracker(runtime_, TrackRejection, this);
    context_ = JS_NewContext(runtime_);
    JS_SetContextOpaque(context_, this);
    global_ = JS_GetGlobalObject(context_);
    // Atomics takes a lock that the whole process shares.
    JS_DeleteProperty(context_, global_, JS_NewAtom(context_, "Atomics"), 0);
    if (!host_) return;
    JS_SetPropertyStr(context_, global_, "__host", JS_NewCFunction(context_, CallHost, "host", 0));
    JS_SetPropertyStr(context_, global_, "__abort", JS_NewCFunction(context_, Abort, "abort", 1));
  }

  void RunJobs() {
    JSContext* context = nullptr;
    while (JS_IsJobPending(runtime_) != 0) {
      if (JS_ExecutePendingJob(runtime_, &context) < 0) FailWith(JS_GetException(context_));
    }
    if (!rejected_.empty()) FailWith(JS_PromiseResult(context_, rejected_.begin()->second));
  }

  // Runs ordinary C++, which is never cut short.
  template <typename Code>
  void Outside(const Code& code) {
    confinement_.Pause();
    code();
    if (failure_) confinement_.Abandon();
    confinement_.Resume();
  }

  JSValue Checked(JSValue value) {
    if (JS_IsException(value) != 0) FailWith(JS_GetException(context_));
    return value;
  }

  void Release(JSValue value) { JS_FreeValue(context_, Checked(value)); }

  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the address is all that it uses.
  void Release(std::string_view text) { JS_FreeCString(context_, text.data()); }

  JSValue NewText(std::string_view text) {
    return Checked(JS_NewStringLen(context_, text.empty() ? "" : text.data(), text.size()));
  }

  // With null data if the value has no text. It must be released.
  std::string_view TextOf(JSValue value) {
    std::size_t size = 0;
    const char* text = JS_ToCStringLen(context_, &size, value);
    return text == nullptr ? std::string_view() : std::string_view(text, size);
  }

  [[noreturn]] void FailWith(JSValue exception) {
    const bool is_object = JS_IsObject(exception) != 0;
    const auto property = [&](const char* name) {
      return is_object ? JS_GetPropertyStr(context_, exception, name) : JS_UNDEFINED;
    };
    const bool is_data = is_object && JS_IsError(context_, exception) == 0;
    const JSValue shown =
        is_data ? JS_JSONStringify(context_, exception, JS_UNDEFINED, JS_UNDEFINED) : exception;
    std::string_view text = JS_IsException(shown) != 0 ? "an exception" : TextOf(shown);
    const JSValue stack = property("stack");
    const std::string_view trace = JS_IsString(stack) != 0 ? TextOf(stack) : "";
    const JSValue number = property("number");
    confinement_.Pause();
    std::size_t size = std::min(text.size(), kMessageBytes);
    while (size < text.size() && IsUtf8Continuation(text[size])) ++size;
    failure_ = Error{ErrorCode::kInvalidArgument,
                     WellFormed(text.substr(0, size)) + PlaceIn(WellFormed(trace)),
                     JS_VALUE_GET_TAG(number) == JS_TAG_INT ? JS_VALUE_GET_INT(number) : 0};
    confinement_.Abandon();
  }

  static Engine& Of(JSContext* context) {
    return *static_cast<Engine*>(JS_GetContextOpaque(context));
  }

  static JSValue Abort(JSContext* context, JSValue /*self*/, int /*count*/, JSValue* values) {
    Of(context).FailWith(values[0]);
  }

  static JSValue CallHost(JSContext* context, JSValue /*self*/, int count, JSValue* values) {
    Engine& engine = Of(context);
    std::array<std::string_view, kHostArguments> texts;
    const auto given = std::span(texts).first(std::min<std::size_t>(count, texts.size()));
    for (std::size_t i = 0; i < given.size(); ++i) {
      given[i] = engine.TextOf(values[i]);
      if (given[i].data() == nullptr) return JS_EXCEPTION;
    }
    engine.Outside([&] { engine.AskHost(given); });
    for (const std::string_view text : given) engine.Release(text);
    return engine.NewText(engine.host_reply_);
  }

  void AskHost(Arguments arguments) {
    std::vector<std::string> texts;
    std::ranges::transform(arguments, std::back_inserter(texts), WellFormed);
    Result<std::string> reply = host_(std::vector<std::string_view>(texts.begin(), texts.end()));
    if (reply) {
      host_reply_ = *std::move(reply);
    } else {
      failure_ = std::move(reply).error();
    }
  }

  static void TrackRejection(JSContext* context, JSValue promise, JSValue /*reason*/,
                             JS_BOOL is_handled, void* opaque) {
    auto& engine = *static_cast<Engine*>(opaque);
    const void* identity = JS_VALUE_GET_PTR(promise);
    bool was_kept = false;
    engine.Outside([&] {
      if (is_handled == 0) {
        engine.rejected_.emplace(identity, JS_DupValue(context, promise));
      } else {
        was_kept = engine.rejected_.erase(identity) > 0;
      }
    });
    if (was_kept) JS_FreeValue(context, promise);
  }

  const Host host_;
  Confinement confinement_{limits::kScriptMemoryBytes};  // Owns all that QuickJS allocates.
  JSRuntime* runtime_ = nullptr;
  JSContext* context_ = nullptr;
  JSValue global_ = JS_UNDEFINED;
  std::unordered_map<const void*, JSValue> rejected_;  // Promises that have no handler yet.
  std::string host_reply_;
  std::optional<Error> failure_;
};

Deadline NewDeadline() {
  return Deadline::clock::now() + std::chrono::seconds(limits::kScriptSeconds);
}

Sandbox::Sandbox(Host host) : engine_(std::make_unique<Engine>(std::move(host))) {}
Sandbox::~Sandbox() = default;

Status Sandbox::CheckSyntax(const std::string& name, const std::string& code, Deadline deadline) {
  return engine_->Evaluate(name, code, JS_EVAL_FLAG_COMPILE_ONLY, deadline);
}

Status Sandbox::Evaluate(const std::string& name, const std::string& code, Deadline deadline) {
  return engine_->Evaluate(name, code, JS_EVAL_TYPE_GLOBAL, deadline);
}

Result<std::string> Sandbox::Call(const std::string& function, Arguments arguments,
                                  Deadline deadline) {
  return engine_->Call(function, arguments, deadline);
}

}  // namespace parallax::script
