#include "lake/column_builder.h"

#include <algorithm>
#include <bit>
#include <utility>

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include "lake/arrow_bridge.h"

namespace parallax::lake {
namespace {

using document::Type;

// With this many, an object is taken for a map. The document itself is taken for one only as far
// as names with digits go, since wide documents are common.
constexpr std::size_t kPropertiesOfMap = 50;
constexpr std::size_t kNumberedPropertiesOfMap = 10;

Field WithoutChildren(const Field& field) {
  return {field.key,
          field.name,
          field.stored_name,
          field.type,
          {},
          field.overflowed,
          field.has_namesake,
          field.is_wrapper,
          field.representation,
          field.holds_bson};
}

bool IsScalar(Type type) {
  return type != Type::kNull && type != Type::kArray && type != Type::kObject;
}

bool HasDigit(std::string_view key) {
  return std::ranges::any_of(key, [](char c) { return c >= '0' && c <= '9'; });
}

constexpr std::size_t kBitBytesAhead = 64;

void SetBit(std::vector<std::uint8_t>& bits, std::size_t index) {
  if (index / 8 >= bits.size()) bits.resize(index / 8 + kBitBytesAhead);
  bits[index / 8] |= 1U << (index % 8);
}

void TruncateBits(std::vector<std::uint8_t>& bits, std::size_t count) {
  if (bits.size() * 8 <= count) return;
  bits.resize((count + 7) / 8);
  if (count % 8 != 0) bits.back() &= (1U << (count % 8)) - 1;
}

template <typename T>
std::shared_ptr<arrow::Buffer> TakeBuffer(std::vector<T>& values, std::size_t size, T padding = 0) {
  values.resize(size, padding);
  return arrow::Buffer::FromVector(std::exchange(values, {}));
}

}  // namespace

ColumnBuilder::ColumnBuilder(const Field& field, ColumnBuilder* parent)
    : field_(WithoutChildren(field)),
      parent_(parent),
      depth_(parent == nullptr ? 0 : parent->depth_ + 1),
      names_(parent == nullptr) {
  if (IsScalar(field.type)) CountLeaf();
  for (const Field& child : field.children) Adopt(child);
}

void ColumnBuilder::SetType(Type type) {
  if (!IsScalar(field_.type) && IsScalar(type)) CountLeaf();
  field_.type = type;
}

ColumnBuilder* ColumnBuilder::FindProperty(std::string_view key, ColumnBuilder* previous) {
  ColumnBuilder*& usual =
      previous == nullptr ? usual_first_property_ : previous->usual_next_property_;
  if (usual == nullptr || usual->field_.key != key) {
    const auto found = properties_.find(key);
    usual = found == properties_.end() ? nullptr : found->second;
  }
  return usual;
}

bool ColumnBuilder::IsInMap(std::string_view key) const {
  if (numbered_properties_ >= kNumberedPropertiesOfMap && HasDigit(key)) return true;
  return parent_ != nullptr &&
         (properties_.size() >= kPropertiesOfMap || parent_->IsInMap(field_.key));
}

bool ColumnBuilder::Overflow(std::string_view key) {
  bool is_news = !std::exchange(field_.overflowed, true);
  if (const std::optional<std::size_t> namesake = names_.Find(key)) {
    is_news |= !std::exchange(children_[*namesake]->field_.has_namesake, true);
  }
  return is_news;
}

ColumnBuilder& ColumnBuilder::AddChild(std::string_view key, Type type, bool is_wrapper) {
  Field field{.key = std::string(key), .type = type, .is_wrapper = is_wrapper};
  if (field_.type == Type::kObject) names_.Name(field, properties_.contains(key));
  if (const std::optional<std::size_t> holder = names_.Find(key);
      holder && FieldNames::Reclaim(field, children_[*holder]->field_)) {
    names_.Clear();
    for (const auto& child : children_) names_.Add(child->field_);
  }
  return Adopt(field);
}

ColumnBuilder& ColumnBuilder::Adopt(const Field& field) {
  ColumnBuilder& child = *children_.emplace_back(std::make_unique<ColumnBuilder>(field, this));
  names_.Add(field);
  ColumnBuilder** last = &properties_[field.key];
  if (*last == nullptr && HasDigit(field.key)) ++numbered_properties_;
  while (*last != nullptr) last = &(*last)->sibling_;
  *last = &child;
  return child;
}

void ColumnBuilder::CountLeaf() {
  for (ColumnBuilder* field = this; field != nullptr; field = field->parent_) ++field->leaves_;
}

Field ColumnBuilder::ToField() const {
  Field field = field_;
  for (const auto& child : children_) field.children.push_back(child->ToField());
  return field;
}

bool ColumnBuilder::Has(std::size_t slot) const {
  return slot / 8 < present_bits_.size() && (present_bits_[slot / 8] >> (slot % 8) & 1U) != 0;
}

void ColumnBuilder::MarkPresent(std::size_t slot) { SetBit(present_bits_, slot); }

void ColumnBuilder::SetBoolean(std::size_t slot, bool value) {
  MarkPresent(slot);
  if (value) SetBit(boolean_bits_, slot);
}

void ColumnBuilder::SetInteger(std::size_t slot, std::int64_t value) {
  MarkPresent(slot);
  if (numbers_.size() != slot) numbers_.resize(slot);
  numbers_.push_back(value);
}

void ColumnBuilder::SetDouble(std::size_t slot, double value) {
  SetInteger(slot, std::bit_cast<std::int64_t>(value));
}

void ColumnBuilder::SetString(std::size_t slot, std::string_view value) {
  Extend(slot, value.size());
  text_ += value;
}

std::size_t ColumnBuilder::SetArray(std::size_t slot, std::size_t count) {
  return Extend(slot, count);
}

std::size_t ColumnBuilder::Extend(std::size_t slot, std::size_t count) {
  MarkPresent(slot);
  const std::int32_t start = offsets_.empty() ? 0 : offsets_.back();
  if (offsets_.size() != slot + 1) offsets_.resize(slot + 1, start);
  offsets_.push_back(start + static_cast<std::int32_t>(count));
  return start;
}

void ColumnBuilder::Truncate(std::size_t slots) {
  TruncateBits(present_bits_, slots);
  TruncateBits(boolean_bits_, slots);
  if (numbers_.size() > slots) numbers_.resize(slots);
  if (offsets_.size() > slots + 1) offsets_.resize(slots + 1);
  const std::size_t used = offsets_.empty() ? 0 : offsets_.back();
  if (field_.type == Type::kString) text_.resize(used);
  for (const auto& child : children_) child->Truncate(field_.type == Type::kArray ? used : slots);
}

std::shared_ptr<arrow::ArrayData> ColumnBuilder::Finish(std::size_t slots) {
  const std::size_t bit_bytes = (slots + 7) / 8;
  // The true type is known once the children are finished.
  auto data = arrow::ArrayData::Make(arrow::boolean(), static_cast<std::int64_t>(slots),
                                     {TakeBuffer(present_bits_, bit_bytes)});
  if (field_.type == Type::kObject) {
    arrow::FieldVector members;
    for (const auto& child : children_) {
      if (child->present_bits_.empty()) continue;
      const auto& values = data->child_data.emplace_back(child->Finish(slots));
      members.push_back(arrow::field(child->field_.stored_name, values->type));
    }
    data->type = arrow::struct_(members);
    return data;
  }

  if (field_.type == Type::kBoolean) {
    data->buffers.push_back(TakeBuffer(boolean_bits_, bit_bytes));
  } else if (field_.type == Type::kInteger || field_.type == Type::kDouble) {
    data->buffers.push_back(TakeBuffer(numbers_, slots));
  } else {
    data->buffers.push_back(
        TakeBuffer(offsets_, slots + 1, offsets_.empty() ? 0 : offsets_.back()));
  }
  if (field_.type == Type::kString) {
    data->buffers.push_back(arrow::Buffer::FromString(std::exchange(text_, {})));
  }
  if (field_.type == Type::kArray) {
    data->child_data.push_back(element()->Finish(data->GetValues<std::int32_t>(1)[slots]));
    data->type = arrow::list(data->child_data.front()->type);
  } else {
    data->type = ArrowType(field_);
  }
  return data;
}

}  // namespace parallax::lake
