#include "lake/shredder.h"

#include <algorithm>
#include <utility>

#include <arrow/array/array_nested.h>
#include <arrow/type.h>

#include "base/limits.h"
#include "lake/arrow_bridge.h"
#include "lake/bson_types.h"
#include "lake/suffix.h"

namespace parallax::lake {
namespace {

using document::Type;
using document::Value;

constexpr std::size_t kBatchBytes = 32 * limits::kMebibyte;
constexpr std::size_t kCellBytes = 8;

// Every element of an array takes a cell in every column below it, null or not. A document may
// not take many more cells than it has bytes.
std::size_t CellAllowance(const Value& object) { return 2000 + 2 * object.json().size(); }

}  // namespace

Shredder::Shredder(std::shared_ptr<const Field> schema, std::size_t batch_rows, Growth growth)
    : batch_rows_(batch_rows),
      may_grow_(growth == Growth::kAllowed),
      wraps_values_(schema->representation == Representation::kFullFidelity),
      holds_bson_(schema->holds_bson),
      schema_(std::move(schema)),
      field_count_(CountFields(*schema_) - kSystemFields),
      root_(*schema_),
      rids_(*root_.FindProperty(kRidColumn, nullptr)),
      timestamps_(*root_.FindProperty(kTimestampColumn, nullptr)),
      etags_(*root_.FindProperty(kEtagColumn, nullptr)),
      sequences_(SequenceField()),
      residuals_(ResidualField()) {}

void Shredder::Add(store::Sequence sequence, const Value& object, const SystemValues* system) {
  arrays_to_residual_ = false;
  cell_allowance_ = CellAllowance(object);
  while (true) {
    row_cells_ = 0;
    residual_.StartRow();
    ShredProperties(root_, rows_, object);
    if (to_widen_.empty() && !IsOverAllowance()) break;
    if (to_widen_.empty()) {
      root_.Truncate(rows_);
    } else {
      FinishBatch();  // Without this row.
    }
    for (ColumnBuilder* column : std::exchange(to_widen_, {})) {
      column->SetType(Type::kDouble);
      schema_ = nullptr;
    }
    arrays_to_residual_ = arrays_to_residual_ || IsOverAllowance();
  }

  if (system != nullptr) {
    rids_.SetString(rows_, system->rid);
    timestamps_.SetInteger(rows_, system->timestamp);
    etags_.SetString(rows_, system->etag);
  }
  sequences_.SetInteger(rows_, static_cast<std::int64_t>(sequence));
  if (const std::string_view text = residual_.FinishRow(); !text.empty()) {
    residuals_.SetString(rows_, text);
  }
  ++rows_;
  batch_bytes_ += object.json().size() + (root_.leaves() + row_cells_) * kCellBytes;
  if (rows_ >= batch_rows_ || batch_bytes_ >= kBatchBytes) FinishBatch();
}

std::vector<Batch> Shredder::TakeBatches() {
  FinishBatch();
  finished_bytes_ = 0;
  return std::exchange(finished_, {});
}

const std::shared_ptr<const Field>& Shredder::schema() {
  if (schema_ == nullptr) schema_ = std::make_shared<const Field>(root_.ToField());
  return schema_;
}

bool Shredder::Shred(ColumnBuilder& column, std::size_t slot, const Value& value) {
  if (column.is_wrapper()) return ShredWrapped(column, slot, value);
  if (value.is(Type::kNull)) return false;
  if (column.leaves() == 0) {
    Observe(column, value);
    if (column.leaves() == 0) return false;
  }
  switch (value.type()) {
    case Type::kBoolean: column.SetBoolean(slot, value.boolean()); return true;
    case Type::kString: column.SetString(slot, value.string()); return true;
    case Type::kArray: return ShredArray(column, slot, value);
    case Type::kObject:
      column.SetObject(slot);
      ShredProperties(column, slot, value);
      return true;
    default: return ShredNumber(column, slot, value);
  }
}

bool Shredder::ShredWrapped(ColumnBuilder& wrapper, std::size_t slot, const Value& value) {
  if (holds_bson_) {
    if (const TaggedValue tagged = ReadTagged(value); tagged.type != nullptr)
      return ShredTagged(wrapper, slot, tagged);
  }
  ColumnBuilder* member = MemberFor(wrapper, value);
  if (member == nullptr) return false;
  if (value.is(Type::kNull)) member->SetInteger(slot, 0);
  const bool is_exact = value.is(Type::kNull) || Shred(*member, slot, value);
  if (member->Has(slot)) wrapper.SetObject(slot);
  return is_exact;
}

bool Shredder::ShredTagged(ColumnBuilder& wrapper, std::size_t slot, const TaggedValue& value) {
  ColumnBuilder* member = MemberFor(wrapper, value);
  if (member == nullptr) return false;
  switch (member->type()) {
    case Type::kInteger: member->SetInteger(slot, value.integer); break;
    case Type::kBoolean: member->SetBoolean(slot, true); break;
    default: member->SetString(slot, value.text);
  }
  wrapper.SetObject(slot);
  return value.fit == TaggedValue::Fit::kExact;
}

bool Shredder::ShredNumber(ColumnBuilder& column, std::size_t slot, const Value& value) {
  if (column.type() == Type::kDouble) {
    column.SetDouble(slot, value.number());
    return !value.is_rounded_by_double();
  }
  if (value.is(Type::kInteger)) {
    column.SetInteger(slot, value.integer());
    return true;
  }
  if (may_grow_) to_widen_.push_back(&column);
  return false;
}

bool Shredder::ShredArray(ColumnBuilder& column, std::size_t slot, const Value& array) {
  ColumnBuilder* element = ElementFor(column, array);
  if (element == nullptr) return false;
  if (arrays_to_residual_ && (element->type() == Type::kObject || element->type() == Type::kArray))
    return false;
  const std::size_t count = std::ranges::distance(array);
  const std::size_t first_slot = column.SetArray(slot, count);
  const std::size_t cells_before = row_cells_;
  std::size_t index = 0;
  for (const Value& value : array) {
    // Checked as it goes, because elements can bring new columns.
    row_cells_ = std::max(row_cells_, cells_before + count * element->leaves());
    if (IsOverAllowance()) break;
    residual_.Enter(index);
    // An array has no missing elements, so a null one needs no residual.
    if (!Shred(*element, first_slot + index, value) && !value.is(Type::kNull))
      residual_.Keep(value);
    residual_.Leave();
    ++index;
  }
  return true;
}

void Shredder::ShredProperties(ColumnBuilder& column, std::size_t slot, const Value& object) {
  ColumnBuilder* plain = nullptr;
  for (const Value& value : object) {
    plain = column.FindProperty(value.key(), plain);
    ColumnBuilder* field = FieldFor(column, plain, value);
    residual_.Enter(value.key());
    if (field == nullptr || !Shred(*field, slot, value)) residual_.Keep(value);
    residual_.Leave();
  }
}

ColumnBuilder* Shredder::FieldFor(ColumnBuilder& parent, ColumnBuilder* plain, const Value& value) {
  for (ColumnBuilder* field = plain; field != nullptr; field = field->sibling()) {
    if (Family(field->type()) == Family(value.type()) || value.is(Type::kNull) ||
        field->is_wrapper()) {
      return field;
    }
  }
  if (!may_grow_) return nullptr;
  if (plain != nullptr && plain->type() == Type::kNull) {
    schema_ = nullptr;
    plain->SetType(value.type());
    return plain;
  }
  if (plain == nullptr && !HasRoomFor(parent, value.key())) {  // A sibling is never refused.
    if (parent.Overflow(value.key())) schema_ = nullptr;
    return nullptr;
  }
  if (plain != nullptr || !wraps_values_) return &AddField(parent, value.key(), value.type());
  schema_ = nullptr;
  return &parent.AddChild(value.key(), Type::kObject, /*is_wrapper=*/true);
}

ColumnBuilder* Shredder::MemberFor(ColumnBuilder& wrapper, const Value& value) {
  return MemberFor(wrapper, Style{holds_bson_}.SuffixOf(value),
                   value.is(Type::kNull) ? Type::kInteger : value.type());
}

ColumnBuilder* Shredder::MemberFor(ColumnBuilder& wrapper, const TaggedValue& value) {
  if (value.fit == TaggedValue::Fit::kNotAtAll) return nullptr;
  return MemberFor(wrapper, value.type->suffix, value.type->field_type);
}

ColumnBuilder* Shredder::MemberFor(ColumnBuilder& wrapper, std::string_view suffix, Type type) {
  ColumnBuilder* member = wrapper.FindProperty(suffix, nullptr);
  if (member != nullptr || !may_grow_) return member;
  return &AddField(wrapper, suffix, type);
}

ColumnBuilder& Shredder::AddField(ColumnBuilder& parent, std::string_view key, Type type) {
  schema_ = nullptr;
  ++field_count_;
  return parent.AddChild(key, type);
}

bool Shredder::HasRoomFor(const ColumnBuilder& parent, std::string_view key) const {
  if (parent.depth() >= limits::kColumnDepth || key.size() > limits::kColumnNameBytes) return false;
  return field_count_ < limits::kTableColumns ||
         (field_count_ < limits::kTableColumns + limits::kColumnsKeptFromMaps &&
          !parent.IsInMap(key));
}

ColumnBuilder* Shredder::ElementFor(ColumnBuilder& column, const Value& array) {
  ColumnBuilder* element = column.element();
  if (wraps_values_) {
    return element != nullptr || array.empty() ? element
                                               : FieldFor(column, nullptr, *array.begin());
  }
  const Value* first = nullptr;
  for (const Value& value : array) {
    if (value.is(Type::kNull)) continue;
    if (first == nullptr) first = &value;
    if (Family(value.type()) != Family(first->type())) return nullptr;
  }
  if (first == nullptr) return element;
  if (element == nullptr) return FieldFor(column, nullptr, *first);
  return Family(element->type()) == Family(first->type()) ? element : nullptr;
}

void Shredder::Observe(ColumnBuilder& column, const Value& value) {
  if (column.is_wrapper()) {
    if (const TaggedValue tagged = ReadTagged(value); holds_bson_ && tagged.type != nullptr) {
      MemberFor(column, tagged);
    } else if (ColumnBuilder* member = MemberFor(column, value)) {
      Observe(*member, value);
    }
    return;
  }
  ColumnBuilder* element = value.is(Type::kArray) ? ElementFor(column, value) : nullptr;
  for (const Value& child : value) {
    ColumnBuilder* field = value.is(Type::kArray)
                               ? element
                               : FieldFor(column, column.FindProperty(child.key(), nullptr), child);
    if (field != nullptr) Observe(*field, child);
  }
}

void Shredder::FinishBatch() {
  const auto data = root_.Finish(rows_);
  arrow::FieldVector members = data->type->fields();
  for (ColumnBuilder* hidden : {&sequences_, &residuals_}) {
    data->child_data.push_back(hidden->Finish(rows_));
    members.push_back(arrow::field(hidden->key(), data->child_data.back()->type));
  }
  data->type = arrow::struct_(members);
  data->buffers.front() = nullptr;  // No row is null.
  data->null_count = 0;
  if (rows_ > 0) finished_.push_back(std::make_shared<arrow::StructArray>(data));
  finished_bytes_ += std::exchange(batch_bytes_, 0);
  rows_ = 0;
}

}  // namespace parallax::lake
