// A region of a store, through random writes, trimming and power cuts on either side.

#include "store/replication.h"

#include <array>
#include <iterator>
#include <map>
#include <random>

#include <gtest/gtest.h>

#include "base/format.h"
#include "feed/cursor.h"
#include "feed/page.h"
#include "storage/feed_fixture.h"

namespace parallax::test {
namespace {

using Contents = std::map<std::string, std::string>;
constexpr std::uint64_t kNoBacklogLimit = -1;

// Two new stores have made the same catalog under the same sequences, so one is a copy already.
struct Account {
  Account() {
    Must(region->replication().StopWriting());
    Must(primary->replication().Subscribe("r", ""));
  }

  Result<std::string> Ship(std::size_t budget_bytes) const {
    return primary->replication().Ship("r", region->committed(), budget_bytes);
  }

  void CatchUp() const {
    while (region->committed() < primary->committed())
      Must(region->replication().Apply(Must(Ship(limits::kMebibyte))));
  }

  FeedStore primary;
  FeedStore region;
};

Contents ReplayLog(const FeedStore& store) {
  Contents contents;
  auto cursor = Must(feed::Cursor::Open(*store, store.id(), 0, store->committed()));
  while (const store::Change* change = Must(cursor.Next())) {
    contents[std::string(change->key)] = change->body;
    if (change->is_removal()) contents.erase(std::string(change->key));
  }
  return contents;
}

// As the latest-version feed gives them, after the LSN `after` in every range.
Contents ReadLatestVersions(const FeedStore& store, store::Lsn after = 0) {
  Contents contents;
  const auto add = [&](const store::Change& change) -> Result<std::size_t> {
    EXPECT_TRUE(contents.emplace(change.key, change.body).second);
    return 0;
  };
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range)
    Must(feed::ReadPage(*store, {.container = store.id(), .range = range, .after = after}, add));
  return contents;
}

TEST(Replication, ARegionIsAlwaysThePrimaryAtSomeEarlierCommit) {
  std::mt19937 random(11);
  Account account;
  auto& [primary, region] = account;
  const std::array<std::string, 6> keys = {"\x01x", "\x01y", "\x11x", "!x", "1x", "1y"};
  std::map<store::Sequence, Contents> history = {{0, {}}};
  for (int step = 0; step < 300; ++step) {
    const auto choice = random() % 40;
    if (choice < 20) {
      Contents writes;
      for (auto count = 1 + random() % 3; count > 0; --count)
        writes[keys[random() % keys.size()]] = random() % 4 ? Formatted(R"({{"v":{}}})", step) : "";
      primary.Write({writes.begin(), writes.end()});
      writes.merge(Contents(history.rbegin()->second));
      std::erase_if(writes, [](const auto& write) { return write.second.empty(); });
      history[primary->committed()] = writes;
    } else if (choice < 30) {
      Must(region->replication().Apply(Must(account.Ship(1 + random() % 2000))));
      Must(primary->replication().TrimShipped(kNoBacklogLimit));
    } else if (choice < 38) {
      (choice < 33 ? primary : region).TrimAll(Timestamp::max());
    } else {
      (choice == 38 ? primary : region).CutPower();
    }

    const Contents& expected = std::prev(history.upper_bound(region->committed()))->second;
    for (const std::string& key : keys) {
      const auto document = Must(region->Read(region.id(), region.Key(key)));
      ASSERT_EQ(document ? document->body : "", expected.contains(key) ? expected.at(key) : "");
    }
    ASSERT_EQ(ReplayLog(region), expected);
    ASSERT_EQ(ReadLatestVersions(region), expected);
    ASSERT_LE(Must(region->HorizonOfLog(region.id())).sequence,
              Must(primary->HorizonOfLog(primary.id())).sequence);
  }
  account.CatchUp();
  EXPECT_EQ(Must(region->EndOfLog(region.id())).lsns, Must(primary->EndOfLog(primary.id())).lsns);
  EXPECT_GT(Must(region->HorizonOfLog(region.id())).sequence, 0);
}

TEST(Replication, APinOnTheRegionOutlastsThePrimarysTrimming) {
  const Account account;
  const auto& [primary, region] = account;
  const auto pin = region->PinLog(region.id(), 0);
  primary.Write({{"!x", "{}"}});
  primary.Write({{"!x", ""}});
  primary.TrimAll(Timestamp::max());
  account.CatchUp();
  region.TrimAll(Timestamp::max());
  EXPECT_EQ(Must(region->HorizonOfLog(region.id())).sequence, 0);
  pin->Advance(region->committed());
  region.TrimAll(Timestamp::max());
  EXPECT_GT(Must(region->HorizonOfLog(region.id())).sequence, 0);
}

TEST(Replication, AGapARepeatOrDamageIsRefused) {
  const Account account;
  const auto& [primary, region] = account;
  primary.Write({{"!x", "{}"}});
  const std::string page = Must(account.Ship(limits::kMebibyte));
  const store::Sequence before = region->committed();
  EXPECT_FALSE(region->replication().Apply(page.substr(0, page.size() - 1)));
  EXPECT_EQ(region->committed(), before);
  Must(region->replication().Apply(page));
  EXPECT_FALSE(region->replication().Apply(page));

  primary.Write({{"!y", "{}"}});
  EXPECT_EQ(Must(primary->replication().TrimShipped(0)), 0);
  primary.Write({{"!z", "{}"}});
  EXPECT_EQ(account.Ship(1).error().code, ErrorCode::kExpired);
}

TEST(Replication, AnEpochGivesNoNumberOfALostHistoryAgain) {
  Account account;
  auto& [primary, region] = account;
  primary.Write({{"!kept", "{}"}});
  account.CatchUp();
  EXPECT_EQ(region->CreateDatabase("no").error().code, ErrorCode::kReadOnly);
  for (int i = 0; i < 3; ++i) primary.Write({{"!lost", "{}"}, {"1lost", "{}"}});
  const store::Database lost = Must(primary->CreateDatabase("lost"));

  Must(region->replication().BeginEpoch());
  region.CutPower();
  region.Write({{"!new", "{}"}, {"1new", "{}"}});
  EXPECT_GT(Must(region->Read(region.id(), region.Key("!new")))->stamp.sequence, lost.version);
  EXPECT_GT(Must(region->CreateDatabase("new")).id, lost.id);
  EXPECT_EQ(ReadLatestVersions(region, 3), (Contents{{"!new", "{}"}, {"1new", "{}"}}));
}

}  // namespace
}  // namespace parallax::test
