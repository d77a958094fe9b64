#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/fragile_disk.h"
#include "store/store.h"
#include "support/check.h"
#include "support/hand_clock.h"

namespace parallax::test {

// A store of one container, on a disk that can lose power and with a clock moved by hand. A key's
// first byte is its hash: keys that start with \x01, \x11, ! and 1 fall in the four ranges.
class FeedStore {
 public:
  using Writes = std::vector<std::pair<std::string, std::string>>;  // An empty body deletes.

  explicit FeedStore(std::optional<std::int32_t> ttl_seconds = std::nullopt) {
    Open();
    const auto scheme =
        Must(store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"}));
    container_ =
        Must(store_->CreateContainer(Must(store_->CreateDatabase("d")).id, "c",
                                     {.partitioning = scheme, .default_ttl_seconds = ttl_seconds}));
  }

  store::Store& operator*() const { return *store_; }
  store::Store* operator->() const { return store_.get(); }
  HandClock& clock() { return clock_; }
  const store::Container& container() const { return *container_; }
  store::ContainerId id() const { return container_->id; }
  std::filesystem::path folder() const { return root_.path() / std::to_string(life_); }

  store::DocumentKey Key(const std::string& bytes) const {
    return {container_->settings.partitioning.RangeOf(bytes), bytes};
  }

  void Write(const Writes& writes) const {
    Must(store_->TransactAndWait(id(), [&](store::Transaction& transaction) -> Status {
      for (const auto& [key, body] : writes)
        RETURN_IF_ERROR(body.empty() ? transaction.Delete(Key(key))
                                     : transaction.Put(Key(key), body));
      return {};
    }));
  }

  store::TrimProgress TrimAll(Timestamp through) const {
    while (true) {
      const store::TrimProgress progress = Must(store_->TrimLog(id(), through));
      if (!progress.has_more) return progress;
    }
  }

  // Goes on from what the disk held when `meanwhile` began. Pins must be gone by its end.
  void CutPower(const std::function<void()>& meanwhile = [] {}) {
    disk_->CopyAfterPowerCut(root_.path() / std::to_string(++life_), 100);
    meanwhile();
    store_.reset();
    Open();
  }

 private:
  void Open() {
    std::filesystem::create_directories(folder());
    disk_ = std::make_unique<FragileDisk>(folder());
    store_ = Must(store::Store::Open({.folder = folder() / "store",
                                      .memory_bytes = 256 * limits::kKibibyte,
                                      .clock = &clock_,
                                      .file_system = &disk_->file_system(),
                                      .environment = &disk_->environment()}));
  }

  TemporaryFolder root_;
  int life_ = 0;
  HandClock clock_;
  std::unique_ptr<FragileDisk> disk_;
  std::unique_ptr<store::Store> store_;
  std::shared_ptr<const store::Container> container_;
};

}  // namespace parallax::test
