#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "document/value.h"
#include "store/catalog.h"
#include "store/record.h"
#include "store/resource_id.h"

// Between the documents that clients send and see, and the bodies that the store keeps.
namespace parallax::store {

// A client's document, checked and ready for Transaction::Put.
struct Item {
  std::string id;
  PartitionKey partition;
  DocumentKey key;
  std::string body;
};

bool IsSystemProperty(std::string_view key);

// Checks the id, the partition key and the size, and drops any system properties, so that a
// document read from one account can be written to another.
[[nodiscard]] Result<Item> MakeItem(const Container& container, const document::Value& object);

// The error for creating an item whose key is in use.
[[nodiscard]] std::unexpected<Error> IdTaken(const Item& item);

// Writes the documents of one container as clients see them.
class ItemWriter {
 public:
  explicit ItemWriter(const Container& container);

  // Appends the body with its system properties.
  void Append(std::string& out, const Stamp& stamp, std::string_view body) const;

 private:
  ResourceId container_;
  std::string self_link_;
};

// ItemWriter::Append, for a single document.
void AppendItem(std::string& out, const Container& container, const Stamp& stamp,
                std::string_view body);

// A `_ts`.
std::int64_t EpochSeconds(Timestamp time);

}  // namespace parallax::store
