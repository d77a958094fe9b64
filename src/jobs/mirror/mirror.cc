#include "jobs/mirror/mirror.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/format.h"
#include "base/limits.h"
#include "jobs/log_source.h"
#include "jobs/mirror/groups.h"
#include "jobs/mirror/history.h"
#include "jobs/mirror/memos.h"
#include "jobs/mirror/placer.h"

namespace parallax::jobs::mirror {
namespace {

// Under a stream of small writes, this saves the store a sync for each. Readers cut it short.
constexpr auto kPace = std::chrono::milliseconds(20);
constexpr std::size_t kProblemsShown = 3;
constexpr std::size_t kMemosPerTransaction = 1000;

// Applies versions of the source's documents within one transaction on the target.
class Step {
 public:
  Step(store::Transaction& transaction, const Spec& spec, Mapping& mapping, Progress progress,
       const std::stop_token& stop)
      : memos_(transaction, spec.id),
        mapping_(mapping),
        progress_(std::move(progress)),
        placer_(transaction, spec, progress_),
        stop_(stop) {
    if (mapping.grouping() != nullptr) groups_.emplace(memos_, mapping, placer_);
  }

  Status Apply(const Version& version) {
    const std::string origin = kDocumentOrigin + std::string(version.key);
    const auto subject = [&] { return NameDocument(*mapping_.spec().source, version.body); };
    if (groups_) {
      ASSIGN_OR_RETURN(const std::size_t bytes, groups_->Update(origin, version, subject, stop_));
      bytes_ += bytes;
      return {};
    }
    Row row = mapping_.RowOfDocument(version, stop_);
    if (row && *row) bytes_ += (*row)->body.size();
    return placer_.Place(origin, std::move(row), subject);
  }

  Status Finish(store::Sequence checkpoint) {
    if (groups_) RETURN_IF_ERROR(groups_->Finish(stop_));
    RETURN_IF_ERROR(placer_.Finish());
    // An evaluation that was cut short must not pass for an unfit document.
    if (stop_.stop_requested()) return Fail(ErrorCode::kCancelled, "the job was stopped");
    progress_.checkpoint = checkpoint;
    return memos_.Write(Memo::kProgress, "", progress_.Encode());
  }

  Memos& memos() { return memos_; }
  Progress& progress() { return progress_; }
  bool is_full() const { return bytes_ >= limits::kTransactionBytes; }
  bool has_changed_problems() const { return placer_.has_changed_problems(); }

 private:
  Memos memos_;
  Mapping& mapping_;
  Progress progress_;
  Placer placer_;
  std::optional<Groups> groups_;
  const std::stop_token& stop_;
  std::size_t bytes_ = 0;
};

class MirrorSink final : public Sink {
 public:
  MirrorSink(store::Store& store, Mapping mapping)
      : store_(store), spec_(mapping.spec()), mapping_(std::move(mapping)) {}

  Result<std::optional<Checkpoint>> Open() override {
    ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(spec_.source->id));
    RETURN_IF_ERROR(Run({}, [&](Step& step) -> Status {
      ASSIGN_OR_RETURN(const std::string_view settings, step.memos().Read(Memo::kSettings));
      if (settings.empty()) {
        step.progress().built_at = end.sequence;
        RETURN_IF_ERROR(
            step.memos().Write(Memo::kSettings, "", spec_.source->settings.client_properties));
      }
      return step.Finish(step.progress().checkpoint);
    }));
    RETURN_IF_ERROR(ListProblems());
    return Checkpoint{progress_.checkpoint};
  }

  Status Write(Batch& batch, const std::stop_token& stop) override {
    RETURN_IF_ERROR(UpdateEnded(stop));
    std::size_t most = 2 * batch.events.size();
    return Run(stop, [&](Step& step) -> Status {
      most /= 2;  // If clients write the target too, a shorter attempt has a better chance.
      for (std::size_t i = 0; i < batch.events.size(); ++i) {
        const store::Change& change = batch.events[i].change;
        if (i > 0 && change.starts_transaction && (i >= most || step.is_full())) {
          batch.Truncate(i);
          break;
        }
        if (ended_ && ended_->contains(change.stamp.sequence)) continue;
        RETURN_IF_ERROR(step.Apply({change.key, change.stamp, change.body}));
      }
      return step.Finish(batch.checkpoint.sequence);
    });
  }

  // The replay places every row again, so all that needs undoing is what came of documents whose
  // deletes may have been trimmed from the log. The target stays in use meanwhile.
  Status Reset(const std::stop_token& stop) override {
    RETURN_IF_ERROR(Open());
    ended_.reset();
    ASSIGN_OR_RETURN(const store::LogEnd end, store_.EndOfLog(spec_.source->id));
    ASSIGN_OR_RETURN(const auto source, store_.TakeSnapshot(spec_.source->id));
    for (const Memo kind : {Memo::kProblem, Memo::kOutput}) {
      const std::string prefix = MemoName(spec_.id, kind, {&kDocumentOrigin, 1});
      RETURN_IF_ERROR(InChunks(prefix, [&](std::span<const std::string> names) {
        return Run(stop, [&](Step& step) -> Status {
          for (const std::string_view name : names) {
            const std::string_view key = name.substr(prefix.size());
            ASSIGN_OR_RETURN(const auto document, source->Read(key));
            if (!document) RETURN_IF_ERROR(step.Apply({.key = key}));
          }
          step.progress().built_at = end.sequence;
          return step.Finish(0);
        });
      }));
    }
    return {};
  }

  Status Forget(const std::stop_token& stop) override {
    return InChunks(MemoPrefix(spec_.id), [&](std::span<const std::string> names) -> Status {
      if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the server is stopping");
      return store_.TransactAndWait(spec_.target->id, [&](store::Transaction& target) -> Status {
        for (const std::string& name : names) RETURN_IF_ERROR(target.WriteMemo(name, std::nullopt));
        return {};
      });
    });
  }

  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  // A build passes over the versions that were history when it began. They would come and go in the
  // target, and take with them any document of the same key that was there.
  Status UpdateEnded(const std::stop_token& stop) {
    if (progress_.checkpoint >= progress_.built_at) {
      ended_.reset();
    } else if (!ended_) {
      ASSIGN_OR_RETURN(ended_, FindEndedVersions(store_, spec_.source->id, progress_.checkpoint,
                                                 progress_.built_at, stop));
    }
    return {};
  }

  Status Run(const std::stop_token& stop, const std::function<Status(Step&)>& work) {
    // A copy's target may have been given a time to live.
    if (auto latest = store_.catalog()->ContainerWithId(spec_.target->id))
      spec_.target = std::move(latest);
    bool has_changed_problems = false;
    RETURN_IF_ERROR(store_.TransactAndWait(spec_.target->id, [&](auto& transaction) -> Status {
      if (stop.stop_requested()) return Fail(ErrorCode::kCancelled, "the job was stopped");
      transaction.MarkSlow();
      transaction.AllowWritesToView();
      ASSIGN_OR_RETURN(const std::string_view saved,
                       Memos(transaction, spec_.id).Read(Memo::kProgress));
      Step step(transaction, spec_, mapping_, Progress::Decode(saved), stop);
      RETURN_IF_ERROR(work(step));
      progress_ = step.progress();
      has_changed_problems = step.has_changed_problems();
      return {};
    }));
    return has_changed_problems ? ListProblems() : Status();
  }

  // Gives `take` the names of the memos that start with `prefix`, some at a time. It is called once
  // even if there are none.
  Status InChunks(const std::string& prefix,
                  const std::function<Status(std::span<const std::string>)>& take) {
    std::vector<std::string> names;
    Status status;
    RETURN_IF_ERROR(
        store_.ScanMemos(spec_.target->id, prefix, [&](std::string_view name, std::string_view) {
          names.emplace_back(name);
          if (names.size() == kMemosPerTransaction) status = take(std::exchange(names, {}));
          return status.has_value();
        }));
    return status ? take(names) : status;
  }

  Status ListProblems() {
    warnings_.clear();
    const auto count = static_cast<std::size_t>(progress_.problems);
    if (count == 0) return {};
    RETURN_IF_ERROR(store_.ScanMemos(spec_.target->id, MemoName(spec_.id, Memo::kProblem),
                                     [&](std::string_view, std::string_view memo) {
                                       warnings_.push_back(Problem::Decode(memo).Sentence());
                                       return warnings_.size() < std::min(count, kProblemsShown);
                                     }));
    if (count > warnings_.size()) {
      warnings_.push_back(
          Formatted("{} rows in all are left out: parallax verify lists them", count));
    }
    return {};
  }

  store::Store& store_;
  Spec spec_;
  Mapping mapping_;
  Progress progress_;                           // As the last transaction left it.
  std::optional<roaring::Roaring64Map> ended_;  // Only during a build.
  std::vector<std::string> warnings_;
};

}  // namespace

Result<Mapping> LoadMapping(const store::Snapshot& target, const Spec& spec) {
  ASSIGN_OR_RETURN(const std::string settings, ReadMemo(target, spec.id, Memo::kSettings));
  return Mapping::Make(spec, settings.empty() ? spec.source->settings.client_properties : settings);
}

Result<Pipeline> MakePipeline(store::Store& store, const Spec& spec) {
  ASSIGN_OR_RETURN(const auto target, store.TakeSnapshot(spec.target->id));
  ASSIGN_OR_RETURN(Mapping mapping, LoadMapping(*target, spec));
  return Pipeline{.source = MakeLogSource(store, spec.source->id, {}),
                  .sink = std::make_unique<MirrorSink>(store, std::move(mapping)),
                  .target = spec.target->path(),
                  .mirrors_source = true,
                  .pace = kPace};
}

}  // namespace parallax::jobs::mirror
