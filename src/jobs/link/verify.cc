#include "jobs/link/verify.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"
#include "jobs/link/target.h"

namespace parallax::jobs::link {
namespace {

constexpr std::size_t kMostSuspectBytes = 32 * limits::kMebibyte;

class SideBySide {
 public:
  SideBySide(const Services& services, Upstream& source, const std::function<Status()>& catch_up,
             std::size_t most_examples, const std::stop_token& stop)
      : services_(services),
        source_(source),
        catch_up_(catch_up),
        most_examples_(most_examples),
        stop_(stop) {}

  void AddUnfollowed(const Name& name) {
    Note(result_.left_out, Formatted("{}: it is not followed", name.path()));
  }

  // The source is not scanned unless it has the container.
  Status Compare(const std::shared_ptr<const store::Container>& local, bool is_at_source) {
    Census census;
    const auto check = [&](const Row& row) -> Status {
      ++result_.source_documents;
      census.Add(row.key.bytes);
      if (row.kind == Row::Kind::kLeftOut) {
        Note(result_.left_out, Formatted("{}: left out {}", local->path(), row.body));
        return {};
      }
      ASSIGN_OR_RETURN(const bool is_same, Holds(*local, row));
      if (!is_same) Suspect(local, row.body);
      return {};
    };
    if (is_at_source) RETURN_IF_ERROR(source_.Scan(*local, check, stop_));
    const Timestamp now = services_.store.clock().Now();
    return services_.store.Scan(
        local->id, std::array{store::KeySpan()},
        [&](std::string_view key, const store::Stamp& stamp, std::string_view body) {
          // Cosmos hides an expired document at once, and tells its feed only later.
          const bool is_listed = census.Has(key);
          if (!is_listed && HasLapsed(services_, *local, {stamp, std::string(body)}, now))
            return true;
          ++result_.target_documents;
          if (!is_listed) Suspect(local, body);
          return true;
        });
  }

  // A document differs only if neither side changed it while the link caught up. The source alone
  // cannot tell that: one that came and went is absent both before and after.
  Result<mirror::Comparison> Finish() {
    if (suspect_bytes_ > kMostSuspectBytes) {
      return Fail(ErrorCode::kExhausted,
                  "more than {} MiB of documents differed or were written during the check",
                  kMostSuspectBytes / limits::kMebibyte);
    }
    looked_again_at_ = services_.store.committed();
    for (Suspicion& each : suspects_) {
      ASSIGN_OR_RETURN(each.before, source_.Fetch(*each.local, each.like, stop_));
    }
    if (!suspects_.empty()) RETURN_IF_ERROR(catch_up_());
    for (const Suspicion& each : suspects_) RETURN_IF_ERROR(Judge(each));
    return std::move(result_);
  }

 private:
  struct Suspicion {
    std::shared_ptr<const store::Container> local;
    std::string like;
    Row before;
  };

  Result<bool> Holds(const store::Container& local, const Row& row) const {
    ASSIGN_OR_RETURN(const auto held, services_.store.Read(local.id, row.key));
    if (!held) return row.kind != Row::Kind::kPut;
    return held->body == row.body && row.time.value_or(held->stamp.time) == held->stamp.time;
  }

  void Suspect(const std::shared_ptr<const store::Container>& local, std::string_view body) {
    suspect_bytes_ += body.size();
    if (suspect_bytes_ <= kMostSuspectBytes) suspects_.push_back({local, std::string(body)});
  }

  Status Judge(const Suspicion& suspect) {
    const store::Container& local = *suspect.local;
    ASSIGN_OR_RETURN(const bool is_same, Holds(local, suspect.before));
    if (is_same) return {};
    ASSIGN_OR_RETURN(const auto held, services_.store.Read(local.id, suspect.before.key));
    if (held && held->stamp.sequence > looked_again_at_) return {};
    ASSIGN_OR_RETURN(const Row after, source_.Fetch(local, suspect.like, stop_));
    if (after != suspect.before) return {};
    ASSIGN_OR_RETURN(const document::Value* like, parser_.ParseBody(suspect.like));
    const auto note = [&](std::int64_t& count, std::string_view what) {
      Note(count, Formatted("{}: '{}' {}", local.path(), Abbreviate((*like)["id"].string()), what));
    };
    if (after.kind != Row::Kind::kPut) {
      note(result_.extra, "is not at the source");
    } else {
      held ? note(result_.different, "is different") : note(result_.missing, "is missing");
    }
    return {};
  }

  void Note(std::int64_t& count, std::string example) {
    ++count;
    if (result_.examples.size() < most_examples_) result_.examples.push_back(std::move(example));
  }

  const Services& services_;
  Upstream& source_;
  const std::function<Status()>& catch_up_;
  const std::size_t most_examples_;
  const std::stop_token& stop_;
  document::Parser parser_;
  std::vector<Suspicion> suspects_;
  std::size_t suspect_bytes_ = 0;
  store::Sequence looked_again_at_ = 0;
  mirror::Comparison result_;
};

}  // namespace

Result<mirror::Comparison> CompareSides(const Services& services, const Settings& settings,
                                        Upstream& source, const std::function<Status()>& catch_up,
                                        std::size_t most_examples, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(std::vector<Name> names, source.ListNames(stop));
  RETURN_IF_ERROR(catch_up());
  SideBySide sides(services, source, catch_up, most_examples, stop);
  for (const auto& local : ContainersOf(*services.store.catalog(), settings.name)) {
    const Name name{local->database_name, local->name};
    if (settings.Covers(name)) RETURN_IF_ERROR(sides.Compare(local, std::erase(names, name) > 0));
  }
  for (const Name& name : names) sides.AddUnfollowed(name);
  return sides.Finish();
}

}  // namespace parallax::jobs::link
