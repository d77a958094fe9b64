#include "document/bson_builder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "base/encoding.h"

namespace parallax::bson {
namespace {

std::int32_t FirstIndex(Type type) { return type == Type::kArray ? 0 : -1; }

template <typename Number>
char* Put(char* place, Number number) {
  std::memcpy(place, &number, sizeof number);
  return place + sizeof number;
}

}  // namespace

Builder::Builder(std::string& out, Type type)
    : out_(out), start_(out.size()), type_(type), next_index_(FirstIndex(type)) {
  Put(Grow(4), level_start_);
}

char* Builder::Grow(std::size_t bytes) {
  const std::size_t before = out_.size();
  out_.resize_and_overwrite(before + bytes, [](char*, std::size_t size) { return size; });
  return out_.data() + before;
}

char* Builder::StartField(Type type, std::string_view name, std::size_t value_bytes) {
  std::array<char, 10> digits{};
  if (next_index_ >= 0) {
    name = {digits.data(), std::to_chars(digits.begin(), digits.end(), next_index_++).ptr};
  }
  char* place = Put(Grow(2 + name.size() + value_bytes), type);
  return Put(std::ranges::copy(name, place).out, '\0');
}

Builder& Builder::Add(std::string_view name, Value value) {
  const Type type = value.type();
  const std::string_view bytes = value.bytes();
  switch (type) {
    case Type::kMissing: break;
    case Type::kBoolean: Put(StartField(type, name, 1), value.boolean()); break;
    case Type::kInt32:
      Put(StartField(type, name, 4), static_cast<std::int32_t>(value.bits_));
      break;
    case Type::kDouble:
    case Type::kDate:
    case Type::kTimestamp:
    case Type::kInt64: Put(StartField(type, name, 8), value.bits_); break;
    case Type::kString:
    case Type::kCode:
    case Type::kSymbol: {
      char* place = Put(StartField(type, name, bytes.size() + 5), value.size_ + 1);
      Put(std::ranges::copy(bytes, place).out, '\0');
      break;
    }
    default: std::ranges::copy(bytes, StartField(type, name, bytes.size()));
  }
  return *this;
}

Builder& Builder::AddAll(Value fields) {
  if (fields.is_object() && next_index_ < 0) {
    AddEncoded(fields.bytes().substr(4, fields.bytes().size() - 5));
  } else {
    for (const Field& field : fields) Add(field);
  }
  return *this;
}

Builder& Builder::Binary(std::string_view name, std::string_view bytes, std::uint8_t subtype) {
  char* place = StartField(Type::kBinary, name, 5 + bytes.size());
  std::ranges::copy(bytes, Put(Put(place, static_cast<std::uint32_t>(bytes.size())), subtype));
  return *this;
}

Builder& Builder::Begin(std::string_view name, Type type) {
  Put(StartField(type, name, 4), level_start_);
  AppendLittleEndian(outer_indexes_, next_index_);
  level_start_ = size() - 4;
  next_index_ = FirstIndex(type);
  return *this;
}

Builder& Builder::End() {
  out_.push_back('\0');
  char* length = out_.data() + start_ + level_start_;
  const auto outer_start = LoadLittleEndian<std::uint32_t>({length, 4});
  Put(length, static_cast<std::uint32_t>(size() - level_start_));
  level_start_ = outer_start;

  const std::size_t rest = outer_indexes_.size() - sizeof next_index_;
  next_index_ = LoadLittleEndian<std::int32_t>(std::string_view(outer_indexes_).substr(rest));
  outer_indexes_.resize(rest);
  return *this;
}

Value Builder::Finish() {
  out_.push_back('\0');
  Put(out_.data() + start_, static_cast<std::uint32_t>(size()));
  return Value::Of(type_, std::string_view(out_).substr(start_));
}

}  // namespace parallax::bson
