#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/tsql/batch/batch.h"
#include "lang/tsql/errors.h"
#include "lang/tsql/lookup.h"
#include "lang/tsql/quoting.h"
#include "sql/session_inspector.h"

namespace parallax::sql {
namespace {

using lang::tsql::QuoteName;
using plan::ExpressionPtr;
using plan::OwnedValue;
using Answer = Result<ExpressionPtr>;

constexpr plan::Type kNameType = plan::NationalText(128);

struct Call {
  const SessionInspector& inspector;
  const SessionState& state;
  const plan::Expressions& arguments;
};

Answer Name(std::string_view name) { return plan::Literal(kNameType, std::string(name)); }
Answer Integer(std::int64_t value, const plan::Type& type = plan::kInt32) {
  return plan::Literal(type, value);
}

// Gives `value` of the item whose `key` is the first argument.
template <typename Item, typename Key, typename Value>
Answer Find(const Call& call, const std::vector<Item>& items, Key key, const plan::Type& type,
            Value value) {
  std::vector<OwnedValue> keys;
  keys.reserve(items.size());
  for (const Item& item : items) keys.emplace_back(std::invoke(key, item));
  return lang::tsql::Lookup(call.arguments[0], keys, type, [&](std::size_t i) -> Answer {
    return plan::Literal(type, std::invoke(value, items[i]));
  });
}

// Null if the argument is null. Requires that there is one at `index`.
Result<const std::string*> ConstantText(const Call& call, std::size_t index) {
  const plan::Expression& argument = *call.arguments[index];
  if (argument.kind == plan::Expression::Kind::kLiteral) {
    return std::get_if<std::string>(&argument.literal);
  }
  return lang::tsql::NotSupported(Formatted("a column as argument {} here", index + 1));
}

Answer DatabaseName(const Call& call) {
  if (call.arguments.empty()) return Name(call.inspector.database().name);
  return Find(call, call.inspector.Databases(), &Database::number, kNameType, &Database::name);
}

Answer DatabaseId(const Call& call) {
  if (call.arguments.empty()) return Integer(call.inspector.database().number());
  return Find(call, call.inspector.Databases(), &Database::name, plan::kInt32, &Database::number);
}

Answer HasDatabaseAccess(const Call& call) {
  return Find(call, call.inspector.Databases(), &Database::name, plan::kInt32,
              [](const Database&) { return std::int64_t{1}; });
}

Answer SchemaName(const Call& call) {
  if (call.arguments.empty()) return Name("dbo");
  return Find(call, call.inspector.Schemas(call.inspector.database()), &Schema::number, kNameType,
              &Schema::name);
}

Answer SchemaId(const Call& call) {
  if (call.arguments.empty()) return Integer(1);
  return Find(call, call.inspector.Schemas(call.inspector.database()), &Schema::name, plan::kInt32,
              &Schema::number);
}

Answer UserName(const Call& call) {
  if (call.arguments.empty()) return Name(call.inspector.Self().name);
  return Find(call, call.inspector.Principals(call.inspector.database()), &Principal::number,
              kNameType, &Principal::name);
}

Answer UserId(const Call& call) {
  if (call.arguments.empty()) return Integer(call.inspector.Self().number);
  return Find(call, call.inspector.Principals(call.inspector.database()), &Principal::name,
              plan::kInt32, &Principal::number);
}

Answer IsMember(const Call& call) {
  std::vector<Principal> roles = call.inspector.Principals(call.inspector.database());
  Principal member = call.inspector.Self();
  if (call.arguments.size() > 1) {
    ASSIGN_OR_RETURN(const std::string* name, ConstantText(call, 1));
    const auto named = std::ranges::find_if(roles, [&](const Principal& each) {
      return name != nullptr && FoldCase(each.name) == FoldCase(*name);
    });
    if (named == roles.end()) return plan::Null(plan::kInt32);
    member = *named;
  }
  std::erase_if(roles, std::not_fn(&Principal::is_role));
  return Find(call, roles, &Principal::name, plan::kInt32, [&](const Principal& role) {
    return std::int64_t{role.name == kPublic || std::ranges::contains(member.roles, role.name)};
  });
}

Answer LoginName(const Call& call) { return Name(call.state.identity.login); }

Answer LoginId(const Call& call) {
  const Identity& self = call.state.identity;
  if (call.arguments.empty()) return Integer(self.role == Role::kAnalyst ? self.login_id + 256 : 1);
  auto logins = call.inspector.Entries(metastore::Kind::kLogin, call.inspector.database());
  logins.push_back({.name = std::string(kKeyLogin)});
  return Find(call, logins, &metastore::Entry::name, plan::kInt32,
              [](const auto& login) { return std::int64_t{login.id == 0 ? 1 : login.id + 256}; });
}

// A name that varies by row is matched against the usual spellings of each object's.
Answer ObjectIdOfColumn(const Call& call, const std::function<bool(const Object&)>& is_wanted) {
  using Spelling = std::pair<std::string, std::int64_t>;
  const Database& database = call.inspector.database();
  std::vector<Spelling> spellings;
  for (const Object& object : call.inspector.Objects(database)) {
    if (!is_wanted(object)) continue;
    for (const bool is_quoted : {false, true}) {
      const auto spell = [&](const std::string& part) {
        return is_quoted ? QuoteName(part) : part;
      };
      const std::string name = spell(object.schema.name) + '.' + spell(object.name);
      if (object.schema.number == 1) spellings.emplace_back(spell(object.name), object.id);
      spellings.emplace_back(name, object.id);
      spellings.emplace_back(spell(database.name) + '.' + name, object.id);
    }
  }
  return Find(call, spellings, &Spelling::first, plan::kInt32, &Spelling::second);
}

Answer ObjectId(const Call& call) {
  std::string type;
  if (call.arguments.size() > 1) {
    ASSIGN_OR_RETURN(const std::string* given, ConstantText(call, 1));
    if (given != nullptr) type = AsciiLower(TrimWhitespace(*given));
  }
  const auto is_wanted = [&](const Object& object) {
    return type.empty() || type == (object.kind == Object::Kind::kView ? "v" : "u") ||
           (type == "et" && object.kind == Object::Kind::kExternalTable);
  };
  const Result<const std::string*> name = ConstantText(call, 0);
  if (!name) return ObjectIdOfColumn(call, is_wanted);
  const auto parsed = lang::tsql::batch::ParseObjectName(*name != nullptr ? **name : "");
  if (!parsed) return plan::Null(plan::kInt32);
  // Temporary tables are in no catalog. Scripts ask only whether one exists.
  if (call.state.work.temporary_tables.contains(FoldCase(parsed->parts.back()))) return Integer(-1);
  const std::optional<Object> object = call.inspector.FindObject(**name);
  return object && is_wanted(*object) ? Integer(object->id) : plan::Null(plan::kInt32);
}

// Ids are unique in the server, so a second argument only widens the search.
template <bool kIsOfSchema>
Answer ObjectName(const Call& call) {
  std::vector<Object> objects;
  for (const Database& database : call.arguments.size() > 1
                                      ? call.inspector.Databases()
                                      : std::vector{call.inspector.database()}) {
    objects.append_range(call.inspector.Objects(database));
  }
  return Find(
      call, objects, [](const Object& object) { return std::int64_t{object.id}; }, kNameType,
      [](const Object& object) { return kIsOfSchema ? object.schema.name : object.name; });
}

template <auto kPart>
Answer ErrorNumeral(const Call& call) {
  if (call.state.handled.empty()) return plan::Null(plan::kInt32);
  return Integer(std::invoke(kPart, call.state.handled.back()));
}

template <auto kPart, int kLength>
Answer ErrorText(const Call& call) {
  const auto& handled = call.state.handled;
  if (handled.empty() || (handled.back().*kPart).empty()) {
    return plan::Null(plan::NationalText(kLength));
  }
  return plan::Literal(plan::NationalText(kLength),
                       std::string(Utf8Prefix(handled.back().*kPart, kLength)));
}

Answer SessionContext(const Call& call) {
  ASSIGN_OR_RETURN(const std::string* key, ConstantText(call, 0));
  const auto& context = call.state.work.context;
  const auto found = key != nullptr ? context.find(FoldCase(*key)) : context.end();
  if (found == context.end()) return plan::Null(plan::kVariant);
  return plan::Literal(plan::kVariant, found->second.variant);
}

Answer LastIdentity(const Call& call) {
  const plan::Type type = plan::Decimal(plan::kMaxPrecision, 0);
  const std::optional<std::int64_t>& last = call.state.work.last_identity;
  return last ? plan::Literal(type, plan::Wide{*last}) : plan::Null(type);
}

template <auto kPart>
Answer OfClient(const Call& call) {
  return Name(Utf8Prefix(call.state.seat->client().*kPart, kNameType.length));
}

struct Function {
  std::string_view name;
  Answer (*call)(const Call&);
  std::size_t least_arguments = 0;
  std::size_t most_arguments = 0;
};

constexpr auto kFunctions = std::to_array<Function>({
    {"@@datefirst",
     [](const Call& c) {
       return Integer(c.state.work.options.query.first_day_of_week, plan::kUint8);
     }},
    {"@@error", [](const Call& c) { return Integer(c.state.work.error_number); }},
    {"@@identity", LastIdentity},
    {"@@langid", [](const Call&) { return Integer(0, plan::kInt16); }},
    {"@@language", [](const Call&) { return Name("us_english"); }},
    {"@@lock_timeout", [](const Call& c) { return Integer(c.state.work.options.lock_timeout); }},
    {"@@nestlevel", [](const Call& c) { return Integer(c.state.frame->level); }},
    {"@@options", [](const Call& c) { return Integer(c.state.work.options.bits()); }},
    {"@@rowcount",
     [](const Call& c) {
       return Integer(std::min<std::int64_t>(c.state.work.row_count, INT32_MAX));
     }},
    {"@@spid", [](const Call& c) { return Integer(c.state.seat->id(), plan::kInt16); }},
    {"@@textsize", [](const Call& c) { return Integer(c.state.work.options.text_bytes); }},
    {"@@trancount", [](const Call& c) { return Integer(c.state.transaction.depth()); }},
    {"app_name", OfClient<&Client::program>},
    {"current_user", UserName},
    {"database_principal_id", UserId, 0, 1},
    {"db_id", DatabaseId, 0, 1},
    {"db_name", DatabaseName, 0, 1},
    {"error_line", ErrorNumeral<&Message::line>},
    {"error_message", ErrorText<&Message::text, 4000>},
    {"error_number", ErrorNumeral<&Message::shown_number>},
    {"error_procedure", ErrorText<&Message::procedure, 128>},
    {"error_severity", ErrorNumeral<&Message::severity>},
    {"error_state", ErrorNumeral<&Message::state>},
    {"has_dbaccess", HasDatabaseAccess, 1, 1},
    {"host_name", OfClient<&Client::host>},
    {"is_member", IsMember, 1, 1},
    {"is_rolemember", IsMember, 1, 2},
    {"object_id", ObjectId, 1, 2},
    {"object_name", ObjectName<false>, 1, 2},
    {"object_schema_name", ObjectName<true>, 1, 2},
    {"original_db_name", [](const Call& c) { return Name(c.state.first_database); }},
    {"original_login", LoginName},
    {"rowcount_big", [](const Call& c) { return Integer(c.state.work.row_count, plan::kInt64); }},
    {"schema_id", SchemaId, 0, 1},
    {"schema_name", SchemaName, 0, 1},
    {"scope_identity", LastIdentity},
    {"session_context", SessionContext, 1, 1},
    {"session_user", UserName},
    {"suser_id", LoginId, 0, 1},
    {"suser_name", LoginName},
    {"suser_sname", LoginName},
    {"system_user", LoginName},
    {"user_id", UserId, 0, 1},
    {"user_name", UserName, 0, 1},
    {"xact_state",
     [](const Call& c) { return Integer(c.state.transaction.depth() > 0 ? 1 : 0, plan::kInt16); }},
});

}  // namespace

Result<ExpressionPtr> CallSessionFunction(const SessionInspector& inspector, std::string_view name,
                                          const plan::Expressions& arguments) {
  const auto* function = std::ranges::find(kFunctions, name, &Function::name);
  if (function == kFunctions.end()) return nullptr;
  if (arguments.size() < function->least_arguments || arguments.size() > function->most_arguments) {
    return lang::tsql::QueryError(189, "{} takes {} to {} arguments", AsciiUpper(name),
                                  function->least_arguments, function->most_arguments);
  }
  return function->call({inspector, inspector.state(), arguments});
}

}  // namespace parallax::sql
