#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <string_view>

#include "base/result.h"

namespace parallax::lang::mongo {

// MongoDB's error codes that have names. It has thousands more, each for one place in its source,
// which are written where they arise: Code{16554}. Error::number carries either kind.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and numbers.
#define PARALLAX_MONGO_CODES(X)                    \
  X(InternalError, 1)                              \
  X(BadValue, 2)                                   \
  X(NoSuchKey, 4)                                  \
  X(FailedToParse, 9)                              \
  X(Unauthorized, 13)                              \
  X(TypeMismatch, 14)                              \
  X(Overflow, 15)                                  \
  X(InvalidLength, 16)                             \
  X(ProtocolError, 17)                             \
  X(AuthenticationFailed, 18)                      \
  X(IllegalOperation, 20)                          \
  X(InvalidBSON, 22)                               \
  X(NamespaceNotFound, 26)                         \
  X(IndexNotFound, 27)                             \
  X(PathNotViable, 28)                             \
  X(ConflictingUpdateOperators, 40)                \
  X(CursorNotFound, 43)                            \
  X(NamespaceExists, 48)                           \
  X(MaxTimeMSExpired, 50)                          \
  X(DollarPrefixedFieldName, 52)                   \
  X(InvalidIdField, 53)                            \
  X(NotSingleValueField, 54)                       \
  X(EmptyFieldName, 56)                            \
  X(DottedFieldName, 57)                           \
  X(CommandNotFound, 59)                           \
  X(ShardKeyNotFound, 61)                          \
  X(ImmutableField, 66)                            \
  X(CannotCreateIndex, 67)                         \
  X(IndexAlreadyExists, 68)                        \
  X(InvalidOptions, 72)                            \
  X(InvalidNamespace, 73)                          \
  X(IndexOptionsConflict, 85)                      \
  X(IndexKeySpecsConflict, 86)                     \
  X(ShutdownInProgress, 91)                        \
  X(OperationFailed, 96)                           \
  X(UnsatisfiableWriteConcern, 100)                \
  X(WriteConflict, 112)                            \
  X(CommandNotSupported, 115)                      \
  X(DocumentValidationFailure, 121)                \
  X(ExceededMemoryLimit, 146)                      \
  X(InvalidPipelineOperator, 168)                  \
  X(CannotIndexParallelArrays, 171)                \
  X(QueryPlanKilled, 175)                          \
  X(InvalidIndexSpecificationOption, 197)          \
  X(QueryFeatureNotAllowed, 224)                   \
  X(TransactionTooOld, 225)                        \
  X(MaxSubPipelineDepthExceeded, 232)              \
  X(CursorKilled, 237)                             \
  X(NotImplemented, 238)                           \
  X(ConversionFailure, 241)                        \
  X(NoSuchTransaction, 251)                        \
  X(TransactionCommitted, 256)                     \
  X(TransactionTooLarge, 257)                      \
  X(InvalidResumeToken, 260)                       \
  X(OperationNotSupportedInTransaction, 263)       \
  X(ChangeStreamFatalError, 280)                   \
  X(ChangeStreamHistoryLost, 286)                  \
  X(QueryExceededMemoryLimitNoDiskUseAllowed, 292) \
  X(CursorInUse, 143)                              \
  X(MechanismUnavailable, 334)                     \
  X(UnsupportedOpQueryCommand, 352)                \
  X(NotWritablePrimary, 10107)                     \
  X(BSONObjectTooLarge, 10334)                     \
  X(DuplicateKey, 11000)                           \
  X(Interrupted, 11601)                            \
  X(IDLFailedToParse, 40414)                       \
  X(IDLUnknownField, 40415)

enum class Code : std::int32_t {  // NOLINT(performance-enum-size): most codes have no name.
#define PARALLAX_MONGO_ENUMERATOR(name, number) k##name = number,
  PARALLAX_MONGO_CODES(PARALLAX_MONGO_ENUMERATOR)
#undef PARALLAX_MONGO_ENUMERATOR
};
// NOLINTEND(bugprone-macro-parentheses)

// As replies spell it: "BadValue", or "Location16554".
std::string CodeName(Code code);

// The error's own number, or else the nearest in meaning to its ErrorCode.
Code CodeOf(const Error& error);

std::unexpected<Error> FormatRefusal(Code code, std::string_view format,
                                     std::format_args arguments);

// As Fail, with MongoDB's code.
template <typename... Args>
[[nodiscard]] std::unexpected<Error> Refuse(Code code, std::format_string<const Args&...> format,
                                            const Args&... arguments) {
  return FormatRefusal(code, format.get(), std::make_format_args(arguments...));
}

// For what MongoDB has and Parallax has not. The code is CommandNotSupported, as in Cosmos DB.
[[nodiscard]] std::unexpected<Error> Unsupported(std::string_view feature);

}  // namespace parallax::lang::mongo
