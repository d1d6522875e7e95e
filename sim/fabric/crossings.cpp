#include "sim/fabric/crossings.h"

namespace qedsim::sim {

Crossings::Crossings(Border& border, std::size_t strands) : border_(border), entrances_(strands) {
  border.on<FrameArrives>([this](const FrameArrives& note, ByteView frame) {
    entrances_[note.strand]->receive(Buffer::copy_of(frame), note.due);
  });
  border.on<CarrierChanges>([this](const CarrierChanges& note, ByteView /*payload*/) {
    entrances_[note.strand]->set_carrier(note.up, note.due);
  });
}

platform::EthernetPort& Crossings::exit_to(u32 node, u32 strand) {
  return exits_.emplace_back(border_, node, strand);
}

}  // namespace qedsim::sim
