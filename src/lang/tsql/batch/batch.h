#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "lang/tsql/ast.h"
#include "metastore/entry.h"
#include "plan/type.h"

// The statements around queries, as they were written.
namespace parallax::lang::tsql::batch {

using syntax::Position;

// Expressions that stand outside any query, as the select list of one that has no FROM.
using Values = ast::Statement;

struct Column {
  struct Identity {
    std::int64_t first = 1;
    std::int64_t step = 1;
  };

  std::string name;
  plan::Type type;
  bool is_nullable = true;
  std::optional<Identity> identity;
  std::optional<Values> default_value;
};

struct TableShape {
  std::vector<Column> columns;
  std::vector<std::vector<std::size_t>> keys;  // The columns of each PRIMARY KEY or UNIQUE.
};

std::optional<std::size_t> FindColumn(const TableShape& shape, std::string_view name);

// A variable, or a parameter of a procedure.
struct Declaration {
  Position position;
  std::string name;
  plan::Type type;
  std::shared_ptr<const TableShape> table;
  std::optional<Values> default_value;
  bool is_output = false;
};

struct Statement;
using Block = std::vector<Statement>;

// Gives rows, unless it assigns to variables, as SET and DECLARE do too.
struct Select {
  ast::Statement query;
  bool has_tables = true;  // False if it is only expressions.
};

// A condition is a value: 1 if it is true, and otherwise 0.
struct If {
  Values condition;
  Block then;
  Block otherwise;
};

struct While {
  Values condition;
  Block body;
};

struct Try {
  Block body;
  Block handler;
};

// A statement that is a word and some values.
struct Command {
  enum class Kind : std::uint8_t {
    kBreak,
    kContinue,
    kReturn,  // With or without a status.
    kPrint,
    kThrow,  // Number, message and state, or none to throw again.
    kRaiseError,
    kWait,
    kKill,
  };

  Kind kind = Kind::kBreak;
  std::optional<Values> values;
};

struct Use {
  std::string database;
};

struct SetOption {
  std::string name;  // In capitals, as is `word`.
  std::string word;  // ON, OFF, or an isolation level.
  std::optional<Values> value;
};

struct Transaction {
  enum class Kind : std::uint8_t { kBegin, kCommit, kRollback, kSave };

  Kind kind = Kind::kBegin;
  std::string name;
};

struct Execute {
  struct Argument {
    std::string name;
    std::string output;  // The variable that takes its value afterwards.
    bool is_default = false;
  };

  bool is_text = false;  // Then `values` are the pieces of a batch.
  ast::Name procedure;   // A lone part that starts with '@' is a variable that holds the name.
  std::string status_variable;
  std::vector<Argument> arguments;
  std::optional<Values> values;  // One for each argument.
};

struct Insert {
  ast::Name table;
  std::vector<std::string> columns;
  std::variant<std::vector<Values>, Select, Execute> source;
};

// UPDATE, or with no columns DELETE.
struct Change {
  // A column that the table has only while `query` is compiled.
  static constexpr std::string_view kRowNumber = "$row";

  ast::Name table;
  std::vector<std::string> columns;
  ast::Statement query;  // Gives kRowNumber and the new values, for each row that is to change.
};

struct CreateTemporaryTable {
  std::string name;
  std::shared_ptr<const TableShape> shape;
  std::size_t text_bytes = 0;  // Of the statement.
};

struct DropTemporaryTable {
  std::string name;
  bool may_be_missing = false;
};

// CREATE, ALTER or DROP of something in the metastore.
struct Define {
  enum class Verb : std::uint8_t { kCreate, kAlter, kCreateOrAlter, kDrop };

  Verb verb = Verb::kCreate;
  bool may_be_missing = false;
  // As far as the statement says. A password is in `secret`, as it was typed. ALTER DATABASE
  // CURRENT has no name.
  metastore::Entry entry;
  std::string database;                 // If the name had three parts.
  std::optional<ast::Statement> query;  // Of a view, or of CREATE EXTERNAL TABLE AS.
};

// The option of a view that says where in its definition the query starts.
inline constexpr std::string_view kQueryOffset = "QUERY_OFFSET";

struct Grant {
  enum class Verb : std::uint8_t { kGrant, kDeny, kRevoke };
  enum class On : std::uint8_t { kDatabase, kSchema, kObject, kCredential, kServerCredential };

  Verb verb = Verb::kGrant;
  On on = On::kDatabase;  // The permission is REFERENCES on a credential, and otherwise SELECT.
  ast::Name target;       // No parts for the current database.
  std::vector<std::string> grantees;
};

struct Membership {
  std::string role;
  std::string member;
  bool is_added = true;
};

struct Statement {
  Position position;
  std::variant<Select, If, While, Try, Command, Use, SetOption, Transaction, Execute, Insert,
               Change, CreateTemporaryTable, DropTemporaryTable, Define, Grant, Membership>
      what;
};

struct Batch {
  Block statements;
  std::vector<Declaration> variables;  // Each lasts for the whole batch, wherever it was declared.
  std::vector<ast::Name> parameters;   // The first use of each variable that was not declared.
  std::optional<Position> double_quote;  // The first, which QUOTED_IDENTIFIER would bear on.
};

// All three require valid UTF-8. No error quotes a secret.
[[nodiscard]] Result<Batch> ParseBatch(std::string_view text);

// Such as "@id int, @name nvarchar(50) = NULL OUTPUT".
[[nodiscard]] Result<std::vector<Declaration>> ParseParameters(std::string_view text);

// What stands before a line that says GO, or GO and a count.
struct ScriptPart {
  Result<Batch> batch;
  std::int64_t repeats = 1;
};
[[nodiscard]] Result<std::vector<ScriptPart>> ParseScript(std::string_view text);

// A name in a string, as OBJECT_ID takes it. Nothing if it is malformed.
std::optional<ast::Name> ParseObjectName(std::string_view text);

}  // namespace parallax::lang::tsql::batch
