#include "index/run_folder.h"

#include <algorithm>

#include "base/format.h"
#include "index/merge.h"

namespace parallax::index {
namespace {

// Of the names that start at one sequence, the longest stretch sorts last.
std::string NameStart(Sequence after) { return Formatted("{:016x}-", after); }
std::string NameOf(Sequence after, Sequence through) {
  return Formatted("{}{:016x}.run", NameStart(after), through);
}

}  // namespace

Result<std::vector<RunPointer>> RunFolder::Load() const {
  std::vector<RunPointer> runs;
  auto names = files_.List(path_);
  if (!names && names.error().code == ErrorCode::kNotFound) return runs;
  if (!names) return std::unexpected(names.error());
  for (Sequence after = 0;; after = runs.back()->stretch().through) {
    const auto longest = std::ranges::find_last_if(*names, [&](const std::string& name) {
                           return name.starts_with(NameStart(after)) && name.ends_with(".run");
                         }).begin();
    if (longest == names->end()) break;
    ASSIGN_OR_RETURN(runs.emplace_back(), Open(path_ / *longest));
    if (*longest != NameOf(runs.back()->stretch().after, runs.back()->stretch().through))
      return Fail(ErrorCode::kCorruption, "{} is misnamed", (path_ / *longest).string());
    names->erase(longest);
  }
  for (const std::string& name : *names) RETURN_IF_ERROR(files_.Remove(path_ / name));
  return runs;
}

Result<RunPointer> RunFolder::WriteMerged(std::span<const RunPointer> runs,
                                          const std::stop_token& stop) const {
  const std::filesystem::path whole =
      path_ / NameOf(runs.front()->stretch().after, runs.back()->stretch().through);
  const std::filesystem::path partial = whole.string() + ".partial";
  RETURN_IF_ERROR(files_.CreateFolder(path_));
  ASSIGN_OR_RETURN(const auto file, files_.Create(partial));
  if (Status merged = MergeToFile(runs, *file, stop); !merged) {
    std::ignore = files_.Remove(partial);
    return std::unexpected(std::move(merged).error());
  }
  RETURN_IF_ERROR(files_.Rename(partial, whole));
  RETURN_IF_ERROR(files_.SyncFolder(path_));
  return Open(whole);
}

Status RunFolder::Remove(const Run& run) const {
  return files_.Remove(path_ / NameOf(run.stretch().after, run.stretch().through));
}

Result<RunPointer> RunFolder::Open(const std::filesystem::path& file) const {
  ASSIGN_OR_RETURN(auto opened, files_.Open(file));
  return Run::Open(std::move(opened), file);
}

}  // namespace parallax::index
