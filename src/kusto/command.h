#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kusto/query.h"
#include "kusto/script.h"
#include "lang/kql/lexer.h"

// Management commands.
namespace parallax::kusto {

using kql::Rows;

struct Outcome {
  Rows rows;
  std::string query;  // If operators follow the command: they, applied to $command_results.
};

// With a `why_read_only`, refuses anything but `.show`.
[[nodiscard]] Result<Outcome> RunCommand(const Call& call, std::string_view text,
                                         std::string_view why_read_only);

// A command whose pattern has been read.
struct Command {
  // Whether it has a word that its pattern gave as a choice.
  bool Has(std::string_view word) const;

  // `with (name = value, ...)`, if that is next, by names in lower case.
  [[nodiscard]] Result<kql::Properties> ParseProperties(
      std::initializer_list<std::string_view> known);
  [[nodiscard]] Result<std::vector<std::string>> ParseNames();  // (name, ...)
  // The text of the tokens up to one of these, outside any parentheses, or up to the end.
  std::string_view TakeUntil(std::initializer_list<std::string_view> stops);
  [[nodiscard]] Result<std::string_view> TakePayload();  // What follows <|.
  // Call it before changing anything.
  [[nodiscard]] Status ExpectEnd() const;

  // These first do as ExpectEnd.
  [[nodiscard]] Result<std::shared_ptr<const Directory>> Read() const;
  [[nodiscard]] Result<Tables::Editor> Edit() const;

  const Call& call;
  lang::syntax::TokenStream tokens;
  std::string_view payload;
  std::vector<std::string> names;       // What the stars stood for, then others to audit.
  std::vector<std::string_view> words;  // The choices that were made.
};

struct CommandForm {
  // Words, of which the first follows a point. `*` is a name, `a|b` a choice, and `a|` one that may
  // be left out. Of the forms that match, the longest is taken.
  std::string_view pattern;
  Result<Rows> (*run)(Command&);
};

std::span<const CommandForm> TableCommands();
std::span<const CommandForm> FunctionCommands();
std::span<const CommandForm> PolicyCommands();
std::span<const CommandForm> IngestCommands();
std::span<const CommandForm> ShowCommands();

// From such as "Name Size:long". A column with no type is a string.
Rows RowsOf(std::string_view heading);
std::string NewGuid();
std::vector<plan::Value> ViewRow(std::span<const plan::OwnedValue> row);

[[nodiscard]] Result<bool> ParseFlag(std::string_view text);
// False if it is absent.
[[nodiscard]] Result<bool> FlagOf(const kql::Properties& properties, std::string_view name);
// Takes `folder` and `docstring`, if they are there.
void Annotate(Entity& entity, const kql::Properties& properties);

// What a command that has `table`, `function`, `materialized-view` or their plurals is about.
Entity::Kind KindOf(const Command& command);

// The rows of `.show`, for all the entities of a kind, or for those named.
[[nodiscard]] Result<Rows> Describe(const Call& call, Entity::Kind kind,
                                    std::span<const std::string> names = {});
[[nodiscard]] Result<Rows> DescribeSchema(const Call& call, const std::string& name, bool as_json);

}  // namespace parallax::kusto
