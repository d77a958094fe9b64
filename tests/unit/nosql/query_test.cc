#include "lang/nosql/query.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/format.h"
#include "document/parser.h"

namespace parallax::lang::nosql {
namespace {

std::string PositionOf(const document::Value& document, std::uint64_t created,
                       std::span<const Ordering> order) {
  std::string position;
  for (const Ordering& ordering : order) {
    const std::size_t start = position.size();
    AppendSortKey(position, ValueAt(document, ordering.path));
    if (ordering.is_descending) FlipBits(position, start);
  }
  AppendBigEndian(position, order.front().is_descending ? ~created : created);
  return position;
}

using Rows = std::vector<std::string>;
using testing::IsSubstring;

class Dice {
 public:
  explicit Dice(unsigned seed) : generator_(seed) {}

  std::size_t Below(std::size_t end) { return generator_() % end; }
  std::string Of(const std::vector<std::string>& choices) { return choices[Below(choices.size())]; }

  std::string Scalar() {
    return Of({"null", "true", "false", "-1", "-0.0", "0", "1", "1.0", "2.5", R"("")", R"("a")",
               R"("ab")", R"("b")", R"("é")"});
  }

  std::string Document() {
    std::string json = R"({"id":"x")";
    if (Below(8) > 0) json += R"(,"a":)" + Scalar();
    if (Below(8) > 0) json += R"(,"b":{"c":)" + Scalar() + "}";
    if (Below(4) > 0) json += R"(,"tags":[)" + Scalar() + "," + Scalar() + "]";
    if (Below(4) > 0)
      json += R"(,"pests":[{"risk":)" + Scalar() + R"(},{"risk":)" + Scalar() + "}]";
    return json + "}";
  }

  std::string Predicate(const std::vector<std::string>& paths, int depth = 2) {
    const std::string path = Of(paths);
    const std::string value = Scalar();
    const std::string sign = Of({" = ", " != ", " < ", " <= ", " > ", " >= "});
    if (depth > 0 && Below(3) > 0) {
      const std::string left = Predicate(paths, depth - 1);
      if (Below(8) == 0)
        return "EXISTS(SELECT VALUE " + Of({"p", "COUNT(1)"}) + " FROM p IN c.pests WHERE " +
               Predicate({"p.risk", "c.a"}, depth - 1) + ")";
      return "(" + left + Of({" AND ", " OR ", " AND NOT "}) + Predicate(paths, depth - 1) + ")";
    }
    const std::string other = Scalar();
    return Of({path + sign + value, value + sign + path, path,
               path + " IN (" + value + ", " + other + ")",
               path + " BETWEEN " + value + " AND " + other,
               "STARTSWITH(" + path + Of({", 'a')", ", 'A', true)"}),
               path + " LIKE " + Of({"'a%'", "'_b'", "'aab' ESCAPE 'a'", "'[ab]'"}),
               Of({"IS_NULL(", "IS_BOOL(", "IS_NUMBER(", "IS_STRING(", "IS_DEFINED(", "NOT ("}) +
                   path + ")",
               "ARRAY_CONTAINS(c.tags, " + value + ")",
               "ARRAY_CONTAINS(c.pests, {risk: " + value + "}, true)",
               Of({"ARRAY_CONTAINS_ANY", "ARRAY_CONTAINS_ALL"}) + "(c.tags, " + value + ", " +
                   other + ")"});
  }

 private:
  std::mt19937 generator_;
};

bool Matches(const document::Value& value, std::span<const Step> path,
             const std::vector<Interval>& intervals) {
  if (path.empty()) {
    std::string key;
    AppendSortKey(key, value);
    return std::ranges::any_of(
        intervals, [&](const Interval& each) { return key >= each.low && key < each.high; });
  }
  if (!path[0].is_any_element) return Matches(value[path[0].property], path.subspan(1), intervals);
  return value.is(document::Type::kArray) && std::ranges::any_of(value, [&](const auto& element) {
           return Matches(element, path.subspan(1), intervals);
         });
}

bool Meets(const document::Value& document, const Condition& condition) {
  const auto meets = [&](const Condition& child) { return Meets(document, child); };
  if (condition.kind == Condition::Kind::kMatch)
    return Matches(document, condition.path, condition.intervals);
  return condition.kind == Condition::Kind::kAnd ? std::ranges::all_of(condition.children, meets)
                                                 : std::ranges::any_of(condition.children, meets);
}

// Offers the fewest documents that access.h allows, as a perfect index would.
class ModelIndex : public DocumentList {
 public:
  Status Scan(const Condition& condition, std::string_view from_key,
              const Visitor& visit) override {
    return DocumentList::Scan(condition, from_key, [&](const Candidate& candidate) {
      return !Meets(**parser_.Parse(candidate.body), condition) || visit(candidate);
    });
  }

  Status ScanInOrder(const Condition& condition, std::span<const Ordering> order,
                     std::string_view from_position, const Visitor& visit) override {
    std::map<std::string, Candidate, std::less<>> sorted;
    RETURN_IF_ERROR(Scan(condition, "", [&](const Candidate& candidate) {
      sorted[PositionOf(**parser_.Parse(candidate.body), candidate.created, order)] = candidate;
      return true;
    }));
    for (auto next = sorted.lower_bound(from_position); next != sorted.end(); ++next) {
      next->second.floor = next->first;
      if (!visit(next->second)) break;
    }
    return {};
  }

 private:
  document::Parser parser_;
};

template <typename Source>
Source MakeSource(int count) {
  Dice dice(1);
  Source source;
  for (int i = 0; i < count; ++i) source.Add(std::to_string(100'000 + i), dice.Document());
  return source;
}

Result<Rows> RunAll(std::string_view text, DocumentSource& source, RunOptions options = {}) {
  ASSIGN_OR_RETURN(const Query query, Query::Compile(text));
  Rows rows;
  std::string token;
  do {
    options.continuation = token;
    ASSIGN_OR_RETURN(const Page page, query.Run(source, options));
    rows.append_range(page.rows);
    token = page.continuation;
  } while (!token.empty());
  return rows;
}

std::string ErrorOf(std::string_view text, const RunOptions& options = {}) {
  auto source = MakeSource<DocumentList>(3);
  const auto rows = RunAll(text, source, options);
  return rows ? "no error" : rows.error().message;
}

std::string Repeat(std::string_view text, int count) {
  std::string repeated;
  for (int i = 0; i < count; ++i) repeated += text;
  return repeated;
}

TEST(NoSqlAccess, AnIndexAndSmallPagesChangeNoResult) {
  auto plain = MakeSource<DocumentList>(60);
  auto indexed = MakeSource<ModelIndex>(60);
  Dice dice(2);
  int narrowed = 0;
  for (int round = 0; round < 1500; ++round) {
    const std::string join =
        dice.Of({"", "", " JOIN t IN c.tags", " JOIN (SELECT VALUE p.risk FROM p IN c.pests) t",
                 " JOIN (SELECT VALUE MAX(p) FROM p IN c.tags WHERE p > 0) t"});
    std::string text = "SELECT " + dice.Of({"VALUE c", "VALUE c.a", "DISTINCT c.b"});
    text +=
        " FROM " + dice.Of({"c", "c", "(SELECT * FROM c) c", "(SELECT TOP 30 * FROM c) c"}) + join;
    text += " WHERE " + dice.Predicate({"c.a", "c.b.c", "c.tags[1]", join.empty() ? "c.a" : "t"});
    text += dice.Of({"", " ORDER BY c.a", " ORDER BY c.b.c DESC, c.a"});
    text += dice.Of({"", "", " OFFSET 3 LIMIT 9"});
    const auto expected = RunAll(text, plain);
    ASSERT_TRUE(expected) << text << ": " << expected.error().message;
    ASSERT_EQ(RunAll(text, indexed, {.page_rows = 1 + dice.Below(9)}).value(), *expected) << text;
    narrowed += !expected->empty() && !Query::Compile(text)->condition().is_always_true() ? 1 : 0;
  }
  EXPECT_GT(narrowed, 400);
}

TEST(NoSqlAccess, AnOrderedSourceIsReadOnlyAsFarAsThePage) {
  auto indexed = MakeSource<ModelIndex>(1000);
  const Query query = *Query::Compile("SELECT * FROM c ORDER BY c.a DESC");
  const Page first = *query.Run(indexed, {.page_rows = 10});
  const Page second = *query.Run(indexed, {.page_rows = 10, .continuation = first.continuation});
  EXPECT_EQ(first.documents_read, 12U);
  EXPECT_EQ(second.documents_read, 12U);
}

TEST(NoSqlAccess, SortKeysAscendAndReadBack) {
  document::Parser parser;
  std::string previous;
  for (const std::string_view json : {"null", "false", "true", "-1e+300", "-2", "0", "0.5", "3",
                                      R"("")", R"("\u0000")", R"("a")", R"("a\u0000")", R"("é")"}) {
    std::string key;
    AppendSortKey(key, **parser.Parse(json));
    EXPECT_LT(previous, key) << json;
    EXPECT_EQ(JsonOfSortKey(key), json);
    previous = key;
  }
}

TEST(NoSqlQuery, FiltersOneDocument) {
  document::Parser parser;
  const document::Value& document = **parser.Parse(R"({"n": 2, "tags": ["a", "b"]})");
  EXPECT_TRUE(*Query::CompileFilter("from c where c.n = 2")->Matches(document));
  EXPECT_FALSE(*Query::CompileFilter("from c where c.m = 2")->Matches(document));
  EXPECT_FALSE(Query::CompileFilter("c.n = 2"));
  EXPECT_EQ(*Query::Compile("SELECT t, c.n FROM c JOIN t IN c.tags")->Apply(document),
            (Rows{R"({"t":"a","n":2})", R"({"t":"b","n":2})"}));
}

TEST(NoSqlQuery, CallsUserFunctions) {
  struct Echo : UserFunctions {
    Result<std::string> Call(std::string_view name,
                             std::span<const std::string> arguments) override {
      if (name != "first") return Fail(ErrorCode::kNotFound, "no such function");
      return arguments[0];
    }
  } echo;
  DocumentList none;
  EXPECT_EQ(
      *RunAll("SELECT udf.first([1]) a, udf.first(undefined) b", none, {.user_functions = &echo}),
      Rows{R"({"a":[1]})"});
  EXPECT_EQ(ErrorOf("SELECT udf.other()", {.user_functions = &echo}),
            "no such function (line 1, column 8)");
  EXPECT_PRED_FORMAT2(IsSubstring, "udf.first is not supported", ErrorOf("SELECT udf.first(1)"));
}

TEST(NoSqlLimits, ASlowScanGivesShortPagesAndLosesNothing) {
  auto source = MakeSource<DocumentList>(2000);
  constexpr std::string_view kText = "SELECT VALUE t FROM c JOIN t IN c.tags WHERE t = 2.5";
  const RunOptions hurried{.page_time = {}};
  EXPECT_LT(Query::Compile(kText)->Run(source, hurried)->documents_read, 2000U);
  EXPECT_EQ(*RunAll(kText, source, hurried), *RunAll(kText, source));
}

TEST(NoSqlLimits, RunawayQueriesAreStopped) {
  std::string product = " FROM c";
  for (const char alias : std::string_view("pqrstu"))
    product += std::string(" JOIN ") + alias + " IN StringSplit(REPLICATE('a,', 99), ',')";
  EXPECT_PRED_FORMAT2(
      IsSubstring, "seconds",
      ErrorOf("SELECT COUNT(1)" + product, {.time_limit = std::chrono::milliseconds(20)}));
  EXPECT_PRED_FORMAT2(IsSubstring, "memory",
                      ErrorOf("SELECT MAKELIST(REPLICATE('x', 9999) || u)" + product));
  EXPECT_PRED_FORMAT2(
      IsSubstring, "16 MiB",
      ErrorOf(Repeat("SELECT VALUE [x, x] FROM (", 60) + "SELECT VALUE 1" + Repeat(") x", 60)));
  EXPECT_PRED_FORMAT2(IsSubstring, "levels deep",
                      ErrorOf(Repeat("SELECT VALUE [[[[[[x]]]]]] FROM (", 60) + "SELECT VALUE 1" +
                              Repeat(") x", 60)));
  for (const std::string_view level :
       {"(", "[", "- ", "{a:", "(SELECT ", "1 ? 1 : ", "1 + ", "ABS("}) {
    EXPECT_PRED_FORMAT2(IsSubstring, "levels deep", ErrorOf("SELECT " + Repeat(level, 20'000)))
        << level;
  }
}

// The queries of the case files, each as its words.
std::vector<Rows> ReadSeedQueries() {
  std::vector<Rows> queries(1);
  for (const std::string_view name : {"clauses", "expressions", "refused", "spatial"}) {
    std::ifstream file(std::filesystem::path(TESTS_FOLDER) / "queries/nosql" /
                       (std::string(name) + ".test"));
    for (std::string line; std::getline(file, line);) {
      if (line.empty() && !queries.back().empty()) queries.emplace_back();
      if (line.empty() || std::string_view("=!#@{").contains(line[0])) continue;
      std::istringstream words(line);
      for (std::string word; words >> word;) queries.back().push_back(word);
    }
  }
  return queries;
}

TEST(NoSqlFuzz, MutatedQueriesGiveValidRowsOrAnError) {
  const std::vector<Rows> seeds = ReadSeedQueries();
  auto source = MakeSource<DocumentList>(6);
  source.Add(
      "z",
      R"({"id":"ash","kind":"tree","height":30,"at":{"type":"LineString","coordinates":[[0,0],[9,1]]}})");
  document::Parser parser;
  Dice dice(3);
  int answered = 0;
  for (int round = 0; round < 20'000; ++round) {
    Rows words = seeds[dice.Below(seeds.size())];
    for (std::size_t edits = 1 + dice.Below(2); edits > 0; --edits) {
      std::string& word = words[dice.Below(words.size())];
      const std::string other = dice.Of(seeds[dice.Below(seeds.size())]);
      const std::string extreme =
          dice.Of({"NaN", "-1e308", "9223372036854775807", "-9223372036854775808", "undefined", "c",
                   "''", "[]", "180"});
      word = dice.Of({"", other, Formatted("{} {}", word, other),
                      Formatted("{}{}", extreme,
                                word.substr(std::min(word.find_first_of(",)]"), word.size()))),
                      Formatted("{}{},", word.substr(0, word.find('(') + 1), extreme),
                      word.substr(0, dice.Below(word.size() + 1))});
    }
    std::string text;
    for (const std::string& word : words) text += word + " ";
    const auto rows = RunAll(text, source);
    if (!rows) {
      ASSERT_TRUE(document::IsValidUtf8(rows.error().message)) << text;
      continue;
    }
    ++answered;
    for (const std::string& row : *rows) ASSERT_TRUE(parser.Parse(row)) << text << " gave " << row;
    if (!text.contains("RAND") && !text.contains("NOW") && !text.contains("AGO") &&
        !text.contains("GetCurrent")) {
      ASSERT_EQ(RunAll(text, source, {.page_rows = 1}).value(), *rows) << text;
    }
    if (const auto plan = Query::Compile(text)->ClientPlan(false)) {
      std::string rewritten((**parser.Parse(*plan))["rewrittenQuery"].string());
      constexpr std::string_view kMark = "{documentdb-formattableorderbyquery-filter}";
      if (rewritten.contains(kMark)) rewritten.replace(rewritten.find(kMark), kMark.size(), "true");
      ASSERT_TRUE(rewritten.empty() || Query::Compile(rewritten))
          << text << " became " << rewritten;
    }
  }
  EXPECT_GT(answered, 1500);
}

}  // namespace
}  // namespace parallax::lang::nosql
