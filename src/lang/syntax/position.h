#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace parallax::lang::syntax {

// Both count from 1. Columns count characters, not bytes.
struct Position {
  std::uint32_t line = 1;
  std::uint32_t column = 1;
};

// The same error, with the line and column after its message.
[[nodiscard]] std::unexpected<Error> At(Position position, std::unexpected<Error> failure);

// Takes off what At last put on, if anything.
std::optional<Position> TakePosition(std::string_view& message);

template <typename T>
[[nodiscard]] Result<T> Locate(Position position, Result<T> result) {
  if (result) return result;
  return At(position, std::unexpected(std::move(result).error()));
}

}  // namespace parallax::lang::syntax
