#include "index/policy.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.h"
#include "base/limits.h"
#include "base/murmur.h"
#include "base/text.h"
#include "document/path.h"
#include "index/run_format.h"
#include "store/item.h"

namespace parallax::index {
namespace {

using document::Type;
using document::Value;
using lang::nosql::Ordering;

constexpr std::string_view kEtagRule = R"(/"_etag"/?)";

bool IsAbsent(const Value& value) { return !value.exists() || value.is(Type::kNull); }

Status CheckList(const Value& list, std::string_view name, std::size_t most) {
  if (IsAbsent(list) ||
      (list.is(Type::kArray) && std::cmp_less_equal(std::ranges::distance(list), most)))
    return {};
  return Fail(ErrorCode::kInvalidArgument, "{} must be an array of {} or fewer", name, most);
}

Result<bool> IsOff(const Value& mode) {
  if (EqualsIgnoreAsciiCase(mode.string(), "none")) return true;
  if (IsAbsent(mode) || EqualsIgnoreAsciiCase(mode.string(), "consistent") ||
      EqualsIgnoreAsciiCase(mode.string(), "lazy")) {
    return false;
  }
  return Fail(ErrorCode::kInvalidArgument, "indexingMode must be consistent or none, not {}",
              Abbreviate(mode.json()));
}

// The others are not in the stored body, and no index has them.
bool IsIndexable(const lang::nosql::Path& path) {
  return path.front().property == kTimestampProperty ||
         !store::IsSystemProperty(path.front().property);
}

Result<Composite> ReadComposite(const Value& members) {
  const auto count = std::ranges::distance(members);
  if (!members.is(Type::kArray) || count < 2 || std::cmp_greater(count, limits::kCompositePaths)) {
    return Fail(ErrorCode::kInvalidArgument, "a composite index is an array of 2 to {} paths",
                limits::kCompositePaths);
  }
  Composite composite;
  for (const Value& member : members) {
    const auto steps = document::ParsePath(member["path"].string());
    const Value& order = member["order"];
    const bool is_descending = EqualsIgnoreAsciiCase(order.string(), "descending");
    const auto is_bad = [](const document::PathStep& step) {
      return step.is_wildcard && step.name != "[]";
    };
    if (!steps || std::ranges::any_of(*steps, is_bad) ||
        !(is_descending || IsAbsent(order) || EqualsIgnoreAsciiCase(order.string(), "ascending"))) {
      return Fail(
          ErrorCode::kInvalidArgument,
          R"(a composite index has members such as {{"path": "/name", "order": "ascending"}}, not {})",
          Abbreviate(member.json()));
    }
    Ordering& ordering = composite.emplace_back(lang::nosql::Path(), is_descending);
    for (const document::PathStep& step : *steps)
      ordering.path.emplace_back(step.name, step.is_wildcard);
  }
  return composite;
}

// An order can be walked either way, so it is kept with its first path ascending. A query that
// fixes the first paths wants the last one so, which may take a second copy.
void AddCopies(const Composite& composite, std::vector<Composite>& copies) {
  for (const Ordering& member : composite) {
    // Nothing is sorted by an array's elements.
    if (!IsIndexable(member.path) ||
        std::ranges::any_of(member.path, &lang::nosql::Step::is_any_element))
      return;
  }
  for (const bool is_reversed :
       std::set{composite.front().is_descending, composite.back().is_descending}) {
    for (Ordering& member : copies.emplace_back(composite)) member.is_descending ^= is_reversed;
  }
}

}  // namespace

Policy::Place::Place(const Node* node, bool inherited)
    : node_(node),
      includes_rest_(node != nullptr ? node->includes_all.value_or(inherited) : inherited) {}

Policy::Place Policy::Place::Property(std::string_view name) const {
  if (node_ == nullptr) return *this;
  const auto found = node_->properties.find(name);
  return {found == node_->properties.end() ? nullptr : found->second.get(), includes_rest_};
}

Policy::Place Policy::Place::Element() const {
  return {node_ == nullptr ? nullptr : node_->element.get(), includes_rest_};
}

bool Policy::Place::is_included() const {
  return node_ == nullptr ? includes_rest_ : node_->includes_value.value_or(includes_rest_);
}

Policy::Node& Policy::Node::Property(const std::string& name) {
  std::unique_ptr<Node>& child = properties[name];
  if (child == nullptr) child = std::make_unique<Node>();
  return *child;
}

Status Policy::Node::AddRule(std::string_view path, bool includes) {
  const auto refuse = [&](std::string_view reason) {
    return Fail(ErrorCode::kInvalidArgument, "the indexing path '{}' {}", Abbreviate(path), reason);
  };
  constexpr std::string_view kForm = "must be written as /name/?, /name/* or /list/[]/name/?";
  const auto steps = document::ParsePath(path == "/" ? "/*" : path);
  if (!steps || !steps->back().is_wildcard || steps->back().name == "[]") return refuse(kForm);
  if (steps->size() > limits::kDocumentDepth + 2) return refuse("is deeper than any document");
  Node* node = this;
  for (const document::PathStep& step : std::span(*steps).first(steps->size() - 1)) {
    if (step.is_wildcard && step.name != "[]") return refuse(kForm);
    if (step.is_wildcard && node->element == nullptr) node->element = std::make_unique<Node>();
    node = step.is_wildcard ? node->element.get() : &node->Property(step.name);
  }
  std::optional<bool>& rule = steps->back().name == "?" ? node->includes_value : node->includes_all;
  if (rule == !includes) return refuse("is both included and excluded");
  rule = includes;
  return {};
}

Result<Policy> Policy::Of(const Value& json) {
  Policy policy;
  ASSIGN_OR_RETURN(policy.is_off_, IsOff(json["indexingMode"]));
  std::set<std::string> rules;
  const auto root = std::make_shared<Node>();
  for (const auto& [name, includes] :
       {std::pair("includedPaths", true), std::pair("excludedPaths", false)}) {
    RETURN_IF_ERROR(CheckList(json[name], name, limits::kIndexingPaths));
    for (const Value& rule : json[name]) {
      const std::string_view path = rule["path"].string();
      RETURN_IF_ERROR(root->AddRule(path, includes));
      // SDKs send the default back with these spelt out.
      if (path != (includes ? "/*" : kEtagRule)) rules.insert(Formatted("{} {}", name, path));
    }
  }
  if (!root->includes_all && !json["includedPaths"].empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "the indexing policy must include or exclude the root path, /*");
  }
  root->includes_all = root->includes_all.value_or(true);
  root->Property("id").includes_value = true;
  root->Property(std::string(kTimestampProperty)).includes_value = true;
  policy.root_ = root;

  std::string description = std::to_string(format::kFormatVersion);
  for (const std::string& rule : rules) format::AppendText(description, rule);
  RETURN_IF_ERROR(
      CheckList(json["compositeIndexes"], "compositeIndexes", limits::kCompositeIndexes));
  for (const Value& members : json["compositeIndexes"]) {
    ASSIGN_OR_RETURN(const Composite composite, ReadComposite(members));
    AddCopies(composite, policy.composites_);
    format::AppendText(description, members.json());
  }
  policy.fingerprint_ = Murmur128(description).first;
  return policy;
}

Policy Policy::Of(const store::CollectionSettings& collection) {
  Policy policy;
  policy.is_off_ = collection.indexes.empty();
  std::string description = std::to_string(format::kFormatVersion);
  for (const store::CollectionIndex& index : collection.indexes) {
    policy.collection_indexes_.emplace_back(index);
    format::AppendVarint(description, index.id);
  }
  policy.fingerprint_ = Murmur128(description).first;
  return policy;
}

bool Policy::Covers(const lang::nosql::Path& path) const {
  Place place = root();
  for (const lang::nosql::Step& step : path)
    place = step.is_any_element ? place.Element() : place.Property(step.property);
  return IsIndexable(path) && place.is_included();
}

void WriteWithDefaults(const Value& policy, document::JsonWriter& json) {
  const bool is_off = IsOff(policy["indexingMode"]).value_or(false);
  const auto names = [&](std::string_view path) {
    const auto is_it = [&](const Value& rule) { return rule["path"].string() == path; };
    return std::ranges::any_of(policy["includedPaths"], is_it) ||
           std::ranges::any_of(policy["excludedPaths"], is_it);
  };
  const auto write_rules = [&](std::string_view list, bool lacks_default, std::string_view path) {
    json.Key(list).BeginArray();
    for (const Value& rule : policy[list]) json.Write(rule);
    if (lacks_default && !is_off) json.BeginObject().Key("path").String(path).EndObject();
    json.EndArray();
  };
  json.BeginObject().Key("indexingMode").String(is_off ? "none" : "consistent");
  json.Key("automatic")
      .Boolean(policy["automatic"].is(Type::kBoolean) ? policy["automatic"].boolean() : !is_off);
  write_rules("includedPaths", !names("/*") && !names("/"), "/*");
  write_rules("excludedPaths", !names(kEtagRule), kEtagRule);
  constexpr auto kWritten = std::to_array<std::string_view>(
      {"indexingMode", "automatic", "includedPaths", "excludedPaths"});
  for (const Value& setting : policy) {
    if (!std::ranges::contains(kWritten, setting.key())) json.Key(setting.key()).Write(setting);
  }
  json.EndObject();
}

}  // namespace parallax::index
