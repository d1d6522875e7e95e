#pragma once

#include "sim/host/params.h"

namespace qedsim::sim {

/// What a scenario writes to choose NICs: the name of a host or of a group, which may be followed
/// by
/// `.nicN`, or by `.nic*` for every NIC.
class NicName {
 public:
  /// `text` must outlive this object.
  explicit NicName(std::string_view text)
      : host_(text.substr(0, text.find('.'))), suffix_(text.substr(host_.size())) {}

  [[nodiscard]] std::string_view host() const { return host_; }
  [[nodiscard]] bool has_suffix() const { return !suffix_.empty(); }
  [[nodiscard]] bool is_wildcard() const { return suffix_ == ".nic*"; }

  [[nodiscard]] bool is_group_of(const HostSpec& host) const {
    return !host_.empty() && host.group == host_;
  }
  [[nodiscard]] bool covers(const HostSpec& host) const {
    return host.name == host_ || is_group_of(host);
  }
  /// A name without a suffix covers all NICs.
  [[nodiscard]] bool covers(const HostSpec& host, u32 nic) const {
    return covers(host) &&
           (!has_suffix() || is_wildcard() || suffix_ == ".nic" + std::to_string(nic));
  }

 private:
  std::string_view host_;
  std::string_view suffix_;
};

}  // namespace qedsim::sim
