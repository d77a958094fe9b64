#include "api/cosmos/session.h"

#include <algorithm>
#include <utility>
#include <vector>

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

bool NeedsNoSession(const Call& call) {
  return LevelAskedFor(call).value_or(region::Level::kSession) < region::Level::kSession;
}

// A token of a container that is not here is met only if that container is from before this one.
bool IsMet(const Token& token, const store::Store& store, store::ContainerId container) {
  if (token.version >= 2 && std::in_range<store::ContainerId>(token.version)) {
    const auto own = static_cast<store::ContainerId>(token.version);
    if (!store.EndOfLog(own)) return own < container;
    container = own;
  }
  const Result<store::LogEnd> end = store.EndOfLog(container);
  return end && (token.range >= end->lsns.size() ||
                 std::cmp_less_equal(token.lsn, end->lsns[token.range]));
}

// Nothing if the request may read any range, or if its route is about to refuse it.
std::optional<store::RangeId> RangeRead(const Call& call) {
  if (const auto partition = call.Partition()) return partition->range;
  return call.Range().value_or(std::nullopt);
}

}  // namespace

std::optional<region::Level> LevelAskedFor(const Call& call) {
  return region::ParseLevel(call.request.Header(kLevelHeader));
}

Status CheckConsistencyLevel(const Call& call) {
  if (call.request.Header(kLevelHeader).empty()) return {};
  const std::optional<region::Level> level = LevelAskedFor(call);
  if (!level)
    return Fail(ErrorCode::kInvalidArgument, "{} does not name a consistency level", kLevelHeader);
  const region::Level most = region::Consistency::Of(*call.catalog).level;
  if (*level <= most) return {};
  return Fail(ErrorCode::kInvalidArgument,
              "the consistency level {} is stronger than the account's, which is {}",
              region::LevelName(*level), region::LevelName(most));
}

bool HasSession(const Call& call) {
  return !call.request.Header(kTokenHeader).empty() && !NeedsNoSession(call);
}

std::function<bool()> SessionTest(const Call& call) {
  std::vector<Token> tokens;
  for (const std::string_view text : Split(call.request.Header(kTokenHeader), ',')) {
    const Result<Token> token = ParseToken(TrimWhitespace(text));  // Or it is refused later.
    if (token &&
        (call.container->settings.view || RangeRead(call).value_or(token->range) == token->range)) {
      tokens.push_back(*token);
    }
  }
  return [tokens = std::move(tokens), &store = call.store, id = call.container->id] {
    return std::ranges::all_of(tokens, [&](const Token& token) { return IsMet(token, store, id); });
  };
}

bool AcceptsStale(const Call& call) {
  return NeedsNoSession(call) && call.request.Header(kTokenHeader).empty();
}

Status CheckSessionToken(const Call& call) {
  if (!HasSession(call)) return {};
  ASSIGN_OR_RETURN(const store::LogEnd end, call.store.EndOfLog(call.container->id));
  for (const std::string_view text : Split(call.request.Header(kTokenHeader), ',')) {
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
