#include "lang/tsql/scope.h"

#include <algorithm>

#include "base/format.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql {
namespace {

constexpr std::size_t kMostQualifiers = 3;

std::unexpected<Error> InvalidColumn(const ast::Name& name, const ColumnRegistry& registry) {
  const bool may_lack_suffix = name.parts.size() > 1 && registry.HasFullFidelityTable();
  return QueryError(207, "invalid column name '{}'{}", name.ToString(),
                    may_lack_suffix ? "; in a full-fidelity table each property is followed by its "
                                      "type, as in address.object.zip.num"
                                    : "");
}

}  // namespace

bool Scope::Source::IsCalled(std::span<const std::string> qualifier) const {
  return qualifier.size() <= name.size() &&
         std::ranges::equal(qualifier, std::span(name).last(qualifier.size()),
                            [](const std::string& written, const std::string& folded) {
                              return written.empty() || FoldCase(written) == folded;
                            });
}

Status Scope::AddStoredTable(const ast::Name& name, std::size_t table) {
  return Add(name, {.table = table});
}

Status Scope::AddDerivedTable(const ast::Name& name, std::vector<NamedColumn> columns,
                              std::size_t hidden) {
  Source source{.columns = std::move(columns), .hidden = hidden};
  for (std::size_t i = 0; i < source.columns.size(); ++i) {
    const std::string& column = source.columns[i].name;
    if (column.empty()) {
      return At(name.position,
                QueryError(8155, "column {} of '{}' needs a name", i + 1, name.ToString()));
    }
    if (!source.by_name.emplace(FoldCase(column), i).second) {
      return At(name.position, QueryError(8156, "'{}' has two columns named '{}'", name.ToString(),
                                          Abbreviate(column)));
    }
  }
  return Add(name, std::move(source));
}

Status Scope::Add(const ast::Name& name, Source source) {
  for (const std::string& part : name.parts) source.name.push_back(FoldCase(part));
  source.label = name.parts.back();
  for (const Source& other : sources_) {
    if (other.IsCalled(source.name) || source.IsCalled(other.name)) {
      return At(name.position, QueryError(1013, "two tables are called '{}'; give one an alias",
                                          Abbreviate(name.parts.back())));
    }
  }
  sources_.push_back(std::move(source));
  return {};
}

Result<NamedColumn> Scope::Resolve(const ast::Name& name) {
  bool may_guess = true;  // Only if no table in sight is known to have the column.
  for (Scope* scope = this; scope != nullptr && may_guess; scope = scope->outer_) {
    may_guess = !scope->FindHere(name, /*may_guess=*/false).value_or(std::nullopt);
  }
  for (Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    ASSIGN_OR_RETURN(std::optional<NamedColumn> found,
                     Locate(name.position, scope->FindHere(name, may_guess)));
    if (!found) {
      ++scope->outer_mentions_;
      continue;
    }
    ++scope->own_mentions_;
    scope->mentions_[found->value->column] = name;
    if (scope != this) {
      RETURN_IF_ERROR(scope->OverGroups(found->value));
      found->origin.reset();
    }
    found->name = name.parts.back();
    found->property.clear();
    return *std::move(found);
  }
  return At(name.position, InvalidColumn(name, registry_));
}

void Scope::Mention(const plan::Expression& value, const ast::Name& name) {
  if (value.kind == plan::Expression::Kind::kColumn) mentions_[value.column] = name;
  for (const plan::ExpressionPtr& argument : value.arguments) Mention(*argument, name);
}

bool Scope::Has(const ast::Name& name) {
  const Result<std::optional<NamedColumn>> found = FindHere(name, /*may_guess=*/true);
  return !found || found->has_value();
}

Result<std::optional<NamedColumn>> Scope::FindHere(const ast::Name& name, bool may_guess) {
  const std::span parts(name.parts);
  bool hides_outer = false;  // A table here hides any of the same name further out.
  for (std::size_t qualifiers = std::min(parts.size(), kMostQualifiers + 1); qualifiers-- > 0;) {
    std::optional<NamedColumn> match;
    for (const Source& source : std::span(sources_).subspan(first_visible_)) {
      if (!source.IsCalled(parts.first(qualifiers))) continue;
      hides_outer |= qualifiers > 0;
      ASSIGN_OR_RETURN(auto found, FindIn(source, parts.subspan(qualifiers), may_guess));
      if (found && match) return QueryError(209, "ambiguous column name '{}'", name.ToString());
      if (found) match = std::move(found);
    }
    if (match) return match;
  }
  if (hides_outer) return InvalidColumn(name, registry_);
  return std::nullopt;
}

Result<std::optional<NamedColumn>> Scope::FindIn(const Source& source,
                                                 std::span<const std::string> path,
                                                 bool may_guess) {
  if (source.table) return registry_.Find({*source.table, {path.begin(), path.end()}}, may_guess);
  const auto found = source.by_name.find(FoldCase(path[0]));
  const std::optional<std::size_t> property = FindByProperty(source.columns, path[0]);
  if (!property && found == source.by_name.end()) return std::nullopt;
  const NamedColumn& column = source.columns[property ? *property : found->second];
  if (path.size() == 1) return column;
  if (!column.origin) {
    return NotSupported(
        Formatted("reading a field of '{}', which is grouped, combined or computed,",
                  Abbreviate(column.name)));
  }
  NamedColumn::Origin nested = *column.origin;
  nested.path.insert(nested.path.end(), path.begin() + 1, path.end());
  return registry_.Find(std::move(nested));
}

Result<std::vector<NamedColumn>> Scope::ExpandStar(const ast::Expression& star) {
  std::vector<NamedColumn> columns;
  for (const Source& source : sources_) {
    if (!source.IsCalled(star.name.parts)) continue;
    columns.append_range(source.table ? registry_.TopLevelColumns(*source.table) : source.columns);
    columns.resize(columns.size() - source.hidden);
  }
  for (const NamedColumn& column : columns) {
    mentions_[column.value->column] = {star.position, {column.name}};
  }
  if (!columns.empty()) return columns;
  if (star.name.parts.empty()) return At(star.position, QueryError(263, "* needs a FROM clause"));
  return At(star.position, QueryError(107, "no table is called '{}'", star.name.ToString()));
}

std::string Scope::TableOf(const NamedColumn& column) const {
  if (column.value->kind != plan::Expression::Kind::kColumn) return "";
  const auto is_its_source = [&](const NamedColumn& offered) {
    return offered.value->column == column.value->column ||
           (offered.origin && column.origin && offered.origin->table == column.origin->table);
  };
  const auto found = std::ranges::find_if(sources_, [&](const Source& source) {
    return (column.origin && source.table == column.origin->table) ||
           std::ranges::any_of(source.columns, is_its_source);
  });
  return found == sources_.end() ? "" : found->label;
}

Result<plan::ExpressionPtr> Scope::OverGroups(const plan::ExpressionPtr& value) const {
  if (grouping_ == nullptr || value->kind == plan::Expression::Kind::kLiteral) return value;
  if (plan::ExpressionPtr key = grouping_->FindKey(*value)) return key;
  if (value->kind == plan::Expression::Kind::kColumn && Owns(value->column)) {
    const ast::Name& name = mentions_.at(value->column);
    return At(name.position,
              QueryError(8120, "'{}' must be in GROUP BY or inside an aggregate", name.ToString()));
  }
  auto restated = std::make_shared<plan::Expression>(*value);
  for (plan::ExpressionPtr& argument : restated->arguments) {
    ASSIGN_OR_RETURN(argument, OverGroups(argument));
  }
  return restated;
}

}  // namespace parallax::lang::tsql
