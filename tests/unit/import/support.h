#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "base/limits.h"
#include "import/sink.h"
#include "import/window.h"

namespace parallax::import {

using Lines = std::vector<std::string>;

// All that a reader gave. Each entry starts with its position, as in "3 {}".
struct Recording final : Sink {
  Status Add(std::uint64_t position, std::string_view json) override {
    EXPECT_FALSE(json.contains('\n'));
    EXPECT_LE(json.size(), limits::kDocumentBytes);
    documents.emplace_back(json);
    return Record(added, position, json);
  }
  Status Reject(std::uint64_t position, std::string reason) override {
    EXPECT_FALSE(reason.empty());
    return Record(rejected, position, reason);
  }
  void Note(std::uint64_t position, std::string message) override {
    notes.push_back(std::to_string(position) + " " + message);
  }

  Status Record(Lines& lines, std::uint64_t position, std::string_view text) {
    EXPECT_GE(position, last_position);
    last_position = position;
    lines.push_back(std::to_string(position) + " " + std::string(text));
    return {};
  }

  bool operator==(const Recording& other) const {
    return added == other.added && rejected == other.rejected && notes == other.notes &&
           failure == other.failure;
  }

  Lines documents;  // Without positions.
  Lines added;
  Lines rejected;
  Lines notes;
  std::string failure;
  std::uint64_t last_position = 1;
};

// Serves `text` in reads of at most `chunk` bytes, and then ends as `ending` says.
inline Window Chunked(std::string_view text, std::size_t chunk, const Status& ending = {}) {
  return Window([=](std::span<char> buffer) mutable -> Result<std::size_t> {
    if (text.empty() && !ending) return std::unexpected(ending.error());
    const std::size_t size = text.copy(buffer.data(), std::min(chunk, buffer.size()));
    text.remove_prefix(size);
    return size;
  });
}

// Passes if each line starts with the text at the same place in `starts`.
inline testing::AssertionResult StartWith(const Lines& lines, const Lines& starts) {
  const auto matches = [](const std::string& line, const std::string& start) {
    return line.starts_with(start);
  };
  if (std::ranges::equal(lines, starts, matches)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << testing::PrintToString(lines);
}

// Inserts, deletes, overwrites or cuts off a few bytes, favouring those in `alphabet`.
inline std::string Mutate(std::string text, std::string_view alphabet, std::mt19937& random) {
  for (std::size_t edits = 1 + random() % 4; edits > 0 && !text.empty(); --edits) {
    const std::size_t at = random() % text.size();
    const char byte =
        random() % 8 == 0 ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
    switch (random() % 10) {
      case 0: text.resize(at); break;
      case 1:
      case 2: text.erase(at, 1 + random() % 3); break;
      case 3:
      case 4: text[at] = byte; break;
      default: text.insert(at, 1, byte);
    }
  }
  return text;
}

}  // namespace parallax::import
