#include "store/shipment.h"

#include <optional>

#include "base/encoding.h"
#include "store/layout.h"

namespace parallax::store {
namespace {

using Write = Rocks::Write;

std::unexpected<Error> MalformedCommit() {
  return Fail(ErrorCode::kCorruption, "the primary has sent a malformed commit");
}

std::optional<ContainerId> IdAfter(std::string_view prefix, std::string_view key) {
  if (!key.starts_with(prefix) || key.size() != prefix.size() + sizeof(ContainerId))
    return std::nullopt;
  return LoadBigEndian<ContainerId>(key.substr(prefix.size()));
}

// Each of these says whether the region makes the write too.

Result<bool> TakeLogWrite(const Write& write, Shipment& shipment) {
  if (write.kind != Write::Kind::kPut) return write.kind == Write::Kind::kDeleteRange;
  const std::optional<RangeId> range = layout::RangeOfChange(write.key);
  if (!range) return false;
  ASSIGN_OR_RETURN(const Change change, layout::DecodeChange(*range, write.value));
  shipment.steps.emplace_back(change.previous, change.is_removal() ? 0 : change.stamp.sequence);
  return true;
}

Result<bool> TakeDocumentWrite(const Write& write, Shipment& shipment) {
  if (write.key.size() < sizeof(ContainerId)) return MalformedCommit();
  if (write.kind != Write::Kind::kDeleteRange) shipment.row_keys.emplace_back(write.key);
  return true;
}

Result<bool> TakeCatalogWrite(const Write& write, Shipment& shipment) {
  const std::string_view key = write.key;
  const bool is_put = write.kind == Write::Kind::kPut;
  if (key == layout::kSequenceKey) {
    if (write.value.size() != sizeof(Sequence)) return MalformedCommit();
    shipment.last = LoadLittleEndian<Sequence>(write.value);
    return false;
  }
  if (const auto id = IdAfter(layout::kLogStartPrefix, key)) {
    const std::string primary_key = layout::CatalogKey(layout::kPrimaryLogStartPrefix, *id);
    if (is_put) {
      shipment.batch.Put(Family::kCatalog, primary_key, write.value);
    } else {
      shipment.batch.Delete(Family::kCatalog, primary_key);
    }
    return !is_put;
  }
  if (key.starts_with(layout::kErrandPrefix)) return is_put;
  if (key == layout::kTrimmedBytesKey || layout::IsLocalNote(key)) return false;

  if (const auto id = IdAfter(layout::kLogEndPrefix, key); id && is_put)
    shipment.ends[*id] = layout::DecodeLogEnd(write.value);
  if (const auto id = IdAfter(layout::kContainerPrefix, key))
    (is_put ? shipment.saved : shipment.erased).push_back(*id);
  for (const auto prefix :
       {layout::kDatabasePrefix, layout::kContainerPrefix, layout::kChildPrefix})
    shipment.changes_catalog |= key.starts_with(prefix);
  return true;
}

}  // namespace

Status Shipment::Add(const Rocks& rocks, std::string_view commit) {
  const Sequence before = last;
  RETURN_IF_ERROR(rocks.ForEachWrite(commit, [this](const Write& write) -> Status {
    const auto take = write.family == Family::kLog         ? TakeLogWrite
                      : write.family == Family::kDocuments ? TakeDocumentWrite
                                                           : TakeCatalogWrite;
    ASSIGN_OR_RETURN(const bool is_taken, take(write, *this));
    if (is_taken) batch.Add(write);
    return {};
  }));
  return last > before ? Status() : MalformedCommit();
}

}  // namespace parallax::store
