#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "document/value.h"
#include "lake/column_builder.h"
#include "lake/residual_writer.h"
#include "lake/schema.h"
#include "store/types.h"

namespace parallax::lake {

// Rows as columns: one struct, whose members are named as in files. A member that is absent is
// null in every row, and one that is an integer may since have been widened in the schema.
using Batch = std::shared_ptr<arrow::StructArray>;

struct TaggedValue;

struct SystemValues {
  std::string rid;
  std::int64_t timestamp = 0;
  std::string etag;
};

// Turns documents into batches, growing the schema to fit them. Whatever the columns cannot hold
// goes to the residual, so the Assembler gets each document back. Not thread-safe.
class Shredder {
 public:
  enum class Growth : std::uint8_t { kAllowed, kFrozen };

  Shredder(std::shared_ptr<const Field> schema, std::size_t batch_rows, Growth growth);

  // Requires rising sequences. With no `system`, the document holds those properties itself.
  // That of a collection is given as document::AsExactJson writes it.
  void Add(store::Sequence sequence, const document::Value& object, const SystemValues* system);

  // The rows added since the last call, in order.
  std::vector<Batch> TakeBatches();

  // About how much memory those rows take.
  std::size_t pending_bytes() const { return finished_bytes_ + batch_bytes_; }

  // Covers every row added. The same pointer for as long as nothing has changed.
  const std::shared_ptr<const Field>& schema();

 private:
  // Each gives false if the column cannot hold the value exactly, so the caller must keep it.
  bool Shred(ColumnBuilder& column, std::size_t slot, const document::Value& value);
  bool ShredWrapped(ColumnBuilder& wrapper, std::size_t slot, const document::Value& value);
  bool ShredTagged(ColumnBuilder& wrapper, std::size_t slot, const TaggedValue& value);
  bool ShredNumber(ColumnBuilder& column, std::size_t slot, const document::Value& value);
  bool ShredArray(ColumnBuilder& column, std::size_t slot, const document::Value& array);
  void ShredProperties(ColumnBuilder& column, std::size_t slot, const document::Value& object);

  // These find the field for a value, adding it if need be. Null if a limit forbids that.
  ColumnBuilder* FieldFor(ColumnBuilder& parent, ColumnBuilder* plain,
                          const document::Value& value);
  ColumnBuilder* ElementFor(ColumnBuilder& column, const document::Value& array);
  ColumnBuilder* MemberFor(ColumnBuilder& wrapper, const document::Value& value);
  ColumnBuilder* MemberFor(ColumnBuilder& wrapper, const TaggedValue& value);
  ColumnBuilder* MemberFor(ColumnBuilder& wrapper, std::string_view suffix, document::Type type);
  // Grows the schema as shredding `value` would, without keeping anything.
  void Observe(ColumnBuilder& column, const document::Value& value);

  ColumnBuilder& AddField(ColumnBuilder& parent, std::string_view key, document::Type type);
  bool HasRoomFor(const ColumnBuilder& parent, std::string_view key) const;
  bool IsOverAllowance() const { return !arrays_to_residual_ && row_cells_ > cell_allowance_; }

  void FinishBatch();

  const std::size_t batch_rows_;
  const bool may_grow_;
  const bool wraps_values_;
  const bool holds_bson_;
  std::shared_ptr<const Field> schema_;  // Null when out of date.
  std::size_t field_count_;
  ColumnBuilder root_;
  ColumnBuilder& rids_;
  ColumnBuilder& timestamps_;
  ColumnBuilder& etags_;
  ColumnBuilder sequences_;
  ColumnBuilder residuals_;

  // Of the row being added. If a column must widen or the row is too costly, it is done again.
  ResidualWriter residual_;
  std::vector<ColumnBuilder*> to_widen_;
  std::size_t row_cells_ = 0;
  std::size_t cell_allowance_ = 0;
  bool arrays_to_residual_ = false;  // Those of objects or arrays.

  std::size_t rows_ = 0;
  std::size_t batch_bytes_ = 0;
  std::size_t finished_bytes_ = 0;
  std::vector<Batch> finished_;
};

}  // namespace parallax::lake
