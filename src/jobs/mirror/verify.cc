#include "jobs/mirror/verify.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/murmur.h"
#include "base/text.h"
#include "jobs/mirror/copy.h"
#include "jobs/mirror/memos.h"
#include "jobs/mirror/mirror.h"
#include "jobs/mirror/past_source.h"
#include "jobs/mirror/placer.h"
#include "jobs/mirror/view.h"
#include "lang/nosql/functions.h"

namespace parallax::jobs::mirror {
namespace {

using lang::nosql::ViewQuery;

constexpr auto kPatience = std::chrono::hours(24);  // The caller can give up sooner.
constexpr std::size_t kGroupsPerScan = 200'000;

// A Bloom filter of 8 MiB. Extra documents are counted exactly without it, and it finds some to
// name, unless the target has hundreds of millions.
class KeyFilter {
 public:
  void Add(std::string_view key) {
    const auto [one, other] = Murmur128(key);
    bits_[one % kBits] = bits_[other % kBits] = true;
  }
  bool MayHave(std::string_view key) const {
    const auto [one, other] = Murmur128(key);
    return bits_[one % kBits] && bits_[other % kBits];
  }

 private:
  static constexpr std::size_t kBits = 1 << 26;
  std::vector<bool> bits_ = std::vector<bool>(kBits);
};

class Comparer {
 public:
  Comparer(const PastSource& source, const store::Snapshot& target, Mapping& mapping,
           bool has_problems, Timestamp now, std::size_t most_examples, const std::stop_token& stop)
      : source_(source),
        target_(target),
        mapping_(mapping),
        has_problems_(has_problems),
        source_expiry_(spec_.source->settings.ttl_in_force(), now),
        most_examples_(most_examples),
        stop_(stop) {}

  Result<Comparison> Run() && {
    Status status;
    RETURN_IF_ERROR(source_.Scan([&](const Version& version) {
      status = CheckDocument(version);
      return status && !stop_.stop_requested();
    }));
    RETURN_IF_ERROR(status);
    if (mapping_.grouping() != nullptr) RETURN_IF_ERROR(CheckGroups());
    RETURN_IF_ERROR(FindExtras());
    if (stop_.stop_requested()) return Fail(ErrorCode::kCancelled, "the comparison was cancelled");
    return std::move(result_);
  }

 private:
  Status CheckDocument(const Version& version) {
    ++result_.source_documents;
    const std::string origin = kDocumentOrigin + std::string(version.key);
    const auto subject = [&] { return NameDocument(*spec_.source, version.body); };
    if (mapping_.grouping() == nullptr) {
      // A copy with a time to live of its own may have dropped it first.
      const bool may_lack = source_expiry_.Hides(version.stamp, version.body);
      return CheckRow(origin, mapping_.RowOfDocument(version, stop_), subject, may_lack);
    }
    const Row no_row = mapping_.ContributionOf(version, stop_).transform([](const auto&) {
      return std::optional<store::Item>();
    });
    has_unfit_documents_ = has_unfit_documents_ || !no_row;
    return CheckRow(origin, no_row, subject);
  }

  Status CheckGroups() {
    ViewQuery& query = *mapping_.grouping();
    const auto scan = [&](const ViewQuery::DocumentVisitor& visit) {
      return source_.Scan([&](const Version& version) {
        const document::Value* document = mapping_.Parse(version).value_or(nullptr);
        if (document == nullptr) return true;
        return (has_unfit_documents_ && !query.Contribute(*document, stop_)) || visit(*document);
      });
    };
    const auto check = [&](const std::string& group, Result<ViewQuery::Row> row) {
      return CheckRow(kGroupOrigin + group, mapping_.RowOfGroup(group, std::move(row)),
                      [&] { return "the group " + group; });
    };
    return query.Recompute(scan, kGroupsPerScan, check, stop_);
  }

  Status CheckRow(const std::string& origin, const Row& row, const Placer::Subject& subject,
                  bool may_lack = false) {
    if (has_problems_) {
      ASSIGN_OR_RETURN(const std::string problem,
                       ReadMemo(target_, spec_.id, Memo::kProblem, origin));
      if (!problem.empty())
        return Note(result_.left_out, [&] { return Problem::Decode(problem).Sentence(); });
    }
    if (!row)
      return Note(result_.missing,
                  [&] { return subject() + " is missing: " + row.error().message; });
    if (!*row) return {};
    const store::Item& item = **row;
    ASSIGN_OR_RETURN(const std::optional<store::Document> found, target_.Read(item.key.bytes));
    if (!found)
      return may_lack ? Status() : Note(result_.missing, [&] { return subject() + " is missing"; });
    ++found_;
    expected_keys_.Add(item.key.bytes);
    if (AreSame(found->body, item.body)) return {};
    return Note(result_.different, [&] {
      return Formatted("{} differs from {} of the target", subject(),
                       NameDocument(*spec_.target, found->body));
    });
  }

  // A group's keys are spelt as the first of its documents spelt them.
  bool AreSame(std::string_view a, std::string_view b) {
    return a == b || (mapping_.grouping() != nullptr &&
                      Equal(lang::nosql::ParseJson(a), lang::nosql::ParseJson(b)));
  }

  Status FindExtras() {
    RETURN_IF_ERROR(
        target_.Scan(std::array{store::KeySpan()},
                     [&](std::string_view key, const store::Stamp&, std::string_view body) {
                       ++result_.target_documents;
                       if (expected_keys_.MayHave(key)) return !stop_.stop_requested();
                       std::ignore = Note(result_.extra, [&] {
                         return NameDocument(*spec_.target, body) + " is in the target only";
                       });
                       return !stop_.stop_requested();
                     }));
    result_.extra = std::max(result_.extra, result_.target_documents - found_);
    return {};
  }

  Status Note(std::int64_t& count, const std::function<std::string()>& sentence) {
    ++count;
    if (result_.examples.size() < most_examples_) result_.examples.push_back(sentence());
    return {};
  }

  const PastSource& source_;
  const store::Snapshot& target_;
  Mapping& mapping_;
  const Spec& spec_ = mapping_.spec();
  const bool has_problems_;
  const store::Expiry source_expiry_;
  const std::size_t most_examples_;
  const std::stop_token& stop_;

  bool has_unfit_documents_ = false;
  std::int64_t found_ = 0;
  KeyFilter expected_keys_;
  Comparison result_;
};

Result<Spec> SpecOfJob(const store::Catalog& catalog, const JobStatus& job) {
  if (job.kind == kViewKind) {
    const std::vector<std::string_view> names = Split(job.name, '/');
    ASSIGN_OR_RETURN(const auto view, catalog.FindContainer(names.front(), names.back()));
    return SpecOfView(catalog, view);
  }
  const store::Child* child = catalog.FindChild(store::Child::kAccount, kJobChildKind, job.name);
  if (child == nullptr || !IsMirror(job)) {
    return Fail(ErrorCode::kInvalidArgument,
                "'{}' is neither a view nor a copy into a container, so it cannot be verified",
                job.name);
  }
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* json, parser.Parse(child->body));
  return SpecOfCopy(catalog, {child->id, child->name, *json});
}

}  // namespace

bool IsMirror(const JobStatus& job) {
  document::Parser parser;
  const auto json = parser.Parse(job.definition);
  return job.kind == kViewKind ||
         (job.kind == kCopyKind && json && (**json)["target"]["container"].exists());
}

Result<Comparison> Verify(store::Store& store, Runtime& jobs, std::string_view name,
                          std::size_t most_examples, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const JobStatus job, jobs.Find(name));
  ASSIGN_OR_RETURN(const Spec spec, SpecOfJob(*store.catalog(), job));
  RETURN_IF_ERROR(AwaitView(store, jobs, *spec.source, kPatience, stop));
  ASSIGN_OR_RETURN(const store::LogEnd end, store.EndOfLog(spec.source->id));
  const auto pin = store.PinLog(spec.source->id, end.sequence);
  RETURN_IF_ERROR(jobs.WaitUntil(name, end.sequence, kPatience, stop));

  ASSIGN_OR_RETURN(const auto target, store.TakeSnapshot(spec.target->id));
  ASSIGN_OR_RETURN(const std::string saved, ReadMemo(*target, spec.id, Memo::kProgress));
  const Progress progress = Progress::Decode(saved);
  if (progress.checkpoint < end.sequence) {
    return Fail(ErrorCode::kUnavailable,
                "the target of '{}' has been made again, or is being refilled: replay the job, or "
                "wait for its replay",
                name);
  }
  ASSIGN_OR_RETURN(Mapping mapping, LoadMapping(*target, spec));
  ASSIGN_OR_RETURN(const PastSource source,
                   PastSource::Open(store, *spec.source, progress.checkpoint, stop));
  return Comparer(source, *target, mapping, progress.problems > 0, store.clock().Now(),
                  most_examples, stop)
      .Run();
}

}  // namespace parallax::jobs::mirror
