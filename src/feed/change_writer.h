#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "store/catalog.h"
#include "store/item.h"
#include "store/record.h"

namespace parallax::feed {

// Writes one container's changes as the JSON of Cosmos's change feed. Not thread-safe.
class ChangeWriter {
 public:
  explicit ChangeWriter(const store::Container& container)
      : partitioning_(container.settings.partitioning), items_(container) {}

  // The latest-version form: the document and its `_lsn`. Requires a create or a replacement.
  void AppendDocument(std::string& out, const store::Change& change) const;

  // The all-versions form: {current, metadata, previous}. `previous` is as ReadPrevious gives it. A
  // delete or an expiry takes its id and partition key from there, and fails with kExpired without.
  [[nodiscard]] Status AppendEnvelope(std::string& out, const store::Change& change,
                                      const std::optional<store::Document>& previous);

 private:
  [[nodiscard]] Status WriteIdentity(document::JsonWriter& json, std::string_view body);

  store::PartitionScheme partitioning_;
  store::ItemWriter items_;
  document::Parser parser_;
};

}  // namespace parallax::feed
