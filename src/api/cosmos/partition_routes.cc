// Deleting all the documents of a partition.
#include <array>
#include <vector>

#include "api/cosmos/replies.h"
#include "api/cosmos/routes.h"
#include "base/limits.h"

namespace parallax::api::cosmos {
namespace {

using store::DocumentKey;

constexpr std::size_t kDocumentsPerTransaction = 1000;

// The first keys in `rest`, as many as suit one transaction.
Result<std::vector<DocumentKey>> FirstKeys(const Call& call, store::RangeId range,
                                           const store::KeySpan& rest) {
  std::vector<DocumentKey> keys;
  std::size_t bytes = 0;
  RETURN_IF_ERROR(
      call.store.Scan(call.container->id, std::array{rest},
                      [&](std::string_view key, const store::Stamp&, std::string_view body) {
                        keys.emplace_back(range, std::string(key));
                        bytes += body.size();
                        return keys.size() < kDocumentsPerTransaction && bytes < limits::kPageBytes;
                      }));
  return keys;
}

}  // namespace

// A partition has no bound, so this takes many transactions. It spares what is written meanwhile.
Answer DeletePartition(const Call& call) {
  ASSIGN_OR_RETURN(const store::PartitionKey partition, call.Partition());
  const store::Sequence began = call.store.committed();
  store::KeySpan rest{DocumentKey::Of(partition, "").bytes,
                      DocumentKey::Of(partition, "\xFF").bytes};
  std::size_t count = 0;
  while (true) {
    ASSIGN_OR_RETURN(const auto keys, FirstKeys(call, partition.range, rest));
    if (keys.empty()) break;
    const auto delete_keys = [&](store::Transaction& transaction) -> Status {
      for (const DocumentKey& key : keys) {
        ASSIGN_OR_RETURN(const store::Document* document, transaction.Read(key));
        if (document == nullptr || document->stamp.sequence > began) continue;
        RETURN_IF_ERROR(transaction.Delete(key));
      }
      return {};
    };
    RETURN_IF_ERROR(call.store.TransactAndWait(call.container->id, delete_keys));
    count += keys.size();
    rest.start = keys.back().bytes + '\0';
  }
  return MakeResponse(200, "", 1 + count * WriteCharge(0));
}

}  // namespace parallax::api::cosmos
