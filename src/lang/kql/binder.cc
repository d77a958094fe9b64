#include "lang/kql/binder.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lake/sequence_range.h"
#include "lang/kql/errors.h"
#include "lang/kql/lexer.h"
#include "lang/kql/parser.h"

namespace parallax::lang::kql {
namespace {

using Kind = ast::Node::Kind;

// A name may stand for a definition that has names of its own, so binding goes deeper than the text
// does, and does more.
constexpr std::size_t kMostDepth = 2 * limits::kQueryDepth;
constexpr std::size_t kMostWork = 10 * limits::kQueryTerms;
constexpr std::size_t kBytesPerTerm = 64;
constexpr std::size_t kMostRuns = 256;

Status CheckHasColumns(const Table& table, const ast::Parameter& parameter) {
  for (const Column& wanted : parameter.columns) {
    const Value* column = table.Find(wanted.name);
    const Type type = routines::TypeOf(wanted.type);
    if (column == nullptr || !ConvertImplicitly(column->value, type)) {
      return Invalid("the table for '{}' must have a column '{}' of the type {}",
                     Abbreviate(parameter.name), Abbreviate(wanted.name), TypeName(type));
    }
  }
  return {};
}

// For each parameter, its argument, or null. One with no name takes the first that is still free.
Result<std::vector<const ast::Node*>> MatchArguments(std::span<const ast::Parameter> parameters,
                                                     const ast::Node& call) {
  std::vector<const ast::Node*> arguments(parameters.size());
  const std::string name = Abbreviate(call.text);
  for (const ast::NodePtr& argument : call.operands) {
    const bool is_named = argument->is(Kind::kNamed);
    const std::size_t index =
        is_named ? std::ranges::find(parameters, argument->text, &ast::Parameter::name) -
                       parameters.begin()
                 : std::ranges::find(arguments, nullptr) - arguments.begin();
    if (index >= parameters.size()) {
      return is_named ? Invalid("{}() has no parameter '{}'", name, Abbreviate(argument->text))
                      : Invalid("{}() takes at most {} arguments", name, parameters.size());
    }
    if (arguments[index] != nullptr) {
      return Invalid("{}() is given '{}' twice", name, Abbreviate(parameters[index].name));
    }
    arguments[index] = is_named ? argument->operands[0].get() : argument.get();
  }
  return arguments;
}

}  // namespace

Result<std::string_view> ChooseOption(const ast::Operation& operation, std::string_view name,
                                      std::initializer_list<std::string_view> choices) {
  const auto given = operation.options.find(name);
  if (given == operation.options.end()) return *choices.begin();
  const auto* choice = std::ranges::find(choices, given->second);
  if (choice != choices.end()) return *choice;
  return Invalid("{} has no {} '{}'", operation.name, name, Abbreviate(given->second));
}

Status Binder::Enter() {
  if (++depth_ > kMostDepth) {
    return Fail(ErrorCode::kTooLarge,
                "with its names and functions written out, the query nests more than {} levels "
                "deep; a function may not call itself",
                kMostDepth);
  }
  return AddWork(1);
}

Status Binder::AddWork(std::size_t terms) {
  work_ += terms;
  if (work_ <= kMostWork) return {};
  return Fail(ErrorCode::kTooLarge,
              "with its names and functions written out, the query has more than {} terms",
              kMostWork);
}

// Counts a value that is used again, since each use of it is written out in full.
Status Binder::Spend(const plan::Expression& copied) {
  const auto* text = std::get_if<std::string>(&copied.literal);
  RETURN_IF_ERROR(AddWork(1 + (text == nullptr ? 0 : text->size() / kBytesPerTerm)));
  for (const ExpressionPtr& argument : copied.arguments) RETURN_IF_ERROR(Spend(*argument));
  return {};
}

// --- Names and functions.

Scope* Binder::NewScope(Scope* outer, std::string name) {
  ++work_;
  return &scopes_.emplace_back(outer, outer->database, std::move(name));
}

Scope* Binder::Let(const ast::Statement& let, Scope* scope) {
  Scope* inner = NewScope(scope, let.name);
  inner->definition = let.value.get();
  inner->closure = scope;
  return inner;
}

Scope* Binder::FindName(Scope* scope, std::string_view name) {
  while (scope->outer != nullptr && scope->name != name) scope = scope->outer;
  return scope->outer != nullptr ? scope : nullptr;
}

Result<std::string> Binder::DatabaseOf(const Node& node, Scope* scope) {
  if (node.database == nullptr) return scope->database;
  ASSIGN_OR_RETURN(const std::string name, BindString(*node.database, scope));
  return name.empty() ? scope->database : name;
}

Result<Binder::Callee> Binder::ParseStored(const std::string& database, const std::string& name,
                                           const StoredFunction& stored) {
  ast::Function& function = stored_functions_[{database, name}];
  if (function.result == nullptr) {
    const std::string text = stored.parameters + stored.body;
    ASSIGN_OR_RETURN(syntax::TokenStream tokens, Tokenize(text));
    Parser parser(tokens);
    ASSIGN_OR_RETURN(function.parameters, parser.ParseParameters());
    RETURN_IF_ERROR(parser.ParseBody(function));
  }
  return Callee{&function, &scopes_.emplace_back(nullptr, database), true};
}

// Gives no function if the name is not that of a user's.
Result<Binder::Callee> Binder::FindFunction(const Node& node, Scope* scope) {
  const Scope* name = node.database ? nullptr : FindName(scope, node.text);
  if (name != nullptr && name->definition != nullptr && name->definition->is(Kind::kFunction)) {
    return Callee{name->definition->function.get(), name->closure};
  }
  ASSIGN_OR_RETURN(const std::string database, DatabaseOf(node, scope));
  const Result<std::optional<Entity>> entity = environment_.Find(database, node.text);
  const auto* stored = entity && *entity ? std::get_if<StoredFunction>(&**entity) : nullptr;
  return stored != nullptr ? ParseStored(database, node.text, *stored) : Callee();
}

// Gives the scope of the function's result. `input` is the table that `invoke` passes first.
Result<Scope*> Binder::PassArguments(const Callee& callee, const Node& call, const Context& caller,
                                     Scope* input) {
  std::span<const ast::Parameter> parameters = callee.function->parameters;
  Scope* scope = callee.closure;
  if (input != nullptr) {
    if (parameters.empty() || parameters[0].type) {
      return Invalid("invoke needs a function whose first parameter is a table");
    }
    RETURN_IF_ERROR(CheckHasColumns(*input->table, parameters[0]));
    input->outer = scope;
    input->database = scope->database;
    input->name = parameters[0].name;
    scope = &scopes_.emplace_back(std::move(*input));
    parameters = parameters.subspan(1);
  }
  ASSIGN_OR_RETURN(const std::vector<const Node*> arguments, MatchArguments(parameters, call));
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const ast::Parameter& parameter = parameters[i];
    if (arguments[i] == nullptr && parameter.fallback == nullptr) {
      return Invalid("{}() needs an argument for '{}'", Abbreviate(call.text),
                     Abbreviate(parameter.name));
    }
    scope = NewScope(scope, parameter.name);
    RETURN_IF_ERROR(arguments[i] != nullptr
                        ? Pass(parameter, *arguments[i], caller, *scope)
                        : Pass(parameter, *parameter.fallback, {callee.closure}, *scope));
  }
  for (const ast::Statement& let : callee.function->lets) scope = Let(let, scope);
  return scope;
}

Status Binder::Pass(const ast::Parameter& parameter, const Node& argument, const Context& caller,
                    Scope& slot) {
  if (!parameter.type) {
    ASSIGN_OR_RETURN(slot.table, BindTable(argument, caller.scope));
    slot.definition = &argument;
    slot.closure = caller.scope;
    return CheckHasColumns(*slot.table, parameter);
  }
  ASSIGN_OR_RETURN(slot.value, BindValue(argument, caller));
  slot.tables_open = tables_open_;
  if (slot.value->type() == *parameter.type) return {};
  const Result<ExpressionPtr> converted = ConvertImplicitly(slot.value->value, *parameter.type);
  if (!converted) {
    return WithContext(Formatted("the argument for '{}'", Abbreviate(parameter.name)),
                       converted.error());
  }
  slot.value = {*converted};
  return {};
}

// A position in a stored function is in its own text, so the caller's is added too.
Error Binder::InFunction(const Callee& callee, std::string_view name, Error error) {
  if (!callee.is_stored || error.code == ErrorCode::kTooLarge) return error;
  is_located_ = false;
  return WithContext(Formatted("in '{}'", Abbreviate(name)), std::move(error)).error();
}

// --- Tables.

// Follows names and calls to what they stand for, and binds nothing.
Result<bool> Binder::IsTable(const Node& node, Scope* scope) {
  if (!node.is(Kind::kName) && !node.is(Kind::kCall)) return node.is(Kind::kPipeline);
  return Within(node.position, [&]() -> Result<bool> {
    const Scope* name = node.database ? nullptr : FindName(scope, node.text);
    if (node.is(Kind::kName) && name != nullptr) {
      if (name->definition == nullptr || name->stages) return !name->value;
      if (!name->definition->is(Kind::kFunction)) return IsTable(*name->definition, name->closure);
    }
    ASSIGN_OR_RETURN(const Callee callee, FindFunction(node, scope));
    if (callee.function == nullptr) {
      return node.is(Kind::kName) || node.text == "materialize" || node.text == "table" ||
             node.text == "materialized_view";
    }
    Scope* inside = callee.closure;
    for (const ast::Parameter& parameter : callee.function->parameters) {
      inside = NewScope(inside, parameter.name);
      if (parameter.type) inside->value.emplace();
    }
    for (const ast::Statement& let : callee.function->lets) inside = Let(let, inside);
    return IsTable(*callee.function->result, inside);
  });
}

Result<Table> Binder::BindTable(const Node& node, Scope* scope) {
  ++tables_open_;
  Result<Table> table = Within(node.position, [&]() -> Result<Table> {
    switch (node.kind) {
      case Kind::kPipeline: return BindPipeline(node, scope, node.operations.size());
      case Kind::kName: return BindNamedTable(node, scope);
      case Kind::kCall: return BindTableCall(node, scope);
      default: return Invalid("a table is needed here; to show a value, use print");
    }
  });
  --tables_open_;
  return table;
}

Result<Table> Binder::BindTableCall(const Node& call, Scope* scope) {
  ASSIGN_OR_RETURN(const Callee callee, FindFunction(call, scope));
  if (callee.function != nullptr) return CallForTable(callee, call, scope);
  if (call.operands.empty()) return BindNamedTable(call, scope);
  if (call.text == "materialize" && call.operands.size() == 1) {
    auto found = materialized_.find({&call, scope});
    if (found == materialized_.end()) {
      ASSIGN_OR_RETURN(Table table, BindTable(*call.operands[0], scope));
      found =
          materialized_.emplace(std::pair(&call, scope), planner_.Share(std::move(table))).first;
    }
    return planner_.Read(found->second);
  }
  if ((call.text == "table" || call.text == "materialized_view") && call.operands.size() <= 2) {
    Node name{.kind = Kind::kName, .position = call.position, .database = call.database};
    ASSIGN_OR_RETURN(name.text, BindString(*call.operands[0], scope));
    return BindNamedTable(name, scope);
  }
  if (call.text == "external_table" || call.text == "stored_query_result" || call.text == "graph") {
    return NotSupported(call.text + "()");
  }
  return Fail(ErrorCode::kNotFound, "there is no function '{}' that gives a table",
              Abbreviate(call.text));
}

Result<Table> Binder::BindNamedTable(const Node& name, Scope* scope) {
  if (Scope* found = name.database ? nullptr : FindName(scope, name.text)) {
    if (found->definition == nullptr || !found->definition->is(Kind::kFunction)) {
      return BindDefinition(*found);
    }
    return CallForTable({found->definition->function.get(), found->closure}, name, scope);
  }
  ASSIGN_OR_RETURN(const std::string database, DatabaseOf(name, scope));
  ASSIGN_OR_RETURN(Table table, BindEntity(database, name));
  table.name = name.text;
  return table;
}

Result<Table> Binder::BindEntity(const std::string& database, const Node& name) {
  ASSIGN_OR_RETURN(const std::optional<Entity> entity, environment_.Find(database, name.text));
  if (!entity) {
    return Fail(ErrorCode::kNotFound, "the database '{}' has no table or function '{}'",
                Abbreviate(database), Abbreviate(name.text));
  }
  if (const auto* function = std::get_if<StoredFunction>(&*entity)) {
    ASSIGN_OR_RETURN(const Callee callee, ParseStored(database, name.text, *function));
    return CallForTable(callee, name, callee.closure);
  }
  if (const auto* stored = std::get_if<StoredTable>(&*entity)) {
    if (planner_.tables().size() == limits::kQueryTables) {
      return Fail(ErrorCode::kTooLarge, "the query mentions tables more than {} times",
                  limits::kQueryTables);
    }
    if (!snapshots_.contains(stored->container)) {
      ASSIGN_OR_RETURN(const auto taken, lake_.TakeSnapshots({&stored->container, 1}));
      snapshots_[stored->container] = taken[0];
    }
    ASSIGN_OR_RETURN(lake::Snapshot rows, lake::RowsBetween(snapshots_[stored->container],
                                                            stored->after, stored->through));
    return stored_.Scan(*stored, std::move(rows));
  }
  const Rows& rows = *std::get<std::shared_ptr<const Rows>>(*entity);
  plan::Expressions cells;
  for (const std::vector<plan::OwnedValue>& row : rows.values) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells.push_back(OrEmpty(plan::Literal(rows.columns[i].type, row[i])));
    }
  }
  Table table = planner_.Constants(rows.columns, cells);
  table.plan.terms = 1;  // They are not the query's doing.
  return table;
}

Result<Table> Binder::BindDefinition(Scope& name) {
  if (name.table) return *std::exchange(name.table, std::nullopt);
  if (name.value) return Invalid("'{}' is a value, and not a table", Abbreviate(name.name));
  if (name.definition == nullptr) {
    return NotSupported(Formatted("reading '{}' twice inside a subquery", Abbreviate(name.name)));
  }
  ASSIGN_OR_RETURN(Table table, name.stages
                                    ? BindPipeline(*name.definition, name.closure, *name.stages)
                                    : BindTable(*name.definition, name.closure));
  table.name.clear();
  return table;
}

Result<Table> Binder::CallForTable(const Callee& callee, const Node& call, Scope* scope,
                                   Scope* input) {
  ASSIGN_OR_RETURN(Scope * inside, PassArguments(callee, call, {scope}, input));
  Result<Table> table = BindTable(*callee.function->result, inside);
  if (!table) return std::unexpected(InFunction(callee, call.text, std::move(table).error()));
  table->name = callee.function->is_view ? call.text : "";
  return table;
}

Result<Table> Binder::BindPipeline(const Node& pipeline, Scope* scope, std::size_t stages) {
  Table table;
  if (!pipeline.operands.empty()) {
    ASSIGN_OR_RETURN(table, BindTable(*pipeline.operands[0], scope));
  }
  Scope* const closure = scope;
  for (std::size_t i = 0; i < stages; ++i) {
    RETURN_IF_ERROR(BindStage(pipeline.operations[i], scope, table,
                              {.definition = &pipeline, .closure = closure, .stages = i}));
  }
  return table;
}

// `input` says how to bind the table again, should it be given a name.
Status Binder::BindStage(const Operation& operation, Scope*& scope, Table& table, Scope input) {
  struct Handler {
    std::string_view name;
    Status (Binder::*bind)(const Operation&, Scope*, Table&);
    bool keeps_to_subtables = true;
  };
  static constexpr auto kHandlers = std::to_array<Handler>({
      {"bag_unpack", &Binder::Unpack},
      {"count", &Binder::Count},
      {"datatable", &Binder::DataTable},
      {"distinct", &Binder::Summarize},
      {"extend", &Binder::Project},
      {"getschema", &Binder::GetSchema, false},
      {"join", &Binder::Join},
      {"lookup", &Binder::Join},
      {"make-series", &Binder::MakeSeries},
      {"mv-apply", &Binder::Apply},
      {"mv-expand", &Binder::Expand},
      {"parse", &Binder::Parse},
      {"parse-kv", &Binder::ParseKeyValues},
      {"parse-where", &Binder::Parse},
      {"partition", &Binder::Partition, false},
      {"pivot", &Binder::Pivot, false},
      {"print", &Binder::Print},
      {"project", &Binder::Project},
      {"project-away", &Binder::Choose},
      {"project-by-names", &Binder::ChooseByNames},
      {"project-keep", &Binder::Choose},
      {"project-rename", &Binder::Rename},
      {"project-reorder", &Binder::Choose},
      {"range", &Binder::Range},
      {"render", &Binder::Render},
      {"sample", &Binder::Take},
      {"sample-distinct", &Binder::Summarize},
      {"search", &Binder::Search, false},
      {"serialize", &Binder::Project},
      {"sort", &Binder::Sort},
      {"summarize", &Binder::Summarize},
      {"take", &Binder::Take},
      {"top", &Binder::Sort},
      {"top-hitters", &Binder::TopHitters},
      {"top-nested", &Binder::TopNested, false},
      {"union", &Binder::Union, false},
      {"where", &Binder::Where},
  });
  return Within(operation.position, [&]() -> Status {
    const std::string& name =
        operation.name == "evaluate" ? operation.subject->text : operation.name;
    if (name == "as") {
      table.name = input.name = operation.options.at("name");
      input.outer = scope;
      input.database = scope->database;
      scope = &scopes_.emplace_back(std::move(input));
      return {};
    }
    if (name == "invoke") {
      ASSIGN_OR_RETURN(const Callee callee, FindFunction(*operation.subject, scope));
      if (callee.function == nullptr) return Invalid("invoke needs a call of a user's function");
      input.table = std::move(table);
      ASSIGN_OR_RETURN(table, CallForTable(callee, *operation.subject, scope, &input));
      return {};
    }
    const Handler& handler = *std::ranges::find(kHandlers, name, &Handler::name);
    if (table.subtables.key && !handler.keeps_to_subtables) {
      return NotSupported(Formatted("{} inside mv-apply or partition", name));
    }
    if (operation.name == "evaluate" && table.plan.relation == nullptr) {
      return Invalid("{} needs an input", name);
    }
    PrepareForRowFunctions(operation, table);
    RETURN_IF_ERROR((this->*handler.bind)(operation, scope, table));
    planner_.DefineAll(table, table.columns);
    table.name.clear();
    RETURN_IF_ERROR(AddWork(table.columns.size()));
    return planner_.CheckSize(table);
  });
}

Result<std::vector<plan::Expressions>> Binder::Fetch(const Table& table, std::size_t most_rows,
                                                     std::string_view what) {
  RETURN_IF_ERROR(planner_.CheckSize(table));
  if (++runs_ > kMostRuns) {
    return Fail(ErrorCode::kTooLarge, "the query needs more than {} others to be run first",
                kMostRuns);
  }
  std::vector<plan::Expressions> rows;
  const auto keep = [&](std::span<const plan::Value> cells) -> Status {
    if (rows.size() == most_rows) {
      return Fail(ErrorCode::kTooLarge, "there are more than {} {}", most_rows, what);
    }
    plan::Expressions& row = rows.emplace_back();
    for (const plan::Value& cell : cells) {
      row.push_back(plan::Literal(table.columns[row.size()].value->type, plan::Own(cell)));
      RETURN_IF_ERROR(Spend(*row.back()));
    }
    return {};
  };
  RETURN_IF_ERROR(environment_.Run(planner_.MakeQuery(table), keep));
  return rows;
}

Result<plan::ExpressionPtr> Binder::FetchScalar(Table table) {
  if (table.columns.empty()) return Invalid("the table has no columns");
  table.columns.resize(1);
  planner_.Take(table, 1);
  ASSIGN_OR_RETURN(const std::vector<plan::Expressions> rows, Fetch(table, 1, "rows"));
  return rows.empty() ? Absent(table.columns[0].type()) : rows[0][0];
}

}  // namespace parallax::lang::kql
