#include <thread>

#include <gtest/gtest.h>

#include "base/format.h"
#include "feed/cursor.h"
#include "feed/sweeper.h"
#include "store/store.h"
#include "support/check.h"
#include "support/hand_clock.h"

namespace parallax::store {
namespace {

using namespace std::chrono_literals;
using test::Must;

class ExpiryTest : public testing::Test {
 protected:
  ExpiryTest() {
    const auto scheme = Must(PartitionScheme::Make(PartitionScheme::Kind::kHashV2, {"/id"}));
    container_ = Must(store_->CreateContainer(Must(store_->CreateDatabase("d")).id, "c",
                                              {.partitioning = scheme, .default_ttl_seconds = 10}));
  }

  // These bytes fall in the first range.
  static DocumentKey Key(std::string_view id) { return {0, '\x01' + std::string(id)}; }

  void Put(std::string_view id, const std::string& body) {
    Must(store_->TransactAndWait(
        container_->id, [&](Transaction& transaction) { return transaction.Put(Key(id), body); }));
  }

  std::string LiveIds() const {
    std::string ids;
    Must(store_->Scan(container_->id, std::array{KeySpan()},
                      [&](std::string_view key, const Stamp&, std::string_view) {
                        ids += key.substr(1);
                        return true;
                      }));
    for (const char* id : {"a", "b", "c"})
      EXPECT_EQ(Must(store_->Read(container_->id, Key(id))).has_value(), ids.contains(id));
    return ids;
  }

  // A letter for each change's kind and its id, with ! if it supersedes a version.
  std::string Log() const {
    std::string log;
    feed::Cursor cursor = Must(feed::Cursor::Open(*store_, container_->id, 0, store_->committed()));
    while (const Change* change = Must(cursor.Next())) {
      log += Formatted("{}{}{} ", "CRDX"[static_cast<int>(change->kind)], change->key.substr(1),
                       change->supersedes() != 0 ? "!" : "");
    }
    return log;
  }

  test::HandClock clock_;
  test::TemporaryFolder folder_;
  std::unique_ptr<Store> store_ = Must(Store::Open({.folder = folder_.path(), .clock = &clock_}));
  std::shared_ptr<const Container> container_;
};

TEST_F(ExpiryTest, CountsFromTheLastWriteAndSurvivesARestart) {
  Put("a", R"({"nested":{"ttl":1}})");
  Put("b", R"({"ttl":20})");
  Put("c", R"({"ttl":-1})");
  clock_.Advance(9999ms);
  EXPECT_EQ(LiveIds(), "abc");
  Put("b", R"({"ttl":20})");
  clock_.Advance(1ms);
  EXPECT_EQ(LiveIds(), "bc");
  store_.reset();
  store_ = Must(Store::Open({.folder = folder_.path(), .clock = &clock_}));
  clock_.Advance(15s);
  EXPECT_EQ(LiveIds(), "bc");
  clock_.Advance(5s);
  EXPECT_EQ(LiveIds(), "c");
}

TEST_F(ExpiryTest, WritingOverAnExpiredDocumentIsTheSameSweptOrNot) {
  Put("a", "{}");
  Put("b", "{}");
  clock_.Advance(10s);
  Put("a", "{}");
  EXPECT_EQ(Must(store_->SweepExpired(container_->id, {})), clock_.Now() + 10s);
  Put("b", "{}");
  EXPECT_EQ(Log(), "Ca Cb Xa Ca Xb Cb ");
}

TEST_F(ExpiryTest, TheSweeperNeedsNoCommitToWakeIt) {
  Put("a", "{}");
  const feed::Sweeper sweeper(*store_);
  std::this_thread::sleep_for(50ms);
  clock_.Advance(10s);
  for (int wait = 0; wait < 600 && Log() == "Ca "; ++wait) std::this_thread::sleep_for(50ms);
  EXPECT_EQ(Log(), "Ca Xa ");
}

TEST_F(ExpiryTest, AScanOfSeveralSpansSeesOneMoment) {
  Put("a", "{}");
  Put("b", "{}");
  std::string seen;
  const std::array spans = {KeySpan{Key("a").bytes, Key("b").bytes},
                            KeySpan{Key("b").bytes, Key("c").bytes}};
  Must(store_->Scan(container_->id, spans,
                    [&](std::string_view, const Stamp&, std::string_view body) {
                      seen += body;
                      Put("b", R"({"changed":1})");
                      return true;
                    }));
  EXPECT_EQ(seen, "{}{}");
}

}  // namespace
}  // namespace parallax::store
