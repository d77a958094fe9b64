#pragma once

#include "api/common/http.h"
#include "base/meters.h"
#include "base/result.h"

namespace parallax::api {

inline meters::Outcome OutcomeOf(int http_status) {
  using enum meters::Outcome;
  if (http_status < 400) return kOk;
  if (http_status == 429) return kThrottled;
  return http_status < 500 ? kClientError : kServerError;
}

inline meters::Outcome OutcomeOf(const Status& status) {
  return OutcomeOf(status ? 200 : HttpStatus(status.error().code));
}

}  // namespace parallax::api
