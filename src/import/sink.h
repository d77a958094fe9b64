#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::import {

// Receives what one file holds, in file order. A position is the line on which a record starts, or
// its row in Parquet, counted from 1. An error returned here stops the reading.
class Sink {
 public:
  virtual ~Sink() = default;

  // `json` is one line of at most limits::kDocumentBytes, valid during the call. It has not been
  // parsed, so it may yet prove malformed.
  [[nodiscard]] virtual Status Add(std::uint64_t position, std::string_view json) = 0;

  // A record that gives no document.
  [[nodiscard]] virtual Status Reject(std::uint64_t position, std::string reason) = 0;

  // A choice that the reader made and the user should hear of.
  virtual void Note(std::uint64_t position, std::string message) = 0;
};

// The reason for rejecting a record past limits::kDocumentBytes.
std::string TooLargeReason();

// Adds to `reason` how far a bad record reached, if that is past its first line.
std::string WithExtent(std::string reason, std::uint64_t first_line, std::uint64_t last_line);

}  // namespace parallax::import
