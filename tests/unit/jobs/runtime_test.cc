#include "jobs/runtime.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include <gtest/gtest.h>

#include "base/format.h"
#include "document/parser.h"
#include "jobs/fields.h"
#include "jobs/log_source.h"
#include "support/check.h"

namespace parallax::jobs {
namespace {

using namespace std::chrono_literals;
using test::Must;

// What a sink has taken. It outlasts the runtime, as a sink's output does.
struct Output {
  std::string Text() {
    const std::scoped_lock lock(mutex);
    return text;
  }

  std::mutex mutex;
  std::string text;  // Each change's key, with - before a removal, and | for a reset.
  Checkpoint checkpoint;
  std::atomic<bool> fails = false;
  std::atomic<bool> hangs = false;
  std::atomic<int> writes = 0;
};

class RecordingSink final : public Sink {
 public:
  RecordingSink(Output& output, bool keeps_checkpoint)
      : output_(output), keeps_checkpoint_(keeps_checkpoint) {}

  Result<std::optional<Checkpoint>> Open() override {
    return keeps_checkpoint_ ? std::optional(output_.checkpoint) : std::nullopt;
  }

  Status Write(Batch& batch, const std::stop_token& stop) override {
    ++output_.writes;
    std::unique_lock lock(output_.mutex);
    if (output_.hangs) std::condition_variable_any().wait(lock, stop, [] { return false; });
    if (output_.fails || stop.stop_requested()) return Fail(ErrorCode::kIo, "broken");
    for (const Event& event : batch.events)
      output_.text.append(event.change.is_removal() ? "-" : "").append(event.change.key.substr(1));
    output_.checkpoint = batch.checkpoint;
    return {};
  }

  Status Reset(const std::stop_token& /*stop*/) override {
    const std::scoped_lock lock(output_.mutex);
    output_.text += '|';
    output_.checkpoint = {};
    return {};
  }

 private:
  Output& output_;
  const bool keeps_checkpoint_;
};

// So that time can be moved on by days while timers run as usual.
struct SkewedClock final : Clock {
  Timestamp Now() const override { return Clock::System().Now() + skew.load(); }

  std::atomic<std::chrono::days> skew;
};

bool Eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10'000 && !holds(); ++tries) std::this_thread::sleep_for(2ms);
  return holds();
}

class RuntimeTest : public testing::Test {
 protected:
  RuntimeTest() {
    container_ = Must(store_->CreateContainer(database_, "c", {.partitioning = scheme_}))->id;
    Restart();
  }

  // A "mirror" keeps its own checkpoint, and a "post" does not. A container named "implied" has a
  // mirror of its own.
  void Restart() {
    const auto make = [this](const Definition& definition) -> Result<Pipeline> {
      ASSIGN_OR_RETURN(const auto source, SourceContainer(definition.json, *store_->catalog()));
      const bool mirrors = definition.json["kind"].string() != "post";
      return Pipeline{.source = MakeLogSource(*store_, source->id, {}),
                      .sink = std::make_unique<RecordingSink>(output_, mirrors),
                      .mirrors_source = mirrors,
                      .pace = pace_};
    };
    const auto implied_by = [](const store::Container& container) -> std::optional<std::string> {
      if (container.name != "implied") return std::nullopt;
      return R"({"database":"d","container":"c"})";
    };
    const std::vector<Preset::Field> fields = {{"database"}, {"container"}};
    runtime_.reset();
    runtime_ =
        Must(Runtime::Open(*store_, {{"post", fields, make},
                                     {"mirror", fields, make},
                                     {.kind = "view", .make = make, .implied_by = implied_by}}));
  }

  void Apply(std::string_view kind) {
    document::Parser parser;
    Must(runtime_->Apply(*Must(parser.Parse(
        Formatted(R"({{"kind":"{}","name":"j","database":"d","container":"c"}})", kind)))));
  }

  // In the notation of Output::text.
  void Write(std::string_view change) {
    const store::DocumentKey key{0, {'\x01', change.back()}};
    Must(store_->TransactAndWait(container_, [&](store::Transaction& transaction) {
      return change.starts_with('-') ? transaction.Delete(key) : transaction.Put(key, "{}");
    }));
  }

  Status CatchUp(std::string_view name = "j") {
    return runtime_->WaitUntil(name, store_->committed(), 20s);
  }

  // Gives whether nothing held it back.
  bool TrimAll() { return !Must(store_->TrimLog(container_, Timestamp::max())).is_held_by_pin; }

  // Leaves the job paused past its hold, with the changes b and `last`.
  void StopForTooLong(std::string_view kind, const std::string& last = "-a") {
    Apply(kind);
    Write("a");
    Must(CatchUp());
    Must(runtime_->Pause("j"));
    Write("b");
    Write(last);
    clock_.skew = std::chrono::days(8);
    Restart();
    ASSERT_TRUE(Eventually([&] { return !Must(runtime_->Find("j")).warnings.empty(); }));
    Must(runtime_->Pause("j"));  // It saves the ledger, which would otherwise take a second.
  }

  SkewedClock clock_;
  test::TemporaryFolder folder_;
  std::unique_ptr<store::Store> store_ =
      Must(store::Store::Open({.folder = folder_.path(), .clock = &clock_}));
  store::DatabaseId database_ = Must(store_->CreateDatabase("d")).id;
  store::PartitionScheme scheme_ =
      Must(store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"}));
  store::ContainerId container_ = 0;
  Output output_;
  std::chrono::milliseconds pace_{0};
  std::unique_ptr<Runtime> runtime_;
};

TEST_F(RuntimeTest, AStoppedJobHoldsTheLogEvenAcrossARestart) {
  Apply("post");
  Must(runtime_->Pause("j"));
  Write("a");
  Write("-a");
  clock_.skew = std::chrono::days(6);
  Restart();
  EXPECT_FALSE(TrimAll());
  Must(runtime_->Resume("j"));
  Must(CatchUp());
  EXPECT_EQ(output_.Text(), "a-a");
  EXPECT_TRUE(Eventually([&] { return TrimAll(); }));
}

TEST_F(RuntimeTest, AJobThatLetGoCarriesOnIfNothingWasTrimmed) {
  StopForTooLong("post");
  Must(runtime_->Resume("j"));
  Must(CatchUp());
  EXPECT_EQ(output_.Text(), "ab-a");
}

TEST_F(RuntimeTest, AJobThatLetGoMissesNothingOfAContainerThatOnlyGrows) {
  StopForTooLong("post", "c");
  EXPECT_TRUE(TrimAll());
  Must(runtime_->Resume("j"));
  Must(CatchUp());
  EXPECT_EQ(output_.Text(), "abc");
}

TEST_F(RuntimeTest, AJobThatMissedChangesFailsUntilItIsReplayed) {
  StopForTooLong("post");
  EXPECT_TRUE(TrimAll());
  Must(runtime_->Resume("j"));
  EXPECT_TRUE(CatchUp().error().message.contains("have been trimmed"));
  EXPECT_EQ(Must(runtime_->Find("j")).state, State::kFailed);
  EXPECT_EQ(runtime_->Replay("j", {Start::Kind::kTime, Timestamp()}).error().code,
            ErrorCode::kExpired);
  Must(runtime_->Replay("j", {}));
  Must(CatchUp());
  EXPECT_EQ(output_.Text(), "a|b");
}

TEST_F(RuntimeTest, AMirrorThatMissedChangesStartsAgainByItself) {
  StopForTooLong("mirror");
  EXPECT_TRUE(TrimAll());
  Must(runtime_->Resume("j"));
  Must(CatchUp());
  EXPECT_EQ(output_.Text(), "a|b");
}

TEST_F(RuntimeTest, ASinkFromAnotherTimeIsRefused) {
  Apply("mirror");
  Write("a");
  Write("b");
  Must(CatchUp());
  const store::Sequence reached = output_.checkpoint.sequence;
  for (const store::Sequence restored : {reached - 1, reached + 1000}) {
    runtime_.reset();
    output_.checkpoint = {restored};
    Restart();
    EXPECT_TRUE(CatchUp().error().message.contains("backup"));
  }
}

TEST_F(RuntimeTest, WaitingCutsThePaceShortButNotTheBackOff) {
  pace_ = 1h;
  Apply("mirror");
  for (const char* change : {"a", "b"}) {
    Write(change);
    Must(CatchUp());
  }
  Write("c");
  EXPECT_EQ(runtime_->WaitUntil("j", store_->committed(), 0s).error().code, ErrorCode::kTimedOut);
  output_.fails = true;
  const auto started = std::chrono::steady_clock::now();
  for (int i = 0; i < 100; ++i) EXPECT_EQ(CatchUp().error().code, ErrorCode::kUnavailable);
  EXPECT_LE(output_.writes, 3 + (std::chrono::steady_clock::now() - started) / 25ms);
  output_.fails = false;
  EXPECT_TRUE(Eventually([&] { return output_.Text() == "abc"; }));
}

TEST_F(RuntimeTest, AReplayStopsABatchThatHangs) {
  output_.hangs = true;
  Apply("post");
  Write("a");
  ASSERT_TRUE(Eventually([&] { return output_.writes == 1; }));
  std::this_thread::sleep_for(10ms);
  output_.hangs = false;
  Must(runtime_->Replay("j", {}));
  Must(CatchUp());
  EXPECT_TRUE(output_.Text().ends_with("|a"));
  EXPECT_EQ(Must(runtime_->Find("j")).errors, 0);
}

TEST_F(RuntimeTest, AnImpliedJobComesAndGoesWithItsContainer) {
  Write("a");
  const auto implied =
      Must(store_->CreateContainer(database_, "implied", {.partitioning = scheme_}));
  EXPECT_TRUE(Eventually([&] { return output_.Text() == "a"; }));
  EXPECT_FALSE(runtime_->Delete("d/implied"));
  Must(runtime_->Pause("d/implied"));
  Write("-a");
  EXPECT_FALSE(TrimAll());
  Must(store_->DeleteContainer(implied->id));
  EXPECT_TRUE(runtime_->List().empty());
  EXPECT_TRUE(TrimAll());
}

}  // namespace
}  // namespace parallax::jobs
