#pragma once

#include "hal/base/param.h"

namespace qedsim::nic {

struct RequesterParams : ParamGroup {
  using ParamGroup::ParamGroup;
  Param<Count> ack_interval{this,
                            "ack_interval",
                            16,
                            {1, 65536},
                            "Within a message, every this many packets ask for an ACK"};
};

}  // namespace qedsim::nic
