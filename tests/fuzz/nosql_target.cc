// An input is a query, which must give the same rows in small pages as in one. After a NUL may
// come bytes with which to garble its first continuation.

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "base/text.h"
#include "document/parser.h"
#include "fuzz.h"
#include "lang/nosql/query.h"

namespace parallax::fuzz {
namespace {

using lang::nosql::Query;

struct StoppedClock final : Clock {
  Timestamp Now() const override { return Timestamp(std::chrono::years(60)); }
};

lang::nosql::DocumentList LoadDocuments() {
  lang::nosql::DocumentList documents;
  const std::string lines = Contents("documents");
  int key = 1000;
  for (const std::string_view line : Split(lines, '\n'))
    documents.Add(std::to_string(key++), std::string(line));
  return documents;
}

Result<std::vector<std::string>> AllRows(const Query& query, std::size_t page_rows,
                                         std::string_view garbling = "") {
  static lang::nosql::DocumentList documents = LoadDocuments();
  static const StoppedClock clock;
  constexpr int kMostPages = 20;
  std::vector<std::string> rows;
  std::string token;
  for (int pages = 0; pages < kMostPages; ++pages) {
    ASSIGN_OR_RETURN(const lang::nosql::Page page,
                     query.Run(documents, {.page_rows = page_rows,
                                           .continuation = token,
                                           .clock = &clock,
                                           .time_limit = std::chrono::seconds(1)}));
    rows.append_range(page.rows);
    token = page.continuation;
    if (token.empty()) return rows;
    if (pages > 0) continue;
    for (std::size_t i = 0; i < token.size() && i < garbling.size(); ++i) token[i] ^= garbling[i];
  }
  return Fail(ErrorCode::kTooLarge, "too many pages");
}

}  // namespace

void FuzzNoSql(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\0'));
  if (!document::IsValidUtf8(text)) return;
  const Result<Query> query = Query::Compile(text);
  if (!query) return Require(document::IsValidUtf8(query.error().message), query.error().message);
  if (const Result<std::string> plan = query->ClientPlan(false)) RequireJson(*plan);

  const auto whole = AllRows(*query, 1000);
  if (!whole) return;
  for (const std::string& row : *whole) RequireJson(row);
  const std::string_view garbling = input.substr(std::min(text.size() + 1, input.size()));
  const auto paged = AllRows(*query, whole->size() / 3 + 1, garbling);
  const bool varies = AsciiLower(text).contains("rand");
  Require(!paged || !garbling.empty() || varies || *paged == *whole, "the pages have other rows");
}

}  // namespace parallax::fuzz
