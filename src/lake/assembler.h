#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/result.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "document/value.h"
#include "lake/schema.h"
#include "lake/suffix.h"

namespace parallax::lake {

// The inverse of the Shredder: writes the values of one field as JSON, from its columns and the
// residual. Properties come in the schema's order, then those that only the residual has.
class Assembler {
 public:
  // `values` may be from a file older than `field`, which must outlive the assembler.
  Assembler(const Field& field, std::shared_ptr<arrow::Array> values, Style style);
  // For whole documents, exactly.
  Assembler(const Field& root, std::shared_ptr<arrow::Array> rows);

  // False if the columns have nothing in this slot.
  bool Has(std::int64_t slot) const;

  // `patch` is the residual's part for this value; it is often missing. Requires Has(slot).
  void Write(std::int64_t slot, const document::Value& patch, document::JsonWriter& json) const;

 private:
  void WriteWrapper(std::int64_t slot, const document::Value& patch,
                    document::JsonWriter& json) const;
  void WriteObject(std::int64_t slot, const document::Value& patch,
                   document::JsonWriter& json) const;
  void WriteArray(std::int64_t slot, const document::Value& patch,
                  document::JsonWriter& json) const;
  void WriteBsonMember(std::int64_t slot, const document::Value& patch,
                       document::JsonWriter& json) const;

  const Field* field_;
  Style style_;
  std::shared_ptr<arrow::Array> values_;
  std::vector<Assembler> children_;
};

// The patch for a whole row; a missing value if it has none.
[[nodiscard]] Result<const document::Value*> ParseResidual(const arrow::StringArray& residuals,
                                                           std::int64_t row,
                                                           document::Parser& parser);

}  // namespace parallax::lake
