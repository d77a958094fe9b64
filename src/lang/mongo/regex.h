#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/mongo/errors.h"

struct pcre2_real_code_8;

namespace parallax::lang::mongo {

// A Perl-compatible pattern over UTF-8. Immutable, thread-safe, and cheap to copy.
class Regex {
 public:
  // The whole match, and then each group, which is empty if it took no part.
  using Groups = std::vector<std::optional<std::string_view>>;

  // `flags` are some of "imsux". A bad pattern fails with `bad_pattern`.
  static Result<Regex> Compile(std::string_view pattern, std::string_view flags,
                               Code bad_pattern = Code{51091});

  // Requires valid UTF-8, and that `start` is not within a character. Fails if the search
  // backtracks too much.
  Result<bool> Search(std::string_view text, std::size_t start = 0, Groups* groups = nullptr) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace parallax::lang::mongo
