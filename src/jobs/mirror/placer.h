#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/mirror/mapping.h"
#include "jobs/mirror/memo_tree.h"
#include "jobs/mirror/memos.h"

namespace parallax::jobs::mirror {

// Why an origin has no row in the target.
struct Problem {
  enum class Kind : std::uint8_t {
    kUnfit,      // Its row is no valid document.
    kColliding,  // Another origin has its key.
    kBlocked,    // A document that the mirror did not write has its key, or a unique key is taken.
  };

  Kind kind = Kind::kUnfit;
  std::int64_t number = 0;  // Rises with time.
  std::string subject;      // The origin, in words.
  std::string reason;
  // The row, which goes in as soon as it can.
  std::string key;
  std::string body;

  std::string Sentence() const { return subject + " is left out: " + reason; }
  std::string Encode() const;
  static Problem Decode(std::string_view memo);
};

// Keeps each origin's row in the target, for the length of one transaction. The first origin to
// want a key holds it. When that one lets go, the key passes to the one that has waited longest.
// A document that a client has changed is that client's: it is never deleted, and replaced only if
// the mirror may overwrite.
//
// A failure is that of the store. What is wrong with a row becomes a Problem.
class Placer {
 public:
  using Subject = std::function<std::string()>;

  Placer(store::Transaction& transaction, const Spec& spec, Progress& progress)
      : transaction_(transaction), memos_(transaction, spec.id), spec_(spec), progress_(progress) {}

  // Makes `row` the origin's, in place of any that it had.
  [[nodiscard]] Status Place(const std::string& origin, Row row, const Subject& subject);

  // For an origin that never has a row of its own: notes that it is unfit, or that it no longer is.
  [[nodiscard]] Status Judge(const std::string& origin, const Status& fitness,
                             const Subject& subject);

  // Gives blocked rows another try, and ends the placer's use.
  [[nodiscard]] Status Finish();

  bool has_changed_problems() const { return has_changed_problems_; }

 private:
  // Writes the row, or else says why not, with no subject.
  [[nodiscard]] Result<std::optional<Problem>> Attempt(const std::string& origin,
                                                       const std::string& key,
                                                       const std::string& body);
  // Whether the target's document is as the mirror last wrote it. Requires that the key is held.
  [[nodiscard]] Result<bool> IsUntouched(const std::string& key, const store::Document& current);
  std::string FingerprintOf(std::string_view body) const;
  [[nodiscard]] Status Retry(const std::string& origin);
  [[nodiscard]] Status Release(const std::string& origin, const std::string& key);

  [[nodiscard]] Result<std::optional<Problem>> ProblemOf(const std::string& origin);
  [[nodiscard]] Status SetProblem(const std::string& origin, std::optional<Problem> problem);
  [[nodiscard]] Status Enlist(const std::string& origin, const Problem& problem, int copies);

  store::DocumentKey KeyOf(const std::string& bytes) const {
    return {spec_.target->settings.partitioning.RangeOf(bytes), bytes};
  }

  store::Transaction& transaction_;
  Memos memos_;
  const Spec& spec_;
  Progress& progress_;
  MemoTree colliding_{memos_, Memo::kColliding};
  MemoTree blocked_{memos_, Memo::kBlocked};
  std::vector<std::string> newly_blocked_;
  bool has_changed_problems_ = false;
};

}  // namespace parallax::jobs::mirror
