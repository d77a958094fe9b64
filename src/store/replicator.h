#pragma once

#include <mutex>
#include <vector>

#include "store/catalog_keeper.h"
#include "store/committer.h"
#include "store/replication.h"
#include "store/rocks.h"

namespace parallax::store {

// Replication gives the contract of each member.
class Replicator final : public Replication {
 public:
  Replicator(Rocks& rocks, Committer& committer, CatalogKeeper& catalog, const Clock& clock)
      : rocks_(rocks), committer_(committer), catalog_(catalog), clock_(clock) {}

  // Call it before anything is written.
  [[nodiscard]] Status Load();

  bool is_read_only() const override { return committer_.is_read_only(); }
  Status CheckWritable() const override { return committer_.CheckWritable(); }
  Status StopWriting() override;
  std::vector<Epoch> epochs() const override;
  Status BeginEpoch() override;
  void AwaitCommit(Sequence after, std::chrono::milliseconds timeout) const override {
    committer_.AwaitCommit(after, timeout);
  }

  Status Subscribe(std::string_view name, std::string_view details) override;
  Status Unsubscribe(std::string_view name) override { return outbox().Unsubscribe(name); }
  std::vector<Subscriber> subscribers() const override { return outbox().subscribers(); }
  Result<std::string> Ship(std::string_view subscriber, Sequence after,
                           std::size_t budget_bytes) override;
  Result<std::uint64_t> TrimShipped(std::uint64_t most_bytes) override;
  Status SendErrand(std::string_view text) override;

  Status Apply(std::string_view commits) override;
  Result<std::optional<Errand>> NextErrand() const override;
  Status FinishErrand(const Errand& errand) override;

 private:
  Outbox& outbox() const { return committer_.outbox(); }

  [[nodiscard]] Status BringCatalogUpToDate();

  // Writes a key of the catalog family under no sequence, and so for this store alone.
  [[nodiscard]] Status WriteAside(std::string_view key, std::optional<std::string_view> value);

  Rocks& rocks_;
  Committer& committer_;
  CatalogKeeper& catalog_;
  const Clock& clock_;
  bool is_catalog_behind_ = false;  // It has yet to be read again. Only Apply uses this.

  mutable std::mutex mutex_;
  std::vector<Epoch> epochs_;  // Guarded by mutex_.
};

}  // namespace parallax::store
