// Concurrent transactions, flushes, rewrites, restarts and power cuts, against maps in memory.

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <thread>

#include <gtest/gtest.h>

#include "base/format.h"
#include "document/parser.h"
#include "lake/lake.h"
#include "lake/live_rows.h"
#include "lake/partitioning.h"
#include "storage/fragile_disk.h"
#include "store/item.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::test {
namespace {

using namespace std::chrono_literals;
using Path = std::filesystem::path;
using Documents = std::map<std::string, std::string>;  // Bodies by id.

constexpr std::size_t kWriters = 3;

// A store and its lake, with thresholds so small that a few writes flush and compact.
class Node {
 public:
  explicit Node(const Path& folder)
      : disk_(folder),
        store_(Must(store::Store::Open({.folder = folder / "store",
                                        .memory_bytes = 2 * limits::kMebibyte,
                                        .file_system = &disk_.file_system(),
                                        .environment = &disk_.environment()}))),
        lake_(Must(lake::Lake::Open(*store_, {.folder = folder / "lake",
                                              .file_system = &disk_.file_system(),
                                              .cache_bytes = 64 * limits::kKibibyte,
                                              .flush_interval = 5ms,
                                              .tail_rows = 64,
                                              .chunk_rows = 32,
                                              .row_group_rows = 24,
                                              .segment_rows = 300,
                                              .brief_rewrite_cells = 0,
                                              .commits_per_checkpoint = 5,
                                              .file_retention = 0ms,
                                              .build_patience = 1h}))) {
    if (store_->catalog()->containers.empty()) {
      const auto scheme =
          Must(store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"}));
      Must(store_->CreateContainer(
          Must(store_->CreateDatabase("d")).id, "c",
          {.partitioning = scheme, .analytical_ttl_seconds = store::kKeepForever}));
    }
    container_ = store_->catalog()->containers.begin()->second;
  }

  FragileDisk& disk() { return disk_; }
  void Flush() { Must(lake_->Flush(container_->id)); }

  void PartitionBy(const std::vector<std::string>& keys) {
    Must(Must(lake::Partitioning::Parse(keys)).Save(*store_, container_->id));
  }

  // Applies the changes in one transaction. An empty body deletes.
  void Write(const std::vector<std::pair<std::string, std::string>>& changes) {
    document::Parser parser;
    Must(store_->TransactAndWait(container_->id, [&](store::Transaction& transaction) -> Status {
      for (const auto& [id, body] : changes) {
        const auto key =
            Must(store::MakeItem(*container_,
                                 *Must(parser.Parse(Formatted(R"({{"id":"{}"}})", id)))))
                .key;
        RETURN_IF_ERROR(body.empty() ? transaction.Delete(key) : transaction.Put(key, body));
      }
      return {};
    }));
  }

  Documents Rows() const {
    Documents rows;
    Must(store_->Scan(container_->id, std::array{store::KeySpan()},
                      [&](std::string_view, const store::Stamp&, std::string_view body) {
                        Collect(body, rows);
                        return true;
                      }));
    return rows;
  }

  Documents Columns() const {
    const lake::Snapshot snapshot = Must(lake_->TakeSnapshots({&container_->id, 1})).front();
    Documents rows;
    Must(lake::VisitLiveRows(
        snapshot.version->parts, snapshot.schema, [&](const lake::Batch& batch) {
          return lake::VisitDocuments(batch, *snapshot.schema,
                                      [&](store::Sequence, std::string_view json) {
                                        Collect(json, rows);
                                        return Status();
                                      });
        }));
    return rows;
  }

 private:
  void Collect(std::string_view json, Documents& rows) const {
    document::Parser parser;
    const store::Item item = Must(store::MakeItem(*container_, *Must(parser.Parse(json))));
    if (!rows.emplace(item.id, Canonical(*Must(parser.Parse(item.body)))).second) {
      throw std::runtime_error("there are two documents with the id " + item.id);
    }
  }

  FragileDisk disk_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<lake::Lake> lake_;
  std::shared_ptr<const store::Container> container_;
};

// Owns the ids that start with its letter, and remembers each state that they have been in.
class Writer {
 public:
  Writer(char letter, std::uint64_t seed) : letter_(letter), dice_(seed) {}

  void WriteOnce(Node& node) {
    document::Parser parser;
    Documents next = history_.back();
    std::vector<std::pair<std::string, std::string>> changes;
    for (std::size_t count = 1 + dice_.Below(5); count > 0; --count) {
      const std::string id = Formatted("{}{}", letter_, dice_.Below(60));
      const std::string body =
          dice_.OneIn(4) ? ""
                         : Formatted(R"({{"id":"{}","k":{},"n":{},"v":{}}})", id, dice_.Below(3),
                                     dice_.Below(1'000'000), RandomValue(dice_, 1));
      changes.emplace_back(id, body);
      next.erase(id);
      if (!body.empty()) next[id] = Canonical(*Must(parser.Parse(body)));
    }
    history_.push_back(std::move(next));
    node.Write(changes);
    ++acknowledged_;
    if (dice_.OneIn(20) && Own(node.Columns()) != history_.back()) ++stale_answers_;
  }

  std::size_t acknowledged() const { return acknowledged_; }
  std::size_t stale_answers() const { return stale_answers_; }

  // True if its documents are as one of the transactions from `first` to `last` left them.
  bool Resume(const Documents& recovered, std::size_t first, std::size_t last) {
    const auto allowed =
        std::span(history_).subspan(first, std::min(last + 1, history_.size()) - first);
    const bool is_allowed = std::ranges::contains(allowed, Own(recovered));
    history_ = {Own(recovered)};
    acknowledged_ = 0;
    return is_allowed;
  }

 private:
  Documents Own(const Documents& all) const {
    return {all.lower_bound(std::string(1, letter_)),
            all.lower_bound(std::string(1, static_cast<char>(letter_ + 1)))};
  }

  char letter_;
  Dice dice_;
  std::vector<Documents> history_{1};
  std::atomic<std::size_t> acknowledged_ = 0;
  std::size_t stale_answers_ = 0;
};

// Throws if anything is lost, duplicated, stale or left unreadable.
void RunModel(std::uint64_t seed, int cycles, const std::string& unsynced_suffix = "") {
  const TemporaryFolder root;
  Dice dice(seed);
  std::array<Writer, kWriters> writers = {
      {{'a', seed * 3}, {'b', seed * 3 + 1}, {'c', seed * 3 + 2}}};
  std::array<std::size_t, kWriters> before{};
  std::array<std::size_t, kWriters> after{};
  Path folder = root.path() / "first";
  std::filesystem::create_directory(folder);

  for (int cycle = 0; cycle <= cycles; ++cycle) {
    Node node(folder);
    node.disk().IgnoreSyncsOf(unsynced_suffix);
    const Documents rows = node.Rows();
    if (node.Columns() != rows) throw std::runtime_error("the columns differ from the rows");
    for (std::size_t i = 0; i < kWriters; ++i) {
      if (!writers[i].Resume(rows, before[i], after[i] + 1) || writers[i].stale_answers() > 0) {
        throw std::runtime_error(Formatted("cycle {} lost, split or hid a transaction", cycle));
      }
    }

    if (dice.OneIn(3)) {
      node.PartitionBy(dice.OneIn(2) ? std::vector<std::string>{"/k"} : std::vector<std::string>());
    }

    std::atomic<bool> is_over = false;
    std::vector<std::future<void>> work;
    work.reserve(kWriters + 1);
    for (Writer& writer : writers) {
      work.push_back(std::async(std::launch::async, [&] {
        for (int count = 0; count < 400 && !is_over; ++count) writer.WriteOnce(node);
      }));
    }
    work.push_back(std::async(std::launch::async, [&] {
      for (; !is_over; std::this_thread::sleep_for(1ms)) node.Flush();
    }));
    std::this_thread::sleep_for(std::chrono::milliseconds(dice.Below(100)));

    const auto count_acknowledged = [&](auto& counts) {
      std::ranges::transform(writers, counts.begin(), &Writer::acknowledged);
    };
    const bool is_power_cut = !dice.OneIn(5);
    if (is_power_cut) {
      folder = root.path() / std::to_string(cycle);
      count_acknowledged(before);
      node.disk().CopyAfterPowerCut(folder, dice.OneIn(2) ? dice.Below(300) : 0);
      count_acknowledged(after);
    }
    is_over = true;
    for (std::future<void>& each : work) each.get();
    if (!is_power_cut) {
      count_acknowledged(before);
      after = before;
    }
  }
}

TEST(Model, NothingIsLostOrDuplicated) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed)
    EXPECT_NO_THROW(RunModel(seed, 18)) << "seed " << seed;
}

TEST(Model, NoticesEachKindOfMissingSync) {
  for (const char* suffix : {".log", ".parquet", ".bin", ".draft"}) {
    EXPECT_THROW(RunModel(1, 40, suffix), std::runtime_error) << suffix;
  }
}

}  // namespace
}  // namespace parallax::test
