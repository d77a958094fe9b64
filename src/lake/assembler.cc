#include "lake/assembler.h"

#include <unordered_map>

#include <arrow/array.h>

#include "lake/suffix.h"

namespace parallax::lake {
namespace {

using document::JsonWriter;
using document::Value;

const Value kNoPatch;

template <typename ArrayType>
const ArrayType& As(const std::shared_ptr<arrow::Array>& values) {
  return static_cast<const ArrayType&>(*values);
}

}  // namespace

Assembler::Assembler(const Field& field, std::shared_ptr<arrow::Array> values, Representation style)
    : field_(&field),
      shows_wrappers_(style == Representation::kFullFidelity),
      values_(std::move(values)) {
  if (values_->type_id() == arrow::Type::LIST) {
    children_.emplace_back(field.children.front(), As<arrow::ListArray>(values_).values(), style);
  } else if (values_->type_id() == arrow::Type::STRUCT) {
    for (const Field& child : field.children) {
      auto member = As<arrow::StructArray>(values_).GetFieldByName(child.stored_name);
      if (member != nullptr) children_.emplace_back(child, std::move(member), style);
    }
  }
}

bool Assembler::Has(std::int64_t slot) const { return values_->IsValid(slot); }

void Assembler::Write(std::int64_t slot, const Value& patch, JsonWriter& json) const {
  switch (values_->type_id()) {
    case arrow::Type::STRUCT:
      field_->is_wrapper ? WriteWrapper(slot, patch, json) : WriteObject(slot, patch, json);
      break;
    case arrow::Type::LIST: WriteArray(slot, patch, json); break;
    case arrow::Type::BOOL: json.Boolean(As<arrow::BooleanArray>(values_).Value(slot)); break;
    case arrow::Type::INT64: json.Integer(As<arrow::Int64Array>(values_).Value(slot)); break;
    case arrow::Type::DOUBLE:
      patch.exists() ? json.Write(patch) : json.Double(As<arrow::DoubleArray>(values_).Value(slot));
      break;
    default: json.String(As<arrow::StringArray>(values_).GetView(slot));
  }
}

void Assembler::WriteWrapper(std::int64_t slot, const Value& patch, JsonWriter& json) const {
  if (shows_wrappers_) json.BeginObject();
  for (const Assembler& member : children_) {
    if (!member.Has(slot)) continue;
    if (shows_wrappers_) json.Key(member.field_->key);
    member.field_->key == kNullSuffix ? void(json.Null()) : member.Write(slot, patch, json);
  }
  if (shows_wrappers_) json.EndObject();
}

void Assembler::WriteObject(std::int64_t slot, const Value& patch, JsonWriter& json) const {
  std::unordered_map<std::string_view, const Value*> unused;
  for (const Value& property : patch) unused.emplace(property.key(), &property);
  json.BeginObject();
  for (const Assembler& child : children_) {
    if (!child.Has(slot)) continue;
    const auto child_patch = unused.extract(child.field_->key);
    child.Write(slot, child_patch ? *child_patch.mapped() : kNoPatch, json.Key(child.field_->key));
  }
  for (const Value& property : patch) {
    if (unused.contains(property.key())) WriteKept(property, json.Key(property.key()));
  }
  json.EndObject();
}

void Assembler::WriteArray(std::int64_t slot, const Value& patch, JsonWriter& json) const {
  const auto& lists = As<arrow::ListArray>(values_);
  const Assembler& elements = children_.front();
  Value::Iterator next_patch = patch.begin();
  json.BeginArray();
  for (std::int64_t index = 0; index < lists.value_length(slot); ++index) {
    const Value* element_patch = &kNoPatch;
    if (next_patch != patch.end() && (*next_patch).integer() == index) {
      element_patch = &*++next_patch;
      ++next_patch;
    }
    const std::int64_t element_slot = lists.value_offset(slot) + index;
    if (elements.Has(element_slot)) {
      elements.Write(element_slot, *element_patch, json);
    } else {
      element_patch->exists() ? WriteKept(*element_patch, json) : void(json.Null());
    }
  }
  json.EndArray();
}

void Assembler::WriteKept(const Value& value, JsonWriter& json) const {
  shows_wrappers_ ? WriteWrapped(value, json) : void(json.Write(value));
}

Result<const Value*> ParseResidual(const arrow::StringArray& residuals, std::int64_t row,
                                   document::Parser& parser) {
  if (residuals.IsNull(row)) return &kNoPatch;
  return parser.ParseObject(residuals.GetView(row));
}

}  // namespace parallax::lake
