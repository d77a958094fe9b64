#include "jobs/archive/archive.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "jobs/archive/file_sink.h"
#include "jobs/fields.h"
#include "jobs/log_source.h"
#include "jobs/mirror/copy.h"

namespace parallax::jobs::archive {
namespace {

using document::Value;
using Path = std::filesystem::path;

constexpr auto kFields = std::to_array<std::string_view>({"folder", "format", "intervalSeconds"});
constexpr auto kFormats = std::to_array<std::string_view>({"jsonl", "parquet"});
constexpr std::size_t kBatchBytes = 32 * limits::kMebibyte;

bool IsForFiles(const Value& definition) {
  const Value& target = definition["target"];
  return target["folder"].exists() || target["format"].exists();
}

bool IsWithin(const Path& inner, const Path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

Result<Path> Confine(const Path& root, std::string_view folder) {
  for (const std::string_view name : Split(folder, '/')) {
    if (name.starts_with('.') || name.starts_with('_') || !store::CheckName("folder", name)) {
      return Fail(ErrorCode::kInvalidArgument,
                  "'folder' must be a path such as shop/orders, which lies within the server's "
                  "--copies folder; no name in it may start with . or _");
    }
  }
  std::error_code root_error;
  std::error_code error;
  const Path real_root = std::filesystem::weakly_canonical(root, root_error);
  Path real = std::filesystem::weakly_canonical(root / folder, error);
  if (root_error || error) {
    return Fail(ErrorCode::kIo, "cannot use {}: {}", (root / folder).string(),
                (error ? error : root_error).message());
  }
  if (real == real_root || !IsWithin(real, real_root))
    return Fail(ErrorCode::kForbidden, "'folder' has a link that leads out of the --copies folder");
  return real;
}

Status CheckNoOverlap(const store::Catalog& catalog, std::string_view job, const Path& folder) {
  document::Parser parser;
  for (const auto& [name, child] : catalog.ChildrenOf(store::Child::kAccount, kJobChildKind)) {
    ASSIGN_OR_RETURN(const Value* other, parser.Parse(child->body));
    const Path theirs = (*other)["target"]["folder"].string();
    if (name != job && !theirs.empty() && (IsWithin(folder, theirs) || IsWithin(theirs, folder))) {
      return Fail(ErrorCode::kAlreadyExists, "the copy '{}' writes to the folder {}", name,
                  theirs.string());
    }
  }
  return {};
}

// Rows are shaped as they would be for a container that any document with an id can go into.
Result<mirror::Mapping> MakeMapping(const store::Catalog& catalog, const Definition& definition) {
  ASSIGN_OR_RETURN(mirror::Spec spec, mirror::SpecOfSource(catalog, definition));
  store::Container anywhere;
  ASSIGN_OR_RETURN(anywhere.settings.partitioning,
                   store::PartitionScheme::Make(store::PartitionScheme::Kind::kHashV2, {"/id"}));
  spec.target = std::make_shared<const store::Container>(std::move(anywhere));
  return mirror::Mapping::Make(spec, spec.source->settings.client_properties);
}

Result<Pipeline> Make(const store::Store& store, const Path& root, FileSystem& files,
                      const Definition& definition) {
  const Value& target = definition.json["target"];
  RETURN_IF_ERROR(CheckFields(target, kFields, "a copy's target in files"));
  if (definition.json["overwrite"].exists())
    return Fail(ErrorCode::kInvalidArgument, "'overwrite' is only for a copy into a container");
  ASSIGN_OR_RETURN(const std::string_view name, TextField(target, "folder"));
  ASSIGN_OR_RETURN(const std::string_view format, ChoiceField(target, "format", kFormats));
  ASSIGN_OR_RETURN(const std::int64_t seconds,
                   IntegerField(target, "intervalSeconds", 0, 86'400, 10));
  ASSIGN_OR_RETURN(const Path path, Confine(root, name));
  const auto catalog = store.catalog();
  ASSIGN_OR_RETURN(mirror::Mapping mapping, MakeMapping(*catalog, definition));
  Folder folder(files, path, definition.id);
  if (definition.id == 0) {
    RETURN_IF_ERROR(CheckNoOverlap(*catalog, definition.name, name));
    RETURN_IF_ERROR(folder.CheckIsFree());
  }

  const mirror::Spec& spec = mapping.spec();
  const bool leaves_some_out = spec.query || spec.soft_delete;
  auto source =
      MakeLogSource(store, spec.source->id,
                    {.previous = leaves_some_out ? Previous::kAlways : Previous::kForRemovals,
                     .batch_changes = kBatchBytes,
                     .batch_bytes = kBatchBytes});
  const FileFormat file_format = format == "parquet" ? FileFormat{"parquet", WriteParquet}
                                                     : FileFormat{"jsonl", WriteJsonLines};
  return Pipeline{
      .source = std::move(source),
      .sink = std::make_unique<FileSink>(std::move(folder), file_format, std::move(mapping)),
      .target = path.string(),
      .mirrors_source = true,
      .pace = std::chrono::seconds(seconds)};
}

}  // namespace

Preset WithFileTargets(Preset copy, const store::Store& store, Path root, FileSystem& files) {
  copy.make = [&store, &files, root = std::move(root),
               to_container = copy.make](const Definition& definition) {
    return IsForFiles(definition.json) ? Make(store, root, files, definition)
                                       : to_container(definition);
  };
  copy.prepare = [to_container = copy.prepare](const Definition& definition) {
    return IsForFiles(definition.json) ? Status() : to_container(definition);
  };
  return copy;
}

}  // namespace parallax::jobs::archive
