#include "verify/tally.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/format.h"
#include "feed/cursor.h"
#include "jobs/mirror/mapping.h"
#include "store/resource_id.h"

namespace parallax::verify {
namespace {

constexpr std::size_t kBuckets = 65'521;  // A prime, so that no stride of writes shares a few.
constexpr std::size_t kSuspectsAtOnce = 1'000'000;

// Odd, and so it loses nothing. With it, two versions cannot hide by swapping their contents.
std::uint64_t WeightOf(Sequence version) { return version * 0x9E3779B97F4A7C15 * 2 + 1; }

// Runs both sides, with the hashes of the second negated.
Status RunAgainst(const Side& first, const Side& second, const Emit& emit) {
  RETURN_IF_ERROR(first(emit));
  return second([&](Sequence version, std::uint64_t hash) { emit(version, -hash); });
}

Result<std::string> NameVersion(const store::Store& store, const store::Container& container,
                                Sequence version) {
  for (store::RangeId range = 0; range < store::kRangesPerContainer; ++range) {
    ASSIGN_OR_RETURN(const auto document, store.ReadVersion(container.id, range, version));
    if (!document) continue;
    return Formatted("{} (_etag {})", jobs::mirror::NameDocument(container, document->body),
                     store::Etag(version));
  }
  return Formatted("the version with the _etag {}", store::Etag(version));
}

}  // namespace

Result<Findings> Compare(const Side& documents, const Side& held) {
  std::vector<std::uint64_t> sums(kBuckets);
  const auto note_in = [&](Versions& seen, std::uint64_t sign) {
    return [&sums, &seen, sign](Sequence version, std::uint64_t hash) {
      seen.add(version);
      sums[version % kBuckets] += sign * hash * WeightOf(version);
    };
  };
  Versions wanted;
  Versions found;
  RETURN_IF_ERROR(documents(note_in(wanted, 1)));
  RETURN_IF_ERROR(held([&, note = note_in(found, -1)](Sequence version, std::uint64_t hash) {
    note(version, wanted.contains(version) ? hash : 0);
  }));
  Findings findings{.documents = wanted.cardinality(),
                    .held = found.cardinality(),
                    .missing = wanted - found,
                    .extra = found - wanted};

  const Versions common = wanted & found;
  for (auto next = common.begin(); next != common.end();) {
    std::unordered_map<Sequence, std::uint64_t> suspects;
    for (; next != common.end() && suspects.size() < kSuspectsAtOnce; ++next) {
      if (sums[*next % kBuckets] != 0) suspects[*next] = 0;
    }
    if (suspects.empty()) break;
    RETURN_IF_ERROR(RunAgainst(documents, held, [&](Sequence version, std::uint64_t hash) {
      if (const auto suspect = suspects.find(version); suspect != suspects.end())
        suspect->second += hash;
    }));
    for (const auto& [version, sum] : suspects) {
      if (sum != 0) findings.different.add(version);
    }
  }
  return findings;
}

Result<Fates> Fates::Read(const store::Store& store, store::ContainerId container, Sequence through,
                          const std::stop_token& stop) {
  ASSIGN_OR_RETURN(feed::Cursor log, feed::Cursor::Open(store, container, 0, through));
  Fates fates;
  while (true) {
    RETURN_IF_ERROR(CheckNotStopped(stop));
    ASSIGN_OR_RETURN(const store::Change* change, log.Next());
    if (change == nullptr) return fates;
    if (!change->is_removal()) fates.standing.add(change->stamp.sequence);
    if (change->previous == 0) continue;
    fates.standing.remove(change->previous);
    (change->supersedes() != 0 ? fates.superseded : fates.expired).add(change->previous);
  }
}

Result<std::vector<std::string>> Describe(const store::Store& store,
                                          const store::Container& container,
                                          const Findings& findings, std::string_view thing,
                                          std::size_t most) {
  const std::array kinds = {
      std::pair(&findings.missing, Formatted("has no {}", thing)),
      std::pair(&findings.different, Formatted("differs from its {}", thing)),
      std::pair(&findings.extra, Formatted("is gone, but still has its {}", thing))};
  std::vector<std::string> examples;
  for (const auto& [versions, fault] : kinds) {
    for (const Sequence version : *versions) {
      if (examples.size() == most) return examples;
      ASSIGN_OR_RETURN(const std::string name, NameVersion(store, container, version));
      examples.push_back(Formatted("{} {}", name, fault));
    }
  }
  return examples;
}

Status CheckNotStopped(const std::stop_token& stop) {
  if (!stop.stop_requested()) return {};
  return Fail(ErrorCode::kCancelled, "the check was cancelled");
}

}  // namespace parallax::verify
