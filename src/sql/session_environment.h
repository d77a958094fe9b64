#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lang/tsql/environment.h"
#include "plan/plan.h"
#include "sql/session_inspector.h"

namespace parallax::sql {

// What one statement of a session can refer to.
class SessionEnvironment final : public lang::tsql::Environment {
 public:
  // Only a batch has variables, and only a definition has its owner's rights over data. What is
  // known of the catalog is always the caller's.
  enum class Place : std::uint8_t { kBatch, kSystemView, kDefinition };

  SessionEnvironment(SessionInspector inspector, Place place);
  explicit SessionEnvironment(SessionState& state)
      : SessionEnvironment({state, state.database, false}, Place::kBatch) {}

  const lang::tsql::QuerySettings& settings() const override { return state_.work.options.query; }
  plan::Collation collation() const override { return CollationOf(inspector_.database()); }
  Result<lang::tsql::NamedTable> FindTable(const lang::tsql::ast::Name& name) override;
  Result<std::shared_ptr<const store::Container>> FindContainer(
      const lang::tsql::ast::ContainerAddress& address) override;
  Result<metastore::Entry> FindEntry(metastore::Kind kind, std::string_view name) override {
    return directory_->FindUsable(kind, inspector_.database(), name);
  }
  const external::Files* files() const override { return &state_.server.files; }
  std::stop_token stop_token() const override { return state_.seat->stop_token(); }
  bool reads_everything() const override { return !directory_->is_restricted(); }
  Result<plan::ExpressionPtr> FindVariable(std::string_view name) override;
  void SuggestType(std::string_view variable, const plan::Type& type) override;
  Result<plan::ExpressionPtr> CallFunction(std::string_view name,
                                           const plan::Expressions& arguments) override;

  // Makes this very mention stand for `table`.
  void Substitute(const lang::tsql::ast::Name& mention, lang::tsql::NamedTable table) {
    substituted_ = &mention;
    substitute_ = std::move(table);
  }

  // Whether a table was found that can read what the caller cannot.
  bool has_borrowed_rights() const { return has_borrowed_rights_; }

  static plan::Collation CollationOf(const Database& database);

 private:
  Result<lang::tsql::NamedTable> FindLocalTable(const std::string& name);
  Status CountCopy(std::size_t bytes);
  Result<std::optional<lang::tsql::NamedTable>> FindSystemView(
      const lang::tsql::ast::Name& name) const;
  std::shared_ptr<SessionEnvironment> Inside(const Database& database, Place place) const;

  SessionInspector inspector_;
  SessionState& state_;
  Place place_;
  std::shared_ptr<const Directory> directory_;
  bool has_borrowed_rights_ = false;
  const lang::tsql::ast::Name* substituted_ = nullptr;
  lang::tsql::NamedTable substitute_;
  std::size_t copied_bytes_ = 0;
};

std::vector<Column> ColumnsOf(const plan::Query& query);

}  // namespace parallax::sql
