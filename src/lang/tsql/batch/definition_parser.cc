#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "lang/tsql/batch/batch_parser.h"
#include "lang/tsql/errors.h"

namespace parallax::lang::tsql::batch {
namespace {

using metastore::Kind;
using syntax::TokenKind;
using Verb = Define::Verb;

struct Noun {
  std::string_view phrase;
  Kind kind;
  bool can_be_altered = false;
};

constexpr auto kNouns = std::to_array<Noun>({
    {"DATABASE SCOPED CREDENTIAL", Kind::kCredential, true},
    {"DATABASE", Kind::kDatabase, true},
    {"SCHEMA", Kind::kSchema},
    {"VIEW", Kind::kView, true},
    {"MASTER KEY", Kind::kMasterKey},
    {"CREDENTIAL", Kind::kServerCredential, true},
    {"EXTERNAL DATA SOURCE", Kind::kDataSource, true},
    {"EXTERNAL FILE FORMAT", Kind::kFileFormat},
    {"EXTERNAL TABLE", Kind::kExternalTable},
    {"LOGIN", Kind::kLogin, true},
    {"USER", Kind::kUser},
    {"ROLE", Kind::kRole},
});

constexpr auto kSecurables = std::to_array<std::pair<std::string_view, Grant::On>>({
    {"DATABASE SCOPED CREDENTIAL", Grant::On::kCredential},
    {"CREDENTIAL", Grant::On::kServerCredential},
    {"DATABASE", Grant::On::kDatabase},
    {"SCHEMA", Grant::On::kSchema},
    {"OBJECT", Grant::On::kObject},
});

}  // namespace

Status BatchParser::ParseDefinition(Verb verb, Block& block) {
  const syntax::Token& first = *start_;
  if (tokens_.Accept("TABLE")) return ParseTemporaryTable(verb, block);
  const auto* noun =
      std::ranges::find_if(kNouns, [&](const Noun& each) { return tokens_.Accept(each.phrase); });
  if (noun == kNouns.end()) {
    if (tokens_.Peek().kind != TokenKind::kWord) return tokens_.Unexpected("a kind of object");
    tokens_.Next();
  }
  if (noun == kNouns.end() || (verb == Verb::kAlter && !noun->can_be_altered) ||
      (verb == Verb::kCreateOrAlter && noun->kind != Kind::kView)) {
    return At(first.position, NotSupported(AsciiUpper(Abbreviate(TextSince(first)))));
  }
  const bool may_be_missing = verb == Verb::kDrop && tokens_.Accept("IF EXISTS");
  do {
    Define define{verb, may_be_missing, {.kind = noun->kind}};
    RETURN_IF_ERROR(ParseDefinedName(define));
    if (verb != Verb::kDrop) RETURN_IF_ERROR(ParseDetails(define, first));
    block.emplace_back(first.position, std::move(define));
  } while (verb == Verb::kDrop && tokens_.Accept(","));
  return {};
}

Status BatchParser::ParseTemporaryTable(Verb verb, Block& block) {
  const bool may_be_missing = verb == Verb::kDrop && tokens_.Accept("IF EXISTS");
  std::string name = tokens_.Next().text;
  if (!name.starts_with('#') || name.starts_with("##") ||
      (verb != Verb::kCreate && verb != Verb::kDrop)) {
    return At(start_->position,
              Fail(ErrorCode::kUnsupported,
                   "{} TABLE is not supported: tables are containers, external tables, or #names",
                   AsciiUpper(start_->text)));
  }
  if (verb == Verb::kDrop) {
    return Add(block, start_->position, DropTemporaryTable{std::move(name), may_be_missing});
  }
  ASSIGN_OR_RETURN(auto shape, ParseTableShape());
  return Add(block, start_->position,
             CreateTemporaryTable{std::move(name), std::move(shape), TextSince(*start_).size()});
}

Status BatchParser::ParseDefinedName(Define& define) {
  metastore::Entry& entry = define.entry;
  if (entry.kind == Kind::kMasterKey) return {};
  if (entry.kind == Kind::kDatabase && define.verb == Verb::kAlter && tokens_.Accept("CURRENT")) {
    return {};
  }
  ASSIGN_OR_RETURN(const ast::Name name, names_.ParseName());
  const bool has_schema = entry.kind == Kind::kView || entry.kind == Kind::kExternalTable;
  const std::size_t parts = name.parts.size();
  if (parts > (has_schema ? 3 : 1)) {
    return At(name.position, QueryError(117, "the name '{}' has too many parts", name.ToString()));
  }
  entry.name = name.parts.back();
  if (entry.name.empty()) return At(name.position, QueryError(1038, "the name is empty"));
  if (parts > 1) entry.schema = name.parts[parts - 2];
  if (parts > 2) define.database = name.parts[0];
  if (has_schema && entry.schema.empty()) entry.schema = "dbo";
  return {};
}

Status BatchParser::ParseDetails(Define& define, const syntax::Token& first) {
  metastore::Entry& entry = define.entry;
  const bool is_altered = define.verb == Verb::kAlter;
  switch (entry.kind) {
    case Kind::kDatabase:
      if (tokens_.Accept("COLLATE")) {
        ASSIGN_OR_RETURN(entry.options["COLLATE"], names_.ParseIdentifier());
      } else if (is_altered) {
        return At(first.position, NotSupported("ALTER DATABASE with anything but COLLATE"));
      }
      return names_.Refuse({"ON", "LOG ON", "AS COPY", "CONTAINMENT"});
    case Kind::kSchema:
    case Kind::kRole:
      if (!tokens_.Accept("AUTHORIZATION dbo")) tokens_.Accept("AUTHORIZATION [dbo]");
      return names_.Refuse({"AUTHORIZATION"});
    case Kind::kView: return ParseView(define, first);
    case Kind::kMasterKey: return tokens_.Accept("ENCRYPTION BY") ? ParseOptions(entry) : Status();
    case Kind::kDataSource:
      if (!is_altered) return ParseBracketedOptions(entry);
      RETURN_IF_ERROR(tokens_.Expect("SET"));
      return ParseOptions(entry);
    case Kind::kFileFormat: return ParseBracketedOptions(entry);
    case Kind::kExternalTable: return ParseExternalTable(define);
    case Kind::kUser: return ParseUser(define);
    case Kind::kLogin:
      RETURN_IF_ERROR(names_.Refuse({"FROM EXTERNAL PROVIDER", "FROM WINDOWS"}));
      if (is_altered && (tokens_.Sees("ENABLE") || tokens_.Sees("DISABLE"))) {
        entry.options["DISABLED"] = tokens_.Sees("DISABLE") ? "ON" : "OFF";
        tokens_.Next();
        return {};
      }
      [[fallthrough]];
    default: RETURN_IF_ERROR(tokens_.Expect("WITH")); return ParseOptions(entry);
  }
}

Status BatchParser::ParseView(Define& define, const syntax::Token& first) {
  ASSIGN_OR_RETURN(std::vector<std::string> names, names_.ParseColumnNames());
  for (std::string& name : names) define.entry.columns.push_back({std::move(name)});
  RETURN_IF_ERROR(names_.Refuse({"WITH SCHEMABINDING", "WITH ENCRYPTION", "WITH VIEW_METADATA"}));
  RETURN_IF_ERROR(tokens_.Expect("AS"));
  const syntax::Token& start = tokens_.Peek();
  Parser parser(tokens_);
  RETURN_IF_ERROR(parser.ParseStatement());
  RETURN_IF_ERROR(names_.Refuse({"WITH CHECK OPTION"}));
  const ast::Statement& query = define.query.emplace(std::move(parser.statement()));
  if (query.is_explained || query.as_of || !query.assignments.empty() ||
      query.max_recursion != ast::Statement().max_recursion) {
    return At(start.position,
              NotSupported("EXPLAIN, AS OF, MAXRECURSION or an assignment in a view"));
  }
  RETURN_IF_ERROR(Parser::CheckOrderIsUsed(*query.query));
  define.entry.definition = TextSince(first);
  define.entry.options.emplace(kQueryOffset,
                               std::to_string(start.spelling.data() - first.spelling.data()));
  return {};
}

Status BatchParser::ParseExternalTable(Define& define) {
  for (bool has_more = tokens_.Accept("("); has_more;) {
    metastore::Entry::Column& column = define.entry.columns.emplace_back();
    ASSIGN_OR_RETURN(column.name, names_.ParseIdentifier());
    if (!tokens_.Sees(",") && !tokens_.Sees(")")) {
      const syntax::Token& type = tokens_.Peek();
      RETURN_IF_ERROR(names_.ParseType(1));
      if (tokens_.Accept("COLLATE")) RETURN_IF_ERROR(names_.ParseIdentifier());
      column.type = TextSince(type);
      if (tokens_.Peek().kind == TokenKind::kString || tokens_.Peek().kind == TokenKind::kNumber) {
        column.path = tokens_.Next().text;
      }
      RETURN_IF_ERROR(names_.Refuse({"NOT NULL"}));
      tokens_.Accept("NULL");
    }
    has_more = tokens_.Accept(",");
    if (!has_more) RETURN_IF_ERROR(tokens_.Expect(")"));
  }
  RETURN_IF_ERROR(ParseBracketedOptions(define.entry));
  if (!tokens_.Accept("AS")) return {};
  ASSIGN_OR_RETURN(define.query, ParseQuery());
  if (define.query->assignments.empty() && !define.query->is_explained) return {};
  return At(start_->position, QueryError(141, "the table needs a query that gives rows"));
}

Status BatchParser::ParseUser(Define& define) {
  RETURN_IF_ERROR(names_.Refuse({"FROM EXTERNAL PROVIDER", "WITHOUT LOGIN", "WITH PASSWORD"}));
  std::string& login = define.entry.options["LOGIN"] = define.entry.name;
  if (tokens_.Accept("FOR LOGIN") || tokens_.Accept("FROM LOGIN")) {
    ASSIGN_OR_RETURN(login, names_.ParseIdentifier());
  }
  if (!tokens_.Sees("WITH DEFAULT_SCHEMA")) return {};
  tokens_.Next();
  return ParseOptions(define.entry);
}

Status BatchParser::ParseMembership(Block& block) {
  Membership membership;
  ASSIGN_OR_RETURN(membership.role, names_.ParseIdentifier());
  membership.is_added = !tokens_.Accept("DROP MEMBER");
  if (membership.is_added) RETURN_IF_ERROR(tokens_.Expect("ADD MEMBER"));
  ASSIGN_OR_RETURN(membership.member, names_.ParseIdentifier());
  return Add(block, start_->position, std::move(membership));
}

// A secret goes to its own field, and leaves an empty option to say that it was given.
Status BatchParser::ParseOptions(metastore::Entry& entry) {
  do {
    if (entry.kind == Kind::kFileFormat && tokens_.Accept("FORMAT_OPTIONS (")) {
      RETURN_IF_ERROR(tokens_.Nested([&] { return ParseOptions(entry); }));
      RETURN_IF_ERROR(tokens_.Expect(")"));
      continue;
    }
    const syntax::Token& key = tokens_.Peek();
    if (key.kind != TokenKind::kWord) return tokens_.Unexpected("the name of an option");
    const std::string name = AsciiUpper(tokens_.Next().text);
    const bool is_secret = name == "SECRET" || name.ends_with("PASSWORD");
    RETURN_IF_ERROR(tokens_.Expect("="));
    const syntax::Token& value = tokens_.Peek();
    if (is_secret && value.kind != TokenKind::kString) {
      return At(value.position, QueryError(102, "{} must be a string in single quotes", name));
    }
    if (value.kind == TokenKind::kSymbol || value.kind == TokenKind::kParameter ||
        value.kind == TokenKind::kEnd) {
      return tokens_.Unexpected("a string, a number or a name");
    }
    tokens_.Next();
    if (is_secret) entry.secret = value.text;
    if (!entry.options.emplace(name, is_secret ? "" : value.text).second) {
      return At(key.position, QueryError(1039, "the option {} is given twice", name));
    }
    RETURN_IF_ERROR(names_.Refuse({"MUST_CHANGE", "HASHED", "OLD_PASSWORD", "UNLOCK"}));
  } while (tokens_.Accept(","));
  return {};
}

Status BatchParser::ParseBracketedOptions(metastore::Entry& entry) {
  RETURN_IF_ERROR(tokens_.Expect("WITH ("));
  RETURN_IF_ERROR(ParseOptions(entry));
  return tokens_.Expect(")");
}

Status BatchParser::ParseGrant(Grant::Verb verb, Block& block) {
  Grant grant{verb};
  const syntax::Token& permission = tokens_.Peek();
  while (tokens_.Peek().kind == TokenKind::kWord && !tokens_.Sees("ON") && !tokens_.Sees("TO") &&
         !tokens_.Sees("FROM")) {
    tokens_.Next();
  }
  if (&tokens_.Peek() == &permission) return tokens_.Unexpected("a permission");
  const std::string name = AsciiUpper(Abbreviate(TextSince(permission)));
  if (tokens_.Sees(",")) return At(permission.position, NotSupported("a list of permissions"));
  if (tokens_.Accept("ON")) RETURN_IF_ERROR(ParseSecurable(grant));
  if (tokens_.Sees("(")) return At(tokens_.position(), NotSupported("a permission on columns"));
  if (name != (grant.on >= Grant::On::kCredential ? "REFERENCES" : "SELECT")) {
    return At(permission.position,
              Fail(ErrorCode::kUnsupported,
                   "the permission {} is not supported here: there are SELECT on an object, "
                   "schema or database, and REFERENCES on a credential",
                   name));
  }
  if (verb != Grant::Verb::kRevoke || !tokens_.Accept("FROM")) {
    RETURN_IF_ERROR(tokens_.Expect("TO"));
  }
  do {
    ASSIGN_OR_RETURN(grant.grantees.emplace_back(), names_.ParseIdentifier());
  } while (tokens_.Accept(","));
  RETURN_IF_ERROR(names_.Refuse({"WITH GRANT OPTION", "AS"}));
  tokens_.Accept("CASCADE");  // Nobody can pass a permission on, so it changes nothing.
  return Add(block, start_->position, std::move(grant));
}

Status BatchParser::ParseSecurable(Grant& grant) {
  grant.on = Grant::On::kObject;
  for (const auto& [phrase, on] : kSecurables) {
    if (!tokens_.Accept(std::string(phrase) + " : :")) continue;
    grant.on = on;
    break;
  }
  ASSIGN_OR_RETURN(grant.target, names_.ParseName());
  const ast::Name& target = grant.target;
  if (tokens_.Sees(":")) {
    return At(target.position, NotSupported(Formatted("a permission on a {}", target.ToString())));
  }
  if (target.parts.size() <= (grant.on == Grant::On::kObject ? 3 : 1)) return {};
  return At(target.position, QueryError(117, "'{}' has too many parts", target.ToString()));
}

}  // namespace parallax::lang::tsql::batch
