#include "lake/computed_column.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>

#include "base/text.h"
#include "lake/arrow_bridge.h"
#include "lake/bson_types.h"
#include "lake/suffix.h"

namespace parallax::lake {
namespace {

using document::JsonWriter;
using document::Type;
using document::Value;
using View = Column::View;

constexpr double kLargestExactInteger = 0x1p53;

// These give a number only if it is one of those that `suffix` names.

Cell IntegerCell(std::string_view suffix, std::int64_t integer) {
  if (suffix == kNumberSuffix) return static_cast<double>(integer);
  if (suffix == (std::in_range<std::int32_t>(integer) ? kInt32Suffix : kInt64Suffix))
    return integer;
  return {};
}

Cell DoubleCell(std::string_view suffix, double number) {
  if (std::abs(number) <= kLargestExactInteger && number == std::trunc(number)) {
    return IntegerCell(suffix, static_cast<std::int64_t>(number));
  }
  if (suffix == kNumberSuffix || suffix == kFloat64Suffix) return number;
  return {};
}

Cell DecimalCell(std::string_view text) {
  const std::optional<double> number = ParseNumber<double>(text);
  return number && std::isfinite(*number) ? Cell(*number) : Cell();
}

// Such a column is true where the property is an explicit null, and NULL elsewhere.
bool FindsNulls(const Column& column) {
  return column.type == ColumnType::kBoolean && column.suffix == kNullSuffix;
}

// Where full fidelity marks the nulls of the property at `fields`. Empty if nowhere.
std::vector<const Field*> MarkOfNulls(std::vector<const Field*> fields) {
  if (fields.size() > 1 && fields[fields.size() - 2]->is_wrapper) fields.pop_back();
  const Field& property = *fields.back();
  const auto mark = std::ranges::find(property.children, kNullSuffix, &Field::key);
  if (!property.is_wrapper || mark == property.children.end()) return {};
  fields.push_back(&*mark);
  return fields;
}

}  // namespace

Result<ComputedColumn> ComputedColumn::Open(const Part& part, const Block& block,
                                            const Column& column) {
  ComputedColumn computed;
  computed.column_ = &column;
  // Whatever is asked for as text has no wrappers.
  const bool shows_wrappers =
      column.root->representation == Representation::kFullFidelity && column.view != View::kText &&
      (column.view != View::kOverflow || column.type != ColumnType::kString);
  computed.style_ = {column.root->holds_bson,
                     shows_wrappers ? Style::Form::kWrapped : Style::Form::kPlain};
  for (const Field* parent = column.root; const Field* field : column.fields) {
    if (!std::exchange(parent, field)->is_wrapper) computed.keys_.push_back(field->key);
  }
  computed.keys_.append_range(column.residual_keys);
  ASSIGN_OR_RETURN(const auto residuals, part.Read(block, std::array{&ResidualField()}));
  computed.residuals_ = std::static_pointer_cast<arrow::StringArray>(residuals);

  if (column.view == View::kOverflow) {
    for (const Field& field : column.root->children) computed.keys_with_fields_.insert(field.key);
  } else if (column.residual_keys.empty()) {
    // A suffix for which the wrapper has no field is of a type that no row has had.
    const bool is_unseen = column.view == View::kOneType && column.fields.back()->is_wrapper;
    if (column.view == View::kText) {
      RETURN_IF_ERROR(computed.AddEveryType(part, block));
    } else if (FindsNulls(column)) {
      const std::vector<const Field*> mark = MarkOfNulls(column.fields);
      if (!mark.empty()) RETURN_IF_ERROR(computed.AddSource(part, block, mark));
    } else if (column.root->holds_bson && column.suffix == kNumberSuffix) {
      RETURN_IF_ERROR(computed.AddBsonNumbers(part, block));
    } else if (!is_unseen) {
      RETURN_IF_ERROR(computed.AddSource(part, block, column.fields));
    }
  }
  return computed;
}

Status ComputedColumn::AddSource(const Part& part, const Block& block, FieldPath path) {
  ASSIGN_OR_RETURN(auto values, part.Read(block, path));
  if (values == nullptr) return {};
  if (values->type_id() == arrow::Type::DICTIONARY) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(*values);
    ASSIGN_OR_RETURN(values,
                     FromArrow(arrow::compute::Take(*coded.dictionary(), *coded.indices())));
  }
  sources_.push_back({path.back(), values, Assembler(*path.back(), values, style_)});
  return {};
}

Status ComputedColumn::AddEveryType(const Part& part, const Block& block) {
  const Field& property = *column_->fields.back();
  std::vector<const Field*> path(column_->fields.begin(),
                                 column_->fields.end() - (property.is_wrapper ? 0 : 1));
  const Field& parent = path.empty() ? *column_->root : *path.back();
  path.push_back(nullptr);
  for (const Field& field : parent.children) {
    if (property.is_wrapper ? field.key == kNullSuffix : field.key != property.key) continue;
    path.back() = &field;
    RETURN_IF_ERROR(AddSource(part, block, path));
  }
  return {};
}

Status ComputedColumn::AddBsonNumbers(const Part& part, const Block& block) {
  for (const Field& member : column_->fields.back()->children) {
    if (!IsBsonNumber(member.key)) continue;
    std::vector<const Field*> path = column_->fields;
    path.push_back(&member);
    RETURN_IF_ERROR(AddSource(part, block, path));
  }
  return {};
}

Result<Cell> ComputedColumn::At(std::int64_t row_in_block) {
  text_.clear();
  for (const Source& source : sources_) {
    if (source.assembler.Has(row_in_block)) return FromSource(source, row_in_block);
  }
  ASSIGN_OR_RETURN(const Value* value, Patch(row_in_block));
  return FromResidual(*value);
}

Result<const Value*> ComputedColumn::Patch(std::int64_t row) {
  ASSIGN_OR_RETURN(const Value* residual, ParseResidual(*residuals_, row, parser_));
  return &residual->At(keys_);
}

Result<Cell> ComputedColumn::FromSource(const Source& source, std::int64_t row) {
  if (FindsNulls(*column_)) return true;
  if (source.field->type == Type::kString) {
    const auto text = static_cast<const arrow::StringArray&>(*source.values).GetView(row);
    return column_->suffix == kNumberSuffix ? DecimalCell(text) : text;
  }
  if (column_->view == View::kOneType && column_->type != ColumnType::kJson) {
    return NumberFromSource(source, row);
  }
  ASSIGN_OR_RETURN(const Value* patch, Patch(row));
  JsonWriter json(text_);
  source.assembler.Write(row, *patch, json);
  if (source.field->is_wrapper && text_ == R"({"NULL":null})") return Cell();
  return std::string_view(text_);
}

Result<Cell> ComputedColumn::NumberFromSource(const Source& source, std::int64_t row) {
  const arrow::ArrayData& numbers = *source.values->data();
  if (numbers.type->id() == arrow::Type::INT64) {
    return IntegerCell(column_->suffix, numbers.GetValues<std::int64_t>(1)[row]);
  }
  const double number = numbers.GetValues<double>(1)[row];
  if (std::abs(number) >= kLargestExactInteger) {
    ASSIGN_OR_RETURN(const Value* exact, Patch(row));
    if (exact->exists()) return OfOneType(*exact);
  }
  return DoubleCell(column_->suffix, number);
}

Cell ComputedColumn::FromResidual(const Value& value) {
  if (!value.exists()) return {};
  if (value.is(Type::kNull)) return FindsNulls(*column_) ? Cell(true) : Cell();
  switch (column_->view) {
    case View::kOverflow: return Overflow(value);
    case View::kText: return Contents(value);
    case View::kWrapped: {
      JsonWriter json(text_);
      style_.Write(value, json);
      return std::string_view(text_);
    }
    default: return style_.holds_bson ? OfOneBsonType(value) : OfOneType(value);
  }
}

Cell ComputedColumn::OfOneType(const Value& value) {
  if (value.is(Type::kInteger)) return IntegerCell(column_->suffix, value.integer());
  if (value.is(Type::kDouble)) return DoubleCell(column_->suffix, value.number());
  if (SuffixOf(value.type()) != column_->suffix) return {};
  return value.is(Type::kBoolean) ? value.boolean() : Contents(value);
}

Cell ComputedColumn::OfOneBsonType(const Value& value) {
  const std::string_view suffix = style_.SuffixOf(value);
  const TaggedValue tagged = ReadTagged(value);
  const std::int64_t integer = tagged.type != nullptr ? tagged.integer : value.integer();
  if (tagged.fit == TaggedValue::Fit::kNotAtAll) return {};
  if (column_->suffix == kNumberSuffix && IsBsonNumber(suffix)) {
    if (suffix == kDecimalSuffix) return DecimalCell(tagged.text);
    return suffix == kFloat64Suffix ? value.number() : static_cast<double>(integer);
  }
  if (suffix != column_->suffix) return {};
  switch (column_->type) {
    case ColumnType::kBoolean: return tagged.type != nullptr || value.boolean();
    case ColumnType::kInteger: return integer;
    case ColumnType::kDouble: return value.number();
    default: return Contents(value);
  }
}

// A string as it is, and any other value as JSON.
Cell ComputedColumn::Contents(const Value& value) {
  if (value.is(Type::kString)) return value.string();
  if (const TaggedValue tagged = ReadTagged(value);
      style_.holds_bson && tagged.type != nullptr && tagged.type->field_type == Type::kString) {
    return tagged.text;
  }
  JsonWriter json(text_);
  style_.WriteContents(value, json);
  return std::string_view(text_);
}

Cell ComputedColumn::Overflow(const Value& residual) {
  JsonWriter json(text_);
  json.BeginObject();
  for (const Value& property : residual) {
    if (keys_with_fields_.contains(property.key())) continue;
    style_.Write(property, json.Key(property.key()));
  }
  json.EndObject();
  return text_ == "{}" ? Cell() : Cell(std::string_view(text_));
}

}  // namespace parallax::lake
