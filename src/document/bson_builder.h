#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "document/bson.h"

namespace parallax::bson {

// Appends one document or array to a string. The caller ends each level that it begins, and then
// calls Finish. No name may hold a NUL, and no value may point into the string.
//
//   Builder reply(out);
//   reply.BeginArray("ids").Push(id).End().Double("ok", 1).Finish();
class Builder {
 public:
  explicit Builder(std::string& out, Type type = Type::kObject);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // A missing value adds nothing. In an array, each call ignores its name and uses the next index.
  Builder& Add(std::string_view name, Value value);
  Builder& Add(const Field& field) { return Add(field.name, field.value); }
  Builder& Push(Value value) { return Add("", value); }
  Builder& AddAll(Value fields);
  // Whole fields of an object, as they are encoded. Not for use in an array.
  Builder& AddEncoded(std::string_view fields) {
    out_ += fields;
    return *this;
  }

  Builder& Null(std::string_view name) { return Add(name, Value::Null()); }
  Builder& Boolean(std::string_view name, bool value) { return Add(name, Value::Boolean(value)); }
  Builder& Int32(std::string_view name, std::int32_t n) { return Add(name, Value::Int32(n)); }
  Builder& Int64(std::string_view name, std::int64_t n) { return Add(name, Value::Int64(n)); }
  Builder& Integer(std::string_view name, std::int64_t n) { return Add(name, Value::Integer(n)); }
  Builder& Double(std::string_view name, double n) { return Add(name, Value::Double(n)); }
  Builder& String(std::string_view name, std::string_view utf8) {
    return Add(name, Value::String(utf8));
  }
  Builder& Binary(std::string_view name, std::string_view bytes, std::uint8_t subtype = 0);

  Builder& Begin(std::string_view name, Type type);
  Builder& BeginObject(std::string_view name = "") { return Begin(name, Type::kObject); }
  Builder& BeginArray(std::string_view name = "") { return Begin(name, Type::kArray); }
  Builder& End();

  // The whole, which is valid until the string is changed.
  Value Finish();

  std::size_t size() const { return out_.size() - start_; }  // Bytes so far.

 private:
  char* Grow(std::size_t bytes);
  char* StartField(Type type, std::string_view name, std::size_t value_bytes);

  std::string& out_;
  std::size_t start_;
  Type type_;
  // Until a level ends, the place for its length holds the start of the level around it.
  std::uint32_t level_start_ = 0;  // From start_.
  std::int32_t next_index_;        // Negative in an object.
  std::string outer_indexes_;      // next_index_ of each level around this one.
};

}  // namespace parallax::bson
