// Batches as bytes, in which they travel from a primary to its regions.
#include <algorithm>
#include <span>
#include <string>

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include "store/rocks.h"

namespace parallax::store {
namespace {

class WriteVisitor final : public rocksdb::WriteBatch::Handler {
 public:
  using Kind = Rocks::Write::Kind;
  using Slice = rocksdb::Slice;

  WriteVisitor(std::span<rocksdb::ColumnFamilyHandle* const> families,
               const std::function<Status(const Rocks::Write&)>& visit)
      : families_(families), visit_(visit) {}

  const Status& outcome() const { return outcome_; }

  rocksdb::Status PutCF(std::uint32_t family, const Slice& key, const Slice& value) override {
    return Visit(Kind::kPut, family, key, value);
  }
  rocksdb::Status DeleteCF(std::uint32_t family, const Slice& key) override {
    return Visit(Kind::kDelete, family, key, {});
  }
  rocksdb::Status DeleteRangeCF(std::uint32_t family, const Slice& from, const Slice& to) override {
    return Visit(Kind::kDeleteRange, family, from, to);
  }

 private:
  rocksdb::Status Visit(Kind kind, std::uint32_t family, const Slice& key, const Slice& value) {
    const auto found = std::ranges::find(families_, family, &rocksdb::ColumnFamilyHandle::GetID);
    if (found == families_.end()) return rocksdb::Status::Corruption("unknown column family");
    outcome_ = visit_({kind, static_cast<Family>(found - families_.begin()), key.ToStringView(),
                       value.ToStringView()});
    return outcome_ ? rocksdb::Status::OK() : rocksdb::Status::Aborted();
  }

  const std::span<rocksdb::ColumnFamilyHandle* const> families_;
  const std::function<Status(const Rocks::Write&)>& visit_;
  Status outcome_;
};

}  // namespace

void Rocks::Batch::Add(const Write& write) {
  switch (write.kind) {
    case Write::Kind::kPut: return Put(write.family, write.key, write.value);
    case Write::Kind::kDelete: return Delete(write.family, write.key);
    case Write::Kind::kDeleteRange: return DeleteRange(write.family, write.key, write.value);
  }
}

std::string_view Rocks::Batch::bytes() const { return batch_->Data(); }

Status Rocks::ForEachWrite(std::string_view batch,
                           const std::function<Status(const Write&)>& visit) const {
  WriteVisitor visitor(families_, visit);
  const rocksdb::Status read = rocksdb::WriteBatch(std::string(batch)).Iterate(&visitor);
  RETURN_IF_ERROR(Status(visitor.outcome()));
  if (read.ok()) return {};
  return Fail(ErrorCode::kCorruption, "a batch of writes is malformed: {}", read.ToString());
}

}  // namespace parallax::store
