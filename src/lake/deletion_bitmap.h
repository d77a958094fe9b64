#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <roaring/roaring.hh>

#include "base/file_system.h"
#include "base/result.h"

// The bytes of a Delta deletion vector.
namespace parallax::lake {

// Z85 spells each four bytes as five digits.
std::string EncodeZ85(std::string_view bytes);
std::string DecodeZ85(std::string_view text);

// Requires sixteen bytes.
std::string DeletionVectorFileName(std::string_view file_id);

std::string EncodeBitmap(const roaring::Roaring& rows);
std::optional<roaring::Roaring> DecodeBitmap(std::string_view bitmap);

// In a file, a bitmap lies between its size and its checksum. Errors call the file `name`.
void AppendBitmap(std::string& file, std::string_view bitmap);
[[nodiscard]] Result<roaring::Roaring> ReadBitmap(const ReadableFile& file, std::int64_t offset,
                                                  std::int64_t bytes, std::string_view name);

}  // namespace parallax::lake
