#pragma once

#include <cstdint>
#include <string>

#include <roaring/roaring.hh>

#include "base/result.h"
#include "document/json_writer.h"
#include "document/value.h"
#include "lake/table_folder.h"

namespace parallax::lake {

// Where the Delta log says that the dead rows of a segment are listed.
struct DeletionVector {
  std::string file_id;  // Sixteen bytes.
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  std::int64_t cardinality = 0;

  bool operator==(const DeletionVector&) const = default;

  std::string FileName() const;

  void Describe(document::JsonWriter& json) const;
  [[nodiscard]] static Result<DeletionVector> FromDescription(const document::Value& json);

  // Checks the checksum.
  [[nodiscard]] Result<roaring::Roaring> Read(const TableFolder& folder) const;
};

// Gathers the deletion vectors of one commit into one file.
class DeletionVectorFile {
 public:
  explicit DeletionVectorFile(TableFolder& folder);

  DeletionVector Add(const roaring::Roaring& rows);

  // The contents are durable on return. Writes nothing if nothing was added.
  [[nodiscard]] Status Write() const;

  // For a commit that has failed.
  void Discard() const;

 private:
  TableFolder& folder_;
  std::string file_id_;
  std::string contents_;
};

}  // namespace parallax::lake
