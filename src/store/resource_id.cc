#include "store/resource_id.h"

#include <algorithm>

#include "base/encoding.h"

namespace parallax::store {
namespace {

constexpr std::uint32_t kContainerMark = 0x8000'0000;  // Without it, the id would be a user's.
constexpr std::uint64_t kRangeMark = 5ULL << 60;

}  // namespace

std::string EncodeRid(std::string_view bytes) {
  std::string text = EncodeBase64(bytes);
  std::ranges::replace(text, '/', '-');
  return text;
}

ResourceId ResourceId::OfRange(const Container& container, RangeId range) {
  return Of(container, kRangeMark | (range + 1U));
}

std::optional<ResourceId> ResourceId::Parse(std::string_view text) {
  if (text.size() != 8 && text.size() != 12 && text.size() != 24) return std::nullopt;
  std::string base64(text);
  std::ranges::replace(base64, '-', '/');
  std::string bytes = DecodeBase64(base64).value_or("");
  bytes.resize(16);
  const std::string_view view = bytes;
  const ResourceId id{LoadLittleEndian<DatabaseId>(view),
                      LoadBigEndian<ContainerId>(view.substr(4)) & ~kContainerMark,
                      LoadLittleEndian<std::uint64_t>(view.substr(8))};
  if (id.ToString() != text) return std::nullopt;
  return id;
}

std::string ResourceId::ToString() const {
  std::string bytes;
  AppendLittleEndian(bytes, database);
  if (container != 0) AppendBigEndian(bytes, container | kContainerMark);
  if (item != 0) AppendLittleEndian(bytes, item);
  return EncodeRid(bytes);
}

std::string SelfLink(const Container& container) {
  return "dbs/" + ResourceId{container.database_id}.ToString() + "/colls/" +
         ResourceId::Of(container).ToString() + '/';
}

std::string Etag(Sequence version) {
  std::string bytes(8, '\0');
  AppendBigEndian(bytes, version);
  std::string etag;
  etag.reserve(38);
  etag += '"';
  AppendUuid(etag, bytes);
  etag += '"';
  return etag;
}

}  // namespace parallax::store
