#include "sim/drivers/rpc/server.h"

#include "sim/drivers/rpc/responder.h"

namespace qedsim::rpc {

class Server::Engine : public std::enable_shared_from_this<Engine> {
 public:
  Engine(Node& node, u16 port, const Settings& settings)
      : node_(node),
        cpu_(node.cpu()),
        settings_(settings),
        user_(node.device),
        domain_(user_),
        events_(node.cm),
        listener_(events_) {
    listener_.listen(port);
  }

  Dispatcher& dispatcher() { return dispatcher_; }
  void on_disconnect(std::function<void()> notice) { on_disconnect_ = std::move(notice); }

  void start() {
    spawn([this] { take_requests(); });
  }

  void close() {
    closing_ = true;
    events_.cancel_wait();
    for (Channel* channel : channels_) channel->wake();
    std::ignore = cpu_.wait_until(thread_ended_, [&] { return threads_ == 0; });
  }

 private:
  void spawn(std::function<void()> body) {
    ++threads_;
    cpu_.spawn([self = shared_from_this(), body = std::move(body)] {
      body();
      --self->threads_;
      self->cpu_.wake_all(self->thread_ended_);
    });
  }

  void take_requests() {
    while (!closing_ && !cpu_.halted()) {
      auto event = events_.wait();
      if (!event || event->type != cm::EventType::kConnectRequest) continue;
      requests_.push_back(std::move(*event));
      spawn([this] { serve_request(); });
    }
  }

  void serve_request() {
    cm::Event request = std::move(requests_.front());
    requests_.pop_front();
    // It leaves `channels_` however this thread ends, also when memory has run out.
    const auto destroy = [this](Channel* channel) {
      std::erase(channels_, channel);
      delete channel;
    };
    std::unique_ptr<Channel, decltype(destroy)> channel(nullptr, destroy);
    try {
      channel.reset(new Channel(node_, domain_, settings_));
      channels_.push_back(channel.get());
      channel->accept(std::move(request));
      run_connection(*channel);
    } catch (const verbs::Error& error) {
      if (!cpu_.halted()) node_.log(LogLevel::kError, "{}", error.what());
    }
  }

  void run_connection(Channel& channel) {
    Responder responder(node_, channel, settings_, dispatcher_);
    while (!closing_ && channel.failure().empty()) {
      channel.wait();
      while (responder.has_room()) {
        const auto arrival = channel.take();
        if (!arrival) break;
        responder.receive(*arrival);
      }
    }
    if (on_disconnect_ && channel.failure() == "disconnected") on_disconnect_();
  }

  Node& node_;
  platform::Cpu& cpu_;
  Settings settings_;
  Dispatcher dispatcher_;
  verbs::UserContext user_;
  verbs::ProtectionDomain domain_;
  cm::EventChannel events_;
  cm::Id listener_;
  std::deque<cm::Event> requests_;  ///< Connect requests whose threads have not started yet.
  std::vector<Channel*> channels_;
  std::function<void()> on_disconnect_;
  u32 threads_ = 0;
  platform::WaitQueue thread_ended_;
  bool closing_ = false;
};

Server::Server(Node& node, u16 port, const Settings& settings) {
  settings.validate();
  engine_ = std::make_shared<Engine>(node, port, settings);
  engine_->start();
}

Server::~Server() { engine_->close(); }

Dispatcher& Server::programs() { return engine_->dispatcher(); }

void Server::on_disconnect(std::function<void()> notice) {
  engine_->on_disconnect(std::move(notice));
}

}  // namespace qedsim::rpc
