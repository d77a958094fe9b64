#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::cli {

// What is sent to the server at once.
struct SqlBatch {
  std::string text;
  std::uint64_t first_line = 1;
  std::int64_t repeats = 1;
};

// Gathers lines of T-SQL into batches. It knows only strings, comments and nesting.
class BatchGatherer {
 public:
  // Takes a line with no line feed. Gives the batch before it, if it says GO, or GO and a count.
  std::optional<SqlBatch> AddLine(std::string_view line);

  // Gives what there is, and starts afresh.
  SqlBatch Take();

  bool is_empty() const { return !has_code_ && closer_ == 0 && comment_depth_ == 0; }
  std::size_t size() const { return batch_.text.size(); }

  // Whether the last statement has its semicolon, and is worth running: it is in no block, and does
  // not just give a variable its value.
  bool seems_complete() const;

 private:
  std::size_t Scan(std::string_view rest);
  void NoteToken(std::string_view token);

  SqlBatch batch_;
  std::uint64_t lines_ = 0;
  bool has_code_ = false;
  char closer_ = 0;  // Of the string or quoted name that is open.
  int comment_depth_ = 0;
  int block_depth_ = 0;
  std::string last_token_;  // In lower case.
  bool is_variable_statement_ = false;
};

// Calls `run` for each batch of a file, or of standard input for "-", until it fails. The file may
// be in UTF-8, or in UTF-16 with a byte order mark.
[[nodiscard]] Status ForEachBatchInFile(const std::string& path,
                                        const std::function<Status(const SqlBatch&)>& run);
[[nodiscard]] Status ForEachBatchInText(std::string_view text,
                                        const std::function<Status(const SqlBatch&)>& run);

// The whole of such a file.
[[nodiscard]] Result<std::string> ReadScript(const std::string& path);

}  // namespace parallax::cli
