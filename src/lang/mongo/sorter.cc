#include "lang/mongo/sorter.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/encoding.h"

namespace parallax::lang::mongo {
namespace {

Sorter::Record DecodeRecord(std::string_view encoded) {
  const auto key_size = LoadLittleEndian<std::uint32_t>(encoded);
  encoded.remove_prefix(sizeof key_size);
  return {encoded.substr(0, key_size), encoded.substr(key_size)};
}

class SortedStream final : public GatheringStream {
 public:
  SortedStream(std::move_only_function<Status(Sorter&)> fill, std::size_t limit,
               const std::filesystem::path& spill_folder)
      : fill_(std::move(fill)), sorter_(spill_folder, limit) {}

  Result<bson::Value> Next() override {
    if (fill_) RETURN_IF_ERROR(std::exchange(fill_, nullptr)(sorter_));
    ASSIGN_OR_RETURN(const auto record, sorter_.Next());
    return record ? bson::Value::Object(record->payload) : bson::Value();
  }

  std::size_t held_bytes() const override { return sorter_.held_bytes(); }

 private:
  std::move_only_function<Status(Sorter&)> fill_;
  Sorter sorter_;
};

}  // namespace

StreamPtr Sorted(std::move_only_function<Status(Sorter&)> fill, std::size_t limit,
                 const std::filesystem::path& spill_folder) {
  return HeldOrSpooled(std::make_unique<SortedStream>(std::move(fill), limit, spill_folder),
                       spill_folder);
}

Status Sorter::Add(std::string_view key, std::string_view payload) {
  constexpr std::size_t kLeastSurplus = 64;
  if (cutoff_ && key >= *cutoff_) return {};
  std::array<char, sizeof(std::uint64_t)> prefix{};
  key.copy(prefix.data(), prefix.size());
  const std::size_t offset = records_.size();
  AppendLittleEndian(records_, static_cast<std::uint32_t>(key.size()));
  records_.append(key).append(payload);
  entries_.emplace_back(LoadBigEndian<std::uint64_t>({prefix.data(), prefix.size()}), offset,
                        records_.size() - offset);

  // A run is always worth about as much as merging all of them will take.
  const std::size_t least_run_bytes = (4 + spools_.size()) * kSpoolBlockBytes;
  const std::size_t bytes = held_bytes();
  if (bytes > least_run_bytes) {
    // Buffers double as they grow.
    if (Status room = claim_.Grow(2 * bytes); !room) {
      if (spill_folder_.empty()) return room;
      RETURN_IF_ERROR(SpillRun());
      FreeBuffers();
      return {};
    }
  }
  const auto is_full = [&] { return held_bytes() > memory_bytes_; };
  if (limit_ != 0 && entries_.size() > limit_ &&
      (entries_.size() - limit_ > std::max(limit_, kLeastSurplus) || is_full())) {
    const bool was_full = is_full();
    DropBeyondLimit();
    // Unless that freed much, it would soon have to be done again.
    return was_full && records_.size() > memory_bytes_ / 2 ? SpillRun() : Status();
  }
  return is_full() ? SpillRun() : Status();
}

std::string_view Sorter::Encoded(const Entry& entry) const {
  return std::string_view(records_).substr(entry.offset, entry.size);
}

void Sorter::SortEntries() {
  std::ranges::sort(entries_, [this](const Entry& a, const Entry& b) {
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    const int order = DecodeRecord(Encoded(a)).key.compare(DecodeRecord(Encoded(b)).key);
    return order != 0 ? order < 0 : a.offset < b.offset;
  });
}

void Sorter::DropBeyondLimit() {
  SortEntries();
  entries_.resize(limit_);
  std::string kept;
  for (Entry& entry : entries_) {
    kept += Encoded(entry);
    entry.offset = kept.size() - entry.size;
  }
  records_ = std::move(kept);
  cutoff_ = DecodeRecord(Encoded(entries_.back())).key;
}

Status Sorter::SpillRun() {
  RETURN_IF_ERROR(CheckCanSpill(spill_folder_));
  SortEntries();
  Spool& spool =
      spools_.emplace_back(spill_folder_, std::min(memory_bytes_ / 256, kSpoolBlockBytes / 4));
  for (const Entry& entry : entries_) RETURN_IF_ERROR(spool.Append(Encoded(entry)));
  entries_.clear();
  records_.clear();
  return {};
}

void Sorter::FreeBuffers() {
  records_.shrink_to_fit();
  entries_.shrink_to_fit();
  claim_.Insist(0);
}

Status Sorter::StartMerge() {
  RETURN_IF_ERROR(SpillRun());
  FreeBuffers();
  claim_.Insist(spools_.size() * kSpoolBlockBytes);
  for (const Spool& spool : spools_) {
    Run& run = runs_.emplace_back(Spool::Reader(spool));
    ASSIGN_OR_RETURN(const auto first, run.reader.Next());
    run.head = first.transform(DecodeRecord);
  }
  return {};
}

// Runs are large, and so few that a heap would not pay.
Result<std::optional<Sorter::Record>> Sorter::NextOfMerge() {
  if (last_taken_ != nullptr) {
    ASSIGN_OR_RETURN(const auto next, last_taken_->reader.Next());
    last_taken_->head = next.transform(DecodeRecord);
  }
  last_taken_ = nullptr;
  for (Run& run : runs_) {
    if (run.head && (last_taken_ == nullptr || run.head->key < last_taken_->head->key)) {
      last_taken_ = &run;
    }
  }
  return last_taken_ != nullptr ? last_taken_->head : std::nullopt;
}

Result<std::optional<Sorter::Record>> Sorter::Next() {
  if (limit_ != 0 && taken_ == limit_) return std::nullopt;
  const std::size_t place = taken_++;
  if (spools_.empty()) {
    if (place == 0) SortEntries();
    return place < entries_.size() ? std::optional(DecodeRecord(Encoded(entries_[place])))
                                   : std::nullopt;
  }
  if (place == 0) RETURN_IF_ERROR(StartMerge());
  return NextOfMerge();
}

}  // namespace parallax::lang::mongo
