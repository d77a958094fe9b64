#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "external/format.h"
#include "lang/syntax/token_stream.h"
#include "lang/tsql/ast.h"
#include "metastore/entry.h"
#include "plan/json_path.h"

// OPENROWSET as it was written.
namespace parallax::lang::tsql {

class Parser;

// Of a WITH clause, or of an external table.
struct RowsetColumn {
  std::string name;
  plan::Type type;
  std::optional<plan::Collation> collation;
  std::optional<plan::JsonPath> path;
  std::optional<std::size_t> ordinal;  // From 1.
};

struct Rowset {
  std::vector<std::string> paths;  // Those after BULK. With none, it is of a container.
  std::optional<std::string> data_source;
  external::Options options;
  std::vector<RowsetColumn> columns;  // Empty if there is no WITH clause.
};

// From the word OPENROWSET to the end of any WITH clause. No error quotes a connection string.
[[nodiscard]] Result<ast::TableMention> ParseRowset(syntax::TokenStream& tokens, Parser& parser);

// Whether `name`, before a bracket, is that of a function such as r.filepath(1).
bool IsFileFunction(std::string_view name);
// Reads its arguments, which become part of the name: it is then found as a column is.
[[nodiscard]] Status ParseFileFunction(syntax::TokenStream& tokens, ast::Name& name);

[[nodiscard]] Result<std::vector<RowsetColumn>> ColumnsOfExternalTable(
    const metastore::Entry& table);

}  // namespace parallax::lang::tsql
