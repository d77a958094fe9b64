// $jsonSchema: draft 4 of JSON Schema, with BSON's types.

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "lang/mongo/parameters.h"
#include "lang/mongo/predicate.h"

namespace parallax::lang::mongo {
namespace {

// One keyword of a schema, with the rest at hand.
struct Keyword {
  std::string_view name;
  Value value;
  Value schema;

  std::unexpected<Error> Wants(std::string_view wanted, Code code = Code::kTypeMismatch) const {
    return Needs(std::to_underlying(code), Formatted("The $jsonSchema keyword '{}'", name), wanted,
                 value);
  }
};

using ValueTests = std::vector<ValueTest>;

Result<std::size_t> CountPassed(const ValueTests& tests, Value value) {
  std::size_t count = 0;
  for (const ValueTest& test : tests) {
    ASSIGN_OR_RETURN(const bool passes, test(value));
    count += passes ? 1 : 0;
  }
  return count;
}

ValueTest AllOf(ValueTests tests) {
  return [tests = std::move(tests)](Value value) {
    return CountPassed(tests, value).transform([&](std::size_t n) { return n == tests.size(); });
  };
}

Result<ValueTests> ParseSchemas(Value schemas) {
  ValueTests tests;
  for (const Field& schema : schemas) {
    ASSIGN_OR_RETURN(tests.emplace_back(), ParseJsonSchema(schema.value));
  }
  return tests;
}

// Passes an object or an array if each field passes `test`, which is also told its position.
template <typename Test>
ValueTest ForEachField(Type type, Test test) {
  return [type, test = std::move(test)](Value value) -> Result<bool> {
    std::size_t position = 0;
    for (const Field& field : value.is(type) ? value : Value()) {
      ASSIGN_OR_RETURN(const bool passes, Result<bool>(test(field, position++)));
      if (!passes) return false;
    }
    return true;
  };
}

bool IsSetOfValues(Value array) {
  return array.is_array() && !array.empty() && SortedSet(Elements(array)).size() == array.size();
}

Result<ValueTest> TypeKeyword(const Keyword& keyword) {
  const bool is_json = keyword.name == "type";
  if (is_json && keyword.schema["bsonType"].exists()) {
    return Refuse(Code::kFailedToParse, "$jsonSchema cannot have both 'type' and 'bsonType'");
  }
  std::string buffer;
  Builder names(buffer, Type::kArray);
  for (const Value given :
       keyword.value.is_array() ? Elements(keyword.value) : std::vector{keyword.value}) {
    if (!given.is_string()) return keyword.Wants("the names of types");
    const std::string_view name = given.string();
    if (name == "integer")
      return keyword.Wants("'int' or 'long' as bsonType", Code::kFailedToParse);
    constexpr std::array kJsonTypes = {"array", "boolean", "null", "number", "object", "string"};
    if (is_json && !std::ranges::contains(kJsonTypes, name)) {
      return keyword.Wants("the names of JSON's types", Code::kBadValue);
    }
    names.String("", is_json && name == "boolean" ? "bool" : name);
  }
  if (keyword.value.is_array() && !IsSetOfValues(keyword.value)) {
    return keyword.Wants("types that differ", Code::kFailedToParse);
  }
  return ParseTypeTest(names.Finish());
}

Result<ValueTest> EnumKeyword(const Keyword& keyword) {
  if (!keyword.value.is_array()) return keyword.Wants("an array");
  if (!IsSetOfValues(keyword.value))
    return keyword.Wants("values that differ", Code::kFailedToParse);
  return [set = SortedSet(Elements(keyword.value))](Value value) {
    return std::ranges::binary_search(set, value, Less);
  };
}

Result<ValueTest> BoundKeyword(const Keyword& keyword) {
  const bool is_least = keyword.name == "minimum";
  if (!keyword.value.is_number()) return keyword.Wants("a number");
  return
      [is_least, bound = keyword.value,
       is_exclusive = keyword.schema[is_least ? "exclusiveMinimum" : "exclusiveMaximum"].boolean()](
          Value value) {
        if (!value.is_number()) return true;
        if (bson::Equal(value, bound)) return !is_exclusive;
        return !IsNan(value) && !IsNan(bound) && Less(bound, value) == is_least;
      };
}

Result<ValueTest> ExclusiveKeyword(const Keyword& keyword) {
  if (!keyword.schema[keyword.name == "exclusiveMinimum" ? "minimum" : "maximum"].exists()) {
    return keyword.Wants("its bound beside it", Code::kFailedToParse);
  }
  if (!keyword.value.is(Type::kBoolean)) return keyword.Wants("a boolean");
  return AllOf({});
}

Result<ValueTest> MultipleKeyword(const Keyword& keyword) {
  if (!keyword.value.is_number()) return keyword.Wants("a number");
  if (!(keyword.value.number() > 0) || !DecimalOf(keyword.value).is_finite())
    return keyword.Wants("a positive number", Code::kFailedToParse);
  return [divisor = DecimalOf(keyword.value)](Value value) {
    return !value.is_number() || (DecimalOf(value) % divisor).is_zero();
  };
}

template <Type kType>
Result<ValueTest> CountKeyword(const Keyword& keyword) {
  const std::int64_t bound = WholeNumber(keyword.value).value_or(-1);
  if (bound < 0) return keyword.Wants("a count", Code::kFailedToParse);
  return [bound, is_least = keyword.name.starts_with("min")](Value value) {
    if (!value.is(kType)) return true;
    const std::int64_t count = value.is_string() ? CountCharacters(value.string()) : value.size();
    return is_least ? count >= bound : count <= bound;
  };
}

Result<ValueTest> PatternKeyword(const Keyword& keyword) {
  if (!keyword.value.is_string()) return keyword.Wants("a string");
  ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(keyword.value.string(), ""));
  return [regex](Value value) { return value.is_string() ? regex.Search(value.string()) : true; };
}

Result<ValueTest> RequiredKeyword(const Keyword& keyword) {
  const std::vector<Value> names = Elements(keyword.value);
  if (!keyword.value.is_array() || !std::ranges::all_of(names, &Value::is_string)) {
    return keyword.Wants("an array of strings");
  }
  if (!IsSetOfValues(keyword.value))
    return keyword.Wants("names that differ", Code::kFailedToParse);
  return [names](Value value) {
    return !value.is_object() ||
           std::ranges::all_of(names, [&](Value name) { return value[name.string()].exists(); });
  };
}

Result<ValueTest> PropertiesKeyword(const Keyword& keyword) {
  if (!keyword.value.is_object()) return keyword.Wants("an object");
  StringMap<ValueTest> tests;
  for (const auto& [name, schema] : keyword.value) {
    ASSIGN_OR_RETURN(tests[std::string(name)], ParseJsonSchema(schema));
  }
  return ForEachField(Type::kObject, [tests = std::move(tests)](const Field& field, std::size_t) {
    const auto found = tests.find(field.name);
    return found != tests.end() ? found->second(field.value) : true;
  });
}

Result<ValueTests> NameTests(Value patterns) {
  ValueTests tests;
  for (const Field& pattern : patterns) {
    ASSIGN_OR_RETURN(const Regex regex, Regex::Compile(pattern.name, "", Code::kBadValue));
    tests.emplace_back([regex](Value name) { return regex.Search(name.string()); });
  }
  return tests;
}

Result<ValueTest> PatternPropertiesKeyword(const Keyword& keyword) {
  if (!keyword.value.is_object()) return keyword.Wants("an object");
  ASSIGN_OR_RETURN(const ValueTests names, NameTests(keyword.value));
  ASSIGN_OR_RETURN(ValueTests tests, ParseSchemas(keyword.value));
  for (std::size_t i = 0; i < tests.size(); ++i) {
    tests[i] =
        ForEachField(Type::kObject,
                     [applies = names[i], test = std::move(tests[i])](const Field& field,
                                                                      std::size_t) -> Result<bool> {
                       ASSIGN_OR_RETURN(const bool is_named, applies(Value::String(field.name)));
                       return is_named ? test(field.value) : true;
                     });
  }
  return AllOf(std::move(tests));
}

Result<ValueTest> SchemaOrBoolean(const Keyword& keyword) {
  if (keyword.value.is_object()) return ParseJsonSchema(keyword.value);
  if (!keyword.value.is(Type::kBoolean)) return keyword.Wants("an object or a boolean");
  return [passes = keyword.value.boolean()](Value /*value*/) { return passes; };
}

Result<ValueTest> AdditionalPropertiesKeyword(const Keyword& keyword) {
  ASSIGN_OR_RETURN(ValueTest test, SchemaOrBoolean(keyword));
  ASSIGN_OR_RETURN(const ValueTests patterns, NameTests(keyword.schema["patternProperties"]));
  std::set<std::string_view> named;
  for (const Field& property : keyword.schema["properties"]) named.insert(property.name);
  return ForEachField(
      Type::kObject,
      [named, patterns, test = std::move(test)](const Field& field, std::size_t) -> Result<bool> {
        ASSIGN_OR_RETURN(const std::size_t matches,
                         CountPassed(patterns, Value::String(field.name)));
        return matches > 0 || named.contains(field.name) ? true : test(field.value);
      });
}

Result<ValueTest> DependenciesKeyword(const Keyword& keyword) {
  if (!keyword.value.is_object()) return keyword.Wants("an object");
  ValueTests tests;
  for (const auto& [name, need] : keyword.value) {
    ASSIGN_OR_RETURN(ValueTest test, need.is_object() ? ParseJsonSchema(need)
                                                      : RequiredKeyword({keyword.name, need}));
    tests.emplace_back([name, test = std::move(test)](Value value) {
      return value.is_object() && value[name].exists() ? test(value) : true;
    });
  }
  return AllOf(std::move(tests));
}

Result<ValueTest> ItemsKeyword(const Keyword& keyword) {
  if (keyword.value.is_object()) {
    ASSIGN_OR_RETURN(ValueTest test, ParseJsonSchema(keyword.value));
    return ForEachField(Type::kArray, [test = std::move(test)](const Field& item, std::size_t) {
      return test(item.value);
    });
  }
  if (!keyword.value.is_array()) return keyword.Wants("an object or an array");
  ASSIGN_OR_RETURN(ValueTests tests, ParseSchemas(keyword.value));
  return ForEachField(Type::kArray, [tests = std::move(tests)](const Field& item, std::size_t i) {
    return i < tests.size() ? tests[i](item.value) : true;
  });
}

Result<ValueTest> AdditionalItemsKeyword(const Keyword& keyword) {
  ASSIGN_OR_RETURN(ValueTest test, SchemaOrBoolean(keyword));
  const Value items = keyword.schema["items"];
  if (!items.is_array()) return AllOf({});
  return ForEachField(Type::kArray, [listed = items.size(), test = std::move(test)](
                                        const Field& item, std::size_t i) {
    return i < listed ? true : test(item.value);
  });
}

Result<ValueTest> UniqueItemsKeyword(const Keyword& keyword) {
  if (!keyword.value.is(Type::kBoolean)) return keyword.Wants("a boolean");
  return [applies = keyword.value.boolean()](Value value) {
    return !applies || !value.is_array() || value.empty() || IsSetOfValues(value);
  };
}

// allOf, anyOf and oneOf.
Result<ValueTest> CombiningKeyword(const Keyword& keyword) {
  if (!keyword.value.is_array()) return keyword.Wants("an array");
  if (keyword.value.empty()) return keyword.Wants("at least one schema", Code::kBadValue);
  ASSIGN_OR_RETURN(ValueTests tests, ParseSchemas(keyword.value));
  if (keyword.name == "allOf") return AllOf(std::move(tests));
  return [tests = std::move(tests), is_any = keyword.name == "anyOf"](Value value) {
    return CountPassed(tests, value).transform([&](std::size_t n) {
      return is_any ? n > 0 : n == 1;
    });
  };
}

Result<ValueTest> NotKeyword(const Keyword& keyword) {
  ASSIGN_OR_RETURN(ValueTest test, ParseJsonSchema(keyword.value));
  return
      [test = std::move(test)](Value value) { return test(value).transform(std::logical_not()); };
}

Result<ValueTest> NoteKeyword(const Keyword& keyword) {
  if (!keyword.value.is_string()) return keyword.Wants("a string");
  return AllOf({});
}

using KeywordParser = Result<ValueTest> (*)(const Keyword& keyword);

constexpr auto kKeywords = std::to_array<std::pair<std::string_view, KeywordParser>>({
    {"additionalItems", AdditionalItemsKeyword},
    {"additionalProperties", AdditionalPropertiesKeyword},
    {"allOf", CombiningKeyword},
    {"anyOf", CombiningKeyword},
    {"bsonType", TypeKeyword},
    {"dependencies", DependenciesKeyword},
    {"description", NoteKeyword},
    {"enum", EnumKeyword},
    {"exclusiveMaximum", ExclusiveKeyword},
    {"exclusiveMinimum", ExclusiveKeyword},
    {"items", ItemsKeyword},
    {"maxItems", CountKeyword<Type::kArray>},
    {"maxLength", CountKeyword<Type::kString>},
    {"maxProperties", CountKeyword<Type::kObject>},
    {"maximum", BoundKeyword},
    {"minItems", CountKeyword<Type::kArray>},
    {"minLength", CountKeyword<Type::kString>},
    {"minProperties", CountKeyword<Type::kObject>},
    {"minimum", BoundKeyword},
    {"multipleOf", MultipleKeyword},
    {"not", NotKeyword},
    {"oneOf", CombiningKeyword},
    {"pattern", PatternKeyword},
    {"patternProperties", PatternPropertiesKeyword},
    {"properties", PropertiesKeyword},
    {"required", RequiredKeyword},
    {"title", NoteKeyword},
    {"type", TypeKeyword},
    {"uniqueItems", UniqueItemsKeyword},
});

}  // namespace

Result<ValueTest> ParseJsonSchema(Value schema) {
  if (!schema.is_object()) return Needs(14, "$jsonSchema", "an object as a schema", schema);
  ValueTests tests;
  for (const auto& [name, value] : schema) {
    const auto* found =
        std::ranges::find(kKeywords, name, [](const auto& row) { return row.first; });
    if (found == kKeywords.end()) {
      return Refuse(Code::kFailedToParse, "$jsonSchema has no keyword '{}'", Abbreviate(name));
    }
    ASSIGN_OR_RETURN(tests.emplace_back(), found->second({name, value, schema}));
  }
  return AllOf(std::move(tests));
}

}  // namespace parallax::lang::mongo
