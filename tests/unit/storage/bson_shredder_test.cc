#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/format.h"
#include "document/bson_builder.h"
#include "document/decimal128.h"
#include "document/extended_json.h"
#include "document/parser.h"
#include "lake/live_rows.h"
#include "lake/shredder.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::lake {
namespace {

// Unlike test::Canonical, it tells 1 from 1.0.
std::string WithSortedNames(const document::Value& value) {
  if (value.empty()) return std::string(value.json());
  std::multimap<std::string_view, std::string> members;
  for (const document::Value& each : value) members.emplace(each.key(), WithSortedNames(each));
  std::string text(1, value.json()[0]);
  for (const auto& [key, member] : members) text += Formatted("'{}':{},", key, member);
  return text + value.json().back();
}

void AddRandomFields(test::Dice& dice, bson::Builder& builder, int depth) {
  using namespace std::string_view_literals;
  using bson::Type;
  static const bson::Decimal kDecimal = *bson::Decimal::Parse("-1.50E+400");
  static const std::vector<std::string_view> kNames = {"a",  "A",   "b",    "",
                                                       "id", "_ts", "$oid", "$2:a"};
  static const std::vector kValues = {
      bson::Value::Null(),
      bson::Value::Int32(1),
      bson::Value::Int64(INT64_MAX),
      bson::Value::Double(1),
      bson::Value::Double(-0.0),
      bson::Value::Double(1e300),
      bson::Value::Double(HUGE_VAL),
      kDecimal.value(),
      bson::Value::String("\"\0"sv),
      bson::Value::Boolean(false),
      bson::Value::Date(1),
      bson::Value::Date(INT64_MIN),
      bson::Value::Timestamp(UINT32_MAX, UINT32_MAX - 1),
      bson::Value::Of(Type::kObjectId, "123456789012"),
      bson::Value::Of(Type::kBinary, "\1\0\0\0\0x"sv),
      bson::Value::Of(Type::kBinary, "\1\0\0\0\4x"sv),
      bson::Value::Of(Type::kRegex, "a\0\0"sv),
      bson::Value::Of(Type::kRegex, "a\0i\0"sv),
      bson::Value::Of(Type::kSymbol, "s"),
      bson::Value::Of(Type::kCode, "f"),
      bson::Value::Of(Type::kCodeWithScope, "\17\0\0\0\2\0\0\0f\0\5\0\0\0\0"sv),
      bson::Value::Of(Type::kDbPointer, "\2\0\0\0c\0abcdefghijkl"sv),
      bson::Value::Marker(Type::kUndefined),
      bson::Value::Marker(Type::kMinKey),
      bson::Value::Marker(Type::kMaxKey)};
  for (std::size_t fields = dice.Below(5); fields > 0; --fields) {
    if (depth == 0 || dice.Below(3) != 0) {
      builder.Add(dice.Pick(kNames), dice.Pick(kValues));
      continue;
    }
    builder.Begin(dice.Pick(kNames), dice.Below(2) == 0 ? Type::kObject : Type::kArray);
    AddRandomFields(dice, builder, depth - 1);
    builder.End();
  }
}

TEST(BsonShredder, RandomDocumentsComeBackWithTheirTypes) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    test::Dice dice(seed);
    Shredder shredder(std::make_shared<Field>(EmptyBsonSchema()), 50, Shredder::Growth::kAllowed);
    document::Parser parser;
    std::vector<std::string> expected;
    while (expected.size() < 40 * seed) {
      std::string bytes;
      std::string json;
      bson::Builder builder(bytes);
      AddRandomFields(dice, builder, 4);
      test::Must(bson::Validate(builder.Finish().bytes(), 10));
      test::Must(parser.ParseBody(bytes));
      const document::Value& object =
          *test::Must(parser.Parse(document::AsExactJson(bson::Value::Object(bytes), json)));
      expected.push_back(WithSortedNames(object));
      shredder.Add(expected.size(), object, nullptr);
    }
    std::vector<std::string> found;
    for (const Batch& batch : shredder.TakeBatches()) {
      test::Must(VisitDocuments(batch, *shredder.schema(), [&](auto, std::string_view json) {
        found.push_back(WithSortedNames(*test::Must(parser.Parse(json))));
        return Status();
      }));
    }
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t row = 0; row < found.size(); ++row) ASSERT_EQ(found[row], expected[row]);
  }
}

}  // namespace
}  // namespace parallax::lake
