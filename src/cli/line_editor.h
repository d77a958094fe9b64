#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

struct editline;
struct history;

namespace parallax::cli {

// Reads lines from the terminal, with Emacs keys and history. A process may have one.
class LineEditor {
 public:
  // With an empty path, no history outlasts the process.
  explicit LineEditor(std::filesystem::path history_file);

  // With no final line feed, though a line from the history may have others. Nothing at the end of
  // the input, or if a signal came.
  std::optional<std::string> Read(std::string prompt);

  // `entry` can be recalled in this process, and `saved` in its place by later ones.
  void Remember(const std::string& entry, const std::string& saved);

 private:
  using History = std::unique_ptr<struct history, void (*)(struct history*)>;

  History LoadHistory() const;

  const std::filesystem::path history_file_;
  std::string prompt_;
  const History history_;
  const std::unique_ptr<editline, void (*)(editline*)> editor_;
};

}  // namespace parallax::cli
