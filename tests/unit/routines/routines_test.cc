#include <algorithm>
#include <array>
#include <cctype>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/text.h"
#include "document/parser.h"
#include "plan/json_path.h"
#include "routines/decimal.h"
#include "routines/routine.h"
#include "routines/time_text.h"

namespace parallax::routines {
namespace {

using Random = std::mt19937_64;

template <typename Items>
auto Pick(Random& random, const Items& items) {
  return items[random() % items.size()];
}

std::string Joined(Random& random, std::span<const Text> pieces, std::size_t most) {
  std::string text;
  for (std::size_t count = random() % (most + 1); count > 0; --count) text += Pick(random, pieces);
  return text;
}

// Pieces of everything that some routine parses.
std::string RandomText(Random& random) {
  static const std::vector<Text> kPieces = Split(
      "0`1`12`255`2024`99999999999999999999`.`-`+`:`::`/`://`,`=`&`?`#`@` "
      "`\"`'`\\`%`%c3`$`[`]`['`{`}`"
      "(`)`*`a`e`T`Z`h`d`ff`yyyy`Feb`Mon`PM`é`€`\n`10.0.0.1`2024-02-29`12:30`(a)`regex`windows`UTC`"
      "eJxLTEoGAAJNASc=`null",
      '`');
  return Joined(random, kPieces, 1 + random() % 6);
}

Integer RandomInteger(Random& random) {
  constexpr auto kEdges = std::to_array<Integer>({INT64_MIN, INT64_MAX, INT32_MIN, 128, 1'000'000});
  return random() % 8 == 0 ? Pick(random, kEdges) : static_cast<Integer>(random() % 12) - 3;
}

double RandomReal(Random& random) {
  constexpr auto kEdges = std::to_array<double>({NAN, INFINITY, -INFINITY, 1e308, 5e-324, 0.5});
  return random() % 3 == 0 ? Pick(random, kEdges) : static_cast<double>(RandomInteger(random));
}

Dynamic RandomDynamic(Random& random, std::uint64_t form, int depth) {
  Array array;
  Bag bag;
  for (auto count = form < 2 && depth > 0 ? random() % 5 : 0; count > 0; --count) {
    array.push_back(RandomDynamic(random, random() % 6, depth - 1));
    const Text key =
        Pick(random, std::to_array<Text>({"a", "quote", "kv_delimiter", "pair_delimiter"}));
    bag.emplace_back(key, array.back());
  }
  return std::array<Dynamic, 6>{
      array, bag, RandomText(random), RandomInteger(random), RandomReal(random), Dynamic()}[form];
}

plan::OwnedValue RandomValue(Random& random, const Parameter& parameter) {
  switch (parameter.type) {
    case Type::kString: return RandomText(random);
    case Type::kReal: return RandomReal(random);
    case Type::kGuid: return plan::UuidFromBytes("0123456789abcdef");
    case Type::kDateTime: return static_cast<Ticks>(random() % plan::kEndOfTime);
    case Type::kDynamic: {
      const std::uint64_t form = parameter.kind == Parameter::Kind::kArray ? 0
                                 : parameter.kind == Parameter::Kind::kBag ? 1
                                                                           : random() % 5;
      return RandomDynamic(random, form, 2).ToJson();
    }
    default: return ConvertValue(RandomInteger(random), Type::kLong, parameter.type);
  }
}

void ExpectWellFormed(const plan::OwnedValue& value, Type type, Text context) {
  if (value.index() == 0 && type != Type::kString) return;
  ASSERT_EQ(value.index(), std::to_underlying(PlanType(type).representation()) + 1U) << context;
  std::string cell;
  AppendCell(cell, plan::View(value), type);
  EXPECT_TRUE(plan::ParseJson(cell) && document::IsValidUtf8(cell) && cell != "null")
      << context << ": " << cell;
}

TEST(Routines, AnyArgumentsGiveAWellFormedValueOrAnError) {
  // These are given only what the plan itself has made.
  const std::vector<Text> trusting =
      Split("$decimal $range_of_integers $weighted_percentile $collect $collect_bags", ' ');
  Random random(1);
  for (const auto family : kFamilies) {
    for (const Routine& routine : family()) {
      if (std::ranges::contains(trusting, routine.name)) continue;
      const Entry& entry = *FindRoutine(routine.name);
      for (int round = 0; round < 300; ++round) {
        const std::size_t count =
            std::min(entry.least_arguments + random() % 4, entry.most_arguments);
        std::vector<plan::OwnedValue> values(count);
        for (std::size_t i = 0; i < count; ++i) values[i] = RandomValue(random, entry.parameter(i));
        for (std::size_t i = count; i < entry.parameters.size() && entry.parameters[i].fallback;
             ++i) {
          values.push_back(*entry.parameters[i].fallback);
        }
        Call call(entry.number, values.size(), 4096);
        std::ranges::transform(values, call.arguments().begin(), plan::View);
        const auto result = call.Run();
        if (!result || (entry.gives_text && result->index() == 0)) continue;
        ExpectWellFormed(*result, entry.result, routine.name);
      }
    }
  }
}

TEST(Routines, AnyTextConvertsToAValueThatReadsBack) {
  Random random(2);
  std::array<int, 10> converted{};
  for (int round = 0; round < 200'000; ++round) {
    const std::string text = RandomText(random);
    const auto type = static_cast<Type>(random() % std::to_underlying(Type::kGuid));
    const plan::OwnedValue value = ConvertValue(Text(text), Type::kString, type);
    ExpectWellFormed(value, type, text);
    if (value.index() == 0) continue;
    ++converted[std::to_underlying(type)];
    const std::string written = ToString(plan::View(value), type);
    ASSERT_EQ(ConvertValue(Text(written), Type::kString, type), value) << text;
  }
  EXPECT_GT(*std::min_element(converted.begin(), converted.begin() + 8), 100);
}

TEST(Routines, EveryTimeReadsBack) {
  Random random(3);
  for (int round = 0; round < 5000; ++round) {
    const auto time = static_cast<Ticks>(random() % plan::kEndOfTime);
    ASSERT_EQ(ParseDateTime(FormatDateTime(time)), time);
    ASSERT_EQ(ParseDateTime(plan::FormatTime(time, "A, d-b-Y h:M:Sf p", 7)), time);
    const Ticks span = static_cast<Ticks>(random()) >> random() % 64;
    ASSERT_EQ(ParseTimeSpan(FormatTimeSpan(span)), span) << FormatTimeSpan(span);
  }
}

TEST(Routines, DecimalsSortAndCalculateAsFixedPointNumbersDo) {
  Random random(4);
  const auto decimal = [](plan::Wide digits, int scale) {
    return ParseDecimal(plan::FormatDecimal(digits, scale)).value_or(0);
  };
  for (int round = 0; round < 5000; ++round) {
    const Integer a = static_cast<Integer>(random()) >> (12 + random() % 52);
    const Integer b = static_cast<Integer>(random()) >> (12 + random() % 52) | 1;
    const plan::Wide x = decimal(a, 6);
    const plan::Wide y = decimal(b, 6);
    ASSERT_EQ(x <=> y, a <=> b);
    ASSERT_EQ(CalculateDecimal('-', x, y), decimal(a - b, 6));
    ASSERT_EQ(CalculateDecimal('*', x, y), decimal(plan::Wide{a} * b, 12));
    ASSERT_EQ(CalculateDecimal('/', decimal(plan::Wide{a} * b, 12), y), x);
    ASSERT_EQ(CalculateDecimal('%', x, y), decimal(*Modulo(a, b), 6));
  }
}

TEST(Routines, TermsAreFoundWhereASimpleSearchFindsThem) {
  const std::string run(70, 'a');  // Long enough for the other kind of search.
  const std::vector<Text> pieces = {"a", "A", "b", " ", "_", run};
  Random random(5);
  int found = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string text = Joined(random, pieces, 8);
    const std::string sought = Joined(random, pieces, 2);
    const auto is_edge = [&](std::size_t at) {
      return at == 0 || std::isalnum(text[at - 1]) == 0 || std::isalnum(text[at]) == 0;
    };
    bool expected = sought.empty();
    for (std::size_t at = 0; at + sought.size() <= text.size(); ++at) {
      expected |= EqualsIgnoreAsciiCase(Text(text).substr(at, sought.size()), sought) &&
                  is_edge(at) && is_edge(at + sought.size());
    }
    ASSERT_EQ(MatchText(text, sought, Place::kTerms, true), expected) << text << " has " << sought;
    found += expected && sought.size() >= run.size() ? 1 : 0;
  }
  EXPECT_GT(found, 100);
}

}  // namespace
}  // namespace parallax::routines
