#include "lake/deletion_bitmap.h"

#include <utility>

#include <arrow/util/crc32.h>

#include "base/encoding.h"

namespace parallax::lake {
namespace {

constexpr std::string_view kZ85Digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

// Delta's bitmaps are of 64-bit rows. Ours have one bucket: that of the rows below 2^32.
std::string BitmapHeader() {
  std::string header;
  AppendLittleEndian<std::uint32_t>(header, 1681511377);  // The magic number.
  AppendLittleEndian<std::uint64_t>(header, 1);
  AppendLittleEndian<std::uint32_t>(header, 0);
  return header;
}

std::uint32_t Checksum(std::string_view bytes) {
  return arrow::internal::crc32(0, bytes.data(), bytes.size());
}

}  // namespace

std::string EncodeZ85(std::string_view bytes) {
  std::string text;
  for (; !bytes.empty(); bytes.remove_prefix(4)) {
    const auto word = LoadBigEndian<std::uint32_t>(bytes);
    for (std::uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) {
      text += kZ85Digits[word / unit % 85];
    }
  }
  return text;
}

std::string DecodeZ85(std::string_view text) {
  std::string bytes;
  for (; text.size() >= 5; text.remove_prefix(5)) {
    std::uint32_t word = 0;
    for (const char digit : text.substr(0, 5)) word = word * 85 + kZ85Digits.find(digit);
    AppendBigEndian(bytes, word);
  }
  return bytes;
}

std::string DeletionVectorFileName(std::string_view file_id) {
  std::string name = "deletion_vector_";
  AppendUuid(name, file_id);
  return name + ".bin";
}

std::string EncodeBitmap(const roaring::Roaring& rows) {
  roaring::Roaring compact = rows;
  compact.runOptimize();
  std::string bitmap = BitmapHeader();
  const std::size_t header_bytes = bitmap.size();
  bitmap.resize(header_bytes + compact.getSizeInBytes());
  compact.write(bitmap.data() + header_bytes);
  return bitmap;
}

std::optional<roaring::Roaring> DecodeBitmap(std::string_view bitmap) {
  if (!bitmap.starts_with(BitmapHeader())) return std::nullopt;
  bitmap.remove_prefix(BitmapHeader().size());
  auto* raw = roaring::api::roaring_bitmap_portable_deserialize_safe(bitmap.data(), bitmap.size());
  if (raw == nullptr) return std::nullopt;
  roaring::Roaring rows(raw);
  if (!roaring::api::roaring_bitmap_internal_validate(&rows.roaring, nullptr)) return std::nullopt;
  return rows;
}

void AppendBitmap(std::string& file, std::string_view bitmap) {
  AppendBigEndian(file, static_cast<std::uint32_t>(bitmap.size()));
  file += bitmap;
  AppendBigEndian(file, Checksum(bitmap));
}

Result<roaring::Roaring> ReadBitmap(const ReadableFile& file, std::int64_t offset,
                                    std::int64_t bytes, std::string_view name) {
  const auto damaged = [&] { return Fail(ErrorCode::kCorruption, "{} is damaged", name); };
  if (offset < 0 || bytes < 0 || std::cmp_greater(bytes, file.size())) return damaged();
  std::string buffer(bytes + sizeof(std::uint32_t), '\0');
  RETURN_IF_ERROR(file.ReadAt(offset + sizeof(std::uint32_t), buffer));
  const std::string_view bitmap = std::string_view(buffer).substr(0, bytes);
  if (Checksum(bitmap) != LoadBigEndian<std::uint32_t>(std::string_view(buffer).substr(bytes))) {
    return damaged();
  }
  std::optional<roaring::Roaring> rows = DecodeBitmap(bitmap);
  if (!rows) return damaged();
  return *std::move(rows);
}

}  // namespace parallax::lake
