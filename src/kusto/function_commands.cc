#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "base/format.h"
#include "kusto/command.h"
#include "lang/kql/declarations.h"
#include "store/item.h"

// Stored functions and materialized views.
namespace parallax::kusto {
namespace {

using Kind = Entity::Kind;

// What the command is to change: a copy of what has that name, or else a new entity. Nothing if it
// is to leave things as they are.
Result<std::optional<Entity>> Draft(const Command& command, const Directory& directory,
                                    const std::string& name) {
  const Result<const Entity*> existing = directory.Get(KindOf(command), name);
  if (existing && command.Has("ifnotexists")) return std::nullopt;
  if (command.Has("alter") || (existing && !command.Has("create")))
    return existing.transform([](const Entity* entity) { return std::optional(*entity); });
  RETURN_IF_ERROR(directory.CheckIsFree(name));
  return Entity{.kind = KindOf(command), .name = name};
}

Status CheckCompiles(const Call& call, const Entity& draft, const std::string& query) {
  const auto program = Compile(call, call.request.database, query, {.draft = &draft});
  if (program) return {};
  return WithContext(Formatted("the {} '{}' is not valid", KindName(draft.kind), draft.name),
                     program.error());
}

Result<Rows> DefineFunction(Command& command) {
  ASSIGN_OR_RETURN(const auto properties,
                   command.ParseProperties({"folder", "docstring", "skipvalidation"}));
  ASSIGN_OR_RETURN(const bool skips_validation, FlagOf(properties, "skipvalidation"));
  ASSIGN_OR_RETURN(const std::string name, kql::ParseName(command.tokens));
  command.names.push_back(name);
  ASSIGN_OR_RETURN(kql::StoredFunction function, kql::ParseFunction(command.tokens));
  ASSIGN_OR_RETURN(Tables::Editor editor, command.Edit());
  ASSIGN_OR_RETURN(std::optional<Entity> draft, Draft(command, editor.directory(), name));
  if (draft) {
    draft->function = std::move(function);
    Annotate(*draft, properties);
    // What a parameter stands for is known only at a call. The body may give a table or a scalar.
    if (!skips_validation && !draft->function.parameters.contains(':')) {
      const std::string use = kql::QuoteName(name) + "()";
      const Status as_table = CheckCompiles(command.call, *draft, use);
      if (!as_table && !CheckCompiles(command.call, *draft, "print " + use))
        return std::unexpected(as_table.error());
    }
    RETURN_IF_ERROR(editor.Put(*std::move(draft)));
  }
  return Describe(command.call, Kind::kFunction, {&name, 1});
}

Status CheckSummarizes(const Entity& view) {
  ASSIGN_OR_RETURN(auto tokens, kql::Tokenize(view.function.body));
  bool names_source = false;
  bool summarizes = false;
  while (tokens.Peek().kind != lang::syntax::TokenKind::kEnd) {
    summarizes = summarizes || tokens.Sees("| summarize");
    names_source = tokens.Next().text == view.source || names_source;
  }
  if (names_source && summarizes) return {};
  return Fail(ErrorCode::kInvalidArgument, "the query of a materialized view must summarize '{}'",
              view.source);
}

// Rows know only the second in which they were written. So a view that leaves out those that are
// there starts with the second after the last of them, and this waits until that has begun.
Result<std::int64_t> AwaitNextSecond(const store::Store& store, store::ContainerId container) {
  using namespace std::chrono_literals;
  ASSIGN_OR_RETURN(const store::LogEnd end, store.EndOfLog(container));
  const auto next = std::chrono::floor<std::chrono::seconds>(end.log_time) + 1s;
  std::this_thread::sleep_for(std::min<std::chrono::milliseconds>(next - store.clock().Now(), 1s));
  return store::EpochSeconds(next);
}

Result<std::int64_t> FindStart(const store::Store& store, const Directory& directory,
                               const std::string& source, bool has_backfill) {
  if (directory.Find(source) == nullptr && directory.FindContainer(source) != nullptr)
    return has_backfill ? 0 : AwaitNextSecond(store, directory.FindContainer(source)->id);
  ASSIGN_OR_RETURN(const Entity* table, directory.Get(Kind::kTable, source));
  return has_backfill ? directory.OldestSecond(*table, store.clock().Now())
                      : AwaitNextSecond(store, table->container);
}

Result<Rows> DefineView(Command& command) {
  // Only the first three make a difference here.
  ASSIGN_OR_RETURN(
      const auto properties,
      command.ParseProperties({"folder", "docstring", "backfill", "autoupdateschema", "concurrency",
                               "dimensiontables", "maxsourcerecordsforsingleingest",
                               "updateextentscreationtime"}));
  ASSIGN_OR_RETURN(const bool has_backfill, FlagOf(properties, "backfill"));
  ASSIGN_OR_RETURN(const std::string name, kql::ParseName(command.tokens));
  command.names.push_back(name);
  if (command.tokens.Sees("on materialized"))
    return Fail(ErrorCode::kUnsupported, "a materialized view of another is not supported");
  RETURN_IF_ERROR(command.tokens.Expect("on table"));
  ASSIGN_OR_RETURN(const std::string source, kql::ParseName(command.tokens));
  ASSIGN_OR_RETURN(kql::StoredFunction query, kql::ParseView(command.tokens));
  ASSIGN_OR_RETURN(Tables::Editor editor, command.Edit());
  ASSIGN_OR_RETURN(std::optional<Entity> draft, Draft(command, editor.directory(), name));
  if (draft) {
    if (draft->key.empty()) {
      draft->source = source;
      ASSIGN_OR_RETURN(draft->oldest_second, FindStart(command.call.service.tables.store(),
                                                       editor.directory(), source, has_backfill));
    } else if (draft->source != source) {
      return Fail(ErrorCode::kInvalidArgument, "the source of '{}' is '{}', and cannot be changed",
                  name, draft->source);
    }
    draft->function = std::move(query);
    Annotate(*draft, properties);
    RETURN_IF_ERROR(CheckSummarizes(*draft));
    RETURN_IF_ERROR(CheckCompiles(command.call, *draft, kql::QuoteName(name)));
    RETURN_IF_ERROR(editor.Put(*std::move(draft)));
  }
  return Describe(command.call, Kind::kView, {&name, 1});
}

constexpr auto kFunctionForms = std::to_array<CommandForm>({
    {"create|create-or-alter|alter async| ifnotexists| materialized-view", DefineView},
    {"create|create-or-alter|alter function ifnotexists|", DefineFunction},
    {"create ifnotexists function", DefineFunction},
});

}  // namespace

std::span<const CommandForm> FunctionCommands() { return kFunctionForms; }

}  // namespace parallax::kusto
