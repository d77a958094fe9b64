#pragma once

#include <cstddef>
#include <filesystem>
#include <source_location>
#include <string>
#include <string_view>

// The fuzz targets. Each takes any bytes, and ends the process if it finds a fault. They run in a
// folder that seeds.py has prepared.
namespace parallax::fuzz {

void FuzzDocument(std::string_view input);
void FuzzHttp(std::string_view input);
void FuzzTds(std::string_view input);
void FuzzMongoMessage(std::string_view input);
void FuzzMongoCommand(std::string_view input);
void FuzzTsql(std::string_view input);
void FuzzKql(std::string_view input);
void FuzzDataFlow(std::string_view input);
void FuzzNoSql(std::string_view input);
void FuzzTextFile(std::string_view input);
void FuzzStoredFile(std::string_view input);
void FuzzCopy(std::string_view input);
void FuzzSettings(std::string_view input);

// Otherwise reports `evidence`, and aborts.
void Require(bool holds, std::string_view evidence,
             std::source_location where = std::source_location::current());
void RequireJson(std::string_view text,
                 std::source_location where = std::source_location::current());

std::string Contents(const std::filesystem::path& file);
void Save(const std::filesystem::path& file, std::string_view contents);

// Swaps a token or a bracketed group for one from an earlier input, or for an extreme value. Far
// more of its results still parse than if bytes were changed.
std::string MutateTokens(std::string_view text, unsigned seed);

}  // namespace parallax::fuzz
