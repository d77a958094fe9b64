#include "api/tds/login.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "api/tds/bytes.h"
#include "base/encoding.h"
#include "sql/system/identity.h"

namespace parallax::api::tds {
namespace {

enum PreLoginOption : std::uint8_t { kVersion, kEncryption, kInstance, kThread, kMars };

constexpr std::uint32_t kTds73 = 0x730A0003;  // The first with date, time and datetime2.
constexpr std::uint32_t kTds74 = 0x74000004;
constexpr std::uint32_t kTds80 = 0x08000000;

// Where LOGIN7 has its fields. Those of text are an offset and a count of UTF-16 code units.
enum LoginField : std::uint8_t {
  kVersionAt = 4,
  kPacketBytesAt = 8,
  kSecondFlagsAt = 25,
  kThirdFlagsAt = 27,
  kHostAt = 36,
  kUserAt = 40,
  kPasswordAt = 44,
  kProgramAt = 48,
  kExtensionAt = 56,
  kLibraryAt = 60,
  kDatabaseAt = 68,
  kAttachedFileAt = 82,
  kNewPasswordAt = 86,
  kFixedBytes = 94,
};

constexpr std::uint8_t kIntegratedSecurityFlag = 0x80;
constexpr std::uint8_t kExtensionFlag = 0x10;
constexpr std::uint8_t kFederatedFeature = 0x02;
constexpr std::size_t kMostNameUnits = 1024;

Reader ReaderAt(std::string_view body, std::size_t offset) {
  Reader reader(body);
  reader.Bytes(offset);
  return reader;
}

template <typename T>
T NumberAt(std::string_view body, std::size_t offset) {
  return ReaderAt(body, offset).Number<T>();
}

Result<std::string> TextAt(std::string_view body, LoginField field) {
  const std::size_t units = NumberAt<std::uint16_t>(body, field + 2);
  if (units == 0) return {};
  if (units > kMostNameUnits) return Malformed("a name in the login is too long");
  Reader reader = ReaderAt(body, NumberAt<std::uint16_t>(body, field));
  std::string bytes(reader.Bytes(2 * units));
  if (field == kPasswordAt) {
    for (char& byte : bytes) byte = std::rotl<std::uint8_t>(byte ^ 0xA5, 4);
  }
  Reader plain(bytes);
  std::string text = plain.Text(units);
  RETURN_IF_ERROR(plain.Check());
  return text;
}

// A feature that is not acknowledged is off, so only these two need any notice.
Status ReadFeatures(std::string_view body, Login& login) {
  const auto list_at = NumberAt<std::uint32_t>(body, NumberAt<std::uint16_t>(body, kExtensionAt));
  if (list_at == 0) return {};
  Reader reader = ReaderAt(body, list_at);
  for (std::uint8_t feature = reader.Byte(); feature != kEndOfOptions; feature = reader.Byte()) {
    reader.Bytes(reader.Number<std::uint32_t>());
    RETURN_IF_ERROR(reader.Check());
    if (feature == kFederatedFeature) return Unsupported("Microsoft Entra authentication");
    if (feature == kUtf8Feature) login.reads_utf8 = true;
  }
  return {};
}

}  // namespace

Result<PreLogin> ParsePreLogin(std::string_view body) {
  PreLogin pre_login;
  Reader reader(body);
  for (std::uint8_t option = reader.Byte(); option != kEndOfOptions; option = reader.Byte()) {
    Reader value = ReaderAt(body, std::byteswap(reader.Number<std::uint16_t>()));
    const bool is_empty = reader.Number<std::uint16_t>() == 0;
    RETURN_IF_ERROR(reader.Check());
    if (is_empty) continue;
    // The high bits ask for a client certificate, which is never checked.
    if (option == kEncryption) pre_login.encryption = static_cast<Encryption>(value.Byte() & 3U);
    if (option == kMars) pre_login.has_mars = value.Byte() != 0;
    RETURN_IF_ERROR(value.Check());
  }
  return pre_login;
}

std::string PreLoginReply(const PreLogin& agreed) {
  const std::pair<PreLoginOption, std::string> options[] = {
      {kVersion, ServerVersion() + std::string(2, '\0')},
      {kEncryption, {static_cast<char>(agreed.encryption)}},
      {kInstance, {'\0'}},
      {kThread, {}},
      {kMars, {static_cast<char>(agreed.has_mars)}}};
  constexpr std::size_t kListBytes = 5 * std::size(options) + 1;
  std::string list;
  std::string values;
  for (const auto& [option, value] : options) {
    Put<std::uint8_t>(list, option);
    AppendBigEndian<std::uint16_t>(list, kListBytes + values.size());
    AppendBigEndian<std::uint16_t>(list, value.size());
    values += value;
  }
  Put<std::uint8_t>(list, kEndOfOptions);
  return list + values;
}

std::string ServerVersion() {
  std::string version{sql::system::kMajorVersion, 0};
  AppendBigEndian(version, sql::system::kBuildNumber);
  return version;
}

Result<Login> ParseLogin(std::string_view body) {
  const auto version = NumberAt<std::uint32_t>(body, kVersionAt);
  if (version < kTds73 && version != kTds80) return Unsupported("a version of TDS before 7.3");
  if (body.size() < kFixedBytes) return Malformed("the login is too short");
  if ((body[kSecondFlagsAt] & kIntegratedSecurityFlag) != 0)
    return Unsupported("Windows authentication");
  if (NumberAt<std::uint16_t>(body, kAttachedFileAt + 2) != 0)
    return Unsupported("AttachDbFilename");
  if (NumberAt<std::uint16_t>(body, kNewPasswordAt + 2) != 0)
    return Unsupported("changing a password while logging in");

  Login login{.protocol_version = version == kTds80 ? kTds74 : std::min(version, kTds74),
              .packet_bytes = NumberAt<std::uint32_t>(body, kPacketBytesAt)};
  ASSIGN_OR_RETURN(login.host, TextAt(body, kHostAt));
  ASSIGN_OR_RETURN(login.user, TextAt(body, kUserAt));
  ASSIGN_OR_RETURN(login.password, TextAt(body, kPasswordAt));
  ASSIGN_OR_RETURN(login.program, TextAt(body, kProgramAt));
  ASSIGN_OR_RETURN(login.library, TextAt(body, kLibraryAt));
  ASSIGN_OR_RETURN(login.database, TextAt(body, kDatabaseAt));
  if (login.protocol_version == kTds74 && (body[kThirdFlagsAt] & kExtensionFlag) != 0)
    RETURN_IF_ERROR(ReadFeatures(body, login));
  // Microsoft's ODBC driver can drop a character of UTF-8 when a value is fetched in pieces, and on
  // Windows it hands varchar over in the local code page.
  if (login.library.contains("ODBC") || login.library.contains("OLEDB")) login.reads_utf8 = false;
  return login;
}

}  // namespace parallax::api::tds
