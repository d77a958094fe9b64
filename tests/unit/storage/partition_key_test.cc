#include "store/partition_key.h"

#include <cstdlib>
#include <fstream>

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/format.h"
#include "document/parser.h"
#include "store/partition_hash.h"
#include "store/resource_id.h"
#include "support/check.h"

namespace parallax::store {
namespace {

using test::Must;
using Kind = PartitionScheme::Kind;

TEST(PartitionScheme, FindsTheSameKeyInADocumentAndInAHeader) {
  document::Parser parser;
  const auto scheme = Must(PartitionScheme::Make(Kind::kMultiHash, {"/a/b", R"(/"x/y")", "/gone"}));
  const PartitionKey key = Must(scheme.KeyOf(*Must(parser.Parse(R"({"a":{"b":1.0},"x/y":"é"})"))));
  EXPECT_EQ(key, Must(scheme.KeyFromValues(*Must(parser.Parse(R"([1,"\u00e9",{}])")))));
  EXPECT_NE(key, Must(scheme.KeyFromValues(*Must(parser.Parse(R"([1,"é",null])")))));
  EXPECT_FALSE(scheme.KeyOf(*Must(parser.Parse(R"({"gone":[1]})"))));
}

TEST(PartitionScheme, RefusesMalformedPaths) {
  for (const char* path : {"", "id", "/", "/a/", "/a/*", R"(/"a)", "/_ts"}) {
    EXPECT_FALSE(PartitionScheme::Make(Kind::kHashV2, {path})) << path;
  }
}

TEST(PartitionScheme, SpreadsKeysEvenlyOverRanges) {
  document::Parser parser;
  for (const Kind kind : {Kind::kHashV1, Kind::kHashV2}) {
    const auto scheme = Must(PartitionScheme::Make(kind, {"/id"}));
    std::array<int, kRangesPerContainer> counts{};
    for (int n = 0; n < 4000; ++n) {
      ++counts.at(Must(scheme.KeyFromValues(*Must(parser.Parse(Formatted("[{}]", n))))).range);
    }
    for (const int count : counts) EXPECT_NEAR(count, 1000, 100);
  }
}

TEST(PartitionHash, MatchesTheOutsideCases) {
  const char* folder = std::getenv("PARALLAX_CASES");
  if (folder == nullptr) GTEST_SKIP() << "PARALLAX_CASES does not name a folder of outside cases";
  std::ifstream lines(std::filesystem::path(folder) / "partition-key-hashes.jsonl");
  document::Parser parser;
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    const document::Value& each = *Must(parser.Parse(line));
    std::vector<const document::Value*> values;
    for (const document::Value& value : each["values"]) values.push_back(&value);
    std::string hash = each["version"].integer() == 1 ? HashVersion1(values) : HashVersion2(values);
    if (each["kind"].string() == "MultiHash") {
      hash.clear();
      for (const document::Value* value : values) hash += HashVersion2({&value, 1});
    }
    EXPECT_EQ(EncodeHex(hash), each["effectivePartitionKey"].string()) << line;
  }
  EXPECT_GT(count, 0);
}

TEST(ResourceId, ReadsBackOnlyWhatItWrites) {
  const ResourceId id{.database = 0xFFFF'FFFF, .container = 7, .item = 1ULL << 40};
  EXPECT_FALSE(id.ToString().contains('/'));
  EXPECT_EQ(ResourceId::Parse(id.ToString()).value_or(ResourceId()).item, id.item);
  for (const char* name : {"", "database", "twelve-chars", "AQAAAA="})
    EXPECT_FALSE(ResourceId::Parse(name));
}

}  // namespace
}  // namespace parallax::store
