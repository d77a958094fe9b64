#include "api/common/backpressure.h"

#include <gtest/gtest.h>

#include "support/check.h"

namespace parallax::api {
namespace {

using test::Must;

TEST(Backpressure, RefusesWritesOnlyToAContainerThatLags) {
  Backpressure backpressure(
      {.data_folder = ".", .least_free_bytes = 0, .lag = [](store::ContainerId id) {
         return kMostLag + std::chrono::seconds(id);
       }});
  EXPECT_TRUE(backpressure.AdmitWrite(0));
  EXPECT_EQ(backpressure.AdmitWrite(1).error().code, ErrorCode::kOverloaded);
}

TEST(Backpressure, AFullQueueTakesARequestForEachThatEnds) {
  Backpressure backpressure({.most_waiting = 2});
  auto first = Must(backpressure.AdmitToQueue());
  const auto second = Must(backpressure.AdmitToQueue());
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(backpressure.AdmitToQueue().error().code, ErrorCode::kOverloaded);
  first.reset();
  const auto third = Must(backpressure.AdmitToQueue());
  EXPECT_FALSE(backpressure.AdmitToQueue());
}

}  // namespace
}  // namespace parallax::api
