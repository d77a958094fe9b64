#include "lake/table_folder.h"

#include <system_error>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "lake/segment.h"

namespace parallax::lake {
namespace {

constexpr std::size_t kIdBytes = 16;
constexpr std::size_t kIdPrefixBytes = 4;

}  // namespace

TableFolder::TableFolder(FileSystem& files, std::filesystem::path path,
                         std::shared_ptr<ColumnCache> cache)
    : files_(files),
      path_(std::move(path)),
      cache_(std::move(cache)),
      id_prefix_(RandomBytes(kIdPrefixBytes)) {}

std::string TableFolder::NewFileId() const {
  return id_prefix_ + RandomBytes(kIdBytes - kIdPrefixBytes);
}

Result<std::unique_ptr<WritableFile>> TableFolder::Create(const std::string& name) {
  const std::scoped_lock lock(subfolders_mutex_);
  RETURN_IF_ERROR(files_.CreateFolder((path_ / name).parent_path()));
  return files_.Create(path_ / name);
}

std::shared_ptr<const Segment> TableFolder::Share(const SegmentFile& file) {
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<const Segment>& known = segments_[file.name];
  std::shared_ptr<const Segment> segment = known.lock();
  if (segment == nullptr) known = segment = std::make_shared<Segment>(shared_from_this(), file);
  return segment;
}

void TableFolder::Discard(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  discarded_.insert(name);
}

void TableFolder::Keep(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  discarded_.erase(name);
}

Result<bool> TableFolder::RemoveDiscarded() {
  const std::scoped_lock turn(removal_mutex_);
  std::unique_lock lock(mutex_);
  std::erase_if(segments_, [](const auto& entry) { return entry.second.expired(); });
  std::set<std::string> unused = discarded_;
  const bool is_any_in_use = std::erase_if(unused, [this](const std::string& name) {
                               return segments_.contains(name);
                             }) > 0;
  lock.unlock();

  for (const std::string& name : unused) {
    RETURN_IF_ERROR(files_.Remove(path_ / name));
    Keep(name);
    const std::scoped_lock subfolders(subfolders_mutex_);
    RemoveEmptyPartitions(path_, name);
  }
  return is_any_in_use;
}

Result<std::vector<std::string>> TableFolder::ListInherited() const {
  std::vector<std::string> names;
  RETURN_IF_ERROR(CollectInherited("", names));
  return names;
}

Status TableFolder::CollectInherited(const std::string& prefix,
                                     std::vector<std::string>& names) const {
  const Result<std::vector<std::string>> listed = files_.List(path_ / prefix);
  if (!listed) {
    return listed.error().code == ErrorCode::kNotFound ? Status() : std::unexpected(listed.error());
  }
  const std::string new_mark = AsciiLower(EncodeHex(id_prefix_));
  for (const std::string& name : *listed) {
    if (name.contains('=')) {
      RETURN_IF_ERROR(CollectInherited(prefix + name + "/", names));
    } else if ((name.starts_with("part-") || name.starts_with("deletion_vector_")) &&
               !name.contains(new_mark)) {
      names.push_back(prefix + name);
    }
  }
  return {};
}

void RemoveEmptyPartitions(const std::filesystem::path& root, const std::filesystem::path& file) {
  std::error_code is_not_empty;
  for (std::filesystem::path folder = file.parent_path(); folder.filename().native().contains('=');
       folder = folder.parent_path()) {
    std::filesystem::remove(root / folder, is_not_empty);
  }
}

}  // namespace parallax::lake
