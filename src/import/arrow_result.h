#pragma once

#include <string_view>

#include <arrow/result.h>

#include "base/result.h"

namespace parallax::import {

// Arrow fails on what it is given to read, so its errors are blamed on the file.
inline Status FromArrow(std::string_view context, const arrow::Status& status) {
  if (status.ok()) return {};
  return Fail(ErrorCode::kCorruption, "{}: {}", context, status.message());
}

template <typename T>
Result<T> FromArrow(std::string_view context, arrow::Result<T> result) {
  RETURN_IF_ERROR(FromArrow(context, result.status()));
  return std::move(result).ValueUnsafe();
}

}  // namespace parallax::import
