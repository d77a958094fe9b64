#include "lang/syntax/position.h"

namespace parallax::lang::syntax {

std::unexpected<Error> At(Position position, std::unexpected<Error> failure) {
  failure.error().message += std::format(" (line {}, column {})", position.line, position.column);
  return failure;
}

}  // namespace parallax::lang::syntax
