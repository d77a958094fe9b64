// What an index saves, and what becomes of its files.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/format.h"
#include "index/fixture.h"
#include "index/policy.h"
#include "support/random_json.h"

namespace parallax::index {
namespace {

namespace fs = std::filesystem;

class UpkeepTest : public IndexTest {
 protected:
  static constexpr int kDocuments = 3000;

  UpkeepTest() {
    Restart();
    for (int first = 0; first < kDocuments; first += 250) {
      std::vector<std::string> documents;
      for (int i = first; i < first + 250; ++i) {
        documents.push_back(Formatted(
            R"({{"id":"{0}","p":{1},"n":{0},"kind":{2},"name":"name-{0}","tags":["t{3}"]{4}}})", i,
            i % 100, i % 3, i % 500, i % 2 == 0 ? R"(,"even":1)" : ""));
      }
      Write(documents);
    }
    WaitUntilBuilt();
  }

  std::size_t Reads(const std::string& text) {
    const Answer answer = Indexed(text);
    EXPECT_EQ(answer.rows, Scanned(text).rows) << text;
    return answer.documents_read;
  }

  // With the index stopped, and all of it in files.
  std::vector<fs::path> Files() {
    Must(indexes_->Scrub(container_->id));
    indexes_.reset();
    std::vector<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator(options_.folder)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return files;
  }
};

TEST_F(UpkeepTest, ASelectiveQueryReadsLittleMoreThanItGives) {
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.n = 7"), 1);
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.id = '7'"), 1);
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.n > 10 AND c.n <= 20"), 10);
  EXPECT_EQ(Reads("SELECT * FROM c WHERE STARTSWITH(c.name, 'name-123')"), 11);
  EXPECT_EQ(Reads("SELECT * FROM c WHERE ARRAY_CONTAINS(c.tags, 't5') OR c.n = 6"), 7);
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.n < 200 AND c.name > 'name-9'"), 10);
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.missing = 1"), 0);
  for (const char* order :
       {"c.n", "c.name DESC", "c.kind", "c.even", "c.even DESC", "c._ts DESC", "c.missing"})
    EXPECT_EQ(Reads(Formatted("SELECT TOP 10 * FROM c ORDER BY {}", order)), 12) << order;
  EXPECT_LE(Reads("SELECT * FROM c ORDER BY c.kind DESC"), kDocuments * 1.1);
}

TEST_F(UpkeepTest, ANewPolicyTakesOverOnceItIsBuilt) {
  const std::string two_keys = "SELECT TOP 10 * FROM c ORDER BY c.kind, c.n DESC";
  const std::string fixed_key =
      "SELECT TOP 10 * FROM c WHERE c.kind = 1 AND c.n < 900 ORDER BY c.n DESC";
  EXPECT_GT(Reads(two_keys), kDocuments / 4);
  SetPolicy(
      R"({"excludedPaths":[{"path":"/n/?"}],"compositeIndexes":[[{"path":"/kind"},{"path":"/n","order":"descending"}]]})");
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.name = 'name-7'"), 1);
  WaitUntilBuilt();
  EXPECT_EQ(Reads(two_keys), 12);
  EXPECT_EQ(Reads(fixed_key), 12);
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.n = 7"), kDocuments);
  EXPECT_EQ(Files().size(), 1);

  Restart();
  SetPolicy(R"({"indexingMode":"none"})");
  EXPECT_EQ(Reads(two_keys), kDocuments);
  EXPECT_EQ(Files().size(), 0);
}

TEST_F(UpkeepTest, ScrubbingLeavesNoOldValueInAnyFile) {
  const auto is_kept = [this] {
    std::string secret;
    document::Parser parser;
    lang::nosql::AppendSortKey(secret, *Must(parser.Parse(R"("a secret")")));
    const bool found = std::ranges::any_of(Files(), [&](const fs::path& file) {
      return Must(FileSystem::Local().ReadWhole(file)).contains(secret);
    });
    Restart();
    return found;
  };
  Write({R"({"id":"s","p":0,"only":"a secret"})"});
  EXPECT_TRUE(is_kept());
  Write({R"({"id":"s","p":0,"gone":true})"});
  EXPECT_FALSE(is_kept());
}

TEST_F(UpkeepTest, ADamagedFileChangesNoAnswerAndIsRebuilt) {
  test::Dice dice(1);
  options_.costs.scan = 1'000'000;
  for (int round = 0; round < 6; ++round) {
    const fs::path file = Files().at(0);
    const std::size_t size = fs::file_size(file);
    if (round == 0) fs::resize_file(file, size / 2);
    const std::size_t at = round == 1 ? size - 20 : dice.Below(size / 2);
    std::fstream(file, std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(at))
        << "damage";
    Restart();
    for (const char* path : {"c.id", "c.p", "c.n", "c.kind", "c.name", "c.even", "c.tags", "c._ts"})
      Reads(Formatted("SELECT VALUE c.id FROM c ORDER BY {} OFFSET 2900 LIMIT 100", path));
    Reads("SELECT VALUE COUNT(1) FROM c JOIN t IN c.tags WHERE t > ''");
    WaitUntilBuilt();
    EXPECT_EQ(Reads("SELECT * FROM c WHERE c.n = 7"), 1);
  }
}

TEST_F(UpkeepTest, FilesFromBeforeTheLogWasTrimmedAreNotTrusted) {
  Files();
  Write({R"({"id":"7","p":7,"gone":true})"});
  Write({R"({"id":"7","p":7,"n":-7})"});
  while (Must(store_->TrimLog(container_->id, Timestamp::max())).has_more) {
  }
  Restart();
  WaitUntilBuilt();
  EXPECT_EQ(Reads("SELECT * FROM c WHERE c.n = 7"), 0);
  EXPECT_EQ(indexes_->PercentBuilt(container_->id), 100);
}

TEST(Policy, SaysWhatIsWrongAndSurvivesAnyJson) {
  document::Parser parser;
  const auto error = [&](std::string_view json) {
    const auto policy = Policy::Of(*Must(parser.Parse(json)));
    return policy ? "" : policy.error().message;
  };
  EXPECT_TRUE(error(R"({"includedPaths":[{"path":"/a/?"}]})").contains("root path"));
  EXPECT_TRUE(error(R"({"excludedPaths":[{"path":"/a"}]})").contains("'/a' must be written as"));
  EXPECT_TRUE(error(R"({"includedPaths":[{"path":"/*"}],"excludedPaths":[{"path":"/*"}]})")
                  .contains("both"));
  EXPECT_TRUE(error(R"({"indexingMode":"eager"})").contains("eager"));
  EXPECT_TRUE(error(R"({"compositeIndexes":[[{"path":"/a"}]]})").contains("2 to 8"));
  EXPECT_TRUE(
      error(R"({"compositeIndexes":[[{"path":"/a"},{"path":"/b","order":"up"}]]})").contains("up"));

  const std::string sound =
      R"({"includedPaths":[{"path":"/*"},{"path":"/\"a/b\"/[]/c/?"}],"excludedPaths":[{"path":"/x/*"}],)"
      R"("compositeIndexes":[[{"path":"/a/b"},{"path":"/_ts","order":"descending"}]]})";
  EXPECT_EQ(error(sound), "");
  const lang::nosql::Path id(1, {.property = "id"});
  test::Dice dice(2);
  for (int i = 0; i < 5000; ++i) {
    const auto json = parser.Parse(test::Mutate(dice, sound));
    const auto policy =
        json.and_then([](const document::Value* value) { return Policy::Of(*value); });
    EXPECT_TRUE(!policy || policy->Covers(id));
  }
}

}  // namespace
}  // namespace parallax::index
