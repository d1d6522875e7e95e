#pragma once

#include "sim/drivers/smc/group_tables.h"

namespace qedsim::smc {

/// The client's or the server's side of the exchange that adds a link (RFC 7609, 3.5.1.6): ADD LINK
/// and ADD LINK CONTINUATION on an existing link (the "carrier"), and then CONFIRM LINK on the new
/// one.
class LinkAddition {
 public:
  enum class Outcome : u8 { kInProgress, kAdded, kRejected, kFailed };

  /// Starts the exchange on the server. Returns nothing if another link would add no redundancy, or
  /// cannot be opened.
  static std::optional<LinkAddition> propose(GroupTables& tables, u8 number, u8 max_links);
  /// Starts the exchange on the client. Returns nothing if the client has rejected the request.
  static std::optional<LinkAddition> answer(GroupTables& tables, LinkId carrier,
                                            const wire::smc::AddLink& request, u8 max_links);
  /// On the client, asks the server to propose a link, if the client has an unused NIC.
  static void request_link(GroupTables& tables, u8 max_links);

  Outcome receive(LinkId link, const wire::smc::AddLink& reply);
  Outcome receive(LinkId link, const wire::smc::AddLinkCont& message);
  Outcome receive(LinkId link, const wire::smc::ConfirmLink& message);

  [[nodiscard]] LinkId link() const { return link_; }
  [[nodiscard]] Time deadline() const { return deadline_; }
  /// True once the keys are exchanged. From then on, the exchange needs only the new link.
  [[nodiscard]] bool is_confirming() const { return stage_ == Stage::kConfirming; }
  /// Returns whether the new link uses the same local NIC as an active link.
  [[nodiscard]] bool shares_a_nic() const;

 private:
  enum class Stage : u8 { kProposed, kExchangingKeys, kConfirming };

  LinkAddition(GroupTables& tables, LinkId carrier, LinkId link, u8 max_links)
      : tables_(&tables), carrier_(carrier), link_(link), max_links_(max_links) {}

  void send_add_link();
  void list_keys();
  void send_keys();
  void enter(Stage stage);
  [[nodiscard]] Outcome stray() const;
  [[nodiscard]] bool is_server() const { return tables_->role == Role::kServer; }
  [[nodiscard]] u8 number() const { return tables_->link(link_).number; }

  GroupTables* tables_;
  LinkId carrier_;
  LinkId link_;
  u8 max_links_;
  Stage stage_ = Stage::kProposed;
  Time deadline_{};
  std::vector<wire::smc::KeyPair> unsent_keys_;
};

/// Sends a CONFIRM LINK request on the server, or its response on the client.
void send_confirm_link(GroupTables& tables, LinkId link, u8 max_links);

}  // namespace qedsim::smc
