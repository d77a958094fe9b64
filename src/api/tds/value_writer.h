#pragma once

#include <cstddef>
#include <string>

#include "api/tds/data_type.h"
#include "plan/type.h"
#include "plan/value.h"

namespace parallax::api::tds {

// Writes the values of one column or output parameter.
//
// No text is lost on the way. A varchar goes as UTF-8 to a client that reads it, and as nvarchar to
// any other. Its length counts characters, but clients count bytes and size their buffers by them,
// so it is declared with room for the widest characters, or as (max) if that is past 8,000 bytes.
class ValueWriter {
 public:
  ValueWriter(const plan::Type& type, bool reads_utf8);

  void PutTypeInfo(std::string& out) const;

  // False, with part of it written, if the value is longer than its type allows.
  [[nodiscard]] bool PutValue(std::string& out, const plan::Value& value) const;

 private:
  bool is_string() const {
    return type_.is(plan::TypeKind::kText) || type_.is(plan::TypeKind::kBytes);
  }
  std::string_view collation() const;

  void PutContent(std::string& out, const plan::Value& value) const;  // With no length.
  void PutTime(std::string& out, plan::Ticks ticks) const;
  void PutChunks(std::string& out, const plan::Value& value) const;
  bool PutVariant(std::string& out, const plan::Value& value) const;

  plan::Type type_;
  const FixedType* fixed_ = nullptr;
  DataType code_ = DataType::kNull;
  std::size_t bytes_ = 0;  // Of each value, or for a string, the most, or kUnbounded.
};

}  // namespace parallax::api::tds
