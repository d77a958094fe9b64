#include "sql/messages.h"

#include <algorithm>
#include <array>
#include <format>
#include <string>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/errors.h"

namespace parallax::sql {
namespace {

using lang::tsql::QueryError;
using CommandKind = lang::tsql::batch::Command::Kind;

constexpr int kFirstUserError = 50000;
constexpr int kHighestSeverity = 18;  // Above it SQL Server needs WITH LOG, and disconnects.
constexpr std::size_t kPrintedBytes = 8000;
constexpr std::size_t kRaisedBytes = 2047;

constexpr auto kSyntaxErrors = std::to_array<int>({102, 134, 135, 136, 137, 141, 191, 195, 1087});

// One %-specification of RAISERROR, which are C's.
struct Specification {
  std::string_view flags;
  std::int64_t width = 0;
  std::int64_t precision = -1;
  char type = 0;
};

class Substituter {
 public:
  Substituter(std::string_view pattern, std::span<const Constant> values)
      : rest_(pattern), values_(values) {}

  Result<std::string> Run() {
    std::string text;
    while (!rest_.empty() && text.size() <= kRaisedBytes) {
      if (!Accept("%")) {
        text += Take(rest_.find('%'));
      } else if (Accept("%")) {
        text += '%';
      } else {
        const Specification specification = ReadSpecification();
        ASSIGN_OR_RETURN(std::string value, Spell(specification));
        const auto missing = specification.width - std::ssize(value);
        const bool pads_end = specification.flags.contains('-');
        text += value.insert(pads_end ? value.size() : 0, std::max<std::int64_t>(missing, 0), ' ');
      }
    }
    return text;
  }

 private:
  std::string_view Take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool Accept(std::string_view text) {
    return rest_.starts_with(text) && !Take(text.size()).empty();
  }

  plan::OwnedValue NextValue() {
    return used_ < values_.size() ? values_[used_++].value : plan::OwnedValue();
  }

  std::int64_t ReadNumber() {
    const plan::OwnedValue number =
        Accept("*")
            ? NextValue()
            : ParseNumber<std::int64_t>(Take(rest_.find_first_not_of("0123456789"))).value_or(0);
    const auto* integer = std::get_if<std::int64_t>(&number);
    return std::clamp<std::int64_t>(integer != nullptr ? *integer : 0, 0, kRaisedBytes);
  }

  Specification ReadSpecification() {
    Specification specification{Take(rest_.find_first_not_of("-+0# ")), ReadNumber()};
    if (Accept(".")) specification.precision = ReadNumber();
    std::ignore = Accept("I64") || Accept("l") || Accept("h");
    if (!rest_.empty()) specification.type = Take(1)[0];
    return specification;
  }

  Result<std::string> Spell(const Specification& how) {
    if (!std::string_view("diosuxX").contains(how.type)) {
      return QueryError(2787, "RAISERROR has a % that is not followed by d, i, o, s, u, x, X or %");
    }
    const plan::OwnedValue value = NextValue();
    if (value.index() == 0) return "(null)";
    const auto* text = std::get_if<std::string>(&value);
    const auto* integer = std::get_if<std::int64_t>(&value);
    if (how.type == 's' ? text == nullptr : integer == nullptr) {
      return QueryError(2786, "value {} of RAISERROR does not have the type of its %", used_);
    }
    if (how.type == 's') return std::string(Utf8Prefix(*text, how.precision));
    return SpellInteger(*integer, how);
  }

  static std::string SpellInteger(std::int64_t value, const Specification& how) {
    const bool is_signed = how.type == 'd' || how.type == 'i';
    std::uint64_t bits = value;
    if (value < 0) bits = is_signed ? -bits : value >= INT32_MIN ? bits & UINT32_MAX : bits;
    std::string prefix;
    if (is_signed)
      prefix = value < 0 ? "-" : how.flags.contains('+') ? "+" : how.flags.contains(' ') ? " " : "";
    const char base = is_signed || how.type == 'u' ? 'd' : how.type;
    if (how.flags.contains('#') && base != 'd') prefix = base == 'o' ? "0" : std::string{'0', base};
    std::int64_t digits = how.precision;
    if (digits < 0 && how.flags.contains('0') && !how.flags.contains('-')) {
      digits = how.width - std::ssize(prefix);
    }
    const std::string format = Formatted("{{:0{}{}}}", std::max<std::int64_t>(digits, 1), base);
    return prefix + std::vformat(format, std::make_format_args(bits));
  }

  std::string_view rest_;
  std::span<const Constant> values_;
  std::size_t used_ = 0;
};

Result<Message> Throw(std::span<const Constant> values, const Evaluator& evaluator) {
  ASSIGN_OR_RETURN(const std::int64_t number, evaluator.AsInteger(values[0]));
  if (number < kFirstUserError || number > INT32_MAX) {
    return QueryError(35100, "THROW takes a number from {} to {}", kFirstUserError, INT32_MAX);
  }
  ASSIGN_OR_RETURN(const std::string text, evaluator.AsText(values[1]));
  ASSIGN_OR_RETURN(const std::int64_t state, evaluator.AsInteger(values[2]));
  if (!std::in_range<std::uint8_t>(state))
    return QueryError(2756, "the state is not from 0 to 255");
  return Message{static_cast<int>(number), 16, static_cast<int>(state),
                 std::string(Utf8Prefix(text, kRaisedBytes + 1))};
}

Result<Message> RaiseError(std::span<const Constant> values, const Evaluator& evaluator) {
  if (values[0].type.is_number()) return lang::tsql::NotSupported("RAISERROR by message number");
  for (const Constant& value : values.subspan(3)) {
    if (value.is_null() || value.type.is_integer() || value.type.is(plan::TypeKind::kText))
      continue;
    return QueryError(2748, "RAISERROR substitutes only integers and text");
  }
  ASSIGN_OR_RETURN(const std::string pattern, evaluator.AsText(values[0]));
  ASSIGN_OR_RETURN(const std::int64_t severity, evaluator.AsInteger(values[1]));
  ASSIGN_OR_RETURN(const std::int64_t state, evaluator.AsInteger(values[2]));
  if (severity > kHighestSeverity) {
    return QueryError(2754, "a severity above {} is not supported", kHighestSeverity);
  }
  ASSIGN_OR_RETURN(std::string text, Substituter(pattern, values.subspan(3)).Run());
  if (text.size() > kRaisedBytes) text = std::string(Utf8Prefix(text, kRaisedBytes - 3)) + "...";
  return Message{kFirstUserError, static_cast<int>(std::max<std::int64_t>(severity, 0)),
                 static_cast<int>(state < 0 ? 1 : state % 256), std::move(text)};
}

}  // namespace

Message MessageOf(Error error, std::uint32_t line) {
  const int severity = std::ranges::contains(kSyntaxErrors, error.number) ? 15
                       : error.code == ErrorCode::kForbidden              ? 14
                                                                          : 16;
  std::string_view text = error.message;
  if (const auto position = lang::syntax::TakePosition(text)) line = position->line;
  return {error.number, severity, 1, std::move(error.message), line, "", error.code};
}

Result<Message> ComposeMessage(CommandKind kind, std::span<const Constant> values,
                               const Evaluator& evaluator) {
  if (kind == CommandKind::kThrow) return Throw(values, evaluator);
  if (kind == CommandKind::kRaiseError) return RaiseError(values, evaluator);
  ASSIGN_OR_RETURN(const std::string text, evaluator.AsText(values[0]));
  return Message{.text = std::string(Utf8Prefix(text, kPrintedBytes))};
}

}  // namespace parallax::sql
