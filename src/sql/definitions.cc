#include "sql/definitions.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <set>
#include <utility>

#include "base/format.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/compiler.h"
#include "lang/tsql/errors.h"
#include "metastore/password.h"
#include "sql/external_tables.h"
#include "sql/session_environment.h"
#include "store/replication.h"

namespace parallax::sql {
namespace {

using lang::tsql::NotFound;
using lang::tsql::NotSupported;
using lang::tsql::QueryError;
using lang::tsql::batch::Define;
using metastore::Entry;
using metastore::Kind;
using metastore::KindName;
using Verb = Define::Verb;

constexpr std::size_t kLongestName = 128;
constexpr std::size_t kShortestPassword = 8;

constexpr auto kReservedDatabases =
    std::to_array<std::string_view>({"master", "model", "msdb", "tempdb"});
constexpr auto kReservedPrincipals = std::to_array<std::string_view>(
    {"dbo", "guest", "information_schema", "sys", "db_owner", kPublic, kDataReader, kDeniedReader});

bool IsOfServer(Kind kind) { return kind <= Kind::kServerCredential; }

Status CheckName(const Entry& entry) {
  const std::string& name = entry.name;
  if (CountCharacters(name) > kLongestName) {
    return QueryError(103, "the name '{}' is longer than {} characters", Abbreviate(name),
                      kLongestName);
  }
  const bool is_table = entry.kind == Kind::kView || entry.kind == Kind::kExternalTable;
  if (std::ranges::any_of(name, [](unsigned char c) { return c < ' '; }) ||
      (is_table && (name[0] == '#' || name[0] == '@'))) {
    return QueryError(15006, "a {} cannot have that name", KindName(entry.kind));
  }
  return {};
}

Status AllowOptions(const Entry& entry, std::initializer_list<std::string_view> allowed) {
  for (const auto& [name, value] : entry.options) {
    if (std::ranges::contains(allowed, name)) continue;
    return NotSupported(Formatted("the option {} of a {}", Abbreviate(name), KindName(entry.kind)));
  }
  return {};
}

Status RequireOption(const Entry& entry, std::string_view name) {
  if (entry.options.contains(name)) return {};
  return QueryError(46505, "the {} needs the option {}", KindName(entry.kind), name);
}

Status CheckViewColumns(const Entry& view, const plan::Query& query) {
  if (!view.columns.empty() && view.columns.size() != query.outputs.size()) {
    return QueryError(view.columns.size() < query.outputs.size() ? 8158 : 8159,
                      "the view has {} columns, but {} names", query.outputs.size(),
                      view.columns.size());
  }
  std::set<std::string> names;
  for (std::size_t i = 0; i < query.outputs.size(); ++i) {
    const std::string& name = view.columns.empty() ? query.outputs[i].name : view.columns[i].name;
    if (name.empty()) return QueryError(4511, "column {} of the view needs a name", i + 1);
    if (!names.insert(FoldCase(name)).second) {
      return QueryError(4506, "the view has two columns named '{}'", Abbreviate(name));
    }
  }
  return {};
}

Status HashPassword(Entry& login) {
  RETURN_IF_ERROR(AllowOptions(
      login, {"PASSWORD", "DEFAULT_DATABASE", "CHECK_POLICY", "CHECK_EXPIRATION", kDisabled}));
  if (EqualsIgnoreAsciiCase(login.option("CHECK_EXPIRATION"), "ON")) {
    return NotSupported("CHECK_EXPIRATION = ON");
  }
  if (login.options.contains(kDisabled))
    login.options[std::string(kDisabled)] = AsciiUpper(login.option(kDisabled));
  if (!login.options.contains("PASSWORD")) return {};
  const std::size_t length = CountCharacters(login.secret);
  const std::size_t least =
      EqualsIgnoreAsciiCase(login.option("CHECK_POLICY"), "OFF") ? 1 : kShortestPassword;
  if (length < least || length > kLongestName) {
    return QueryError(length < least ? 15116 : 15117, "a password needs {} to {} characters", least,
                      kLongestName);
  }
  login.secret = metastore::HashPassword(login.secret);
  return {};
}

// Makes one change while no other session can.
class Definer {
 public:
  Definer(SessionState& state, Entry entry)
      : files_(state.server.files),
        editor_(state.server.metastore.Edit()),
        directory_(editor_.Read(), state.identity),
        current_database_(state.database),
        entry_(std::move(entry)) {}

  // A trial of CREATE only checks.
  Status Apply(const Define& define, const Database& database, bool is_trial = false) {
    database_ = database;
    std::optional<Entry> current = Find(entry_.kind, entry_.name, entry_.schema);
    if (entry_.kind == Kind::kDatabase && define.verb != Verb::kCreate)
      return ChangeDatabase(define);
    if (!current && define.may_be_missing) return {};
    if (!current && (define.verb == Verb::kDrop || define.verb == Verb::kAlter)) {
      const bool is_table = !entry_.schema.empty();
      return NotFound(is_table ? (define.verb == Verb::kDrop ? 3701 : 208) : 15151,
                      "there is no {} '{}'", KindName(entry_.kind), Abbreviate(entry_.name));
    }
    if (define.verb == Verb::kDrop) {
      RETURN_IF_ERROR(CheckIsUnused(*current));
      return editor_.Drop(*current);
    }
    if (current && define.verb != Verb::kCreate) {
      Inherit(*std::move(current));
    } else if (current || IsNameTaken()) {
      return Taken();
    }
    RETURN_IF_ERROR(Complete());
    RETURN_IF_ERROR(CheckExternalDefinition(files_, entry_));
    return is_trial ? Status() : editor_.Put(std::move(entry_));
  }

 private:
  std::optional<Entry> Find(Kind kind, std::string_view name, std::string_view schema = {}) const {
    return directory_.entries().Find(kind, IsOfServer(kind) ? metastore::kServer : database_.id,
                                     name, schema);
  }

  std::vector<Entry> List(Kind kind) const { return directory_.entries().List(kind, database_.id); }

  // A view and a credential are replaced whole. Otherwise ALTER changes only what it names.
  void Inherit(Entry current) {
    entry_.name = std::move(current.name);
    if (entry_.kind != Kind::kLogin && entry_.kind != Kind::kDataSource) return;
    if (!entry_.options.contains("PASSWORD")) entry_.secret = std::move(current.secret);
    entry_.options.merge(current.options);
  }

  // By something of another kind, or that is built in.
  bool IsNameTaken() const {
    const std::string name = FoldCase(entry_.name);
    switch (entry_.kind) {
      case Kind::kDatabase: {
        const Result<Database> found = directory_.FindDatabase(entry_.name);
        return found || found.error().number == 0 ||
               std::ranges::contains(kReservedDatabases, name);
      }
      case Kind::kLogin: return name == kKeyLogin || name == kPublic;
      case Kind::kSchema: return IsSystemSchema(name);
      case Kind::kView:
      case Kind::kExternalTable: {
        const auto found =
            directory_.FindObject(database_, {.parts = {entry_.schema, entry_.name}});
        return !found || *found;
      }
      case Kind::kUser:
      case Kind::kRole:
        return std::ranges::contains(kReservedPrincipals, name) || Find(Kind::kUser, name) ||
               Find(Kind::kRole, name);
      default: return false;
    }
  }

  std::unexpected<Error> Taken() const {
    int number = 2714;
    switch (entry_.kind) {
      case Kind::kDatabase: number = 1801; break;
      case Kind::kLogin: number = 15025; break;
      case Kind::kUser:
      case Kind::kRole: number = 15023; break;
      case Kind::kCredential:
      case Kind::kServerCredential: number = 15530; break;
      case Kind::kDataSource:
      case Kind::kFileFormat: number = 46502; break;
      case Kind::kMasterKey:
        return std::unexpected(
            Error{ErrorCode::kAlreadyExists, "there is a master key already", 15578});
      default: break;
    }
    return std::unexpected(Error{ErrorCode::kAlreadyExists,
                                 Formatted("the name '{}' is taken, so the {} cannot be made",
                                           entry_.name, KindName(entry_.kind)),
                                 number});
  }

  // Checks the options, and what they refer to.
  Status Complete() {
    switch (entry_.kind) {
      case Kind::kDatabase:
        if (entry_.options.empty()) return {};
        RETURN_IF_ERROR(lang::tsql::FindCollation(entry_.option("COLLATE")));
        return {};
      case Kind::kLogin: return RequireOption(entry_, "PASSWORD");
      case Kind::kMasterKey: entry_.secret.clear(); return AllowOptions(entry_, {"PASSWORD"});
      case Kind::kServerCredential:
      case Kind::kCredential:
        RETURN_IF_ERROR(AllowOptions(entry_, {"IDENTITY", "SECRET"}));
        return RequireOption(entry_, "IDENTITY");
      case Kind::kDataSource:
        RETURN_IF_ERROR(RequireOption(entry_, "LOCATION"));
        return entry_.options.contains("CREDENTIAL") ? Require(Kind::kCredential, "CREDENTIAL")
                                                     : Status();
      case Kind::kFileFormat: return RequireOption(entry_, "FORMAT_TYPE");
      case Kind::kExternalTable:
        RETURN_IF_ERROR(RequireOption(entry_, "LOCATION"));
        RETURN_IF_ERROR(Require(Kind::kDataSource, "DATA_SOURCE"));
        RETURN_IF_ERROR(Require(Kind::kFileFormat, "FILE_FORMAT"));
        [[fallthrough]];
      case Kind::kView: return CompleteSchema();
      case Kind::kUser: return CompleteUser();
      default: return {};
    }
  }

  Status Require(Kind kind, std::string_view option) const {
    RETURN_IF_ERROR(RequireOption(entry_, option));
    if (Find(kind, entry_.option(option))) return {};
    return NotFound(46501, "there is no {} '{}'", KindName(kind),
                    Abbreviate(entry_.option(option)));
  }

  Status CompleteSchema() {
    const std::optional<Schema> schema = directory_.FindSchema(database_, entry_.schema);
    if (!schema || (IsSystemSchema(schema->name) && schema->name != "dbo")) {
      return NotFound(2760, "there is no schema '{}' to put it in", Abbreviate(entry_.schema));
    }
    entry_.schema = schema->name;
    return {};
  }

  Status CompleteUser() {
    RETURN_IF_ERROR(AllowOptions(entry_, {"LOGIN", "DEFAULT_SCHEMA"}));
    if (const std::string_view schema = entry_.option("DEFAULT_SCHEMA");
        !schema.empty() && !EqualsIgnoreAsciiCase(schema, "dbo")) {
      return NotSupported("a default schema other than dbo");
    }
    const std::optional<Entry> login = Find(Kind::kLogin, entry_.option("LOGIN"));
    if (!login)
      return NotFound(15007, "there is no login '{}'", Abbreviate(entry_.option("LOGIN")));
    if (const auto user = FindUserOf(directory_.entries(), database_.id, login->id)) {
      return QueryError(15063, "the login is already the user '{}' here", user->name);
    }
    entry_.options.emplace(kLoginId, std::to_string(login->id));
    return {};
  }

  Status CheckIsUnused(const Entry& entry) const {
    const std::string name = FoldCase(entry.name);
    const auto refuse_users = [&](int number, Kind kind, const auto& uses) -> Status {
      for (const Entry& user : List(kind)) {
        if (!uses(user)) continue;
        return QueryError(number, "the {} cannot be dropped while the {} '{}' needs it",
                          KindName(entry.kind), KindName(kind), user.name);
      }
      return {};
    };
    const auto names_it = [&](std::string_view option) {
      return [&, option](const Entry& user) { return FoldCase(user.option(option)) == name; };
    };
    const auto is_inside = [&](const Entry& user) { return FoldCase(user.schema) == name; };
    switch (entry.kind) {
      case Kind::kSchema:
        RETURN_IF_ERROR(refuse_users(3729, Kind::kView, is_inside));
        return refuse_users(3729, Kind::kExternalTable, is_inside);
      case Kind::kCredential: return refuse_users(33164, Kind::kDataSource, names_it("CREDENTIAL"));
      case Kind::kDataSource:
        return refuse_users(33165, Kind::kExternalTable, names_it("DATA_SOURCE"));
      case Kind::kFileFormat:
        return refuse_users(33165, Kind::kExternalTable, names_it("FILE_FORMAT"));
      case Kind::kRole:
        return refuse_users(15144, Kind::kUser, [&](const Entry& user) {
          return directory_.entries().Find(Kind::kMembership, user.id, name).has_value();
        });
      default: return {};
    }
  }

  Status ChangeDatabase(const Define& define) {
    const Result<Database> found =
        directory_.FindDatabase(entry_.name.empty() ? current_database_.name : entry_.name);
    if (!found && found.error().number != 0 && define.verb == Verb::kDrop) {
      return define.may_be_missing ? Status() : NotFound(3701, "{}", found.error().message);
    }
    RETURN_IF_ERROR(found);
    if (found->id == metastore::kServer) return QueryError(3708, "master cannot be changed");
    Entry kept = found->holds_documents ? Entry{.kind = Kind::kSettings, .parent = found->id}
                                        : *Find(Kind::kDatabase, found->name);
    if (define.verb == Verb::kAlter) {
      RETURN_IF_ERROR(Complete());
      kept.options = entry_.options;
      return editor_.Put(std::move(kept));
    }
    if (found->holds_documents) {
      return Fail(ErrorCode::kUnsupported,
                  "DROP DATABASE is not supported for '{}', which holds documents: delete it "
                  "through the document API",
                  found->name);
    }
    if (found->id != current_database_.id) return editor_.Drop(kept);
    return QueryError(3702, "the database '{}' is in use: USE another first", found->name);
  }

  const external::Files& files_;
  metastore::Metastore::Editor editor_;
  const Directory directory_;
  const Database& current_database_;
  Database database_;
  Entry entry_;
};

}  // namespace

Status RequireOwner(const SessionState& state, std::string_view action) {
  if (state.identity.role == Role::kOwner) return {};
  return std::unexpected(Error{ErrorCode::kForbidden,
                               Formatted("permission denied: {} needs the account key", action),
                               262});
}

Status ApplyDefinition(SessionState& state, const Define& define, const std::stop_token& stop) {
  RETURN_IF_ERROR(RequireOwner(state, "changing a definition"));
  // Before a table that is made from a query has written its files.
  RETURN_IF_ERROR(state.server.store.replication().CheckWritable());
  Entry entry = define.entry;
  RETURN_IF_ERROR(CheckName(entry));
  Database database;
  if (!IsOfServer(entry.kind)) {
    ASSIGN_OR_RETURN(database,
                     state.directory->FindDatabase(define.database.empty() ? state.database.name
                                                                           : define.database));
    entry.parent = database.id;
    if (database.id == metastore::kServer && entry.kind != Kind::kMasterKey &&
        define.verb != Verb::kDrop) {
      return Fail(ErrorCode::kUnsupported,
                  "a {} in master is not supported: USE a document database, or CREATE DATABASE",
                  KindName(entry.kind));
    }
  }
  // What is slow is done before other sessions are kept out.
  if (entry.kind == Kind::kLogin) RETURN_IF_ERROR(HashPassword(entry));
  if (entry.kind == Kind::kView && define.query) {
    SessionEnvironment environment({state, database, true}, SessionEnvironment::Place::kDefinition);
    ASSIGN_OR_RETURN(const plan::Query query,
                     lang::tsql::Compile(*define.query, environment, state.server.lake,
                                         {database.name, entry.schema, entry.name}));
    RETURN_IF_ERROR(CheckViewColumns(entry, query));
  } else if (define.query) {
    const auto apply = [&](const Entry& table, bool is_trial) {
      return Definer(state, table).Apply(define, database, is_trial);
    };
    return CreateTableAs(state, database, std::move(entry), *define.query, apply, stop);
  }
  return Definer(state, std::move(entry)).Apply(define, database);
}

}  // namespace parallax::sql
