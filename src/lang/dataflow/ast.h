#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "lang/dataflow/script.h"
#include "lang/dataflow/types.h"
#include "lang/syntax/position.h"
#include "plan/value.h"

namespace parallax::lang::dataflow {

// A step, its clauses and its expressions are all calls, so one kind of node serves.
struct Node {
  enum class Form : std::uint8_t {
    kLiteral,
    kName,       // `text`, after `stream`@ if there is one.
    kVariable,   // `text`, with its mark: $parameter, $$, #item or :local.
    kCall,       // Also an operator, an index, an array or a map, by the name of its function.
    kCacheCall,  // `stream`#`text`(children)
    kMember,     // children[0].`text`
    kCast,       // children[0] ? `type`
    kStruct,     // @(children)
    // These stand only among arguments.
    kOption,       // `text`: children[0]
    kAssignment,   // children[0] = children[1]
    kLocal,        // `text` := children[0]
    kDeclaration,  // `text` as `type`, with any format and locale as children.
  };

  bool is(Form other) const { return form == other; }
  bool is_call(std::string_view name) const { return form == Form::kCall && text == name; }

  // Among the arguments of a call. Null if there is none.
  const Node* FindClause(std::string_view name) const;
  const Node* FindOption(std::string_view name) const;  // Gives its value.

  Form form = Form::kLiteral;
  syntax::Position position;
  std::string text;
  std::vector<Node> children;
  std::string stream;
  Type type;
  plan::OwnedValue literal;
};

// The steps are as written, and nothing but their syntax is checked.
[[nodiscard]] Result<Script> ParseSteps(std::string_view text);

// For text that is inside a string, so all of it is said to be at `position`.
[[nodiscard]] Result<Node> ParseInnerExpression(std::string_view text, syntax::Position position);

// Gives an error that has no position this one.
template <typename T>
[[nodiscard]] Result<T> Place(syntax::Position position, Result<T> result) {
  if (result) return result;
  std::string_view message = result.error().message;
  return syntax::TakePosition(message) ? result : syntax::Locate(position, std::move(result));
}

template <typename... Args>
[[nodiscard]] std::unexpected<Error> Invalid(std::format_string<const Args&...> format,
                                             const Args&... arguments) {
  return Fail(ErrorCode::kInvalidArgument, format, arguments...);
}

template <typename... Args>
[[nodiscard]] std::unexpected<Error> InvalidAt(const Node& node,
                                               std::format_string<const Args&...> format,
                                               const Args&... arguments) {
  return syntax::At(node.position, Invalid(format, arguments...));
}

[[nodiscard]] inline std::unexpected<Error> Unsupported(std::string_view what) {
  return Fail(ErrorCode::kUnsupported, "{} is not supported", what);
}

}  // namespace parallax::lang::dataflow
