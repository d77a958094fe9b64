#include "flow/connectors/postgres_connection.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <libpq-fe.h>
#include <poll.h>

#include "base/text.h"

namespace parallax::flow {
namespace {

constexpr auto kConnectPatience = std::chrono::seconds(15);

std::string OnOneLine(const char* text) {
  std::string line(TrimWhitespace(text != nullptr ? text : ""));
  std::erase(line, '\t');
  std::ranges::replace(line, '\n', ' ');
  return line;
}

Error ErrorOfResult(const PGresult* result) {
  const std::string state = OnOneLine(PQresultErrorField(result, PG_DIAG_SQLSTATE));
  if (state.empty())
    return {ErrorCode::kUnavailable, "PostgreSQL: " + OnOneLine(PQresultErrorMessage(result))};
  // The classes of lost connections, deadlocks, lack of resources, and shutdowns.
  const bool may_pass = state.starts_with("08") || state.starts_with("40") ||
                        state.starts_with("53") || state.starts_with("57P");
  std::string message =
      "PostgreSQL: " + OnOneLine(PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
  if (const char* detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL))
    message += ". " + OnOneLine(detail);
  return {may_pass ? ErrorCode::kUnavailable : ErrorCode::kInvalidArgument, std::move(message)};
}

}  // namespace

PostgresConnection::PostgresConnection(pg_conn* connection, std::stop_token stop)
    : connection_(connection, PQfinish), stop_(std::move(stop)) {}

Result<PostgresConnection::Settings> PostgresConnection::Parse(const std::string& text) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(text.c_str(), nullptr), PQconninfoFree);
  if (options == nullptr)
    return Fail(ErrorCode::kInvalidArgument, "the connection string is malformed");
  Settings settings;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) settings[option->keyword] = option->val;
  }
  return settings;
}

Result<PostgresConnection> PostgresConnection::Open(const Settings& settings,
                                                    const std::stop_token& stop) {
  Settings all = settings;
  all["client_encoding"] = "UTF8";
  // The server's own password file and tickets are not the flow's to use.
  all.insert({{"application_name", "parallax"},
              {"passfile", "/nonexistent"},
              {"gssencmode", "disable"},
              {"keepalives_idle", "60"},
              {"tcp_user_timeout", "120000"}});
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : all) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  PostgresConnection session(PQconnectStartParams(keywords.data(), values.data(), 0), stop);
  PGconn* connection = session.connection_.get();
  if (PQstatus(connection) == CONNECTION_BAD) return session.Lost();
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + kConnectPatience;
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;
       step = PQconnectPoll(connection)) {
    if (step == PGRES_POLLING_FAILED) return session.Lost();
    RETURN_IF_ERROR(session.Await(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline));
  }
  PQsetnonblocking(connection, 1);
  RETURN_IF_ERROR(session.Run("SET TIME ZONE 'UTC'"));
  return session;
}

std::unexpected<Error> PostgresConnection::Lost() const {
  return Fail(ErrorCode::kUnavailable, "PostgreSQL: {}",
              OnOneLine(PQerrorMessage(connection_.get())));
}

Status PostgresConnection::Await(short events, Deadline deadline) const {
  constexpr int kStopCheckMilliseconds = 100;
  pollfd socket{.fd = PQsocket(connection_.get()), .events = events};
  if (socket.fd < 0) return Lost();
  while (!stop_.stop_requested()) {
    if (::poll(&socket, 1, kStopCheckMilliseconds) > 0) return {};
    if (std::chrono::steady_clock::now() > deadline)
      return Fail(ErrorCode::kUnavailable, "PostgreSQL does not answer");
  }
  return Fail(ErrorCode::kCancelled, "the job was stopped");
}

Status PostgresConnection::Flush() {
  for (int state = 0; (state = PQflush(connection_.get())) != 0;) {
    if (state < 0) return Lost();
    RETURN_IF_ERROR(Await(POLLIN | POLLOUT));
    if (PQconsumeInput(connection_.get()) == 0) return Lost();
  }
  return {};
}

Result<PostgresConnection::Outcome> PostgresConnection::Receive() {
  RETURN_IF_ERROR(Flush());
  for (Outcome outcome;;) {
    while (PQisBusy(connection_.get()) != 0) {
      RETURN_IF_ERROR(Await(POLLIN));
      if (PQconsumeInput(connection_.get()) == 0) return Lost();
    }
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQgetResult(connection_.get()),
                                                                PQclear);
    if (result == nullptr) return outcome;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_IN) return outcome;
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_EMPTY_QUERY)
      return std::unexpected(ErrorOfResult(result.get()));
    outcome = {.affected = ParseNumber<std::size_t>(PQcmdTuples(result.get())).value_or(0)};
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      std::vector<std::string>& cells = outcome.rows.emplace_back();
      for (int i = 0; i < PQnfields(result.get()); ++i)
        cells.emplace_back(PQgetvalue(result.get(), row, i));
    }
  }
}

Result<PostgresConnection::Outcome> PostgresConnection::Run(
    const std::string& sql, const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const int is_sent = values.empty() ? PQsendQuery(connection_.get(), sql.c_str())
                                     : PQsendQueryParams(connection_.get(), sql.c_str(),
                                                         static_cast<int>(values.size()), nullptr,
                                                         values.data(), nullptr, nullptr, 0);
  return is_sent != 0 ? Receive() : Lost();
}

Status PostgresConnection::Copy(std::string_view text) {
  return PQputCopyData(connection_.get(), text.data(), static_cast<int>(text.size())) == 1 ? Flush()
                                                                                           : Lost();
}

Status PostgresConnection::EndCopy() {
  if (PQputCopyEnd(connection_.get(), nullptr) != 1) return Lost();
  return Receive().transform([](const Outcome&) {});
}

std::string QuotePostgresName(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace parallax::flow
