#include <algorithm>
#include <array>
#include <random>

#include <gtest/gtest.h>

#include "base/format.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/sql_writer.h"
#include "query/fixture.h"

namespace parallax {
namespace {

TEST(Compiler, ScansReadOnlyTheColumnsUsedAtOneSnapshot) {
  SchemaOnlyLake lake;
  const auto query = lake.Compile(
      "WITH a AS (SELECT * FROM t) SELECT o.k FROM a WHERE n > 1 AND EXISTS (SELECT * FROM t)");
  ASSERT_TRUE(query) << query.error().message;
  const engine::Statement statement = engine::WriteSql(*query);
  ASSERT_EQ(statement.scans.size(), 2);
  std::vector<std::string> keys;
  for (const auto& column : statement.scans[0].columns)
    keys.push_back(column.source.fields.back()->key);
  EXPECT_EQ(keys, (std::vector<std::string>{"n", "k"}));
  EXPECT_TRUE(statement.scans[1].columns.empty());
  EXPECT_EQ(lake.snapshot_calls, 1);
}

TEST(Compiler, AJsonPathReadsOnlyTheColumnThatItLeadsTo) {
  SchemaOnlyLake lake;
  const auto query = lake.Compile("SELECT JSON_VALUE(o, '$.k'), JSON_QUERY(o, '$.K') FROM t");
  ASSERT_TRUE(query) << query.error().message;
  const engine::Statement statement = engine::WriteSql(*query);
  ASSERT_EQ(statement.scans[0].columns.size(), 1);
  EXPECT_EQ(statement.scans[0].columns[0].source.fields.back()->key, "k");
}

TEST(Compiler, OnlyASummaryThatIsMentionedTwiceIsShared) {
  SchemaOnlyLake lake;
  const auto scans = [&](std::string_view body) {
    return lake.Compile(Formatted("WITH a AS ({}) SELECT 1 FROM a, a b", body))
        .value()
        .tables.size();
  };
  EXPECT_EQ(scans("SELECT s, SUM(n) AS total FROM t GROUP BY s"), 1);
  EXPECT_EQ(scans("SELECT s, RANK() OVER (ORDER BY n) AS place FROM t"), 1);
  EXPECT_EQ(scans("SELECT s, n FROM t"), 2);
}

// Only a bare column can be tested inside the scan.
TEST(Compiler, ComparingWithAConstantLeavesTheColumnBare) {
  SchemaOnlyLake lake;
  for (const std::string condition :
       {"n = 1", "2.5 < n", "n IN (1, 3000000000)", "n = '7'", "x > 1", "x <= 0.1", "b = 1",
        "b = 'true'", "s = N'a'", "s LIKE 'a%'"}) {
    const auto query = lake.Compile("SELECT n FROM d.dbo.t WHERE " + condition, "master");
    ASSERT_TRUE(query) << query.error().message;
    const auto& test = *std::get<plan::Filter>(query->root->node).condition;
    EXPECT_EQ(test.arguments[0]->kind, plan::Expression::Kind::kColumn) << condition;
    EXPECT_NE(test.function, plan::Function::kLike) << condition;
  }
}

// Words are parted by spaces, so that mutations can work on them.
constexpr auto kSeeds = std::to_array<std::string_view>({
    "SELECT DISTINCT TOP 3 n , y = x * 2.5 FROM t WHERE s LIKE '[a-c]%' ESCAPE '!' ORDER BY 1 DESC",
    "SELECT s , COUNT ( * ) , AVG ( n ) , MAX ( s ) FROM t GROUP BY s HAVING SUM ( DISTINCT x ) > "
    "1e0",
    "SELECT * FROM t a LEFT JOIN t c ON a.n = c.n AND a.b = 1 ORDER BY a.s OFFSET 1 ROWS",
    "SELECT CASE n WHEN 1 THEN NULL ELSE - x END , IIF ( b = 0 , s , N'é' ) , o.k FROM t",
    "SELECT ( SELECT MIN ( n ) FROM t c WHERE c.s = t.s ) FROM t WHERE n NOT IN ( SELECT x FROM t "
    ")",
    "SELECT TRY_CAST ( s AS decimal(9,2) ) / n , CONVERT ( varchar(9) , GETDATE() , 121 ) FROM t",
    "SELECT DATEADD ( day , n , CAST ( '2020-01-31' AS date ) ) , DATEDIFF ( ms , 0 , '' ) FROM t",
    "SELECT ROUND ( x , n ) % 2 , POWER ( 1.5 , n ) , ISNULL ( b , 2147483647 ) , LEN ( s ) FROM t",
    "SELECT SUBSTRING ( s , n , 9223372036854775807 ) + CONCAT ( x , b ) FROM t UNION SELECT NULL",
    "SELECT n FROM ( SELECT n , b FROM t ) v WHERE n BETWEEN 0 AND 2 OR EXISTS ( SELECT b )",
    "SELECT LAG ( s , 2 , n ) IGNORE NULLS OVER w , NTILE ( 2 ) OVER ( PARTITION BY b ORDER BY x ) "
    "FROM t WINDOW w AS ( ORDER BY n DESC )",
    "SELECT AVG ( n ) OVER ( ORDER BY s ROWS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING ) , "
    "PERCENTILE_DISC ( 0.5 ) WITHIN GROUP ( ORDER BY s ) OVER ( ) FROM t",
    "SELECT GROUPING ( s ) , STRING_AGG ( x , ',' ) FROM t GROUP BY GROUPING SETS ( ROLLUP ( s , ( "
    "n , b ) ) , ( ) )",
    "SELECT TOP ( 50 ) PERCENT WITH TIES n AS [a.b] , s FROM t ORDER BY x FOR JSON PATH , ROOT",
    "SELECT t.n , v.s FROM t OUTER APPLY ( SELECT TOP ( 1 ) s FROM t c WHERE c.x < t.n ) v ORDER "
    "BY "
    "n FOR JSON AUTO",
    "SELECT * FROM t CROSS APPLY OPENJSON ( CONCAT ( '[' , s , ']' ) ) WITH ( v int '$' ) , "
    "STRING_SPLIT ( 'a,b' , ',' ) p , GENERATE_SERIES ( 1 , 2 ) g",
    "SELECT * FROM t PIVOT ( MAX ( x ) FOR n IN ( [1] , [2] ) ) p UNPIVOT ( v FOR k IN ( [1] ) ) u",
    "SELECT n FROM t WHERE x > ALL ( SELECT n FROM t ) EXCEPT SELECT 1 INTERSECT SELECT b FROM t",
    ", r ( i ) AS ( SELECT n FROM t UNION ALL SELECT i + 1 FROM r WHERE i < 3 ) SELECT MAX ( i ) "
    "FROM r OPTION ( MAXRECURSION 9 )",
});

std::string Mutate(std::mt19937& random) {
  const auto any_seed = [&] { return Split(kSeeds[random() % kSeeds.size()], ' '); };
  std::vector<std::string_view> words = any_seed();
  for (auto edits = 1 + random() % 2; edits > 0; --edits) {
    const std::vector<std::string_view> donor = any_seed();
    const auto place = words.begin() + static_cast<int>(random() % words.size());
    const std::string_view word = donor[random() % donor.size()];
    switch (random() % 8) {
      case 0: words.erase(place); break;
      case 1: words.insert(place, word); break;
      case 2: *place = word.substr(0, 1); break;
      default: *place = word;
    }
  }
  std::string query;
  for (const std::string_view word : words) query.append(word).append(" ");
  return query;
}

// Whatever compiles must also run. A common table expression stands in for the stored table.
TEST(Compiler, SurvivesMutatedQueries) {
  const std::string with_rows =
      "WITH t(n, x, s, b) AS (SELECT * FROM (VALUES (CAST(1 AS bigint), 1.5e0, '12', "
      "CAST(1 AS bit)), (-3, 0, '7', 0), (NULL, NULL, NULL, NULL)) v(n, x, s, b)) ";
  SchemaOnlyLake lake;
  const auto engine = *engine::Engine::Open({});
  std::mt19937 random(1);
  int ran = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string text = Mutate(random);
    if (const auto stored = lake.Compile(text)) {
      ASSERT_FALSE(engine::WriteSql(*stored).sql.empty());
    } else {
      ASSERT_NE(stored.error().code, ErrorCode::kInternal) << text;
      ASSERT_TRUE(stored.error().message.contains("(line 1, column ")) << text;
    }
    const auto query = lake.Compile(with_rows + text, round % 2 == 0 ? "d" : "master");
    if (!query || !query->tables.empty()) continue;
    const auto check_row = [&](std::span<const plan::Value> row) -> Status {
      for (std::size_t i = 0; i < row.size(); ++i) {
        const auto representation = query->outputs[i].value->type.representation();
        if (row[i].index() == 0 || row[i].index() == std::to_underlying(representation) + 1U)
          continue;
        return Fail(ErrorCode::kInternal, "column {} is not of its type", i);
      }
      return {};
    };
    const Status status = engine->Run(*query, check_row, {});
    ASSERT_TRUE(status || status.error().number != 0) << text << "\n" << status.error().message;
    ++ran;
  }
  EXPECT_GT(ran, 500);
}

}  // namespace
}  // namespace parallax
