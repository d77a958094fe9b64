#include "lake/deletion_vector.h"

#include "lake/deletion_bitmap.h"

namespace parallax::lake {
namespace {

constexpr char kFileFormat = 1;
constexpr std::size_t kFileIdBytes = 16;

}  // namespace

std::string DeletionVector::FileName() const { return DeletionVectorFileName(file_id); }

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
  ASSIGN_OR_RETURN(const auto file, folder.files().Open(path));
  return ReadBitmap(*file, offset, bytes, path.native());
}

DeletionVectorFile::DeletionVectorFile(TableFolder& folder)
    : folder_(folder), file_id_(folder.NewFileId()), contents_(1, kFileFormat) {}

DeletionVector DeletionVectorFile::Add(const roaring::Roaring& rows) {
  const std::string bitmap = EncodeBitmap(rows);
  DeletionVector vector{file_id_, std::ssize(contents_), std::ssize(bitmap),
                        static_cast<std::int64_t>(rows.cardinality())};
  AppendBitmap(contents_, bitmap);
  return vector;
}

Status DeletionVectorFile::Write() const {
  if (contents_.size() == sizeof kFileFormat) return {};
  ASSIGN_OR_RETURN(const auto file, folder_.Create(DeletionVectorFileName(file_id_)));
  RETURN_IF_ERROR(file->Append(contents_));
  return file->Sync();
}

void DeletionVectorFile::Discard() const { folder_.Discard(DeletionVectorFileName(file_id_)); }

}  // namespace parallax::lake
