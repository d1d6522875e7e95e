#include "model/kernel/domain_waves.h"

#include <map>
#include <stdexcept>

namespace qedsim {
namespace {

/// Joins tables of names behind a blank. Each table is followed by the name for an index beyond it.
/// Every NIC has the same tables, so the results are shared.
Fields::Names joined(const std::vector<Fields::Names>& tables) {
  static std::map<std::vector<const std::string*>, std::vector<std::string>> known;
  std::vector<const std::string*> key;
  for (const Fields::Names table : tables) key.push_back(table.data());
  const auto [entry, is_new] = known.try_emplace(key, 1);
  std::vector<std::string>& names = entry->second;
  if (!is_new) return names;
  for (const Fields::Names table : tables) {
    for (std::size_t i = 0; i < table.size(); ++i) {
      names.push_back(table[i].empty() ? std::to_string(i) : table[i]);
    }
    names.emplace_back("unknown");
  }
  return names;
}

void set_if_wanted(Probes::Probe* probe, u64 level) {
  if (probe != nullptr) probe->set_level(level);
}

}  // namespace

class DomainWaves::Declarer final : public Fields {
 public:
  explicit Declarer(const qedsim::Component& place) : Fields(place, true) {}

  Slots slots;

 private:
  void put_number(std::string_view name, unsigned width, u64 /*value*/) override {
    Slot& slot = slot_for(name);
    slot.width = std::max(slot.width, width);
  }

  void put_text(std::string_view name, Names names, std::optional<u64> /*index*/) override {
    std::vector<Names>& tables = slot_for(name).tables;
    if (std::ranges::count(tables, names.data(), &Names::data) == 0) tables.push_back(names);
  }

  Slot& slot_for(std::string_view name) {
    const std::string path = scope() + std::string(name);
    const auto slot = std::ranges::find(slots, path, &Slot::name);
    return slot != slots.end() ? *slot : slots.emplace_back(Slot{path});
  }
};

class DomainWaves::Reader final : public Fields {
 public:
  Reader(const qedsim::Component& place, Slots& slots) : Fields(place, false), slots_(slots) {}

 private:
  void put_number(std::string_view name, unsigned width, u64 value) override {
    slot_for(name).level = value & low_bits(width);
  }

  void put_text(std::string_view name, Names names, std::optional<u64> index) override {
    if (!index) return;
    Slot& slot = slot_for(name);
    slot.level = 1 + std::min<u64>(*index, names.size());
    for (const Names table : slot.tables) {
      if (table.data() == names.data()) break;
      slot.level += table.size() + 1;
    }
  }

  /// Fields mostly come in the order of their declaration, so the search starts at the next one.
  Slot& slot_for(std::string_view name) {
    for (std::size_t tried = 0; tried < slots_.size(); ++tried) {
      if (next_ == slots_.size()) next_ = 0;
      Slot& slot = slots_[next_++];
      if (slot.name.size() == scope().size() + name.size() && slot.name.ends_with(name) &&
          slot.name.starts_with(scope())) {
        return slot;
      }
    }
    throw std::logic_error(fmt::format("the field {}{} was not declared", scope(), name));
  }

  Slots& slots_;
  std::size_t next_ = 0;
};

Probes::Probe* DomainWaves::probe_for(const Filter& is_wanted, const std::string& path,
                                      unsigned width) {
  if (!is_wanted(path)) return nullptr;
  const std::size_t dot = path.rfind('.');
  return &add_probe(path.substr(0, dot), path.substr(dot + 1), width);
}

DomainWaves::Slots DomainWaves::declare(const Filter& is_wanted, const std::string& scope,
                                        const auto& show) {
  Declarer declarer(domain_);
  show(declarer);
  bool has_probe = false;
  for (Slot& slot : declarer.slots) {
    const std::string path = scope + "." + slot.name;
    if (slot.width != 0 && !slot.tables.empty()) {
      throw std::logic_error(path + " is declared both as a number and as text");
    }
    slot.probe = probe_for(is_wanted, path, slot.width);
    if (slot.probe == nullptr) continue;
    has_probe = true;
    if (!slot.tables.empty()) slot.probe->names = joined(slot.tables);
  }
  return has_probe ? std::move(declarer.slots) : Slots();
}

void DomainWaves::read(Slots& slots, const auto& show) const {
  if (slots.empty()) return;
  Reader reader(domain_, slots);
  show(reader);
  for (Slot& slot : slots) set_if_wanted(slot.probe, std::exchange(slot.level, 0));
}

DomainWaves::DomainWaves(ClockDomain& domain, const Filter& is_wanted) : domain_(domain) {
  if (Probe* cycle = probe_for(is_wanted, domain.path() + ".cycle", 64)) {
    cycle->counted_clock = &domain.clock();
  }
  for (const Block* block : domain.blocks()) {
    const std::string scope = block->path();
    blocks_.push_back(
        {block, declare(is_wanted, scope, [&](Fields& field) { block->show_state(field); })});
    for (const Port* port : block->ports_) {
      if (port->is_connected()) add_port(is_wanted, scope, *port);
    }
  }
  domain.is_traced_ = !probes().empty();
}

DomainWaves::~DomainWaves() { stop_watching(); }

void DomainWaves::add_port(const Filter& is_wanted, const std::string& scope, const Port& port) {
  const std::size_t before = probes().size();
  const std::string path = fmt::format("{}.{}", scope, port.name());
  WatchedPort watched{&port, probe_for(is_wanted, path + ".valid", 1),
                      probe_for(is_wanted, path + ".ready", 1),
                      port.queued() ? probe_for(is_wanted, path + ".queued", 32) : nullptr,
                      declare(is_wanted, path, [&](Fields& field) { port.show_front(field); })};
  if (probes().size() != before) blocks_.back().ports.push_back(std::move(watched));
}

void DomainWaves::start_watching() {
  if (!domain_.is_traced_) return;
  domain_.waves_ = this;
  for (WatchedBlock& block : blocks_) {
    show_state(block);
    for (WatchedPort& watched : block.ports) {
      show_queue(watched);
      show_offer(watched, domain_.now_ + 1);
    }
  }
}

/// A token becomes visible only in a cycle in which its block is due.
void DomainWaves::begin_cycle(Cycle now, Calendar::Blocks due) {
  set_time(domain_.clock().time_of(now));
  for (; due != 0; due &= due - 1) {
    for (WatchedPort& watched : blocks_[static_cast<u32>(std::countr_zero(due))].ports) {
      show_offer(watched, now);
    }
  }
}

void DomainWaves::end_cycle(Cycle now, Calendar::Blocks due) {
  for (; due != 0; due &= due - 1) {
    WatchedBlock& block = blocks_[static_cast<u32>(std::countr_zero(due))];
    show_state(block);
    for (WatchedPort& watched : block.ports) {
      watched.was_taken = watched.port->last_taken_ == now;
      if (watched.was_taken) set_if_wanted(watched.ready, 1);
    }
  }
  // The domain may sleep from here on, so this cycle's effects on the next are shown at once.
  set_time(domain_.clock().time_of(now + 1));
  for (WatchedBlock& block : blocks_) {
    for (WatchedPort& watched : block.ports) {
      show_queue(watched);
      if (watched.was_taken) show_offer(watched, now + 1);
    }
  }
}

void DomainWaves::show_state(WatchedBlock& watched) const {
  read(watched.slots, [&](Fields& field) { watched.block->show_state(field); });
}

void DomainWaves::show_queue(const WatchedPort& watched) {
  if (watched.queued == nullptr) return;
  watched.queued->set_level(watched.port->front_due_ == kNever ? 0 : *watched.port->queued());
}

void DomainWaves::show_offer(WatchedPort& watched, Cycle cycle) const {
  const Port& port = *watched.port;
  const bool is_valid = port.front_due_ <= cycle;
  if (!std::exchange(watched.was_taken, false) && is_valid == watched.is_valid) return;
  watched.is_valid = is_valid;
  set_if_wanted(watched.valid, is_valid ? 1 : 0);
  set_if_wanted(watched.ready, 0);
  read(watched.slots, [&](Fields& field) {
    if (is_valid) port.show_front(field);
  });
}

}  // namespace qedsim
