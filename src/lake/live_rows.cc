#include "lake/live_rows.h"

#include <array>

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/util/bit_util.h>

#include "base/limits.h"
#include "document/parser.h"
#include "lake/arrow_bridge.h"
#include "lake/assembler.h"

namespace parallax::lake {
namespace {

using Data = std::shared_ptr<arrow::ArrayData>;
using DataType = std::shared_ptr<arrow::DataType>;

constexpr std::int64_t kPieceBytes = 32 * limits::kMebibyte;
constexpr std::int64_t kBloatPerRow =
    24 * limits::kKibibyte;  // More than the widest row of scalars.

// Gives arrays the type that the schema has grown into.
class Conformer {
 public:
  // True if some integer was rounded, so that its row needs a residual which it does not have.
  bool rounded() const { return rounded_; }

  Data Conform(const Data& source, const DataType& type) {
    if (source->type->Equals(type)) return source;
    Data data = source->Copy();
    data->type = type;
    if (type->id() == arrow::Type::DOUBLE) {
      Widen(*data);
    } else if (type->id() == arrow::Type::LIST) {
      data->child_data[0] = Conform(source->child_data[0], type->field(0)->type());
    } else {
      data->child_data.clear();
      for (const auto& member : type->fields()) {
        data->child_data.push_back(ConformMember(*source, *member));
      }
    }
    return data;
  }

 private:
  Data ConformMember(const arrow::ArrayData& parent, const arrow::Field& member) {
    const int index =
        static_cast<const arrow::StructType&>(*parent.type).GetFieldIndex(member.name());
    if (index >= 0) return Conform(parent.child_data[index], member.type());
    return Nulls(member.type(), parent.offset + parent.length);
  }

  // All share one buffer, so a schema that has grown wide costs old rows no memory.
  Data Nulls(const DataType& type, std::int64_t length) {
    const std::int64_t bytes = (length + 1) * std::int64_t{sizeof(double)};
    if (zeros_ == nullptr || zeros_->size() < bytes)
      zeros_ = arrow::Buffer::FromString(std::string(bytes, '\0'));
    Data data = arrow::ArrayData::Make(
        type, length, arrow::BufferVector(type->layout().buffers.size(), zeros_), length);
    for (const auto& member : type->fields()) {
      data->child_data.push_back(
          Nulls(member->type(), type->id() == arrow::Type::LIST ? 0 : length));
    }
    return data;
  }

  void Widen(arrow::ArrayData& data) {
    const std::span integers(data.GetValues<std::int64_t>(1, 0), data.offset + data.length);
    for (std::int64_t slot = 0; slot < data.length; ++slot) {
      rounded_ |= data.IsValid(slot) && !document::FitsDouble(integers[data.offset + slot]);
    }
    data.buffers[1] =
        arrow::Buffer::FromVector(std::vector<double>(integers.begin(), integers.end()));
  }

  std::shared_ptr<arrow::Buffer> zeros_;
  bool rounded_ = false;
};

Result<Batch> WithoutDead(const Batch& batch, std::uint32_t first_row,
                          const roaring::Roaring& dead) {
  const std::int64_t rows = batch->length();
  std::vector<std::uint8_t> keep;
  auto row = dead.begin();
  for (row.move_equalorlarger(first_row); row != dead.end() && *row < first_row + rows; ++row) {
    keep.resize(arrow::bit_util::BytesForBits(rows), 0xFF);
    arrow::bit_util::ClearBit(keep.data(), *row - first_row);
  }
  if (keep.empty()) return batch;
  const arrow::BooleanArray mask(rows, arrow::Buffer::FromVector(std::move(keep)));
  ASSIGN_OR_RETURN(const arrow::Datum kept,
                   FromArrow(arrow::compute::Filter(batch->data(), mask.data())));
  return kept.array_as<arrow::StructArray>();
}

Result<std::vector<Batch>> ShredAgain(const Batch& batch, const Field& from, Shredder& shredder) {
  document::Parser parser;
  RETURN_IF_ERROR(
      VisitDocuments(batch, from, [&](store::Sequence sequence, std::string_view json) -> Status {
        ASSIGN_OR_RETURN(const document::Value* object, parser.ParseObject(json));
        shredder.Add(sequence, *object, nullptr);
        return {};
      }));
  return shredder.TakeBatches();
}

Status VisitInPieces(const Batch& batch, const std::function<Status(const Batch&)>& visit) {
  if (batch->length() == 1 || DecodedBytes(*batch) <= kPieceBytes) return visit(batch);
  const std::int64_t half = batch->length() / 2;
  RETURN_IF_ERROR(
      VisitInPieces(std::static_pointer_cast<arrow::StructArray>(batch->Slice(0, half)), visit));
  return VisitInPieces(std::static_pointer_cast<arrow::StructArray>(batch->Slice(half)), visit);
}

Status VisitConformed(const Batch& batch, const std::shared_ptr<const Field>& schema,
                      const DataType& type, const std::function<Status(const Batch&)>& visit) {
  const auto conform = [&](Conformer& conformer, const Batch& source) {
    return std::make_shared<arrow::StructArray>(conformer.Conform(source->data(), type));
  };
  Conformer conformer;
  const Batch conformed = conform(conformer, batch);
  // If the elements of arrays have gained many columns, some arrays now belong in the residual.
  const bool is_bloated = DecodedBytes(*conformed) >
                          kPieceBytes + kBloatPerRow * batch->length() + 4 * DecodedBytes(*batch);
  if (!conformer.rounded() && !is_bloated) return VisitInPieces(conformed, visit);
  Shredder shredder(schema, batch->length(), Shredder::Growth::kFrozen);
  ASSIGN_OR_RETURN(const std::vector<Batch> pieces, ShredAgain(batch, *schema, shredder));
  for (const Batch& piece : pieces)
    RETURN_IF_ERROR(VisitInPieces(conform(conformer, piece), visit));
  return {};
}

}  // namespace

Status VisitLiveRows(std::span<const LivePart> parts, const std::shared_ptr<const Field>& schema,
                     const std::function<Status(const Batch&)>& visit) {
  const DataType type = ArrowType(WithHiddenFields(*schema));
  for (const LivePart& live : parts) {
    if (live.live_rows() == 0) continue;
    RETURN_IF_ERROR(live.part->ReadAll([&](const Batch& batch, std::uint32_t first_row) -> Status {
      ASSIGN_OR_RETURN(const Batch kept, WithoutDead(batch, first_row, *live.dead));
      return kept->length() == 0 ? Status() : VisitConformed(kept, schema, type, visit);
    }));
  }
  return {};
}

Result<Batch> ReadLiveRows(const LivePart& live, const Block& block, std::uint32_t first,
                           std::uint32_t count, const Field& chosen) {
  arrow::FieldVector members;
  arrow::ArrayVector columns;
  for (const Field& field :
       std::span(chosen.children).first(count > 0 ? chosen.children.size() : 0)) {
    ASSIGN_OR_RETURN(auto values, live.part->Read(block, std::array{&field}));
    if (values == nullptr) continue;
    values = values->Slice(first - block.first_row, count);
    if (values->type_id() == arrow::Type::DICTIONARY) {
      const auto& codes = static_cast<const arrow::DictionaryArray&>(*values);
      ASSIGN_OR_RETURN(values,
                       FromArrow(arrow::compute::Take(*codes.dictionary(), *codes.indices())));
    }
    members.push_back(arrow::field(field.stored_name, values->type()));
    columns.push_back(std::move(values));
  }
  const arrow::StructArray stored(arrow::struct_(members), count, columns);
  const Data conformed = Conformer().Conform(stored.data(), ArrowType(chosen));
  return WithoutDead(std::make_shared<arrow::StructArray>(conformed), first, *live.dead);
}

Status VisitReshredded(std::span<const LivePart> parts, const std::shared_ptr<const Field>& from,
                       const std::shared_ptr<const Field>& to,
                       const std::function<Status(const Batch&)>& visit) {
  const DataType type = ArrowType(WithHiddenFields(*to));
  return VisitLiveRows(parts, from, [&](const Batch& batch) -> Status {
    Shredder shredder(to, batch->length(), Shredder::Growth::kFrozen);
    ASSIGN_OR_RETURN(const std::vector<Batch> pieces, ShredAgain(batch, *from, shredder));
    for (const Batch& piece : pieces) RETURN_IF_ERROR(VisitConformed(piece, to, type, visit));
    return {};
  });
}

Result<std::shared_ptr<const Field>> GrowToFit(std::span<const LivePart> parts,
                                               const std::shared_ptr<const Field>& from,
                                               std::shared_ptr<const Field> schema) {
  RETURN_IF_ERROR(VisitLiveRows(parts, from, [&](const Batch& batch) -> Status {
    Shredder shredder(schema, batch->length(), Shredder::Growth::kAllowed);
    RETURN_IF_ERROR(ShredAgain(batch, *from, shredder));
    schema = shredder.schema();
    return {};
  }));
  return schema;
}

std::int64_t DecodedBytes(const arrow::Array& values) {
  std::int64_t bytes = 0;
  if (values.type_id() == arrow::Type::STRUCT) {
    for (const auto& member : static_cast<const arrow::StructArray&>(values).fields())
      bytes += DecodedBytes(*member);
    return bytes;
  }
  if (values.type_id() == arrow::Type::LIST && values.length() > 0) {
    const auto& lists = static_cast<const arrow::ListArray&>(values);
    bytes = DecodedBytes(*lists.values()->Slice(
        lists.value_offset(0), lists.value_offset(lists.length()) - lists.value_offset(0)));
  } else if (values.type_id() == arrow::Type::STRING) {
    bytes = static_cast<const arrow::StringArray&>(values).total_values_length();
  }
  return bytes + values.length() * std::int64_t{sizeof(double)};
}

Status VisitDocuments(const Batch& batch, const Field& schema, const DocumentVisitor& visit) {
  const Assembler assembler(schema, batch);
  const auto sequences =
      std::static_pointer_cast<arrow::Int64Array>(Descend(batch, std::array{&SequenceField()}));
  const auto residuals =
      std::static_pointer_cast<arrow::StringArray>(Descend(batch, std::array{&ResidualField()}));
  document::Parser parser;
  std::string text;
  for (std::int64_t row = 0; row < batch->length(); ++row) {
    ASSIGN_OR_RETURN(const document::Value* patch, ParseResidual(*residuals, row, parser));
    text.clear();
    document::JsonWriter json(text);
    assembler.Write(row, *patch, json);
    RETURN_IF_ERROR(visit(sequences->Value(row), text));
  }
  return {};
}

}  // namespace parallax::lake
