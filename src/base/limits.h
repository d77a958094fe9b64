#pragma once

#include <cstddef>

// The limits that users can meet. docs/limits.md explains each.
namespace parallax::limits {

inline constexpr std::size_t kKibibyte = 1024;
inline constexpr std::size_t kMebibyte = 1024 * kKibibyte;

inline constexpr std::size_t kDocumentBytes = 2 * kMebibyte;
inline constexpr std::size_t kDocumentDepth = 128;  // Levels below the document itself.
inline constexpr std::size_t kIdBytes = 1023;
inline constexpr std::size_t kNameCharacters = 255;
inline constexpr std::size_t kPartitionKeyBytes = 2048;
inline constexpr std::size_t kPartitionKeyPaths = 3;
inline constexpr std::size_t kUniqueKeys = 10;
inline constexpr std::size_t kUniqueKeyPaths = 16;
inline constexpr std::size_t kIndexingPaths = 1500;  // Included, and as many excluded.
inline constexpr std::size_t kCompositeIndexes = 100;
inline constexpr std::size_t kCompositePaths = 8;
inline constexpr std::size_t kPageBytes = 4 * kMebibyte;

inline constexpr std::size_t kBsonBytes = 16 * kMebibyte;  // Of a collection's document.
inline constexpr std::size_t kBsonDepth = 100;             // Likewise.
inline constexpr std::size_t kCollectionIndexes = 64;
inline constexpr std::size_t kCollectionIndexPaths = 32;

inline constexpr std::size_t kPatchOperations = 10;
inline constexpr std::size_t kBatchOperations = 100;
inline constexpr std::size_t kBatchBytes = 2 * kMebibyte;
inline constexpr std::size_t kTransactionBytes = 32 * kMebibyte;  // Of the documents it touches.
inline constexpr std::size_t kScriptsPerKind = 100;               // In one container.
inline constexpr std::size_t kScriptSeconds = 5;
inline constexpr std::size_t kScriptMemoryBytes = 128 * kMebibyte;
inline constexpr std::size_t kScriptStackBytes = 768 * kKibibyte;
inline constexpr std::size_t kScriptLogBytes = 8 * kKibibyte;

inline constexpr std::size_t kHeaderBytes = 64 * kKibibyte;
inline constexpr std::size_t kRequestBytes = 8 * kMebibyte;

inline constexpr std::size_t kTableColumns = 1000;
inline constexpr std::size_t kColumnsKeptFromMaps = 1000;  // Beyond those.
inline constexpr std::size_t kColumnDepth = 24;

inline constexpr std::size_t kCsvColumns = 16384;
inline constexpr std::size_t kColumnNameBytes = 512;

inline constexpr std::size_t kQueryBytes = kMebibyte;
inline constexpr std::size_t kQueryDepth = 256;
inline constexpr std::size_t kQueryTerms = 100'000;  // Once shorthands have been written out.
inline constexpr std::size_t kQueryTables = 256;
inline constexpr std::size_t kQueryJoins = 64;
inline constexpr std::size_t kGroupingSets = 4096;
inline constexpr std::size_t kSubqueryDepth = 32;
inline constexpr std::size_t kResultColumns = 4096;
inline constexpr std::size_t kLikePatternBytes = 8000;
inline constexpr std::size_t kComputedTextBytes = 16 * kMebibyte;
inline constexpr std::size_t kSqlResultBytes = 64 * kMebibyte;

inline constexpr std::size_t kSqlSteps = 1'000'000;  // Loop turns, calls and batches in a request.
inline constexpr std::size_t kSqlLoopMinutes = 10;
inline constexpr std::size_t kSqlCallDepth = 32;
inline constexpr std::size_t kSqlVariables = 10'000;
inline constexpr std::size_t kSqlTableColumns = 1024;
inline constexpr std::size_t kSqlTableCells = 250'000;
inline constexpr std::size_t kSqlSessionBytes = 64 * kMebibyte;
inline constexpr std::size_t kKeptSqlSessions = 100;

inline constexpr std::size_t kSqlConnections = 1000;
inline constexpr std::size_t kSqlLoginSeconds = 15;
inline constexpr std::size_t kSqlLoginBytes = 128 * kKibibyte;
inline constexpr std::size_t kSqlMessageBytes = 16 * kMebibyte;
inline constexpr std::size_t kSqlParameters = 2100;

inline constexpr std::size_t kFilesInTable = 500'000;
inline constexpr std::size_t kFilePathBytes = 2048;
inline constexpr std::size_t kFileRowBytes = 32 * kMebibyte;

inline constexpr std::size_t kNoSqlQueryBytes = 512 * kKibibyte;
inline constexpr std::size_t kNoSqlJoins = 10;
inline constexpr std::size_t kNoSqlMemoryBytes = 256 * kMebibyte;
inline constexpr std::size_t kNoSqlSeconds = 60;
inline constexpr std::size_t kComputedProperties = 20;
inline constexpr std::size_t kGeometryPositions = 20'000;

}  // namespace parallax::limits
