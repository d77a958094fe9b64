#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "api/tds/bytes.h"
#include "api/tds/login.h"
#include "api/tds/request.h"
#include "api/tds/value_reader.h"
#include "api/tds/value_writer.h"
#include "base/format.h"
#include "document/parser.h"
#include "plan/calendar.h"

namespace parallax::api::tds {
namespace {

using plan::TypeKind;
using Random = std::mt19937_64;

struct Typed {
  plan::Type type;
  plan::OwnedValue value;
};

// Often one of the two ends.
std::int64_t Between(Random& random, std::int64_t least, std::int64_t most) {
  if (random() % 4 == 0) return random() % 2 == 0 ? least : most;
  return std::uniform_int_distribution(least, most)(random);
}

Typed RandomText(Random& random) {
  constexpr std::array kCharacters = {"a", " ", "é", "€", "語", "😀"};
  const std::int64_t length = Between(random, 0, 40);
  std::string text;
  for (std::int64_t i = 0; i < length; ++i) text += kCharacters[random() % kCharacters.size()];
  return {{.kind = TypeKind::kText,
           .length = random() % 2 == 0 ? 0 : static_cast<int>(length),
           .is_national = random() % 2 == 0},
          text};
}

Typed RandomTime(Random& random) {
  const int scale = Between(random, 0, plan::kMaxTimeScale);
  const auto step = static_cast<plan::Ticks>(plan::PowerOfTen(plan::kMaxTimeScale - scale));
  const plan::Ticks clock = Between(random, 0, plan::kTicksPerDay - 1) / step * step;
  const plan::Ticks day = Between(random, 1, 3'652'057) * plan::kTicksPerDay;
  const plan::Ticks recent_day = plan::kYear1900 + Between(random, 0, 65535) * plan::kTicksPerDay;
  switch (random() % 6) {
    case 0: return {plan::kDate, day};
    case 1: return {{.kind = TypeKind::kTimeOfDay, .scale = scale}, clock};
    case 2: return {{.kind = TypeKind::kTime, .scale = scale}, day + clock};
    case 3: return {plan::kMinuteTime, recent_day + clock - clock % plan::kTicksPerMinute};
    case 4: return {plan::kCoarseTime, recent_day - 50'000 * plan::kTicksPerDay + 9'966'667};
    default:
      return {{.kind = TypeKind::kZonedTime, .scale = scale},
              plan::ZonedTime{day + clock, Between(random, -840, 840)}.Pack()};
  }
}

Typed RandomScalar(Random& random) {
  const int precision = Between(random, 1, plan::kMaxPrecision);
  const plan::Wide largest = plan::PowerOfTen(precision) - 1;
  switch (random() % 15) {
    case 0: return {plan::kBoolean, random() % 2 == 0};
    case 1: return {plan::kUint8, Between(random, 0, UINT8_MAX)};
    case 2: return {plan::kInt16, Between(random, INT16_MIN, INT16_MAX)};
    case 3: return {plan::kInt32, Between(random, INT32_MIN, INT32_MAX)};
    case 4: return {plan::kInt64, Between(random, INT64_MIN, INT64_MAX)};
    case 5: return {plan::kSmallMoney, plan::Wide{Between(random, INT32_MIN, INT32_MAX)}};
    case 6: return {plan::kMoney, plan::Wide{Between(random, INT64_MIN, INT64_MAX)}};
    case 7:
      return {plan::Decimal(precision, Between(random, 0, precision)),
              largest / Between(random, 1, 9) * Between(random, -1, 1)};
    case 8: return {plan::kReal, static_cast<double>(Between(random, -999, 999)) / 8};
    case 9: return {plan::kDouble, static_cast<double>(Between(random, -999, 999)) / 7};
    case 10: return {plan::kUuid, plan::UuidFromBytes(Formatted("{:016x}", random()))};
    case 11: return {plan::kBytes, std::string(Between(random, 0, 9), '\xFF')};
    case 12: return RandomText(random);
    default: return RandomTime(random);
  }
}

Typed RandomValue(Random& random) {
  Typed typed = RandomScalar(random);
  if (random() % 8 == 0)
    typed = {plan::kVariant, plan::Variant{typed.type, plan::View(typed.value)}.Pack()};
  if (random() % 8 == 0) typed.value = {};
  return typed;
}

std::string Encode(const Typed& typed, bool reads_utf8) {
  const ValueWriter writer(typed.type, reads_utf8);
  std::string bytes;
  writer.PutTypeInfo(bytes);
  EXPECT_TRUE(writer.PutValue(bytes, plan::View(typed.value)));
  return bytes;
}

std::string Show(const plan::OwnedValue& value, const plan::Type& type) {
  return value.index() == 0 ? "null" : plan::FormatValue(plan::View(value), type);
}

void Damage(Random& random, std::string& bytes) {
  for (auto count = Between(random, 1, 4); count > 0 && !bytes.empty(); --count) {
    const std::size_t at = random() % bytes.size();
    switch (random() % 5) {
      case 0: bytes.resize(at); break;
      case 1: bytes.erase(at, 1); break;
      case 2: bytes.insert(at, 1, static_cast<char>(random())); break;
      default: bytes[at] = static_cast<char>(Between(random, 0, 255));
    }
  }
}

TEST(Tds, EveryValueIsReadAsItWasWritten) {
  Random random(1);
  for (int round = 0; round < 20'000; ++round) {
    const Typed typed = RandomValue(random);
    const std::string bytes = Encode(typed, round % 2 == 0);
    Reader reader(bytes);
    sql::Parameter read;
    const Status status = ReadTypedValue(reader, read);
    ASSERT_TRUE(status) << round << ": " << status.error().message;
    ASSERT_TRUE(reader.rest().empty()) << round;
    ASSERT_EQ(read.type.kind, typed.type.kind) << round;
    ASSERT_EQ(Show(read.value, read.type), Show(typed.value, typed.type)) << round;
  }
}

TEST(Tds, ADamagedCallIsRefusedOrGivesValidValues) {
  Random random(2);
  int accepted = 0;
  constexpr int kRounds = 60'000;
  for (int round = 0; round < kRounds; ++round) {
    std::string bytes("\xFF\xFF\x0A\0\0\0", 6);
    for (int i = 0; i < 2; ++i) {
      PutName(bytes, "@p");
      bytes += '\0' + Encode(RandomValue(random), true);
    }
    Damage(random, bytes);
    Reader reader(bytes);
    const Result<Call> call = ReadCall(reader);
    if (!call) {
      ASSERT_NE(call.error().number, 0) << call.error().message;
      continue;
    }
    ++accepted;
    for (const sql::Parameter& parameter : call->parameters) {
      const std::string shown = Show(parameter.value, parameter.type);
      ASSERT_TRUE(document::IsValidUtf8(parameter.name + shown)) << round;
      const std::string again = Encode({parameter.type, parameter.value}, true);
      Reader second(again);
      sql::Parameter reread;
      ASSERT_TRUE(ReadTypedValue(second, reread)) << round;
      ASSERT_EQ(Show(reread.value, reread.type), shown) << round;
    }
  }
  EXPECT_GT(accepted, kRounds / 50);
  EXPECT_LT(accepted, kRounds / 2);
}

// Of TDS 7.4, from the user "ann", who reads UTF-8.
std::string GoodLogin() {
  std::string login(94, '\0');
  Patch<std::uint32_t>(login, 4, 0x74000004);
  login[27] = 0x10;
  Patch<std::uint32_t>(login, 40, 3U << 16U | login.size());
  AppendUtf16(login, "ann");
  Patch<std::uint32_t>(login, 56, 4U << 16U | login.size());
  Put<std::uint32_t>(login, login.size() + 4);
  return login + std::string("\x0A\0\0\0\0\xFF", 6);
}

TEST(Tds, ADamagedLoginIsRefusedOrGivesValidText) {
  ASSERT_EQ(ParseLogin(GoodLogin())->user, "ann");
  ASSERT_TRUE(ParseLogin(GoodLogin())->reads_utf8);
  ASSERT_EQ(ParsePreLogin(PreLoginReply({Encryption::kOn}))->encryption, Encryption::kOn);
  Random random(3);
  for (int round = 0; round < 60'000; ++round) {
    std::string bytes = round % 2 == 0 ? GoodLogin() : PreLoginReply({Encryption::kOn});
    Damage(random, bytes);
    if (const Result<Login> login = ParseLogin(bytes)) {
      ASSERT_TRUE(document::IsValidUtf8(login->user + login->password + login->host +
                                        login->program + login->library + login->database));
    }
    if (const Result<PreLogin> pre_login = ParsePreLogin(bytes)) {
      ASSERT_LE(pre_login->encryption, Encryption::kRequired);
    }
    Reader reader(bytes);
    if (const auto text = SkipHeaders(reader).and_then([&] { return ReadBatch(reader); })) {
      ASSERT_TRUE(document::IsValidUtf8(*text));
    }
  }
}

TEST(Tds, ANameIsNeverCutInsideACharacter) {
  std::string out;
  PutName(out, std::string(127, 'a') + "😀");
  Reader reader(out);
  EXPECT_EQ(reader.Text(reader.Byte()), std::string(127, 'a'));
  EXPECT_TRUE(reader.rest().empty());
}

}  // namespace
}  // namespace parallax::api::tds
