#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::api {

// The secret that opens every route.
class AccountKey {
 public:
  static AccountKey Random();
  [[nodiscard]] static Result<AccountKey> FromBase64(std::string_view text);

  const std::string& text() const { return text_; }    // As users write it.
  const std::string& bytes() const { return bytes_; }  // As signatures use it.

 private:
  std::string text_;
  std::string bytes_;
};

}  // namespace parallax::api
