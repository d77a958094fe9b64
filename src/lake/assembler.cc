#include "lake/assembler.h"

#include <unordered_map>

#include <arrow/array.h>

#include "document/extended_json.h"
#include "lake/bson_types.h"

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

Assembler::Assembler(const Field& field, std::shared_ptr<arrow::Array> values, Style style)
    : field_(&field), style_(style), values_(std::move(values)) {
  if (values_->type_id() == arrow::Type::LIST) {
    children_.emplace_back(field.children.front(), As<arrow::ListArray>(values_).values(), style);
  } else if (values_->type_id() == arrow::Type::STRUCT) {
    for (const Field& child : field.children) {
      auto member = As<arrow::StructArray>(values_).GetFieldByName(child.stored_name);
      if (member != nullptr) children_.emplace_back(child, std::move(member), style);
    }
  }
}

Assembler::Assembler(const Field& root, std::shared_ptr<arrow::Array> rows)
    : Assembler(root, std::move(rows), {root.holds_bson}) {}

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
  const bool is_shown = style_.form == Style::Form::kWrapped;
  if (is_shown) json.BeginObject();
  for (const Assembler& member : children_) {
    if (!member.Has(slot)) continue;
    if (is_shown) json.Key(member.field_->key);
    if (member.field_->key == kNullSuffix) {
      json.Null();
    } else if (style_.holds_bson && style_.form == Style::Form::kExact) {
      member.WriteBsonMember(slot, patch, json);
    } else {
      member.Write(slot, patch, json);
    }
  }
  if (is_shown) json.EndObject();
}

void Assembler::WriteBsonMember(std::int64_t slot, const Value& patch, JsonWriter& json) const {
  TaggedValue tagged{TaggedTypeOf(field_->key)};
  if (field_->type == document::Type::kDouble) {
    json.Json(document::DoubleWithPoint(As<arrow::DoubleArray>(values_).Value(slot)));
  } else if (tagged.type == nullptr) {
    Write(slot, patch, json);
  } else if (patch.exists()) {
    json.Write(patch);
  } else {
    if (field_->type == document::Type::kInteger)
      tagged.integer = As<arrow::Int64Array>(values_).Value(slot);
    if (field_->type == document::Type::kString)
      tagged.text = As<arrow::StringArray>(values_).GetView(slot);
    WriteTagged(tagged, json);
  }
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
    if (unused.contains(property.key())) style_.Write(property, json.Key(property.key()));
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
      element_patch->exists() ? style_.Write(*element_patch, json) : void(json.Null());
    }
  }
  json.EndArray();
}

Result<const Value*> ParseResidual(const arrow::StringArray& residuals, std::int64_t row,
                                   document::Parser& parser) {
  if (residuals.IsNull(row)) return &kNoPatch;
  return parser.ParseObject(residuals.GetView(row));
}

}  // namespace parallax::lake
