#include <optional>
#include <utility>

#include "base/format.h"
#include "flow/connectors/postgres_load.h"

// The progress is a row of the table parallax_flows, beside the sink's, and commits with it.
namespace parallax::flow {
namespace {

class PostgresTarget final : public Target {
 public:
  PostgresTarget(Endpoint sink, std::string owner)
      : sink_(std::move(sink)),
        owner_(std::move(owner)),
        schema_(sink_.schema.empty() ? "" : QuotePostgresName(sink_.schema) + '.'),
        ledger_(schema_ + "parallax_flows") {}

  Result<Progress> Open(const std::stop_token& stop) override {
    if (session_ == nullptr) {
      ASSIGN_OR_RETURN(PostgresConnection session,
                       PostgresConnection::Open(sink_.connection, stop));
      session_ = std::make_unique<PostgresConnection>(std::move(session));
      RETURN_IF_ERROR(MakeLedger());
    }
    session_->SetStop(stop);
    ASSIGN_OR_RETURN(const auto found,
                     session_->Run(Formatted("SELECT progress, to_regclass($3) IS NULL FROM {} "
                                             "WHERE sink = $1 AND table_name = $2",
                                             ledger_),
                                   {owner_, sink_.name, schema_ + QuotePostgresName(sink_.name)}));
    saved_ = found.rows.empty() ? "" : found.rows[0][0];
    const bool is_dropped = !found.rows.empty() && found.rows[0][1] == "t";
    Progress progress = Progress::Decode(saved_);
    if (is_dropped) progress.layout = 0;
    return progress;
  }

  Status Commit(const Load& load) override {
    RETURN_IF_ERROR(session_->Run("BEGIN"));
    RETURN_IF_ERROR(Lock());
    for (const std::string& sql : sink_.statements_before) RETURN_IF_ERROR(session_->Run(sql));
    ASSIGN_OR_RETURN(const bool collides, PostgresLoad(*session_, sink_, schema_, load).Run());
    for (const std::string& sql : sink_.statements_after) RETURN_IF_ERROR(session_->Run(sql));
    Progress next = load.progress;
    if (collides) next.collides = 1;
    RETURN_IF_ERROR(session_->Run(
        Formatted("UPDATE {} SET progress = $3 WHERE sink = $1 AND table_name = $2", ledger_),
        {owner_, sink_.name, next.Encode()}));
    RETURN_IF_ERROR(session_->Run("COMMIT"));
    return {};
  }

 private:
  // IF NOT EXISTS alone would need the right to create tables, and fails if two sessions race.
  Status MakeLedger() {
    ASSIGN_OR_RETURN(const auto found,
                     session_->Run("SELECT 1 WHERE to_regclass($1) IS NOT NULL", {ledger_}));
    if (!found.rows.empty()) return {};
    RETURN_IF_ERROR(session_->Run(Formatted(
        "SELECT pg_advisory_xact_lock(hashtext('parallax_flows')); CREATE TABLE IF NOT EXISTS {} "
        "(sink text, table_name text, progress text NOT NULL, PRIMARY KEY (sink, table_name))",
        ledger_)));
    return {};
  }

  // The commit of a server that was killed may have arrived since the progress was read.
  Status Lock() {
    ASSIGN_OR_RETURN(
        const auto locked,
        session_->Run(
            Formatted("INSERT INTO {} AS kept VALUES ($1, $2, '') ON CONFLICT (sink, table_name) "
                      "DO UPDATE SET progress = kept.progress RETURNING progress",
                      ledger_),
            {owner_, sink_.name}));
    if (locked.rows.size() == 1 && locked.rows[0][0] == saved_) return {};
    return Fail(ErrorCode::kContended, "another session wrote for this sink meanwhile");
  }

  const Endpoint sink_;
  const std::string owner_;
  const std::string schema_;
  const std::string ledger_;
  std::unique_ptr<PostgresConnection> session_;
  std::string saved_;
};

}  // namespace

std::unique_ptr<Target> MakePostgresTarget(Endpoint sink, std::string owner) {
  return std::make_unique<PostgresTarget>(std::move(sink), std::move(owner));
}

}  // namespace parallax::flow
