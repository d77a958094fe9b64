#include "api/studio/activity.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

#include "api/cosmos/query_routes.h"
#include "base/thread_pool.h"
#include "document/json_writer.h"
#include "feed/sleep.h"

namespace parallax::api::studio {
namespace {

using std::chrono::microseconds;

constexpr std::chrono::seconds kSampleInterval{2};
constexpr std::size_t kSamplesKept = std::chrono::minutes(15) / kSampleInterval;

enum class RequestKind : std::uint8_t { kRead, kWrite, kQuery, kAnalytics };
constexpr auto kRequestKindNames = std::to_array({"read", "write", "query", "analytics"});

std::optional<RequestKind> KindOfRequest(const net::Request& request) {
  const std::string_view path = request.path;
  if (path == "/api/sql" || path == "/v1/rest/query" || path == "/v2/rest/query")
    return RequestKind::kAnalytics;
  if (path.starts_with("/api/") || !path.contains("/docs")) return std::nullopt;
  if (request.method == "GET") return RequestKind::kRead;
  return cosmos::IsQuery(request) ? RequestKind::kQuery : RequestKind::kWrite;
}

// A bucket's number is a small float: an exponent, and the three bits after the leading one.
std::size_t BucketOf(std::uint32_t value) {
  const int shift = std::max(std::bit_width(value) - 4, 0);
  return (shift * 8) + (value >> shift);
}

microseconds TopOfBucket(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket / 8, 1) - 1;
  return microseconds(((bucket - (shift * 8) + 1) << shift) - 1);
}

using TransactionCounts = std::map<store::ContainerId, store::Lsn>;

// Brings `counts` up to date. Sequences will not do, since checkpoints and memos take them too.
std::int64_t CountNewTransactions(const store::Store& store, TransactionCounts& counts) {
  TransactionCounts before = std::exchange(counts, {});
  store::Lsn added = 0;
  for (const auto catalog = store.catalog(); const auto& [id, container] : catalog->containers) {
    const Result<store::LogEnd> end = store.EndOfLog(id);
    if (!end) continue;
    counts[id] = std::reduce(end->lsns.begin(), end->lsns.end());
    added += counts[id] - before[id];
  }
  return static_cast<std::int64_t>(added);
}

}  // namespace

void Histogram::Add(microseconds duration) {
  const auto value = std::clamp<std::int64_t>(duration.count(), 0, UINT32_MAX);
  buckets_[BucketOf(static_cast<std::uint32_t>(value))].fetch_add(1, std::memory_order_relaxed);
}

Histogram::Summary Histogram::Drain() {
  std::array<std::uint64_t, std::tuple_size_v<decltype(buckets_)>> running{};
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < running.size(); ++i)
    running[i] = count += buckets_[i].exchange(0, std::memory_order_relaxed);
  const auto percentile = [&](std::uint64_t percent) {
    const std::uint64_t rank = ((count * percent) + 99) / 100;
    return TopOfBucket(std::ranges::lower_bound(running, rank) - running.begin());
  };
  return {count, percentile(50), percentile(99)};
}

void Activity::Observe(const net::Request& request, microseconds duration) {
  if (const auto kind = KindOfRequest(request)) latencies_[std::to_underlying(*kind)].Add(duration);
}

std::string Activity::Json() const {
  std::string body;
  document::JsonWriter json(body);
  json.BeginObject().Key("intervalSeconds").Integer(kSampleInterval.count());
  json.Key("samples").BeginArray();
  const std::scoped_lock lock(mutex_);
  for (const std::string& sample : samples_) json.Json(sample);
  json.EndArray().EndObject();
  return body;
}

void Activity::TakeSamples(const std::stop_token& stop) {
  SetUpThread("studio-sampler", Priority::kNormal);
  TransactionCounts counts;
  CountNewTransactions(store_, counts);
  for (auto due = std::chrono::steady_clock::now(); !stop.stop_requested();) {
    feed::SleepUntil(due += kSampleInterval, stop);
    std::string sample;
    document::JsonWriter json(sample);
    json.BeginObject().Key("time").Integer(store_.clock().Now().time_since_epoch().count());
    json.Key("transactions").Integer(CountNewTransactions(store_, counts));
    for (std::size_t kind = 0; kind < kKindsOfRequest; ++kind) {
      const Histogram::Summary summary = latencies_[kind].Drain();
      if (summary.count == 0) continue;
      json.Key(kRequestKindNames[kind]).BeginObject();
      json.Key("count").Integer(static_cast<std::int64_t>(summary.count));
      json.Key("p50Microseconds").Integer(summary.median.count());
      json.Key("p99Microseconds").Integer(summary.percentile_99.count()).EndObject();
    }
    json.EndObject();
    const std::scoped_lock lock(mutex_);
    samples_.push_back(std::move(sample));
    if (samples_.size() > kSamplesKept) samples_.pop_front();
  }
}

}  // namespace parallax::api::studio
