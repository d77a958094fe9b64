#include "import/json_reader.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "import/json_lookahead.h"

namespace parallax::import {
namespace {

// The bytes that end a run which can be copied as it stands.
using StopSet = std::array<bool, 256>;

constexpr StopSet MakeStopSet(std::string_view bytes) {
  StopSet set{};
  for (const char c : bytes) set[static_cast<unsigned char>(c)] = true;
  return set;
}

constexpr StopSet kStringStops = MakeStopSet("\"\\\n");
constexpr StopSet kStructureStops = MakeStopSet("\"{}[] \t\r\n");
constexpr StopSet kScalarStops = MakeStopSet("\",]\n");
constexpr StopSet kLineStops = MakeStopSet("\n");
constexpr int kEnd = -1;

// The brackets that are open. Beyond the innermost 64, each counts as an array.
class Nesting {
 public:
  void Open(char bracket) {
    objects_ = objects_ << 1 | (bracket == '{' ? 1 : 0);
    ++depth_;
  }
  void Close() {
    objects_ >>= 1;
    --depth_;
  }
  bool empty() const { return depth_ == 0; }
  bool AllowsValueAfter(char c) const {
    return c == ':' || c == '[' || (c == ',' && (objects_ & 1) == 0);
  }

 private:
  std::uint64_t objects_ = 0;
  std::uint64_t depth_ = 0;
};

class JsonReader {
 public:
  JsonReader(Window& text, Sink& sink) : text_(text), sink_(sink) {}

  Status Read() {
    for (int next = SkipSeparators(); next != kEnd; next = SkipSeparators()) {
      record_.clear();
      record_line_ = line_;
      record_indent_ = indent_;
      RETURN_IF_ERROR(place_ == Place::kTop ? ReadAtTop(next) : ReadInArray(next));
    }
    if (const Status& status = text_.status(); !status) {
      return WithContext(Formatted("nothing could be read past line {}", line_), status.error());
    }
    if (place_ == Place::kTop) return {};
    return sink_.Reject(last_filled_line_, "the file is truncated: its array is never closed");
  }

 private:
  enum class Place : std::uint8_t { kTop, kArray, kFeed };

  Status ReadAtTop(int next) {
    if (next == '[' && !has_loose_objects_) return Enter(Place::kArray, 1);
    if (next != '{') {
      CopyUntil(kLineStops);
      return RejectNonObject();
    }
    if (const auto opening = PeekFeedOpening(text_)) return Enter(Place::kFeed, *opening);
    has_loose_objects_ = true;
    if (const auto line = at_line_start() ? PeekRecordLine(text_) : std::nullopt) {
      Advance(line->size());
      return sink_.Add(record_line_, *line);
    }
    return ReadBracketed();
  }

  Status ReadInArray(int next) {
    if (next == '{' || next == '[') return ReadBracketed();
    if (next == ']') return LeaveArray();
    while (CopyUntil(kScalarStops) == '"' && CopyString()) {
    }
    return RejectNonObject();
  }

  Status Enter(Place place, std::size_t opening_length) {
    const std::string_view opening = text_.Head(opening_length);
    if (const std::size_t last = opening.rfind('\n'); last != std::string_view::npos) {
      indent_ = opening.find_first_not_of(" \t", last + 1) - last - 1;
    }
    line_ += std::ranges::count(opening, '\n');
    Advance(opening_length);
    place_ = place;
    return {};
  }

  Status LeaveArray() {
    Advance(1);
    if (std::exchange(place_, Place::kTop) == Place::kArray) return {};
    if (const auto closing = PeekFeedClosing(text_)) return Enter(Place::kTop, *closing);
    record_indent_ = 0;
    return RejectAndResume(R"(expected only "_rid", "_count" and '}' after the "Documents")");
  }

  // Copies an object or array without its white space.
  Status ReadBracketed() {
    Nesting nesting;
    do {
      const int next = CopyUntil(kStructureStops);
      if (next == kEnd) return RejectAndResume("the file is truncated: it ends inside this record");
      if (next == '"') {
        if (!CopyString()) return RejectAndResume("a string is not closed on its line");
      } else if (next == '{' || next == '[') {
        nesting.Open(static_cast<char>(next));
        Copy(1);
      } else if (next == '}' || next == ']') {
        nesting.Close();
        Copy(1);
      } else if (SkipSpaceInRecord() == '{' && StartsAnotherRecord(nesting)) {
        return RejectAndResume("the record is never closed");
      }
    } while (!nesting.empty());

    if (IsFollowedByStrayText()) return RejectAndResume("stray text follows the record's last '}'");
    if (record_.size() > limits::kDocumentBytes)
      return sink_.Reject(record_line_, TooLargeReason());
    return record_.starts_with('{') ? sink_.Add(record_line_, record_) : RejectNonObject();
  }

  // At a '{' inside a record. Never true in valid JSON, however it is indented.
  bool StartsAnotherRecord(const Nesting& nesting) {
    if (!at_line_start() || indent_ > record_indent_) return false;
    if (!nesting.AllowsValueAfter(last_copied_)) return true;
    return PeekRecordLine(text_).transform(IsOneValue).value_or(false);
  }

  bool IsFollowedByStrayText() {
    if (PeekRestOfObject(text_, line_ > record_line_)) return true;
    if (place_ != Place::kTop) return false;
    const std::string_view rest = text_.Head(limits::kKibibyte);
    const std::size_t next = rest.find_first_not_of(" \t\r,");
    return next != std::string_view::npos && rest[next] != '\n' && rest[next] != '{';
  }

  Status RejectNonObject() {
    return sink_.Reject(record_line_, Formatted("expected a JSON object, found {}",
                                                Abbreviate(TrimWhitespace(record_))));
  }

  Status RejectAndResume(std::string reason) {
    std::uint64_t last_line = last_filled_line_;
    while (!AtResumePoint()) {
      CopyUntil(kLineStops);
      last_line = last_filled_line_;
      if (SkipSpace() != kEnd) continue;
      if (place_ != Place::kTop) reason += "; no later record could be found";
      place_ = Place::kTop;
      break;
    }
    return sink_.Reject(record_line_, WithExtent(std::move(reason), record_line_, last_line));
  }

  bool AtResumePoint() {
    if (!at_line_start() || indent_ > record_indent_) return false;
    const std::string_view head = text_.Head(4);
    if (head.starts_with("}, {") || head.starts_with("},{")) {
      Advance(1);
      return true;
    }
    const bool closes_array = place_ != Place::kTop && indent_ < record_indent_;
    return head.starts_with('{') || (closes_array && head.starts_with(']'));
  }

  // At a quote. False if the line or the file ends before the string does.
  bool CopyString() {
    Copy(1);
    int next = CopyUntil(kStringStops);
    for (; next == '\\'; next = CopyUntil(kStringStops)) {
      const std::string_view escape = text_.Head(2);
      Copy(escape.ends_with('\n') ? 1 : escape.size());
    }
    if (next == '"') Copy(1);
    return next == '"';
  }

  // Gives the byte that stopped it, which is left unread.
  int CopyUntil(const StopSet& stops) {
    for (std::string_view bytes = text_.Peek(); !bytes.empty(); bytes = text_.Peek()) {
      const char* stop =
          std::ranges::find_if(bytes, [&](char c) { return stops[static_cast<unsigned char>(c)]; });
      if (stop != bytes.begin()) Copy(stop - bytes.begin());
      if (stop != bytes.end()) return static_cast<unsigned char>(*stop);
    }
    return kEnd;
  }

  // Stops adding to a record once it is too large.
  void Copy(std::size_t size) {
    const std::string_view bytes = text_.Head(size);
    if (record_.size() <= limits::kDocumentBytes) record_ += bytes;
    last_copied_ = bytes.back();
    Advance(size);
  }

  void Advance(std::size_t size) {
    text_.Skip(size);
    last_filled_line_ = line_;
  }

  int SkipSpace() {
    for (std::string_view bytes = text_.Peek(); !bytes.empty(); bytes = text_.Peek()) {
      for (const char c : bytes) {
        if (!IsJsonSpace(c)) return static_cast<unsigned char>(c);
        if (c == '\n') {
          ++line_;
          indent_ = 0;
        } else if (at_line_start()) {
          ++indent_;
        }
        text_.Skip(1);
      }
    }
    return kEnd;
  }

  // Keeps one space where dropping it would mend a malformed record, as in [1 2].
  int SkipSpaceInRecord() {
    const auto is_punctuation = [](int c) {
      return c == '"' || c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']';
    };
    const int next = SkipSpace();
    const bool has_room = record_.size() <= limits::kDocumentBytes;
    if (!is_punctuation(last_copied_) && !is_punctuation(next) && has_room) record_ += ' ';
    return next;
  }

  // Commas between records carry no data, so one too many or too few is let pass.
  int SkipSeparators() {
    int next = SkipSpace();
    for (; next == ','; next = SkipSpace()) Advance(1);
    return next;
  }

  bool at_line_start() const { return last_filled_line_ < line_; }

  Window& text_;
  Sink& sink_;
  Place place_ = Place::kTop;
  bool has_loose_objects_ = false;  // If so, an array is a bad record, not a list of records.

  std::uint64_t line_ = 1;
  std::uint64_t last_filled_line_ = 0;  // The last on which more than white space has been read.
  std::size_t indent_ = 0;

  std::string record_;
  std::uint64_t record_line_ = 0;
  std::size_t record_indent_ = 0;
  char last_copied_ = 0;
};

}  // namespace

Status ReadJson(Window& text, Sink& sink) { return JsonReader(text, sink).Read(); }

}  // namespace parallax::import
