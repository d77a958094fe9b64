#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/file_system.h"
#include "base/result.h"

// Files of JSON with a checksum in a member that other programs pass over.
namespace parallax::lake {

// Whether a file may be another program's, and so have no checksums.
enum class Seal : std::uint8_t { kRequired, kIfPresent };

// What a Delta commit starts with.
inline constexpr std::string_view kCommitOpening = R"({"commitInfo":{)";

// Requires text that starts with `opening`, and then a member of the object which that leaves open.
std::string SealJson(std::string_view text, std::string_view opening = "{");

// Errors do not name the file.
[[nodiscard]] Status CheckSealedJson(const ReadableFile& file, std::string_view opening, Seal seal);

// The whole of a file that must be sealed. Errors name it.
[[nodiscard]] Result<std::string> ReadSealedJson(FileSystem& files,
                                                 const std::filesystem::path& path,
                                                 std::string_view opening = "{");

}  // namespace parallax::lake
