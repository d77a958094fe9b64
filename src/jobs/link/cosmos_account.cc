#include "jobs/link/cosmos_account.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ctime>
#include <ranges>
#include <set>
#include <utility>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "store/item.h"

namespace parallax::jobs::link {
namespace {

using document::Value;

constexpr int kAttempts = 8;
constexpr auto kFirstRetry = std::chrono::milliseconds(10);
// After this long, throttling is reported as a failure, so that the operator sees it.
constexpr auto kThrottlePatience = std::chrono::seconds(60);
constexpr double kLongestRetryAfterMilliseconds = 60'000;
constexpr int kSessionNotReadable = 1002;  // A sub-status of 404.
constexpr std::string_view kPageSize = "x-ms-max-item-count: 1000";

std::string HttpDateNow() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT",
                                     gmtime_r(&now, &parts))};
}

std::string JoinSteps(std::span<const std::string> steps) {
  return std::ranges::to<std::string>(std::views::join_with(steps, '/'));
}

std::string Authorization(std::string_view key, bool is_post, std::span<const std::string> steps,
                          std::string_view date) {
  const bool is_feed = steps.size() % 2 == 1;
  const std::string text = Formatted(
      "{}\n{}\n{}\n{}\n\n", is_post ? "post" : "get", steps[steps.size() - (is_feed ? 1 : 2)],
      JoinSteps(steps.first(steps.size() - is_feed)), AsciiLower(date));
  return EncodePercent("type=master&ver=1.0&sig=" + EncodeBase64(HmacSha256(key, text)));
}

// JSON in ASCII alone, as a header needs.
std::string EscapeNonAscii(std::string_view json) {
  std::string ascii;
  for (std::size_t i = 0; i < json.size();) {
    const auto lead = static_cast<unsigned char>(json[i++]);
    if (lead < 0x7F) {
      ascii += static_cast<char>(lead);
      continue;
    }
    std::uint32_t point = lead & (0x7FU >> std::countl_one(lead));
    for (; i < json.size() && IsUtf8Continuation(json[i]); ++i)
      point = point << 6 | (json[i] & 0x3F);
    if (point > 0xFFFF) ascii += Formatted("\\u{:04x}", 0xD7C0 + (point >> 10));
    ascii += Formatted("\\u{:04x}", point > 0xFFFF ? 0xDC00 + (point & 0x3FF) : point);
  }
  return ascii;
}

std::vector<std::string> StepsTo(const Name& name, std::string feed) {
  return {"dbs", name.database, "colls", name.container, std::move(feed)};
}

}  // namespace

void Throttle::Delay(std::chrono::duration<double> time) {
  const std::scoped_lock lock(mutex_);
  ready_ = std::max(ready_, std::chrono::steady_clock::now()) +
           std::chrono::duration_cast<std::chrono::nanoseconds>(time);
}

Status Throttle::Wait(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto ready = ready_;
  lock.unlock();
  return SleepUntil(ready, stop);
}

Result<std::unique_ptr<CosmosAccount>> CosmosAccount::Make(const Settings& settings,
                                                           Throttle& throttle) {
  ASSIGN_OR_RETURN(auto endpoint, trigger::Endpoint::Make({.url = settings.endpoint,
                                                           .certificate = settings.certificate}));
  return std::unique_ptr<CosmosAccount>(new CosmosAccount(settings, throttle, std::move(endpoint)));
}

Result<int> CosmosAccount::SendOnce(const Request& request, const std::stop_token& stop) {
  RETURN_IF_ERROR(throttle_.Wait(stop));
  const std::string date = HttpDateNow();
  std::vector<std::string> headers = request.headers;
  headers.emplace_back("x-ms-version: 2020-07-15");
  headers.emplace_back("x-ms-cosmos-sdk-supportedcapabilities: 1");  // It can follow a merge.
  headers.push_back("x-ms-date: " + date);
  headers.push_back("authorization: " +
                    Authorization(settings_.key, !request.body.empty(), request.steps, date));
  std::string path;
  for (const std::string& step : request.steps) path += '/' + EncodePercent(step);
  ASSIGN_OR_RETURN(const int status, endpoint_->Fetch(path, headers, request.body, stop));

  const auto number = [&](const char* header, double fallback, double most) {
    const double given = ParseNumber<double>(endpoint_->ReplyHeader(header)).value_or(fallback);
    return given >= 0 ? std::min(given, most) : fallback;
  };
  using Seconds = std::chrono::duration<double>;
  if (const auto budget = static_cast<double>(settings_.request_units_per_second); budget > 0)
    throttle_.Delay(Seconds(number("x-ms-request-charge", 1, 1e6) / budget));
  if (status == 429) {
    throttle_.Delay(
        Seconds(number("x-ms-retry-after-ms", 1000, kLongestRetryAfterMilliseconds) / 1000));
  }
  return status;
}

std::unexpected<Error> CosmosAccount::Refusal(int status) {
  const int substatus = ParseNumber<int>(endpoint_->ReplyHeader("x-ms-substatus")).value_or(0);
  ErrorCode code = ErrorCode::kUnavailable;
  if (status == 400) code = ErrorCode::kInvalidArgument;
  if (status == 401 || status == 403) code = ErrorCode::kForbidden;
  if (status == 404 && substatus != kSessionNotReadable) code = ErrorCode::kNotFound;
  if (status == 410) code = ErrorCode::kPreconditionFailed;
  const auto body = parser_.Parse(endpoint_->reply());
  const std::string_view message = body ? (**body)["message"].string() : "";
  return Fail(code, "{} answered {}{}: {}", settings_.origin, status,
              status == 401 ? ", so the AccountKey or this machine's clock is wrong" : "",
              Utf8Prefix(message.substr(0, message.find_first_of("\r\n")), 300));
}

Result<const Value*> CosmosAccount::Send(const Request& request, const std::stop_token& stop) {
  const auto began = std::chrono::steady_clock::now();
  for (int failures = 0;;) {
    const Result<int> status = SendOnce(request, stop);
    const auto now = std::chrono::steady_clock::now();
    if (status == 304) return nullptr;
    if (status == 200) {
      const auto reply = parser_.ParseObject(endpoint_->reply());
      if (reply) return reply;
      return Fail(ErrorCode::kUnavailable, "cannot read the reply of {}: {}", settings_.origin,
                  reply.error().message);
    }
    if (status == 429 && now - began < kThrottlePatience) continue;
    const Error error = status ? Refusal(*status).error() : status.error();
    if (error.code != ErrorCode::kUnavailable || status == 429 || ++failures == kAttempts ||
        now - began > std::chrono::seconds(10)) {
      return std::unexpected(error);
    }
    RETURN_IF_ERROR(SleepUntil(now + kFirstRetry * (1 << (failures - 1)), stop));
  }
}

Status CosmosAccount::ReadAll(const std::vector<std::string>& steps, std::string_view property,
                              const std::function<void(const Value&)>& visit,
                              const std::stop_token& stop) {
  std::string continuation;
  do {
    Request request{steps, {std::string(kPageSize)}};
    if (!continuation.empty()) request.headers.push_back("x-ms-continuation: " + continuation);
    ASSIGN_OR_RETURN(const Value* page, Send(request, stop));
    if (page == nullptr || !(*page)[property].is(document::Type::kArray))
      return Fail(ErrorCode::kUnavailable, "{} does not answer as Cosmos DB does",
                  settings_.origin);
    for (const Value& item : (*page)[property]) visit(item);
    continuation = endpoint_->ReplyHeader("x-ms-continuation");
  } while (!continuation.empty());
  return {};
}

Result<std::vector<CosmosAccount::Remote>> CosmosAccount::List(const std::stop_token& stop) {
  const Name& scope = settings_.scope;
  std::vector<std::string> databases = {scope.database};
  if (scope.database.empty()) {
    databases.clear();
    const auto add = [&](const Value& each) { databases.emplace_back(each["id"].string()); };
    RETURN_IF_ERROR(ReadAll({"dbs"}, "Databases", add, stop));
  }
  std::vector<Remote> remotes;
  for (const std::string& database : databases) {
    const auto add = [&](const Value& each) {
      if (!scope.container.empty() && each["id"].string() != scope.container) return;
      remotes.push_back({{database, std::string(each["id"].string())},
                         std::string(each["_rid"].string()),
                         std::string(each.json())});
    };
    RETURN_IF_ERROR(ReadAll({"dbs", database, "colls"}, "DocumentCollections", add, stop));
  }
  return remotes;
}

Result<std::vector<Name>> CosmosAccount::ListNames(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<Remote> remotes, List(stop));
  return std::ranges::to<std::vector>(std::views::transform(remotes, &Remote::name));
}

Status CosmosAccount::Reslice(const Remote& remote, std::vector<Slice>& slices,
                              const std::stop_token& stop) {
  std::vector<Slice> ranges;
  std::set<std::string> parents;
  const auto add = [&](const Value& range) {
    ranges.push_back({std::string(range["minInclusive"].string()),
                      std::string(range["maxExclusive"].string()),
                      std::string(range["id"].string())});
    parents.insert_range(range["parents"].strings());
  };
  RETURN_IF_ERROR(ReadAll(StepsTo(remote.name, "pkranges"), "PartitionKeyRanges", add, stop));
  std::erase_if(ranges, [&](const Slice& range) { return parents.contains(range.range); });
  std::ranges::sort(ranges, {}, &Slice::start);
  const auto leaves_gap = [](const Slice& a, const Slice& b) { return a.end != b.start; };
  if (ranges.empty() || !ranges.front().start.empty() || ranges.back().end != Slice().end ||
      std::ranges::adjacent_find(ranges, leaves_gap) != ranges.end()) {
    return Fail(ErrorCode::kUnavailable, "the partition key ranges of '{}' do not cover it",
                remote.name.path());
  }
  std::vector<Slice> pieces;
  for (const Slice& slice : slices) {
    auto range = std::ranges::upper_bound(ranges, slice.start, {}, &Slice::end);
    for (; range != ranges.end() && range->start < slice.end; ++range) {
      Slice& piece = pieces.emplace_back(slice);
      piece.start = std::max(slice.start, range->start);
      piece.end = std::min(slice.end, range->end);
      piece.is_whole_range = piece.start == range->start && piece.end == range->end;
      if (std::exchange(piece.range, range->range) != range->range) piece.session.clear();
    }
  }
  slices = std::move(pieces);
  return {};
}

Result<const Value*> CosmosAccount::ReadSlice(const Remote& remote, Request request,
                                              std::vector<Slice>& slices, std::size_t index,
                                              const std::stop_token& stop) {
  request.steps = StepsTo(remote.name, "docs");
  request.headers.emplace_back(kPageSize);
  if (!remote.rid.empty())
    request.headers.push_back("x-ms-cosmos-intended-collection-rid: " + remote.rid);
  const std::size_t common = request.headers.size();
  const bool is_query = !request.body.empty();
  for (int attempt = 1;; ++attempt) {
    if (attempt > 1 || slices[index].range.empty()) RETURN_IF_ERROR(Reslice(remote, slices, stop));
    const Slice& slice = slices[index];
    std::vector<std::string>& headers = request.headers;
    headers.resize(common);
    headers.push_back("x-ms-documentdb-partitionkeyrangeid: " + slice.range);
    if (!slice.is_whole_range) {
      headers.emplace_back("x-ms-read-key-type: EffectivePartitionKeyRange");
      // That is how libcurl is told to send an empty header.
      headers.push_back(slice.start.empty() ? "x-ms-start-epk;" : "x-ms-start-epk: " + slice.start);
      headers.push_back("x-ms-end-epk: " + slice.end);
    }
    if (!slice.token.empty())
      headers.push_back((is_query ? "x-ms-continuation: " : "If-None-Match: ") + slice.token);
    if (is_query && !slice.session.empty())
      headers.push_back("x-ms-session-token: " + slice.session);
    Result<const Value*> page = Send(request, stop);
    if (page || page.error().code != ErrorCode::kPreconditionFailed || attempt == kAttempts)
      return page;
    // Nothing is then assumed of a query's continuation in another range.
    if (is_query) slices[index].token.clear();
    RETURN_IF_ERROR(
        SleepUntil(std::chrono::steady_clock::now() + kFirstRetry * (1 << (attempt - 1)), stop));
  }
}

Result<const Value*> CosmosAccount::ReadFeed(const Remote& remote, Feed feed,
                                             std::vector<Slice>& slices, std::size_t index,
                                             const std::stop_token& stop) {
  Request request{.headers = {"A-IM: Incremental Feed"}};
  if (feed == Feed::kAllVersions) {
    request.headers = {"A-IM: Full-Fidelity Feed",
                       "x-ms-cosmos-changefeed-wire-format-version: 2021-09-15"};
  }
  ASSIGN_OR_RETURN(const Value* page, ReadSlice(remote, std::move(request), slices, index, stop));
  const std::string etag = endpoint_->ReplyHeader("etag");
  if (etag.empty() || (page != nullptr && !(*page)["Documents"].is(document::Type::kArray)))
    return Fail(ErrorCode::kUnavailable, "{} gave a malformed change feed", settings_.origin);
  slices[index].token = etag;
  slices[index].session = endpoint_->ReplyHeader("x-ms-session-token");
  return page != nullptr ? &(*page)["Documents"] : nullptr;
}

Result<const Value*> CosmosAccount::ReadQuery(const Remote& remote, std::string_view query,
                                              std::vector<Slice>& slices, std::size_t index,
                                              const std::stop_token& stop) {
  Request request{.headers = {"Content-Type: application/query+json",
                              "x-ms-documentdb-isquery: True",
                              "x-ms-documentdb-query-enablecrosspartition: True"}};
  document::JsonWriter(request.body).BeginObject().Key("query").String(query).EndObject();
  ASSIGN_OR_RETURN(const Value* page, ReadSlice(remote, std::move(request), slices, index, stop));
  if (page == nullptr || !(*page)["Documents"].is(document::Type::kArray))
    return Fail(ErrorCode::kUnavailable, "{} gave a malformed page", settings_.origin);
  slices[index].token = endpoint_->ReplyHeader("x-ms-continuation");
  return &(*page)["Documents"];
}

Status CosmosAccount::Scan(const store::Container& local, const Visitor& visit,
                           const std::stop_token& stop) {
  const Remote remote{{local.database_name, local.name}};
  std::vector<Slice> slices(1);
  while (!slices.empty()) {
    ASSIGN_OR_RETURN(const Value* page, ReadQuery(remote, "SELECT * FROM c", slices, 0, stop));
    for (const Value& document : *page) RETURN_IF_ERROR(RowOfItem(local, document).and_then(visit));
    if (slices.front().token.empty()) slices.erase(slices.begin());
  }
  return {};
}

Result<Row> CosmosAccount::Fetch(const store::Container& local, std::string_view like,
                                 const std::stop_token& stop) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const Value* model, parser.ParseObject(like));
  std::string values;
  document::JsonWriter json(values);
  json.BeginArray();
  for (const std::vector<std::string>& path : local.settings.partitioning.properties()) {
    const Value& value = model->At(path);
    value.exists() ? json.Write(value) : json.Json("{}");
  }
  json.EndArray();
  Request request{StepsTo({local.database_name, local.name}, "docs"),
                  {"x-ms-documentdb-partitionkey: " + EscapeNonAscii(values)}};
  request.steps.emplace_back((*model)["id"].string());
  const Result<const Value*> found = Send(request, stop);
  if (found && *found != nullptr) return RowOfItem(local, **found);
  if (!found && found.error().code != ErrorCode::kNotFound) return std::unexpected(found.error());
  ASSIGN_OR_RETURN(store::DocumentKey key, KeyOfItem(local, *model));
  return Row{Row::Kind::kGone, std::move(key)};
}

Result<store::DocumentKey> KeyOfItem(const store::Container& local, const Value& document) {
  const std::string_view id = document["id"].string();
  const Result<store::PartitionKey> partition = local.settings.partitioning.KeyOf(document);
  if (partition && !id.empty()) return store::DocumentKey::Of(*partition, id);
  return Fail(ErrorCode::kUnsupported, "document '{}' of '{}' has no usable key: {}",
              Abbreviate(id), local.path(), partition ? "it has no id" : partition.error().message);
}

Result<Row> RowOfItem(const store::Container& local, const Value& document) {
  Result<store::Item> item = store::MakeItem(local, document);
  if (item) {
    return Row{Row::Kind::kPut, std::move(item->key), std::move(item->body),
               Timestamp(std::chrono::seconds(document["_ts"].integer()))};
  }
  ASSIGN_OR_RETURN(store::DocumentKey key, KeyOfItem(local, document));
  return Row{Row::Kind::kLeftOut, std::move(key),
             Formatted("'{}': {}", Abbreviate(document["id"].string()), item.error().message)};
}

}  // namespace parallax::jobs::link
