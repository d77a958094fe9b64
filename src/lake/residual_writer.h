#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "document/json_writer.h"
#include "document/value.h"

namespace parallax::lake {

// Writes one row's residual: a JSON patch of what its columns lack.
//
// Where the columns hold an object, the patch has an object of patches by property name. Where
// they hold an array, it has [index, patch, index, patch...]. Anywhere else, it has the value
// itself. So {"a":null,"b":[0.5,1e-400]} leaves {"a":null,"b":[1,1e-400]}.
class ResidualWriter {
 public:
  using Step = std::variant<std::string_view, std::size_t>;

  void StartRow();

  // Moves to a property or an element, and back. Nothing is written for a place with no value.
  void Enter(Step step) { path_.push_back(step); }
  void Leave() {
    if (written_steps_ == path_.size()) LeaveWritten();
    path_.pop_back();
  }

  void Keep(const document::Value& value);

  // Empty if nothing was kept. Valid until the next row.
  std::string_view FinishRow();

 private:
  void LeaveWritten();
  void Close();

  std::string text_;
  std::optional<document::JsonWriter> json_;
  std::vector<Step> path_;
  std::size_t written_steps_ = 0;
  std::vector<bool> open_is_array_;  // One per open bracket; path_[i] lies inside bracket i.
};

}  // namespace parallax::lake
