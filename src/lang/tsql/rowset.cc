#include "lang/tsql/rowset.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/collation.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/parser.h"

namespace parallax::lang::tsql {
namespace {

using syntax::TokenKind;
using syntax::TokenStream;

constexpr int kBadConnectionNumber = 15894;

// The last two are how the server and the Azure portal spell a connection string.
constexpr auto kConnectionSettings =
    std::to_array<std::string_view>({"account", "database", "region", "endpoint", "key", "authtype",
                                     "accountendpoint", "accountkey"});

// Only the database and the key matter: whichever account is named, this server is meant.
Status ReadConnection(std::string_view text, ast::ContainerAddress& address) {
  const auto invalid = [](std::string_view reason) {
    return QueryError(kBadConnectionNumber, "invalid CosmosDB connection string: {}", reason);
  };
  external::Options settings;
  for (std::size_t number = 0; const std::string_view setting : Split(text, ';')) {
    ++number;
    if (TrimWhitespace(setting).empty()) continue;
    const std::size_t equals = setting.find('=');
    const std::string name = AsciiLower(TrimWhitespace(setting.substr(0, equals)));
    if (equals == std::string_view::npos || !std::ranges::contains(kConnectionSettings, name)) {
      return invalid(Formatted(
          "setting {} is none of account=, database=, region=, endpoint=, key= and AuthType=",
          number));
    }
    const std::string_view meaning = name == "accountkey" ? "key" : std::string_view(name);
    if (!settings.emplace(meaning, TrimWhitespace(setting.substr(equals + 1))).second) {
      return invalid(Formatted("it gives {} twice", meaning));
    }
  }
  address.database = settings["database"];
  if (address.database.empty()) return invalid("it needs a database");
  if (settings.contains("key")) address.key = settings["key"];
  if (settings.contains("authtype") &&
      !EqualsIgnoreAsciiCase(settings["authtype"], "ManagedIdentity")) {
    return invalid("the only AuthType is ManagedIdentity");
  }
  if (address.key && (address.credential || settings.contains("authtype"))) {
    return invalid("it takes no key beside a credential or an AuthType");
  }
  return {};
}

// A string may be a connection string, so it is not quoted.
std::unexpected<Error> Unexpected(const TokenStream& tokens, std::string_view expected) {
  if (tokens.Peek().kind == TokenKind::kParameter) {
    return At(tokens.position(), QueryError(102,
                                            "OPENROWSET takes no variables; build the "
                                            "statement as text, and run it with EXEC"));
  }
  if (tokens.Peek().kind == TokenKind::kString || tokens.Peek().kind == TokenKind::kQuotedName) {
    return At(tokens.position(), QueryError(102, "syntax error: expected {}", expected));
  }
  return tokens.Unexpected(expected);
}

Status Expect(TokenStream& tokens, std::string_view symbol) {
  if (tokens.Accept(symbol)) return {};
  return Unexpected(tokens, Formatted("'{}'", symbol));
}

Result<std::string> ParseString(TokenStream& tokens) {
  if (tokens.Peek().kind != TokenKind::kString) return Unexpected(tokens, "a string");
  return tokens.Next().text;
}

// NAME = value, ...
Status ParseOptions(TokenStream& tokens, external::Options& options) {
  do {
    const syntax::Token& token = tokens.Peek();
    if (token.kind != TokenKind::kWord) return Unexpected(tokens, "the name of an option");
    std::string name = tokens.Next().text;
    for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    if (name.starts_with("SINGLE_")) return At(token.position, NotSupported(name));
    RETURN_IF_ERROR(Expect(tokens, "="));
    const TokenKind kind = tokens.Peek().kind;
    if (kind == TokenKind::kEnd || kind >= TokenKind::kParameter) {
      return Unexpected(tokens, "a value");
    }
    if (!options.emplace(name, tokens.Next().text).second) {
      return At(token.position, QueryError(102, "{} is given twice", Abbreviate(name)));
    }
  } while (tokens.Accept(","));
  return {};
}

std::optional<std::string> Take(external::Options& options, const std::string& name) {
  auto node = options.extract(name);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

Status ParseBulk(TokenStream& tokens, Rowset& rowset) {
  const bool is_list = tokens.Accept("(");
  do {
    ASSIGN_OR_RETURN(rowset.paths.emplace_back(), ParseString(tokens));
  } while (is_list && tokens.Accept(","));
  if (is_list) RETURN_IF_ERROR(Expect(tokens, ")"));
  if (tokens.Accept(",")) RETURN_IF_ERROR(ParseOptions(tokens, rowset.options));
  rowset.data_source = Take(rowset.options, "DATA_SOURCE");
  return {};
}

// The options of the named form, from either form.
Result<external::Options> ParseProviderOptions(TokenStream& tokens) {
  external::Options options;
  if (tokens.Peek().kind != TokenKind::kString) {
    RETURN_IF_ERROR(ParseOptions(tokens, options));
    return options;
  }
  options["PROVIDER"] = tokens.Next().text;
  if (!EqualsIgnoreAsciiCase(options["PROVIDER"], "CosmosDB")) {
    return At(tokens.position(), NotSupported("OPENROWSET with a provider other than CosmosDB"));
  }
  RETURN_IF_ERROR(Expect(tokens, ","));
  ASSIGN_OR_RETURN(options["CONNECTION"], ParseString(tokens));
  RETURN_IF_ERROR(Expect(tokens, ","));
  if (tokens.Peek().kind != TokenKind::kWord && tokens.Peek().kind != TokenKind::kQuotedName) {
    return Unexpected(tokens, "the container as a name, such as [my-orders]");
  }
  options["OBJECT"] = tokens.Next().text;
  if (tokens.Accept(",")) RETURN_IF_ERROR(ParseOptions(tokens, options));
  return options;
}

Result<ast::ContainerAddress> AddressOf(external::Options options) {
  if (!EqualsIgnoreAsciiCase(Take(options, "PROVIDER").value_or(""), "CosmosDB")) {
    return NotSupported("OPENROWSET with a provider other than CosmosDB");
  }
  ast::ContainerAddress address{.container = Take(options, "OBJECT").value_or(""),
                                .credential = Take(options, "SERVER_CREDENTIAL")};
  address.is_server_credential = address.credential.has_value();
  if (!address.credential) address.credential = Take(options, "CREDENTIAL");
  RETURN_IF_ERROR(ReadConnection(Take(options, "CONNECTION").value_or(""), address));
  if (address.container.empty()) return QueryError(102, "OPENROWSET needs an OBJECT");
  if (options.empty()) return address;
  return NotSupported(Formatted("the option {} here", Abbreviate(options.begin()->first)));
}

Status ParseColumnType(TokenStream& tokens, Parser& parser, RowsetColumn& column) {
  ASSIGN_OR_RETURN(column.type, parser.ParseType(/*default_length=*/1));
  const syntax::Position position = tokens.position();
  if (!tokens.Accept("COLLATE")) return {};
  if (!column.type.is(plan::TypeKind::kText)) {
    return At(position, QueryError(447, "only text can have a collation"));
  }
  if (tokens.Accept("DATABASE_DEFAULT")) return {};
  ASSIGN_OR_RETURN(const std::string name, parser.ParseIdentifier());
  ASSIGN_OR_RETURN(column.collation, Locate(position, FindCollation(name)));
  return {};
}

// A path, an ordinal or nothing.
Status SetSource(RowsetColumn& column, std::string_view text) {
  column.ordinal = ParseNumber<std::size_t>(text);
  if (column.ordinal == 0) return QueryError(102, "columns are numbered from 1");
  if (column.ordinal) return {};
  ASSIGN_OR_RETURN(column.path, plan::JsonPath::Parse(text));
  if (column.path->steps.empty() || column.path->steps[0].index() != 0) {
    return NotSupported("a column's path that does not start with a name");
  }
  return {};
}

Result<RowsetColumn> ParseColumn(TokenStream& tokens, Parser& parser) {
  RowsetColumn column;
  ASSIGN_OR_RETURN(column.name, parser.ParseIdentifier());
  RETURN_IF_ERROR(ParseColumnType(tokens, parser, column));
  const syntax::Token& source = tokens.Peek();
  if (source.kind == TokenKind::kString || source.kind == TokenKind::kNumber) {
    RETURN_IF_ERROR(Locate(source.position, SetSource(column, tokens.Next().text)));
  }
  return column;
}

}  // namespace

Result<ast::TableMention> ParseRowset(TokenStream& tokens, Parser& parser) {
  const syntax::Position position = tokens.position();
  RETURN_IF_ERROR(tokens.Expect("OPENROWSET ("));
  const auto rowset = std::make_shared<Rowset>();
  ast::TableMention mention{.name = {position, {"OPENROWSET"}}, .rowset = rowset};
  if (tokens.Accept("BULK")) {
    RETURN_IF_ERROR(ParseBulk(tokens, *rowset));
  } else {
    ASSIGN_OR_RETURN(external::Options options, ParseProviderOptions(tokens));
    ASSIGN_OR_RETURN(mention.address, Locate(position, AddressOf(std::move(options))));
  }
  RETURN_IF_ERROR(Expect(tokens, ")"));
  if (!tokens.Accept("WITH (")) return mention;
  do {
    if (rowset->columns.size() == limits::kResultColumns) {
      return At(position, Fail(ErrorCode::kTooLarge, "WITH has more than the limit of {} columns",
                               limits::kResultColumns));
    }
    ASSIGN_OR_RETURN(rowset->columns.emplace_back(), ParseColumn(tokens, parser));
  } while (tokens.Accept(","));
  RETURN_IF_ERROR(tokens.Expect(")"));
  return mention;
}

bool IsFileFunction(std::string_view name) {
  return EqualsIgnoreAsciiCase(name, "filepath") || EqualsIgnoreAsciiCase(name, "filename");
}

Status ParseFileFunction(TokenStream& tokens, ast::Name& name) {
  RETURN_IF_ERROR(tokens.Expect("("));
  const bool has_number = tokens.Peek().kind == TokenKind::kNumber;
  name.parts.back() += Formatted("({})", has_number ? tokens.Next().text : "");
  return tokens.Expect(")");
}

Result<std::vector<RowsetColumn>> ColumnsOfExternalTable(const metastore::Entry& table) {
  std::vector<RowsetColumn> columns;
  for (const metastore::Entry::Column& stored : table.columns) {
    RowsetColumn& column = columns.emplace_back(stored.name);
    ASSIGN_OR_RETURN(TokenStream tokens, Parser::Tokenize(stored.type));
    Parser parser(tokens);
    RETURN_IF_ERROR(ParseColumnType(tokens, parser, column));
    if (!stored.path.empty()) RETURN_IF_ERROR(SetSource(column, stored.path));
  }
  return columns;
}

}  // namespace parallax::lang::tsql
