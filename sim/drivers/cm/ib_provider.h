#pragma once

#include "sim/drivers/cm/connection.h"
#include "sim/drivers/cm/mad_port.h"
#include "sim/drivers/cm/params.h"
#include "sim/drivers/verbs/message_gate.h"

namespace qedsim::cm {

/// The connection provider for RoCE. It runs an IbCm over QP1, and turns the IbCm's notices into
/// events and QP state changes. One thread receives from QP1. Another handles the messages, the
/// timeouts and the output of users' calls.
class IbProvider final : public Provider {
 public:
  /// Registers its counters with `owner`.
  IbProvider(Component& owner, verbs::Device& device, const CmParams& params, bool has_dcqcn,
             const verbs::MessageGate& gate);

  void start() override;
  void listen(const std::shared_ptr<Connection>& listener, u32 backlog) override;
  void connect(const std::shared_ptr<Connection>& connection, verbs::QueuePair& qp,
               const ConnectParams& params) override;
  void accept(Connection& connection, verbs::QueuePair& qp, const ConnectParams& params) override;
  void send_req(const std::shared_ptr<Connection>& connection, wire::CmReq req,
                ByteView private_data) override;
  void send_rep(Connection& connection, wire::CmRep rep, ByteView private_data) override;
  void establish(Connection& connection) override;
  void look_up(const std::shared_ptr<Connection>& connection, ByteView private_data) override;
  void answer(Connection& connection, const DatagramService& service,
              ByteView private_data) override;
  void reject(Connection& connection, ByteView private_data, wire::RejectReason reason) override;
  void disconnect(Connection& connection) override;
  void release(Connection& connection) override;
  [[nodiscard]] std::size_t remembered() const override {
    return protocol_.remembered() + listeners_.size() + sessions_.size();
  }

 private:
  /// The state that the provider keeps for a connection between messages.
  struct Session {
    std::shared_ptr<Connection> connection;
    /// The ECE offer that this end has sent, or the answer that it will send.
    wire::Ece ece;
    std::optional<verbs::ConnectOptions> options;  ///< Set by `connect`.
    std::optional<wire::CmReq> request;            ///< Set on the side that accepts.
    verbs::ExtensionTerms::Agreement extensions;
  };

  struct Arrival {
    IbCm::Peer from;
    wire::CmMad mad;
  };

  // ib_provider.cpp: the users' calls.
  void begin(const std::shared_ptr<Connection>& connection, const wire::CmMad& mad, Session session,
             u8 traffic_class = 0);
  void reply(Connection& connection, const wire::CmMad& mad);
  /// A host without ECE neither sends nor sees any.
  [[nodiscard]] wire::Ece if_supported(wire::Ece ece) const {
    return own_ece_.vendor_id != 0 ? ece : wire::Ece{};
  }
  bool start_qp(Connection& connection, u32 peer_qp, u32 peer_psn, verbs::ConnectOptions options);
  void stop_qp(Connection& connection);
  void reject_and_fail(Connection& connection, wire::RejectReason reason);
  void wake() { cpu_.wake_all(work_); }

  // ib_provider_thread.cpp
  void run();
  void on_mad(const IbCm::Peer& from, ByteView payload);
  void act_on(const Arrival& arrival);
  void act_on(const IbCm::Send& send);
  void act_on(const IbCm::Notice& notice);
  void on_request(const IbCm::Notice& notice);
  [[nodiscard]] Connection* listener_for(u64 service_id) const;
  void on_reply(Connection& connection, const wire::CmMad& mad);
  void on_ending(Connection& connection, const IbCm::Notice& notice);

  Component& owner_;
  verbs::Device& device_;
  platform::Cpu& cpu_;
  const CmParams& params_;
  const verbs::MessageGate& gate_;
  wire::Ece own_ece_;
  IbCm protocol_;
  std::optional<MadPort> port_;
  std::deque<Arrival> arrivals_;
  platform::WaitQueue work_;
  /// The key is the service ID, which may have a listener for each IP version.
  std::multimap<u64, std::shared_ptr<Connection>> listeners_;
  std::map<u32, Session> sessions_;

  Counter malformed_{&owner_, "malformed", "Packets on QP1 that were not CM messages"};
  Counter rejects_{&owner_, "rejects", "REJ messages sent"};
  Counter ece_dcqcn_{&owner_, "ece_dcqcn", "QPs for which ECE agreed on DCQCN"};
  Counter ece_flush_{&owner_, "ece_flush", "QPs for which ECE agreed on FLUSH and ATOMIC WRITE"};
};

}  // namespace qedsim::cm
