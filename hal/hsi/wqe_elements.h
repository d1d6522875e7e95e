// The 16-byte elements of send and receive queues, as the stock qedr software writes them.
// Software does not clear ring slots, so fields that a request does not use hold stale bytes.
#pragma once

#include "hal/base/layout.h"

namespace qedsim::hsi {

inline constexpr u32 kElementBytes = 16;

enum class RequestType : u8 {
  kSend,
  kSendWithImmediate,
  kSendWithInvalidate,
  kWrite,
  kWriteWithImmediate,
  kRead,
  kCompareSwap,
  kFetchAdd,
  kLocalInvalidate,
  kFastRegister,
  kBind,
  // The vendor's types end with 11, which means "invalid". ATOMIC WRITE and FLUSH are extensions of
  // the model.
  kAtomicWrite = 12,
  kFlush,
};

/// The last four bytes of the first element of every send WQE.
struct WqeControl {
  RequestType type;
  bool signalled;
  bool read_fence;
  bool invalidate_fence;
  bool solicited;
  bool is_inline;
  bool dif_on_host;
  bool read_invalidate;
  u8 elements;
  u8 previous_elements;

  using C = WqeControl;
  static constexpr auto kLayout = host_layout(
      field<8>("type", &C::type), field<1>("signalled", &C::signalled),
      field<1>("read_fence", &C::read_fence), field<1>("invalidate_fence", &C::invalidate_fence),
      field<1>("solicited", &C::solicited), field<1>("inline", &C::is_inline),
      field<1>("dif_on_host", &C::dif_on_host), field<1>("read_invalidate", &C::read_invalidate),
      reserved<1>(), field<8>("elements", &C::elements),
      field<8>("previous_elements", &C::previous_elements));
};

/// The first element of a send, write, read or atomic.
struct WqeHead {
  u32 immediate;  ///< The immediate data, the key to invalidate, or the FETH of a flush.
  u32 length;
  u32 xrc_srq;
  WqeControl control;

  using H = WqeHead;
  static constexpr auto kLayout =
      host_layout(field<32>("immediate", &H::immediate), field<32>("length", &H::length),
                  field<32>("xrc_srq", &H::xrc_srq), nested("control", &H::control));
};

/// The second element of a write, read or atomic.
struct RemoteElement {
  u64 address;
  u32 key;
  u8 dif_flags;

  using R = RemoteElement;
  static constexpr auto kLayout =
      host_layout(field<64>("address", &R::address), field<32>("rkey", &R::key),
                  field<8>("dif_flags", &R::dif_flags), reserved<24>());
};

/// The third element of an atomic.
struct AtomicElement {
  u64 compare;
  u64 swap_or_add;

  static constexpr auto kLayout =
      host_layout(field<64>("compare", &AtomicElement::compare),
                  field<64>("swap_or_add", &AtomicElement::swap_or_add));
};

/// A scatter/gather entry. The layout is the send queue's.
struct Sge {
  u64 address;
  u32 length;
  u32 key;

  static constexpr auto kLayout =
      host_layout(field<32>("length", &Sge::length), field<64>("address", &Sge::address),
                  field<32>("lkey", &Sge::key));

  bool operator==(const Sge&) const = default;
};

struct AccessControl {
  bool remote_read;
  bool remote_write;
  bool remote_atomic;
  bool local_read;
  bool local_write;

  using A = AccessControl;
  static constexpr auto kLayout = host_layout(
      field<1>("remote_read", &A::remote_read), field<1>("remote_write", &A::remote_write),
      field<1>("remote_atomic", &A::remote_atomic), field<1>("local_read", &A::local_read),
      field<1>("local_write", &A::local_write), reserved<3>());
};

struct LocalInvalidateWqe {
  u32 key;
  WqeControl control;

  static constexpr auto kLayout =
      host_layout(reserved<64>(), field<32>("lkey", &LocalInvalidateWqe::key),
                  nested("control", &LocalInvalidateWqe::control));
};

struct FastRegisterWqe {
  u64 address;
  u32 key;
  WqeControl control;
  u8 page_shift_above_12;
  bool zero_based;
  bool binding_allowed;
  AccessControl access;
  u8 length_high;
  u32 length_low;
  u64 pbl_address;

  using W = FastRegisterWqe;
  static constexpr auto kLayout = host_layout(
      field<64>("address", &W::address), field<32>("lkey", &W::key), nested("control", &W::control),
      field<5>("page_shift_above_12", &W::page_shift_above_12),
      field<1>("zero_based", &W::zero_based), field<1>("binding_allowed", &W::binding_allowed),
      reserved<1>(), nested("access", &W::access), reserved<8>(),
      field<8>("length_high", &W::length_high), field<32>("length_low", &W::length_low),
      field<64>("pbl_address", &W::pbl_address));
};

struct BindWqe {
  u64 address;
  u32 key;
  WqeControl control;
  bool zero_based;
  bool type_2a;
  AccessControl access;
  u8 length_high;
  u32 length_low;
  u32 parent_key;

  using W = BindWqe;
  static constexpr auto kLayout = host_layout(
      field<64>("address", &W::address), field<32>("lkey", &W::key), nested("control", &W::control),
      field<1>("zero_based", &W::zero_based), field<1>("type_2a", &W::type_2a), reserved<6>(),
      nested("access", &W::access), reserved<8>(), field<8>("length_high", &W::length_high),
      field<32>("length_low", &W::length_low), field<32>("parent_lkey", &W::parent_key),
      reserved<32>());
};

/// A receive WQE is one to four of these, with no header.
struct ReceiveElement {
  u64 address;
  u32 length;
  u32 key;
  u8 sge_count;  ///< In the first element only.

  using R = ReceiveElement;
  static constexpr auto kLayout =
      host_layout(field<64>("address", &R::address), field<32>("length", &R::length),
                  field<26>("lkey", &R::key), field<3>("sge_count", &R::sge_count), reserved<3>());
};

struct SrqHeader {
  u64 request_id;
  u8 sge_count;

  static constexpr auto kLayout =
      host_layout(field<64>("request_id", &SrqHeader::request_id),
                  field<8>("sge_count", &SrqHeader::sge_count), reserved<56>());
};

struct SrqElement {
  u64 address;
  u32 length;
  u32 key;

  using S = SrqElement;
  static constexpr auto kLayout =
      host_layout(field<64>("address", &S::address), field<32>("length", &S::length),
                  field<32>("lkey", &S::key));
};

/// The producer counts in host memory, which the device reads because an SRQ has no doorbell.
struct SrqProducers {
  u32 elements;
  u32 wqes;

  static constexpr auto kLayout = host_layout(field<32>("elements", &SrqProducers::elements),
                                              field<32>("wqes", &SrqProducers::wqes));
};

}  // namespace qedsim::hsi
