#include "lang/mongo/sorter.h"

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "lang/mongo/errors.h"
#include "support/check.h"

namespace parallax::lang::mongo {
namespace {

using test::Must;

TEST(SorterTest, AgreesWithAStableSortAtAnyBudgetAndLimit) {
  const test::TemporaryFolder folder;
  std::mt19937 random(1);
  for (const std::size_t memory : {2'000, 30'000, 10'000'000}) {
    for (const std::size_t limit : {0, 1, 40, 900, 5000}) {
      std::vector<std::pair<std::string, std::string>> expected, sorted;
      Sorter sorter(folder.path(), limit, memory);
      for (int i = 0; i < 2000; ++i) {
        const std::string key = std::string(random() % 10, '\0') + std::to_string(random() % 30);
        const std::size_t padding = i == 1000 ? 300'000 : random() % 20;
        expected.emplace_back(key, std::to_string(i) + std::string(padding, ' '));
        Must(sorter.Add(key, expected.back().second));
      }
      EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
      while (const auto record = Must(sorter.Next()))
        sorted.emplace_back(record->key, record->payload);

      std::ranges::stable_sort(expected, {}, [](const auto& record) { return record.first; });
      if (limit != 0 && limit < expected.size()) expected.resize(limit);
      EXPECT_TRUE(sorted == expected) << "memory " << memory << ", limit " << limit;
    }
  }
}

TEST(SorterTest, WithNowhereToSpillOnlyALimitKeepsItWithinBudget) {
  Sorter limited("", 3, 1000);
  Sorter unlimited("", 0, 1000);
  Status last;
  for (int i = 9999; i > 9000; --i) {
    Must(limited.Add(std::to_string(i), "payload"));
    if (last) last = unlimited.Add(std::to_string(i), "payload");
  }
  EXPECT_EQ(Must(limited.Next())->key, "9001");
  EXPECT_EQ(CodeOf(last.error()), Code::kQueryExceededMemoryLimitNoDiskUseAllowed);
}

}  // namespace
}  // namespace parallax::lang::mongo
