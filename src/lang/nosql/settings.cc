#include "lang/nosql/settings.h"

#include <algorithm>

#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"
#include "lang/nosql/binder.h"
#include "lang/nosql/functions.h"
#include "lang/nosql/words.h"

namespace parallax::lang::nosql {

Settings Settings::Of(const document::Value& container) {
  Settings settings;
  for (const document::Value& property : container["computedProperties"]) {
    settings.computed_properties.emplace_back(std::string(property["name"].string()),
                                              std::string(property["query"].string()));
  }
  for (const document::Value& embedding : container["vectorEmbeddingPolicy"]["vectorEmbeddings"]) {
    const document::Value& function = embedding["distanceFunction"];
    settings.embeddings.emplace_back(std::string(embedding["path"].string()),
                                     std::string(function.exists() ? function.string() : "cosine"));
  }
  const document::Value& policy = container["fullTextPolicy"];
  // What has the wrong type is kept as JSON, for Check to refuse.
  const auto text_of = [](const document::Value& value, std::string_view otherwise) {
    if (value.type() <= document::Type::kNull) return std::string(otherwise);
    return std::string(value.is(document::Type::kString) ? value.string() : value.json());
  };
  settings.text_language = text_of(policy["defaultLanguage"], settings.text_language);
  const document::Value& texts = policy["fullTextPaths"];
  if (texts.type() > document::Type::kNull && !texts.is(document::Type::kArray))
    settings.text_paths.emplace_back(std::string(texts.json()), settings.text_language);
  for (const document::Value& text : texts) {
    settings.text_paths.emplace_back(text_of(text["path"], text.json()),
                                     text_of(text["language"], settings.text_language));
  }
  settings.is_planar =
      EqualsIgnoreAsciiCase(container["geospatialConfig"]["type"].string(), "Geometry");
  return settings;
}

Status Settings::Check() const {
  if (computed_properties.size() > limits::kComputedProperties) {
    return Fail(ErrorCode::kInvalidArgument, "a container may have {} computed properties",
                limits::kComputedProperties);
  }
  for (const auto& [name, query] : computed_properties) {
    if (name.empty() || name == "id" || MayBeSystemProperty(name) ||
        std::ranges::count(computed_properties, name, &ComputedProperty::name) > 1) {
      return Fail(ErrorCode::kInvalidArgument,
                  "a computed property needs a name of its own, which '{}' is not",
                  Abbreviate(name));
    }
    if (const Status checked = CheckComputedProperty(query); !checked) {
      return WithContext(Formatted("computed property '{}'", Abbreviate(name)), checked.error());
    }
  }
  for (const Embedding& embedding : embeddings) {
    RETURN_IF_ERROR(FindVectorMetric(embedding.distance_function));
  }
  RETURN_IF_ERROR(FindTextLanguage(text_language));
  for (const TextPath& text : text_paths) {
    RETURN_IF_ERROR(FindTextLanguage(text.language));
    if (text.path.starts_with('/') && text.path.find_first_of("*[") == std::string::npos) continue;
    return Fail(
        ErrorCode::kInvalidArgument,
        R"(fullTextPaths lists entries like {{"path": "/a/b"}}, each of which names one property, not {})",
        Abbreviate(text.path));
  }
  return {};
}

}  // namespace parallax::lang::nosql
