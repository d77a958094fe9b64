#include "import/sink.h"

#include "base/format.h"
#include "base/limits.h"

namespace parallax::import {

std::string TooLargeReason() {
  return Formatted("the record is larger than the {} MB that a document may be",
                   limits::kDocumentBytes / limits::kMebibyte);
}

std::string WithExtent(std::string reason, std::uint64_t first_line, std::uint64_t last_line) {
  if (last_line <= first_line) return reason;
  return Formatted("{} (lines {} to {} were left out)", reason, first_line, last_line);
}

}  // namespace parallax::import
