#include "lang/nosql/functions.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace parallax::lang::nosql {
namespace {

const Value kUndefined;

bool Fits(const Value& value, char letter) {
  switch (letter) {
    case 'n': return value.is(Kind::kNumber);
    case 'i': return value.integer().has_value();
    case 's': return value.is(Kind::kString);
    case 'b': return value.is(Kind::kBoolean);
    case 'a': return value.is(Kind::kArray);
    case 'o': return value.is(Kind::kObject);
    case 'd': return value.is_defined();
    default: return true;
  }
}

}  // namespace

const Value& Arguments::operator[](std::size_t index) const {
  return index < values.size() ? values[index] : kUndefined;
}

Status Function::CheckCount(std::size_t count) const {
  const std::size_t least = std::min(signature.find_first_of("|*"), signature.size());
  const std::size_t most = signature.size() - (signature.contains('|') ? 1 : 0);
  const bool repeats = signature.ends_with('*');
  if (count >= least && (repeats || count <= most)) return {};
  const std::string rest = repeats ? " or more" : (most > least ? Formatted(" to {}", most) : "");
  return Fail(ErrorCode::kInvalidArgument, "{} takes {}{} argument(s), not {}", name, least, rest,
              count);
}

Value Function::Call(const Arguments& arguments) const {
  std::size_t next = 0;
  for (const Value& argument : arguments.values) {
    if (signature[next] == '|') ++next;
    if (signature[next] == '*') --next;
    if (!Fits(argument, signature[next++])) return {};
  }
  return call(arguments);
}

const Function* FindFunction(std::string_view name) {
  static const StringMap<const Function*> kByName = [] {
    StringMap<const Function*> by_name;
    for (const auto family :
         {Operators(), MathFunctions(), TextFunctions(), PatternFunctions(), ArrayFunctions(),
          TypeFunctions(), DateFunctions(), SpatialFunctions(), SearchFunctions()}) {
      for (const Function& function : family) by_name[AsciiLower(function.name)] = &function;
    }
    return by_name;
  }();
  const auto found = kByName.find(AsciiLower(name));
  return found == kByName.end() ? nullptr : found->second;
}

}  // namespace parallax::lang::nosql
