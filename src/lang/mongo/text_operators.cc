#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/characters.h"
#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/date_text.h"
#include "lang/mongo/operator.h"

namespace parallax::lang::mongo {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// The older operators take numbers, dates and null as text.
Result<std::string_view> TextArgument(const Call& call, std::size_t i) {
  const Value value = call[i];
  switch (value.type()) {
    case Type::kMissing:
    case Type::kNull:
    case Type::kUndefined: return "";
    case Type::kString:
    case Type::kSymbol:
    case Type::kCode: return value.string();
    case Type::kDouble: return call.context.Buffer() = Formatted("{:g}", value.number());
    case Type::kInt32:
    case Type::kInt64:
    case Type::kDecimal: return call.context.Buffer() = Describe(value);
    case Type::kDate: {
      ASSIGN_OR_RETURN(std::string text, FormatDate(value.milliseconds(), kIsoFormat, Zone()));
      return call.context.Buffer() = std::move(text);
    }
    default: return call.Needs(16007, "a string", value);
  }
}

Result<Value> ConcatText(const Call& call) {
  std::string& joined = call.context.Buffer();
  for (const Value part : call.values) {
    if (part.is_nullish()) return Value::Null();
    if (!part.is_string()) return call.Needs(16702, "strings", part);
    RETURN_IF_ERROR(call.context.Room(joined.size() + part.string().size()));
    joined += part.string();
  }
  return call.context.Count(Value::String(joined));
}

template <std::string (*kChange)(std::string_view)>
Result<Value> ChangeCase(const Call& call) {
  ASSIGN_OR_RETURN(const std::string_view text, TextArgument(call, 0));
  return call.context.Text(kChange(text));
}

Result<Value> CompareWithoutCase(const Call& call) {
  ASSIGN_OR_RETURN(const std::string_view a, TextArgument(call, 0));
  ASSIGN_OR_RETURN(const std::string_view b, TextArgument(call, 1));
  return Value::Int32(std::clamp(AsciiUpper(a).compare(AsciiUpper(b)), -1, 1));
}

Result<Value> LengthInBytes(const Call& call) {
  if (!call[0].is_string()) return call.Needs(34473, "a string", call[0]);
  return Value::Integer(call[0].string().size());
}

Result<Value> LengthInCharacters(const Call& call) {
  if (!call[0].is_string()) return call.Needs(34471, "a string", call[0]);
  return Value::Integer(CountCharacters(call[0].string()));
}

Result<Value> BinarySize(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  if (call[0].is(Type::kBinary)) return Value::Integer(call[0].binary().size());
  if (!call[0].is_string()) return call.Needs(51276, "a string or binary data", call[0]);
  return Value::Integer(call[0].string().size());
}

Result<Value> SubstringOfBytes(const Call& call) {
  ASSIGN_OR_RETURN(std::string_view text, TextArgument(call, 0));
  if (!call[1].is_number()) return call.Needs(16034, "a number as its start", call[1]);
  if (!call[2].is_number()) return call.Needs(16035, "a number as its length", call[2]);
  const std::optional<std::int64_t> start = Truncated(call[1]);
  const std::optional<std::int64_t> length = Truncated(call[2]);
  if (!start || !length) return call.Needs(31109, "numbers that fit a long", call[start ? 2 : 1]);
  if (*start < 0) return call.Needs(50752, "a start that is not negative", call[1]);

  const auto splits = [&](std::size_t at) {
    return at < text.size() && IsUtf8Continuation(text[at]);
  };
  if (splits(*start)) return Refuse(Code{28656}, "{} starts within a character", call.name());
  text.remove_prefix(std::min<std::size_t>(*start, text.size()));
  if (splits(*length)) return Refuse(Code{28657}, "{} ends within a character", call.name());
  return Value::String(text.substr(0, *length));  // A negative length takes the rest.
}

Result<Value> SubstringOfCharacters(const Call& call) {
  ASSIGN_OR_RETURN(std::string_view text, TextArgument(call, 0));
  const std::optional<std::int32_t> start = WholeInt32(call[1]);
  const std::optional<std::int32_t> length = WholeInt32(call[2]);
  if (!start) return call.Needs(call[1].is_number() ? 34451 : 34450, "a 32-bit start", call[1]);
  if (!length) return call.Needs(call[2].is_number() ? 34453 : 34452, "a 32-bit length", call[2]);
  if (*length < 0) return call.Needs(34454, "a length that is not negative", call[2]);
  if (*start < 0) return call.Needs(34455, "a start that is not negative", call[1]);
  text = Skip(text, *start);
  return Value::String(text.substr(0, text.size() - Skip(text, *length).size()));
}

template <bool kCountsCharacters, int kIfNotText>
Result<Value> IndexOfText(const Call& call) {
  if (call[0].is_nullish()) return Value::Null();
  if (!call[0].is_string()) return call.Needs(kIfNotText, "a string to search", call[0]);
  if (!call[1].is_string()) return call.Needs(kIfNotText + 1, "a string to find", call[1]);
  ASSIGN_OR_RETURN(const auto range, call.SearchRange(40096));
  std::string_view text = call[0].string();
  const std::size_t size = kCountsCharacters ? CountCharacters(text) : text.size();
  const std::size_t end = std::min(range.second, size);
  if (range.first > end) return Value::Int32(-1);

  const auto offset = [&](std::size_t position) {
    return kCountsCharacters ? text.size() - Skip(text, position).size() : position;
  };
  text = text.substr(0, offset(end));
  text.remove_prefix(offset(range.first));
  const std::size_t found = Search(text, call[1].string());
  if (found == kNowhere) return Value::Int32(-1);
  return Value::Integer(range.first +
                        (kCountsCharacters ? CountCharacters(text.substr(0, found)) : found));
}

template <bool kAtStart, bool kAtEnd>
Result<Value> TrimText(const Call& call) {
  using std::operator""sv;
  constexpr std::string_view kWhiteSpace =
      "\0 \t\n\v\f\r\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A"sv;
  if (call[0].is_nullish()) return Value::Null();
  if (!call[0].is_string()) return call.Needs(50699, "a string", call[0]);
  if (call.has_null()) return Value::Null();
  if (call.has(1) && !call[1].is_string()) return call.Needs(50700, "a string of chars", call[1]);

  std::vector<std::string_view> unwanted;
  for (std::string_view rest = call.has(1) ? call[1].string() : kWhiteSpace; !rest.empty();) {
    unwanted.push_back(TakeCharacter(rest));
  }
  std::ranges::sort(unwanted);
  std::string_view text = call[0].string();
  for (std::string_view rest = text; kAtStart && !rest.empty(); text = rest) {
    if (!std::ranges::binary_search(unwanted, TakeCharacter(rest))) break;
  }
  while (kAtEnd && !text.empty()) {
    const std::string_view rest = Utf8Prefix(text, text.size() - 1);
    if (!std::ranges::binary_search(unwanted, text.substr(rest.size()))) break;
    text = rest;
  }
  return Value::String(text);
}

// Finds each match of a string or a pattern in turn. An empty match moves on by one character.
class MatchFinder {
 public:
  MatchFinder(std::string_view text, std::string_view sought) : text_(text), sought_(sought) {}
  MatchFinder(std::string_view text, Regex regex) : text_(text), regex_(std::move(regex)) {}

  static Result<MatchFinder> For(std::string_view text, Value sought) {
    if (sought.is_string()) return MatchFinder(text, sought.string());
    ASSIGN_OR_RETURN(Regex regex, Regex::Compile(sought.pattern(), sought.flags(), Code{51111}));
    return MatchFinder(text, std::move(regex));
  }

  Result<bool> Next() {
    if (from_ > text_.size()) return false;
    if (regex_) {
      ASSIGN_OR_RETURN(const bool found, regex_->Search(text_, from_, &groups_));
      if (!found) return false;
    } else {
      const std::size_t found = Search(text_.substr(from_), sought_);
      if (found == kNowhere) return false;
      groups_ = {text_.substr(from_ + found, sought_.size())};
    }
    const std::size_t end = start() + match().size();
    skipped_ = text_.substr(end_, start() - end_);
    end_ = from_ = end;
    if (match().empty()) from_ = rest().empty() ? end + 1 : text_.size() - Skip(rest(), 1).size();
    return true;
  }

  std::string_view match() const { return *groups_.front(); }
  std::span<const std::optional<std::string_view>> captures() const {
    return std::span(groups_).subspan(1);
  }
  std::string_view skipped() const { return skipped_; }  // Since the match before.
  std::string_view rest() const { return text_.substr(end_); }
  bool is_at_end() const { return from_ >= text_.size(); }

 private:
  std::size_t start() const { return match().data() - text_.data(); }

  std::string_view text_, sought_, skipped_;
  std::optional<Regex> regex_;
  Regex::Groups groups_;
  std::size_t from_ = 0, end_ = 0;
};

Result<Value> SplitText(const Call& call) {
  if (call.has_null()) return Value::Null();
  if (!call[0].is_string()) return call.Needs(40085, "a string to split", call[0]);
  if (!call[1].is_string() && !call[1].is(Type::kRegex)) {
    return call.Needs(40086, "a string or a regex as its separator", call[1]);
  }
  if (call[1].bytes().empty()) return Refuse(Code{40087}, "$split needs a separator");
  ASSIGN_OR_RETURN(MatchFinder finder, MatchFinder::For(call[0].string(), call[1]));
  Builder pieces(call.context.Buffer(), Type::kArray);
  while (true) {
    ASSIGN_OR_RETURN(const bool found, finder.Next());
    if (!found) return call.context.Finish(pieces.String("", finder.rest()));
    pieces.String("", finder.skipped());
    for (const auto& capture : finder.captures()) pieces.String("", capture.value_or(""));
    RETURN_IF_ERROR(call.context.Room(pieces.size()));
  }
}

template <bool kReplacesAll>
Result<Value> ReplaceText(const Call& call) {
  constexpr std::array kIfNotText = {10503904, 10503903, 10503902};
  for (std::size_t i = 0; i < kIfNotText.size(); ++i) {
    if (call[i].is_string() || call[i].is_nullish() || (i == 1 && call[i].is(Type::kRegex)))
      continue;
    return call.Needs(kIfNotText[i], "strings", call[i]);
  }
  if (call.has_null()) return Value::Null();
  ASSIGN_OR_RETURN(MatchFinder finder, MatchFinder::For(call[0].string(), call[1]));
  std::string& replaced = call.context.Buffer();
  do {
    ASSIGN_OR_RETURN(const bool found, finder.Next());
    if (!found) break;
    replaced.append(finder.skipped()).append(call[2].string());
    RETURN_IF_ERROR(call.context.Room(replaced.size()));
  } while (kReplacesAll);
  return call.context.Count(Value::String(replaced.append(finder.rest())));
}

// Empty if the pattern is null.
Result<std::optional<Regex>> RegexOf(std::string_view owner, Value pattern, Value options) {
  const bool is_literal = pattern.is(Type::kRegex);
  if (!pattern.is_nullish() && !pattern.is_string() && !is_literal) {
    return Needs(51105, owner, "a string or a regex", pattern);
  }
  if (!options.is_nullish() && !options.is_string()) {
    return Needs(51106, owner, "a string of options", options);
  }
  if (options.is_string() && !pattern.flags().empty()) {
    return Refuse(Code{51107}, "{} was given options both in 'regex' and in 'options'", owner);
  }
  if (pattern.string().contains('\0')) {
    return Refuse(Code{51109}, "A regular expression cannot hold a null byte");
  }
  if (pattern.is_nullish()) return std::nullopt;
  return Regex::Compile(is_literal ? pattern.pattern() : pattern.string(),
                        options.is_string() ? options.string() : pattern.flags(), Code{51111});
}

Status PrepareRegex(Expression& call) {
  const Expression& pattern = call.arguments[1];
  const Expression& options = call.arguments[2];
  if (!pattern.is_constant() || !(options.is_constant() || options.is_absent())) return {};
  ASSIGN_OR_RETURN(call.regex, RegexOf(call.op->name, pattern.constant, options.constant));
  return {};
}

// Empty if the input or the pattern is null.
Result<std::optional<MatchFinder>> FinderOf(const Call& call) {
  std::optional<Regex> regex = call.expression.regex;
  if (!regex) {
    ASSIGN_OR_RETURN(regex, RegexOf(call.name(), call[1], call[2]));
  }
  if (!call[0].is_nullish() && !call[0].is_string()) return call.Needs(51104, "a string", call[0]);
  if (!regex || call[0].is_nullish()) return std::nullopt;
  return MatchFinder(call[0].string(), *std::move(regex));
}

Result<Value> RegexMatch(const Call& call) {
  ASSIGN_OR_RETURN(auto finder, FinderOf(call));
  return finder ? finder->Next().transform(Value::Boolean) : Value::Boolean(false);
}

template <bool kFindsAll>
Result<Value> RegexFind(const Call& call) {
  ASSIGN_OR_RETURN(auto finder, FinderOf(call));
  Builder matches(call.context.Buffer(), Type::kArray);
  for (std::size_t position = 0; finder;) {
    ASSIGN_OR_RETURN(const bool found, finder->Next());
    if (!found) break;
    position += CountCharacters(finder->skipped());
    matches.BeginObject().String("match", finder->match()).Integer("idx", position);
    matches.BeginArray("captures");
    for (const auto& capture : finder->captures()) {
      matches.Push(capture ? Value::String(*capture) : Value::Null());
      RETURN_IF_ERROR(call.context.Room(matches.size()));
    }
    matches.End().End();
    RETURN_IF_ERROR(call.context.Room(matches.size()));
    position += CountCharacters(finder->match());
    if (!kFindsAll || finder->is_at_end()) break;
  }
  ASSIGN_OR_RETURN(const Value all, call.context.Finish(matches));
  return kFindsAll ? all : OrNull(all.At(0));
}

}  // namespace

Operators TextOperators() {
  const Parameters trim{50696, 50694, {{"input", 50695}, {"chars"}}};
  const Parameters replace{
      51751, 51750, {{"input", 51749}, {"find", 51748}, {"replacement", 51747}}};
  const Parameters regex{51103, 31024, {{"input", 31022}, {"regex", 31023}, {"options"}}};
  return {
      {"$concat", ConcatText, 0, Operator::kAny, Operator::Mode::kUntilNull},
      {"$toLower", ChangeCase<AsciiLower>, 1},
      {"$toUpper", ChangeCase<AsciiUpper>, 1},
      {"$strcasecmp", CompareWithoutCase, 2},
      {"$strLenBytes", LengthInBytes, 1},
      {"$strLenCP", LengthInCharacters, 1},
      {"$binarySize", BinarySize, 1},
      {"$substr", SubstringOfBytes, 3},
      {"$substrBytes", SubstringOfBytes, 3},
      {"$substrCP", SubstringOfCharacters, 3},
      {"$indexOfBytes", IndexOfText<false, 40091>, 2, 4},
      {"$indexOfCP", IndexOfText<true, 40093>, 2, 4},
      {"$split", SplitText, 2},
      {.name = "$trim", .function = TrimText<true, true>, .named = trim},
      {.name = "$ltrim", .function = TrimText<true, false>, .named = trim},
      {.name = "$rtrim", .function = TrimText<false, true>, .named = trim},
      {.name = "$replaceOne", .function = ReplaceText<false>, .named = replace},
      {.name = "$replaceAll", .function = ReplaceText<true>, .named = replace},
      {.name = "$regexMatch", .function = RegexMatch, .named = regex, .prepare = PrepareRegex},
      {.name = "$regexFind", .function = RegexFind<false>, .named = regex, .prepare = PrepareRegex},
      {.name = "$regexFindAll",
       .function = RegexFind<true>,
       .named = regex,
       .prepare = PrepareRegex},
  };
}

}  // namespace parallax::lang::mongo
