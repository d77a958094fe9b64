// Property bags, and paths into dynamic values.

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/format.h"
#include "base/text.h"
#include "routines/routine.h"

namespace parallax::routines {
namespace {

using plan::JsonKind;
using Step = plan::JsonPath::Step;
using Path = std::vector<Step>;

// Such as $.a['b c'][0]. Text that does not start with $ is one key.
std::optional<Path> ParseKeyOrPath(Text text) {
  if (text != "$" && !text.starts_with("$.") && !text.starts_with("$[")) {
    return Path{std::string(text)};
  }
  Path path;
  for (text.remove_prefix(1); !text.empty() && path.size() <= limits::kDocumentDepth;) {
    if (text.starts_with(".[")) text.remove_prefix(1);
    const bool is_quoted = text.starts_with("['") || text.starts_with("[\"");
    const std::size_t end = text[0] == '.' ? std::min(text.find_first_of(".[", 1), text.size())
                            : is_quoted    ? text.find(std::string{text[1], ']'}, 2)
                                           : text.find(']');
    if (end == Text::npos) return std::nullopt;
    const std::size_t start = is_quoted ? 2 : 1;
    const Text inner = text.substr(start, end - start);
    if (text[0] == '.' || is_quoted) {
      path.emplace_back(std::string(inner));
    } else if (const auto index = ParseNumber<std::size_t>(inner); index && text[0] == '[') {
      path.emplace_back(*index);
    } else {
      return std::nullopt;
    }
    text.remove_prefix(text[0] == '.' ? end : end + start);
  }
  return text.empty() ? std::optional(path) : std::nullopt;
}

std::optional<Text> Follow(Text json, std::span<const Step> path) {
  if (!json.starts_with('{') && !json.starts_with('[')) return std::nullopt;
  return plan::FindJson(json, path).value_or(std::nullopt).transform([](plan::JsonItem item) {
    return item.json;
  });
}

Out Element(In a) {
  Integer index = a.integer(1);
  if (!a.text(0).starts_with('[')) return {};
  if (index < 0) index += std::ssize(plan::ListJson({JsonKind::kArray, a.text(0)}));
  if (index < 0) return {};
  return Follow(a.text(0), std::array{Step(static_cast<std::size_t>(index))});
}

// Drops the white space. Text that is not JSON becomes a dynamic string.
Out ParseJson(In a) {
  if (a.text(0).empty()) return {};
  const Result<plan::JsonItem> item = plan::ParseJson(a.text(0));
  if (!item) return Dynamic(a.text(0)).ToJson();
  std::string json;
  bool is_in_string = false;
  bool is_escaped = false;
  for (const char c : item->json) {
    if (c == '"' && !is_escaped) is_in_string = !is_in_string;
    is_escaped = !is_escaped && c == '\\';
    if (is_in_string || static_cast<unsigned char>(c) > ' ') json += c;
  }
  return json;
}

Bag::iterator Find(Bag& bag, Text key) {
  return std::ranges::find(bag, key, &Bag::value_type::first);
}

// Of a key that is repeated, the first value stays.
Bag WithoutRepeats(Bag bag) {
  std::unordered_set<std::string> seen;
  std::erase_if(bag, [&](const auto& property) { return !seen.insert(property.first).second; });
  return bag;
}

Out PackBag(In a) {
  if (a.size() % 2 != 0) {
    return Fail(ErrorCode::kInvalidArgument, "bag_pack() takes a value after each key");
  }
  Bag bag;
  for (std::size_t i = 0; i < a.size(); i += 2) {
    bag.emplace_back(a.dynamic(i).ToString(), a.dynamic(i + 1));
  }
  return WithoutRepeats(std::move(bag));
}

Out Merge(In a) {
  Bag merged;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (const auto* bag = a.dynamic(i).get<Bag>()) merged.append_range(*bag);
  }
  return WithoutRepeats(std::move(merged));
}

// (JSON values joined by commas, the most properties)
Out CollectBags(In a) {
  const std::string json = Formatted("[{}]", a.text(0));
  std::unordered_set<std::string> seen;
  std::string merged;
  for (const plan::JsonMember& bag : plan::ListJson({JsonKind::kArray, json})) {
    if (bag.value.kind != JsonKind::kObject) continue;
    for (const auto& [key, value] : plan::ListJson(bag.value)) {
      if (std::ssize(seen) >= a.integer(1) || !seen.insert(key.Text()).second) continue;
      merged += Formatted("{}{}:{}", merged.empty() ? "" : ",", key.json, value.json);
    }
  }
  return "{" + merged + "}";
}

Out Keys(In a) {
  Array keys;
  for (const auto& [key, value] : a.bag(0)) keys.emplace_back(key);
  return keys;
}

Out ZipToBag(In a) {
  const auto* values = a.dynamic(1).get<Array>();
  Bag bag;
  for (std::size_t i = 0; i < a.array(0).size(); ++i) {
    const auto* key = a.array(0)[i].get<std::string>();
    if (key == nullptr) continue;
    bag.emplace_back(*key, values != nullptr && i < values->size() ? (*values)[i] : Dynamic());
  }
  return WithoutRepeats(std::move(bag));
}

// The bag that has the path's last key, if the path has only keys. It may make those on the way.
Bag* FindParent(Bag& root, const Path& path, bool may_make) {
  const auto is_key = [](const Step& step) { return step.index() == 0; };
  if (path.empty() || !std::ranges::all_of(path, is_key)) return nullptr;
  Bag* bag = &root;
  for (std::size_t i = 0; bag != nullptr && i + 1 < path.size(); ++i) {
    auto found = Find(*bag, std::get<std::string>(path[i]));
    if (found == bag->end() && !may_make) return nullptr;
    if (found == bag->end()) found = bag->emplace(found, std::get<std::string>(path[i]), Bag());
    bag = found->second.get<Bag>();
  }
  return bag;
}

Out SetKey(In a) {
  Bag root = a.bag(0);
  const Path path = ParseKeyOrPath(a.text(1)).value_or(Path());
  Bag* bag = FindParent(root, path, true);
  if (bag == nullptr) return {};
  const auto& key = std::get<std::string>(path.back());
  const auto found = Find(*bag, key);
  (found != bag->end() ? found->second : bag->emplace_back(key, Dynamic()).second) = a.dynamic(2);
  return root;
}

Out RemoveKeys(In a) {
  Bag root = a.bag(0);
  std::unordered_map<Bag*, std::unordered_set<std::string>> unwanted;
  std::vector<std::pair<std::size_t, Bag*>> bags;
  for (const Dynamic& key : a.array(1)) {
    const Path path = ParseKeyOrPath(key.ToString()).value_or(Path());
    Bag* bag = FindParent(root, path, false);
    if (bag == nullptr) continue;
    if (!unwanted.contains(bag)) bags.emplace_back(path.size(), bag);
    unwanted[bag].insert(std::get<std::string>(path.back()));
  }
  std::ranges::sort(bags, std::greater());  // A bag moves when its parent changes.
  for (const auto& [depth, bag] : bags) {
    std::erase_if(*bag,
                  [&](const auto& property) { return unwanted[bag].contains(property.first); });
  }
  return root;
}

// (value, whether a property becomes [key, value] and not a bag)
Out Expand(In a) {
  if (a.dynamic(0).get<Array>() != nullptr) return a.dynamic(0);
  const auto* bag = a.dynamic(0).get<Bag>();
  if (bag == nullptr) return Array(1, a.dynamic(0));
  Array rows;
  for (const auto& [key, value] : *bag) {
    rows.push_back(a.flag(1) ? Dynamic(Array{key, value}) : Dynamic(Bag(1, {key, value})));
  }
  return rows;
}

class PathLister {
 public:
  explicit PathLister(In call) : call_(call) {}

  Out List() && {
    RETURN_IF_ERROR(Visit(call_.dynamic(0), ""));
    return std::move(paths_);
  }

 private:
  Status Visit(const Dynamic& value, const std::string& path) {
    RETURN_IF_ERROR(call_.CheckSize(bytes_ += path.size()));
    if (!path.empty() && seen_.insert(path).second) paths_.emplace_back(path);
    if (const auto* array = value.get<Array>()) {
      for (const Dynamic& element : *array) RETURN_IF_ERROR(Visit(element, path + "[0]"));
    } else if (const auto* bag = value.get<Bag>()) {
      for (const auto& [key, member] : *bag) {
        RETURN_IF_ERROR(Visit(member, Formatted("{}['{}']", path, key)));
      }
    }
    return {};
  }

  In call_;
  Array paths_;
  std::unordered_set<std::string> seen_;
  std::size_t bytes_ = 0;
};

// The names of the types of the scalars among `values`, and one bag for all their bags and arrays.
Dynamic SchemaOf(std::span<const Dynamic* const> values) {
  Array forms;
  std::map<Text, std::vector<const Dynamic*>> members;
  bool has_members = false;
  for (const Dynamic* value : values) {
    if (const auto* array = value->get<Array>()) {
      for (const Dynamic& element : *array) members["`indexer`"].push_back(&element);
    } else if (const auto* bag = value->get<Bag>()) {
      for (const auto& [key, member] : *bag) members[key].push_back(&member);
    } else {
      const Text name = value->TypeName();
      if (!std::ranges::contains(forms, name, &Dynamic::ToString)) forms.emplace_back(name);
      continue;
    }
    has_members = true;
  }
  Bag bag;
  for (const auto& [key, each] : members) bag.emplace_back(key, SchemaOf(each));
  if (has_members) forms.emplace_back(std::move(bag));
  return forms.empty() ? Dynamic() : forms.size() == 1 ? forms[0] : Dynamic(forms);
}

constexpr auto kBagRoutines = std::to_array<Routine>({
    {"$parse_json", "string -> json", ParseJson},
    {"$member", "json, string -> json",
     [](In a) -> Out { return Follow(a.text(0), std::array{Step(std::string(a.text(1)))}); }},
    {"$element", "json, long -> json", Element},
    {"$follow", "string, json -> json",
     [](In a) -> Out {
       return ParseKeyOrPath(a.text(0)).and_then(
           [&](const Path& path) { return path.empty() ? a.text(1) : Follow(a.text(1), path); });
     }},
    {"bag_has_key", "json, string -> bool",
     [](In a) -> Out {
       const std::optional<Path> path = ParseKeyOrPath(a.text(1));
       return path && Follow(a.text(0), *path);
     }},
    {"bag_pack", "dynamic... -> dynamic", PackBag},
    {"$drop_empty", "bag, bool -> dynamic",
     [](In a) -> Out {
       Bag bag = a.bag(0);
       std::erase_if(bag,
                     [&](const auto& each) { return a.flag(1) && each.second.ToString().empty(); });
       return bag;
     }},
    {"bag_merge", "dynamic, dynamic, dynamic... -> dynamic", Merge},
    {"bag_keys", "bag -> dynamic", Keys},
    {"bag_zip", "array, dynamic -> dynamic", ZipToBag},
    {"bag_set_key", "bag, string, dynamic -> dynamic", SetKey},
    {"bag_remove_keys", "bag, array -> dynamic", RemoveKeys},
    {"treepath", "dynamic -> dynamic", [](In a) { return PathLister(a).List(); }},
    {"dynamic_to_json", "dynamic -> string", [](In a) -> Out { return a.dynamic(0).Key(); }},
    {"$type_name", "dynamic -> string", [](In a) -> Out { return a.dynamic(0).TypeName(); }},
    {"$expand", "dynamic, bool -> dynamic", Expand},
    {"$collect_bags", "string, long -> json", CollectBags},
    {"$schema", "array -> dynamic", [](In a) -> Out { return SchemaOf(a.Flatten(0)); }},
});

}  // namespace

std::span<const Routine> BagRoutines() { return kBagRoutines; }

}  // namespace parallax::routines
