#pragma once

#include "hal/base/param.h"
#include "hal/wire/roce/selective.h"

namespace qedsim::nic {

/// The sizes of what a NIC has for selective repeat.
struct SelectiveParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Count> window{this,
                      "window",
                      wire::kSelectiveWindow,
                      {1, wire::kSelectiveWindow},
                      "A QP sends no new request packet while this many PSNs are outstanding"};
  Param<Size> reorder_buffer{
      this,
      "reorder_buffer",
      2_MiB,
      {0, 1_GiB},
      "On chip, for what cannot be placed of early packets; all QPs share it"};
  Param<Count> wqes{this,
                    "wqes",
                    2048,
                    {0, 65536},
                    "Send WQEs kept on chip for resending, and as many receive WQEs read ahead"};
};

}  // namespace qedsim::nic
