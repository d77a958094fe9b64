#include "sql/service.h"

#include <string>
#include <utility>

#include "audit/log.h"
#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/batch/batch.h"
#include "lang/tsql/compiler.h"
#include "lang/tsql/parser.h"
#include "metastore/password.h"
#include "sql/executor.h"
#include "sql/scoped.h"
#include "sql/state.h"

namespace parallax::sql {
namespace {

using metastore::Kind;

std::unexpected<Error> Refusal(int number, std::string message) {
  return std::unexpected(Error{ErrorCode::kUnauthorized, std::move(message), number});
}

std::unexpected<Error> WrongLogin(std::string_view user) {
  return Refusal(18456, Formatted("Login failed for user '{}'.", Abbreviate(user)));
}

// The text of the query, for the procedures that carry one. Other values are never shown.
std::string_view TextToShow(std::string_view procedure, std::span<const Parameter> parameters) {
  const std::string name = AsciiLower(procedure);
  const std::size_t index = name.ends_with("sp_executesql") ? 0
                            : name.ends_with("sp_prepexec") ? 2
                                                            : parameters.size();
  const auto* text =
      index < parameters.size() ? std::get_if<std::string>(&parameters[index].value) : nullptr;
  return text != nullptr ? *text : procedure;
}

class LocalSession final : public Session {
 public:
  LocalSession(Server& server, Identity identity, std::string password_hash, std::string database,
               std::unique_ptr<Registry::Seat> seat)
      : state_{server, std::move(identity), std::move(database), std::move(seat)},
        password_hash_(std::move(password_hash)) {}

  int id() const override { return state_.seat->id(); }
  const std::string& database() const override { return state_.database.name; }
  const std::string& collation_name() const override { return state_.database.collation; }
  std::stop_token stop_token() const override { return state_.seat->stop_token(); }

  Status RunBatch(std::string_view text, Listener& listener, std::stop_token stop) override {
    return Serve(text, listener, stop,
                 [&](Executor& executor) { return executor.Run(batch::ParseBatch(text)); });
  }

  Status RunScript(std::string_view text, Listener& listener, std::stop_token stop) override {
    return Serve(text, listener, stop, [&](Executor& executor) -> Status {
      Result<std::vector<batch::ScriptPart>> parts = batch::ParseScript(text);
      if (!parts) return executor.Run(std::unexpected(std::move(parts).error()));
      for (const auto& [parsed, repeats] : *parts) RETURN_IF_ERROR(executor.Run(parsed, repeats));
      return {};
    });
  }

  Result<CallOutcome> Call(std::string_view procedure, std::span<Parameter> parameters,
                           Listener& listener, std::stop_token stop) override {
    return Serve(TextToShow(procedure, parameters), listener, stop,
                 [&](Executor& executor) { return executor.Call(procedure, parameters); });
  }

  Status Transact(TransactionEvent event, Listener& listener) override {
    return Executor(state_, listener, {}).Transact(event);
  }

  Status Reset(bool keeps_transaction) override {
    state_.work = {.database = state_.first_database};
    if (!keeps_transaction) state_.transaction = {};
    state_.directory = nullptr;
    RETURN_IF_ERROR(state_.Refresh());
    const std::string& login = state_.identity.login;
    if (state_.identity.role == Role::kAnalyst &&
        state_.directory->entries().Find(Kind::kLogin, metastore::kServer, login)->secret !=
            password_hash_) {
      return WrongLogin(login);
    }
    if (state_.database.id != kLostDatabase) return {};
    return Refusal(4060, Formatted("Cannot open database '{}'.", state_.first_database));
  }

  Result<plan::Query> CompileOver(const store::Container& container, std::string_view text) {
    ASSIGN_OR_RETURN(const auto statement, lang::tsql::Parser::Parse(text));
    Frame frame;
    const Scoped in_frame(state_.frame, &frame);
    const lang::tsql::NamedTable table{
        .name = {container.database_name, "dbo", container.name},
        .source = std::make_shared<const store::Container>(container),
        .collation = SessionEnvironment::CollationOf(state_.database)};
    SessionEnvironment environment(state_);
    if (!statement.tables.empty()) environment.Substitute(statement.tables[0].name, table);
    return lang::tsql::Compile(statement, environment, state_.server.lake);
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work, Executor&> Serve(std::string_view text, Listener& listener,
                                              const std::stop_token& stop, const Work& work) {
    std::stop_source either;
    const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
    state_.seat->Begin(text, state_.server.store.clock().Now(), either);
    Executor executor(state_, listener, either.get_token());
    auto result = work(executor);
    state_.seat->End();
    return result;
  }

  SessionState state_;
  const std::string password_hash_;
};

class LocalService final : public Service {
 public:
  explicit LocalService(ServiceOptions options) : server_{std::move(options)} {}

  Result<std::unique_ptr<Session>> LogIn(std::string_view user, std::string_view password,
                                         std::string_view database, Client client) override {
    const bool has_key = EqualsIgnoreAsciiCase(user, kKeyLogin);
    const auto login = server_.metastore.Read().Find(Kind::kLogin, metastore::kServer, user);
    const audit::Event attempt =
        audit::SignIn(client.address, client.protocol, has_key || login ? user : "");
    auto session = (has_key ? LogInWithKey(user, password, database, std::move(client))
                            : LogInAs(login, user, password, database, std::move(client)))
                       .or_else(CannotOpen);
    if (!session && session.error().code == ErrorCode::kUnauthorized)
      server_.audit.Record(attempt, session);
    return session;
  }

  Result<std::unique_ptr<Session>> Open(Role role, std::string_view database,
                                        Client client) override {
    return Start({role, std::string(kKeyLogin)}, "", database, std::move(client));
  }

  Result<plan::Query> CompileOver(const store::Container& container,
                                  std::string_view text) override {
    ASSIGN_OR_RETURN(const auto session, Start({}, "", container.database_name, {}));
    return session->CompileOver(container, text);
  }

  std::vector<Activity> ListSessions() const override { return server_.registry.List(); }
  Registry& registry() override { return server_.registry; }
  metastore::Metastore& definitions() override { return server_.metastore; }
  Status Cancel(int session_id) override { return server_.registry.Cancel(session_id); }
  void Shutdown() override { server_.registry.Shutdown(); }

 private:
  static Result<std::unique_ptr<LocalSession>> CannotOpen(Error error) {
    if (error.number == 911) return Refusal(4060, "Cannot open the database: " + error.message);
    return std::unexpected(std::move(error));
  }

  Result<std::unique_ptr<LocalSession>> LogInWithKey(std::string_view user,
                                                     std::string_view password,
                                                     std::string_view database, Client client) {
    const std::optional<KnownKey> key = server_.find_key(password);
    if (!key) return WrongLogin(user);
    client.credential = key->credential;
    return Start({key->role, std::string(kKeyLogin)}, "", database, std::move(client));
  }

  Result<std::unique_ptr<LocalSession>> LogInAs(const std::optional<metastore::Entry>& login,
                                                std::string_view user, std::string_view password,
                                                std::string_view database, Client client) {
    if (!metastore::IsPassword(password, login ? login->secret : "")) return WrongLogin(user);
    if (login->option(kDisabled) == "ON") {
      return Refusal(18470, Formatted("Login failed for user '{}': it is disabled.", login->name));
    }
    client.credential.title = "login " + login->name;
    return Start({Role::kAnalyst, login->name, login->id}, login->secret,
                 database.empty() ? login->option("DEFAULT_DATABASE") : database,
                 std::move(client));
  }

  Result<std::unique_ptr<LocalSession>> Start(Identity identity, std::string password_hash,
                                              std::string_view database_name, Client client) {
    RETURN_IF_ERROR(Directory(server_.metastore.Read(), identity).FindDatabase(database_name));
    ASSIGN_OR_RETURN(auto seat, server_.registry.Admit({.login = identity.login,
                                                        .client = std::move(client),
                                                        .opened = server_.store.clock().Now()}));
    auto session =
        std::make_unique<LocalSession>(server_, std::move(identity), std::move(password_hash),
                                       std::string(database_name), std::move(seat));
    RETURN_IF_ERROR(session->Reset(false));
    return session;
  }

  Server server_;
};

}  // namespace

std::unique_ptr<Service> Service::Make(ServiceOptions options) {
  return std::make_unique<LocalService>(std::move(options));
}

}  // namespace parallax::sql
