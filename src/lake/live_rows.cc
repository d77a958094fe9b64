#include "lake/live_rows.h"

#include <array>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/util/bit_util.h>

#include "document/parser.h"
#include "lake/arrow_bridge.h"
#include "lake/assembler.h"

namespace parallax::lake {
namespace {

using Data = std::shared_ptr<arrow::ArrayData>;
using DataType = std::shared_ptr<arrow::DataType>;

// Gives arrays the type that the schema has grown into.
class Conformer {
 public:
  // True if some integer was rounded, so that its row needs a residual which it does not have.
  bool rounded() const { return rounded_; }

  Result<Data> Conform(const Data& source, const DataType& type) {
    if (source->type->Equals(type)) return source;
    const Data data = source->Copy();
    data->type = type;
    if (type->id() == arrow::Type::DOUBLE) {
      Widen(*data);
    } else if (type->id() == arrow::Type::LIST) {
      ASSIGN_OR_RETURN(data->child_data[0], Conform(source->child_data[0], type->field(0)->type()));
    } else {
      data->child_data.clear();
      for (const auto& member : type->fields()) {
        ASSIGN_OR_RETURN(data->child_data.emplace_back(), ConformMember(*source, *member));
      }
    }
    return data;
  }

 private:
  Result<Data> ConformMember(const arrow::ArrayData& parent, const arrow::Field& member) {
    const int index = static_cast<const arrow::StructType&>(*parent.type).GetFieldIndex(member.name());
    if (index >= 0) return Conform(parent.child_data[index], member.type());
    ASSIGN_OR_RETURN(const auto nulls, FromArrow(arrow::MakeArrayOfNull(
                                           member.type(), parent.offset + parent.length)));
    return nulls->data();
  }

  void Widen(arrow::ArrayData& data) {
    const std::span integers(data.GetValues<std::int64_t>(1, 0), data.offset + data.length);
    for (std::int64_t slot = 0; slot < data.length; ++slot) {
      rounded_ |= data.IsValid(slot) && !document::FitsDouble(integers[data.offset + slot]);
    }
    data.buffers[1] = arrow::Buffer::FromVector(std::vector<double>(integers.begin(), integers.end()));
  }

  bool rounded_ = false;
};

Result<Batch> WithoutDead(const Batch& batch, std::uint32_t first_row, const roaring::Roaring& dead) {
  const std::int64_t rows = batch->length();
  std::vector<std::uint8_t> keep;
  auto row = dead.begin();
  for (row.move_equalorlarger(first_row); row != dead.end() && *row < first_row + rows; ++row) {
    keep.resize(arrow::bit_util::BytesForBits(rows), 0xFF);
    arrow::bit_util::ClearBit(keep.data(), *row - first_row);
  }
  if (keep.empty()) return batch;
  const arrow::BooleanArray mask(rows, arrow::Buffer::FromVector(std::move(keep)));
  ASSIGN_OR_RETURN(const arrow::Datum kept, FromArrow(arrow::compute::Filter(batch->data(), mask.data())));
  return kept.array_as<arrow::StructArray>();
}

Result<std::vector<Batch>> ShredAgain(const Batch& batch, const std::shared_ptr<const Field>& schema) {
  Shredder shredder(schema, batch->length(), Shredder::Growth::kFrozen);
  document::Parser parser;
  RETURN_IF_ERROR(
      VisitDocuments(batch, *schema, [&](store::Sequence sequence, std::string_view json) -> Status {
        ASSIGN_OR_RETURN(const document::Value* object, parser.ParseObject(json));
        shredder.Add(sequence, *object, nullptr);
        return {};
      }));
  return shredder.TakeBatches();
}

Status VisitConformed(const Batch& batch, const std::shared_ptr<const Field>& schema,
                      const DataType& type, const std::function<Status(const Batch&)>& visit) {
  Conformer conformer;
  ASSIGN_OR_RETURN(const Data conformed, conformer.Conform(batch->data(), type));
  if (!conformer.rounded()) return visit(std::make_shared<arrow::StructArray>(conformed));
  ASSIGN_OR_RETURN(const std::vector<Batch> exact, ShredAgain(batch, schema));
  for (const Batch& piece : exact) RETURN_IF_ERROR(VisitConformed(piece, schema, type, visit));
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
