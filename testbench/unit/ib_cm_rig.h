// Two IbCms on a wire that a test can tamper with, each with a user who does the obvious.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sim/drivers/cm/ib_cm.h"
#include "testbench/counters.h"

namespace qedsim::cm {

class IbCmRig : public testing::Test {
 public:
  static constexpr u64 kService = wire::ip_service_id(6, 7471);
  static constexpr u8 kRetries = 3;
  /// Code 10.
  static constexpr Time kTimeout = 4096ns * 1024;

  struct Side {
    Side(u8 number, u32 first_id)
        : address{{2, 0, 0, 0, 0, number}, wire::gid_of({10, 0, 0, number})},
          protocol(counters, {address.gid, number, 1024, 10, kRetries, first_id}) {}

    /// What its user has been told, with spaces between.
    [[nodiscard]] std::string heard() const { return fmt::format("{}", fmt::join(news, " ")); }
    [[nodiscard]] u64 count(std::string_view name) const { return counter(counters, name); }

    IbCm::Peer address;
    Component counters{nullptr, "cm"};
    IbCm protocol;
    std::vector<std::string_view> news;
    std::optional<IbCm::Notice> last;
    bool accepts = true;
    u32 next_qp = 0x100;
  };

  IbCmRig() { b->protocol.listen(kService, 8); }
  void TestBody() override {}

  [[nodiscard]] wire::CmReq request(u32 qp = 0x10) const {
    return {.service_id = kService,
            .local_qp = qp,
            .path_mtu = 3,
            .primary = {.local_gid = a->address.gid, .remote_gid = b->address.gid}};
  }
  u32 connect(u32 qp = 0x10) {
    return a->protocol.request(b->address, {.message = request(qp)}, now);
  }
  void accept(u32 id) {
    b->protocol.reply(id, {.message = wire::CmRep{.local_qp = b->next_qp++}}, now);
  }

  /// Lets messages and timers run until `end`, or until none is left.
  void run(Time end = kForever) {
    while (true) {
      serve(*a);
      serve(*b);
      const Time next = std::min({a->protocol.next_deadline(), b->protocol.next_deadline(),
                                  flying_.empty() ? kForever : flying_.begin()->first});
      if (next == kForever || next > end) break;
      now = std::max(now, next);
      if (!flying_.empty() && flying_.begin()->first <= now) deliver_one();
      a->protocol.expire(now);
      b->protocol.expire(now);
    }
    if (end != kForever) now = end;
  }

  /// The types of all that was sent, without `cm_`, and with a REJ's reason.
  [[nodiscard]] std::string transcript() const {
    std::vector<std::string> words;
    for (const wire::CmMad& mad : sent) {
      const auto* rej = std::get_if<wire::CmRej>(&mad.message);
      words.push_back(std::string(name_of(mad.type()).substr(3)) +
                      (rej != nullptr ? std::to_string(rej->reason) : ""));
    }
    return fmt::format("{}", fmt::join(words, " "));
  }

  std::optional<Side> a{std::in_place, 1, 100};
  std::optional<Side> b{std::in_place, 2, 200};
  Time now{};
  std::vector<wire::CmMad> sent;
  /// The delay of each copy that arrives of the message that `sent` has just been given.
  std::function<std::vector<Time>(const wire::CmMad&)> tamper;

 private:
  void serve(Side& side) {
    while (const auto output = side.protocol.take_output()) {
      std::visit([&](const auto& work) { act(side, work); }, *output);
    }
  }
  void act(Side& /*side*/, const IbCm::Send& send) {
    sent.push_back(send.mad);
    for (const Time delay : tamper ? tamper(send.mad) : std::vector<Time>{1us}) {
      flying_.emplace(now + delay, send);
    }
  }
  void act(Side& side, const IbCm::Notice& notice) {
    side.news.push_back(name_of(notice.type));
    if (notice.cause) side.last = notice;
    if (!side.accepts) return;
    if (notice.type == IbCm::NoticeType::kReply) side.protocol.confirm(notice.id);
    if (notice.type != IbCm::NoticeType::kRequest) return;
    if (notice.cause->type() == wire::CmType::kCmReq) return accept(notice.id);
    side.protocol.reply(notice.id, {.message = wire::CmSidrRep{.service_qp = 0x12}}, now);
  }
  void deliver_one() {
    const IbCm::Send send = flying_.extract(flying_.begin()).mapped();
    const bool to_a = send.to.gid == a->address.gid;
    (to_a ? a : b)
        ->protocol.receive((to_a ? b : a)->address, *wire::parse_cm(wire::build_cm(send.mad)), now);
  }

  std::multimap<Time, IbCm::Send> flying_;
};

}  // namespace qedsim::cm
