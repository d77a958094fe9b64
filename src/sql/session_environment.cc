#include "sql/session_environment.h"

#include <utility>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/batch/batch.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/errors.h"

namespace parallax::sql {
namespace {

using lang::tsql::NamedTable;
using lang::tsql::NotFound;
using lang::tsql::QueryError;
using lang::tsql::Rows;
using metastore::Kind;
namespace ast = lang::tsql::ast;

NamedTable::View ViewOf(const metastore::Entry& entry) {
  const auto offset = ParseNumber<std::size_t>(entry.option(lang::tsql::batch::kQueryOffset));
  NamedTable::View view{entry.definition.substr(offset.value_or(0))};
  for (const auto& column : entry.columns) view.column_names.push_back(column.name);
  return view;
}

}  // namespace

SessionEnvironment::SessionEnvironment(SessionInspector inspector, Place place)
    : inspector_(std::move(inspector)),
      state_(inspector_.state()),
      place_(place),
      directory_(state_.directory) {
  if (place == Place::kDefinition && directory_->is_restricted()) {
    directory_ = std::make_shared<const Directory>(directory_->entries(), Identity());
  }
}

plan::Collation SessionEnvironment::CollationOf(const Database& database) {
  return lang::tsql::FindCollation(database.collation).value_or(plan::Collation::kBinary);
}

std::shared_ptr<SessionEnvironment> SessionEnvironment::Inside(const Database& database,
                                                               Place place) const {
  return std::make_shared<SessionEnvironment>(
      SessionInspector(state_, database, inspector_.is_describing()), place);
}

Result<NamedTable> SessionEnvironment::FindTable(const ast::Name& name) {
  if (&name == substituted_) return substitute_;
  const std::string& last = name.parts.back();
  if (last.starts_with('#')) return FindLocalTable(last);
  if (name.parts.size() == 1 && last.starts_with('@')) return FindLocalTable(last);
  ASSIGN_OR_RETURN(auto found, directory_->FindObject(inspector_.database(), name));
  if (found) {
    NamedTable table{{found->database.name, found->object.schema.name, found->object.name},
                     found->container};
    table.collation = CollationOf(found->database);
    if (!found->entry) return table;
    has_borrowed_rights_ |= !reads_everything();
    table.inside = Inside(found->database, Place::kDefinition);
    if (found->entry->kind == Kind::kView) {
      table.source = ViewOf(*found->entry);
    } else {
      table.source = *std::move(found->entry);
    }
    return table;
  }
  ASSIGN_OR_RETURN(std::optional<NamedTable> view, FindSystemView(name));
  if (view) return *std::move(view);

  const Database& current = inspector_.database();
  if (name.parts.size() < 3 && current.id == kLostDatabase) {
    RETURN_IF_ERROR(directory_->FindDatabase(current.name));
  }
  const std::string reason = name.parts.size() < 3 && current.id == metastore::kServer
                                 ? "choose a database, or write database.dbo.container"
                                 : Formatted("database '{}' has no such container or view{}",
                                             name.parts.size() == 3 ? name.parts[0] : current.name,
                                             reads_everything() ? "" : " that you may read");
  return NotFound(208, "invalid object name '{}': {}", name.ToString(), reason);
}

Result<NamedTable> SessionEnvironment::FindLocalTable(const std::string& name) {
  if (place_ != Place::kBatch) return QueryError(4508, "a view cannot read {}", Abbreviate(name));
  ASSIGN_OR_RETURN(const auto table, state_.FindLocalTable(name));
  RETURN_IF_ERROR(CountCopy(table->bytes()));
  return NamedTable{{name}, table->rows()};
}

// Each mention puts a copy in the plan.
Status SessionEnvironment::CountCopy(std::size_t bytes) {
  copied_bytes_ += bytes;
  if (copied_bytes_ <= limits::kSqlSessionBytes) return {};
  return Fail(ErrorCode::kTooLarge,
              "the statement mentions more than {} MiB of variables and tables",
              limits::kSqlSessionBytes / limits::kMebibyte);
}

Result<std::optional<NamedTable>> SessionEnvironment::FindSystemView(const ast::Name& name) const {
  const std::vector<std::string>& parts = name.parts;
  const std::string schema = parts.size() > 1 ? AsciiLower(parts[parts.size() - 2]) : "";
  if (state_.server.system == nullptr || !(schema.empty() || IsSystemSchema(schema))) {
    return std::nullopt;
  }
  Database database = inspector_.database();
  if (parts.size() == 3 && !parts[0].empty()) {
    ASSIGN_OR_RETURN(database, state_.directory->FindDatabase(parts[0]));
  }
  ASSIGN_OR_RETURN(auto view, state_.server.system->FindView(inspector_, database, schema,
                                                             AsciiLower(parts.back())));
  if (!view) return std::nullopt;
  NamedTable table{{database.name, schema.empty() ? "sys" : schema, parts.back()}};
  if (auto* rows = std::get_if<Rows>(&*view)) {
    table.source = std::make_shared<const Rows>(std::move(*rows));
  } else {
    table.source = NamedTable::View{std::get<std::string>(*std::move(view))};
    table.inside = Inside(database, Place::kSystemView);
  }
  return table;
}

Result<std::shared_ptr<const store::Container>> SessionEnvironment::FindContainer(
    const ast::ContainerAddress& address) {
  std::optional<std::string> key = address.key;
  if (address.credential) {
    const Kind kind = address.is_server_credential ? Kind::kServerCredential : Kind::kCredential;
    ASSIGN_OR_RETURN(metastore::Entry credential, FindEntry(kind, *address.credential));
    key = std::move(credential.secret);
  }
  if (key && !state_.server.find_key(*key)) {
    return NotFound(15893, "the key does not open this account");
  }
  const Directory everything(directory_->entries(), Identity());
  return (key ? everything : *directory_).FindContainer(address.database, address.container);
}

Result<plan::ExpressionPtr> SessionEnvironment::FindVariable(std::string_view name) {
  if (name.starts_with("@@")) {
    ASSIGN_OR_RETURN(plan::ExpressionPtr value, CallFunction(name, {}));
    if (value != nullptr) return value;
    return lang::tsql::NotSupported(Formatted("the variable {}", Abbreviate(name)));
  }
  if (place_ == Place::kBatch) {
    const auto& variables = state_.frame->variables;
    if (const auto found = variables.find(FoldCase(name)); found != variables.end()) {
      RETURN_IF_ERROR(CountCopy(BytesOf(found->second.value)));
      return plan::Literal(found->second.type, found->second.value);
    }
  }
  return QueryError(137, "the scalar variable {} has not been declared", Abbreviate(name));
}

void SessionEnvironment::SuggestType(std::string_view variable, const plan::Type& type) {
  state_.suggested_types.emplace(FoldCase(variable), type);
}

Result<plan::ExpressionPtr> SessionEnvironment::CallFunction(std::string_view name,
                                                             const plan::Expressions& arguments) {
  const std::string lower = AsciiLower(name);
  plan::Expressions folded;
  for (const plan::ExpressionPtr& argument : arguments) {
    folded.push_back(argument);
    if (!plan::IsConstant(*argument)) continue;
    // An error is left for the query to meet, if it ever does.
    if (auto value = Evaluator{state_.server.engine}.Evaluate(argument)) {
      folded.back() = plan::Literal(argument->type, *std::move(value));
    }
  }
  ASSIGN_OR_RETURN(plan::ExpressionPtr value, CallSessionFunction(inspector_, lower, folded));
  if (value != nullptr || state_.server.system == nullptr) return value;
  return state_.server.system->CallFunction(inspector_, lower, folded);
}

std::vector<Column> ColumnsOf(const plan::Query& query) {
  std::vector<Column> columns;
  columns.reserve(query.outputs.size());
  for (const auto& [name, value] : query.outputs) {
    columns.push_back({name, value->type.is(plan::TypeKind::kNull) ? plan::kInt32 : value->type});
  }
  return columns;
}

}  // namespace parallax::sql
