#include "flow/pacer.h"

#include <gtest/gtest.h>

namespace parallax::flow {
namespace {

TEST(Pacer, FlowsThatRebuildShareAThirdOfTheTime) {
  using namespace std::chrono_literals;
  Pacer pacer;
  EXPECT_EQ(pacer.RestAfter("a", 100s), 200s);
  EXPECT_EQ(pacer.RestAfter("a", 100s), 200s);
  EXPECT_EQ(pacer.RestAfter("b", 100s), 500s);
  EXPECT_EQ(pacer.RestAfter("amended", 0s), 0s);
  EXPECT_EQ(pacer.RestAfter("small", 10s), 80s);
  EXPECT_EQ(pacer.RestAfter("a", 100s), 530s);
}

}  // namespace
}  // namespace parallax::flow
