#include "index/indexes.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/errand.h"
#include "base/format.h"
#include "base/text.h"
#include "document/parser.h"
#include "feed/follower.h"
#include "index/collection_reader.h"
#include "index/index.h"
#include "index/lookup.h"
#include "index/search.h"

namespace parallax::index {
namespace {

using store::ContainerId;

constexpr std::size_t kFollowThreads = 3;
constexpr std::size_t kCompactionThreads = 2;

// Nothing if the container is to have no index.
std::optional<Policy> PolicyOf(const store::Container& container) {
  document::Parser parser;
  const auto policy =
      parser.Parse(container.settings.client_properties).and_then([&](const auto* json) {
        const auto& collection = container.settings.collection;
        return collection ? Policy::Of(*collection) : Policy::Of((*json)["indexingPolicy"]);
      });
  return policy && !policy->is_off() ? std::optional(*policy) : std::nullopt;
}

// An index, and the background work that keeps it up.
struct Worker {
  std::shared_ptr<Index> index;
  std::shared_ptr<Errand> follow;

  bool HasPolicy(const std::optional<Policy>& policy) const {
    return index != nullptr && policy && index->policy().fingerprint() == policy->fingerprint();
  }
};

struct Kept {
  Sequence settings_version = 0;
  Worker serving;
  Worker next;  // Being built under a new policy, while queries use the old one.
};

class FollowedIndexes final : public Indexes {
 public:
  FollowedIndexes(const store::Store& store, IndexOptions options)
      : store_(store), options_(std::move(options)) {}

  ~FollowedIndexes() override {
    follower_.reset();
    for (const Worker& worker : Workers()) worker.index->Stop();
  }

  Status Start() {
    RETURN_IF_ERROR(options_.file_system->CreateFolder(options_.folder));
    ASSIGN_OR_RETURN(unclaimed_, options_.file_system->List(options_.folder));
    Workers();
    for (const std::string& name : std::exchange(unclaimed_, {}))
      RETURN_IF_ERROR(options_.file_system->Remove(options_.folder / name));
    follower_.emplace(store_, "index", options_.follow_pace,
                      [this](const std::stop_token&) { return Step(); });
    return {};
  }

  Status Search(ContainerId container, const Request& request, const Visitor& visit) override {
    ASSIGN_OR_RETURN(const bool is_worthwhile,
                     MayRepayIndex(store_, container, request, options_.costs));
    const std::optional<View> view = is_worthwhile ? ViewOf(container) : std::nullopt;
    if (view) return index::Search(*view, request, options_.costs, visit);
    return store_.Scan(container, request.spans, AsCandidates(visit));
  }

  bool FindsFew(ContainerId container, const Request& request, std::size_t most) override {
    if (request.is_narrow && HoldAtMost(store_, container, request.spans, most) == true)
      return true;
    const std::optional<View> view = ViewOf(container);
    const std::optional<Lookup> lookup =
        view ? Lookup::Plan(*view, request.condition, options_.costs) : std::nullopt;
    return lookup && lookup->entries() <= most;
  }

  std::unique_ptr<CollectionReader> ReadCollection(ContainerId container) override {
    std::optional<View> view = ViewOf(container);
    return view ? std::make_unique<CollectionReader>(*std::move(view)) : nullptr;
  }

  Result<std::shared_ptr<const View>> Inspect(ContainerId container) override {
    const std::shared_ptr<Index> index = Find(container).serving.index;
    if (index == nullptr) return nullptr;
    if (std::optional<View> view = index->Read()) return std::make_shared<View>(*std::move(view));
    return Fail(ErrorCode::kUnavailable, "the index is being built, and is {}% done",
                index->PercentBuilt());
  }

  int PercentBuilt(ContainerId container) override {
    const Kept kept = Find(container);
    // The next one counts as done only once Find has put it to use.
    if (kept.next.index != nullptr) return std::min(99, kept.next.index->PercentBuilt());
    return kept.serving.index != nullptr ? kept.serving.index->PercentBuilt() : 100;
  }

  std::chrono::milliseconds Lag(ContainerId container) override {
    const std::shared_ptr<Index> index = is_any_behind_ ? Find(container).serving.index : nullptr;
    return index != nullptr ? index->Lag() : std::chrono::milliseconds(0);
  }

  Status Scrub(ContainerId container) override {
    const Kept kept = Find(container);
    for (const Worker& worker : {kept.serving, kept.next}) {
      if (worker.index != nullptr) RETURN_IF_ERROR(worker.index->Scrub());
    }
    return {};
  }

 private:
  std::optional<View> ViewOf(ContainerId container) {
    const std::shared_ptr<Index> index = Find(container).serving.index;
    return index != nullptr ? index->Read() : std::nullopt;
  }

  // Gives true if it must run again even with no commit.
  bool Step() {
    bool has_more = false;
    bool is_any_behind = false;
    for (const Worker& worker : Workers()) {
      if (!worker.index->HasUnflushedChanges()) continue;
      worker.follow->Request();
      has_more = true;
      is_any_behind |= worker.index->Lag() > options_.follow_pace;
    }
    is_any_behind_ = is_any_behind;
    return has_more;
  }

  Kept Find(ContainerId container) {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    const auto found = kept_.find(container);
    if (found == kept_.end()) return {};
    Review(container, found->second);
    // One that failed while the follower slept has no one else to start it again.
    for (const Worker* worker : {&found->second.serving, &found->second.next}) {
      if (worker->index != nullptr && !worker->index->is_built()) worker->follow->Request();
    }
    return found->second;
  }

  std::vector<Worker> Workers() {
    const std::scoped_lock lock(mutex_);
    FollowCatalog();
    std::vector<Worker> workers;
    for (auto& [id, kept] : kept_) {
      Review(id, kept);
      for (const Worker* worker : {&kept.serving, &kept.next}) {
        if (worker->index != nullptr) workers.push_back(*worker);
      }
    }
    return workers;
  }

  // --- These require mutex_.

  void FollowCatalog() {
    const auto catalog = store_.catalog();
    if (catalog == catalog_) return;
    catalog_ = catalog;
    for (auto& [id, kept] : kept_) {
      if (!catalog->containers.contains(id)) Apply(id, std::nullopt, kept);
    }
    std::erase_if(kept_,
                  [&](const auto& each) { return !catalog->containers.contains(each.first); });
    for (const auto& [id, container] : catalog->containers) {
      Kept& kept = kept_[id];
      if (std::exchange(kept.settings_version, container->version) != container->version)
        Apply(id, PolicyOf(*container), kept);
    }
  }

  void Apply(ContainerId container, const std::optional<Policy>& policy, Kept& kept) {
    if (kept.next.HasPolicy(policy)) return;
    Discard(kept.next);
    if (kept.serving.HasPolicy(policy)) return;
    if (!policy || (kept.serving.index != nullptr && !kept.serving.index->is_built()))
      Discard(kept.serving);
    if (policy)
      (kept.serving.index == nullptr ? kept.serving : kept.next) = Make(container, *policy);
  }

  // Puts a finished index to use, and starts a damaged one again.
  void Review(ContainerId container, Kept& kept) {
    if (kept.next.index != nullptr &&
        (kept.next.index->is_built() || kept.serving.index->NeedsReplacing())) {
      Discard(kept.serving);
      std::swap(kept.serving, kept.next);
    }
    for (Worker* worker : {&kept.serving, &kept.next}) {
      if (worker->index == nullptr || !worker->index->NeedsReplacing()) continue;
      const Policy policy = worker->index->policy();
      Discard(*worker);
      *worker = Make(container, policy);
    }
  }

  Worker Make(ContainerId container, const Policy& policy) {
    // The last part keeps it apart from a like one whose files are still being removed.
    const std::string start = Formatted("{}-{:016x}-", container, policy.fingerprint());
    std::string name =
        Formatted("{}{:016x}-{}", start, store_.committed(), EncodeHex(RandomBytes(4)));
    const auto found = std::ranges::find_last_if(unclaimed_, [&](const std::string& each) {
                         return each.starts_with(start);
                       }).begin();
    if (found != unclaimed_.end()) {
      name = *found;
      unclaimed_.erase(found);
    }
    const auto index =
        std::make_shared<Index>(store_, container, policy, options_, options_.folder / name);
    const auto compact =
        std::make_shared<Errand>(compaction_threads_, [index] { return index->Compact(); });
    const auto follow = std::make_shared<Errand>(follow_threads_, [index, compact] {
      const bool has_more = index->Follow();
      compact->Request();
      return has_more;
    });
    follow->Request();
    return {index, follow};
  }

  void Discard(Worker& worker) {
    if (worker.index == nullptr) return;
    worker.index->Discard();
    // Removing the files can be slow, so it is not for whoever holds mutex_.
    follow_threads_.Submit([last_use = std::exchange(worker, {})] {});
  }

  const store::Store& store_;
  const IndexOptions options_;

  std::mutex mutex_;
  std::shared_ptr<const store::Catalog> catalog_;  // The one that kept_ is of. Guarded by mutex_.
  std::map<ContainerId, Kept> kept_;               // Guarded by mutex_.
  std::vector<std::string> unclaimed_;             // Folders found at the start. Guarded by mutex_.
  std::atomic<bool> is_any_behind_ = false;

  // Following asks for compaction, so it ends first.
  ThreadPool compaction_threads_{"index-merge", kCompactionThreads, Priority::kNormal};
  ThreadPool follow_threads_{"index-follow", kFollowThreads, Priority::kNormal};
  std::optional<feed::Follower> follower_;
};

}  // namespace

Result<std::unique_ptr<Indexes>> Indexes::Open(const store::Store& store, IndexOptions options) {
  auto indexes = std::make_unique<FollowedIndexes>(store, std::move(options));
  RETURN_IF_ERROR(indexes->Start());
  return indexes;
}

}  // namespace parallax::index
