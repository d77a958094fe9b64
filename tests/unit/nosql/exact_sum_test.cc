#include "lang/nosql/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include <gtest/gtest.h>

namespace parallax::lang::nosql {
namespace {

double SumOf(const std::vector<double>& terms) {
  ExactSum sum;
  for (const double term : terms) sum.Add(term);
  return sum.Total();
}

double AnyFinite(std::mt19937_64& random) {
  const auto number = std::bit_cast<double>(random());
  return std::isfinite(number) ? number : 1;
}

TEST(ExactSumTest, RoundsOnceAndToNearest) {
  constexpr double kMost = std::numeric_limits<double>::max();
  constexpr double kLeast = std::numeric_limits<double>::denorm_min();
  EXPECT_EQ(SumOf({}), 0);
  EXPECT_EQ(SumOf(std::vector(10, 0.1)), 1);
  EXPECT_EQ(SumOf({0x1p53, 1}), 0x1p53);              // A tie goes to the even neighbour,
  EXPECT_EQ(SumOf({0x1p53, 1, kLeast}), 0x1p53 + 2);  // unless anything at all breaks it.
  EXPECT_EQ(SumOf({0x1p53, 3, -kLeast}), 0x1p53 + 2);
  EXPECT_EQ(SumOf({kMost, kMost, -kMost}), kMost);
  EXPECT_EQ(SumOf({-kMost, -kMost}), -INFINITY);
  EXPECT_EQ(SumOf({kLeast, kLeast, kLeast}), 3 * kLeast);
  EXPECT_TRUE(std::isnan(SumOf({INFINITY, 1, -INFINITY})));
}

// The hardware's sum of two doubles is the nearest one, so it is an oracle for any two survivors.
TEST(ExactSumTest, TermsThatAreTakenBackLeaveNoTrace) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 5000; ++round) {
    const double a = AnyFinite(random);
    const double near_a = std::ldexp(a / 7, -static_cast<int>(random() % 70));
    const double b = round % 2 == 0 ? AnyFinite(random) : (round % 4 == 1 ? near_a : -near_a);
    std::vector terms{a, b};
    for (int i = 0; i < 4; ++i) {
      const double passing = AnyFinite(random);
      terms.insert(terms.end(), {passing, -passing});
    }
    std::ranges::shuffle(terms, random);
    ExactSum sum;
    for (const double term : terms) {
      sum.Add(term);
      Packer out;
      sum.Save(out);
      const std::string saved = out.Finish();
      Unpacker in(saved);
      sum = ExactSum::Load(in);
    }
    ASSERT_EQ(sum.Total(), a + b) << a << " + " << b;
    ASSERT_EQ(SumOf(terms), a + b) << a << " + " << b;
  }
}

}  // namespace
}  // namespace parallax::lang::nosql
