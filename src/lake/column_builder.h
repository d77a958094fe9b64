#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/text.h"
#include "lake/field_names.h"
#include "lake/schema.h"

namespace parallax::lake {

// One field of a growing schema, with the values that a chunk has for it so far.
//
// Values are set by slot, in rising order, and a slot that is passed over is null. So a row costs
// only what it holds, however many columns the table has. An object's children share its slots.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Field& field, ColumnBuilder* parent = nullptr);

  // --- The schema.

  const std::string& key() const { return field_.key; }
  document::Type type() const { return field_.type; }
  std::size_t depth() const { return depth_; }
  // How many typed columns there are at or below this field. Zero if it is not stored.
  std::size_t leaves() const { return leaves_; }
  bool is_wrapper() const { return field_.is_wrapper; }

  // True if this object's property `key` looks like an entry of a map, or would lie inside one.
  // Once true, it stays so.
  bool IsInMap(std::string_view key) const;

  // Requires that the field has no values, and that `type` is one that it may grow into.
  void SetType(document::Type type);
  // Notes that a property has been left without a field. Gives true if the schema has changed.
  bool Overflow(std::string_view key);

  // The plain column of a property, or null. `previous` is the plain column of the property
  // before it in the document, if any, and remembers the answer: most documents share an order.
  ColumnBuilder* FindProperty(std::string_view key, ColumnBuilder* previous);
  // The next field with the same key, or null.
  ColumnBuilder* sibling() const { return sibling_; }
  ColumnBuilder* element() const { return children_.empty() ? nullptr : children_.front().get(); }

  // Adds a property or, if the key has one, a sibling. Of an array, adds the element.
  ColumnBuilder& AddChild(std::string_view key, document::Type type, bool is_wrapper = false);

  Field ToField() const;

  // --- The values.

  bool Has(std::size_t slot) const;
  void SetBoolean(std::size_t slot, bool value);
  void SetInteger(std::size_t slot, std::int64_t value);
  void SetDouble(std::size_t slot, double value);
  void SetString(std::size_t slot, std::string_view value);
  void SetObject(std::size_t slot) { MarkPresent(slot); }
  // Gives the element field's slot for the first of `count` elements.
  std::size_t SetArray(std::size_t slot, std::size_t count);

  // Forgets the values from this slot on.
  void Truncate(std::size_t slots);

  // Gives the first `slots` values, and forgets all. Properties with no values are left out.
  std::shared_ptr<arrow::ArrayData> Finish(std::size_t slots);

 private:
  ColumnBuilder& Adopt(const Field& field);
  void CountLeaf();
  void MarkPresent(std::size_t slot);
  std::size_t Extend(std::size_t slot, std::size_t count);

  Field field_;  // Without its children.
  ColumnBuilder* const parent_;
  const std::size_t depth_;
  std::size_t leaves_ = 0;
  std::vector<std::unique_ptr<ColumnBuilder>> children_;
  StringMap<ColumnBuilder*> properties_;
  std::size_t numbered_properties_ = 0;  // Those with a digit in their names.
  FieldNames names_;
  ColumnBuilder* sibling_ = nullptr;
  ColumnBuilder* usual_first_property_ = nullptr;
  ColumnBuilder* usual_next_property_ = nullptr;

  std::vector<std::uint8_t> present_bits_;
  std::vector<std::uint8_t> boolean_bits_;
  std::vector<std::int64_t> numbers_;  // Doubles too, as their bits.
  std::vector<std::int32_t> offsets_;  // Into text_, or the element field's slots.
  std::string text_;
};

}  // namespace parallax::lake
