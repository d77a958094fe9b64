#include "jobs/link/cosmos_feed.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/log.h"
#include "base/packing.h"
#include "base/text.h"
#include "document/json_writer.h"

namespace parallax::jobs::link {
namespace {

constexpr std::size_t kRepairsPerPage = 16;

// An etag is an LSN in quotes. If it is not, only the end of the feed counts as reaching the goal.
bool HasReached(std::string_view etag, std::string_view goal) {
  const auto lsn = [](std::string_view text) {
    return text.size() > 2 ? ParseNumber<std::uint64_t>(text.substr(1, text.size() - 2))
                           : std::nullopt;
  };
  return lsn(etag) && lsn(goal) && lsn(etag) >= lsn(goal);
}

// Gives of each document only what its key is made from.
std::string KeyQuery(const store::PartitionScheme& scheme) {
  std::set<std::string> names = {"id"};
  for (const std::vector<std::string>& path : scheme.properties()) names.insert(path.front());
  std::string properties;
  for (const std::string& name : names) {
    std::string quoted;
    document::JsonWriter(quoted).String(name);
    properties += Formatted("{0}{1}: c[{1}]", properties.empty() ? "" : ", ", quoted);
  }
  return "SELECT VALUE {" + properties + "} FROM c";
}

// Nothing if the change does not say for sure which document it deletes.
std::optional<store::DocumentKey> KeyOfDelete(const store::Container& local,
                                              const document::Value& change) {
  if (auto key = KeyOfItem(local, change["previous"])) return *std::move(key);
  const document::Value& metadata = change["metadata"];
  const document::Value& given = metadata["partitionKey"];
  std::string values;
  document::JsonWriter json(values);
  json.BeginArray();
  std::ptrdiff_t found = 0;
  for (const std::vector<std::string>& path : local.settings.partitioning.properties()) {
    const document::Value& value =
        given[std::ranges::to<std::string>(std::views::join_with(path, '/'))];
    found += value.exists();
    value.exists() ? json.Write(value) : json.Json("{}");
  }
  json.EndArray();
  if (metadata["id"].string().empty() || found == 0 || found != std::ranges::distance(given))
    return std::nullopt;
  document::Parser parser;
  const auto partition = parser.Parse(values).and_then([&](const document::Value* array) {
    return local.settings.partitioning.KeyFromValues(*array);
  });
  if (!partition) return std::nullopt;
  return store::DocumentKey::Of(*partition, metadata["id"].string());
}

}  // namespace

CosmosFeed::CosmosFeed(const Context& context, CosmosAccount::Remote remote, Target target)
    : context_(context), remote_(std::move(remote)), target_(std::move(target)) {
  Unpacker saved(target_.checkpoint());
  if (saved.Bytes() != context_.generation || saved.Bytes() != remote_.rid) return;
  is_loading_ = saved.Number() != 0;
  has_all_versions_ = saved.Number() != 0;
  must_reconcile_ = saved.Number() != 0;
  reconciled_ = Timestamp(std::chrono::milliseconds(saved.Number()));
  while (!saved.empty()) {
    Slice& slice = slices_.emplace_back();
    for (std::string* field : {&slice.start, &slice.end, &slice.token, &slice.token_after_load})
      *field = saved.Bytes();
    if (is_loading_) slice.goal = slice.token_after_load;
    slice.current_as_of = context_.store.clock().Now();
  }
}

std::string CosmosFeed::Checkpoint() const {
  Packer out;
  out.Bytes(context_.generation).Bytes(remote_.rid);
  out.Number(is_loading_).Number(has_all_versions_).Number(must_reconcile_);
  out.Number(reconciled_.time_since_epoch().count());
  for (const Slice& slice : slices_)
    out.Bytes(slice.start).Bytes(slice.end).Bytes(slice.token).Bytes(slice.token_after_load);
  return out.Finish();
}

CosmosAccount::Feed CosmosFeed::feed() const {
  return has_all_versions_ && !is_loading_ ? CosmosAccount::Feed::kAllVersions
                                           : CosmosAccount::Feed::kLatestVersion;
}

Follower::Member CosmosFeed::member() {
  const bool reconciles = context_.settings.reconcile.count() > 0;
  return {&target_, is_loading_ || must_reconcile_,
          has_all_versions_ ? "feed" : (reconciles ? "reconciliation" : "none")};
}

Timestamp CosmosFeed::current_as_of() const {
  Timestamp oldest = context_.store.clock().Now();
  for (const Slice& slice : slices_) oldest = std::min(oldest, slice.current_as_of);
  return oldest;
}

Status CosmosFeed::FindEnds(CosmosAccount::Feed feed, const std::stop_token& stop) {
  for (std::size_t i = 0; i < slices_.size(); ++i) {
    // A range that splits meanwhile gives each piece an end of its own.
    std::vector<Slice> pieces = {slices_[i]};
    pieces[0].token = "*";
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
      RETURN_IF_ERROR(context_.account.ReadFeed(remote_, feed, pieces, piece, stop));
      pieces[piece].goal = std::exchange(pieces[piece].token, slices_[i].token);
      pieces[piece].due = {};
    }
    const auto place = slices_.erase(slices_.begin() + static_cast<std::ptrdiff_t>(i));
    slices_.insert(place, pieces.begin(), pieces.end());
    i += pieces.size() - 1;
  }
  return {};
}

Status CosmosFeed::BeginLoad(const std::stop_token& stop) {
  reconciled_ = context_.store.clock().Now();
  slices_ = {{.current_as_of = reconciled_}};
  RETURN_IF_ERROR(context_.account.Reslice(remote_, slices_, stop));
  Status found = FindEnds(CosmosAccount::Feed::kAllVersions, stop);
  has_all_versions_ = found.has_value();
  if (!found && found.error().code == ErrorCode::kInvalidArgument)
    found = FindEnds(CosmosAccount::Feed::kLatestVersion, stop);
  RETURN_IF_ERROR(found);
  for (Slice& slice : slices_) slice.token_after_load = slice.goal;
  is_loading_ = true;
  must_reconcile_ = !target_.checkpoint().empty();
  return target_.Write({}, Checkpoint(), stop);
}

Status CosmosFeed::EndLoad(const std::stop_token& stop) {
  is_loading_ = false;
  for (Slice& slice : slices_) {
    if (has_all_versions_) slice.token = slice.token_after_load;
    slice.token_after_load.clear();
    slice.due = {};
  }
  RETURN_IF_ERROR(target_.Write({}, Checkpoint(), stop));
  RETURN_IF_ERROR(target_.Settle());
  return std::exchange(needs_goal_, false) ? SetGoal(stop) : Status();
}

Status CosmosFeed::SetGoal(const std::stop_token& stop) {
  needs_goal_ = is_loading_;
  if (is_loading_) return {};
  wants_reconciliation_ = !has_all_versions_;
  return FindEnds(feed(), stop);
}

bool CosmosFeed::has_caught_up() const {
  return !is_loading_ && !must_reconcile_ && !wants_reconciliation_ && unlisted_.empty() &&
         std::ranges::all_of(slices_, [](const Slice& slice) { return slice.goal.empty(); });
}

Result<Follower::Time> CosmosFeed::Advance(const std::stop_token& stop) {
  if (slices_.empty()) RETURN_IF_ERROR(BeginLoad(stop));
  const auto is_wanted = [&](const Slice& slice) { return !is_loading_ || !slice.goal.empty(); };
  for (std::size_t i = 0; i < slices_.size(); ++i) {
    if (is_wanted(slices_[i]) && slices_[i].due <= std::chrono::steady_clock::now())
      RETURN_IF_ERROR(ReadPage(i, stop));
  }
  if (is_loading_) {
    if (std::ranges::none_of(slices_, is_wanted)) RETURN_IF_ERROR(EndLoad(stop));
    return Follower::Time();
  }
  if (unlisted_.empty() && !IsReconciliationDue())
    return std::ranges::min(std::views::transform(slices_, &Slice::due));
  RETURN_IF_ERROR(Reconcile(stop));
  return Follower::Time();
}

Status CosmosFeed::ReadPage(std::size_t index, const std::stop_token& stop) {
  const Timestamp asked = context_.store.clock().Now();
  const auto page = context_.account.ReadFeed(remote_, feed(), slices_, index, stop);
  if (!page && page.error().code == ErrorCode::kInvalidArgument) {
    // Its token is past the source's retention, or the container has been created again.
    log::Warning(Formatted("link '{}' has lost its place in '{}', and will load it again",
                           context_.settings.name, remote_.name.path()));
    slices_.clear();
    is_loading_ = true;
    RETURN_IF_ERROR(target_.Write({}, Checkpoint(), stop));
  }
  RETURN_IF_ERROR(page);
  Slice& slice = slices_[index];
  std::vector<Row> rows;
  if (*page == nullptr) {
    slice.current_as_of = asked;
    slice.due = std::chrono::steady_clock::now() + context_.settings.poll;
  } else {
    for (const document::Value& change : **page) {
      if (feed() == CosmosAccount::Feed::kAllVersions) {
        RETURN_IF_ERROR(AddVersion(change, rows));
      } else {
        ASSIGN_OR_RETURN(rows.emplace_back(), RowOfItem(target_.container(), change));
      }
    }
    if (!rows.empty() && !is_loading_) slice.current_as_of = rows.back().time.value_or(asked);
  }
  if (*page == nullptr || HasReached(slice.token, slice.goal)) slice.goal.clear();
  return target_.Write(rows, Checkpoint(), stop);
}

Status CosmosFeed::AddVersion(const document::Value& change, std::vector<Row>& rows) {
  const document::Value& metadata = change["metadata"];
  if (metadata["operationType"].string() != "delete") {
    ASSIGN_OR_RETURN(rows.emplace_back(), RowOfItem(target_.container(), change["current"]));
  } else if (std::optional<store::DocumentKey> key = KeyOfDelete(target_.container(), change)) {
    rows.push_back(
        {metadata["timeToLiveExpired"].boolean() ? Row::Kind::kExpire : Row::Kind::kDelete,
         *std::move(key), "", Timestamp(std::chrono::seconds(metadata["crts"].integer()))});
  } else {
    must_reconcile_ = wants_reconciliation_ = true;
  }
  return {};
}

bool CosmosFeed::IsReconciliationDue() const {
  const std::chrono::seconds interval = context_.settings.reconcile;
  return must_reconcile_ || wants_reconciliation_ ||
         (!has_all_versions_ && interval.count() > 0 &&
          std::chrono::abs(context_.store.clock().Now() - reconciled_) >= interval);
}

Status CosmosFeed::Reconcile(const std::stop_token& stop) {
  if (unlisted_.empty()) {
    wants_reconciliation_ = false;
    unlisted_ = slices_;
    for (Slice& slice : unlisted_) slice.token.clear();
    target_.BeginCensus();
  }
  const store::Container& local = target_.container();
  ASSIGN_OR_RETURN(const document::Value* page,
                   context_.account.ReadQuery(remote_, KeyQuery(local.settings.partitioning),
                                              unlisted_, 0, stop));
  // A replica that was behind may have hidden a document from an earlier listing.
  RETURN_IF_ERROR(target_.Settle());
  std::vector<std::string> absent;
  for (const document::Value& listed : *page) {
    ASSIGN_OR_RETURN(const store::DocumentKey key, KeyOfItem(local, listed));
    target_.Count(key.bytes);
    if (target_.left_out().contains(key.bytes)) continue;
    ASSIGN_OR_RETURN(const auto held, context_.store.Read(local.id, key));
    if (!held) absent.emplace_back(listed.json());
  }
  // Most are only new, and the feed is about to bring them.
  absent.resize(std::min(absent.size(), kRepairsPerPage));
  std::vector<Row> rows;
  for (const std::string& like : absent) {
    ASSIGN_OR_RETURN(rows.emplace_back(), context_.account.Fetch(local, like, stop));
  }
  RETURN_IF_ERROR(target_.Write(rows, Checkpoint(), stop));

  if (unlisted_.front().token.empty()) unlisted_.erase(unlisted_.begin());
  if (!unlisted_.empty()) return {};
  RETURN_IF_ERROR(target_.EndCensus(stop));
  must_reconcile_ = must_reconcile_ && wants_reconciliation_;
  reconciled_ = context_.store.clock().Now();
  RETURN_IF_ERROR(target_.Write({}, Checkpoint(), stop));
  return target_.Settle();
}

}  // namespace parallax::jobs::link
