#include "api/cosmos/session.h"

#include "api/cosmos/replies.h"
#include "base/encoding.h"
#include "base/text.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

constexpr std::string_view kLevelHeader = "x-ms-consistency-level";
constexpr std::string_view kTokenHeader = "x-ms-session-token";

// Written range:version#lsn, with any number of #region=lsn after it, or just range:lsn.
struct Token {
  std::size_t range = 0;
  std::int64_t version = 0;
  std::int64_t lsn = 0;

  // The version is the container's id, so that a client which outlives a container can read the
  // next one of that name, and so that a view takes its source's tokens. No id is below 2.
  bool IsOfEarlier(const store::Container& container) const {
    return version >= 2 && version < container.id;
  }
};

Result<Token> ParseToken(std::string_view text) {
  const std::vector<std::string_view> halves = Split(text, ':');
  const std::vector<std::string_view> parts = Split(halves.back(), '#');
  const auto range = ParseNumber<std::size_t>(halves.front());
  const auto version = ParseNumber<std::int64_t>(parts.size() > 1 ? parts[0] : "0");
  const auto lsn = ParseNumber<std::int64_t>(parts[parts.size() > 1 ? 1 : 0]);
  if (halves.size() != 2 || !range || !version || !lsn) {
    return Fail(ErrorCode::kInvalidArgument, "{} is not of the form range:version#lsn",
                kTokenHeader);
  }
  return Token{*range, *version, *lsn};
}

bool IsAnyOf(std::string_view level, std::string_view one, std::string_view other) {
  return EqualsIgnoreAsciiCase(level, one) || EqualsIgnoreAsciiCase(level, other);
}

bool NeedsNoSession(std::string_view level) {
  return IsAnyOf(level, "Eventual", "ConsistentPrefix");
}

// Nothing if the request may read any range, or if its route is about to refuse it.
std::optional<store::RangeId> RangeRead(const Call& call) {
  if (const auto partition = call.Partition()) return partition->range;
  return call.Range().value_or(std::nullopt);
}

}  // namespace

Status CheckConsistencyLevel(const Call& call) {
  const std::string_view level = call.request.Header(kLevelHeader);
  if (IsAnyOf(level, "", "Session") || NeedsNoSession(level)) return {};
  if (IsAnyOf(level, "Strong", "BoundedStaleness")) {
    return Fail(ErrorCode::kInvalidArgument,
                "the consistency level {} is stronger than the account's, which is Session", level);
  }
  return Fail(ErrorCode::kInvalidArgument, "{} does not name a consistency level", kLevelHeader);
}

bool AcceptsStale(const Call& call) {
  return NeedsNoSession(call.request.Header(kLevelHeader)) &&
         call.request.Header(kTokenHeader).empty();
}

Status CheckSessionToken(const Call& call) {
  const std::string_view header = call.request.Header(kTokenHeader);
  if (header.empty() || NeedsNoSession(call.request.Header(kLevelHeader))) return {};
  ASSIGN_OR_RETURN(const store::LogEnd end, call.store.EndOfLog(call.container->id));
  for (const std::string_view text : Split(header, ',')) {
    ASSIGN_OR_RETURN(const Token token, ParseToken(TrimWhitespace(text)));
    if (token.range >= end.lsns.size() || std::cmp_less_equal(token.lsn, end.lsns[token.range]) ||
        token.IsOfEarlier(*call.container) ||
        RangeRead(call).value_or(token.range) != token.range) {
      continue;
    }
    return WithSubStatus(
        Fail(ErrorCode::kNotFound, "the session token asks for LSN {}, and range {} has reached {}",
             token.lsn, token.range, end.lsns[token.range]),
        kSessionNotAvailable);
  }
  return {};
}

void AddCurrentSession(net::Response& response, const store::Store& store,
                       const store::Container& container, std::optional<store::RangeId> range) {
  const Result<store::LogEnd> end = store.EndOfLog(container.id);
  if (!end) return;
  std::string tokens;
  for (store::RangeId each = 0; each < store::kRangesPerContainer; ++each) {
    if (range.value_or(each) != each) continue;
    if (!tokens.empty()) tokens += ',';
    tokens.append(std::to_string(each)).append(":").append(std::to_string(container.id));
    tokens.append("#").append(std::to_string(end->lsns[each]));
  }
  response.AddHeader(kTokenHeader, tokens);
  // Without this, the Python SDK suspects a split and drops its map of the ranges.
  if (range) response.AddHeader(kRangeHeader, std::to_string(*range));
  response.AddHeader("x-ms-content-path", store::ResourceId::Of(container).ToString());
  response.AddHeader("x-ms-alt-content-path", "dbs/" + EncodePercent(container.database_name) +
                                                  "/colls/" + EncodePercent(container.name));
}

void AddCurrentSession(net::Response& response, const Call& call) {
  AddCurrentSession(response, call.store, *call.container, RangeRead(call));
}

}  // namespace parallax::api::cosmos
