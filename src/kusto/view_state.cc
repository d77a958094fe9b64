#include "kusto/view_state.h"

#include <vector>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/text.h"
#include "lang/kql/declarations.h"
#include "lang/kql/lexer.h"
#include "routines/types.h"
#include "store/internal_container.h"

namespace parallax::kusto {
namespace {

constexpr std::string_view kStateMark = R"({"indexingPolicy":{"indexingMode":"none"},"view":)";

std::string SchemaText(const Entity& table) {
  std::string text;
  for (const kql::Column& column : table.Schema()) {
    text += Formatted("{}{}:{}", text.empty() ? "(" : ",", kql::QuoteName(column.name),
                      routines::TypeName(routines::TypeOf(column.type)));
  }
  return text + ")";
}

}  // namespace

store::ContainerSettings StateSettings(const Directory& directory, const Entity& view) {
  const Entity& source = *directory.Find(view.source);
  std::string inputs = Formatted("{} {} {} {} {} {}", view.key, view.oldest_second,
                                 directory.RetentionSeconds(view).value_or(-1), source.container,
                                 SchemaText(source), view.function.body);
  // It decides which rows can be read, and is set a moment after the policies that it follows.
  if (const auto container = directory.catalog->ContainerWithId(source.container))
    inputs += Formatted(" {} ", container->settings.analytical_ttl_seconds.value_or(0));
  for (const kql::DeclaredColumn& column : source.columns)
    inputs += kql::QuoteName(column.property);
  return {.analytical_ttl_seconds = store::kKeepForever,
          .feed_retention_minutes = 1,
          .client_properties = Formatted(R"({}"{}"}})", kStateMark, EncodeHex(Sha256(inputs)))};
}

bool IsViewState(const store::ContainerSettings& settings) {
  return store::IsInternal(settings) && settings.client_properties.starts_with(kStateMark);
}

store::ContainerId FindStateContainer(const Directory& directory, const Entity& view) {
  const std::string mark = StateSettings(directory, view).client_properties;
  for (const auto& [id, container] : directory.catalog->containers) {
    if (container->settings.client_properties == mark && IsViewState(container->settings))
      return id;
  }
  return 0;
}

Entity StateTable(store::ContainerId container, std::span<const kql::Column> columns) {
  Entity table{.container = container};
  for (const kql::Column& column : columns)
    table.columns.push_back({column, Formatted("c{}", table.columns.size())});
  return table;
}

std::string ViewState::Memo() const {
  return Formatted("{} {} {}", checkpoint, first_second, SchemaText(table));
}

Result<std::optional<ViewState>> ViewState::Read(const store::Store& store,
                                                 const Directory& directory, const Entity& view) {
  const store::ContainerId container = FindStateContainer(directory, view);
  if (container == 0) return std::nullopt;
  ASSIGN_OR_RETURN(const auto memo, store.Read(container, store::DocumentKey::OfMemo(kMemo)));
  if (!memo) return std::nullopt;
  ASSIGN_OR_RETURN(auto tokens, kql::Tokenize(memo->body));
  const auto checkpoint = ParseNumber<store::Sequence>(tokens.Next().spelling);
  const auto first_second = ParseNumber<std::int64_t>(tokens.Next().spelling);
  ASSIGN_OR_RETURN(const std::vector<kql::Column> columns, kql::ParseSchema(tokens));
  return ViewState{StateTable(container, columns), *checkpoint, *first_second};
}

// All of a table's rows are in the first range.
Result<std::optional<store::Stamp>> FirstRowAfter(const store::Store& store, const Entity& table,
                                                  store::Sequence after) {
  ASSIGN_OR_RETURN(const auto log, store.ReadLog(table.container, 0, after, store.committed()));
  ASSIGN_OR_RETURN(const store::Change* change, log->Next());
  return change != nullptr ? std::optional(change->stamp) : std::nullopt;
}

}  // namespace parallax::kusto
