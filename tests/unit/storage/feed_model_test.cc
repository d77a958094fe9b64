// Writes, expiry, trimming, erasure, pins and power cuts at random, against a list of all changes.

#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include <gtest/gtest.h>

#include "base/format.h"
#include "feed/cursor.h"
#include "feed/page.h"
#include "feed/versions.h"
#include "storage/feed_fixture.h"

namespace parallax::test {
namespace {

using namespace std::chrono_literals;
using feed::Mode;
using store::Change;
using store::Lsn;
using store::RangeId;
using Lines = std::vector<std::string>;

constexpr std::int32_t kTtlSeconds = 60;

struct Entry {
  RangeId range = 0;
  Lsn lsn = 0;
  Timestamp time;
  Timestamp log_time;
  char kind = 'C';  // Create, Replace, Delete or eXpiry.
  std::string key;
  std::string body;
  std::string previous;

  std::string Line() const {
    return Formatted("{} {} {:?} {} <- {}", lsn, kind, key, body, previous);
  }
};

class FeedModel {
 public:
  explicit FeedModel(unsigned seed) : random_(seed) {}

  void Step() {
    switch (Below(20)) {
      case 0: return Sweep();
      case 1:
      case 2: return Trim();
      case 3: return MovePin();
      case 4: return store_.clock().Advance(Below(8) == 0 ? -5s : 1s * Below(25));
      case 5: return Below(5) == 0 ? Erase() : CheckReplay();
      case 6: return Below(4) == 0 ? CutPowerWhileTrimming() : CheckCounts();
      case 7:
      case 8:
      case 9: return CheckFeed(Below(2) == 0 ? Mode::kLatestVersion : Mode::kAllVersions);
      default: return Write();
    }
  }

  int refusals() const { return refusals_; }
  int whole_reads() const { return whole_reads_; }

 private:
  int Below(std::uint64_t bound) { return static_cast<int>(random_() % bound); }
  Timestamp Now() { return store_.clock().Now(); }
  bool HasExpired(const Entry& entry) { return entry.time + 1s * kTtlSeconds <= Now(); }
  std::string AnyKey() { return {"\x01\x11!1"[Below(4)], "ab"[Below(2)], "xyz"[Below(3)]}; }

  // Adds a change to the transaction that began when the LSNs were `before`.
  void Record(const std::array<Lsn, 4>& before, char kind, const std::string& key,
              const std::string& body) {
    const RangeId range = store_.Key(key).range;
    lsns_[range] = before[range] + 1;
    log_time_ = std::max(log_time_, Now());
    const std::string previous = live_.contains(key) ? history_[live_[key]].body : "";
    history_.emplace_back(range, lsns_[range], Now(), log_time_, kind, key, body, previous);
    if (body.empty()) {
      live_.erase(key);
    } else {
      live_[key] = history_.size() - 1;
    }
  }

  void Write() {
    std::map<std::string, std::string> writes;
    for (int count = 1 + Below(6); count > 0; --count)
      writes[AnyKey()] = Below(4) == 0 ? "" : Formatted(R"({{"v":{}}})", ++version_);
    store_.Write({writes.begin(), writes.end()});
    const auto before = lsns_;
    for (const auto& [key, body] : writes) {
      const bool has_expired = live_.contains(key) && HasExpired(history_[live_[key]]);
      if (body.empty() && (has_expired || !live_.contains(key))) continue;
      if (has_expired) Record(before, 'X', key, "");
      Record(before, body.empty() ? 'D' : (live_.contains(key) ? 'R' : 'C'), key, body);
    }
  }

  void Sweep() {
    Must(store_->SweepExpired(store_.id(), {}));
    const auto before = lsns_;
    for (const auto& [key, index] : std::map(live_)) {
      if (HasExpired(history_[index])) Record(before, 'X', key, "");
    }
  }

  void MovePin() {
    pin_ = Below(2) == 0 ? store_->PinLog(store_.id(), store_->committed()) : nullptr;
    pinned_from_ = history_.size();
  }

  // The horizon must be at the last removal that age and the pin allow, or else at an erasure.
  void TrimThrough(Timestamp through) {
    store_.TrimAll(through);
    std::array<bool, 4> is_stopped{};
    for (std::size_t i = 0; i < (pin_ ? pinned_from_ : history_.size()); ++i) {
      const Entry& entry = history_[i];
      if (entry.lsn <= passed_[entry.range]) continue;
      is_stopped[entry.range] = is_stopped[entry.range] || entry.log_time > through;
      if (!is_stopped[entry.range]) passed_[entry.range] = entry.lsn;
    }
    std::array<Lsn, 4> removed{};
    for (const Entry& entry : history_) {
      if (entry.kind != 'C' && entry.lsn <= passed_[entry.range]) removed[entry.range] = entry.lsn;
    }
    for (RangeId range = 0; range < 4; ++range) {
      const Lsn horizon = Must(store_->HorizonOfLog(store_.id())).lsns[range];
      ASSERT_GE(horizon, removed[range]);
      ASSERT_LE(horizon, std::max(removed[range], may_be_lost_[range]));
    }
  }

  void Trim() { TrimThrough(Now() - 1s * Below(60)); }

  void Erase() {
    const std::string key = AnyKey();
    const Result<std::size_t> erased = store_->EraseHistory(
        store_.id(), [&](std::string_view each) { return each == key; }, 0ms, {});
    bool is_held = false;
    for (std::size_t i = 0; i < history_.size(); ++i) {
      const Entry& entry = history_[i];
      if (entry.key != key || entry.kind == 'C') continue;
      is_held = is_held || (pin_ && i >= pinned_from_);
      if (erased) may_be_lost_[entry.range] = std::max(may_be_lost_[entry.range], entry.lsn);
    }
    ASSERT_EQ(erased.has_value(), !is_held);
    if (!erased) return;
    feed::Cursor log = Must(feed::Cursor::Open(*store_, store_.id(), 0, store_->committed()));
    std::size_t left = 0;
    while (const Change* change = Must(log.Next())) left += change->key == key ? 1 : 0;
    ASSERT_EQ(left, live_.count(key));
  }

  void CutPowerWhileTrimming() {
    pin_.reset();
    std::jthread trimming([this] { store_.TrimAll(Now()); });
    std::this_thread::sleep_for(1us * Below(1500));
    store_.CutPower([&] { trimming.join(); });
    // The batch is there or not, as a whole.
    for (RangeId range = 0; range < 4; ++range) {
      may_be_lost_[range] =
          std::max(may_be_lost_[range], Must(store_->HorizonOfLog(store_.id())).lsns[range]);
    }
    CheckReplay();
    CheckCounts();
    TrimThrough(Now());  // The horizon does not show which creations it passed.
  }

  void CheckReplay() {
    std::map<std::string, std::string> replayed;
    feed::Cursor log = Must(feed::Cursor::Open(*store_, store_.id(), 0, store_->committed()));
    store::Sequence transaction = 0;
    while (const Change* change = Must(log.Next())) {
      ASSERT_EQ(change->starts_transaction, change->transaction != transaction);
      transaction = change->transaction;
      const std::string key(change->key);
      replayed[key] = change->body;
      if (change->is_removal()) replayed.erase(key);
      ASSERT_EQ(Must(store_->FindCreated(store_.id(), change->range, change->stamp.created))
                    .value_or(store::DocumentKey())
                    .bytes,
                key);
    }
    std::map<std::string, std::string> expected;
    for (const auto& [key, index] : live_) expected[key] = history_[index].body;
    ASSERT_EQ(replayed, expected);
  }

  void CheckCounts() {
    const store::LogEnd end = Must(store_->EndOfLog(store_.id()));
    ASSERT_EQ(end.lsns, lsns_);
    std::array<store::Usage, 4> usage{};
    for (const auto& [key, index] : live_) {
      ++usage[history_[index].range].documents;
      usage[history_[index].range].bytes += history_[index].body.size();
    }
    for (RangeId range = 0; range < 4; ++range) {
      ASSERT_EQ(end.usage[range].documents, usage[range].documents);
      ASSERT_EQ(end.usage[range].bytes, usage[range].bytes);
    }
  }

  void CheckFeed(Mode mode) {
    const std::string key = AnyKey();
    const std::string prefix = key.substr(0, 1 + Below(3));
    const RangeId range = store_.Key(key).range;
    const Lsn after =
        lsns_[range] - Below(std::min<Lsn>(lsns_[range], Below(2) == 0 ? 8 : 999) + 1);
    const bool is_latest = mode == Mode::kLatestVersion;
    const feed::PageRequest request{
        .container = store_.id(),
        .range = range,
        .keys = {prefix, prefix + '\xFF'},
        .mode = mode,
        .after = after,
        .since = is_latest && Below(2) == 0 ? Now() - 1s * Below(80) : Timestamp(),
        .most_changes = 1UZ + Below(5),
        .stint_bytes = 1UZ * Below(3000)};
    Lines expected;
    for (std::size_t i = 0; i < history_.size(); ++i) {
      Entry entry = history_[i];
      if (!entry.key.starts_with(prefix) || entry.lsn <= after || entry.log_time < request.since)
        continue;
      if (is_latest && (!live_.contains(entry.key) || live_[entry.key] != i || HasExpired(entry)))
        continue;
      if (is_latest) entry.previous = "";
      expected.push_back(entry.Line());
    }
    const Result<Lines> lines = ReadToEnd(request);
    if (!is_latest && after < Must(store_->HorizonOfLog(store_.id())).lsns[range]) {
      ASSERT_EQ(lines.error_or(Error()).code, ErrorCode::kExpired);
      ++refusals_;
      return;
    }
    ASSERT_EQ(Must(lines), expected);
    whole_reads_ += !is_latest && !expected.empty() ? 1 : 0;
  }

  Result<Lines> ReadToEnd(feed::PageRequest request) {
    Lines lines;
    const auto add = [&](const Change& change) -> Result<std::size_t> {
      Entry entry{.lsn = change.stamp.lsn,
                  .kind = "CRDX"[static_cast<int>(change.kind)],
                  .key = std::string(change.key),
                  .body = std::string(change.body)};
      if (request.mode == Mode::kAllVersions) {
        entry.previous =
            Must(feed::ReadPrevious(*store_, store_.id(), change)).value_or(store::Document()).body;
      }
      lines.push_back(entry.Line());
      return 0;
    };
    while (true) {
      const std::size_t lines_before = lines.size();
      ASSIGN_OR_RETURN(const feed::PageEnd end, feed::ReadPage(*store_, request, add));
      if (end.is_caught_up) {
        EXPECT_EQ(end.token, lsns_[request.range]);
        return lines;
      }
      EXPECT_GT(lines.size(), lines_before) << "an empty page passes for the end";
      if (end.token <= request.after) return Fail(ErrorCode::kInternal, "a page made no progress");
      request.after = end.token;
    }
  }

  std::mt19937_64 random_;
  FeedStore store_{kTtlSeconds};
  std::shared_ptr<store::LogPin> pin_;
  std::size_t pinned_from_ = 0;  // In history_.
  std::vector<Entry> history_;
  std::map<std::string, std::size_t> live_;  // Places in history_, expired or not.
  std::array<Lsn, 4> lsns_{};
  std::array<Lsn, 4> passed_{};
  std::array<Lsn, 4> may_be_lost_{};
  Timestamp log_time_;
  int version_ = 0;
  int refusals_ = 0;
  int whole_reads_ = 0;
};

TEST(FeedModel, BothModesAgreeWithTheWholeHistory) {
  for (const unsigned seed : {1, 2, 3}) {
    FeedModel model(seed);
    for (int step = 0; step < 700; ++step) {
      SCOPED_TRACE(Formatted("seed {}, step {}", seed, step));
      ASSERT_NO_FATAL_FAILURE(model.Step());
    }
    EXPECT_GT(model.refusals(), 3);
    EXPECT_GT(model.whole_reads(), 3);
  }
}

}  // namespace
}  // namespace parallax::test
