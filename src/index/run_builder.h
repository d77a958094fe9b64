#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "document/parser.h"
#include "index/policy.h"
#include "index/run.h"
#include "store/record.h"

namespace parallax::index {

// Turns a stretch of the log into a run in memory. Not thread-safe.
class RunBuilder {
 public:
  // `policy` must outlive it.
  RunBuilder(const Policy& policy, Sequence after) : policy_(policy), stretch_{.after = after} {}

  // Requires the changes in order.
  [[nodiscard]] Status Add(const store::Change& change);

  // The memory that it holds.
  std::size_t bytes() const { return terms_.size() + entries_.size() * sizeof(Unsorted); }

  [[nodiscard]] Result<RunPointer> Finish(Sequence through) &&;

 private:
  struct Version {
    Sequence version = 0;
    Rank rank = 0;
    bool is_dead = false;
  };

  // The start of the term is here as numbers, which settles most comparisons.
  struct Unsorted {
    std::array<std::uint64_t, 3> head{};
    Sequence created = 0;
    std::size_t start = 0;  // In terms_.
    std::uint32_t size = 0;
    std::uint32_t version = 0;  // In versions_.
  };

  void AddBson(bson::Value document);
  void AddMembers(const document::Value& parent, PathId path, const Policy::Place& place);
  void AddComposite(std::size_t number, const document::Value& document,
                    std::string_view timestamp);

  // Between these two, the rest of the term is appended to terms_.
  void BeginTerm(PathId path);
  void EndTerm();

  std::string_view TermOf(const Unsorted& entry) const {
    return {&terms_[entry.start], entry.size};
  }

  const Policy& policy_;
  Stretch stretch_;
  Sequence created_ = 0;  // Of the document being added.
  std::vector<Version> versions_;
  std::string terms_;
  std::vector<Unsorted> entries_;
};

}  // namespace parallax::index
