#include "store/image.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/transaction_log.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/write_batch.h>

#include "base/encoding.h"
#include "base/packing.h"
#include "store/layout.h"
#include "store/rocks.h"
#include "store/write_history.h"

namespace parallax::store {
namespace {

// A write is packed as the version that it starts at, and then RocksDB's batch.
class KeptWriteReader final : public WriteReader {
 public:
  KeptWriteReader(rocksdb::DB& database, std::uint64_t after, std::uint64_t through)
      : database_(database), version_(after), through_(through) {}

  Result<std::string> Next(std::size_t budget_bytes) override {
    Packer writes;
    for (std::size_t bytes = 0; version_ < through_ && bytes < budget_bytes;) {
      if (iterator_ != nullptr) {
        iterator_->Next();
      } else if (!database_.GetUpdatesSince(version_ + 1, &iterator_).ok()) {
        return Lost();
      }
      if (!iterator_->Valid()) return Lost();
      const rocksdb::BatchResult write = iterator_->GetBatch();
      if (write.sequence != version_ + 1) return Lost();
      writes.Number(static_cast<std::int64_t>(version_)).Bytes(write.writeBatchPtr->Data());
      version_ += write.writeBatchPtr->Count();
      bytes += write.writeBatchPtr->GetDataSize();
    }
    return writes.Finish();
  }

 private:
  static std::unexpected<Error> Lost() {
    return Fail(ErrorCode::kExpired, "some of the writes are no longer kept");
  }

  rocksdb::DB& database_;
  std::uint64_t version_;
  const std::uint64_t through_;
  std::unique_ptr<rocksdb::TransactionLogIterator> iterator_;
};

// Only trimming removes single entries of the log.
bool IsTrimmingWrite(const Rocks::Write& write) {
  if (write.family == Family::kLog) return write.kind == Rocks::Write::Kind::kDelete;
  return write.family == Family::kCatalog && write.kind == Rocks::Write::Kind::kPut &&
         (write.key.starts_with(layout::kLogStartPrefix) || write.key == layout::kTrimmedBytesKey);
}

bool IsToNoteAmong(const Rocks::Write& write, std::span<const std::string_view> prefixes) {
  if (write.family != Family::kCatalog || !write.key.starts_with(layout::kNotePrefix)) return false;
  const std::string_view name = write.key.substr(layout::kNotePrefix.size());
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

Status Imager::Prepare(const std::string& hold) {
  const std::vector families = {rocks_.handle(Family::kCatalog), rocks_.handle(Family::kDocuments),
                                rocks_.handle(Family::kLog)};
  RETURN_IF_ERROR(Rocks::Check(rocks_.database().Flush({}, families)));
  std::unique_ptr<rocksdb::WalFile> current;
  RETURN_IF_ERROR(Rocks::Check(rocks_.database().GetCurrentWalFile(&current)));
  rocks_.history().Hold(hold, current->LogNumber());
  return {};
}

Result<Image> Imager::Take(const std::filesystem::path& folder) {
  constexpr auto kNeverFlush = std::numeric_limits<std::uint64_t>::max();
  const std::uint64_t failed_writes = rocks_.CountFailedWrites();
  Image image{.time = clock_.Now()};
  rocksdb::Checkpoint* made = nullptr;
  RETURN_IF_ERROR(Rocks::Check(rocksdb::Checkpoint::Create(&rocks_.database(), &made)));
  const std::unique_ptr<rocksdb::Checkpoint> checkpoint(made);
  RETURN_IF_ERROR(Rocks::Check(checkpoint->CreateCheckpoint(folder, kNeverFlush)));
  RETURN_IF_ERROR(Rocks::WriteFormat(FileSystem::Local(), folder));

  // Writes have gone on meanwhile, so only the image itself can say where it ends.
  rocksdb::Options settings;
  settings.track_and_verify_wals_in_manifest = true;  // Or RocksDB tries to edit it, and crashes.
  std::unique_ptr<rocksdb::DB> copy;
  RETURN_IF_ERROR(Rocks::Check(rocksdb::DB::OpenForReadOnly(settings, folder, &copy)));
  image.version = copy->GetLatestSequenceNumber();
  const auto number_at = [&](std::string_view key) -> Result<std::uint64_t> {
    std::string value;
    const rocksdb::Status read = copy->Get({}, key, &value);
    if (read.IsNotFound()) return 0;
    return Rocks::Check(read).transform([&] { return LoadLittleEndian<std::uint64_t>(value); });
  };
  ASSIGN_OR_RETURN(image.sequence, number_at(layout::kSequenceKey));
  ASSIGN_OR_RETURN(const std::uint64_t last_written, number_at(layout::kTimeKey));
  image.time = std::max(image.time, Timestamp(Timestamp::duration(last_written)));
  // Its last write may have been waiting for its sync.
  if (rocks_.CountFailedWrites() != failed_writes)
    return Fail(ErrorCode::kUnavailable, "the store failed to write while it was being copied");
  return image;
}

void Imager::Release(const std::string& hold) { rocks_.history().Release(hold); }

Status Imager::Keep(const std::string& hold, const std::string& lasting_name) {
  return rocks_.history().Keep(hold, lasting_name);
}

bool Imager::IsHeld(const std::string& hold) const { return rocks_.history().IsHeld(hold); }

std::unique_ptr<WriteReader> Imager::ReadWrites(std::uint64_t after, std::uint64_t through) const {
  return std::make_unique<KeptWriteReader>(rocks_.database(), after, through);
}

Status CheckImageFile(const std::filesystem::path& file) {
  if (file.extension() != ".sst") return {};
  rocksdb::SstFileReader reader((rocksdb::Options()));
  RETURN_IF_ERROR(Rocks::Check(reader.Open(file)));
  return Rocks::Check(reader.VerifyChecksum());
}

ImageEditor::ImageEditor(std::unique_ptr<Rocks> rocks)
    : rocks_(std::move(rocks)), version_(rocks_->version()) {}

ImageEditor::~ImageEditor() = default;

Result<std::unique_ptr<ImageEditor>> ImageEditor::Open(const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(auto rocks, Rocks::Open({.folder = folder}));
  return std::unique_ptr<ImageEditor>(new ImageEditor(std::move(rocks)));
}

Status ImageEditor::CheckFiles() const { return Rocks::Check(rocks_->database().VerifyChecksum()); }

Result<bool> ImageEditor::Replay(std::string_view writes, Timestamp until,
                                 std::span<const std::string_view> fixed_notes) {
  Rocks::Batch replayed(*rocks_);
  Timestamp time;
  for (Unpacker fields(writes); !fields.empty();) {
    if (std::cmp_not_equal(fields.Number(), version_))
      return Fail(ErrorCode::kCorruption, "the writes do not follow on from the backup");
    const std::string_view batch = fields.Bytes();
    RETURN_IF_ERROR(rocks_->ForEachWrite(batch, [&](const Rocks::Write& write) {
      if (write.family == Family::kCatalog && write.key == layout::kTimeKey)
        time = Timestamp(Timestamp::duration(LoadLittleEndian<std::int64_t>(write.value)));
      return Status();
    }));
    if (time > until) break;
    RETURN_IF_ERROR(rocks_->ForEachWrite(batch, [&](const Rocks::Write& write) {
      if (!IsTrimmingWrite(write) && !IsToNoteAmong(write, fixed_notes)) replayed.Add(write);
      ++version_;
      return Status();
    }));
  }
  return rocks_->WriteDurably(replayed).transform([&] { return time <= until; });
}

}  // namespace parallax::store
