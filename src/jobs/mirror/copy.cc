#include "jobs/mirror/copy.h"

#include <array>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "document/path.h"
#include "jobs/fields.h"
#include "jobs/mirror/mirror.h"

namespace parallax::jobs::mirror {
namespace {

using document::Type;
using document::Value;
using store::Container;
using store::PartitionScheme;

constexpr auto kTargetFields =
    std::to_array<std::string_view>({"database", "container", "partitionKey"});
constexpr auto kSoftDeleteFields = std::to_array<std::string_view>({"path", "value"});

// The container that a definition asks for, which need not exist.
struct Target {
  std::string_view database;
  std::string_view container;
  std::optional<PartitionScheme> partitioning;

  std::string path() const { return Formatted("{}/{}", database, container); }
};

Result<Target> ReadTarget(const Value& definition) {
  const Value& json = definition["target"];
  RETURN_IF_ERROR(CheckFields(json, kTargetFields, "a copy's target"));
  Target target;
  ASSIGN_OR_RETURN(target.database, TextField(json, "database", definition["database"].string()));
  ASSIGN_OR_RETURN(target.container, TextField(json, "container"));
  RETURN_IF_ERROR(store::CheckName("database", target.database));
  RETURN_IF_ERROR(store::CheckName("container", target.container));
  const Value& key = json["partitionKey"];
  if (!key.exists()) return target;
  if (!key.is(Type::kString) && !key.is(Type::kArray)) {
    return Fail(ErrorCode::kInvalidArgument,
                R"('partitionKey' must be a path, such as "/userId", or an array of paths)");
  }
  auto paths = key.is(Type::kArray) ? key.strings() : std::vector{std::string(key.string())};
  const auto kind =
      paths.size() > 1 ? PartitionScheme::Kind::kMultiHash : PartitionScheme::Kind::kHashV2;
  ASSIGN_OR_RETURN(target.partitioning, PartitionScheme::Make(kind, std::move(paths)));
  return target;
}

Result<Spec::SoftDelete> ReadSoftDelete(const Value& json) {
  RETURN_IF_ERROR(CheckFields(json, kSoftDeleteFields, "a copy's softDelete"));
  ASSIGN_OR_RETURN(const std::string_view text, TextField(json, "path"));
  auto path = document::ParsePropertyPath(text);
  if (!path) {
    return Fail(ErrorCode::kInvalidArgument, "softDelete needs a path such as /deleted, not '{}'",
                Abbreviate(text));
  }
  const Value& value = json["value"];
  return Spec::SoftDelete{*std::move(path), value.exists() ? lang::nosql::Value(value).Owned()
                                                           : lang::nosql::Value::Boolean(true)};
}

// A container is fed by one view or copy at most, so the way back from any is a single path.
Status CheckRoute(const store::Catalog& catalog, std::string_view job, const std::string& source,
                  const std::string& target) {
  std::map<std::string, std::string> sources;  // By target.
  for (const auto& [id, container] : catalog.containers) {
    const auto& view = container->settings.view;
    if (const auto origin = catalog.ContainerWithId(view ? view->source : 0))
      sources[container->path()] = origin->path();
  }
  if (sources.contains(target)) {
    return Fail(ErrorCode::kInvalidArgument, "the target {} is a view, which is read-only", target);
  }
  document::Parser parser;
  for (const auto& [name, child] : catalog.ChildrenOf(store::Child::kAccount, kJobChildKind)) {
    ASSIGN_OR_RETURN(const Value* other, parser.Parse(child->body));
    if (name == job || (*other)["kind"].string() != kCopyKind) continue;
    const Result<Target> filled = ReadTarget(*other);
    if (!filled) continue;
    if (filled->path() == target) {
      return Fail(ErrorCode::kInvalidArgument, "{} is already the target of the copy '{}'", target,
                  name);
    }
    sources[filled->path()] =
        Formatted("{}/{}", (*other)["database"].string(), (*other)["container"].string());
  }
  std::string route = source + " -> " + target;
  for (std::string at = source; at != target;) {
    const auto step = sources.extract(at);
    if (step.empty()) return {};
    at = step.mapped();
    route.insert(0, at + " -> ");
  }
  return Fail(ErrorCode::kInvalidArgument, "the copy would make a cycle: {}", route);
}

// Unique keys hold within a partition, so they would mean something else under another key. The
// rest describes documents, and applies only if those keep their shape.
Container NewTarget(const Target& target, const Spec& spec) {
  const store::ContainerSettings& source = spec.source->settings;
  Container made{.name = std::string(target.container),
                 .database_name = std::string(target.database)};
  if (!spec.query) made.settings = source;
  made.settings.partitioning = target.partitioning.value_or(source.partitioning);
  made.settings.analytical_ttl_seconds = source.analytical_ttl_seconds;
  made.settings.view.reset();
  made.settings.link.clear();
  made.settings.collection.reset();
  if (made.settings.partitioning.paths() != source.partitioning.paths())
    made.settings.unique_keys.clear();
  return made;
}

// If the target does not exist, the spec has what it would be, with an id of 0.
Result<Spec> ReadSpec(const store::Catalog& catalog, const Definition& definition) {
  const Value& json = definition.json;
  ASSIGN_OR_RETURN(Spec spec, SpecOfSource(catalog, definition));
  ASSIGN_OR_RETURN(spec.overwrites, FlagField(json, "overwrite", false));
  ASSIGN_OR_RETURN(const Target target, ReadTarget(json));
  RETURN_IF_ERROR(CheckRoute(catalog, definition.name, spec.source->path(), target.path()));

  spec.target = catalog.FindContainer(target.database, target.container)
                    .value_or(std::make_shared<const Container>(NewTarget(target, spec)));
  if (spec.target->settings.collection) RETURN_IF_ERROR(spec.target->CheckWritable());
  RETURN_IF_ERROR(spec.target->CheckNotLinked());
  const std::vector<std::string>& paths = spec.target->settings.partitioning.paths();
  if (target.partitioning && target.partitioning->paths() != paths) {
    return Fail(ErrorCode::kInvalidArgument, "the target {} exists with the partition key {}",
                target.path(), paths.front());
  }
  return spec;
}

Status CreateTarget(store::Store& store, const Definition& definition) {
  ASSIGN_OR_RETURN(const Spec spec, ReadSpec(*store.catalog(), definition));
  const Container& target = *spec.target;
  if (target.id != 0) return {};
  RETURN_IF_ERROR(Mapping::Make(spec, spec.source->settings.client_properties));
  if (!store.catalog()->FindDatabase(target.database_name))
    RETURN_IF_ERROR(store.CreateDatabase(target.database_name));
  const auto catalog = store.catalog();
  ASSIGN_OR_RETURN(const store::Database* database, catalog->FindDatabase(target.database_name));
  RETURN_IF_ERROR(store.CreateContainer(database->id, target.name, target.settings));
  return {};
}

}  // namespace

Result<Spec> SpecOfSource(const store::Catalog& catalog, const Definition& definition) {
  const Value& json = definition.json;
  Spec spec{.id = definition.id};
  ASSIGN_OR_RETURN(spec.source, SourceContainer(json, catalog));
  if (json["query"].exists()) {
    ASSIGN_OR_RETURN(spec.query, TextField(json, "query"));
  }
  if (json["softDelete"].exists()) {
    ASSIGN_OR_RETURN(spec.soft_delete, ReadSoftDelete(json["softDelete"]));
  }
  return spec;
}

Result<Spec> SpecOfCopy(const store::Catalog& catalog, const Definition& definition) {
  ASSIGN_OR_RETURN(Spec spec, ReadSpec(catalog, definition));
  if (spec.target->id != 0) return spec;
  return Fail(ErrorCode::kNotFound, "the target {} has been deleted", spec.target->path());
}

Preset CopyPreset(store::Store& store) {
  const auto make = [&store](const Definition& definition) -> Result<Pipeline> {
    ASSIGN_OR_RETURN(const Spec spec, SpecOfCopy(*store.catalog(), definition));
    return MakePipeline(store, spec);
  };
  return {.kind = std::string(kCopyKind),
          .fields = {{"database"},
                     {"container"},
                     {"target"},
                     {"query"},
                     {"softDelete"},
                     {.name = "overwrite", .can_change = true}},
          .make = make,
          .prepare = std::bind_front(CreateTarget, std::ref(store))};
}

}  // namespace parallax::jobs::mirror
