// One table, worked by hand on one thread, so that a fault can be put at each step in turn.

#include "lake/table.h"

#include <limits>
#include <map>
#include <set>

#include <gtest/gtest.h>

#include "base/format.h"
#include "document/parser.h"
#include "lake/archive.h"
#include "lake/file_statistics.h"
#include "lake/live_rows.h"
#include "lake/outages.h"
#include "storage/fragile_disk.h"
#include "store/item.h"
#include "support/check.h"
#include "support/hand_clock.h"
#include "support/random_json.h"

namespace parallax::lake {
namespace {

using namespace std::chrono_literals;
using test::Must;
using Duty = Table::Duty;
using Path = std::filesystem::path;
using Rows = std::multimap<std::string, double>;  // Each row's id, and its last number.

constexpr auto kRetention = 10min;

Rows RowsOf(const TableVersion& table) {
  Rows rows;
  document::Parser parser;
  Must(VisitLiveRows(table.parts, table.schema, [&](const Batch& batch) {
    return VisitDocuments(batch, *table.schema, [&](store::Sequence, std::string_view json) {
      const document::Value& row = *Must(parser.Parse(json));
      double last = 0;
      for (const document::Value& value : row["values"]) last = value.number();
      rows.emplace(row["id"].string(), last);
      return Status();
    });
  }));
  return rows;
}

class Site {
 public:
  Site(const Path& root, test::HandClock& clock)
      : disk(root),
        store(Must(store::Store::Open({.folder = root / "store",
                                       .memory_bytes = 2 * limits::kMebibyte,
                                       .clock = &clock,
                                       .file_system = &disk.file_system(),
                                       .environment = &disk.environment()}))),
        root_(root),
        commons_(*store,
                 {.flush_interval = 0ms,
                  .tail_rows = 64,
                  .chunk_rows = 16,
                  .row_group_rows = 8,
                  .brief_rewrite_cells = 0,
                  .commits_per_checkpoint = 2,
                  .file_retention = kRetention,
                  .build_patience = 0ms},
                 nullptr) {
    if (store->catalog()->containers.empty()) {
      Must(store->CreateContainer(Must(store->CreateDatabase("d")).id, "c",
                                  {.partitioning = Must(store::PartitionScheme::Make(
                                       store::PartitionScheme::Kind::kHashV2, {"/id"})),
                                   .analytical_ttl_seconds = store::kKeepForever,
                                   .default_ttl_seconds = store::kKeepForever}));
    }
    Reopen();
  }

  const store::Container& container() const {
    return *store->catalog()->containers.begin()->second;
  }

  void Reopen() {
    table.reset();
    table = std::make_shared<Table>(
        commons_, container(),
        std::make_shared<TableFolder>(disk.file_system(),
                                      root_ / std::to_string(container().analytical_since),
                                      std::make_shared<ColumnCache>(0)),
        [](Duty) {});
  }

  void SetTtl(std::optional<std::int32_t> seconds) {
    store::ContainerSettings settings = container().settings;
    settings.analytical_ttl_seconds = seconds;
    Must(store->ReplaceContainer(container(), std::move(settings)));
  }

  // Does a duty until it has nothing more to do at once.
  Status Finish(Duty duty) {
    while (true) {
      ASSIGN_OR_RETURN(const Rest rest, table->Do(duty));
      if (rest != kNoRest) return {};
    }
  }

  std::shared_ptr<const TableVersion> Current() {
    return Must(Table::CurrentVersions(*store, {&table, 1})).front();
  }
  DeltaState Committed() { return Must(DeltaLog(table->folder()).ReadLast()).state; }

  // The table's files, but for its log.
  std::set<std::string> DataFiles() const {
    std::set<std::string> names;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(table->folder().path())) {
      const std::string name = entry.path().lexically_relative(table->folder().path());
      if (!entry.is_directory() && !name.starts_with(DeltaLog::kFolderName)) names.insert(name);
    }
    return names;
  }

  test::FragileDisk disk;
  std::unique_ptr<store::Store> store;

 private:
  const Path root_;
  Commons commons_;

 public:
  std::shared_ptr<Table> table;
};

class TableTest : public testing::Test {
 protected:
  TableTest() { Must(site_.Finish(Duty::kFollow)); }

  // With `extra` in front of the document's other properties. No value deletes.
  void Write(const std::string& id, std::optional<double> value, std::string_view extra = "") {
    const std::string body = Formatted(R"({{{}"id":"{}","side":{},"values":[{}]}})", extra, id,
                                       ++writes_ % 2, value.value_or(0));
    document::Parser parser;
    const auto key = Must(store::MakeItem(site_.container(), *Must(parser.Parse(body)))).key;
    Must(site_.store->TransactAndWait(site_.container().id, [&](store::Transaction& transaction) {
      return value ? transaction.Put(key, body) : transaction.Delete(key);
    }));
    model_.erase(id);
    if (value) model_.emplace(id, *value);
  }

  // Adds, replaces and deletes a few rows.
  void Churn() {
    for (int i = 0; i < 4; ++i) Write(std::to_string(writes_ * 7 % 23), writes_);
    Write(std::to_string(writes_ * 7 % 23), std::nullopt);
  }

  void ChurnAndFlush() {
    Churn();
    Must(site_.table->FlushAll());
  }

  // Leaves a row that only the lake has.
  void Archive(const std::string& id) {
    Write(id, writes_, R"("ttl":1,)");
    clock_.Advance(2s);
    Must(site_.store->SweepExpired(site_.container().id, {}));
  }

  void PartitionBy(const std::vector<std::string>& keys) {
    Must(Must(Partitioning::Parse(keys)).Save(*site_.store, site_.container().id));
  }

  void ExpectNoStrayFiles(Site& site) {
    clock_.Advance(kRetention + 1s);
    Must(site.Finish(Duty::kCleanUp));
    EXPECT_EQ(site.DataFiles(), site.Committed().FileNames());
  }

  // Has `work` meet a power cut and an I/O error at its first call to the disk, then at its second,
  // and so on. Each time, `prepare` first gives it something to do.
  void FailAtEachStep(const std::function<void()>& prepare, const std::function<Status()>& work) {
    Archive("old");
    for (int doomed = 0;; ++doomed) {
      prepare();
      const test::TemporaryFolder image;
      std::string failed;
      int step = 0;
      site_.disk.BeforeEachCall([&](std::string_view call, const Path& path) -> Status {
        if (step++ != doomed) return {};
        failed = Formatted("{} {}", call, path.string());
        site_.disk.CopyAfterPowerCut(image.path(), doomed % 2 * 50);
        return Fail(ErrorCode::kIo, "the disk has failed");
      });
      const Status outcome = work();
      site_.disk.BeforeEachCall(nullptr);
      SCOPED_TRACE(failed);
      ASSERT_EQ(outcome.has_value(), failed.empty());
      ASSERT_EQ(RowsOf(*site_.Current()), model_);
      if (failed.empty()) {
        ASSERT_GT(doomed, 5);
        return;
      }
      Must(work());
      Must(site_.table->FlushAll());
      ASSERT_EQ(RowsOf(Must(site_.Committed().Load(site_.table->folder()))), model_);
      ExpectNoStrayFiles(site_);

      Site survivor(image.path(), clock_);
      ASSERT_EQ(RowsOf(*survivor.Current()), model_);
      Must(survivor.table->FlushAll());
      ExpectNoStrayFiles(survivor);
    }
  }

  // Runs `interruption` in the middle of writing the next segment.
  void DuringNextSegment(std::function<void()> interruption) {
    site_.disk.BeforeEachCall([interruption = std::move(interruption), is_done = false](
                                  std::string_view call, const Path& path) mutable {
      if (call == "sync" && path.extension() == ".parquet" && !std::exchange(is_done, true)) {
        interruption();
      }
      return Status();
    });
  }

  test::TemporaryFolder root_;
  test::HandClock clock_;
  Site site_{root_.path(), clock_};
  Rows model_;
  int writes_ = 0;
};

TEST_F(TableTest, AFaultAtAnyStepOfAFlushLosesNothing) {
  PartitionBy({"/side"});
  FailAtEachStep([&] { Churn(); }, [&] { return site_.table->FlushAll().transform([](auto) {}); });
}

TEST_F(TableTest, AFaultAtAnyStepOfACompactionLosesNothing) {
  FailAtEachStep(
      [&] {
        for (int i = 0; i < 3; ++i) {
          Write("hot", writes_);
          ChurnAndFlush();
        }
        Churn();
      },
      [&] { return site_.Finish(Duty::kRewrite); });
}

TEST_F(TableTest, AFaultAtAnyStepOfARepartitioningLosesNothing) {
  int turn = 0;
  FailAtEachStep(
      [&] {
        PartitionBy(++turn % 2 == 0 ? std::vector<std::string>()
                                    : std::vector<std::string>{"/side"});
        if (turn == 1) ChurnAndFlush();
        if (turn == 1) PartitionBy({"/none"});
      },
      [&] { return site_.Finish(Duty::kRewrite); });
}

TEST_F(TableTest, AFaultAtAnyStepOfACleanUpLosesNothing) {
  FailAtEachStep(
      [&] {
        for (int i = 0; i < 2; ++i) ChurnAndFlush();
        Must(site_.Finish(Duty::kRewrite));
        clock_.Advance(kRetention + 1s);
      },
      [&] { return site_.Finish(Duty::kCleanUp); });
}

TEST_F(TableTest, AFaultAtAnyStepOfAPurgeLosesNothingElse) {
  FailAtEachStep([&] { Write("0", writes_); },
                 [&] { return site_.table->Purge([](auto) { return Status(); }); });
}

TEST_F(TableTest, FlushesGoOnButCommitsWaitWhileAColumnIsWidened) {
  Archive("old");
  ChurnAndFlush();
  ChurnAndFlush();
  const std::int64_t version = site_.Committed().version;
  Write("half", 0.5);
  Must(site_.Finish(Duty::kFollow));
  const test::TemporaryFolder image;
  DuringNextSegment([&] {
    Churn();
    Must(site_.Finish(Duty::kFollow));
    Must(site_.Finish(Duty::kFlush));
    Must(site_.Finish(Duty::kCleanUp));
    EXPECT_EQ(site_.Committed().version, version);
    EXPECT_TRUE(site_.Current()->tail().empty());
    EXPECT_EQ(RowsOf(*site_.Current()), model_);
    site_.disk.CopyAfterPowerCut(image.path(), 0);
  });
  Must(site_.Finish(Duty::kRewrite));

  Site survivor(image.path(), clock_);
  Must(survivor.table->FlushAll());
  for (Site* site : {&site_, &survivor}) {
    const DeltaState state = site->Committed();
    const TableVersion committed = Must(state.Load(site->table->folder()));
    for (const LivePart& live : committed.parts) {
      EXPECT_FALSE(Must(live.segment().IsNarrowerThan(*state.schema)));
    }
    EXPECT_EQ(RowsOf(committed), model_);
    EXPECT_EQ(RowsOf(*site->Current()), model_);
    ExpectNoStrayFiles(*site);
  }
}

TEST_F(TableTest, APurgeIsCommittedThoughAColumnIsWidenedMeanwhile) {
  ChurnAndFlush();
  const std::set<std::string> old_files = site_.DataFiles();
  model_.clear();
  Must(site_.table->Purge([&](std::span<LivePart> segments) {
    Write("half", 0.5);
    Must(site_.Finish(Duty::kFollow));
    Must(site_.Finish(Duty::kFlush));
    return KillOlderThan(segments, std::numeric_limits<std::int64_t>::max()).transform([](auto) {});
  }));
  EXPECT_EQ(RowsOf(Must(site_.Committed().Load(site_.table->folder()))), model_);
  for (const std::string& name : old_files) EXPECT_FALSE(site_.DataFiles().contains(name));
}

TEST_F(TableTest, APurgeErasesTheRowsPastTheAnalyticalTtl) {
  site_.SetTtl(100);
  Archive("old");
  Must(site_.table->FlushAll());
  clock_.Advance(100s);
  Must(site_.table->Purge([](auto) { return Status(); }));
  EXPECT_TRUE(site_.Current()->parts.empty());
  EXPECT_TRUE(site_.DataFiles().empty());
}

TEST_F(TableTest, ANewSchemaMakesRoomForWhatIsFlushedMeanwhile) {
  Archive("old");
  ChurnAndFlush();
  DuringNextSegment([&] {
    Churn();
    Write("late", 0.5, R"("novel":true,)");
    Must(site_.Finish(Duty::kFollow));
    Must(site_.Finish(Duty::kFlush));
  });
  Must(site_.table->ChangeSchema([](const TableVersion& table) {
    Field reordered = *table.schema;
    std::swap(reordered.children[kSystemFields + 1], reordered.children.back());
    return reordered;
  }));
  const auto version = site_.Current();
  EXPECT_EQ(version->schema->children[kSystemFields + 1].key, "values");
  EXPECT_EQ(version->schema->children.back().key, "novel");
  EXPECT_EQ(RowsOf(*version), model_);
}

TEST_F(TableTest, ThePastCanBeReadUntilTheRetentionEndsAndItsLastQueryDoes) {
  std::map<std::int64_t, Rows> by_version;
  std::map<Timestamp, Rows> by_time;
  for (int turn = 0; turn < 8; ++turn) {
    for (int part = 0; part < 2; ++part) {
      Churn();
      by_time[clock_.Now()] = model_;
      clock_.Advance(1s);
    }
    by_version[Must(site_.table->FlushAll())] = model_;
    clock_.Advance(1s);
    Must(site_.Finish(Duty::kRewrite));
    Must(site_.Finish(Duty::kCleanUp));
  }
  site_.Reopen();
  for (const auto& [version, rows] : by_version) {
    EXPECT_EQ(RowsOf(*Must(site_.table->PastVersion(version))), rows);
  }
  for (const auto& [time, rows] : by_time)
    EXPECT_EQ(RowsOf(*Must(site_.table->PastVersion(time))), rows);

  const auto& [first, first_rows] = *by_version.begin();
  auto held = Must(site_.table->PastVersion(first));
  clock_.Advance(kRetention);
  Must(site_.Finish(Duty::kCleanUp));
  EXPECT_EQ(site_.table->PastVersion(first).error().code, ErrorCode::kExpired);
  EXPECT_EQ(RowsOf(*held), first_rows);
  held.reset();
  ExpectNoStrayFiles(site_);
}

TEST_F(TableTest, ATrickleLeavesFileCountsFlatAndRewritesARowFewTimes) {
  std::size_t rows_written = 0;
  std::set<std::string> seen;
  const auto count_new_rows = [&] {
    for (const LivePart& live : site_.Current()->parts) {
      if (seen.insert(live.segment().file().name).second) rows_written += live.part->extent().rows;
    }
  };
  constexpr std::size_t kWrites = 120;
  for (std::size_t i = 0; i < kWrites; ++i) {
    Write(std::to_string(i), i);
    Must(site_.table->FlushAll());
    count_new_rows();
    Must(site_.Finish(Duty::kRewrite));
    count_new_rows();
    clock_.Advance(kRetention / 4);
    Must(site_.Finish(Duty::kCleanUp));
    const std::filesystem::recursive_directory_iterator files(site_.table->folder().path());
    ASSERT_LE(std::ranges::distance(files), 32);
  }
  EXPECT_LE(rows_written, kWrites * 7);  // It is within 1 + log2(kWrites).
  clock_.Advance(kRetention);
  for (const Duty duty : {Duty::kFollow, Duty::kFlush, Duty::kRewrite, Duty::kCleanUp}) {
    EXPECT_EQ(Must(site_.table->Do(duty)), std::nullopt);
  }
}

TEST_F(TableTest, RowsPastTheAnalyticalTtlLeaveTheDeltaTable) {
  site_.SetTtl(100);
  Archive("old");
  Write("kept", 1);
  Write("renewed", 2);
  clock_.Advance(60s);
  Write("young", 3);
  Must(site_.table->FlushAll());
  clock_.Advance(50s);
  EXPECT_GT(Must(site_.table->Do(Duty::kRewrite)), std::nullopt);
  EXPECT_EQ(RowsOf(Must(site_.Committed().Load(site_.table->folder()))), (Rows{{"young", 3}}));
  Write("renewed", 4);
  EXPECT_EQ(RowsOf(*site_.Current()), (Rows{{"renewed", 4}, {"young", 3}}));
}

TEST_F(TableTest, ABuildShowsItsProgressAndIsPublishedAtOnce) {
  Archive("old");
  model_.erase("old");
  site_.SetTtl(std::nullopt);
  const std::string padding = Formatted(R"("padding":"{}",)", std::string(limits::kMebibyte, 'x'));
  for (int i = 0; i < 40; ++i) Write(std::to_string(i % 30), i, padding);
  site_.SetTtl(store::kKeepForever);
  site_.Reopen();

  const auto refused = Table::CurrentVersions(*site_.store, {&site_.table, 1});
  EXPECT_EQ(refused.error().code, ErrorCode::kUnavailable);
  EXPECT_GT(Must(site_.table->Describe()).build_progress, 0);
  Churn();
  EXPECT_EQ(site_.Committed().version, -1);
  EXPECT_EQ(Must(site_.table->FlushAll()), 0);
  EXPECT_EQ(RowsOf(Must(site_.Committed().Load(site_.table->folder()))), model_);
}

TEST_F(TableTest, LagCountsOnlyWhileTheTableWorksAndStillFallsBehind) {
  const std::string padding = Formatted(R"("padding":"{}",)", std::string(limits::kMebibyte, 'x'));
  for (int i = 0; i < 20; ++i) Write(std::to_string(i), i, padding);
  clock_.Advance(40s);
  ASSERT_EQ(Must(site_.table->Do(Duty::kFollow)), kNoRest);
  EXPECT_EQ(site_.table->Lag(), 40s);
  site_.disk.BeforeEachCall(
      [](std::string_view, const Path&) -> Status { return Fail(ErrorCode::kIo, "it is full"); });
  EXPECT_FALSE(site_.table->Do(Duty::kFlush));
  clock_.Advance(40s);
  EXPECT_EQ(site_.table->Lag(), 0s);
}

TEST_F(TableTest, TailsShareOneBudgetAndTheLargerAreDueFirst) {
  Write("first", 1);
  const store::Sequence early = site_.store->committed();
  Write("second", 2, Formatted(R"("padding":"{}",)", std::string(6000, 'x')));
  const LakeOptions options{.tail_bytes = 10'000};
  const TableVersion empty{.schema = std::make_shared<const Field>(EmptySchema())};
  TailUsage usage;
  const auto follow = [&](store::Sequence through) {
    auto tail = std::make_unique<Tail>(*site_.store, site_.container(), options, usage, empty);
    Must(tail->CatchUp(through, limits::kMebibyte));
    return tail;
  };
  const auto small = follow(early);
  const auto large = follow(site_.store->committed());
  EXPECT_LT(large->Fullness(), 1);
  auto another = follow(site_.store->committed());
  EXPECT_GE(large->Fullness(), 1);
  EXPECT_LT(small->Fullness(), 1);
  another.reset();
  EXPECT_LT(large->Fullness(), 1);
}

TEST_F(TableTest, ADamagedLogIsRefusedOrReadWithoutHarm) {
  PartitionBy({"/side"});
  for (int i = 0; i < 3; ++i) ChurnAndFlush();
  const std::string actions = WriteActions({}, site_.Committed(), Operation::kWrite);
  test::Dice dice(3);
  int refused = 0;
  for (int turn = 0; turn < 1000; ++turn) {
    std::string damaged = actions;
    damaged.replace(dice.Below(damaged.size()), dice.Below(3), 1,
                    "-019/.%\"\\{}:,"[dice.Below(13)]);
    DeltaState state;
    if (!ApplyActions(damaged, state)) {
      ++refused;
      continue;
    }
    EXPECT_GE(CountFields(*state.schema), kSystemFields);
    for (const auto& [name, file] : state.files) {
      EXPECT_FALSE(name.starts_with('/') || name.contains("../")) << name;
      EXPECT_LE(ReadStatistics(file.segment.statistics).size(), 4);
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(OutagesTest, TheRetentionCountsOnlyTheTimeBetweenThemAcrossRestarts) {
  const test::TemporaryFolder folder;
  const auto restart = [&] {
    auto outages = std::make_unique<Outages>(folder.path() / "outages", 60s);
    Must(outages->Load());
    return outages;
  };
  const Timestamp start(1000h);
  restart()->Begin(start);
  EXPECT_EQ(restart()->Cutoff(start + 1h), std::nullopt);
  restart()->End(start + 1h);
  EXPECT_EQ(restart()->Cutoff(start + 1h + 59s), start - 1s);
  EXPECT_EQ(restart()->Cutoff(start + 1h + 60s), start + 1h);
  for (Timestamp time = start + 2h; time < start + 2h + 5min; time += 30s) {
    restart()->Begin(time);
    restart()->End(time + 2s);
  }
  EXPECT_EQ(restart()->Cutoff(start + 2h + 5min), start + 2h + 5min - 64s);
}

}  // namespace
}  // namespace parallax::lake
