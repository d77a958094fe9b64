#include "lang/nosql/ranking.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "base/format.h"
#include "base/limits.h"
#include "document/parser.h"
#include "lang/nosql/spelling.h"

namespace parallax::lang::nosql {
namespace {

// These two are as in Cosmos DB, so that results are too.
constexpr std::uint64_t kFewestCandidates = 120;
constexpr double kRankDamping = 60;

// Each score is written out several times in each query.
constexpr std::size_t kMostScoreBytes = 128 * limits::kKibibyte;
constexpr std::size_t kBytesPerTerm = 40;

bool IsText(const SortKey& key) { return key.expression.calls("FullTextScore"); }

// Terms may be arguments, or an array as the first SDKs wrote them.
std::vector<std::string> TermsOf(const Expression& score) {
  std::vector<std::string> terms;
  const auto add = [&](std::string_view /*name*/, const Value& term) {
    return term.AppendJson(terms.emplace_back());
  };
  for (const Expression& operand : std::span(score.operands).subspan(1)) {
    operand.constant.is(Kind::kArray) ? operand.constant.ForEach(add) : add({}, operand.constant);
  }
  return terms;
}

Result<TextStatistics> ReadStatistics(const Select& select, std::string_view row) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(row));
  TextStatistics statistics{std::string((*json)["documentCount"].json())};
  auto next = (*json)["fullTextStatistics"].begin();
  for (const SortKey& key : select.order_by) {
    TextStatistics::OfScore& score = statistics.scores.emplace_back();
    if (!IsText(key)) continue;
    score = {std::string((*next)["totalWordCount"].json()),
             std::string((*next)["hitCounts"].json())};
    ++next;
  }
  return statistics;
}

struct Hit {
  std::string row;
  std::vector<double> scores;
  double fused = 0;
};

// Reciprocal rank fusion. Equal scores share a rank, and ties stay in the order that they were in.
void Fuse(const Select& select, std::vector<Hit>& hits) {
  std::vector<std::size_t> order(hits.size());
  std::ranges::iota(order, 0);
  for (std::size_t key = 0; key < select.order_by.size(); ++key) {
    const SortKey& sort = select.order_by[key];
    const auto badness = [&](std::size_t hit) {
      return sort.is_descending ? -hits[hit].scores[key] : hits[hit].scores[key];
    };
    std::ranges::sort(order, {}, badness);
    double rank = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (i == 0 || badness(order[i]) != badness(order[i - 1])) ++rank;
      hits[order[i]].fused += sort.weight / (kRankDamping + rank);
    }
  }
  std::ranges::stable_sort(hits, std::greater(), &Hit::fused);
}

}  // namespace

TextStatistics TextStatistics::Marks(const Select& select) {
  constexpr std::string_view kStart = "{documentdb-formattablehybridsearchquery";
  TextStatistics marks{Formatted("{}-totaldocumentcount}}", kStart)};
  for (std::size_t i = 0; i < select.order_by.size(); ++i) {
    marks.scores.emplace_back(Formatted("{}-totalwordcount-{}}}", kStart, i),
                              Formatted("{}-hitcountsarray-{}}}", kStart, i));
  }
  return marks;
}

Status RankedQueries::Check() const {
  std::size_t bytes = 0;
  for (const SortKey& key : select_.order_by) {
    const Expression& score = key.expression;
    bytes += score.text.size();
    if (IsText(key)) {
      for (const Expression& term : std::span(score.operands).subspan(1)) {
        const std::size_t terms = term.constant.is(Kind::kArray) ? term.constant.Count() : 1;
        bytes += term.constant.bytes() + terms * (score.operands[0].text.size() + kBytesPerTerm);
      }
    }
    if (bytes <= kMostScoreBytes) continue;
    return syntax::At(
        score.position,
        Fail(ErrorCode::kInvalidArgument,
             "the scores of ORDER BY RANK may take {} KiB, counting their text again for each term",
             kMostScoreBytes / limits::kKibibyte));
  }
  return {};
}

bool RankedQueries::needs_statistics() const {
  return std::ranges::any_of(select_.order_by, IsText);
}

std::string RankedQueries::StatisticsQuery() const {
  std::string counts;
  for (const SortKey& key : select_.order_by) {
    if (!IsText(key)) continue;
    const std::string_view text = key.expression.operands[0].text;
    const std::vector<std::string> terms = TermsOf(key.expression);
    counts +=
        Formatted(R"({}{{"totalWordCount": SUM(_FullTextWordCount({})), "hitCounts": [{}]}})",
                  counts.empty() ? "" : ", ", text, CommaList(terms.size(), [&](std::size_t i) {
                    return Formatted("COUNTIF(FullTextContains({}, {}))", text, terms[i]);
                  }));
  }
  return Formatted("SELECT COUNT(1) AS documentCount, [{}] AS fullTextStatistics\nFROM {}", counts,
                   select_.from_text);
}

std::uint64_t RankedQueries::candidates() const {
  constexpr std::uint64_t kMost = std::numeric_limits<std::int32_t>::max();
  if (select_.limit == 0) return 0;
  return std::clamp(2 * (select_.offset + select_.limit.value_or(kMost)), kFewestCandidates, kMost);
}

std::string RankedQueries::Score(std::size_t key, const TextStatistics& statistics) const {
  const SortKey& sort = select_.order_by[key];
  const Expression& score = sort.expression;
  if (!IsText(sort)) return Formatted("_Score({}{})", IsNearestLeast(score) ? "-" : "", score.text);
  const std::vector<std::string> terms = TermsOf(score);
  return Formatted("_FullTextScore({}, [{}], {}, {}, {})", score.operands[0].text,
                   CommaList(terms.size(), [&](std::size_t i) { return terms[i]; }),
                   statistics.documents, statistics.scores[key].words, statistics.scores[key].hits);
}

std::string RankedQueries::ScoreQuery(std::size_t key, const TextStatistics& statistics,
                                      std::string_view filter) const {
  const auto score_or_worst = [&](std::size_t i) {
    const SortKey& sort = select_.order_by[i];
    const std::string_view least = IsText(sort) ? "-1" : "-1e300";
    return Formatted("({} ?? {})", Score(i, statistics), sort.is_descending ? least : "1e300");
  };
  return Formatted(R"(SELECT TOP {0} {1}._rid, [{{"item": {2}}}] AS orderByItems, )"
                   R"({{"payload": {3}, "componentScores": [{4}]}} AS payload)"
                   "\nFROM {5}\nWHERE {6}\nORDER BY {2}{7}",
                   candidates(), select_.sources[0].alias, Score(key, statistics),
                   SpellProjection(select_, [](const Expression& item) { return item.text; }),
                   CommaList(select_.order_by.size(), score_or_worst), select_.from_text,
                   SpellFilter(select_, filter),
                   select_.order_by[key].is_descending ? " DESC" : "");
}

Result<RankedQueries::Rows> RankedQueries::Run(
    const std::function<Result<Rows>(std::string_view)>& run) const {
  TextStatistics statistics;
  if (needs_statistics()) {
    ASSIGN_OR_RETURN(const Rows counts, run(StatisticsQuery()));
    ASSIGN_OR_RETURN(statistics, ReadStatistics(select_, counts.at(0)));
  }
  document::Parser parser;
  std::set<std::string> documents;
  std::vector<Hit> hits;
  for (std::size_t key = 0; key < select_.order_by.size(); ++key) {
    ASSIGN_OR_RETURN(const Rows rows, run(ScoreQuery(key, statistics, "true")));
    for (const std::string& row : rows) {
      ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(row));
      const document::Value& payload = (*json)["payload"];
      if (!payload["payload"].exists() || !documents.emplace((*json)["_rid"].json()).second)
        continue;
      Hit& hit = hits.emplace_back(std::string(payload["payload"].json()));
      for (const document::Value& score : payload["componentScores"])
        hit.scores.push_back(score.number());
    }
  }
  Fuse(select_, hits);
  Rows rows;
  for (std::size_t i = select_.offset; i < hits.size() && rows.size() != select_.limit; ++i)
    rows.push_back(std::move(hits[i].row));
  return rows;
}

}  // namespace parallax::lang::nosql
