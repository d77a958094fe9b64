#include "cli/line_editor.h"

#include <clocale>
#include <cstdio>
#include <string_view>
#include <utility>

#include <histedit.h>
#include <langinfo.h>
#include <unistd.h>

#include "base/file_system.h"

namespace parallax::cli {
namespace {

constexpr int kHistoryEntries = 2000;

EditLine* MakeEditor() {
  // Queries are in UTF-8, and in another locale the editor would drop all but ASCII.
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("parallax", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr);
}

}  // namespace

LineEditor::LineEditor(std::filesystem::path history_file)
    : history_file_(std::move(history_file)),
      history_(LoadHistory()),
      editor_(MakeEditor(), el_end) {
  const auto prompt_of = [](EditLine* editor) {
    void* prompt = nullptr;
    el_get(editor, EL_CLIENTDATA, &prompt);
    return static_cast<std::string*>(prompt)->data();
  };
  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, &prompt_);
  el_set(editor, EL_PROMPT, +prompt_of);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_BIND, "^I", "ed-insert", nullptr);  // Pasted text has tabs.
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor, nullptr);
}

std::optional<std::string> LineEditor::Read(std::string prompt) {
  prompt_ = std::move(prompt);
  int bytes = 0;
  const char* line = el_gets(editor_.get(), &bytes);
  if (line == nullptr || bytes <= 0) return std::nullopt;
  std::string text = line;
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

void LineEditor::Remember(const std::string& entry, const std::string& saved) {
  HistEvent event;
  history(history_.get(), &event, H_ENTER, entry.c_str());
  if (history_file_.empty() || !FileSystem::Local().CreateFolder(history_file_.parent_path())) {
    return;
  }
  // Other shells may have added to the file.
  const History on_disk = LoadHistory();
  history(on_disk.get(), &event, H_ENTER, saved.c_str());
  history(on_disk.get(), &event, H_SAVE, history_file_.c_str());
}

LineEditor::History LineEditor::LoadHistory() const {
  History entries(history_init(), history_end);
  HistEvent event;
  history(entries.get(), &event, H_SETSIZE, kHistoryEntries);
  history(entries.get(), &event, H_SETUNIQUE, 1);
  history(entries.get(), &event, H_LOAD, history_file_.c_str());
  return entries;
}

}  // namespace parallax::cli
