#include "sql/system/functions.h"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/tsql/lookup.h"
#include "plan/query_error.h"
#include "sql/system/identity.h"
#include "sql/types.h"

namespace parallax::sql::system {
namespace {

using plan::ExpressionPtr;
using plan::Type;
using plan::TypeKind;
using Bound = Result<ExpressionPtr>;

constexpr Type kName = plan::NationalText(128);
constexpr int kUtf8CodePage = 65001;
constexpr int kEnglishLocale = 1033;

// An int or a name.
struct Fact {
  Fact(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Fact(std::string_view text) : value(std::string(text)) {}
  Fact(const std::string& text) : value(text) {}
  Fact(const char* text) : value(std::string(text)) {}

  ExpressionPtr As(const Type& type) const {
    if (!type.is(TypeKind::kVariant)) return plan::Literal(type, value);
    const Type& own = std::holds_alternative<std::string>(value) ? kName : plan::kInt32;
    return plan::Literal(type, plan::Variant{own, plan::View(value)}.Pack());
  }

  plan::OwnedValue value;
};

using Properties = std::vector<std::pair<Fact, Fact>>;

// What `value_of` gives for the item whose key is `key`.
template <typename Items, typename KeyOf, typename ValueOf>
Bound Among(const ExpressionPtr& key, const Type& type, const Items& items, KeyOf key_of,
            ValueOf value_of) {
  std::vector<plan::OwnedValue> keys;
  keys.reserve(items.size());
  for (const auto& item : items) keys.push_back(Fact(std::invoke(key_of, item)).value);
  return lang::tsql::Lookup(key, keys, type, [&](std::size_t i) { return value_of(items[i]); });
}

Bound Property(const ExpressionPtr& name, const Type& type, const Properties& properties) {
  return Among(name, type, properties, &Properties::value_type::first,
               [&](const auto& property) { return property.second.As(type); });
}

std::string ServerCollation(const Inspector& inspector) {
  const std::vector<Database> databases = inspector.Databases();
  return std::ranges::find(databases, metastore::kServer, &Database::id)->collation;
}

int ComparisonStyle(std::string_view collation) {
  constexpr int kIgnoresKanaAndWidth = 0x30000;
  const std::string name = AsciiLower(collation);
  if (name.contains("_bin")) return 0;
  return kIgnoresKanaAndWidth + (name.contains("_ci") ? 1 : 0) + (name.contains("_ai") ? 2 : 0);
}

Bound ServerProperty(const FunctionCall& call) {
  const std::string collation = ServerCollation(call.inspector);
  Properties properties{{"Collation", collation},
                        {"ComparisonStyle", ComparisonStyle(collation)},
                        {"Edition", "SQL Azure"},
                        {"EngineEdition", kEngineEdition},
                        {"LCID", kEnglishLocale},
                        {"MachineName", kServerName},
                        {"PathSeparator", "/"},
                        {"ProductBuild", std::to_string(kBuildNumber)},
                        {"ProductLevel", "RTM"},
                        {"ProductMajorVersion", std::to_string(kMajorVersion)},
                        {"ProductMinorVersion", "0"},
                        {"ProductVersion", kProductVersion},
                        {"ResourceVersion", kProductVersion},
                        {"ServerName", kServerName},
                        {"SqlCharSet", 1},
                        {"SqlCharSetName", "iso_1"}};
  for (const char* name : {"IsClustered", "IsFullTextInstalled", "IsHadrEnabled", "IsLocalDB",
                           "IsIntegratedSecurityOnly", "IsPolyBaseInstalled", "IsSingleUser",
                           "IsXTPSupported", "SqlSortOrder"}) {
    properties.emplace_back(name, 0);
  }
  return Property(call.arguments[0], plan::kVariant, properties);
}

Bound DatabaseProperty(const FunctionCall& call) {
  return Among(call.arguments[0], plan::kVariant, call.inspector.Databases(), &Database::name,
               [&](const Database& database) {
                 return Property(call.arguments[1], plan::kVariant,
                                 {{"Collation", database.collation},
                                  {"ComparisonStyle", ComparisonStyle(database.collation)},
                                  {"IsAutoClose", 0},
                                  {"IsFulltextEnabled", 0},
                                  {"IsInStandBy", 0},
                                  {"LCID", kEnglishLocale},
                                  {"Recovery", "SIMPLE"},
                                  {"SQLCharSet", 1},
                                  {"SQLSortOrder", 0},
                                  {"Status", "ONLINE"},
                                  {"Updateability", "READ_WRITE"},
                                  {"UserAccess", "MULTI_USER"}});
               });
}

Bound ConnectionProperty(const FunctionCall& call) {
  const Client client = call.inspector.session().client;
  return Property(call.arguments[0], plan::kVariant,
                  {{"auth_scheme", "SQL"},
                   {"client_net_address", client.address},
                   {"net_transport", "TCP"},
                   {"physical_net_transport", "TCP"},
                   {"protocol_type", client.protocol}});
}

// Every collation holds its text as UTF-8.
Bound CollationProperty(const FunctionCall& call) {
  ASSIGN_OR_RETURN(ExpressionPtr value,
                   Property(call.arguments[1], plan::kVariant,
                            {{"CodePage", kUtf8CodePage}, {"LCID", kEnglishLocale}}));
  return plan::Call(plan::kVariant, plan::Function::kCase,
                    {plan::Call(plan::kBoolean, plan::Function::kIsNull, {call.arguments[0]}),
                     plan::Null(plan::kVariant), std::move(value)});
}

// OLE DB asks for the name of the five bytes that the login gave it.
Bound CollationName(const FunctionCall& call) {
  const auto* bytes = std::get_if<std::string>(&call.arguments[0]->literal);
  if (bytes == nullptr || bytes->size() != 5) return plan::Null(kName);
  const bool is_utf8 = bytes->back() == 0;
  return Fact(is_utf8 ? ServerCollation(call.inspector) : "SQL_Latin1_General_CP1_CI_AS").As(kName);
}

template <typename ValueOf>
Bound OfObject(const FunctionCall& call, const Type& type, ValueOf value_of) {
  return Among(call.arguments[0], type, call.inspector.Objects(call.inspector.database()),
               &Object::id, value_of);
}

std::vector<Column> ColumnsOf(const FunctionCall& call, const Object& object) {
  return call.inspector.Columns(call.inspector.database(), object).value_or({});
}

// For a function whose first argument is the name of an object, which may be in any database.
template <typename ValueOf>
Bound OfNamedObject(const FunctionCall& call, const Type& type, ValueOf value_of) {
  ASSIGN_OR_RETURN(const ExpressionPtr id, call.inspector.ObjectId(call.arguments[0]));
  std::vector<std::pair<Database, Object>> objects;
  for (const Database& database : call.inspector.Databases()) {
    for (Object& object : call.inspector.Objects(database))
      objects.emplace_back(database, std::move(object));
  }
  return Among(
      id, type, objects, [](const auto& each) { return each.second.id; },
      [&](const auto& each) { return value_of(each.first, each.second); });
}

template <const Type& kType>
Bound ObjectProperty(const FunctionCall& call) {
  return OfObject(call, kType, [&](const Object& object) {
    const bool is_view = object.kind == Object::Kind::kView;
    Properties properties{{"IsTable", !is_view},
                          {"IsUserTable", !is_view},
                          {"IsView", is_view},
                          {"OwnerId", 1},
                          {"SchemaId", object.schema.number}};
    for (const char* name :
         {"IsConstraint", "IsEncrypted", "IsForeignKey", "IsIndexed", "IsInlineFunction",
          "IsMSShipped", "IsPrimaryKey", "IsProcedure", "IsScalarFunction", "IsSchemaBound",
          "IsSystemTable", "IsTableFunction", "IsTrigger", "TableHasForeignKey", "TableHasIdentity",
          "TableHasIndex", "TableHasPrimaryKey"}) {
      properties.emplace_back(name, 0);
    }
    if (kType.is(TypeKind::kVariant)) properties.emplace_back("BaseType", is_view ? "V " : "U ");
    return Property(call.arguments[1], kType, properties);
  });
}

Bound ObjectDefinition(const FunctionCall& call) {
  static constexpr Type kType = plan::NationalText();
  return OfObject(call, kType, [](const Object& object) {
    return object.definition.empty() ? plan::Null(kType) : Fact(object.definition).As(kType);
  });
}

Bound ColumnProperty(const FunctionCall& call) {
  return OfObject(call, plan::kInt32, [&](const Object& object) {
    const std::vector<Column> columns = ColumnsOf(call, object);
    return Among(call.arguments[1], plan::kInt32, columns, &Column::name, [&](const Column& each) {
      const TypeFacts facts = FactsOf(each.type);
      Properties properties{{"AllowsNull", each.is_nullable},
                            {"ColumnId", &each - columns.data() + 1},
                            {"IsComputed", 0},
                            {"IsHidden", 0},
                            {"IsIdentity", 0},
                            {"IsRowGuidCol", 0},
                            {"IsSparse", 0}};
      if (each.type.is(TypeKind::kText) || each.type.is(TypeKind::kBytes)) {
        const int length = each.type.length == 0 ? -1 : each.type.length;
        properties.append_range(Properties{{"CharMaxLen", length}, {"Precision", length}});
      } else {
        properties.append_range(Properties{{"Precision", facts.precision}, {"Scale", facts.scale}});
      }
      return Property(call.arguments[2], plan::kInt32, properties);
    });
  });
}

Bound ColumnName(const FunctionCall& call) {
  return OfObject(call, kName, [&](const Object& object) {
    Properties names;
    for (const Column& column : ColumnsOf(call, object))
      names.emplace_back(names.size() + 1, column.name);
    return Property(call.arguments[1], kName, names);
  });
}

Bound ColumnLength(const FunctionCall& call) {
  return OfNamedObject(call, plan::kInt16, [&](const Database& database, const Object& object) {
    return Among(
        call.arguments[1], plan::kInt16, call.inspector.Columns(database, object).value_or({}),
        &Column::name,
        [](const Column& each) { return Fact(FactsOf(each.type).bytes).As(plan::kInt16); });
  });
}

Bound TypeName(const FunctionCall& call) {
  return Among(call.arguments[0], kName, kTypes, &TypeFacts::id,
               [](const TypeFacts& type) { return Fact(type.name).As(kName); });
}

Bound TypeId(const FunctionCall& call) {
  return Among(call.arguments[0], plan::kInt32, kTypes, &TypeFacts::name,
               [](const TypeFacts& type) { return Fact(type.id).As(plan::kInt32); });
}

Bound IsInServerRole(const FunctionCall& call) {
  Properties roles{{"public", 1}};
  for (const char* role : {"bulkadmin", "dbcreator", "diskadmin", "processadmin", "securityadmin",
                           "serveradmin", "setupadmin", "sysadmin"}) {
    roles.emplace_back(role, call.inspector.role() == Role::kOwner);
  }
  return Property(call.arguments[0], plan::kInt32, roles);
}

// Takes a name, its class and a permission. What a login can see, it can read.
Bound HasPermission(const FunctionCall& call) {
  const Role role = call.inspector.role();
  const auto holds = [&](bool is_visible_enough) {
    Properties permissions{{"ANY", 1},
                           {"CONNECT", 1},
                           {"CONNECT SQL", 1},
                           {"DELETE", 0},
                           {"INSERT", 0},
                           {"UPDATE", 0},
                           {"SELECT", is_visible_enough || role != Role::kAnalyst}};
    for (const char* name :
         {"VIEW ANY DEFINITION", "VIEW DATABASE STATE", "VIEW DEFINITION", "VIEW SERVER STATE"}) {
      permissions.emplace_back(name, role != Role::kAnalyst);
    }
    for (const char* name :
         {"ALTER", "ALTER ANY LOGIN", "CONTROL", "CONTROL SERVER", "CREATE ANY DATABASE",
          "CREATE SCHEMA", "CREATE TABLE", "CREATE VIEW"}) {
      permissions.emplace_back(name, role == Role::kOwner);
    }
    return Property(call.arguments[2], plan::kInt32, permissions);
  };
  if (call.arguments[1]->is_null()) return holds(false);
  const auto of_class = [&](std::string_view name) -> Bound {
    if (name == "SERVER") return holds(false);
    const auto is_known = [&](const auto&... /*securable*/) { return holds(name == "OBJECT"); };
    ASSIGN_OR_RETURN(ExpressionPtr answer,
                     name == "OBJECT"   ? OfNamedObject(call, plan::kInt32, is_known)
                     : name == "SCHEMA" ? Among(call.arguments[0], plan::kInt32,
                                                call.inspector.Schemas(call.inspector.database()),
                                                &Schema::name, is_known)
                     : call.arguments[0]->is_null()
                         ? holds(false)
                         : Among(call.arguments[0], plan::kInt32, call.inspector.Databases(),
                                 &Database::name, is_known));
    return plan::Call(plan::kInt32, plan::Function::kCoalesce,
                      {std::move(answer), Fact(0).As(plan::kInt32)});
  };
  constexpr std::array kClasses = {"DATABASE", "OBJECT", "SCHEMA", "SERVER"};
  return Among(call.arguments[1], plan::kInt32, kClasses, std::identity(), of_class);
}

// Drivers find the version after " - ".
Bound Version(const FunctionCall& call) {
  return Fact(Formatted("Microsoft SQL Server compatible (Parallax {}) - {}", call.version,
                        kProductVersion))
      .As(plan::NationalText(300));
}

template <const Type& kType, std::int64_t kValue>
Bound Constant(const FunctionCall& /*call*/) {
  return Fact(kValue).As(kType);
}

Bound ServerName(const FunctionCall& /*call*/) { return Fact(kServerName).As(kName); }
Bound NoSuchIndex(const FunctionCall& /*call*/) { return plan::Null(plan::kInt32); }

struct Function {
  std::string_view name;
  std::size_t arguments = 0;
  Bound (*bind)(const FunctionCall&) = nullptr;
};

constexpr auto kFunctions = std::to_array<Function>({
    {"@@max_connections", 0, Constant<plan::kInt32, limits::kSqlConnections>},
    {"@@max_precision", 0, Constant<plan::kUint8, plan::kMaxPrecision>},
    {"@@microsoftversion", 0, Constant<plan::kInt32, kMajorVersion << 24 | kBuildNumber>},
    {"@@servername", 0, ServerName},
    {"@@servicename", 0, ServerName},
    {"@@version", 0, Version},
    {"col_length", 2, ColumnLength},
    {"col_name", 2, ColumnName},
    {"collationname", 1, CollationName},
    {"collationproperty", 2, CollationProperty},
    {"columnproperty", 3, ColumnProperty},
    {"connectionproperty", 1, ConnectionProperty},
    {"databasepropertyex", 2, DatabaseProperty},
    {"fulltextserviceproperty", 1, Constant<plan::kInt32, 0>},
    {"has_perms_by_name", 3, HasPermission},
    {"indexproperty", 3, NoSuchIndex},
    {"is_srvrolemember", 1, IsInServerRole},
    {"object_definition", 1, ObjectDefinition},
    {"objectproperty", 2, ObjectProperty<plan::kInt32>},
    {"objectpropertyex", 2, ObjectProperty<plan::kVariant>},
    {"serverproperty", 1, ServerProperty},
    {"type_id", 1, TypeId},
    {"type_name", 1, TypeName},
});

}  // namespace

Result<ExpressionPtr> CallSystemFunction(std::string_view name, const FunctionCall& call) {
  const auto* function = std::ranges::find(kFunctions, name, &Function::name);
  if (function == kFunctions.end()) return nullptr;
  if (call.arguments.size() != function->arguments) {
    return plan::QueryError(174, "the function {} takes {} argument{}", name, function->arguments,
                            function->arguments == 1 ? "" : "s");
  }
  return function->bind(call);
}

}  // namespace parallax::sql::system
