#pragma once

#include <cstdint>
#include <vector>

#include "base/packing.h"

namespace parallax::lang::nosql {

// Adds doubles with no rounding until the total is asked for. So the order of the terms does not
// matter, and adding a term's negation leaves no trace of it.
class ExactSum {
 public:
  void Add(double term, std::int64_t times = 1);  // Requires 0 < times < 2^40.

  // The double nearest to the sum, which may be an infinity.
  double Total();

  // Requires that every term was finite.
  void Save(Packer& out);
  static ExactSum Load(Unpacker& in);

 private:
  // Brings each digit into [-2^31, 2^31), and drops the zeros at both ends.
  void Carry();

  // The sum is a whole number of 2^-1074, written in base 2^32, lowest digit first. Digits are
  // signed, and have room to put off carrying.
  std::vector<std::int64_t> digits_;
  int first_place_ = 0;
  std::int32_t terms_since_carry_ = 0;
  double non_finite_ = 0;  // The sum of any infinities and NaNs.
};

}  // namespace parallax::lang::nosql
