#include "document/parser.h"

#include <gtest/gtest.h>
#include <simdjson.h>

#include "base/encoding.h"
#include "base/format.h"
#include "document/json_writer.h"
#include "support/check.h"
#include "support/random_json.h"

namespace parallax::document {
namespace {

using test::Must;

TEST(Parser, KeepsTheSpellingOfEachValue) {
  Parser parser;
  const Value& root = *Must(parser.Parse(R"( { "a" : [ 1.50 , "\u00e9" , { } ] , "b\n": null } )"));
  EXPECT_EQ(root["a"].json(), R"([ 1.50 , "\u00e9" , { } ])");
  EXPECT_EQ((*++root["a"].begin()).string(), "é");
  EXPECT_TRUE(root["b\n"].is(Type::kNull));
  EXPECT_FALSE(root["c"]["d"].exists());
  std::string compact;
  JsonWriter(compact).Write(root);
  EXPECT_EQ(compact, R"({"a":[1.50,"\u00e9",{}],"b\n":null})");
}

TEST(Parser, KnowsWhichNumbersADoubleRounds) {
  Parser parser;
  for (const char* exact :
       {"0", "0.0", "0.1", "1.50", "1e300", "9007199254740992", "0.30000000000000004"}) {
    EXPECT_FALSE(Must(parser.Parse(exact))->is_rounded_by_double()) << exact;
  }
  for (const char* rounded : {"9007199254740993", "0.10000000000000001", "1e-400", "4e-324",
                              "18446744073709551615", "123456789012345678901234567890"}) {
    EXPECT_TRUE(Must(parser.Parse(rounded))->is_rounded_by_double()) << rounded;
  }
}

TEST(Parser, RefusesWhatItCouldNotKeep) {
  Parser parser;
  std::string wide = "{";
  for (int i = 0; i < 100; ++i) wide += Formatted(R"("k{}":1,)", i);
  for (const std::string& bad : std::initializer_list<std::string>{
           "", "nul", "{} {}", "1 2", "[1,]", "01", "1e999", R"("\ud800")", R"({"a":1,"\u0061":2})",
           wide + R"("k7":2})", std::string(130, '[') + std::string(130, ']')}) {
    EXPECT_FALSE(parser.Parse(bad)) << bad;
  }
  EXPECT_TRUE(parser.Parse(std::string(129, '[') + std::string(129, ']')));
}

// simdjson's other front end checks a whole document at once, so it serves as a peer.
TEST(Parser, AgreesWithAValidatingParserOnMutatedText) {
  test::Dice dice(1);
  Parser parser;
  Parser second_parser;
  simdjson::dom::parser peer;
  int accepted = 0;
  for (int round = 0; round < 100'000; ++round) {
    const std::string text = test::Mutate(dice, test::RandomValue(dice, 3));
    const simdjson::error_code verdict = peer.parse(text).error();
    if (verdict == simdjson::BIGINT_ERROR) continue;
    const auto value = parser.Parse(text);
    if (!value) {
      ASSERT_TRUE(verdict != simdjson::SUCCESS || value.error().message.contains("two properties"))
          << text;
      continue;
    }
    ASSERT_TRUE(verdict == simdjson::SUCCESS || verdict == simdjson::NUMBER_ERROR) << text;
    std::string written;
    JsonWriter(written).Write(**value);
    ASSERT_EQ(test::Canonical(*Must(second_parser.Parse(written))), test::Canonical(**value));
    ++accepted;
  }
  EXPECT_GT(accepted, 5000);
}

TEST(Encoding, MatchesPublishedVectorsAndRefusesBadText) {
  EXPECT_EQ(EncodeBase64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(DecodeBase64("Zm9vYg=="), "foob");
  EXPECT_EQ(DecodePercent("a%2fb%C3%A9+"), "a/bé+");
  EXPECT_EQ(EncodePercent("a/bé~"), "a%2Fb%C3%A9~");
  EXPECT_FALSE(DecodeBase64("Zm9=v") || DecodeBase64("Z===") || DecodePercent("%4") ||
               DecodePercent("%-1") || DecodeHex("ABC"));
}

}  // namespace
}  // namespace parallax::document
