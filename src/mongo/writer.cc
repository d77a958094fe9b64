#include "mongo/writer.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <iterator>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "base/limits.h"
#include "mongo/write_group.h"

namespace parallax::mongo {
namespace {

constexpr std::size_t kMostGroupSteps = 1000;
constexpr std::size_t kMostGroupSearches = 100;
constexpr std::size_t kMostGroupBytes = 4 * limits::kMebibyte;

// Once a target has been lost, so many are tried in one transaction. Without that, clients that
// take turns at the head of a queue would be served one to a sync.
constexpr std::int64_t kTargetsUnderContention = 64;

// A transaction that takes this long never keeps other writers out, and so may have to give up.
constexpr std::chrono::milliseconds kSlowTransaction(250);
constexpr int kMostSlowAttempts = 8;

// A larger document takes too long to edit for a network thread.
constexpr std::size_t kMostQuickDocumentBytes = 64 * limits::kKibibyte;

bool IsOnMany(const Statement& statement) {
  return statement.is_multi && !PinnedId(statement).exists();
}

}  // namespace

// One call of Write.
class Writer::Run {
 public:
  Run(Writer& writer, std::string_view database, std::string_view name, const Batch& batch,
      const Watchdog& watchdog)
      : writer_(writer),
        database_(database),
        name_(name),
        batch_(batch),
        reader_(writer.collections_, database, {}) {
    reader_.set_watchdog(watchdog);
  }

  Result<Outcomes> Finish() && {
    RETURN_IF_ERROR(FindCollection());
    outcomes_.reserve(batch_.statements.size());
    while (outcomes_.size() < batch_.statements.size() && !HasStopped()) {
      Status status = reader_.KeepGoing().and_then([this] { return Advance(); });
      if (!status && status.error().code == ErrorCode::kNotFound) status = FindCollection();
      if (status) continue;
      if (outcomes_.empty()) return std::unexpected(std::move(status).error());
      // It is no fault of one statement, so all the rest would meet it too.
      outcomes_.resize(batch_.is_ordered ? outcomes_.size() + 1 : batch_.statements.size(),
                       {.error = std::move(status).error()});
    }
    return std::move(outcomes_);
  }

 private:
  bool HasStopped() const {
    return batch_.is_ordered && !outcomes_.empty() && outcomes_.back().error;
  }

  Status FindCollection() {
    Collections& collections = writer_.collections_;
    const bool may_insert = std::ranges::any_of(batch_.statements, &Statement::may_insert);
    ASSIGN_OR_RETURN(collection_, may_insert ? collections.FindOrCreate(database_, name_)
                                             : collections.Find(database_, name_));
    return {};
  }

  Status Advance() {
    const auto rest = std::span(batch_.statements).subspan(outcomes_.size());
    if (collection_ == nullptr) {
      outcomes_.push_back({.error = WriteStep::Of(rest.front(), batch_.variables).error});
      return {};
    }
    if (IsOnMany(rest.front())) {
      Outcome outcome;
      if (Status changed = ChangeMany(rest.front(), outcome); !changed)
        outcome = {.error = std::move(changed).error(), .details = std::move(outcome.details)};
      if (outcome.error || outcome.count > 0 || !rest.front().is_upsert) {
        outcomes_.push_back(std::move(outcome));
        return {};
      }
    }
    std::vector<WriteStep> steps = NextGroup(rest);
    ASSIGN_OR_RETURN(Outcomes outcomes, SearchAndCommit(steps));
    // Searches for steps that were not reached are wasted, so groups shrink to what gets done.
    was_stale_ = outcomes.size() < steps.size();
    most_steps_ = std::min(2 * (was_stale_ ? outcomes.size() + 1 : most_steps_), kMostGroupSteps);
    std::ranges::move(outcomes, std::back_inserter(outcomes_));
    return {};
  }

  // A statement with a sort or on many documents cannot allow for what earlier steps have written.
  std::vector<WriteStep> NextGroup(std::span<const Statement> rest) const {
    std::vector<WriteStep> steps;
    steps.reserve(std::min(rest.size(), most_steps_));
    std::size_t searches = 0;
    std::size_t bytes = 0;
    for (const Statement& statement : rest) {
      if (!steps.empty() && (statement.sort.exists() || IsOnMany(statement))) break;
      searches += steps.emplace_back(WriteStep::Of(statement, batch_.variables)).needs_search();
      bytes += statement.document.bytes().size();
      if (steps.size() == most_steps_ || searches == kMostGroupSearches || bytes > kMostGroupBytes)
        break;
    }
    return steps;
  }

  Result<Outcomes> SearchAndCommit(std::vector<WriteStep>& steps) {
    // In the order of their addresses, which is the one to lock them in.
    std::multimap<Turnstile*, std::pair<WriteStep*, std::uint64_t>> inserting;
    for (WriteStep& step : steps) {
      if (!step.needs_search()) continue;
      const std::size_t hash = std::hash<std::string_view>()(step.statement->query.bytes());
      Turnstile& turnstile = writer_.turnstiles_[hash % writer_.turnstiles_.size()];
      const std::uint64_t passed = turnstile.passed;
      RETURN_IF_ERROR(FindTargets(step));
      if (step.statement->is_upsert && step.targets.empty() && !step.error)
        inserting.emplace(&turnstile, std::pair(&step, passed));
    }
    std::vector<std::unique_lock<std::mutex>> locks;
    for (const auto& [turnstile, waiter] : inserting) {
      if (locks.empty() || locks.back().mutex() != &turnstile->mutex)
        locks.emplace_back(turnstile->mutex);
      if (turnstile->passed != waiter.second) RETURN_IF_ERROR(FindTargets(*waiter.first));
    }
    Result<Outcomes> outcomes = Commit(batch_, steps);
    for (const auto& [turnstile, waiter] : inserting) ++turnstile->passed;
    return outcomes;
  }

  // A fault of the statement's own goes into the step.
  Status FindTargets(WriteStep& step) {
    const auto search = [&]() -> Status {
      const std::int64_t limit = was_stale_ ? kTargetsUnderContention : 1;
      ASSIGN_OR_RETURN(const auto matches, reader_.Find(collection_, {step.filter, step.sort, limit,
                                                                      step.statement->hint}));
      while (true) {
        ASSIGN_OR_RETURN(const bson::Value match, matches->Next());
        if (!match.exists()) return {};
        WriteStep::Target& target = step.targets.emplace_back(Collection::KeyOf(match["_id"]));
        if (!step.sort.empty()) RETURN_IF_ERROR(step.sort.AppendKey(target.sort_key, match));
      }
    };
    if (Status searched = search(); !searched) step.error = std::move(searched).error();
    return step.error ? reader_.KeepGoing() : Status();
  }

  // One transaction of a Commit, on its way to the disk.
  struct Staged {
    std::shared_future<Status> synced;
    WriteGroup::Done done;
    std::vector<store::DocumentKey> keys;  // What it wrote, if there is more to come.
    std::size_t bytes = 0;
  };

  // Its transactions do not wait for each other, so they share syncs.
  Result<Outcomes> Commit(const Batch& batch, std::span<const WriteStep> steps) {
    Outcomes outcomes;
    outcomes.reserve(steps.size());
    std::vector<Staged> all;
    std::vector<store::DocumentKey> written;
    std::size_t bytes = 0;
    do {
      const Staged* previous = batch.is_ordered && !all.empty() ? &all.back() : nullptr;
      Staged& staged = all.emplace_back(Stage(batch, steps, written, previous));
      steps = steps.subspan(staged.done.outcomes.size());
      std::ranges::move(staged.keys, std::back_inserter(written));
      bytes += staged.bytes;
    } while (all.back().done.can_go_on && bytes <= limits::kBsonBytes && reader_.KeepGoing());

    for (Staged& staged : all) {
      const Status synced = staged.synced.get();
      // A crash may yet show these, so a second try must not report them as refused.
      const bool is_in_doubt =
          !synced && synced.error().code == ErrorCode::kIo && !staged.done.outcomes.empty();
      // After a drop no later one commits, so the rest can be tried again.
      const bool is_last = !synced && !is_in_doubt &&
                           (&staged == &all.back() || synced.error().code == ErrorCode::kNotFound);
      if (is_last && outcomes.empty()) return std::unexpected(synced.error());
      if (is_last) break;
      for (Outcome& outcome : staged.done.outcomes) {
        outcomes.push_back(synced ? std::move(outcome) : Outcome{.error = synced.error()});
        if (batch.is_ordered && outcomes.back().error) return outcomes;
      }
    }
    return outcomes;
  }

  Staged Stage(const Batch& batch, std::span<const WriteStep> steps,
               std::span<const store::DocumentKey> written, const Staged* previous) {
    Staged staged;
    int slow_attempts = 0;
    const auto body = [&](const Collection& latest, store::Transaction& transaction) -> Status {
      staged = {};
      // If the disk fails `previous` any later than this, the store fails this one with it.
      if (previous != nullptr &&
          previous->synced.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        RETURN_IF_ERROR(Status(previous->synced.get()));
      }
      if (slow_attempts > 0) RETURN_IF_ERROR(reader_.KeepGoing());
      if (slow_attempts == kMostSlowAttempts)
        return Fail(ErrorCode::kContended,
                    "the document keeps changing while this slow write runs");
      const auto started = std::chrono::steady_clock::now();
      ASSIGN_OR_RETURN(staged.done, WriteGroup::Run(batch, steps, written, latest, transaction));
      if (std::chrono::steady_clock::now() - started > kSlowTransaction) {
        transaction.MarkSlow();
        ++slow_attempts;
      }
      if (!staged.done.can_go_on) return {};
      for (const store::Transaction::Slot& slot : transaction.slots()) {
        if (slot.written) staged.keys.push_back(slot.key);
        staged.bytes += slot.document ? slot.document->body.size() : slot.read_bytes;
      }
      return {};
    };
    std::future<Status> synced = writer_.collections_.StartTransaction(*collection_, body);
    staged.synced = std::move(synced);
    return staged;
  }

  // Each match becomes a step of its own, which does nothing if it no longer matches.
  Status ChangeMany(Statement statement, Outcome& total) {
    statement.is_upsert = false;
    const WriteStep model = WriteStep::Of(statement, batch_.variables);
    if (model.error) return std::unexpected(*model.error);
    if (statement.hint["$natural"].exists()) statement.hint = {};  // Any order will do.
    ASSIGN_OR_RETURN(const auto matches,
                     reader_.Find(collection_, {.filter = model.filter, .hint = statement.hint}));
    std::vector<WriteStep> steps;
    std::size_t bytes = 0;
    while (true) {
      const Result<bson::Value> match = matches->Next();
      const bool has_ended = !match || !match->exists();
      if (!has_ended) {
        steps.emplace_back(model).own_key = Collection::KeyOf((*match)["_id"]);
        bytes += match->bytes().size();
      }
      if (has_ended || steps.size() == kMostGroupSteps || bytes > kMostGroupBytes) {
        RETURN_IF_ERROR(CommitAll(steps, total));
        steps.clear();
        bytes = 0;
      }
      if (has_ended) return match.transform([](bson::Value) {});
    }
  }

  Status CommitAll(std::span<const WriteStep> steps, Outcome& total) {
    const Batch rules{.variables = batch_.variables, .skips_validation = batch_.skips_validation};
    while (!steps.empty()) {
      RETURN_IF_ERROR(reader_.KeepGoing());
      ASSIGN_OR_RETURN(Outcomes outcomes, Commit(rules, steps));
      for (Outcome& outcome : outcomes) {
        total.count += outcome.count;
        total.modified += outcome.modified;
        total.details = std::move(outcome.details);
        if (outcome.error) return std::unexpected(*std::move(outcome.error));
      }
      steps = steps.subspan(outcomes.size());
    }
    return {};
  }

  Writer& writer_;
  const std::string_view database_;
  const std::string_view name_;
  const Batch& batch_;
  Reader reader_;
  CollectionPointer collection_;  // Null if there is none, and nothing to insert.
  Outcomes outcomes_;
  std::size_t most_steps_ = kMostGroupSteps;
  bool was_stale_ = false;
};

Result<Writer::Outcomes> Writer::Write(std::string_view database, std::string_view collection,
                                       const Batch& batch, const Watchdog& watchdog) {
  return Run(*this, database, collection, batch, watchdog).Finish();
}

// A validator, an array filter and the condition of a $pull can each hold a slow pattern.
bool Writer::IsQuick(const Collection& collection, const Batch& batch) {
  if (batch.statements.size() != 1 || !collection.options()["validator"].empty()) return false;
  const Statement& statement = batch.statements.front();
  if (statement.kind == Statement::Kind::kInsert) return true;
  return PinnedId(statement).exists() && IsPlain(statement.query) &&
         !statement.document.is_array() && statement.array_filters.empty() &&
         IsPlain(statement.document["$pull"]);
}

void Writer::Start(const Collection& collection, const Batch& batch, Done done) {
  const WriteStep step = WriteStep::Of(batch.statements.front(), batch.variables);
  auto outcomes = std::make_unique<Outcomes>();
  const auto body = [&, &given = *outcomes](const Collection& latest,
                                            store::Transaction& transaction) -> Status {
    if (step.update) {
      ASSIGN_OR_RETURN(const store::Document* stored, transaction.Read(*step.own_key));
      if (stored != nullptr && stored->body.size() > kMostQuickDocumentBytes)
        return Fail(ErrorCode::kCancelled, "the document is large");
    }
    ASSIGN_OR_RETURN(auto ran, WriteGroup::Run(batch, {&step, 1}, {}, latest, transaction));
    given = std::move(ran.outcomes);
    return {};
  };
  collections_.Transact(collection, std::cref(body),
                        [outcomes = std::move(outcomes), done = std::move(done)](
                            const Result<const store::Transaction*>& committed) mutable {
                          if (committed) return done(std::move(*outcomes));
                          const ErrorCode code = committed.error().code;
                          if (code == ErrorCode::kNotFound || code == ErrorCode::kCancelled)
                            return done(Outcomes());
                          done(std::unexpected(committed.error()));
                        });
}

}  // namespace parallax::mongo
