#include "api/tds/request.h"

#include <array>
#include <cstdint>
#include <utility>

#include "api/tds/value_reader.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/text.h"

namespace parallax::api::tds {
namespace {

constexpr std::uint16_t kCalledByNumber = 0xFFFF;
constexpr std::size_t kFirstPlainProcedure = 10;  // Those before it work on cursors.
constexpr std::array kNumberedProcedures = {"sp_executesql", "sp_prepare",     "sp_execute",
                                            "sp_prepexec",   "sp_prepexecrpc", "sp_unprepare"};
constexpr char kNextCall = '\xFF';

enum ParameterStatus : std::uint8_t { kOutput = 0x01, kDefault = 0x02, kEncrypted = 0x08 };

enum TransactionRequest : std::uint8_t { kBegin = 5, kCommit = 7, kRollback = 8, kSave = 9 };

Result<std::string> ReadProcedureName(Reader& reader) {
  const auto units = reader.Number<std::uint16_t>();
  std::string name = units == kCalledByNumber ? "" : reader.Text(units);
  const std::size_t number = units == kCalledByNumber ? reader.Number<std::uint16_t>() : 0;
  RETURN_IF_ERROR(reader.Check());
  if ((number > 0 && number < kFirstPlainProcedure) || AsciiLower(name).starts_with("sp_cursor"))
    return Unsupported("a server-side cursor");
  if (!name.empty()) return name;
  if (number - kFirstPlainProcedure >= kNumberedProcedures.size())
    return Malformed(Formatted("there is no procedure number {}", number));
  return kNumberedProcedures[number - kFirstPlainProcedure];
}

Result<sql::Parameter> ReadParameter(Reader& reader) {
  sql::Parameter parameter{.name = reader.Text(reader.Byte())};
  const std::uint8_t status = reader.Byte();
  if ((status & kEncrypted) != 0) return Unsupported("Always Encrypted");
  parameter.is_output = (status & kOutput) != 0;
  parameter.is_default = (status & kDefault) != 0;
  RETURN_IF_ERROR(ReadTypedValue(reader, parameter));
  return parameter;
}

}  // namespace

Status SkipHeaders(Reader& reader) {
  reader.Bytes(reader.Number<std::uint32_t>() - sizeof(std::uint32_t));
  return reader.Check();
}

Result<std::string> ReadBatch(Reader& reader) {
  std::string text = reader.Text((reader.rest().size() + 1) / 2);
  RETURN_IF_ERROR(reader.Check());
  return text;
}

Result<Call> ReadCall(Reader& reader) {
  Call call;
  ASSIGN_OR_RETURN(call.procedure, ReadProcedureName(reader));
  reader.Number<std::uint16_t>();  // Hints about caching plans and metadata.
  RETURN_IF_ERROR(reader.Check());
  while (!reader.rest().empty() && reader.rest().front() != kNextCall) {
    if (call.parameters.size() == limits::kSqlParameters) {
      return plan::QueryError(8003, "the request has more than the limit of {} parameters",
                              limits::kSqlParameters);
    }
    Result<sql::Parameter> parameter = ReadParameter(reader);
    if (!parameter) {
      return WithContext(Formatted("parameter {}", call.parameters.size() + 1), parameter.error());
    }
    call.parameters.push_back(*std::move(parameter));
  }
  if (!reader.rest().empty()) reader.Byte();
  return call;
}

Result<std::vector<sql::TransactionEvent>> ReadTransactionRequest(Reader& reader) {
  using Event = sql::TransactionEvent;
  const auto request = reader.Number<std::uint16_t>();
  RETURN_IF_ERROR(reader.Check());
  if (request == kBegin) return std::vector{Event::kBegin};
  if (request == kSave) return Unsupported("a savepoint");
  if (request != kCommit && request != kRollback) return Unsupported("a distributed transaction");
  std::vector events{request == kCommit ? Event::kCommit : Event::kRollback};
  reader.Bytes(reader.Byte());  // Its name.
  if ((reader.Byte() & 1U) != 0) events.push_back(Event::kBegin);
  return events;
}

}  // namespace parallax::api::tds
