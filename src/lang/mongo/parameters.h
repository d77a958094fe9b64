#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/mongo/values.h"

namespace parallax::lang::mongo {

// The fields that an operator or a stage takes, with MongoDB's code for each way to get them wrong.
struct Parameters {
  struct Parameter {
    std::string_view name;
    int if_missing = 0;  // Or 0 if it is optional.
  };

  int if_not_object = 0;
  int if_unknown = 0;
  std::vector<Parameter> list;

  // The value of each parameter, or a missing one. `owner` is for messages.
  Result<std::vector<Value>> Read(std::string_view owner, Value arguments) const;
};

// "$size needs an array, but was given 5 of type int".
std::unexpected<Error> Needs(int code, std::string_view owner, std::string_view wanted,
                             Value given);

}  // namespace parallax::lang::mongo
