#include "document/bson.h"

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include <bson/bson.h>
#include <gtest/gtest.h>

#include "document/bson_builder.h"
#include "document/bson_order.h"
#include "document/decimal128.h"
#include "support/check.h"

namespace parallax::bson {
namespace {

using std::operator""sv;

template <typename Choices>
auto Pick(std::mt19937& random, const Choices& choices) {
  return choices[random() % choices.size()];
}

// The pools are small and their numbers close, so that values are often equal or nearly so.
void AddRandom(std::mt19937& random, Builder& out, int depth) {
  constexpr std::int64_t kBig = std::int64_t{1} << 53;
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  constexpr std::array kIntegers = {0L, 1L, -1L, kBig, kBig + 1, -kBig - 1, kMost, -kMost - 1};
  constexpr std::array kDoubles = {0.0,  -0.0,   1.0,      0.1,       0x1p53,      0x1p63,
                                   -0.1, 5e-324, HUGE_VAL, -HUGE_VAL, double{NAN}, -0x1p63};
  constexpr std::array kDecimals = {"0",
                                    "-0E+9",
                                    "1.00",
                                    "0.1",
                                    "-0.1",
                                    "9007199254740993",
                                    "9007199254740992.5",
                                    "1E+400",
                                    "NaN",
                                    "-Infinity",
                                    "-1E-400",
                                    "1E-400",
                                    "2E+400",
                                    "-9007199254740992.5"};
  constexpr std::array kTexts = {""sv, "a"sv, "a\0"sv, "a\0b"sv, "a\1"sv, "ab"sv, "é"sv};
  constexpr std::array kMarkers = {Type::kNull, Type::kUndefined, Type::kMinKey, Type::kMaxKey};
  const std::string_view name = Pick(random, std::array{"", "a", "ab"});
  switch (random() % (depth > 0 ? 14 : 11)) {
    case 0: out.Integer(name, Pick(random, kIntegers)); break;
    case 1: out.Int64(name, Pick(random, kIntegers)); break;
    case 2: out.Double(name, Pick(random, kDoubles)); break;
    case 3: {
      const Decimal decimal = *Decimal::Parse(Pick(random, kDecimals));
      out.Add(name, decimal.value());
      break;
    }
    case 4: out.String(name, Pick(random, kTexts)); break;
    case 5: out.Add(name, Value::Of(Type::kSymbol, Pick(random, kTexts))); break;
    case 6: out.Add(name, Value::Marker(Pick(random, kMarkers))); break;
    case 7: out.Add(name, Value::Date(Pick(random, kIntegers))); break;
    case 8: out.Binary(name, Pick(random, kTexts), random() % 2); break;
    case 9: out.Boolean(name, random() % 2 == 0); break;
    case 10:
      out.Add(name, Value::Of(Type::kRegex, Pick(random, std::array{"a\0\0"sv, "a\0i\0"sv})));
      break;
    default:
      out.Begin(name, random() % 2 == 0 ? Type::kObject : Type::kArray);
      for (auto count = random() % 3; count > 0; --count) AddRandom(random, out, depth - 1);
      out.End();
  }
}

std::string RandomDocument(std::mt19937& random, int fields) {
  std::string bytes;
  Builder document(bytes);
  while (fields-- > 0) AddRandom(random, document, 3);
  document.Finish();
  return bytes;
}

TEST(BsonTest, KeysSortAsValuesCompare) {
  std::mt19937 random(1);
  const std::string values = RandomDocument(random, 300);
  for (const auto& [a_name, a] : Value::Object(values)) {
    for (const auto& [b_name, b] : Value::Object(values)) {
      ASSERT_EQ(Key(a) <=> Key(b), Compare(a, b)) << Describe(a) << " and " << Describe(b);
      ASSERT_EQ(Key(a).starts_with(Key(b)), Equal(a, b)) << Describe(a) << " and " << Describe(b);
    }
  }
}

TEST(BsonTest, WhatIsBuiltIsValidToLibbson) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    const std::string bytes = RandomDocument(random, 8);
    bson_t peer;
    ASSERT_TRUE(
        bson_init_static(&peer, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
    EXPECT_TRUE(bson_validate(&peer, BSON_VALIDATE_NONE, nullptr));
    EXPECT_EQ(test::Must(Validate(bytes, 3)).size(), bson_count_keys(&peer));
  }
}

TEST(BsonTest, DamagedBytesAreRefusedOrReadWhole) {
  std::mt19937 random(3);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes = RandomDocument(random, 3);
    bytes[random() % bytes.size()] = static_cast<char>(random() % (round % 2 == 0 ? 20 : 256));
    const Result<Value> document = Validate(bytes, 100);
    if (!document) continue;
    ++accepted;
    std::string copy;
    Builder rebuilt(copy);
    for (const Field& field : *document) rebuilt.Add(field);
    ASSERT_EQ(rebuilt.Finish().bytes(), bytes);
    ASSERT_FALSE(Key(*document).empty() || Describe(*document).empty());
  }
  EXPECT_GT(accepted, 2000);
  EXPECT_LT(accepted, 18'000);
}

TEST(BsonTest, DepthIsLimited) {
  std::string bytes;
  Builder document(bytes);
  for (int level = 0; level < 100'000; ++level) document.BeginArray("a");
  for (int level = 0; level < 100'000; ++level) document.End();
  EXPECT_EQ(Depth(document.Finish(), 100), 101);
  EXPECT_EQ(Validate(bytes, 100).error().code, ErrorCode::kTooLarge);
}

TEST(BsonTest, DecimalsReadAndPrintAsInLibbson) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 5000; ++round) {
    const std::string digits = std::to_string(random()) + std::to_string(random());
    const std::string text =
        Formatted("{}{}E{}", round % 2 == 0 ? "-" : "", digits.substr(0, 1 + random() % 34),
                  static_cast<int>(random() % 12'000) / (round % 3 == 0 ? 1 : -300) % 6000);
    bson_decimal128_t peer;
    ASSERT_TRUE(bson_decimal128_from_string(text.c_str(), &peer));
    std::array<char, BSON_DECIMAL128_STRING> printed{};
    bson_decimal128_to_string(&peer, printed.data());
    const Decimal ours = *Decimal::Parse(text);
    EXPECT_EQ(ours.value().bytes(), std::string_view(reinterpret_cast<char*>(&peer), sizeof peer));
    EXPECT_EQ(ours.ToString(), printed.data());
  }
}

}  // namespace
}  // namespace parallax::bson
