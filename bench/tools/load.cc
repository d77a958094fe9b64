#include "tools/load.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sys/epoll.h>

#include "tools/connection.h"
#include "tools/generator.h"
#include "tools/random.h"

namespace parallax::bench {
namespace {

using Timer = std::chrono::steady_clock;

struct Client {
  Connection connection;
  std::string id;  // Of the request in flight.
  Timer::time_point sent;
};

Result<Connection> Connect(Protocol& protocol, std::uint16_t port) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(port));
  for (const std::string& greeting : protocol.Greetings()) {
    RETURN_IF_ERROR(connection.Send(greeting));
    for (bool answered = false; !answered;) {
      ASSIGN_OR_RETURN(const std::string_view received, connection.Receive());
      ASSIGN_OR_RETURN(answered, protocol.CheckReply(received, Operation::kGreeting, ""));
    }
  }
  return connection;
}

// Reorders `latencies`, which must not be empty.
Timer::duration Percentile(std::vector<Timer::duration>& latencies, std::int64_t percent) {
  const auto rank = latencies.begin() + (std::ssize(latencies) * percent / 100);
  std::ranges::nth_element(latencies, rank);
  return *rank;
}

Operation OperationOf(Workload workload) {
  if (workload == Workload::kQuery) return Operation::kQuery;
  return workload == Workload::kRead ? Operation::kRead : Operation::kUpsert;
}

class Load {
 public:
  Load(Protocol& protocol, const LoadOptions& options)
      : protocol_(protocol),
        options_(options),
        operation_(OperationOf(options.workload)),
        generator_{.seed = options.seed, .id_property = std::string(protocol.id_property())},
        random_(options.seed, 0) {}

  Result<LoadFigures> Run() {
    RETURN_IF_ERROR(ConnectAll());
    start_ = Timer::now();
    for (Client& client : clients_) RETURN_IF_ERROR(SendNext(client, start_));
    std::vector<epoll_event> events(clients_.size());
    while (std::ssize(latencies_) < sent_ || !early_.empty()) {
      const int ready = epoll_wait(epoll_.get(), events.data(), options_.connections,
                                   early_.empty() ? kReplyTimeoutSeconds * 1000 : 1);
      RETURN_IF_ERROR(CheckCall("epoll_wait", ready));
      if (ready == 0 && early_.empty())
        return Fail(ErrorCode::kUnavailable, "the server stopped answering");
      const Timer::time_point now = Timer::now();
      for (Client* client : std::exchange(early_, {})) RETURN_IF_ERROR(SendNext(*client, now));
      for (const epoll_event& event : std::span(events.data(), ready)) {
        RETURN_IF_ERROR(Receive(clients_[event.data.u64]));
      }
    }
    return LoadFigures{.operations = sent_,
                       .start = start_,
                       .elapsed = Timer::now() - start_,
                       .p50 = Percentile(latencies_, 50),
                       .p99 = Percentile(latencies_, 99)};
  }

 private:
  Status ConnectAll() {
    RETURN_IF_ERROR(CheckCall("epoll_create1", epoll_.get()));
    while (std::ssize(clients_) < options_.connections) {
      ASSIGN_OR_RETURN(Connection connection, Connect(protocol_, options_.port));
      epoll_event event = {.events = EPOLLIN, .data = {.u64 = clients_.size()}};
      RETURN_IF_ERROR(CheckCall(
          "epoll_ctl", epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, connection.descriptor(), &event)));
      clients_.push_back({.connection = std::move(connection)});
    }
    return {};
  }

  // Sends nothing once the run is over.
  Status SendNext(Client& client, Timer::time_point now) {
    const bool preload = options_.workload == Workload::kPreload;
    const std::chrono::duration<double> elapsed = now - start_;
    if (preload ? sent_ == options_.keys : elapsed.count() >= options_.seconds) return {};
    if (options_.rate > 0 && static_cast<double>(sent_) > elapsed.count() * options_.rate) {
      early_.push_back(&client);
      return {};
    }
    client.id = DocumentId(preload ? sent_ : random_.Below(options_.keys));
    ASSIGN_OR_RETURN(const std::string request, Request(client.id));
    ++sent_;
    client.sent = Timer::now();
    return client.connection.Send(request);
  }

  Result<std::string> Request(std::string_view id) {
    if (operation_ == Operation::kRead) return protocol_.Read(id);
    if (operation_ == Operation::kQuery)
      return protocol_.Query(options_.queries[sent_ % options_.queries.size()]);
    document_.clear();
    generator_.Append(id, sent_, document_);
    return protocol_.Upsert(id, document_);
  }

  Status Receive(Client& client) {
    ASSIGN_OR_RETURN(const std::string_view received, client.connection.Receive());
    const Result<bool> answered = protocol_.CheckReply(received, operation_, client.id);
    if (!answered) return WithContext("document " + client.id, answered.error());
    if (!*answered) return {};
    const Timer::time_point now = Timer::now();
    latencies_.push_back(now - client.sent);
    return SendNext(client, now);
  }

  Protocol& protocol_;
  LoadOptions options_;
  Operation operation_;
  Generator generator_;
  Random random_;
  Descriptor epoll_{epoll_create1(0)};
  std::vector<Client> clients_;
  std::vector<Client*> early_;  // Those that the rate holds back.
  std::string document_;
  Timer::time_point start_;
  std::int64_t sent_ = 0;
  std::vector<Timer::duration> latencies_;
};

}  // namespace

Result<LoadFigures> RunLoad(Protocol& protocol, const LoadOptions& options) {
  if (options.workload == Workload::kQuery && options.queries.empty())
    return Fail(ErrorCode::kInvalidArgument, "the query workload needs --query");
  return Load(protocol, options).Run();
}

}  // namespace parallax::bench
