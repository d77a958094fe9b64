#include "cli/sql_script.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "document/parser.h"
#include "import/decoding.h"
#include "import/input.h"

namespace parallax::cli {
namespace {

using Run = std::function<Status(const SqlBatch&)>;

// How many times a GO line asks for, if `line` is one.
std::optional<std::int64_t> ReadGo(std::string_view line) {
  line = TrimWhitespace(line.substr(0, line.find("--")));
  if (line.ends_with(';')) line.remove_suffix(1);
  if (!EqualsIgnoreAsciiCase(line.substr(0, 2), "go")) return std::nullopt;
  const std::string_view count = TrimWhitespace(line.substr(2));
  if (count.empty()) return 1;
  return count.size() + 2 < line.size() ? ParseNumber<std::uint32_t>(count) : std::nullopt;
}

bool IsInWord(unsigned char c) {
  return std::isalnum(c) != 0 || c >= 0x80 ||
         std::string_view("_@#$").contains(static_cast<char>(c));
}

Status ForEachBatch(import::Window& text, std::string_view name, const Run& run) {
  BatchGatherer gatherer;
  const auto run_if_any = [&](const SqlBatch& batch) {
    return TrimWhitespace(batch.text).empty() ? Status() : run(batch);
  };
  import::SkipByteOrderMark(text);
  for (std::uint64_t number = 1; !text.Peek().empty(); ++number) {
    std::string_view line = text.Peek();
    for (std::size_t seen = 0;
         seen < line.size() && seen <= limits::kQueryBytes && !line.substr(seen).contains('\n');) {
      seen = line.size();
      line = text.Peek(seen + 1);
    }
    if (!line.contains('\n') && !text.status()) break;
    const std::size_t bytes = std::min(line.find('\n'), line.size() - 1) + 1;
    line = line.substr(0, line.find('\n'));
    if (gatherer.size() + line.size() > limits::kQueryBytes) {
      return Fail(ErrorCode::kTooLarge, "{}:{}: the batch is longer than the limit of {} bytes",
                  name, number, limits::kQueryBytes);
    }
    const bool is_unmarked_utf16 = number == 1 && line.substr(0, 2).contains('\0');
    if (!document::IsValidUtf8(line) || is_unmarked_utf16) {
      return Fail(ErrorCode::kInvalidArgument,
                  "{}:{}: the text is not in UTF-8, nor in UTF-16 with a byte order mark", name,
                  number);
    }
    if (const auto batch = gatherer.AddLine(line)) RETURN_IF_ERROR(run_if_any(*batch));
    text.Skip(bytes);
  }
  if (!text.status()) return WithContext(name, text.status().error());
  return run_if_any(gatherer.Take());
}

// Gives `read` the file's text as UTF-8, and its name for messages.
Status ReadText(const std::string& path,
                const std::function<Status(import::Window&, std::string_view)>& read) {
  const std::string name = path == "-" ? "input" : path;
  const auto input = import::Input::Open(path, nullptr);
  if (!input) return WithContext(name, input.error());
  import::Window& bytes = (*input)->content();
  if (bytes.Head(2) != "\xFF\xFE" && bytes.Head(2) != "\xFE\xFF") return read(bytes, name);
  ASSIGN_OR_RETURN(import::Window::Source decoded, import::ToUtf8(bytes, "UTF-16"));
  import::Window text(std::move(decoded));
  return read(text, name);
}

}  // namespace

std::optional<SqlBatch> BatchGatherer::AddLine(std::string_view line) {
  ++lines_;
  if (const auto repeats = closer_ == 0 && comment_depth_ == 0 ? ReadGo(line) : std::nullopt) {
    batch_.repeats = *repeats;
    return Take();
  }
  batch_.text.append(lines_ > batch_.first_line ? "\n" : "").append(line);
  while (!line.empty()) line.remove_prefix(Scan(line));
  return std::nullopt;
}

SqlBatch BatchGatherer::Take() {
  BatchGatherer fresh;
  fresh.lines_ = lines_;
  fresh.batch_.first_line = lines_ + 1;
  return std::exchange(*this, std::move(fresh)).batch_;
}

bool BatchGatherer::seems_complete() const {
  return last_token_ == ";" && closer_ == 0 && comment_depth_ == 0 && block_depth_ <= 0 &&
         !is_variable_statement_;
}

// Takes one step, and gives its bytes.
std::size_t BatchGatherer::Scan(std::string_view rest) {
  if (closer_ != 0) {
    if (rest[0] != closer_) return 1;
    if (rest.substr(1).starts_with(closer_)) return 2;
    closer_ = 0;
    return 1;
  }
  if (rest.starts_with("/*") || (comment_depth_ > 0 && rest.starts_with("*/"))) {
    comment_depth_ += rest[0] == '/' ? 1 : -1;
    return 2;
  }
  if (comment_depth_ > 0 || static_cast<unsigned char>(rest[0]) <= ' ') return 1;
  if (rest.starts_with("--")) return rest.size();
  if (std::string_view("'\"[").contains(rest[0])) closer_ = rest[0] == '[' ? ']' : rest[0];
  const std::size_t size =
      std::max<std::size_t>(std::ranges::find_if_not(rest, IsInWord) - rest.begin(), 1);
  NoteToken(rest.substr(0, size));
  return size;
}

void BatchGatherer::NoteToken(std::string_view token) {
  const std::string before = std::exchange(last_token_, AsciiLower(token));
  const std::string& word = last_token_;
  has_code_ = true;
  if (word == "begin" || word == "case") ++block_depth_;
  if (word == "end" || (before == "begin" && (word == "tran" || word == "transaction"))) {
    --block_depth_;
  }
  if (before.empty() || before == ";") is_variable_statement_ = word == "declare";
  if (before == "set" && word.starts_with('@') && block_depth_ == 0) is_variable_statement_ = true;
}

Status ForEachBatchInFile(const std::string& path, const Run& run) {
  return ReadText(path, [&](import::Window& text, std::string_view name) {
    return ForEachBatch(text, name, run);
  });
}

Result<std::string> ReadScript(const std::string& path) {
  std::string script;
  RETURN_IF_ERROR(ReadText(path, [&](import::Window& text, std::string_view name) -> Status {
    import::SkipByteOrderMark(text);
    script = text.Head(limits::kRequestBytes + 1);
    if (!text.status()) return WithContext(name, text.status().error());
    if (script.size() <= limits::kRequestBytes) return {};
    return Fail(ErrorCode::kTooLarge, "{} is longer than the limit of {} bytes", name,
                limits::kRequestBytes);
  }));
  return script;
}

Status ForEachBatchInText(std::string_view text, const Run& run) {
  import::Window window(import::SourceOf(text));
  return ForEachBatch(window, "query", run);
}

}  // namespace parallax::cli
