#include "sql/system/catalog.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/types.h"
#include "sql/system/base_tables.h"
#include "sql/system/definitions.sql.h"
#include "sql/system/functions.h"

namespace parallax::sql::system {
namespace {

using namespace std::string_view_literals;
using lang::tsql::Rows;

// Gives what comes before the first of `delimiters`, and leaves `text` just after that.
std::string_view TakeUntil(std::string_view& text, std::string_view delimiters) {
  const std::string_view taken = text.substr(0, text.find_first_of(delimiters));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// Each column is a name and a type with at most one size.
Result<Rows> ParseColumns(std::string_view list) {
  Rows rows;
  for (std::string_view column : Split(list, ',')) {
    column = TrimWhitespace(column);
    std::string name(TakeUntil(column, " "));
    const std::string_view type_name = TakeUntil(column, "(");
    std::vector<int> sizes;
    if (!column.empty())
      sizes.push_back(ParseNumber<int>(TakeUntil(column, ")")).value_or(lang::tsql::kMaxSize));
    ASSIGN_OR_RETURN(plan::Type type, lang::tsql::FindType(type_name, sizes));
    // Names ignore case even in a database whose data does not.
    type.collation = plan::Collation::kCaseInsensitive;
    type.collation_source = plan::CollationSource::kColumn;
    rows.columns.push_back({std::move(name), type});
  }
  return rows;
}

class Catalog final : public SystemCatalog {
 public:
  explicit Catalog(std::string_view version) : version_(version) {}

  // Takes CREATE TABLE name (columns), CREATE VIEW name AS query, CREATE SYNONYM name FOR
  // procedure, or CREATE PROCEDURE name parameters AS body, with that AS on a line of its own.
  // Comments may come before.
  Status Define(std::string_view statement) {
    statement = TrimWhitespace(statement.substr(statement.find("CREATE ") + "CREATE "sv.size()));
    const std::string_view kind = TakeUntil(statement, " ");
    const std::string_view name = TakeUntil(statement, " \n");
    const std::string key = AsciiLower(name);
    if (kind == "SYNONYM") {
      procedures_[key] = procedures_[std::string(statement.substr("FOR "sv.size()))];
    } else if (kind == "PROCEDURE") {
      const std::size_t body_at = statement.starts_with("AS\n") ? 0 : statement.find("\nAS\n") + 1;
      procedures_[key] = {std::string(statement.substr(0, body_at)),
                          std::string(statement.substr(body_at + "AS\n"sv.size()))};
    } else if (kind == "VIEW") {
      views_[key] = std::string(statement.substr("AS"sv.size()));
    } else {
      ASSIGN_OR_RETURN(views_[key], ParseColumns(statement.substr(1, statement.size() - 2)));
    }
    if (!key.contains(".spt_")) objects_.push_back({name, procedures_.contains(key)});
    return {};
  }

  Result<std::optional<View>> FindView(const Inspector& inspector, const Database& database,
                                       std::string_view schema,
                                       std::string_view name) const override {
    // The views of SQL Server 2000, such as sysobjects, need no schema.
    if (name.starts_with("sys") && !name.contains('_') && (schema.empty() || schema == "dbo"))
      schema = "sys";
    const auto found = views_.find(Formatted("{}.{}", schema, name));
    if (found == views_.end()) return std::nullopt;
    View view = found->second;
    if (auto* rows = std::get_if<Rows>(&view)) Fill(name, {inspector, database, objects_}, *rows);
    return view;
  }

  Result<plan::ExpressionPtr> CallFunction(const Inspector& inspector, std::string_view name,
                                           const plan::Expressions& arguments) const override {
    return CallSystemFunction(name, {inspector, arguments, version_});
  }

  std::optional<Procedure> FindProcedure(std::string_view name) const override {
    const auto found = procedures_.find(Formatted("sys.{}", name));
    if (found == procedures_.end()) return std::nullopt;
    return found->second;
  }

 private:
  const std::string version_;
  std::map<std::string, View> views_;  // By schema and name, in lower case.
  std::map<std::string, Procedure> procedures_;
  std::vector<SystemObject> objects_;
};

}  // namespace

Result<std::unique_ptr<SystemCatalog>> MakeCatalog(std::string_view version) {
  auto catalog = std::make_unique<Catalog>(version);
  for (const auto statement : std::views::split(std::string_view(kDefinitions), "\nGO\n"sv)) {
    if (!statement.empty()) RETURN_IF_ERROR(catalog->Define(std::string_view(statement)));
  }
  return catalog;
}

}  // namespace parallax::sql::system
