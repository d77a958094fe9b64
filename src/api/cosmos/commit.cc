#include "api/cosmos/commit.h"

#include <chrono>

#include "api/cosmos/replies.h"
#include "api/cosmos/session.h"
#include "base/limits.h"

namespace parallax::api::cosmos {
namespace {

using std::chrono::steady_clock;

class Attempts {
 public:
  Attempts(const Call& call, const Work& work, Respond& respond)
      : call_(call), work_(work), respond_(respond) {}

  Status RunNext(store::Transaction& transaction) {
    if (++count_ == 2) {
      give_up_at_ = steady_clock::now() + std::chrono::seconds(limits::kScriptSeconds);
      if (call_.on_conflict) call_.on_conflict();
    } else if (count_ > 2 && steady_clock::now() > give_up_at_) {
      return Fail(ErrorCode::kContended,
                  "other writes kept changing what this request had read: send it again");
    }
    ASSIGN_OR_RETURN(respond_, work_(transaction));
    return {};
  }

 private:
  const Call& call_;
  const Work& work_;
  Respond& respond_;
  std::size_t count_ = 0;
  steady_clock::time_point give_up_at_;
};

}  // namespace

void Commit(const Call& call, std::optional<store::RangeId> range, const Work& work,
            net::Reply reply) {
  auto respond = std::make_unique<Respond>();
  Attempts attempts(call, work, *respond);
  call.store.Transact(
      call.container->id,
      [&attempts](store::Transaction& transaction) { return attempts.RunNext(transaction); },
      [&store = call.store, container = call.container, range, respond = std::move(respond),
       reply = std::move(reply)](const Result<const store::Transaction*>& transaction) mutable {
        net::Response response = transaction ? (*respond)(*container, **transaction)
                                             : ErrorResponse(transaction.error());
        AddCurrentSession(response, store, *container, range);
        reply(std::move(response));
      });
}

}  // namespace parallax::api::cosmos
