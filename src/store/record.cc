#include "store/record.h"

namespace parallax::store {

DocumentKey DocumentKey::Of(const PartitionKey& partition, std::string_view id) {
  DocumentKey key{.range = partition.range};
  key.bytes.reserve(partition.hash.size() + partition.encoded_values.size() + id.size());
  key.bytes.append(partition.hash).append(partition.encoded_values).append(id);
  return key;
}

}  // namespace parallax::store
