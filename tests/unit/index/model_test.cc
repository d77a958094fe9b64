// Random queries give the same rows, in the same order, with an index as with a scan of everything.
#include <array>
#include <stop_token>
#include <thread>

#include "base/format.h"
#include "index/fixture.h"
#include "support/random_json.h"

namespace parallax::index {
namespace {

using test::Dice;

constexpr auto kPolicies = std::to_array<std::string_view>({
    "null",
    R"({"includedPaths":[{"path":"/a/?"},{"path":"/tags/[]/?"}],"excludedPaths":[{"path":"/*"}]})",
    R"({"includedPaths":[{"path":"/*"},{"path":"/o/x/?"}],"excludedPaths":[{"path":"/o/*"},{"path":"/b/?"}]})",
    R"({"compositeIndexes":[[{"path":"/a"},{"path":"/b"}],[{"path":"/b","order":"descending"},{"path":"/a"}],
        [{"path":"/p"},{"path":"/a","order":"descending"},{"path":"/o/x"}],[{"path":"/a"},{"path":"/_ts"}]]})",
    R"({"compositeIndexes":[[{"path":"/a"},{"path":"/b","order":"descending"}]],"excludedPaths":[{"path":"/*"}]})",
    R"({"indexingMode":"none"})",
});
constexpr auto kPaths = std::to_array<std::string_view>(
    {"c.a", "c.a", "c.b", "c.b", "c.o.x", "c['o']['x']", "c.p", "c.id", "c._ts", "c.o", "c._etag"});

// Some strings differ only past the length at which a term is cut.
std::string Scalar(Dice& dice) {
  static constexpr auto kPlain = std::to_array<std::string_view>(
      {"null", "true", "false", "-0.0", "1.0", "0.5", "-1e300", "9007199254740993", R"("")",
       R"("a")", R"("ab")", R"("é\u0000")", R"("7")"});
  if (dice.OneIn(6))
    return Formatted(R"("{}{}")", std::string(116 + dice.Below(6), 'a'), dice.Below(3));
  return dice.OneIn(2) ? std::string(dice.Pick(kPlain)) : std::to_string(dice.Below(8));
}

std::string Document(Dice& dice, std::size_t id, bool is_sparse) {
  std::string json = Formatted(R"({{"id":"{}","p":{})", id, id % 3 == 0 ? 0 : id % 40);
  if (dice.OneIn(8)) return json + R"(,"gone":true})";
  const auto value = [&] { return dice.OneIn(12) ? test::RandomValue(dice, 1) : Scalar(dice); };
  if (!is_sparse || !dice.OneIn(4)) json += R"(,"a":)" + value();
  if (!dice.OneIn(5)) json += R"(,"b":)" + value();
  if (!dice.OneIn(3)) json += Formatted(R"(,"o":{{"x":{}}})", value());
  if (!dice.OneIn(3)) json += Formatted(R"(,"tags":[{},{},{{"x":{}}}])", value(), value(), value());
  return json + "}";
}

std::string Predicate(Dice& dice, int depth) {
  if (depth > 0 && dice.OneIn(2))
    return Formatted("({} {} {})", Predicate(dice, depth - 1), dice.OneIn(3) ? "OR" : "AND",
                     Predicate(dice, depth - 1));
  const std::string_view path = dice.Pick(kPaths);
  const std::string x = Scalar(dice);
  const std::string y = Scalar(dice);
  switch (dice.Below(17)) {
    case 0: return Formatted("{} IN ({}, {}, 3)", path, x, y);
    case 1: return Formatted("({} BETWEEN {} AND {})", path, x, y);
    case 2: return Formatted("STARTSWITH({}, {})", path, x);
    case 3: return Formatted("ARRAY_CONTAINS(c.tags, {})", x);
    case 4: return Formatted("ARRAY_CONTAINS(c.tags, {{x: {}}}, true)", x);
    case 5: return Formatted("EXISTS(SELECT 1 FROM t IN c.tags WHERE t > {} AND t <= {})", x, y);
    case 6: return Formatted("NOT ({})", Predicate(dice, 0));
    case 7:
      return Formatted(
          "{}({})",
          dice.Pick(std::array{"IS_NUMBER", "IS_STRING", "IS_NULL", "IS_BOOL", "IS_DEFINED"}),
          path);
    case 8: return Formatted("c.tags[1] = {}", x);
    case 11: return Formatted("c.p = {}", dice.Below(2));
    case 12: return Formatted("{} = {}", kPaths[dice.Below(4)], dice.Below(8));
    case 13:
      return dice.Pick(
          std::array{"STARTSWITH(c.id, '3')", "c.a LIKE 'a%'", "STARTSWITH(c.b, 'a')"});
    case 9:
    case 10:
      return Formatted("{} {} {}", path, dice.Pick(std::array{"<", "<=", ">", ">=", "!="}), x);
    default: return Formatted("{} = {}", path, x);
  }
}

// `guard` is a further condition.
std::string QueryText(Dice& dice, std::string_view guard = "true") {
  std::string text =
      Formatted("FROM c {} WHERE {}", dice.OneIn(8) ? "JOIN t IN c.tags" : "", guard);
  if (!dice.OneIn(4)) text += " AND " + Predicate(dice, 2);
  if (dice.OneIn(10)) return "SELECT c.b, COUNT(1) AS n " + text + " GROUP BY c.b";
  const std::size_t keys = dice.OneIn(3) ? 0 : 1 + dice.Below(2) + (dice.OneIn(8) ? 1 : 0);
  for (std::size_t i = 0; i < keys; ++i) {
    text += Formatted("{} {} {}", i == 0 ? " ORDER BY" : ",",
                      dice.OneIn(2) ? kPaths[dice.Below(5)] : dice.Pick(kPaths),
                      dice.OneIn(2) ? "DESC" : "ASC");
  }
  if (dice.OneIn(2)) text += Formatted(" OFFSET {} LIMIT {}", dice.Below(5), 1 + dice.Below(25));
  return (dice.OneIn(10) ? "SELECT DISTINCT VALUE c.b " : "SELECT VALUE [c.id, c._etag] ") + text;
}

// Any costs must give the same answers, and odd ones reach each way of searching with few
// documents.
Costs RandomCosts(Dice& dice) {
  return {.entry = 1 + dice.Below(100),
          .seek = dice.Below(300),
          .lookup = dice.Pick(std::array<std::size_t, 2>{10, 1000}),
          .scan = dice.Pick(std::array<std::size_t, 4>{1200, 10'000, 100'000, 10'000'000}),
          .trifle = dice.Pick(std::array<std::size_t, 4>{100, 5000, 50'000, 500'000})};
}

store::KeySpan RandomSpan(Dice& dice) {
  if (!dice.OneIn(4)) return {};
  const auto start = static_cast<char>(dice.Below(64));
  return {{start}, {static_cast<char>(start + dice.Below(32))}};
}

TEST_F(IndexTest, AgreesWithAScanThroughWritesRestartsTrimmingAndNewPolicies) {
  Dice dice(3);
  std::size_t indexed_reads = 0;
  std::size_t scanned_reads = 0;
  for (int round = 0; round < 36; ++round) {
    if (round % 2 == 0) {
      options_.costs = RandomCosts(dice);
      Restart();
    }
    if (round % 3 == 0) SetPolicy(kPolicies[round / 3 % kPolicies.size()]);
    if (dice.OneIn(4)) Must(store_->TrimLog(container_->id, Timestamp::max()));
    for (int writes = 0; writes < 6; ++writes) {
      std::vector<std::string> documents(1 + dice.Below(dice.OneIn(2) ? 3 : 80));
      for (std::string& document : documents)
        document = Document(dice, dice.Below(400), round > 12);
      Write(documents);
      if (writes == 1) WaitUntilBuilt();
      for (int queries = 0; queries < 8; ++queries) {
        const std::string text = QueryText(dice);
        const store::KeySpan span = RandomSpan(dice);
        const std::size_t page_rows =
            text.contains("LIMIT") ? 1 + dice.Below(9) : 40 + dice.Below(400);
        const Answer indexed = Indexed(text, page_rows, span);
        const Answer scanned = Scanned(text, span);
        ASSERT_EQ(indexed.rows, scanned.rows)
            << "round " << round << ", pages of " << page_rows << ": " << text;
        (indexed.documents_read < scanned.documents_read ? indexed_reads : scanned_reads) += 1;
      }
    }
  }
  EXPECT_GT(indexed_reads, scanned_reads / 3) << "the index was hardly used";
}

// The writer keeps the sum of `n` at zero, and never touches the documents under 200.
TEST_F(IndexTest, ShowsWholeTransactionsAndEveryUntouchedRowUnderConcurrentWrites) {
  Dice dice(4);
  options_.costs.scan = 1'000'000;
  Restart();
  std::vector<std::string> documents(200);
  for (std::size_t id = 0; id < documents.size(); ++id) documents[id] = Document(dice, id, true);
  Write(documents);
  const std::jthread writer([this](const std::stop_token& stop) {
    for (Dice own(5); !stop.stop_requested();) {
      const std::size_t pair = own.Below(30);
      const std::size_t amount = own.Below(100);
      Write({Formatted(R"({{"id":"x{}","p":1,"n":{},"a":{}}})", pair, amount, Scalar(own)),
             Formatted(R"({{"id":"y{}","p":2,"n":-{},"b":{}}})", pair, amount, Scalar(own))});
    }
  });
  for (int i = 0; i < 300; ++i) {
    if (i % 60 == 59) SetPolicy(kPolicies[i % 7 % 2 * 3]);
    const std::string text = QueryText(dice, "NOT IS_DEFINED(c.n)");
    ASSERT_EQ(Indexed(text, 20 + dice.Below(100)).rows, Scanned(text).rows) << text;
    ASSERT_EQ(Indexed("SELECT VALUE SUM(c.n) FROM c WHERE c.n > -1000").rows,
              std::vector<std::string>{"0"});
  }
}

}  // namespace
}  // namespace parallax::index
