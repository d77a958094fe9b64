#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <thread>

#include <gtest/gtest.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "feed/cursor.h"
#include "feed/page.h"
#include "feed/trimmer.h"
#include "feed/versions.h"
#include "storage/feed_fixture.h"
#include "store/standing_versions.h"

namespace parallax::test {
namespace {

using namespace std::chrono_literals;
using store::Change;
using store::Sequence;

bool Eventually(const std::function<bool()>& is_true) {
  for (int wait = 0; wait < 6000 && !is_true(); ++wait) std::this_thread::sleep_for(5ms);
  return is_true();
}

// Text that no compression can shorten or hide.
std::string Noise(std::size_t characters) { return EncodeHex(RandomBytes(characters / 2)); }

class RetentionTest : public testing::Test {
 protected:
  // The bodies in the log, with - for a delete.
  std::string Log() const {
    std::string text;
    feed::Cursor log = Must(feed::Cursor::Open(*store_, store_.id(), 0, store_->committed()));
    while (const Change* change = Must(log.Next()))
      text += change->is_removal() ? "-" : change->body;
    return text;
  }

  void VisitFiles(const std::function<void(const std::string& bytes)>& visit) const {
    for (const auto& file : std::filesystem::directory_iterator(store_.folder() / "store")) {
      std::ifstream stream(file.path(), std::ios::binary);
      visit({std::istreambuf_iterator<char>(stream), {}});
    }
  }

  bool IsOnDisk(const std::string& text) const {
    bool is_found = false;
    VisitFiles([&](const std::string& bytes) { is_found = is_found || bytes.contains(text); });
    return is_found;
  }

  std::size_t DiskBytes() const {
    std::size_t total = 0;
    VisitFiles([&](const std::string& bytes) { total += bytes.size(); });
    return total;
  }

  Result<std::size_t> Erase(const std::string& key) const {
    return store_->EraseHistory(store_.id(), [&](std::string_view each) { return each == key; },
                                20ms, {});
  }

  FeedStore store_;
};

TEST_F(RetentionTest, AnLsnOutlivesTheLastEntryOfItsRange) {
  store_.Write({{"1a", "x"}});
  store_.Write({{"1a", "y"}});
  store_.Write({{"1a", ""}});
  const store::LogEnd before = Must(store_->EndOfLog(store_.id()));
  store_.TrimAll(store_.clock().Now());
  store_.CutPower();
  EXPECT_EQ(Log(), "");
  EXPECT_EQ(Must(store_->EndOfLog(store_.id())).sequence, before.sequence);
  EXPECT_EQ(Must(store_->HorizonOfLog(store_.id())).sequence, before.sequence);
  EXPECT_FALSE(Must(store_->FindCreated(store_.id(), 3, before.sequence - 2)).has_value());
  store_.Write({{"1a", "z"}});
  EXPECT_EQ(Must(store_->EndOfLog(store_.id())).lsns[3], 4);
}

TEST_F(RetentionTest, TheTrimmerWakesForAgeForAPinAndForAPolicy) {
  store_.Write({{"1a", "a"}});
  store_.Write({{"1a", "b"}});
  auto pin = store_->PinLog(store_.id(), store_->committed());
  store_.Write({{"1a", "c"}});
  const Sequence third = store_->committed();
  store_.Write({{"1a", "d"}});
  store_.clock().Advance(1h - 50ms);
  const feed::Trimmer trimmer(*store_, {.retention = 1h, .pace = 1ms});
  const auto becomes = [&](const std::string& log) {
    const bool is_reached = Eventually([&] { return Log() == log; });
    std::this_thread::sleep_for(30ms);  // So that the trimmer is asleep for what comes next.
    return is_reached && Log() == log;
  };
  ASSERT_TRUE(becomes("abcd"));
  store_.clock().Advance(50ms);
  ASSERT_TRUE(becomes("bcd"));
  pin->Advance(third);
  ASSERT_TRUE(becomes("cd"));
  pin.reset();
  ASSERT_TRUE(becomes("d"));

  store_.Write({{"1a", "e"}});
  store_.clock().Advance(1min);
  ASSERT_TRUE(becomes("de"));
  store::ContainerSettings settings = store_.container().settings;
  settings.feed_retention_minutes = 1;
  Must(store_->ReplaceContainer(store_.container(), settings));
  ASSERT_TRUE(becomes("e"));
}

TEST_F(RetentionTest, TheTrimmerGivesDiskBack) {
  for (int round = 0; round < 60; ++round) {
    FeedStore::Writes writes;
    for (int key = 0; key < 50; ++key) writes.emplace_back(Formatted("1{}", key), Noise(1000));
    store_.Write(writes);
  }
  const std::size_t before = DiskBytes();
  ASSERT_GT(before, 3'000'000);
  const feed::Trimmer trimmer(*store_, {.retention = 0s, .pace = 1ms});
  EXPECT_TRUE(Eventually([&] { return Log().size() == 50'000 && DiskBytes() < before / 3; }))
      << DiskBytes();
}

// A follower that pins a moment which the horizon has not passed must find all that follows it.
TEST_F(RetentionTest, NoReaderIsOvertakenUnawares) {
  const feed::Trimmer trimmer(*store_, {.retention = 0s, .pace = 0ms});
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int version = 1; !stop.stop_requested(); ++version)
      store_.Write({{"1a", std::to_string(version)}});
  });
  const auto expect_previous = [&](const Change& change) {
    const auto previous = Must(feed::ReadPrevious(*store_, store_.id(), change));
    return change.previous == 0 ||
           (previous && previous->body == std::to_string(change.stamp.lsn - 1));
  };
  for (int checked = 0; checked < 300;) {
    const store::LogEnd end = Must(store_->EndOfLog(store_.id()));
    std::this_thread::sleep_for(1us * (checked % 10 * 100));

    bool is_whole = true;
    store::Lsn next = end.lsns[3] + 1;
    const auto take = [&](const Change& change) -> Result<std::size_t> {
      is_whole = is_whole && change.stamp.lsn == next++ && expect_previous(change);
      return 0;
    };
    const Result<feed::PageEnd> page = feed::ReadPage(*store_,
                                                      {.container = store_.id(),
                                                       .range = 3,
                                                       .mode = feed::Mode::kAllVersions,
                                                       .after = end.lsns[3]},
                                                      take);
    ASSERT_TRUE(page ? is_whole && page->token == next - 1
                     : page.error().code == ErrorCode::kExpired);

    const auto pin = store_->PinLog(store_.id(), end.sequence);
    const Sequence horizon = Must(store_->HorizonOfLog(store_.id())).sequence;
    if (horizon > end.sequence) continue;
    store_->WaitForCommitAfter(store_->committed(), {});
    ASSERT_LE(Must(store_->HorizonOfLog(store_.id())).sequence, end.sequence);
    ++checked;
  }
}

TEST_F(RetentionTest, ADocumentThatIsAlwaysChangingStillReachesTheLatestFeed) {
  store_.Write({{"1a", "x"}});
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) store_.Write({{"1a", "x"}});
  });
  for (int read = 0; read < 100; ++read) {
    int count = 0;
    Must(feed::ReadPage(*store_, {.container = store_.id(), .range = 3},
                        [&](const Change&) { return ++count; }));
    ASSERT_EQ(count, 1);
  }
}

TEST_F(RetentionTest, ErasureLeavesNoOldVersionInAnyFile) {
  std::map<std::string, std::string> text;
  for (const char* name : {"first", "second", "other", "last"}) text[name] = Noise(24);
  store_.Write({{"1gone", text["first"]}, {"1kept", text["other"]}});
  Must(Erase("none"));  // Moves them from the write-ahead log to table files.
  store_.Write({{"1gone", text["second"]}, {"1kept", text["last"]}});
  auto snapshot = Must(store_->TakeSnapshot(store_.id()));
  const auto pin = store_->PinLog(store_.id(), store_->committed());
  store_.Write({{"1gone", ""}});

  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a follower", Erase("1gone").error_or(Error()).message);
  EXPECT_EQ(Must(store_->HorizonOfLog(store_.id())).sequence, 0);
  pin->Advance(store_->committed());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a snapshot", Erase("1gone").error_or(Error()).message);
  snapshot.reset();
  ASSERT_TRUE(IsOnDisk(text["first"]) && IsOnDisk(text["second"]));

  Must(Erase("1gone"));
  EXPECT_FALSE(IsOnDisk(text["first"]));
  EXPECT_FALSE(IsOnDisk(text["second"]));
  EXPECT_EQ(Log(), text["other"] + text["last"]);
  EXPECT_EQ(Must(store_->HorizonOfLog(store_.id())).lsns, (std::array<store::Lsn, 4>{0, 0, 0, 3}));
  EXPECT_EQ(Must(Erase("1kept")), 1);
  EXPECT_FALSE(IsOnDisk(text["other"]));
  EXPECT_TRUE(IsOnDisk(text["last"]));
}

TEST(StandingVersions, ForgetsRatherThanMistakesAnEarlierLap) {
  store::StandingVersions standing(8);  // Two words of 32 sequences.
  standing.Add(5);
  standing.Add(6);
  standing.Remove(6);
  EXPECT_TRUE(standing.Has(5));
  EXPECT_FALSE(standing.Has(6) || standing.Has(64 + 5));
  standing.Add(64 + 6);
  standing.Remove(6);
  EXPECT_TRUE(standing.Has(64 + 6));
  EXPECT_FALSE(standing.Has(5) || standing.Has(6) || standing.Has(64 + 5));
}

}  // namespace
}  // namespace parallax::test
