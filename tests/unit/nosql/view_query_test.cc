#include "lang/nosql/view_query.h"

#include <map>

#include <gtest/gtest.h>

#include "base/format.h"
#include "document/parser.h"
#include "support/check.h"

namespace parallax::lang::nosql {
namespace {

using test::Must;

TEST(ViewQueryTest, RecomputesEachGroupOnceHoweverFewFitInAScan) {
  ViewQuery query =
      Must(ViewQuery::Compile("SELECT c.g, SUM(c.n) AS sum FROM c GROUP BY c.g", Settings()));
  std::size_t scans = 0;
  const auto scan = [&](const ViewQuery::DocumentVisitor& visit) {
    ++scans;
    document::Parser parser;
    for (int n = 0; n < 30; ++n)
      visit(*Must(parser.Parse(Formatted(R"({{"g":"g{}","n":{}}})", n * 7 % 10, n))));
    return Status();
  };
  std::multimap<std::string, std::string> expected;
  for (int n = 0; n < 10; ++n) {
    const std::string group = Formatted("g{}", n * 7 % 10);
    expected.emplace(group, Formatted(R"({{"g":"{}","sum":{}}})", group, 3 * n + 30));
  }
  std::multimap<std::string, std::string> rows;
  const auto keep = [&](const std::string& group, Result<ViewQuery::Row> row) {
    rows.emplace(group, Must(std::move(row)).value_or(""));
    return Status();
  };
  Must(query.Recompute(scan, 3, keep, {}));
  EXPECT_EQ(rows, expected);
  EXPECT_EQ(scans, 4U);
}

}  // namespace
}  // namespace parallax::lang::nosql
