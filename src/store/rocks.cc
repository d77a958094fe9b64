#include "store/rocks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <map>
#include <utility>

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include "base/encoding.h"
#include "base/format.h"
#include "base/log.h"
#include "base/text.h"
#include "store/layout.h"
#include "store/synced_files.h"
#include "store/write_history.h"

namespace parallax::store {
namespace {

using limits::kKibibyte;
using limits::kMebibyte;

// Between attempts to recover that fail although the disk has seemed well.
constexpr std::chrono::milliseconds kFirstRecoveryPause(50);
constexpr std::chrono::milliseconds kLongestRecoveryPause(10'000);

constexpr std::string_view kFormatFile = "FORMAT";

// Sends RocksDB's errors to our log, in place of a log file of its own.
class ErrorLogger final : public rocksdb::Logger {
 public:
  ErrorLogger() : Logger(rocksdb::ERROR_LEVEL) {}

  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel level, const char* format, va_list arguments) override {
    if (level != rocksdb::ERROR_LEVEL && level != rocksdb::FATAL_LEVEL) return;
    std::array<char, 1024> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    log::Warning(Formatted("RocksDB: {}", line.data()));
  }
};

// Makes any failure of the disk stop writes until Rocks::Recover. RocksDB would take most for
// fatal, and recover from the rest at a time of its own.
class RecoveryPolicy final : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* error) override {
    if (error->IsIOError()) *error = rocksdb::Status(*error, rocksdb::Status::Severity::kHardError);
  }

  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* is_automatic) override {
    *is_automatic = false;
  }
};

// Write buffers take half of the budget and the block cache a quarter. The Committer has the rest.
std::vector<rocksdb::ColumnFamilyDescriptor> DescribeFamilies(std::size_t memory_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::HyperClockCacheOptions(memory_bytes / 4, 0).MakeSharedCache();
  // Indexes and filters grow with the data, so they too are cached, in pieces.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  rocksdb::ColumnFamilyOptions common;
  common.compression = rocksdb::kLZ4Compression;
  common.write_buffer_size = std::clamp(memory_bytes / 12, 256 * kKibibyte, 64 * kMebibyte);
  common.max_write_buffer_number = 3;
  // Tiered compaction rewrites less than levelled, and cores are scarcer here than disk.
  common.compaction_style = rocksdb::kCompactionStyleUniversal;
  common.level0_file_num_compaction_trigger = 8;
  common.level0_slowdown_writes_trigger = 32;
  common.level0_stop_writes_trigger = 48;

  // The log is appended to range by range, and read in order but for the versions that changes
  // replaced.
  rocksdb::ColumnFamilyOptions change_log = common;
  table.block_size = 16 * kKibibyte;
  change_log.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  change_log.memtable_insert_with_hint_prefix_extractor.reset(
      rocksdb::NewFixedPrefixTransform(sizeof(ContainerId) + sizeof(RangeId)));

  // Documents are looked up one by one, and often are not there.
  rocksdb::ColumnFamilyOptions documents = common;
  table.block_size = 4 * kKibibyte;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  documents.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  documents.memtable_whole_key_filtering = true;
  documents.memtable_prefix_bloom_size_ratio = 0.02;

  return {
      {rocksdb::kDefaultColumnFamilyName, common}, {"documents", documents}, {"log", change_log}};
}

// True if the folder has a finished store. This is read before RocksDB can touch anything.
Result<bool> CheckFormat(FileSystem& files, const std::filesystem::path& format_file) {
  const auto text = files.ReadWhole(format_file);
  if (!text && text.error().code == ErrorCode::kNotFound) return false;
  RETURN_IF_ERROR(Result<std::string>(text));
  if (ParseNumber<int>(TrimWhitespace(*text)) != layout::kFormatVersion) {
    return Fail(ErrorCode::kUnsupported, "{} gives format version {}, and this program reads {}",
                format_file.string(), Abbreviate(TrimWhitespace(*text)), layout::kFormatVersion);
  }
  return true;
}

}  // namespace

Status Rocks::Check(const rocksdb::Status& status) {
  if (status.ok()) return {};
  return Fail(status.IsCorruption() ? ErrorCode::kCorruption : ErrorCode::kIo, "{}",
              status.ToString());
}

Status Rocks::WriteFormat(FileSystem& files, const std::filesystem::path& folder) {
  return files.WriteAtomically(folder / kFormatFile, Formatted("{}\n", layout::kFormatVersion));
}

Rocks::Rocks(const Clock& clock) : clock_(clock) {}

Result<std::unique_ptr<Rocks>> Rocks::Open(const StoreOptions& options) {
  const std::filesystem::path format_file = options.folder / kFormatFile;
  RETURN_IF_ERROR(options.file_system->CreateFolder(options.folder));
  ASSIGN_OR_RETURN(const bool exists, CheckFormat(*options.file_system, format_file));

  std::unique_ptr<Rocks> rocks(new Rocks(*options.clock));
  ASSIGN_OR_RETURN(rocks->history_, WriteHistory::Open(options));
  rocksdb::DBOptions settings;
  settings.env = rocks->history_->environment();
  rocks->files_ = std::make_shared<SyncedFiles>(settings.env->GetFileSystem(), options.folder);
  rocks->environment_ = rocksdb::NewCompositeEnv(rocks->files_);
  settings.env = rocks->environment_.get();
  settings.listeners = {std::make_shared<RecoveryPolicy>()};
  settings.max_bgerror_resume_count = 0;
  // A store that has lost a file must fail to open, not start again empty.
  settings.create_if_missing = !exists;
  settings.create_missing_column_families = !exists;
  settings.track_and_verify_wals_in_manifest = true;
  // A torn last record was never acknowledged. Damage anywhere else must stop recovery.
  settings.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  settings.info_log = std::make_shared<ErrorLogger>();
  settings.max_total_wal_size = 256 * kMebibyte;  // Bounds the time that recovery takes.
  settings.allow_concurrent_memtable_write = false;
  settings.stats_dump_period_sec = 0;
  settings.bytes_per_sync = kMebibyte;

  const rocksdb::Status status =
      rocksdb::DB::Open(settings, options.folder, DescribeFamilies(options.memory_bytes),
                        &rocks->families_, &rocks->db_);
  if (status.IsIOError() && status.ToString().contains("lock ")) {
    return Fail(ErrorCode::kUnavailable, "{} is in use by another server", options.folder.string());
  }
  if (auto opened = Check(status); !opened) {
    return WithContext(Formatted("cannot open {}", options.folder.string()), opened.error());
  }
  if (!exists) RETURN_IF_ERROR(WriteFormat(*options.file_system, options.folder));
  return rocks;
}

Rocks::~Rocks() {
  for (rocksdb::ColumnFamilyHandle* family : families_) db_->DestroyColumnFamilyHandle(family);
}

Result<bool> Rocks::Get(Family family, std::string_view key, std::string& value,
                        const Moment* moment) const {
  rocksdb::ReadOptions options;
  if (moment != nullptr) options.snapshot = moment->snapshot_;
  const rocksdb::Status status = db_->Get(options, handle(family), key, &value);
  if (status.IsNotFound()) return false;
  RETURN_IF_ERROR(Check(status));
  return true;
}

Result<std::string> Rocks::GetText(std::string_view key) const {
  std::string value;
  RETURN_IF_ERROR(Get(Family::kCatalog, key, value));
  return value;
}

Result<std::uint64_t> Rocks::GetNumber(std::string_view key, const Moment* moment) const {
  std::string value;
  ASSIGN_OR_RETURN(const bool found, Get(Family::kCatalog, key, value, moment));
  return found ? LoadLittleEndian<std::uint64_t>(value) : 0;
}

Status Rocks::WriteDurably(Batch& batch) {
  const std::scoped_lock lock(writing_);
  batch.Put(Family::kCatalog, layout::kTimeKey,
            layout::EncodeNumber(clock_.Now().time_since_epoch().count()));
  const bool was_well = fault_.has_value();
  if (was_well && TryToWrite(batch)) return {};
  bool has_tried = was_well;
  if (Recover()) {
    has_tried = true;
    if (TryToWrite(batch)) {
      log::Info("the store has recovered from a failure of the disk, and takes writes");
      return {};
    }
  }
  const Error& cause = fault_.error();
  if (was_well) log::Error("the store cannot write, so it refuses writes: " + cause.message);
  if (has_tried && !files_->TakeBack()) {
    return Fail(ErrorCode::kIo, "the store cannot write, yet this write may show after a crash: {}",
                cause.message);
  }
  return Fail(cause.code == ErrorCode::kCorruption ? cause.code : ErrorCode::kOverloaded,
              "the store cannot write, so nothing was written: {}", cause.message);
}

Status Rocks::TryToWrite(Batch& batch) {
  rocksdb::WriteOptions options;
  options.sync = true;
  fault_ = Check(db_->Write(options, batch.batch_.get()));
  if (fault_) files_->Confirm();
  if (!fault_) ++failed_writes_;
  return fault_;
}

std::uint64_t Rocks::CountFailedWrites() {
  const std::scoped_lock lock(writing_);
  return failed_writes_;
}

// Resuming flushes the write buffers and starts a new log, so the one that failed is not trusted
// again. Each attempt costs memory until one succeeds, so they are kept few.
Status Rocks::Recover() {
  if (fault_.error().code == ErrorCode::kCorruption) return fault_;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_recovery_) return fault_;
  std::uint64_t buffered = 0;
  db_->GetAggregatedIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables, &buffered);
  fault_ = files_->TakeBack().and_then([&] { return files_->Probe(buffered / 2); });
  if (!fault_) return fault_;
  fault_ = Check(db_->Resume());
  recovery_pause_ =
      fault_ ? std::chrono::milliseconds(0)
             : std::clamp(2 * recovery_pause_, kFirstRecoveryPause, kLongestRecoveryPause);
  next_recovery_ = std::chrono::steady_clock::now() + recovery_pause_;
  return fault_;
}

std::uint64_t Rocks::StoredBytes(Family family) const {
  using Properties = rocksdb::DB::Properties;
  std::uint64_t bytes = 0;
  db_->GetIntProperty(handle(family), Properties::kCurSizeAllMemTables, &bytes);
  std::map<std::string, std::string> files;
  db_->GetMapProperty(handle(family), Properties::kAggregatedTableProperties, &files);
  for (const char* part : {"raw_key_size", "raw_value_size"})
    bytes += ParseNumber<std::uint64_t>(files[part]).value_or(0);
  return bytes;
}

Status Rocks::Compact(Family family, const std::stop_token& stop) {
  RETURN_IF_ERROR(Check(db_->Flush({}, families_)));
  std::atomic<bool> is_cancelled = false;
  const std::stop_callback cancel(stop, [&] { is_cancelled = true; });
  rocksdb::CompactRangeOptions options;
  options.canceled = &is_cancelled;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
  const rocksdb::Status status = db_->CompactRange(options, handle(family), nullptr, nullptr);
  if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the compaction was cancelled");
  return Check(status);
}

std::uint64_t Rocks::version() const { return db_->GetLatestSequenceNumber(); }

bool Rocks::HasMomentBefore(std::uint64_t version) const {
  std::uint64_t oldest = 0;  // Stays so if there is none.
  db_->GetIntProperty(rocksdb::DB::Properties::kOldestSnapshotSequence, &oldest);
  return oldest != 0 && oldest < version;
}

Rocks::Batch::Batch(const Rocks& rocks)
    : rocks_(rocks), batch_(std::make_unique<rocksdb::WriteBatch>()) {}
Rocks::Batch::~Batch() = default;

// A WriteBatch refuses only a key or value of 4 GB, so these cannot fail.
void Rocks::Batch::Put(Family family, std::string_view key, std::string_view value) {
  batch_->Put(rocks_.handle(family), key, value);
}

void Rocks::Batch::Delete(Family family, std::string_view key) {
  batch_->Delete(rocks_.handle(family), key);
}

void Rocks::Batch::DeleteRange(Family family, std::string_view from, std::string_view to) {
  batch_->DeleteRange(rocks_.handle(family), from, to);
}

void Rocks::Batch::Clear() { batch_->Clear(); }

Rocks::Moment::Moment(const Rocks& rocks) : rocks_(rocks), snapshot_(rocks.db_->GetSnapshot()) {}
Rocks::Moment::~Moment() { rocks_.db_->ReleaseSnapshot(snapshot_); }

struct Rocks::Range::State {
  std::string from;
  std::string to;
  rocksdb::Slice lower_bound{from};
  rocksdb::Slice upper_bound{to};
  std::unique_ptr<rocksdb::Iterator> iterator;
  bool started = false;
};

Rocks::Range::Range(const Rocks& rocks, Family family, std::string from, std::string to,
                    const Moment* moment)
    : state_(std::make_unique<State>(std::move(from), std::move(to))) {
  rocksdb::ReadOptions options;
  if (moment != nullptr) options.snapshot = moment->snapshot_;
  options.iterate_lower_bound = &state_->lower_bound;
  options.iterate_upper_bound = &state_->upper_bound;
  options.fill_cache = false;  // The cache is for point reads.
  state_->iterator.reset(rocks.db_->NewIterator(options, rocks.handle(family)));
}

Rocks::Range::~Range() = default;

// RocksDB reads the bounds afresh at each seek.
void Rocks::Range::Move(std::string from, std::string to) {
  state_->lower_bound = state_->from = std::move(from);
  state_->upper_bound = state_->to = std::move(to);
  state_->started = false;
}

Result<std::optional<Rocks::Range::Entry>> Rocks::Range::Next() {
  rocksdb::Iterator& iterator = *state_->iterator;
  if (!std::exchange(state_->started, true)) {
    iterator.SeekToFirst();
  } else if (iterator.Valid()) {
    iterator.Next();
  }
  return Current();
}

Result<std::optional<Rocks::Range::Entry>> Rocks::Range::Previous() {
  rocksdb::Iterator& iterator = *state_->iterator;
  if (!std::exchange(state_->started, true)) {
    iterator.SeekToLast();
  } else if (iterator.Valid()) {
    iterator.Prev();
  }
  return Current();
}

Result<std::optional<Rocks::Range::Entry>> Rocks::Range::Current() const {
  const rocksdb::Iterator& iterator = *state_->iterator;
  if (iterator.Valid())
    return Entry{iterator.key().ToStringView(), iterator.value().ToStringView()};
  RETURN_IF_ERROR(Check(iterator.status()));
  return std::nullopt;
}

}  // namespace parallax::store
