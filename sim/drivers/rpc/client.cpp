#include "sim/drivers/rpc/client.h"

#include <list>

#include "sim/drivers/rpc/requester.h"

namespace qedsim::rpc {

class Client::Engine {
 public:
  Engine(Node& node, const cm::SocketAddress& server, const Settings& settings)
      : node_(node), cpu_(node.cpu()), server_(server), settings_(settings) {}

  [[nodiscard]] Time now() const { return cpu_.now(); }

  void submit(Call call) {
    tasks_.push_back({std::move(call)});
    waiting_.push_back(&tasks_.back());
    wake();
  }

  Reply await(u32 xid) {
    if (!cpu_.wait_until(finished_, [&] { return outcomes_.contains(xid); })) {
      throw Error("interrupted", "the run is over");
    }
    Requester::Outcome outcome = std::move(outcomes_.extract(xid).mapped());
    if (const Error* error = std::get_if<Error>(&outcome)) throw Error(*error);
    return std::get<Reply>(std::move(outcome));
  }

  void close() {
    closing_ = true;
    wake();
    std::ignore = cpu_.wait_until(finished_, [&] { return closed_; });
  }

  void run() {
    while (cpu_.wait_until(work_, [&] { return closing_ || !tasks_.empty(); }) && !closing_ &&
           !cpu_.halted()) {
      if (std::exchange(has_connected_, true)) ++node_.reconnects;
      ++failed_attempts_;
      const std::string_view cause = use_connection();
      channel_.reset();
      if (!closing_ && !cpu_.halted()) recover_from(cause);
    }
    domain_.reset();
    user_.reset();
    fail_all_calls("closed");
    closed_ = true;
    cpu_.wake_all(finished_);
  }

 private:
  /// The backoff after a connection that got no reply. It doubles each time, up to `timeout`.
  static constexpr Time kFirstBackoff = 10ms;

  struct Task {
    Call call;
    bool was_sent = false;
    bool has_waited = false;
  };

  void wake() {
    cpu_.wake_all(work_);
    if (channel_) channel_->wake();
  }

  /// Returns why the connection has ended.
  std::string_view use_connection() {
    try {
      if (!user_) user_.emplace(node_.device);
      if (!domain_) domain_.emplace(*user_);
      channel_ = std::make_unique<Channel>(node_, *domain_, settings_);
      channel_->connect(server_);
      Requester requester(node_, *channel_, settings_, std::bind_front(&Engine::finish, this));
      return run_connection(requester);
    } catch (const verbs::Error& error) {
      if (!cpu_.halted()) node_.log(LogLevel::kError, "{}", error.what());
      return "driver_error";
    }
  }

  std::string_view run_connection(Requester& requester) {
    while (!closing_ || !channel_->is_idle()) {
      channel_->wait(requester.deadline());
      // Receives are reposted and credit grants applied before any more calls are sent.
      while (const auto arrival = channel_->take()) requester.receive(*arrival);
      if (!channel_->failure().empty()) return channel_->failure();
      // A call is never resent on the same connection, because that would need another credit.
      if (cpu_.now() >= requester.deadline()) {
        ++node_.timeouts;
        return "no_reply";
      }
      if (!closing_) send_waiting(requester);
    }
    if (channel_->is_established()) channel_->disconnect(cpu_.now() + settings_.timeout);
    return "closed";
  }

  void send_waiting(Requester& requester) {
    while (!waiting_.empty() && requester.has_credit()) {
      Task& task = *waiting_.front();
      waiting_.pop_front();
      ++(std::exchange(task.was_sent, true) ? node_.calls_resent : node_.calls);
      requester.send(task.call);
    }
    if (!channel_->is_established()) return;
    for (auto task = waiting_.rbegin(); task != waiting_.rend() && !(*task)->has_waited; ++task) {
      (*task)->has_waited = true;
      ++node_.credit_waits;
    }
  }

  void finish(u32 xid, Requester::Outcome outcome) {
    failed_attempts_ = 0;
    tasks_.erase(std::ranges::find(tasks_, xid, [](const Task& task) { return task.call.xid; }));
    outcomes_.emplace(xid, std::move(outcome));
    cpu_.wake_all(finished_);
  }

  void recover_from(std::string_view cause) {
    node_.log(LogLevel::kInfo, "the connection to {} has ended ({}) with {} calls unanswered",
              wire::to_string(server_.ip), cause, tasks_.size());
    if (failed_attempts_ >= settings_.attempts) return fail_all_calls(cause);
    waiting_.clear();
    for (Task& task : tasks_) waiting_.push_back(&task);
    if (failed_attempts_ == 0) return;
    const Time backoff =
        std::min(kFirstBackoff * (1 << std::min(failed_attempts_ - 1, 16U)), settings_.timeout);
    std::ignore = cpu_.wait_until(
        work_, [&] { return closing_; }, cpu_.now() + backoff);
  }

  void fail_all_calls(std::string_view cause) {
    waiting_.clear();
    while (!tasks_.empty()) {
      finish(tasks_.front().call.xid,
             Error(cause, fmt::format("no reply has come from {} port {}",
                                      wire::to_string(server_.ip), server_.port)));
    }
  }

  Node& node_;
  platform::Cpu& cpu_;
  cm::SocketAddress server_;
  Settings settings_;

  std::optional<verbs::UserContext> user_;
  std::optional<verbs::ProtectionDomain> domain_;
  std::unique_ptr<Channel> channel_;
  bool has_connected_ = false;
  u32 failed_attempts_ = 0;  ///< The number of connection attempts since the last reply.

  std::list<Task> tasks_;      ///< Unanswered calls, oldest first.
  std::deque<Task*> waiting_;  ///< The calls not yet sent on this connection.
  std::map<u32, Requester::Outcome> outcomes_;
  platform::WaitQueue work_;
  platform::WaitQueue finished_;
  bool closing_ = false;
  bool closed_ = false;
};

Client::Client(Node& node, const cm::SocketAddress& server, const Settings& settings,
               const SysCredential& user)
    : Caller(node.next_first_xid(), user),
      engine_(std::make_shared<Engine>(node, server, settings)) {
  settings.validate();
  node.cpu().spawn([engine = engine_] { engine->run(); });
}

Client::~Client() { engine_->close(); }

Time Client::now() const { return engine_->now(); }
void Client::submit(Call call) { engine_->submit(std::move(call)); }
Reply Client::await(u32 xid) { return engine_->await(xid); }

}  // namespace qedsim::rpc
