#include "lang/mongo/parameters.h"

#include <algorithm>

#include "base/text.h"

namespace parallax::lang::mongo {

Result<std::vector<Value>> Parameters::Read(std::string_view owner, Value arguments) const {
  if (!arguments.is_object()) return Needs(if_not_object, owner, "an object", arguments);
  std::vector<Value> values(list.size());
  for (const auto& [name, value] : arguments) {
    const auto found = std::ranges::find(list, name, &Parameter::name);
    if (found == list.end() || name.empty()) {
      return Refuse(Code{if_unknown}, "{} has no argument named '{}'", owner, Abbreviate(name));
    }
    values[found - list.begin()] = value;
  }
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!values[i].exists() && list[i].if_missing != 0) {
      return Refuse(Code{list[i].if_missing}, "{} needs the argument '{}'", owner, list[i].name);
    }
  }
  return values;
}

std::unexpected<Error> Needs(int code, std::string_view owner, std::string_view wanted,
                             Value given) {
  if (!given.exists()) return Refuse(Code{code}, "{} needs {}, which is missing", owner, wanted);
  return Refuse(Code{code}, "{} needs {}, but was given {} of type {}", owner, wanted,
                Describe(given), TypeOf(given));
}

}  // namespace parallax::lang::mongo
