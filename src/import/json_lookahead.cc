#include "import/json_lookahead.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace parallax::import {
namespace {

constexpr std::size_t kGlanceBytes = limits::kKibibyte;
constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view SkipSpace(std::string_view text) {
  return {std::ranges::find_if_not(text, IsJsonSpace), text.end()};
}

// Moves `text` past white space and `token`, if that comes next.
bool TakeToken(std::string_view& text, std::string_view token) {
  const std::string_view rest = SkipSpace(text);
  if (!rest.starts_with(token)) return false;
  text = rest.substr(token.size());
  return true;
}

struct Scan {
  std::size_t length = 0;  // How far it got.
  bool is_closed = false;
};

// Looks for the end of the array or object that starts `text`. It gives up at what no feed page can
// hold, so that a run of damaged records is not scanned once for each of them.
Scan ScanBracketed(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\n') return {i, false};
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[') {
      if (++depth > 2 * limits::kDocumentDepth) return {i, false};
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return {i + 1, true};
    }
  }
  return {text.size(), false};
}

// Moves `text` past the properties, and their commas, that a feed page has beside its documents.
bool TakeFeedProperties(std::string_view& text) {
  bool found = false;
  for (TakeToken(text, ","); TakeToken(text, R"("_rid")") || TakeToken(text, R"("_count")");
       TakeToken(text, ",")) {
    text.remove_prefix(std::min(text.find_first_of(",}"), text.size()));
    found = true;
  }
  return found;
}

bool HasAdjacentObjects(std::string_view line) {
  for (std::size_t at = line.find('}'); at != kNowhere; at = line.find('}', at + 1)) {
    if (SkipSpace(line.substr(at + 1)).starts_with('{')) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string_view> PeekRecordLine(Window& text) {
  std::size_t length = kNowhere;
  for (std::size_t size = kGlanceBytes; length == kNowhere; size *= 2) {
    if (size > limits::kDocumentBytes) return std::nullopt;
    const std::string_view head = text.Head(size);
    length = head.find('\n');
    if (length == kNowhere && head.size() < size) length = head.size();
  }
  const std::string_view head = text.Head(length + kGlanceBytes);
  const std::string_view line = TrimWhitespace(head.substr(0, length));
  const std::string_view next = SkipSpace(head.substr(length));
  const bool is_last = next.empty() && head.size() < length + kGlanceBytes;
  if (!line.ends_with('}') || !(is_last || next.starts_with('{')) || HasAdjacentObjects(line)) {
    return std::nullopt;
  }
  return line;
}

bool IsOneValue(std::string_view text) {
  const Scan scan = ScanBracketed(text);
  return scan.is_closed && scan.length == text.size();
}

std::optional<std::size_t> PeekFeedOpening(Window& text) {
  const std::string_view glance = text.Head(kGlanceBytes);
  std::string_view rest = glance.substr(1);
  const bool marked_before = TakeFeedProperties(rest);
  if (!TakeToken(rest, R"("Documents")") || !TakeToken(rest, ":") || !TakeToken(rest, "["))
    return std::nullopt;
  const std::size_t opening = glance.size() - rest.size();

  const std::string_view head = text.Head(limits::kDocumentBytes + kGlanceBytes);
  const Scan array = ScanBracketed(head.substr(0, limits::kDocumentBytes).substr(opening - 1));
  const std::size_t end = opening - 1 + array.length;
  if (!array.is_closed) {
    const bool too_large_for_a_document = end == limits::kDocumentBytes;
    return marked_before || too_large_for_a_document ? std::optional(opening) : std::nullopt;
  }
  rest = head.substr(end);
  const bool marked_after = TakeFeedProperties(rest);
  const bool has_no_more = TakeToken(rest, "}") || SkipSpace(rest).empty();
  return (marked_before || marked_after) && has_no_more ? std::optional(opening) : std::nullopt;
}

std::optional<std::size_t> PeekFeedClosing(Window& text) {
  const std::string_view glance = text.Head(kGlanceBytes);
  std::string_view rest = glance;
  TakeFeedProperties(rest);
  if (!TakeToken(rest, "}")) return std::nullopt;
  return glance.size() - rest.size();
}

bool PeekRestOfObject(Window& text, bool across_lines) {
  std::string_view rest = text.Head(kGlanceBytes);
  if (!across_lines) rest = rest.substr(0, rest.find('\n'));
  if (TakeToken(rest, "}")) return true;
  TakeToken(rest, ",");
  if (!TakeToken(rest, "\"")) return false;
  rest.remove_prefix(std::min(rest.find('"'), rest.size()));
  return TakeToken(rest, "\"") && TakeToken(rest, ":");
}

}  // namespace parallax::import
