#include "plan/json_path.h"

#include <algorithm>
#include <charconv>

#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "base/unicode.h"
#include "plan/query_error.h"

namespace parallax::plan {
namespace {

constexpr std::string_view kEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kEscapeMeanings = "\"\\/\b\f\n\r\t";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// The four hexadecimal digits that start `text`.
std::optional<char16_t> CodeUnit(std::string_view text) {
  if (text.size() < 4) return std::nullopt;
  std::uint16_t unit = 0;
  const char* end = text.begin() + 4;
  if (std::from_chars(text.begin(), end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

// Whatever fails leaves the cursor at the fault.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text) {}

  bool at_end() const { return at_ == text_.size(); }
  char Peek() const { return at_end() ? '\0' : text_[at_]; }

  void SkipSpaces() {
    while (Peek() == ' ' || Peek() == '\n' || Peek() == '\t' || Peek() == '\r') ++at_;
  }

  bool Accept(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  bool Accept(char wanted) {
    if (Peek() != wanted) return false;
    ++at_;
    return true;
  }

  bool AcceptMark(char mark) {
    SkipSpaces();
    return Accept(mark);
  }

  template <typename Predicate>
  std::string_view TakeWhile(Predicate matches) {
    const std::size_t start = at_;
    at_ = std::find_if_not(text_.begin() + at_, text_.end(), matches) - text_.begin();
    return Since(start);
  }

  std::optional<JsonItem> TakeString() {
    SkipSpaces();
    const std::size_t start = at_;
    if (!SkipString()) return std::nullopt;
    return JsonItem{JsonKind::kString, Since(start)};
  }

  std::optional<JsonItem> TakeValue() {
    SkipSpaces();
    const std::size_t start = at_;
    const JsonKind kind = KindAhead();
    if (!(kind < JsonKind::kArray ? SkipScalar() : SkipContainer())) return std::nullopt;
    return JsonItem{kind, Since(start)};
  }

  // Moves to the start of a member's value, and gives its key.
  std::optional<JsonItem> TakeKey(bool is_in_object) {
    SkipSpaces();
    if (!is_in_object) return JsonItem{.json = Since(at_)};
    const std::optional<JsonItem> key = TakeString();
    return key && AcceptMark(':') ? key : std::nullopt;
  }

  // Moves from the start of a value to the start of its member, if it has that one.
  Result<bool> Enter(const JsonPath::Step& step) {
    const auto* wanted = std::get_if<std::string>(&step);
    const bool is_object = wanted != nullptr;
    if (!AcceptMark(is_object ? '{' : '[')) return TakeValue() ? Result<bool>(false) : Malformed();
    const char close = is_object ? '}' : ']';
    if (AcceptMark(close)) return false;
    std::size_t index = 0;
    do {
      const std::optional<JsonItem> key = TakeKey(is_object);
      if (!key) return Malformed();
      if (is_object ? IsKey(*key, *wanted) : index++ == std::get<std::size_t>(step)) return true;
      if (!TakeValue()) return Malformed();
    } while (AcceptMark(','));
    return AcceptMark(close) ? Result<bool>(false) : Malformed();
  }

  std::unexpected<Error> Malformed(int number = 13609, std::string_view what = "text") const {
    const std::string_view before = text_.substr(0, at_);
    return QueryError(number, "the JSON {} is not properly formatted: unexpected {} at position {}",
                      what, at_end() ? "end" : Formatted("'{}'", Abbreviate(text_.substr(at_))),
                      CountCharacters(before));
  }

 private:
  static bool IsKey(const JsonItem& key, std::string_view wanted) {
    const std::string_view inner = key.json.substr(1, key.json.size() - 2);
    return inner.contains('\\') ? key.Text() == wanted : inner == wanted;
  }

  std::string_view Since(std::size_t start) const { return text_.substr(start, at_ - start); }

  JsonKind KindAhead() const {
    switch (Peek()) {
      case '{': return JsonKind::kObject;
      case '[': return JsonKind::kArray;
      case '"': return JsonKind::kString;
      case 'n': return JsonKind::kNull;
      case 't':
      case 'f': return JsonKind::kBoolean;
      default: return JsonKind::kNumber;
    }
  }

  bool SkipString() {
    if (!Accept('"')) return false;
    while (true) {
      TakeWhile(
          [](char c) { return c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' '; });
      if (!Accept('\\')) return Accept('"');
      if (Peek() == 'u' ? !CodeUnit(text_.substr(at_ + 1)) : !kEscapeLetters.contains(Peek())) {
        return false;
      }
      ++at_;
    }
  }

  bool SkipDigits() { return !TakeWhile(IsDigit).empty(); }

  bool SkipScalar() {
    if (Peek() == '"') return SkipString();
    if (Peek() > '9') return Accept("true") || Accept("false") || Accept("null");
    Accept('-');
    if ((!Accept('0') && !SkipDigits()) || (Accept('.') && !SkipDigits())) return false;
    if (!Accept('e') && !Accept('E')) return true;
    if (!Accept('+')) Accept('-');
    return SkipDigits();
  }

  // Does not recurse, so that any depth is safe.
  bool SkipContainer() {
    std::string closers;
    do {
      if (!closers.empty() && !TakeKey(closers.back() == '}')) return false;
      if (AcceptMark('{') || AcceptMark('[')) {
        const char close = text_[at_ - 1] == '{' ? '}' : ']';
        if (!AcceptMark(close)) {
          closers += close;
          continue;
        }
      } else if (!SkipScalar()) {
        return false;
      }
      while (!closers.empty() && AcceptMark(closers.back())) closers.pop_back();
      if (!closers.empty() && !AcceptMark(',')) return false;
    } while (!closers.empty());
    return true;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

std::optional<JsonPath::Step> TakeStep(Cursor& cursor) {
  if (cursor.AcceptMark('[')) {
    cursor.SkipSpaces();
    const auto index = ParseNumber<std::size_t>(cursor.TakeWhile(IsDigit));
    if (!index || !cursor.AcceptMark(']')) return std::nullopt;
    return *index;
  }
  if (!cursor.AcceptMark('.')) return std::nullopt;
  cursor.SkipSpaces();
  if (cursor.Peek() == '"') return cursor.TakeString().transform(&JsonItem::Text);
  const std::string_view key = cursor.TakeWhile([](char c) {
    return IsDigit(c) || c == '_' || (AsciiLower(c) >= 'a' && AsciiLower(c) <= 'z') ||
           static_cast<unsigned char>(c) >= 0x80;
  });
  if (key.empty()) return std::nullopt;
  return std::string(key);
}

}  // namespace

Result<JsonPath> JsonPath::Parse(std::string_view text, bool may_append) {
  Cursor cursor(text);
  JsonPath path;
  cursor.SkipSpaces();
  path.appends = may_append && cursor.Accept("append");
  cursor.SkipSpaces();
  path.is_strict = !cursor.Accept("lax") && cursor.Accept("strict");
  if (!cursor.AcceptMark('$')) return cursor.Malformed(13607, "path");
  for (cursor.SkipSpaces(); !cursor.at_end(); cursor.SkipSpaces()) {
    std::optional<Step> step = TakeStep(cursor);
    if (!step) return cursor.Malformed(13607, "path");
    path.steps.push_back(*std::move(step));
  }
  return path;
}

std::string JsonPath::ToString() const {
  std::string text = Formatted("{}{}$", appends ? "append " : "", is_strict ? "strict " : "");
  for (const Step& step : steps) {
    const auto* key = std::get_if<std::string>(&step);
    text += key != nullptr ? Formatted(".\"{}\"", EscapeJson(*key))
                           : Formatted("[{}]", std::get<std::size_t>(step));
  }
  return text;
}

std::string JsonItem::Text() const {
  if (kind != JsonKind::kString) return std::string(json);
  std::string text;
  std::string_view rest = json.substr(1, json.size() - 2);
  for (std::size_t at = rest.find('\\'); at != std::string_view::npos; at = rest.find('\\')) {
    text += rest.substr(0, at);
    rest.remove_prefix(at);
    if (rest[1] != 'u') {
      text += kEscapeMeanings[kEscapeLetters.find(rest[1])];
      rest.remove_prefix(2);
      continue;
    }
    std::string units;  // A run of them, since a pair may stand for one character.
    for (; rest.starts_with("\\u"); rest.remove_prefix(6)) {
      AppendLittleEndian(units, CodeUnit(rest.substr(2)).value_or(0));
    }
    text += DecodeUtf16(units).value_or("\uFFFD");
  }
  text += rest;
  return text;
}

Result<JsonItem> ParseJson(std::string_view json) {
  Cursor cursor(json);
  const std::optional<JsonItem> item = cursor.TakeValue();
  if (item) cursor.SkipSpaces();
  if (!item || !cursor.at_end()) return cursor.Malformed();
  return *item;
}

Result<std::optional<JsonItem>> FindJson(std::string_view json,
                                         std::span<const JsonPath::Step> steps) {
  Cursor cursor(json);
  cursor.SkipSpaces();
  if (cursor.Peek() != '{' && cursor.Peek() != '[') return cursor.Malformed();
  if (steps.empty()) return ParseJson(json);
  for (const JsonPath::Step& step : steps) {
    ASSIGN_OR_RETURN(const bool is_there, cursor.Enter(step));
    if (!is_there) return std::nullopt;
  }
  const std::optional<JsonItem> item = cursor.TakeValue();
  if (!item) return cursor.Malformed();
  return item;
}

std::unexpected<Error> JsonPathNotFound(const JsonPath& path) {
  return QueryError(13608, "nothing is at the JSON path {}", Abbreviate(path.ToString()));
}

std::vector<JsonMember> ListJson(const JsonItem& container) {
  std::vector<JsonMember> members;
  if (container.is_scalar()) return members;
  Cursor cursor(container.json.substr(1));
  do {
    const std::optional<JsonItem> key = cursor.TakeKey(container.kind == JsonKind::kObject);
    const std::optional<JsonItem> value = cursor.TakeValue();
    if (key && value) members.push_back({*key, *value});
  } while (cursor.AcceptMark(','));
  return members;
}

std::string EscapeJson(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\' && c != '/') {
      escaped += c;
    } else if (const std::size_t at = kEscapeMeanings.find(c); at != std::string_view::npos) {
      escaped += {'\\', kEscapeLetters[at]};
    } else {
      escaped += Formatted("\\u{:04x}", static_cast<int>(c));
    }
  }
  return escaped;
}

}  // namespace parallax::plan
