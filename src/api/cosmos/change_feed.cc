#include "api/cosmos/change_feed.h"

#include <string>
#include <string_view>
#include <utility>

#include "api/cosmos/query_scope.h"
#include "api/cosmos/replies.h"
#include "api/cosmos/signature.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "feed/change_writer.h"
#include "feed/page.h"
#include "feed/versions.h"
#include "store/resource_id.h"

namespace parallax::api::cosmos {
namespace {

using feed::Mode;

constexpr std::string_view kModeHeader = "a-im";
constexpr std::string_view kFormatHeader = "x-ms-cosmos-changefeed-wire-format-version";
constexpr std::string_view kEnvelopeFormat = "2021-09-15";

Result<Mode> ModeOf(const net::Request& request) {
  const std::string_view mode = request.Header(kModeHeader);
  if (EqualsIgnoreAsciiCase(mode, "Incremental Feed")) return Mode::kLatestVersion;
  if (EqualsIgnoreAsciiCase(mode, "Full-Fidelity Feed")) return Mode::kAllVersions;
  return Fail(ErrorCode::kUnsupported,
              "the change feed mode '{}' is not supported: A-IM must be 'Incremental Feed' or "
              "'Full-Fidelity Feed'",
              Abbreviate(mode));
}

// Java's newer processor asks for envelopes in the latest-version mode too.
Result<bool> WantsEnvelopes(const net::Request& request, Mode mode) {
  const std::string_view format = request.Header(kFormatHeader);
  if (format == kEnvelopeFormat) return true;
  if (format.empty() && mode == Mode::kLatestVersion) return false;
  return Fail(ErrorCode::kUnsupported,
              "this format of the change feed is not supported: {} must be {}", kFormatHeader,
              kEnvelopeFormat);
}

Status ReadScope(const Call& call, feed::PageRequest& page) {
  const store::PartitionScheme& scheme = call.container->settings.partitioning;
  ASSIGN_OR_RETURN(page.keys, KeySpanOf(call));
  if (page.keys.start >= page.keys.end) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "the range, the feed range and the partition key of this request have no key in common");
  }
  page.range = scheme.RangeOf(page.keys.start);
  if (page.keys.end > scheme.RangeStart(page.range + 1)) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "the change feed is read one partition key range at a time: name one in {}, or give "
        "a partition key",
        kRangeHeader);
  }
  return {};
}

// A client that began at a time may go on sending it beside its token, and then both apply.
Status ReadStart(const net::Request& request, feed::PageRequest& page) {
  std::string_view token = request.Header("if-none-match");
  const std::string_view time = request.Header("if-modified-since");
  if (page.mode == Mode::kAllVersions && (token.empty() || !time.empty())) {
    return Fail(
        ErrorCode::kInvalidArgument,
        "the all-versions-and-deletes feed starts from now or from a continuation, not from "
        "the beginning or a time");
  }
  if (!time.empty()) {
    const std::optional<Timestamp> since = ParseHttpDate(time);
    if (!since)
      return Fail(ErrorCode::kInvalidArgument, "If-Modified-Since must be an RFC 1123 date");
    page.since = *since;
  }
  if (token.empty()) return {};
  if (token.size() > 2 && token.starts_with('"') && token.ends_with('"'))
    token = token.substr(1, token.size() - 2);
  page.after = ParseNumber<store::Lsn>(token);
  if (page.after || token == "*") return {};
  return Fail(ErrorCode::kInvalidArgument,
              "If-None-Match must be * or the etag of a page of the change feed, not '{}'",
              Abbreviate(token));
}

Result<feed::PageRequest> ReadRequest(const Call& call) {
  feed::PageRequest page{.container = call.container->id, .stop = call.client_gone};
  ASSIGN_OR_RETURN(page.mode, ModeOf(call.request));
  ASSIGN_OR_RETURN(page.most_changes, call.PageSize());
  RETURN_IF_ERROR(ReadScope(call, page));
  RETURN_IF_ERROR(ReadStart(call.request, page));
  return page;
}

}  // namespace

bool AsksForChanges(const net::Request& request) { return !request.Header(kModeHeader).empty(); }

Answer ReadChangeFeed(const Call& call) {
  ASSIGN_OR_RETURN(const feed::PageRequest request, ReadRequest(call));
  ASSIGN_OR_RETURN(const bool wants_envelopes, WantsEnvelopes(call.request, request.mode));
  FeedPage page(store::ResourceId::Of(*call.container).ToString(), "Documents");
  feed::ChangeWriter writer(*call.container);
  const auto add = [&](const store::Change& change) -> Result<std::size_t> {
    std::optional<store::Document> previous;
    if (request.mode == Mode::kAllVersions) {
      ASSIGN_OR_RETURN(previous, feed::ReadPrevious(call.store, request.container, change));
    }
    if (wants_envelopes) {
      RETURN_IF_ERROR(writer.AppendEnvelope(page.Add(), change, previous));
    } else {
      writer.AppendDocument(page.Add(), change);
    }
    return page.bytes();
  };
  ASSIGN_OR_RETURN(const feed::PageEnd end, feed::ReadPage(call.store, request, add));

  const bool has_nothing_new = page.count() == 0;
  net::Response response = has_nothing_new ? MakeResponse(304, "") : std::move(page).Finish();
  if (has_nothing_new) response.AddHeader("x-ms-item-count", "0");
  response.AddHeader("etag", Formatted("\"{}\"", end.token));
  AddUsage(response, call, request.range);
  return response;
}

void AddUsage(net::Response& response, const Call& call, std::optional<store::RangeId> range) {
  if (!call.request.Flag("x-ms-documentdb-populatequotainfo")) return;
  const Result<store::LogEnd> end = call.store.EndOfLog(call.container->id);
  if (!end) return;
  store::Usage total;
  for (store::RangeId each = 0; each < store::kRangesPerContainer; ++each) {
    if (range.value_or(each) != each) continue;
    total.documents += end->usage[each].documents;
    total.bytes += end->usage[each].bytes;
  }
  // Java reads the usage only beside a quota with the same names in the same order. -1 is no limit.
  response.AddHeader("x-ms-resource-quota",
                     "documentSize=-1;documentsSize=-1;documentsCount=-1;collectionSize=-1;");
  const std::uint64_t kibibytes = (total.bytes + limits::kKibibyte - 1) / limits::kKibibyte;
  response.AddHeader(
      "x-ms-resource-usage",
      Formatted("documentSize={0};documentsSize={1};documentsCount={2};collectionSize={1};",
                total.bytes / limits::kMebibyte, kibibytes, total.documents));
}

}  // namespace parallax::api::cosmos
