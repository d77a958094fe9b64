#include "lang/dataflow/script.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "document/json_writer.h"
#include "document/parser.h"
#include "lang/dataflow/ast.h"
#include "lang/dataflow/steps.h"

namespace parallax::lang::dataflow {
namespace {

constexpr std::size_t kMostSteps = 1000;

bool IsListed(std::string_view words, std::string_view word) {
  return std::ranges::contains(Split(words, ' '), word);
}

void CollectCaches(const Node& node, std::vector<std::string>& caches) {
  if (node.is(Node::Form::kCacheCall) && !std::ranges::contains(caches, node.stream)) {
    caches.push_back(node.stream);
  }
  for (const Node& child : node.children) CollectCaches(child, caches);
}

Status CheckShape(const Step& step) {
  const Operation* operation = FindOperation(step.operation);
  if (operation == nullptr) {
    return syntax::At(step.call->position, Unsupported(Formatted("the transformation '{}'",
                                                                 Abbreviate(step.operation))));
  }
  const std::size_t inputs = step.inputs.size();
  if (operation->inputs == kSeveralInputs ? inputs < 2 : inputs != operation->inputs) {
    constexpr std::array kCounts = {"no stream", "one stream", "two streams",
                                    "two or more streams"};
    return Invalid("{} reads {}, but '{}' is given {}", step.operation, kCounts[operation->inputs],
                   step.name, inputs);
  }
  if (step.branches.empty() == (step.operation == "split")) {
    return Invalid("a split, and nothing else, names its branches, as in ~> {}@(yes, no)",
                   step.name);
  }
  std::set<std::string_view> options;
  for (const Node& argument : step.call->children) {
    if (!argument.is(Node::Form::kOption)) continue;
    if (!options.insert(argument.text).second) {
      return InvalidAt(argument, "the option '{}' is given twice", argument.text);
    }
    if (operation->options != "*" && !IsListed(operation->options, argument.text)) {
      return syntax::At(argument.position, Unsupported(Formatted("the option '{}' of {}",
                                                                 argument.text, step.operation)));
    }
  }
  return {};
}

// `variables` are those whose values may change from run to run. What expr() calls is not known
// yet.
bool MayVary(const Node& node, const std::set<std::string>& variables) {
  if (node.is(Node::Form::kVariable) && variables.contains(node.text)) return true;
  if (node.is(Node::Form::kCall) &&
      IsListed("currentdate currenttimestamp currentutc expr random uuid", AsciiLower(node.text))) {
    return true;
  }
  return std::ranges::any_of(node.children,
                             [&](const Node& child) { return MayVary(child, variables); });
}

// Any step that chooses rows is taken to use the varying values that reach it.
void FindUnsteadySteps(Script& script) {
  std::set<std::string> variables;
  // A default that uses a later parameter is taken to vary.
  for (const Parameter& each : script.parameters) variables.insert('$' + each.name);
  for (const Parameter& each : script.parameters) {
    if (!each.fallback || !MayVary(*each.fallback, variables)) variables.erase('$' + each.name);
  }
  std::set<const Step*> varying;
  for (Step& step : script.steps) {
    const auto varies = [&](const std::string& input) {
      return varying.contains(script.Find(input));
    };
    if (step.is_source() ||
        !(std::ranges::any_of(step.inputs, varies) || std::ranges::any_of(step.caches, varies) ||
          MayVary(*step.call, variables))) {
      continue;
    }
    varying.insert(&step);
    step.is_steady = IsListed("cast derive parse select sink stringify union", step.operation);
  }
}

// Checks what each step reads, and puts those steps before it.
class StepSorter {
 public:
  explicit StepSorter(const Script& script) : script_(script) {}

  Result<std::vector<Step>> Sort() && {
    for (const Step& step : script_.steps) RETURN_IF_ERROR(Visit(step));
    return std::move(sorted_);
  }

 private:
  Status Visit(const Step& step) {
    if (done_.contains(&step)) return {};
    if (!entered_.insert(&step).second) {
      return syntax::At(step.position, Invalid("the stream '{}' reads itself", step.name));
    }
    for (const std::string& input : step.inputs) {
      ASSIGN_OR_RETURN(const Step* from, Place(step.position, FindInput(input)));
      RETURN_IF_ERROR(Visit(*from));
    }
    for (const std::string& cache : step.caches) {
      const Step* from = script_.Find(cache);
      if (from == nullptr || !from->is_cache) {
        return syntax::At(step.position, Invalid("there is no cache sink named '{}'", cache));
      }
      RETURN_IF_ERROR(Visit(*from));
    }
    done_.insert(&step);
    sorted_.push_back(step);
    return {};
  }

  Result<const Step*> FindInput(std::string_view stream) const {
    const Step* step = script_.Find(stream);
    if (step == nullptr) return Invalid("there is no stream named '{}'", stream);
    if (step->is_sink()) return Invalid("'{}' is a sink, which gives no stream", stream);
    if (!step->branches.empty() && stream == step->name) {
      return Invalid("name a branch of '{}', such as {}@{}", stream, stream, step->branches[0]);
    }
    return step;
  }

  const Script& script_;
  std::set<const Step*> entered_;
  std::set<const Step*> done_;
  std::vector<Step> sorted_;
};

}  // namespace

const Step* Script::Find(std::string_view stream) const {
  const std::string_view name = stream.substr(0, stream.find('@'));
  const auto found = std::ranges::find(steps, name, &Step::name);
  if (found == steps.end()) return nullptr;
  const bool has_stream =
      name == stream || std::ranges::contains(found->branches, stream.substr(name.size() + 1));
  return has_stream ? &*found : nullptr;
}

Result<Script> ParseScript(std::string_view text) {
  ASSIGN_OR_RETURN(Script script, ParseSteps(text));
  if (std::max(script.steps.size(), script.parameters.size()) > kMostSteps) {
    return Fail(ErrorCode::kTooLarge, "the script has more than {} steps or parameters",
                kMostSteps);
  }
  std::set<std::string_view> names;
  for (const Parameter& parameter : script.parameters) {
    if (!names.insert(parameter.name).second) {
      return Invalid("there are two parameters named '{}'", parameter.name);
    }
  }
  for (Step& step : script.steps) {
    if (script.Find(step.name) != &step) {
      return syntax::At(step.position, Invalid("there are two streams named '{}'", step.name));
    }
    RETURN_IF_ERROR(Place(step.position, CheckShape(step)));
    CollectCaches(*step.call, step.caches);
    const Node* store = step.call->FindOption("store");
    step.is_cache =
        step.is_sink() && store != nullptr && store->literal == plan::OwnedValue("cache");
  }
  ASSIGN_OR_RETURN(script.steps, StepSorter(script).Sort());
  FindUnsteadySteps(script);
  return script;
}

std::string DescribeScript(const Script& script) {
  std::string text;
  document::JsonWriter json(text);
  json.BeginObject().Key("parameters").BeginArray();
  for (const Parameter& parameter : script.parameters) {
    json.BeginObject().Key("name").String(parameter.name);
    json.Key("type").String(TypeName(parameter.type));
    if (parameter.fallback) json.Key("default").String(parameter.fallback_text);
    json.EndObject();
  }
  json.EndArray().Key("steps").BeginArray();
  for (const Step& step : script.steps) {
    json.BeginObject().Key("name").String(step.name).Key("operation").String(step.operation);
    json.Key("inputs").Strings(step.inputs).Key("branches").Strings(step.branches);
    json.Key("caches").Strings(step.caches);
    json.Key("line").Integer(step.position.line).Key("column").Integer(step.position.column);
    json.Key("text").String(step.text).EndObject();
  }
  json.EndArray().EndObject();
  return text;
}

Lineage TraceStream(const Script& script, std::string_view stream) {
  Lineage lineage{.is_row_by_row = true};
  std::vector<const Step*> reached{script.Find(stream)};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Step& step = *reached[i];
    if (step.is_source()) lineage.sources.push_back(&step);
    lineage.is_steady &= step.is_steady;
    lineage.is_row_by_row &= FindOperation(step.operation)->is_row_by_row && step.caches.empty() &&
                             step.call->FindOption("limit") == nullptr;
    for (const auto* streams : {&step.inputs, &step.caches}) {
      for (const std::string& each : *streams) {
        const Step* from = script.Find(each);
        if (!std::ranges::contains(reached, from)) reached.push_back(from);
      }
    }
  }
  lineage.is_row_by_row &= lineage.sources.size() == 1;
  return lineage;
}

Result<Resource> ReadResource(std::string_view json) {
  document::Parser parser;
  ASSIGN_OR_RETURN(const document::Value* root, parser.ParseObject(json));
  const document::Value& properties =
      (*root)["properties"].exists() ? (*root)["properties"] : *root;
  if (const std::string_view type = properties["type"].string(); type != "MappingDataFlow") {
    if (type.empty()) return Invalid("the data flow's properties.type must be 'MappingDataFlow'");
    return Unsupported(Formatted("a data flow of the type '{}'", Abbreviate(type)));
  }
  const document::Value& details = properties["typeProperties"];
  Resource resource{std::string((*root)["name"].string()), std::string(details["script"].string())};
  for (const document::Value& line : details["scriptLines"]) {
    if (!line.is(document::Type::kString)) return Invalid("scriptLines must be strings");
    if (!details["script"].exists()) resource.script.append(line.string()).push_back('\n');
  }
  if (resource.script.empty()) {
    return Invalid("the data flow's typeProperties has neither scriptLines nor script");
  }
  for (const std::string_view list : {"sources", "sinks", "transformations"}) {
    for (const document::Value& entry : details[list]) {
      if (entry["flowlet"].exists()) return Unsupported("a flowlet");
      if (list == "transformations") continue;
      resource.references[std::string(entry["name"].string())] = {
          std::string(entry["dataset"]["referenceName"].string()),
          std::string(entry["linkedService"]["referenceName"].string())};
    }
  }
  return resource;
}

}  // namespace parallax::lang::dataflow
