#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/result.h"
#include "lang/kql/ast.h"
#include "lang/kql/compiler.h"
#include "lang/kql/planner.h"
#include "lang/kql/stored_tables.h"

namespace parallax::lang::kql {

using Snapshots = std::map<store::ContainerId, lake::Snapshot>;

// A name from `let`, `as` or a call, and through `outer` all the names that can be seen with it.
// What it stands for is bound where it is used: a value once, and a table at each mention.
struct Scope {
  Scope* outer = nullptr;
  std::string database;
  std::string name;

  const ast::Node* definition = nullptr;
  Scope* closure = nullptr;           // Where the definition is bound.
  std::optional<std::size_t> stages;  // If it stands for only so many operators of a pipeline.
  std::optional<Table> table;         // Already bound, for the first mention.
  std::optional<Value> value;
  std::size_t tables_open = 0;  // When the value was bound. No other table has its columns.
};

// What an expression can refer to.
struct Context {
  Scope* scope = nullptr;
  Table* rows = nullptr;  // Row functions add to its plan.
  // If set, columns can be named only inside aggregates, which are added to this.
  Grouping* grouping = nullptr;
  Values* earlier = nullptr;  // What the same `extend` has assigned so far.
};

// Turns one request into plans, with Kusto's meaning. Use it once.
class Binder {
 public:
  // Adds to `snapshots` each container that the request turns out to need.
  Binder(const Request& request, Environment& environment, lake::Lake& lake, Snapshots& snapshots)
      : request_(request), environment_(environment), lake_(lake), snapshots_(snapshots) {}

  [[nodiscard]] Result<Program> Bind(std::span<const ast::Statement> statements);

 private:
  using Node = ast::Node;
  using Operation = ast::Operation;
  using ExpressionPtr = plan::ExpressionPtr;

  // A function that is about to be called.
  struct Callee {
    const ast::Function* function = nullptr;
    Scope* closure = nullptr;
    bool is_stored = false;
  };
  struct JoinKeys;
  struct Axis;
  struct Level;

  // Every recursion passes through here, which bounds depth and work, and gives an error the
  // position of the innermost thing that it arose in.
  template <typename Step>
  std::invoke_result_t<Step> Within(syntax::Position position, Step step) {
    const Status entered = Enter();
    auto result = entered ? step() : std::unexpected(entered.error());
    --depth_;
    if (result || std::exchange(is_located_, true)) return result;
    return syntax::At(position, std::unexpected(std::move(result).error()));
  }

  // compiler.cc: statements.
  Status Declare(const ast::Parameter& parameter, Scope*& scope);
  Status AddResult(const Node& node, Scope* scope, Program& program);
  Status Render(const Operation& operation, Scope* scope, Table& table);

  // binder.cc: names, calls and pipelines.
  Status Enter();
  Status AddWork(std::size_t terms);
  Status Spend(const plan::Expression& copied);
  Scope* NewScope(Scope* outer, std::string name);
  Scope* Let(const ast::Statement& let, Scope* scope);
  static Scope* FindName(Scope* scope, std::string_view name);
  Result<std::string> DatabaseOf(const Node& node, Scope* scope);
  Result<Callee> ParseStored(const std::string& database, const std::string& name,
                             const StoredFunction& stored);
  Result<Callee> FindFunction(const Node& node, Scope* scope);
  Result<Scope*> PassArguments(const Callee& callee, const Node& call, const Context& caller,
                               Scope* input);
  Status Pass(const ast::Parameter& parameter, const Node& argument, const Context& caller,
              Scope& slot);
  Error InFunction(const Callee& callee, std::string_view name, Error error);
  Result<bool> IsTable(const Node& node, Scope* scope);
  Result<Table> BindTable(const Node& node, Scope* scope);
  Result<Table> BindTableCall(const Node& call, Scope* scope);
  Result<Table> BindNamedTable(const Node& name, Scope* scope);
  Result<Table> BindEntity(const std::string& database, const Node& name);
  Result<Table> BindDefinition(Scope& name);
  Result<Table> CallForTable(const Callee& callee, const Node& call, Scope* scope,
                             Scope* input = nullptr);
  Result<Table> BindPipeline(const Node& pipeline, Scope* scope, std::size_t stages);
  Status BindStage(const Operation& operation, Scope*& scope, Table& table, Scope input);
  // Runs the table's plan, and gives its cells as constants. Fails past `most_rows`.
  Result<std::vector<plan::Expressions>> Fetch(const Table& table, std::size_t most_rows,
                                               std::string_view what);
  Result<ExpressionPtr> FetchScalar(Table table);

  // scalar_binder.cc
  Result<Values> BindValues(const Node& node, const Context& context);
  Result<Value> BindValue(const Node& node, const Context& context);
  Result<Value> BindName(const Node& name, const Context& context);
  Result<Value> BindMember(const Node& access, const Context& context);
  Result<Value> Access(const Value& value, const ExpressionPtr& key);
  Result<Value> BindOperation(const Node& node, const Context& context);
  Result<Value> BindMembership(const Node& node, const Context& context);
  Result<Values> BindCall(const Node& call, const Context& context);
  Result<Values> BindArguments(const Node& call, const Context& context);
  Result<Values> CallAggregate(const Node& call, const Context& context);
  Result<Values> CallForValues(const Callee& callee, const Node& call, const Context& context);
  Result<Value> BindReflection(const Node& call, const Context& context);
  Result<ExpressionPtr> BindConstant(const Node& node, Scope* scope);
  Result<std::string> BindString(const Node& node, Scope* scope);
  Result<std::int64_t> BindCount(const Node& node, Scope* scope);
  // Gives each value the item's name for it, if it has one.
  Result<Values> BindItem(const ast::Item& item, const Context& context);

  // row_functions.cc
  static bool IsRowFunction(std::string_view name);
  void PrepareForRowFunctions(const Operation& operation, Table& table);
  Result<ExpressionPtr> BindRowFunction(std::string_view name, std::span<const Term> arguments,
                                        Table& table);

  // Each tabular operator changes `table`, which has no plan yet if the operator is a source.

  // column_operators.cc
  Status Print(const Operation& operation, Scope* scope, Table& table);
  Status Range(const Operation& operation, Scope* scope, Table& table);
  Status DataTable(const Operation& operation, Scope* scope, Table& table);
  Status GetSchema(const Operation& operation, Scope* scope, Table& table);
  Status Where(const Operation& operation, Scope* scope, Table& table);
  Status Project(const Operation& operation, Scope* scope, Table& table);
  Status Rename(const Operation& operation, Scope* scope, Table& table);
  Status Choose(const Operation& operation, Scope* scope, Table& table);
  Status ChooseByNames(const Operation& operation, Scope* scope, Table& table);
  Status Sort(const Operation& operation, Scope* scope, Table& table);
  Status Take(const Operation& operation, Scope* scope, Table& table);

  // grouping_operators.cc
  Result<Value> AddKey(Grouping& grouping, Value key);
  Result<Values> BindKeys(std::span<const ast::Item> items, Scope* scope, Table& table,
                          Grouping& grouping);
  Result<ExpressionPtr> AggregateOfNothing(const Node& aggregate, Scope* scope, Table table);
  Status Count(const Operation& operation, Scope* scope, Table& table);
  Status Summarize(const Operation& operation, Scope* scope, Table& table);
  Status TopHitters(const Operation& operation, Scope* scope, Table& table);
  Result<std::vector<Column>> FindPivots(const Node& pivot, Scope* scope, Table table);
  Result<Table> SumUpCells(const Node& pivot, const Node& aggregate,
                           std::span<const ast::NodePtr> keys, Scope* scope, Table table);
  Status Pivot(const Operation& operation, Scope* scope, Table& table);

  // top_nested.cc
  Result<Table> SumUpLevel(const Level& level, Table rows, const plan::Expressions& keys);
  Result<Table> BindOthers(const Level& level, Table rest, const SharedTable& parents);
  Status AddLevel(Level& level, Table& rows, SharedTable& result);
  Status TopNested(const Operation& operation, Scope* scope, Table& table);

  // make_series.cc
  Result<Axis> BindAxis(const Operation& operation, Scope* scope, Table& table);
  Result<Table> SumUpBins(const Operation& operation, const Axis& axis, Scope* scope, Table table);
  Status MakeSeries(const Operation& operation, Scope* scope, Table& table);

  // combining_operators.cc
  Status CountJoin();
  Status BindJoinKeys(const ast::NodePtr& condition, Scope* scope, JoinKeys& keys);
  Status Join(const Operation& operation, Scope* scope, Table& table);
  Status BindBranches(const Node& node, Scope* scope, std::vector<Table>& branches);
  Status Union(const Operation& operation, Scope* scope, Table& table);
  Status Search(const Operation& operation, Scope* scope, Table& table);

  // expanding_operators.cc
  Status Expand(const Operation& operation, Scope* scope, Table& table);
  Status BindForEach(const Operation& operation, const ExpressionPtr& key, Scope* scope,
                     Table& table);
  Status Apply(const Operation& operation, Scope* scope, Table& table);
  Status Partition(const Operation& operation, Scope* scope, Table& table);
  Result<std::vector<Column>> FindSlots(Table table, const Value& column);
  Result<std::vector<Column>> FindStoredSlots(const Table& table, const Values& members);
  Status Unpack(const Operation& operation, Scope* scope, Table& table);

  // parsing_operators.cc
  Status Parse(const Operation& operation, Scope* scope, Table& table);
  Status ParseKeyValues(const Operation& operation, Scope* scope, Table& table);

  const Request& request_;
  Environment& environment_;
  lake::Lake& lake_;
  Snapshots& snapshots_;
  plan::Ticks now_ = request_.now;

  Planner planner_;
  StoredTables stored_{planner_};
  std::deque<Scope> scopes_;
  std::map<std::pair<std::string, std::string>, ast::Function> stored_functions_;
  std::map<std::pair<const Node*, const Scope*>, SharedTable> materialized_;
  std::string visualization_;

  std::size_t depth_ = 0;
  std::size_t tables_open_ = 0;  // Tabular expressions that are being bound.
  std::size_t work_ = 0;
  std::size_t joins_ = 0;
  std::size_t runs_ = 0;
  bool is_located_ = false;  // Whether the error on its way up has a position.
};

// What a value is compared, sorted or joined by. A dynamic of one known type gives what it holds,
// in which strings may be null. Any other dynamic is refused. `verb` completes "cannot ... a".
[[nodiscard]] Result<plan::ExpressionPtr> KeyOf(const Value& value, std::string_view verb);

// The operator's option, which must be one of `choices`. It is the first of them if not given.
[[nodiscard]] Result<std::string_view> ChooseOption(
    const ast::Operation& operation, std::string_view name,
    std::initializer_list<std::string_view> choices);

[[nodiscard]] std::unexpected<Error> NoSuchColumn(const Table& table, std::string_view name);

// A regular expression that matches just this text.
std::string QuoteForRegex(std::string_view text);

}  // namespace parallax::lang::kql
