#pragma once

#include "sim/workloads/verbs/datagram_sequence.h"
#include "sim/workloads/verbs/stream_target.h"

namespace qedsim::sim {

/// The targets of a stream whose messages take receives: SENDs, and WRITEs with immediate. It keeps
/// receives posted, and checks each SEND when its receive completes.
///
/// iWARP has no RNR NAK, and a Send that finds no receive ends the connection. There the receiver
/// gives the source credits, each by an empty Send of its own.
class StreamReceiver final : public StreamTarget {
 public:
  StreamReceiver(const VerbsSpec& spec, const Site& site);

 private:
  struct Stream {
    Flow& flow;
    DatagramSequence datagrams;
    /// For credits: the receives that have been posted, and those that the source has been told of.
    u64 receivable;
    u64 granted;

    u64 receives_prepared = 0;
    u64 received = 0;
    bool has_qp_failed = false;
    /// For `send_inv`: a region for each slot, and the key that it had at first.
    std::vector<verbs::FastRegion*> regions;
    std::vector<u32> first_keys;
  };

  void open() override;
  void drive() override;
  void finish() override;

  [[nodiscard]] bool registers_buffers() const { return *spec_.op == Op::kSendInv; }
  [[nodiscard]] verbs::QpOptions qp_options() const;
  [[nodiscard]] bool expects_more() const;
  [[nodiscard]] Time datagram_timeout() const;

  void create_regions(Stream& stream);
  void prepare_receive(Stream& stream, u32 slot);
  void on_completion(const verbs::Completion& completion);
  void on_message(Stream& stream, u64 slot, const verbs::Completion& completion);
  /// One more receive has been posted for the stream.
  void give_credit(Stream& stream);

  std::vector<Stream> streams_;
  verbs::SharedReceiveQueue* srq_ = nullptr;
  std::map<u32, Stream*> by_qp_number_;  ///< Only with an SRQ.
};

}  // namespace qedsim::sim
