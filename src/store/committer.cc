#include "store/committer.h"

#include <algorithm>
#include <future>
#include <iterator>
#include <utility>

#include "base/meters.h"
#include "base/thread_pool.h"
#include "store/layout.h"

namespace parallax::store {
namespace {

constexpr std::size_t kHashBuckets = 1 << 16;

// After this many conflicts a transaction keeps all others out, so that a long one cannot starve.
constexpr int kOptimisticAttempts = 4;

// A larger transaction is a bulk load, whose documents would push the useful ones out of memory.
constexpr std::size_t kMostSlotsToCache = 100;

}  // namespace

Result<std::optional<Document>> ReadDurable(const Rocks& rocks, std::string_view row_key,
                                            const Rocks::Moment* moment) {
  std::string value;
  ASSIGN_OR_RETURN(const bool found, rocks.Get(Family::kDocuments, row_key, value, moment));
  if (!found) return std::nullopt;
  ASSIGN_OR_RETURN(const layout::Row row, layout::DecodeRow(value));
  value.erase(0, value.size() - row.body.size());
  return Document{row.stamp, std::move(value)};
}

std::unexpected<Error> ContainerGone() {
  return Fail(ErrorCode::kNotFound, "the container has been deleted");
}

std::future<Status> OutcomeOf(const std::function<void(Store::Done)>& start) {
  std::promise<Status> outcome;
  std::future<Status> future = outcome.get_future();
  start([outcome = std::move(outcome)](const Result<const Transaction*>& result) mutable {
    outcome.set_value(result.transform([](const Transaction*) {}));
  });
  return future;
}

Committer::Committer(Rocks& rocks, const Clock& clock, Sequence committed, std::size_t cache_bytes)
    : rocks_(rocks),
      clock_(clock),
      last_write_by_hash_(kHashBuckets),
      open_group_(std::make_unique<Group>(rocks)),
      recent_(cache_bytes),
      standing_(std::min(cache_bytes / 64, 4 * limits::kMebibyte)),
      staged_(committed),
      committed_(committed),
      thread_(&Committer::Run, this) {}

Committer::~Committer() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  group_opened_.notify_one();
  thread_.join();
}

void Committer::AddContainer(ContainerId id, const LogEnd& end) {
  const std::scoped_lock lock(mutex_);
  containers_[id] = std::make_shared<ContainerState>(id, end, end);
}

std::optional<LogEnd> Committer::EndOf(ContainerId id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = containers_.find(id);
  if (found == containers_.end()) return std::nullopt;
  return found->second->committed;
}

void Committer::WaitForCommitAfter(Sequence sequence, const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  group_committed_.wait(lock, stop, [&] { return committed_ > sequence; });
}

void Committer::WaitForCommitOrNudge(Sequence sequence, std::chrono::milliseconds timeout,
                                     const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  group_committed_.wait_for(lock, stop, timeout,
                            [&] { return is_nudged_ || committed_ > sequence; });
  is_nudged_ = false;
}

void Committer::Nudge() {
  const std::scoped_lock lock(mutex_);
  is_nudged_ = true;
  group_committed_.notify_all();
}

Status Committer::AwaitShown() const {
  ASSIGN_OR_RETURN(const Sequence shown, rocks_.GetNumber(layout::kSequenceKey));
  if (shown > committed_) WaitForCommitAfter(shown - 1, {});
  return {};
}

std::size_t Committer::BucketOf(const DocumentKey& key) {
  return std::hash<std::string>()(key.bytes) % kHashBuckets;
}

bool Committer::HasWrites(const Transaction& transaction) {
  return std::ranges::any_of(transaction.slots_, &Slot::written) ||
         std::ranges::any_of(transaction.memos_, &Slot::written);
}

void Committer::Transact(const std::shared_ptr<const Container>& container, const Store::Body& body,
                         Store::Done done) {
  if (const Status writable = CheckWritable(); !writable)
    return done(std::unexpected(writable.error()));
  const ContainerId id = container->id;
  Waiter waiter{.done = std::move(done)};
  bool saw_unsynced = false;
  View view(*this, id, saw_unsynced);
  const std::uint64_t loss_steps = loss_steps_;
  std::unique_lock staging(staging_mutex_, std::defer_lock);
  for (int attempt = 1;; ++attempt) {
    const Sequence began = staged_;
    waiter.transaction = std::make_unique<Transaction>(view, container, clock_.Now());
    waiter.outcome = body(*waiter.transaction);
    if (!staging.owns_lock()) staging.lock();
    const Result<bool> is_current =
        view.EndScans() ? IsCurrent(id, *waiter.transaction, began, saw_unsynced) : false;
    if (!is_current) waiter.outcome = std::unexpected(is_current.error());
    if (is_current.value_or(true)) break;
    if (attempt < kOptimisticAttempts || waiter.transaction->is_slow_) staging.unlock();
  }

  std::unique_lock lock(mutex_);
  const bool has_writes = waiter.outcome && HasWrites(*waiter.transaction);
  if (loss_steps == loss_steps_ && loss_steps % 2 == 0) {
    if (has_writes) StageTransaction(id, waiter);
  } else if (std::exchange(saw_unsynced, false) || has_writes) {
    waiter.outcome = std::unexpected(last_loss_);
  }
  staging.unlock();
  if (waiter.container == nullptr && !saw_unsynced) {
    lock.unlock();
    waiter.done(waiter.outcome.transform([&] { return &std::as_const(*waiter.transaction); }));
    return;
  }
  open_group_->waiters.push_back(std::move(waiter));
  lock.unlock();
  group_opened_.notify_one();
}

Status Committer::WriteAndWait(const RawWrite& write, std::span<const ContainerId> closing) {
  // Readers lose a container as soon as it closes, so first see that the disk is taking writes.
  if (!closing.empty()) RETURN_IF_ERROR(WriteAndWait([](Rocks::Batch&, Sequence) {}));
  decltype(containers_) closed;
  const auto close = [&] {
    for (const ContainerId id : closing) closed.insert(containers_.extract(id));
    return Status();
  };
  Status written = WriteIf(close, write);
  if (written) return written;
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, container] : closed) container->Unstage();
  containers_.merge(closed);
  return written;
}

// `prepare` runs under mutex_.
Status Committer::WriteIf(const std::function<Status()>& prepare, const RawWrite& write) {
  const auto stage = [&](Store::Done done) {
    const std::scoped_lock lock(mutex_);
    const Status outcome = CheckWritable().and_then(prepare);
    if (outcome) write(open_group_->batch, ++staged_);
    open_group_->waiters.emplace_back(std::move(done), outcome);
    group_opened_.notify_one();
  };
  return OutcomeOf(stage).get();
}

Result<std::optional<Document>> Committer::Read(ContainerId id, const DocumentKey& key) const {
  return ReadLatest(id, key, nullptr);
}

Result<std::optional<Document>> Committer::ReadLatest(ContainerId id, const DocumentKey& key,
                                                      bool* saw_unsynced) const {
  const std::string row_key = layout::RowKey(id, key.bytes);
  std::unique_lock lock(mutex_);
  const auto container = containers_.find(id);
  if (container == containers_.end()) return ContainerGone();
  const auto& unsynced = container->second->unsynced;
  if (const auto staged = unsynced.find(key.bytes); staged == unsynced.end()) {
    if (const Document* document = recent_.Find(row_key)) return *document;
  } else if (saw_unsynced != nullptr) {
    *saw_unsynced = true;
    return staged->second->document;
  }
  const Sequence durable = committed_;
  lock.unlock();

  ASSIGN_OR_RETURN(std::optional<Document> document, ReadDurable(rocks_, row_key));
  if (saw_unsynced != nullptr) return document;  // A transaction is about to replace it.
  lock.lock();
  if (last_write_by_hash_[BucketOf(key)] > durable) {
    lock.unlock();
    RETURN_IF_ERROR(AwaitShown());
  } else if (document) {
    recent_.Put(row_key, *document, document->body.size());
  }
  return document;
}

Result<bool> Committer::IsCurrent(ContainerId id, const Transaction& transaction, Sequence began,
                                  bool& saw_unsynced) const {
  Result<bool> is_current = true;
  transaction.ForEachSlot([&](const Slot& slot) {
    if (!is_current.value_or(false) || last_write_by_hash_[BucketOf(slot.key)] <= began) return;
    is_current = ReadLatest(id, slot.key, &saw_unsynced).transform([&](const auto& latest) {
      return (latest ? latest->stamp.sequence : 0) == slot.read_sequence;
    });
  });
  return is_current;
}

void Committer::StageTransaction(ContainerId id, Waiter& waiter) {
  const auto found = containers_.find(id);
  waiter.outcome = found == containers_.end() ? ContainerGone() : CheckWritable();
  if (!waiter.outcome) return;

  ContainerState& container = *found->second;
  const LogEnd before = container.staged;
  const Timestamp now = clock_.Now();
  transaction_start_ = staged_ + 1;
  waiter.transaction->ApplyAmendments(staged_);
  const auto show_to_others = [&](const Slot& slot) {
    last_write_by_hash_[BucketOf(slot.key)] = staged_;
    container.TripWatches(slot.key);
    container.unsynced.erase(slot.key.bytes);  // Its key points into an older slot.
    container.unsynced.emplace(slot.key.bytes, &slot);
  };
  for (Slot& slot : waiter.transaction->slots_) {
    if (!slot.written) continue;
    StageSlot(id, slot, {.lsn = before.lsns[slot.key.range] + 1, .time = now}, container.staged);
    show_to_others(slot);
  }
  for (Slot& slot : waiter.transaction->memos_) {
    if (!slot.written) continue;
    StageMemo(id, slot);
    show_to_others(slot);
  }
  if (!std::exchange(container.is_in_open_group, true)) open_group_->changed.push_back(id);
  waiter.container = found->second;
  waiter.end = container.staged;
}

void Committer::StageSlot(ContainerId id, Slot& slot, Stamp stamp, LogEnd& end) {
  const std::string row_key = layout::RowKey(id, slot.key.bytes);
  const bool existed = slot.read_sequence != 0;
  stamp.created = slot.read_created;
  Change change{.range = slot.key.range,
                .transaction = transaction_start_,
                .stamp = stamp,
                .log_time = std::max(end.log_time, stamp.time),
                .previous = slot.read_sequence,
                .previous_bytes = slot.read_bytes,
                .key = slot.key.bytes};
  if (existed && slot.recreated) {
    change.kind = slot.expired ? Change::Kind::kExpire : Change::Kind::kDelete;
    StageChange(id, change, end);
    open_group_->batch.Delete(Family::kDocuments, row_key);
    change.previous = 0;
    change.previous_bytes = 0;
  }
  if (slot.document) {
    change.kind = change.previous == 0 ? Change::Kind::kCreate : Change::Kind::kReplace;
    change.is_update = slot.is_update && change.previous != 0;
    change.body = slot.document->body;
    change.stamp.time = slot.backdated_to.value_or(stamp.time);
    StageChange(id, change, end);
    slot.document->stamp = change.stamp;
    layout::EncodeRow(change.stamp, change.body, scratch_);
    open_group_->batch.Put(Family::kDocuments, row_key, scratch_);
  }
}

void Committer::StageMemo(ContainerId id, Slot& slot) {
  const std::string row_key = layout::RowKey(id, slot.key.bytes);
  ++staged_;
  if (!slot.document) return open_group_->batch.Delete(Family::kDocuments, row_key);
  slot.document->stamp.sequence = staged_;
  layout::EncodeRow(slot.document->stamp, slot.document->body, scratch_);
  open_group_->batch.Put(Family::kDocuments, row_key, scratch_);
}

void Committer::StageChange(ContainerId id, Change& change, LogEnd& end) {
  change.stamp.sequence = ++staged_;
  if (change.kind == Change::Kind::kCreate) change.stamp.created = change.stamp.sequence;
  layout::EncodeChange(change, scratch_);
  open_group_->batch.Put(Family::kLog, layout::LogKey(id, change.range, change.stamp.sequence),
                         scratch_);
  end.sequence = change.stamp.sequence;
  end.lsns[change.range] = change.stamp.lsn;
  end.log_time = change.log_time;

  Usage& usage = end.usage[change.range];
  if (change.previous != 0) {
    standing_.Remove(change.previous);
    usage = {usage.documents - 1, usage.bytes - change.previous_bytes};
  }
  if (!change.is_removal()) {
    standing_.Add(change.stamp.sequence);
    usage = {usage.documents + 1, usage.bytes + change.body.size()};
  }
}

// The log cannot say where it ends, since its last entries may be trimmed.
void Committer::RecordLogEnds(Group& group) {
  for (const ContainerId id : group.changed) {
    const auto found = containers_.find(id);
    if (found == containers_.end()) continue;
    found->second->is_in_open_group = false;
    group.batch.Put(Family::kCatalog, layout::CatalogKey(layout::kLogEndPrefix, id),
                    layout::EncodeLogEnd(found->second->staged));
  }
  group.changed.clear();
}

void Committer::Run() {
  SetUpThread("commit", Priority::kNormal);
  auto group = std::make_unique<Group>(rocks_);
  while (true) {
    std::unique_lock lock(mutex_);
    group_opened_.wait(lock, [this] { return stopping_ || !open_group_->waiters.empty(); });
    if (open_group_->waiters.empty()) return;
    std::swap(group, open_group_);
    RecordLogEnds(*group);
    const Sequence last = staged_;
    lock.unlock();

    Status status;
    if (last > committed_) {
      group->batch.Put(Family::kCatalog, layout::kSequenceKey, layout::EncodeNumber(last));
      outbox_.Record(group->batch, committed_, last);
      const auto began = std::chrono::steady_clock::now();
      status = rocks_.WriteDurably(group->batch);
      meters::StoreCommits().Count(status.has_value(), std::chrono::steady_clock::now() - began);
    }

    lock.lock();
    if (!status) Lose(*group, status.error());
    Publish(*group, last, status);
    lock.unlock();
    group_committed_.notify_all();
    for (Waiter& waiter : group->waiters) {
      const Status& outcome = status ? waiter.outcome : status;
      waiter.done(
          outcome.transform([&]() -> const Transaction* { return waiter.transaction.get(); }));
    }
    if (!status) ++loss_steps_;
    group->waiters.clear();
    group->batch.Clear();
  }
}

void Committer::Remember(ContainerId id, const Transaction& transaction) {
  transaction.ForEachSlot([&](const Slot& slot) {
    if (!slot.written) return;
    const std::string row_key = layout::RowKey(id, slot.key.bytes);
    if (slot.document && transaction.slots().size() <= kMostSlotsToCache) {
      recent_.Put(row_key, *slot.document, slot.document->body.size());
    } else if (slot.read_sequence != 0) {
      recent_.Erase(row_key);
    }
  });
}

void Committer::ContainerState::Unstage() {
  staged = committed;
  is_in_open_group = false;
}

void Committer::Lose(Group& group, const Error& error) {
  ++loss_steps_;
  last_loss_ = error;
  std::ranges::move(open_group_->waiters, std::back_inserter(group.waiters));
  open_group_ = std::make_unique<Group>(rocks_);
  for (const auto& [id, container] : containers_) container->Unstage();
}

void Committer::Publish(const Group& group, Sequence last, const Status& status) {
  for (const Waiter& waiter : group.waiters) {
    if (waiter.container == nullptr) continue;
    if (status) {
      waiter.container->committed = waiter.end;
      Remember(waiter.container->id, *waiter.transaction);
    }
    auto& unsynced = waiter.container->unsynced;
    waiter.transaction->ForEachSlot([&](const Slot& slot) {
      const auto found = unsynced.find(slot.key.bytes);
      if (found != unsynced.end() && found->second == &slot) unsynced.erase(found);
    });
  }
  if (status && last > committed_) committed_ = last;  // Apply may have overtaken an empty group.
}

}  // namespace parallax::store
