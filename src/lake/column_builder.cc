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

bool IsScalar(Type type) {
  return type != Type::kNull && type != Type::kArray && type != Type::kObject;
}

// Spark refuses these in a Parquet column's name, and a dot would read as a path.
std::string Escape(std::string name) {
  const auto is_refused = [](char c) {
    return static_cast<unsigned char>(c) <= ' ' || std::string_view(",;{}()=:`\".").contains(c);
  };
  std::ranges::replace_if(name, is_refused, '_');
  return name;
}

std::string FreeName(const std::string& wanted, const std::unordered_set<std::string>& taken) {
  std::string name = wanted;
  for (int suffix = 2; taken.contains(FoldCase(name)); ++suffix) {
    name = std::format("{}_{}", wanted, suffix);
  }
  return name;
}

void SetBit(std::vector<std::uint8_t>& bits, std::size_t index) {
  if (index / 8 >= bits.size()) bits.resize(index / 8 + 1);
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
    : field_{field.key, field.name, field.stored_name, field.type, {}, field.overflowed},
      parent_(parent),
      depth_(parent == nullptr ? 0 : parent->depth_ + 1) {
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

ColumnBuilder& ColumnBuilder::AddChild(std::string_view key, Type type) {
  Field field{.key = std::string(key), .type = type};
  if (field_.type == Type::kObject) {
    std::string wanted = key.empty() ? "_" : field.key;
    if (properties_.contains(key)) {
      const bool is_number = type == Type::kInteger || type == Type::kDouble;
      wanted.append("__").append(is_number ? "number" : TypeName(type));
    }
    field.name = FreeName(wanted, folded_names_);
    field.stored_name = FreeName(Escape(field.name), folded_stored_names_);
  }
  return Adopt(field);
}

void ColumnBuilder::ReserveName(std::string_view name) {
  folded_stored_names_.insert(FoldCase(name));
}

ColumnBuilder& ColumnBuilder::Adopt(const Field& field) {
  ColumnBuilder& child = *children_.emplace_back(std::make_unique<ColumnBuilder>(field, this));
  folded_names_.insert(FoldCase(field.name));
  ReserveName(field.stored_name);
  ColumnBuilder** last = &properties_[field.key];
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

void ColumnBuilder::MarkPresent(std::size_t slot) { SetBit(present_bits_, slot); }

void ColumnBuilder::SetBoolean(std::size_t slot, bool value) {
  MarkPresent(slot);
  if (value) SetBit(boolean_bits_, slot);
}

void ColumnBuilder::SetInteger(std::size_t slot, std::int64_t value) {
  MarkPresent(slot);
  numbers_.resize(slot);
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
  offsets_.resize(slot + 1, start);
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
