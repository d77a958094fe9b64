#include "jobs/mirror/placer.h"

#include <ranges>
#include <utility>

#include "base/encoding.h"
#include "base/format.h"
#include "base/murmur.h"
#include "base/packing.h"

namespace parallax::jobs::mirror {
namespace {

using Kind = Problem::Kind;

// Nothing says when a blocked row's way is clear, so each transaction tries this many, in turn.
constexpr int kRetriesPerTransaction = 32;

std::string QueueOf(std::string_view key) { return Packer().Bytes(key).Finish(); }

}  // namespace

std::string Problem::Encode() const {
  Packer out;
  out.Number(std::to_underlying(kind)).Number(number);
  return out.Bytes(subject).Bytes(reason).Bytes(key).Bytes(body).Finish();
}

Problem Problem::Decode(std::string_view memo) {
  Unpacker in(memo);
  Problem problem{static_cast<Kind>(in.Number()), in.Number()};
  for (std::string* text : {&problem.subject, &problem.reason, &problem.key, &problem.body})
    *text = in.Bytes();
  return problem;
}

Status Placer::Place(const std::string& origin, Row row, const Subject& subject) {
  const store::Item* item = row && *row ? &**row : nullptr;
  ASSIGN_OR_RETURN(const std::string_view output, memos_.Read(Memo::kOutput, origin));
  std::string held(output);
  if (!held.empty() && (item == nullptr || item->key.bytes != held))
    RETURN_IF_ERROR(Release(origin, std::exchange(held, "")));
  if (item == nullptr) return Judge(origin, row.transform([](const auto&) {}), subject);

  ASSIGN_OR_RETURN(std::optional<Problem> problem, Attempt(origin, item->key.bytes, item->body));
  if (problem) {
    problem->subject = subject();
    if (!held.empty()) RETURN_IF_ERROR(Release(origin, held));  // What is there is out of date.
    if (problem->kind == Kind::kBlocked) newly_blocked_.push_back(origin);
  }
  return SetProblem(origin, std::move(problem));
}

Status Placer::Judge(const std::string& origin, const Status& fitness, const Subject& subject) {
  if (fitness) return SetProblem(origin, std::nullopt);
  return SetProblem(origin, Problem{.subject = subject(), .reason = fitness.error().message});
}

Result<std::optional<Problem>> Placer::Attempt(const std::string& origin, const std::string& key,
                                               const std::string& body) {
  const auto kept_out = [&](Kind kind, std::string_view by) {
    const std::string row = NameDocument(*spec_.target, body);
    return Problem{
        .kind = kind, .reason = Formatted("it would be {}, {}", row, by), .key = key, .body = body};
  };
  ASSIGN_OR_RETURN(const std::string_view held, memos_.Read(Memo::kOutput, origin));
  const bool is_held = held == key;
  if (!is_held) {
    ASSIGN_OR_RETURN(const std::string_view holder, memos_.Read(Memo::kHolder, key));
    if (!holder.empty())
      return kept_out(Kind::kColliding, "and collides with another row of the source");
  }

  ASSIGN_OR_RETURN(const store::Document* current, transaction_.Read(KeyOf(key)));
  const bool is_same = current != nullptr && current->body == body;
  if (current != nullptr && !is_same && !spec_.overwrites) {
    ASSIGN_OR_RETURN(const bool is_own, is_held ? IsUntouched(key, *current) : false);
    if (!is_own)
      return kept_out(Kind::kBlocked, "and collides with one that the copy did not write");
  }
  // Writing a document again starts its time to live again.
  if (!is_same || spec_.target->settings.default_ttl_seconds) {
    const Status put = transaction_.Put(KeyOf(key), body);
    if (!put && put.error().code == ErrorCode::kAlreadyExists)
      return kept_out(Kind::kBlocked, "and is refused: " + put.error().message);
    RETURN_IF_ERROR(put);
  }
  if (!is_held || !spec_.target->settings.view)
    RETURN_IF_ERROR(memos_.Write(Memo::kHolder, key, FingerprintOf(body)));
  if (!is_held) RETURN_IF_ERROR(memos_.Write(Memo::kOutput, origin, key));
  return std::nullopt;
}

Result<bool> Placer::IsUntouched(const std::string& key, const store::Document& current) {
  if (spec_.target->settings.view) return true;
  ASSIGN_OR_RETURN(const std::string_view written, memos_.Read(Memo::kHolder, key));
  return written == FingerprintOf(current.body);
}

std::string Placer::FingerprintOf(std::string_view body) const {
  if (spec_.target->settings.view) return "-";  // No client can write a view.
  std::string fingerprint;
  AppendBigEndian(fingerprint, Murmur128(body).first);
  return fingerprint;
}

Status Placer::Retry(const std::string& origin) {
  ASSIGN_OR_RETURN(const std::optional<Problem> before, ProblemOf(origin));
  if (!before || before->kind == Kind::kUnfit) return {};
  ASSIGN_OR_RETURN(std::optional<Problem> after, Attempt(origin, before->key, before->body));
  if (after && after->kind == before->kind) return {};
  if (after) after->subject = before->subject;
  return SetProblem(origin, std::move(after));
}

Status Placer::Release(const std::string& origin, const std::string& key) {
  ASSIGN_OR_RETURN(const store::Document* current, transaction_.Read(KeyOf(key)));
  ASSIGN_OR_RETURN(const bool is_own, current != nullptr ? IsUntouched(key, *current) : false);
  if (is_own) RETURN_IF_ERROR(transaction_.Delete(KeyOf(key)));
  RETURN_IF_ERROR(memos_.Write(Memo::kOutput, origin, ""));
  RETURN_IF_ERROR(memos_.Write(Memo::kHolder, key, ""));
  // While the key is free, each one tried leaves the queue: it takes the key, or is blocked.
  const std::string queue = QueueOf(key);
  while (progress_.problems > 0) {
    ASSIGN_OR_RETURN(const std::optional<std::string> next, colliding_.FirstFrom(queue));
    if (!next || !next->starts_with(queue)) break;
    RETURN_IF_ERROR(Retry(next->substr(queue.size() + sizeof(Problem::number))));
    ASSIGN_OR_RETURN(const std::string_view holder, memos_.Read(Memo::kHolder, key));
    if (!holder.empty()) break;
  }
  return {};
}

Result<std::optional<Problem>> Placer::ProblemOf(const std::string& origin) {
  if (progress_.problems == 0) return std::nullopt;
  ASSIGN_OR_RETURN(const std::string_view memo, memos_.Read(Memo::kProblem, origin));
  return memo.empty() ? std::nullopt : std::optional(Problem::Decode(memo));
}

Status Placer::SetProblem(const std::string& origin, std::optional<Problem> problem) {
  ASSIGN_OR_RETURN(const std::optional<Problem> before, ProblemOf(origin));
  if (!before && !problem) return {};
  has_changed_problems_ = true;
  if (before) RETURN_IF_ERROR(Enlist(origin, *before, -1));
  if (!problem) return memos_.Write(Memo::kProblem, origin, "");
  problem->number =
      before && before->key == problem->key ? before->number : ++progress_.problems_ever;
  RETURN_IF_ERROR(Enlist(origin, *problem, 1));
  return memos_.Write(Memo::kProblem, origin, problem->Encode());
}

Status Placer::Enlist(const std::string& origin, const Problem& problem, int copies) {
  progress_.problems += copies;
  if (problem.kind == Kind::kUnfit) return {};
  if (problem.kind == Kind::kBlocked) return blocked_.Add(origin, copies);
  std::string place = QueueOf(problem.key);
  AppendBigEndian(place, static_cast<std::uint64_t>(problem.number));
  return colliding_.Add(place + origin, copies);
}

Status Placer::Finish() {
  // A later change may have cleared the way, as when two documents swap their unique keys.
  for (const std::string& origin : newly_blocked_ | std::views::reverse)
    RETURN_IF_ERROR(Retry(origin));
  for (int i = 0; i < kRetriesPerTransaction && progress_.problems > 0; ++i) {
    ASSIGN_OR_RETURN(const auto origin, blocked_.FirstFrom(progress_.next_to_retry));
    progress_.next_to_retry = origin ? *origin + '\0' : "";
    if (!origin) break;
    RETURN_IF_ERROR(Retry(*origin));
  }
  RETURN_IF_ERROR(colliding_.Save());
  return blocked_.Save();
}

}  // namespace parallax::jobs::mirror
