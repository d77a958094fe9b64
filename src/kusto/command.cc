#include "kusto/command.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "audit/log.h"
#include "base/crypto.h"
#include "base/format.h"
#include "base/text.h"
#include "routines/types.h"

namespace parallax::kusto {
namespace {

using lang::syntax::Token;
using lang::syntax::TokenKind;
using lang::syntax::TokenStream;

// Just after the first `mark` that is a token, and does not open the name of a table. It may also
// be in a string or a comment, but each try reads all that is before it, so there are only so many.
std::optional<std::size_t> FindEndOfMark(std::string_view text, std::string_view mark) {
  constexpr int kMostTries = 32;
  std::size_t at = 0;
  for (int tries = 0; tries < kMostTries && (at = text.find(mark, at)) != text.npos; ++tries) {
    at += mark.size();
    const Result<TokenStream> head = kql::Tokenize(text.substr(0, at));
    for (std::size_t i = 1; head && head->Peek(i).kind != TokenKind::kEnd; ++i) {
      if (head->Sees(mark, i) && !head->Sees("table [", i - 1) && !head->Sees("into [", i - 1))
        return at;
    }
  }
  return std::nullopt;
}

// A payload may be data that has no tokens, so it is cut off first.
Result<std::pair<TokenStream, std::string_view>> SplitOffPayload(std::string_view text) {
  std::size_t end = FindEndOfMark(text, "<|").value_or(text.size());
  if (TrimWhitespace(text).starts_with(".ingest"))
    end = FindEndOfMark(text.substr(0, end), "[").value_or(end);
  ASSIGN_OR_RETURN(TokenStream tokens, kql::Tokenize(text.substr(0, end)));
  return std::pair(std::move(tokens), text.substr(end));
}

// The tokens that a word such as create-or-alter takes, or 0 if it is not there.
std::size_t MatchWord(const TokenStream& tokens, std::size_t ahead, std::string_view word) {
  std::size_t count = 0;
  for (const std::string_view part : Split(word, '-')) {
    if (count > 0 && !tokens.Sees("-", ahead + count - 1)) return 0;
    if (!tokens.Sees(part, ahead + count)) return 0;
    count += 2;
  }
  return tokens.Sees("-", ahead + count - 1) ? 0 : count - 1;
}

struct Match {
  const CommandForm* form = nullptr;
  std::size_t length = 1;
  std::vector<std::string> names;
  std::vector<std::string_view> words;
};

std::optional<Match> TryForm(const TokenStream& tokens, const CommandForm& form) {
  Match match{&form};
  for (const std::string_view element : Split(form.pattern, ' ')) {
    if (element == "*") {
      if (!kql::SeesName(tokens, match.length)) return std::nullopt;
      const bool is_quoted = tokens.Sees("[", match.length);
      match.names.push_back(tokens.Peek(match.length + (is_quoted ? 1 : 0)).text);
      match.length += is_quoted ? 3 : 1;
      continue;
    }
    std::size_t count = 0;
    for (const std::string_view word : Split(element, '|')) {
      if (count > 0 || word.empty()) break;
      count = MatchWord(tokens, match.length, word);
      if (count > 0) match.words.push_back(word);
    }
    if (count == 0 && !element.ends_with('|')) return std::nullopt;
    match.length += count;
  }
  return match;
}

Result<Rows> ExecuteScript(Command& command) {
  ASSIGN_OR_RETURN(const auto properties,
                   command.ParseProperties({"continueonerrors", "throwonerrors"}));
  ASSIGN_OR_RETURN(const bool continues, FlagOf(properties, "continueonerrors"));
  ASSIGN_OR_RETURN(const bool throws, FlagOf(properties, "throwonerrors"));
  ASSIGN_OR_RETURN(const std::string_view script, command.TakePayload());
  Rows rows = RowsOf("OperationId:guid CommandType CommandText Result Reason");
  bool has_stopped = false;
  for (const std::string_view text : SplitScript(script)) {
    if (command.call.stop.stop_requested())
      return Fail(ErrorCode::kCancelled, "the script was cancelled part of the way through");
    const std::string verb(text.substr(0, text.find_first_of(" \t\r\n")));
    Status outcome;
    if (!has_stopped && (!IsCommand(text) || verb == ".execute")) {
      outcome = Fail(ErrorCode::kInvalidArgument, "a script cannot hold a query or another script");
    } else if (!has_stopped) {
      outcome = RunCommand(command.call, text, "").transform([](const Outcome&) {});
    }
    if (!outcome && throws)
      return WithContext(Formatted("the command '{}' failed", Abbreviate(text)), outcome.error());
    rows.values.push_back({NewGuid(), verb, std::string(text),
                           has_stopped ? "Skipped"
                           : outcome   ? "Completed"
                                       : "Failed",
                           outcome ? "" : outcome.error().message});
    has_stopped = has_stopped || (!outcome && !continues);
  }
  return rows;
}

Result<Match> FindForm(const TokenStream& tokens, std::string_view text) {
  static constexpr auto kOwn =
      std::to_array<CommandForm>({{"execute database| script", ExecuteScript}});
  std::optional<Match> best;
  for (const std::span<const CommandForm> forms :
       {std::span<const CommandForm>(kOwn), TableCommands(), FunctionCommands(), PolicyCommands(),
        IngestCommands(), ShowCommands()}) {
    for (const CommandForm& form : forms) {
      std::optional<Match> match = TryForm(tokens, form);
      if (match && (!best || match->length > best->length)) best = std::move(match);
    }
  }
  if (best) return *std::move(best);
  return Fail(ErrorCode::kUnsupported, "the command '{}' is not supported, or is incomplete",
              Abbreviate(std::string_view(tokens.Peek().spelling.begin(), text.end())));
}

// What only shows or adds rows is not administration.
void Audit(const Command& command, const Result<Rows>& outcome) {
  const std::string_view verb = command.words.front();
  if (verb == "show" || verb == "ingest" || verb == "append") return;
  const Request& request = command.call.request;
  audit::Event event{.actor = request.client.Actor()};
  for (const std::string_view word : command.words)
    event.action.append(event.action.empty() ? "." : " ").append(word);
  for (const std::string& name : command.names)
    event.target.append(event.target.empty() ? "" : " ").append(name);
  if (!request.database.empty()) event.details.emplace_back("database", request.database);
  command.call.service.audit.Record(event, outcome);
}

}  // namespace

Result<Outcome> RunCommand(const Call& call, std::string_view text,
                           std::string_view why_read_only) {
  ASSIGN_OR_RETURN(auto parts, SplitOffPayload(text));
  ASSIGN_OR_RETURN(Match match, FindForm(parts.first, text));
  Command command{call, std::move(parts.first), parts.second, std::move(match.names),
                  std::move(match.words)};
  for (std::size_t i = 0; i < match.length; ++i) command.tokens.Next();
  const Clock& clock = call.service.tables.store().clock();
  const Timestamp started = clock.Now();
  Outcome outcome;
  Result<Rows> rows = why_read_only.empty() || command.words.front() == "show"
                          ? match.form->run(command)
                          : Fail(ErrorCode::kForbidden,
                                 "this request cannot change anything, because {}", why_read_only);
  Audit(command, rows);
  ASSIGN_OR_RETURN(outcome.rows, std::move(rows));
  if (command.Has("async")) {
    const std::string id = NewGuid();
    call.service.operations.Add(
        {id, Formatted(".{}", command.words.front()), call.request.database, started, clock.Now()});
    outcome.rows = RowsOf("OperationId:guid");
    outcome.rows.values.push_back({id});
  }
  if (command.tokens.Sees("|")) {
    outcome.query = "$command_results ";
    outcome.query.append(command.tokens.Peek().spelling.begin(), text.end());
  }
  return outcome;
}

bool Command::Has(std::string_view word) const { return std::ranges::contains(words, word); }

Result<kql::Properties> Command::ParseProperties(std::initializer_list<std::string_view> known) {
  kql::Properties properties;
  if (!tokens.Accept("with (")) return properties;
  while (!tokens.Accept(")")) {
    ASSIGN_OR_RETURN(const std::string name, kql::ParseName(tokens));
    if (!std::ranges::contains(known, AsciiLower(name))) {
      return Fail(ErrorCode::kUnsupported, "the property '{}' is not supported here",
                  Abbreviate(name));
    }
    RETURN_IF_ERROR(tokens.Expect("="));
    std::string& value = properties[AsciiLower(name)];
    value = tokens.Peek().kind == TokenKind::kString ? kql::ParseString(tokens).value()
                                                     : std::string(TakeUntil({",", ")"}));
    if (!tokens.Sees(")")) RETURN_IF_ERROR(tokens.Expect(","));
  }
  return properties;
}

Result<std::vector<std::string>> Command::ParseNames() {
  RETURN_IF_ERROR(tokens.Expect("("));
  std::vector<std::string> list;
  do {
    ASSIGN_OR_RETURN(list.emplace_back(), kql::ParseName(tokens));
  } while (tokens.Accept(","));
  RETURN_IF_ERROR(tokens.Expect(")"));
  return list;
}

std::string_view Command::TakeUntil(std::initializer_list<std::string_view> stops) {
  const Token& first = tokens.Peek();
  std::string_view text;
  for (int depth = 0; tokens.Peek().kind != TokenKind::kEnd;) {
    if (depth == 0 && std::ranges::contains(stops, tokens.Peek().spelling)) break;
    depth += tokens.Sees("(") ? 1 : tokens.Sees(")") ? -1 : 0;
    text = kql::TextBetween(first, tokens.Next());
  }
  return text;
}

Result<std::string_view> Command::TakePayload() {
  return tokens.Expect("<|").transform([this] { return payload; });
}

Status Command::ExpectEnd() const {
  const bool is_at_end = tokens.Peek(tokens.Sees(";") ? 1 : 0).kind == TokenKind::kEnd;
  if (is_at_end || (tokens.Sees("|") && words.front() == "show")) return {};
  if (tokens.Sees("."))
    return tokens.Unexpected("one command; to send several, use .execute database script");
  return tokens.Unexpected("the end of the command");
}

Result<std::shared_ptr<const Directory>> Command::Read() const {
  RETURN_IF_ERROR(ExpectEnd());
  return call.service.tables.Read(call.request.database);
}

Result<Tables::Editor> Command::Edit() const {
  RETURN_IF_ERROR(ExpectEnd());
  return call.service.tables.Edit(call.request.database);
}

Rows RowsOf(std::string_view heading) {
  Rows rows;
  for (const std::string_view column : Split(heading, ' ')) {
    const std::vector<std::string_view> parts = Split(column, ':');
    rows.columns.emplace_back(
        std::string(parts.front()),
        routines::PlanType(routines::FindType(parts.size() > 1 ? parts[1] : "string").value()));
  }
  return rows;
}

std::string NewGuid() {
  return std::get<std::string>(routines::ConvertValue(
      std::string_view(RandomUuid()), routines::Type::kString, routines::Type::kGuid));
}

std::vector<plan::Value> ViewRow(std::span<const plan::OwnedValue> row) {
  std::vector<plan::Value> views(row.size());
  std::ranges::transform(row, views.begin(), plan::View);
  return views;
}

Result<bool> ParseFlag(std::string_view text) {
  const std::string word = AsciiLower(text);
  if (word == "true" || word == "false") return word == "true";
  return Fail(ErrorCode::kInvalidArgument, "expected true or false, not '{}'", Abbreviate(text));
}

Result<bool> FlagOf(const kql::Properties& properties, std::string_view name) {
  const auto found = properties.find(name);
  if (found == properties.end()) return false;
  return ParseFlag(found->second).or_else([&](Error error) -> Result<bool> {
    return WithContext(name, std::move(error));
  });
}

void Annotate(Entity& entity, const kql::Properties& properties) {
  if (properties.contains("folder")) entity.folder = properties.at("folder");
  if (properties.contains("docstring")) entity.doc_string = properties.at("docstring");
}

Entity::Kind KindOf(const Command& command) {
  if (command.Has("function") || command.Has("functions")) return Entity::Kind::kFunction;
  if (command.Has("materialized-view") || command.Has("materialized-views"))
    return Entity::Kind::kView;
  return command.Has("database") ? Entity::Kind::kDatabase : Entity::Kind::kTable;
}

}  // namespace parallax::kusto
