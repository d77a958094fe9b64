#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/result.h"

namespace re2 {
class RE2;
}

namespace parallax::routines {

// A regular expression in RE2's syntax.
class Regex {
 public:
  // The whole match, and then each group. One that took no part is empty.
  using Groups = std::span<const std::string_view>;

  // Each thread keeps the last few that it compiled.
  [[nodiscard]] static Result<Regex> Compile(std::string_view pattern);

  int group_count() const;
  // Negative if there is no such group.
  int FindGroup(std::string_view name) const;

  // Gives `visit` each match in turn, none overlapping, until it returns true, and says whether it
  // did. It gets the first `groups` groups. Fails if the search is too much work.
  [[nodiscard]] Result<bool> FindEach(std::string_view text, int groups,
                                      const std::function<bool(Groups)>& visit) const;
  [[nodiscard]] Result<bool> Matches(std::string_view text) const;

 private:
  [[nodiscard]] Status CheckWork(std::size_t bytes) const;

  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace parallax::routines
