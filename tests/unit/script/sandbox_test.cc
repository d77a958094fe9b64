#include "script/sandbox.h"

#include <array>
#include <thread>

#include <gtest/gtest.h>

#include "script/script.h"
#include "support/check.h"

namespace parallax::script {
namespace {

using namespace std::chrono_literals;
using test::Must;

Result<std::string> Evaluate(const std::string& body, Deadline deadline = NewDeadline(),
                             Sandbox::Host host = nullptr) {
  Sandbox sandbox(std::move(host));
  RETURN_IF_ERROR(sandbox.Evaluate("test", "function main() {" + body + "}", deadline));
  return sandbox.Call("main", {}, deadline);
}

Error FailureOf(const Result<std::string>& result) {
  return result ? Error{ErrorCode::kInternal, "it gave " + *result} : result.error();
}

Deadline Soon() { return Deadline::clock::now() + 30ms; }

TEST(Sandbox, PassesTextBothWays) {
  const auto host = [](Sandbox::Arguments texts) { return std::string(texts[1]).append(texts[0]); };
  EXPECT_EQ(Must(Evaluate(R"(return __host("é\0", "😀") + "\ud800")", NewDeadline(), host)),
            std::string("😀é") + '\0' + "\uFFFD");
}

TEST(Sandbox, StopsEveryKindOfEndlessWork) {
  for (const char* body : {
           "for (;;) {}",
           "for (;;) try { for (;;) {} } catch {}",
           "for (;;) new Date().toString()",
           "for (;;) __host('again')",
           "const again = () => { Promise.resolve().then(again); }; again()",
           "/^(a+)+$/.test('a'.repeat(60) + 'b')",
           "Array.prototype.indexOf.call({length: 2 ** 52}, 1)",
           "'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b')",
           "throw {toJSON() { for (;;) {} }}",
       }) {
    const auto host = [](Sandbox::Arguments) { return std::string(); };
    EXPECT_EQ(FailureOf(Evaluate(body, Soon(), host)).code, ErrorCode::kTimedOut) << body;
  }
  EXPECT_EQ(Must(Evaluate("return new Date(0).toISOString()")), "1970-01-01T00:00:00.000Z");
}

TEST(Sandbox, NeverCutsTheHostShort) {
  bool has_finished = false;
  const auto host = [&](Sandbox::Arguments) {
    std::this_thread::sleep_for(400ms);
    has_finished = Must(Evaluate("return 'inner'")) == "inner";
    return std::string();
  };
  const Deadline deadline = Deadline::clock::now() + 300ms;
  EXPECT_EQ(FailureOf(Evaluate("__host()", deadline, host)).code, ErrorCode::kTimedOut);
  EXPECT_TRUE(has_finished);
}

TEST(Sandbox, RunningOutOfMemoryCannotBeCaught) {
  for (const char* body : {
           "try { new ArrayBuffer(2 ** 30) } catch {}",
           "const kept = []; for (;;) try { kept.push(new Uint8Array(1e6)) } catch {}",
       }) {
    EXPECT_EQ(FailureOf(Evaluate(body)).code, ErrorCode::kExhausted) << body;
  }
}

TEST(Sandbox, CollectsCyclicGarbage) {
  EXPECT_EQ(
      Must(Evaluate("for (let i = 0; i < 400; i++) { const a = [new Uint8Array(1e6)]; a.push(a) }"
                    "return 'done'")),
      "done");
}

TEST(Sandbox, DeepRecursionIsAnException) {
  EXPECT_EQ(Must(Evaluate("const f = n => n && 1 + f(n - 1); return `${f(400)}`")), "400");
  for (const char* body : {
           "main()",
           "JSON.parse('['.repeat(1e6))",
           "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; JSON.stringify(a)",
           "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; a.flat(Infinity)",
           "eval('('.repeat(1e6))",
           "new RegExp('('.repeat(1e6))",
       }) {
    EXPECT_EQ(FailureOf(Evaluate(body)).code, ErrorCode::kInvalidArgument) << body;
  }
}

TEST(Sandbox, OffersNothingOfTheHost) {
  EXPECT_EQ(
      Must(Evaluate("return ['std', 'os', 'require', 'process', 'print', 'fetch', 'setTimeout',"
                    " 'Atomics', '__host'].filter(name => name in globalThis).join()")),
      "");
  EXPECT_EQ(FailureOf(Evaluate("import('os')")).code, ErrorCode::kInvalidArgument);
}

TEST(Sandbox, KeepsUtcWhateverTheHostsZone) {
  setenv("TZ", "EAST-9", 1);
  tzset();
  EXPECT_EQ(Must(Evaluate("return `${new Date(0).getHours()}`")), "0");
  unsetenv("TZ");
  tzset();
}

TEST(Sandbox, SaysWhatWasThrownAndWhere) {
  const Error error =
      FailureOf(Evaluate("\n\nthrow Object.assign(new RangeError('no'), {number: 7})"));
  EXPECT_EQ(error.message, "RangeError: no (line 3 of test)");
  EXPECT_EQ(error.number, 7);
  EXPECT_EQ(FailureOf(Evaluate("throw {why: 1}")).message, R"({"why":1})");
  EXPECT_TRUE(FailureOf(Evaluate("\nlet 1")).message.ends_with("(line 2 of test)"));
}

TEST(Sandbox, FailsOnlyForRejectionsThatStayUnhandled) {
  EXPECT_EQ(FailureOf(Evaluate("(async () => { await 0; throw 'late' })()")).message, "late");
  EXPECT_EQ(Must(Evaluate("Promise.reject(1).catch(() => {}); return 'fine'")), "fine");
}

TEST(Sandbox, StaysSpentAfterAFailure) {
  Sandbox sandbox;
  EXPECT_FALSE(sandbox.Evaluate("test", "for (;;) {}", Soon()));
  EXPECT_EQ(FailureOf(sandbox.Call("String", {}, NewDeadline())).code, ErrorCode::kTimedOut);
}

TEST(Functions, TakeAndGiveJsonOrUndefined) {
  Functions functions;
  Must(functions.Define({"pair",
                         "// Doc.\nfunction (a, b) { return helper(a, b) };\n"
                         "function helper(a, b) { return a && [a, typeof b] }"},
                        NewDeadline()));
  using Texts = std::array<std::string_view, 2>;
  EXPECT_EQ(Must(functions.Call("pair", Texts{R"({"x":1})", ""}, NewDeadline())),
            R"([{"x":1},"undefined"])");
  EXPECT_EQ(Must(functions.Call("pair", Texts{"", "1"}, NewDeadline())), "");
}

}  // namespace
}  // namespace parallax::script
