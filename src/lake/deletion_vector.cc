#include "lake/deletion_vector.h"

#include <arrow/util/crc32.h>

#include "base/encoding.h"

namespace parallax::lake {
namespace {

constexpr char kFileFormat = 1;
constexpr std::size_t kFileIdBytes = 16;
constexpr std::string_view kZ85Digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

// Z85 spells each four bytes as five digits.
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

std::string DeletionVector::FileName() const {
  std::string name = "deletion_vector_";
  AppendUuid(name, file_id);
  return name + ".bin";
}

void DeletionVector::Describe(document::JsonWriter& json) const {
  json.BeginObject().Key("storageType").String("u");
  json.Key("pathOrInlineDv").String(EncodeZ85(file_id));
  json.Key("offset").Integer(offset).Key("sizeInBytes").Integer(bytes);
  json.Key("cardinality").Integer(cardinality).EndObject();
}

Result<DeletionVector> DeletionVector::FromDescription(const document::Value& json) {
  DeletionVector vector{DecodeZ85(json["pathOrInlineDv"].string()), json["offset"].integer(),
                        json["sizeInBytes"].integer(), json["cardinality"].integer()};
  if (json["storageType"].string() != "u" || vector.file_id.size() != kFileIdBytes) {
    return Fail(ErrorCode::kCorruption, "it has a deletion vector that Parallax did not write");
  }
  return vector;
}

Result<roaring::Roaring> DeletionVector::Read(const TableFolder& folder) const {
  const std::filesystem::path path = folder.path() / FileName();
  const auto damaged = [&] { return Fail(ErrorCode::kCorruption, "{} is damaged", path.string()); };
  ASSIGN_OR_RETURN(const auto file, folder.files().Open(path));
  if (bytes < 0 || std::cmp_greater(bytes, file->size())) return damaged();
  std::string buffer(bytes + sizeof(std::uint32_t), '\0');
  RETURN_IF_ERROR(file->ReadAt(offset + sizeof(std::uint32_t), buffer));

  std::string_view bitmap = std::string_view(buffer).substr(0, bytes);
  if (Checksum(bitmap) != LoadBigEndian<std::uint32_t>(std::string_view(buffer).substr(bytes)) ||
      !bitmap.starts_with(BitmapHeader())) {
    return damaged();
  }
  bitmap.remove_prefix(BitmapHeader().size());
  auto* rows = roaring::api::roaring_bitmap_portable_deserialize_safe(bitmap.data(), bitmap.size());
  if (rows == nullptr) return damaged();
  return roaring::Roaring(rows);
}

DeletionVectorFile::DeletionVectorFile(TableFolder& folder)
    : folder_(folder), file_id_(folder.NewFileId()), contents_(1, kFileFormat) {}

DeletionVector DeletionVectorFile::Add(const roaring::Roaring& rows) {
  roaring::Roaring compact = rows;
  compact.runOptimize();
  std::string bitmap = BitmapHeader();
  const std::size_t header_bytes = bitmap.size();
  bitmap.resize(header_bytes + compact.getSizeInBytes());
  compact.write(bitmap.data() + header_bytes);

  DeletionVector vector{file_id_, std::ssize(contents_), std::ssize(bitmap),
                        static_cast<std::int64_t>(rows.cardinality())};
  AppendBigEndian(contents_, static_cast<std::uint32_t>(bitmap.size()));
  contents_ += bitmap;
  AppendBigEndian(contents_, Checksum(bitmap));
  return vector;
}

Status DeletionVectorFile::Write() const {
  if (contents_.size() == sizeof kFileFormat) return {};
  ASSIGN_OR_RETURN(const auto file, folder_.Create(DeletionVector{file_id_}.FileName()));
  RETURN_IF_ERROR(file->Append(contents_));
  return file->Sync();
}

void DeletionVectorFile::Discard() const { folder_.Discard(DeletionVector{file_id_}.FileName()); }

}  // namespace parallax::lake
